package checks

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/internal/testkit/carttest"
)

// fenceAround lets an owner reach these servers of the test, and nothing else.
func fenceAround(owner string, servers ...*server) *Fence {
	f := &Fence{Owner: owner, Domain: owner + ".svc.test"}
	for _, s := range servers {
		f.Servers = append(f.Servers, s.Listener.Addr().String())
	}
	return f
}

func TestRedirectsLinksAndPodsStayInsideTheFence(t *testing.T) {
	other := serve(t, reply(200, "{}"))
	own := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/moved" {
			http.Redirect(w, r, other.URL, http.StatusFound)
			return
		}
		reply(200, `{"next": "`+other.URL+`"}`)(w, r)
	})
	fence := fenceAround("shop", own)
	home := Step{Name: "home", URL: own.url("/"), Capture: []Field{{"next", "json.next"}}}
	wantPass(t, mustRun(t, compile(t, Spec{Fence: fence, Steps: []Step{home}}), RunOptions{}))
	for _, steps := range [][]Step{{{URL: own.url("/moved")}}, {home, {URL: "{{ vars.next }}"}}} {
		if r := mustRun(t, compile(t, Spec{Fence: fence, Steps: steps}), RunOptions{}); r.Outcome != Fail {
			t.Errorf("%s passed", steps[len(steps)-1].URL)
		}
	}
	pod := &Pod{Name: "pod", Address: other.Listener.Addr().String(), Steps: []string{"home"}}
	wantFailure(t, mustRun(t, compile(t, Spec{Fence: fence, Steps: []Step{home}}), RunOptions{Pod: pod}),
		ClassConnect, "the address 127.0.0.1 is closed to the journeys of shop")
	wantProblem(t, Spec{Fence: fence, Proxy: other.URL, Steps: []Step{home}}, "proxy", "cannot use a proxy")
	wantProblem(t, Spec{Fence: fence, Resolve: map[string]string{"web": "127.0.0.1"}, Steps: []Step{home}}, "resolve", "remove resolve")

	fence = fenceAround("shop", own)
	fence.OwnPorts = []uint16{netip.MustParseAddrPort(fence.Servers[0]).Port()}
	stopped := mustRun(t, compile(t, Spec{Fence: fence, Steps: []Step{home}}), RunOptions{})
	wantFailure(t, stopped, ClassConnect, "probe's own listener")
	if stopped.Failure.Refusal != RefusedByFence {
		t.Errorf("the run says that the server is at fault: %+v", stopped.Failure)
	}
	if got := other.requests(); len(got) > 0 {
		t.Errorf("the other server got %v", got)
	}
}

func TestOwnersShareNoTokenOrConnection(t *testing.T) {
	tokens := serve(t, issueTokens())
	shop := serve(t, func(w http.ResponseWriter, r *http.Request) { reply(200, `{"from": "`+r.RemoteAddr+`"}`)(w, r) })
	seen := func(fence *Fence) (token, from string) {
		j := compile(t, Spec{
			Fence: fence, Proxy: NoProxy, ReuseConnections: true, Steps: []Step{{URL: shop.url("/")}},
			Auth: &Auth{OAuth2: &OAuth2{TokenURL: tokens.url("/"), ClientID: "probe", ClientSecret: "s3cret/+"}},
		})
		r := mustRun(t, j, RunOptions{Transcript: true})
		wantPass(t, r)
		_, from, _ = strings.Cut(r.Steps[0].Transcript, `"from"`)
		all := shop.requests()
		return all[len(all)-1].header.Get("Authorization"), from
	}
	centralToken, centralFrom := seen(nil)
	bankToken, bankFrom := seen(fenceAround("bank", tokens, shop))
	token, from := seen(fenceAround("shop", tokens, shop))
	if token == centralToken || token == bankToken || from == centralFrom || from == bankFrom {
		t.Errorf("shop used %s from %s, as another did", token, from)
	}
	if again, fromAgain := seen(fenceAround("shop", tokens, shop)); again != token || fromAgain != from {
		t.Errorf("a second journey of shop used %s from %s, and the first %s from %s", again, fromAgain, token, from)
	}
}

func TestAnOwnerCannotQuarantineOrSlowAnother(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/busy" {
			w.Header().Set("Retry-After", "60")
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		reply(200, `{"dry_run": true}`)(w, r)
	})
	orders := func(name string, fence *Fence, proof Text) *Journey {
		step := checkout(s.url("/orders"))
		step.DryRun.Proof, step.DryRun.Group = proof, "orders"
		return compile(t, Spec{Name: name, Fence: fence, Steps: []Step{step}})
	}
	options := RunOptions{Ledger: NewLedger(LedgerOptions{})}
	_, _ = orders("shop/a", fenceAround("shop", s), "json.dry_run == false").Run(t.Context(), options)
	busy := compile(t, Spec{Name: "shop/b", Fence: fenceAround("shop", s), Steps: []Step{{URL: s.url("/busy")}}})
	mustRun(t, busy, options)
	for range int(mostCredit) + 1 {
		options.Ledger.Admit(busy, RunOptions{}) // uses up the budget
	}

	if _, err := orders("shop/c", fenceAround("shop", s), "json.dry_run").Run(t.Context(), options); !errors.Is(err, ErrQuarantined) {
		t.Errorf("under another name, the run ended with %v", err)
	}
	for _, other := range []*Journey{orders("central", nil, "json.dry_run"), orders("bank/a", fenceAround("bank", s), "json.dry_run")} {
		if wait := options.Ledger.Admit(other, RunOptions{Trigger: Confirm}); wait > 0 {
			t.Errorf("%s must wait for %s", other.Name(), wait)
		}
		wantPass(t, mustRun(t, other, options))
	}
	if wait, _ := options.Ledger.NextExtraRun(busy, time.Now()); wait == 0 {
		t.Error("Retry-After does not hold for shop itself")
	}
}

func TestAnotherNameForItsServerLiftsNoQuarantine(t *testing.T) {
	fence := fenceAround("shop")
	fence.Claimed = []string{"shop.example.com:80"}
	ledger := NewLedger(LedgerOptions{Quarantines: []Quarantine{{Journey: "shop/old"}}})
	ledger.Follow([]*Journey{compile(t, Spec{Name: "shop/old", Fence: fence, Steps: []Step{checkout("http://web/orders")}})})
	ledger.Follow(nil)
	ledger = NewLedger(LedgerOptions{Quarantines: ledger.Quarantines()})
	for _, host := range []Text{"web", "WEB:80", "web.shop", "web.shop.svc.test.", "twin", "twin:8080", "shop.example.com"} {
		j := compile(t, Spec{Name: "shop/new", Fence: fence, Steps: []Step{checkout("http://" + host + "/orders/")}})
		if _, isHeld := ledger.Holding(j); !isHeld {
			t.Errorf("%s is free", host)
		}
	}
	if _, isHeld := ledger.Holding(compile(t, Spec{Name: "shop/new", Fence: fence, Steps: []Step{checkout("http://web/carts")}})); isHeld {
		t.Error("another path is held")
	}
}

func TestOnlyItsOwnerCanPayADebtAndNoRenameForgivesIt(t *testing.T) {
	withCart(t, func(t *testing.T, c *cartRig) {
		cartOf := func(owner, name string) *Journey {
			spec := accountCart()
			spec.Name, spec.Fence = owner+"/"+name, &Fence{Owner: owner, Servers: []string{"shop.test"}}
			return compile(t, spec)
		}
		c.Set(carttest.Answer(500, ""), "empty")
		c.run(cartOf("shop", "cart"))
		c.Set(nil, "empty")
		c.TakeLog()

		twin := cartOf("bank", "cart")
		c.ledger.Follow([]*Journey{twin})
		c.want("", 1, 1)
		if debt := c.ledger.Debts()[0]; !debt.Orphaned || len(c.ledger.Owed(twin)) > 0 {
			t.Fatalf("the debt went to another owner: %+v", debt)
		}
		remade := cartOf("shop", "basket")
		c.ledger.Follow([]*Journey{twin, remade})
		if len(c.ledger.Owed(remade)) != 1 {
			t.Fatalf("under another name, it owes nothing: %+v", c.ledger.Debts())
		}
	})
}

func TestInsideAFenceNoPatternOrSchemaStandsForTooMuch(t *testing.T) {
	fence, pattern := fenceAround("shop"), strings.Repeat("a{1000}", 15)
	with := func(steps ...Step) Spec {
		for i := range steps {
			steps[i].Name, steps[i].URL = strconv.Itoa(i), "http://web/"
		}
		return Spec{Fence: fence, Steps: steps}
	}
	matching := Step{Expect: []Text{Text("body.matches('" + pattern + "')")}}
	compile(t, with(matching, Step{JSONSchema: `{"items": {"$ref": "#/$defs/id"}, "$defs": {"id": {"pattern": "^[0-9a-f]{32}$"}}}`}))
	wantProblem(t, with(matching, matching), "steps.1", "regular expressions are too large")
	wantProblem(t, with(matching, Step{JSONSchema: Text(`{"pattern": "` + pattern + `"}`)}), "steps.1", "regular expressions are too large")
	wantProblem(t, with(Step{JSONSchema: Text(`{"allOf": [` + strings.Repeat("{},", 2000) + `{}]}`)}), "steps.0", "more than 2000 parts")

	doubling := `{"$ref": "#/$defs/0", "$defs": {"12": {}`
	for i := range 12 {
		doubling += fmt.Sprintf(`, "%d": {"allOf": [{"$ref": "#/$defs/%[2]d"}, {"$ref": "#/$defs/%[2]d"}]}`, i, i+1)
	}
	for _, schema := range []Text{Text(doubling + "}}"), `{"items": {"$ref": "#"}}`} {
		spec := with(Step{JSONSchema: schema})
		wantProblem(t, spec, "steps.0", "with each $ref written out")
		spec.Fence = nil
		compile(t, spec)
	}
}

func TestInsideAFenceAnExpressionThatBuildsTooMuchFailsOnlyItsRun(t *testing.T) {
	own := serve(t, reply(200, strings.Repeat("a", 100_000)))
	steps := []Step{{URL: own.url("/"), Expect: []Text{`size(body.replace("a", body)) > 0`}}}
	result := mustRun(t, compile(t, Spec{Fence: fenceAround("shop", own), Steps: steps}), RunOptions{})
	if result.Failure == nil || !strings.Contains(result.Failure.Message, "more than the 16 MiB that a resource may") {
		t.Errorf("got %+v", result.Failure)
	}
}
