// Package turns is what a ledger asks of its fleet before a dry run or a write. Package safety answers.
package turns

import (
	"context"
	"errors"
	"time"
)

const (
	// LandingTime is how long after its run has ended a write may still land. Only then is verify sure to see it.
	LandingTime = 30 * time.Second
	// MostUnconfirmed is how many dry runs with a verify may be within their landing time. At worst, each is an order.
	MostUnconfirmed = 4
	// RunsToPage is how many failures in a row the default rule takes for an outage.
	RunsToPage = 3
	// LeadTime is long enough for a journey's next confirming run, or its next scheduled one at 10 s.
	LeadTime = 15 * time.Second
	// LongestBackOff is how often a dry run that was never proven is still tried, to notice a recovery.
	LongestBackOff = 15 * time.Minute
)

// Fleet gives out turns among all the probes of a fleet.
type Fleet interface {
	// Attach is called once, by the ledger that is to ask for turns.
	Attach(Ledger)
	// Take waits for the turn. Its error is [ErrQuarantined], a [*Hold], or the cause of ctx's end.
	Take(ctx context.Context, r Request) (Turn, error)
}

// Ledger lets a fleet end what has been released or paid elsewhere.
type Ledger interface {
	DropQuarantine(id string)
	DropDebt(id string)
}

// Request describes a run that has a dry run or a write.
type Request struct {
	Journey string
	Timeout time.Duration
	// Lanes are the digests of all that the run needs for itself. Every probe lists them in the same order, the widest first.
	Lanes []string

	// DryRuns is a digest of the journey's dry runs, or empty if it has none.
	DryRuns string
	// Verified are the lanes of the dry runs that have a verify.
	Verified []string
	// NeverProven is set if this probe has never seen the proof of a dry run that has no verify.
	NeverProven bool
	// InARow counts the journey's latest runs here that failed. LaneIsFailing is set if the latest run here in one of its lanes did.
	InARow        int
	LaneIsFailing bool

	// Account is the fingerprint of the journey's debts, and one of the lanes. It is empty unless the journey writes.
	Account string
	// NamesAccount is set if that fingerprint means the same account at every location.
	NamesAccount bool

	Manual, AtPod bool
	// OneOff is set if no next run follows, as in probe check and at the gate.
	OneOff bool
}

// Turn is the fleet's permission for one run.
type Turn interface {
	// Check comes just before each dry run and write. It returns a [*Hold] once the turn can no longer be relied on.
	Check() error
	// ShareDebt comes before each write. It returns a [*Hold] unless the fleet has the run's debt.
	ShareDebt() error
	// End does not block.
	End(Outcome)
}

// Outcome is what became of a run. Neither Passed nor Failed is set for one that was dropped.
type Outcome struct {
	Passed, Failed bool
	// Unconfirmed has the lanes of a dry run that was sent and has no proof. HasVerify is about that dry run.
	Unconfirmed []string
	HasVerify   bool
	// Leads is set if the journey has begun to fail, and its turns are so scarce that it should go before others.
	Leads bool
}

// ErrQuarantined says that a quarantine from some location stops the run.
var ErrQuarantined = errors.New("the fleet has quarantined the journey")

// Hold says why a run may send no dry run and no write.
type Hold struct {
	Kind   HoldKind
	Reason string
}

func (h *Hold) Error() string { return h.Reason }

// HoldKind says what becomes of a run that is held.
type HoldKind int

// The kinds of hold.
const (
	// InDoubt is for when probe cannot know that it is safe. The run takes the steps before its first unsafe one.
	InDoubt HoldKind = iota
	// Rationed is for when it is another's go. The run does not start.
	Rationed
	// FailingElsewhere is Rationed because the dry run is failing at several locations.
	FailingElsewhere
)

// Is reports whether err is a hold of this kind.
func (k HoldKind) Is(err error) bool {
	hold, isHold := errors.AsType[*Hold](err)
	return isHold && hold.Kind == k
}
