package checks

import (
	"context"
	"errors"
	"testing"

	"github.com/probe/probe/internal/fleet/turns"
	"github.com/probe/probe/internal/testkit/grpctest"
)

// doubtingFleet gives a turn that runs out after so many checks, or none at all if that is negative.
type doubtingFleet struct{ checksLeft int }

var errDoubt = &turns.Hold{Kind: turns.InDoubt, Reason: "the fleet is away"}

func (*doubtingFleet) Attach(turns.Ledger) {}
func (*doubtingFleet) ShareDebt() error    { return nil }
func (*doubtingFleet) End(turns.Outcome)   {}

func (f *doubtingFleet) Take(context.Context, turns.Request) (turns.Turn, error) {
	if f.checksLeft < 0 {
		return nil, errDoubt
	}
	return f, nil
}

func (f *doubtingFleet) Check() error {
	if f.checksLeft--; f.checksLeft < 0 {
		return errDoubt
	}
	return nil
}

func TestNoKindOfDryRunIsSentOrFailsWithoutTheFleetsTurn(t *testing.T) {
	s := serve(t, reply(200, `{}`))
	shop := grpctest.Start(t, "v1")
	shop.IgnoresMarker.Store(true)
	pod := &Pod{Name: "pod-1", Address: s.Listener.Addr().String(), Scheme: "http", Steps: []string{"checkout"}}
	browsers := browsersWith(t, func(p *scriptedPage) { p.send("POST", "/quote", "{}") })
	for name, c := range map[string]struct {
		step    Step
		options RunOptions
	}{
		"HTTP":    {step: checkout(s.url("/checkout"))},
		"gRPC":    {step: Step{Protocol: callTo(shop, "Checkout", `{"sku":"A1"}`), DryRun: headerDryRun()}},
		"browser": {visit(PageRequest{URL: "/quote", DryRun: headerDryRun()}), RunOptions{Browsers: browsers}},
		"pod":     {checkout(s.url("/checkout")), RunOptions{Pod: pod}},
		"gate":    {checkout(s.url("/checkout")), RunOptions{Trigger: Gate, VerifyAfter: true}},
	} {
		for checksLeft := -1; checksLeft <= 1; checksLeft++ {
			j := compile(t, Spec{BaseURL: s.url(""), Steps: []Step{c.step}})
			c.options.Ledger = NewLedger(LedgerOptions{Fleet: &doubtingFleet{checksLeft}})
			result, err := j.Run(t.Context(), c.options)
			if !errors.Is(err, ErrHeld) || !turns.InDoubt.Is(err) || len(c.options.Ledger.Quarantines()) > 0 {
				t.Errorf("%s, after %d checks: got %v and %+v, want a hold", name, checksLeft, err, result.Failure)
			}
		}
	}
	if wantSeen(t, s); shop.Orders.Load() > 0 {
		t.Error("a gRPC dry run was sent")
	}
}
