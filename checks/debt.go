package checks

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/checks/internal/ledger"
	"github.com/probe/probe/internal/humanize"
)

// ErrDebtNotStored is returned, wrapped, in place of a result for a run whose write could not be recorded, and so was not sent.
var ErrDebtNotStored = ledger.ErrDebtNotStored

// Debt records writes that may have been sent, and whose cleanup has not been proven. While it stands, its journey sends
// no other write. It holds no secrets, and its JSON form is what the store keeps.
type Debt struct {
	ID      string `json:"id"`
	Journey string `json:"journey"`
	// Fingerprint is an opaque digest by which the debt follows its journey to a new name.
	Fingerprint string    `json:"fingerprint"`
	Since       time.Time `json:"since"`
	Writes      []Write   `json:"writes"`
	// Vars has, as JSON, the values that the cleanup needs, such as the id of a cart.
	Vars map[string]string `json:"vars,omitempty"`
	// Outcome is that of the run which wrote. It is empty if that run was cut off, or its pass no longer explains the debt.
	Outcome Outcome `json:"outcome,omitempty"`
	// Attempts counts the cleanups that failed although the server answered. Reason says why the debt stands.
	Attempts int    `json:"attempts,omitempty"`
	Reason   string `json:"reason,omitempty"`
	// Orphaned says that no journey of the config can take its cleanup.
	Orphaned bool `json:"orphaned,omitempty"`
	// RunsUntil is set while the run that made the debt goes on, and is when that will have ended.
	RunsUntil time.Time `json:"runs_until,omitzero"`
	// RecheckAt is set once the cleanup is proven, if the write got no answer and so could still land. The debt no longer
	// stands, but the first run after that time cleans up once more.
	RecheckAt time.Time `json:"recheck_at,omitzero"`
	// OneOff marks the debt of a run with [RunOptions.VerifyAfter], which no next run follows.
	OneOff bool `json:"one_off,omitempty"`
}

// Write is a request that a cleanup step must undo.
type Write struct {
	Step   string `json:"step"`
	Method string `json:"method"`
	// URL is as a result shows it.
	URL      string `json:"url"`
	UndoneBy string `json:"undone_by"`
	// Target is an opaque digest of where it went, and for which account.
	Target string `json:"target"`
	// Failure is why its step failed, if it did.
	Failure string `json:"failure,omitempty"`
}

// IsOverdue reports whether the debt needs a person.
func (d Debt) IsOverdue() bool {
	const mostAttempts = 3
	return d.Orphaned || d.Attempts >= mostAttempts
}

// Stands reports whether a stored debt has outlasted its run, and is not proven.
func (d Debt) Stands(now time.Time) bool { return now.After(d.RunsUntil) && d.RecheckAt.IsZero() }

// Describe says what was left, and where.
func (d Debt) Describe() string {
	var writes []string
	for _, w := range d.Writes {
		request := w.Method + " " + w.URL
		if w.Failure != "" {
			request += ", which failed: " + humanize.Line(w.Failure, 200)
		}
		writes = append(writes, fmt.Sprintf("%s (%s)", humanize.Step(w.Step), request))
	}
	text := strings.Join(writes, " and ") + ", sent at " + d.Since.UTC().Format(time.RFC3339)
	for _, name := range slices.Sorted(maps.Keys(d.Vars)) {
		text += ", with vars." + name + " = " + humanize.Line(d.Vars[name], 100)
	}
	return text
}

// DebtStore keeps debts beyond the process. Its methods must not call the ledger.
type DebtStore interface {
	// DebtsReady says why no debt can be stored at present, or is nil.
	DebtsReady() error
	// SaveDebt adds or replaces a debt. The channel is closed once that would survive a crash. It is nil if that cannot be done.
	SaveDebt(Debt) (stored <-chan struct{})
	// EndDebt removes one.
	EndDebt(id string)
	// TakeTurn keeps other processes from taking the turn with this key, until giveBack is called. That is nil if one has it.
	TakeTurn(key string) (giveBack func(), err error)
}

// Debts lists the debts that have outlasted the runs which made them.
func (l *Ledger) Debts() []Debt { return convertAll(l.state.Debts(), publicDebt) }

// Owed lists those of the debts that keep the journey from writing: its own, and those of journeys with the same cleanup
// for the same account.
func (l *Ledger) Owed(j *Journey) []Debt { return convertAll(l.state.Owed(&j.tracked), publicDebt) }

// AddDebt takes on a debt that another process has left.
func (l *Ledger) AddDebt(d Debt) { l.state.AddDebt(d.internal()) }

// Forgive ends the debts of the named journey without a proof, and returns them. j is that journey, or nil if it is gone.
func (l *Ledger) Forgive(name string, j *Journey) []Debt {
	return convertAll(l.state.Forgive(name, j.trackedOrNil()), publicDebt)
}

// internalDebtStore is a [DebtStore] in the ledger's types.
type internalDebtStore struct{ store DebtStore }

func (s internalDebtStore) Ready() error { return s.store.DebtsReady() }

func (s internalDebtStore) Save(d ledger.Debt) <-chan struct{} {
	return s.store.SaveDebt(publicDebt(d))
}

func (s internalDebtStore) End(id string) { s.store.EndDebt(id) }

func (s internalDebtStore) TakeTurn(key string) (func(), error) { return s.store.TakeTurn(key) }

func (d Debt) internal() ledger.Debt {
	return ledger.Debt{
		ID:          d.ID,
		Journey:     d.Journey,
		Fingerprint: d.Fingerprint,
		Since:       d.Since,
		Writes:      convertAll(d.Writes, func(w Write) ledger.Write { return ledger.Write(w) }),
		Vars:        d.Vars,
		Outcome:     string(d.Outcome),
		Attempts:    d.Attempts,
		Reason:      d.Reason,
		Orphaned:    d.Orphaned,
		RunsUntil:   d.RunsUntil,
		RecheckAt:   d.RecheckAt,
		OneOff:      d.OneOff,
	}
}

// publicDebt leaves out the values that must not be stored.
func publicDebt(d ledger.Debt) Debt {
	return Debt{
		ID:          d.ID,
		Journey:     d.Journey,
		Fingerprint: d.Fingerprint,
		Since:       d.Since,
		Writes:      convertAll(d.Writes, func(w ledger.Write) Write { return Write(w) }),
		Vars:        d.Vars,
		Outcome:     Outcome(d.Outcome),
		Attempts:    d.Attempts,
		Reason:      d.Reason,
		Orphaned:    d.Orphaned,
		RunsUntil:   d.RunsUntil,
		RecheckAt:   d.RecheckAt,
		OneOff:      d.OneOff,
	}
}
