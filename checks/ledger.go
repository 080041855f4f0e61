package checks

import (
	"time"

	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/ledger"
	"github.com/probe/probe/internal/fleet/turns"
)

// ErrQuarantined is returned in place of a result for a journey that a quarantine has stopped.
var ErrQuarantined = guard.ErrQuarantined

// ErrHeld is returned, wrapped, in place of a result for a journey whose dry run must wait for others.
var ErrHeld = ledger.ErrHeld

// LedgerOptions connects a Ledger to storage. The callbacks must not block, nor call the ledger.
type LedgerOptions struct {
	// Quarantines, Proven and DryRuns are what the callbacks reported earlier, less what has been released.
	Quarantines []Quarantine
	Proven      []string
	DryRuns     []DryRunRecord
	// LastRuns has each journey's latest result from before a restart.
	LastRuns []Result
	// OnQuarantine is called with a new or changed quarantine.
	OnQuarantine func(Quarantine)
	// OnProven is called with an opaque digest when a dry run is proven for the first time.
	OnProven func(digest string)
	// OnDryRun is called with a journey's new record, before and after each run that has a dry run. Before it, awaited
	// is set, and the run waits briefly for the returned channel, which is to be closed once the record is stored.
	OnDryRun func(record DryRunRecord, awaited bool) (stored <-chan struct{})
	// Debts is what DebtStore held. Without a DebtStore, debts last only as long as the ledger.
	Debts     []Debt
	DebtStore DebtStore
	// Fleet is for probe itself. Other programs cannot make one, and leave it nil.
	Fleet turns.Fleet
}

// Ledger is what runs must know of each other to stay safe: which dry runs are proven, unconfirmed or quarantined, which
// writes are still to be undone, and how much more load each server may get. It also has each journey's last passing
// answers. Share one among all journeys. It is safe for concurrent use.
type Ledger struct {
	state        ledger.Ledger
	addressTurns addressTurns
	lastPasses   lastPasses
}

// NewLedger returns a ledger that starts from the given records.
func NewLedger(options LedgerOptions) *Ledger {
	start := ledger.Options{
		Quarantines: convertAll(options.Quarantines, func(q Quarantine) ledger.Quarantine { return ledger.Quarantine(q) }),
		Proven:      options.Proven,
		DryRuns:     convertAll(options.DryRuns, DryRunRecord.internal),
		StoredDebts: convertAll(options.Debts, Debt.internal),
		LastStarts:  map[string]time.Time{},
		OnProven:    options.OnProven,
		Fleet:       options.Fleet,
	}
	for _, r := range options.LastRuns {
		start.LastStarts[r.Journey] = r.StartedAt
	}
	// The ledger keeps these functions, so they must not hold on to the options and their records.
	if onQuarantine := options.OnQuarantine; onQuarantine != nil {
		start.OnQuarantine = func(q ledger.Quarantine) { onQuarantine(Quarantine(q)) }
	}
	if onDryRun := options.OnDryRun; onDryRun != nil {
		start.OnDryRun = func(r ledger.DryRunRecord, awaited bool) <-chan struct{} { return onDryRun(publicRecord(r), awaited) }
	}
	if options.DebtStore != nil {
		start.Debts = internalDebtStore{options.DebtStore}
	}
	l := &Ledger{}
	l.state.Start(start)
	l.addressTurns.resume(options.LastRuns)
	return l
}

// Follow tells the ledger of all journeys, at the start and after each change of config. It updates the quarantines,
// so that a rename and a later edit do not add up to a release.
func (l *Ledger) Follow(journeys []*Journey) {
	l.addressTurns.follow(journeys)
	l.lastPasses.follow(journeys)
	l.state.Follow(convertAll(journeys, func(j *Journey) *ledger.Journey { return &j.tracked }))
}

// Admit is asked just before a run with these options would start. It returns zero if it may, and otherwise how long to
// wait before asking again. A run that is not on the journey's own schedule is paid for from the budget of its origins,
// so that in any 10 s an origin gets at most twice its scheduled runs, plus 20.
//
// [Journey.Run] does not ask: whoever starts runs does.
func (l *Ledger) Admit(j *Journey, options RunOptions) (wait time.Duration) {
	return l.state.Admit(&j.tracked, options.occasion())
}

// NextExtraRun says how long the journey must wait before it runs outside its schedule, because one of its servers
// has sent Retry-After. allowed is false until each of its dry runs has been proven at some time, and after two extra
// runs in a row of a journey that writes.
func (l *Ledger) NextExtraRun(j *Journey, now time.Time) (wait time.Duration, allowed bool) {
	return l.state.NextExtraRun(&j.tracked, now)
}

// LastDryRun is when a journey with a dry run last began a run, also before a restart. It is zero for any other.
func (l *Ledger) LastDryRun(j *Journey) time.Time { return l.state.LastDryRun(&j.tracked) }

// BackOff is for a journey whose failures have paged. If its dry run is unconfirmed, was never proven and has no verify,
// each further run could be one more write that nobody sees, so [Ledger.Admit] spaces them out from now on.
//
// It returns the time by which the journey can expect to run again. That is zero if the ledger does not hold it back.
func (l *Ledger) BackOff(j *Journey) (until time.Time) { return l.state.BackOff(&j.tracked) }

// Holding returns a quarantine that stops the journey, if there is one.
func (l *Ledger) Holding(j *Journey) (Quarantine, bool) {
	q, found := l.state.Holding(&j.tracked)
	return Quarantine(q), found
}

// Quarantines lists the quarantines in force.
func (l *Ledger) Quarantines() []Quarantine { return publicQuarantines(l.state.Quarantines()) }

// Add takes on a quarantine that another process recorded.
func (l *Ledger) Add(q Quarantine) { l.state.Add(ledger.Quarantine(q)) }

// Release lifts the quarantines of the named journey, and returns them. j is that journey, or nil if it is gone.
func (l *Ledger) Release(name string, j *Journey) []Quarantine {
	return publicQuarantines(l.state.Release(name, j.trackedOrNil()))
}

// Quarantine records a dry run that may have been a real write. It stops the journey of that name, every journey with
// a dry run to one of its endpoints, and every journey of its [DryRun] Group. So neither renaming a journey nor editing
// it lifts it.
type Quarantine struct {
	ID      string `json:"id"`
	Journey string `json:"journey"`
	// Endpoints holds opaque digests: of method, origin and path, and of groups.
	Endpoints []string  `json:"endpoints"`
	Step      string    `json:"step"`
	Reason    string    `json:"reason"`
	Since     time.Time `json:"since"`
}

// DryRunRecord is what a restart must know of a journey's dry runs, so that it adds none. Its JSON form is what the
// store keeps.
type DryRunRecord struct {
	Journey string `json:"journey"`
	// Digest changes when the journey's dry runs are edited.
	Digest    string    `json:"digest"`
	StartedAt time.Time `json:"started_at"`
	// SentAt is when the latest dry run was sent.
	SentAt time.Time `json:"sent_at,omitzero"`
	// InFlight has the Endpoints, as in a [Quarantine], of a run that has not ended.
	InFlight []string `json:"in_flight,omitempty"`
	// InARow counts the latest runs that failed.
	InARow int `json:"in_a_row,omitempty"`
	// Unconfirmed lists the recent dry runs with a verify that may have written.
	Unconfirmed []UnconfirmedDryRun `json:"unconfirmed,omitempty"`
	// UnconfirmedSince is the first unconfirmed dry run of a journey that was never proven.
	UnconfirmedSince time.Time `json:"unconfirmed_since,omitzero"`
	// NotBefore is the end of a back-off.
	NotBefore time.Time `json:"not_before,omitzero"`
}

// UnconfirmedDryRun is a dry run that may have been a write.
type UnconfirmedDryRun struct {
	// Endpoints is as in a [Quarantine].
	Endpoints []string  `json:"endpoints"`
	SentAt    time.Time `json:"sent_at,omitzero"`
	EndedAt   time.Time `json:"ended_at"`
}
