package ledger

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// ErrDebtNotStored is returned, wrapped, in place of a result for a run whose write could not be recorded.
var ErrDebtNotStored = errors.New("its write was not sent, because the debt could not be stored")

// A disk that is slower than this is taken to be stuck.
const longestDebtWait = 5 * time.Second

// Debt records writes that may have been sent, and whose cleanup has not been proven. Copies share its slices and maps,
// so they are replaced and never changed.
type Debt struct {
	ID          string
	Journey     string
	Fingerprint string
	Since       time.Time
	Writes      []Write
	Vars        map[string]string
	Outcome     string
	Attempts    int
	Reason      string
	Orphaned    bool
	RunsUntil   time.Time
	RecheckAt   time.Time
	OneOff      bool
	// Unstored has the values that the cleanup needs and that must not leave memory.
	Unstored map[string]string
}

// Write is a request that a cleanup step must undo.
type Write struct {
	Step, Method, URL, UndoneBy string
	Target, Failure             string
}

// Undo is what the ledger needs to know of a journey that writes.
type Undo struct {
	// Fingerprint is the same for journeys that can pay each other's debts. It is stored.
	Fingerprint string
	// Scratch is the same for journeys that may write to the same thing, such as one account's cart.
	Scratch string
	// NamesAccount is set if no two accounts can have its fingerprint, as they can if only a token tells them apart.
	NamesAccount bool
}

// debts is the ledger's part for journeys that write. Its maps are made when they are first needed.
type debts struct {
	all []Debt
	// writers are those of the present config, if isFollowing.
	writers     []*Journey
	isFollowing bool
	// writing has the turns that have been given to writers.
	writing []*Turn
	// extraRuns counts, by journey, the extra runs since its last scheduled one.
	extraRuns map[string]int
}

func (d Debt) isInFlight() bool { return !d.RunsUntil.IsZero() }

func (d Debt) isStanding() bool { return !d.isInFlight() && d.RecheckAt.IsZero() }

func (d Debt) concerns(j *Journey) bool {
	return j.Undo != nil && (d.Journey == j.Name || d.Fingerprint == j.Undo.Fingerprint)
}

func (l *Ledger) debtIndex(id string) int {
	return slices.IndexFunc(l.debts.all, func(d Debt) bool { return d.ID == id })
}

// Debts lists the debts that have outlasted the runs which made them, oldest first.
func (l *Ledger) Debts() []Debt {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(l.debts.all), func(d Debt) bool { return !d.isStanding() })
}

// Owed lists the standing debts that keep the journey from writing.
func (l *Ledger) Owed(j *Journey) []Debt {
	return slices.DeleteFunc(l.Debts(), func(d Debt) bool { return !d.concerns(j) })
}

// AddDebt takes on a debt that another process has left.
func (l *Ledger) AddDebt(d Debt) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.debtIndex(d.ID) < 0 {
		d.RunsUntil = time.Time{}
		l.debts.all = append(l.debts.all, d)
		l.assignDebts()
	}
}

// Forgive ends the standing debts of the named journey without a proof, and returns them. j is nil if it is gone.
func (l *Ledger) Forgive(name string, j *Journey) (forgiven []Debt) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, d := range slices.Clone(l.debts.all) {
		if d.isStanding() && (d.Journey == name || j != nil && d.concerns(j)) {
			forgiven = append(forgiven, d)
			d.Writes = nil
			l.replaceDebt(d)
		}
	}
	return forgiven
}

// replaceDebt changes a debt that still exists, and ends it if it has no write left.
func (l *Ledger) replaceDebt(d Debt) (stored <-chan struct{}) {
	at := l.debtIndex(d.ID)
	if at < 0 {
		return nil
	}
	if len(d.Writes) == 0 {
		l.debts.all = slices.Delete(l.debts.all, at, at+1)
		if l.options.Debts != nil {
			l.options.Debts.End(d.ID)
		}
		return nil
	}
	l.debts.all[at] = d
	if l.options.Debts == nil {
		return nil
	}
	return l.options.Debts.Save(d)
}

func (l *Ledger) followDebts(journeys []*Journey) {
	l.debts.isFollowing = true
	l.debts.writers = nil
	extraRuns := map[string]int{}
	for _, j := range journeys {
		if j.Undo != nil {
			l.debts.writers = append(l.debts.writers, j)
			extraRuns[j.Name] = l.debts.extraRuns[j.Name]
		}
	}
	l.debts.extraRuns = extraRuns
	l.assignDebts()
}

// assignDebts lets each standing debt follow its journey to a new name, or marks it as one that no journey will pay.
func (l *Ledger) assignDebts() {
	if !l.debts.isFollowing {
		return
	}
	for _, before := range slices.Clone(l.debts.all) {
		if before.isInFlight() {
			continue
		}
		d := before
		payer := l.payerOf(d)
		d.Orphaned = payer == nil
		if payer == nil && !d.isStanding() {
			d.Writes = nil // it has been proven once, which must do
		}
		if payer != nil {
			d.Journey = payer.Name
			d.Fingerprint = payer.Undo.Fingerprint // so that an edit and a later rename do not lose it
		}
		if d.Journey != before.Journey || d.Fingerprint != before.Fingerprint || d.Orphaned != before.Orphaned {
			l.replaceDebt(d)
		}
	}
}

// payerOf trusts the fingerprint more than the name, since two journeys can swap names.
func (l *Ledger) payerOf(d Debt) *Journey {
	isNamed := func(j *Journey) bool { return j.Name == d.Journey }
	isAlike := func(j *Journey) bool { return j.Undo.Fingerprint == d.Fingerprint }
	isUnchanged := func(j *Journey) bool { return isNamed(j) && isAlike(j) }
	for _, matches := range []func(*Journey) bool{isUnchanged, isAlike, isNamed} {
		if at := slices.IndexFunc(l.debts.writers, matches); at >= 0 {
			return l.debts.writers[at]
		}
	}
	return nil
}

// Debts lists the debts that the run must pay before it writes: those that stand, and those whose recheck is due.
func (t *Turn) Debts() []Debt {
	l := t.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	due := slices.DeleteFunc(slices.Clone(l.debts.all), func(d Debt) bool {
		mustWait := now.Before(d.RecheckAt) || !d.isStanding() && t.fleetHold != nil // another location may be using the cart
		return !d.concerns(t.journey) || d.isInFlight() || mustWait
	})
	// Those that stand come first. Otherwise a broken cleanup would make one more stand, and page again.
	slices.SortStableFunc(due, func(a, b Debt) int { return a.RecheckAt.Compare(b.RecheckAt) })
	return due
}

// NewDebt returns the debt of this run, which has no write yet. The run will have ended by until.
func (t *Turn) NewDebt(until time.Time) Debt {
	t.debt = strings.ToLower(rand.Text()[:12])
	return Debt{
		ID: t.debt, Journey: t.journey.Name, Fingerprint: t.journey.Undo.Fingerprint,
		Since: time.Now().UTC(), RunsUntil: until.UTC(), OneOff: t.verifyAfter,
	}
}

// Owe comes before each write, with the run's debt as it will be after that write. It returns once that is stored.
func (t *Turn) Owe(d Debt) error {
	if err := t.storeDebt(d); err != nil {
		return err
	}
	return t.shareDebt()
}

func (t *Turn) storeDebt(d Debt) error {
	l := t.ledger
	store := l.options.Debts
	if store != nil {
		if err := store.Ready(); err != nil {
			return fmt.Errorf("%w: %w", ErrDebtNotStored, err)
		}
	}
	l.mu.Lock()
	if l.debtIndex(d.ID) < 0 {
		l.debts.all = append(l.debts.all, d)
	}
	stored := l.replaceDebt(d)
	l.mu.Unlock()
	if store == nil {
		return nil
	}
	if stored == nil {
		return fmt.Errorf("%w: %w", ErrDebtNotStored, cmp.Or(store.Ready(), errors.New("the store refused it")))
	}
	select {
	case <-stored:
		return nil
	case <-time.After(longestDebtWait):
		return fmt.Errorf("%w within %s", ErrDebtNotStored, longestDebtWait)
	}
}

// Note records what the run has found out about a debt. One that has no write left ends.
func (t *Turn) Note(d Debt) {
	l := t.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	if at := l.debtIndex(d.ID); at >= 0 {
		// A reload may have changed these since the run took its copy.
		present := l.debts.all[at]
		d.Journey, d.Fingerprint, d.Orphaned = present.Journey, present.Fingerprint, present.Orphaned
		l.replaceDebt(d)
	}
}

// DebtStore keeps debts beyond the process.
type DebtStore interface {
	// Ready says why no debt can be stored at present, or is nil.
	Ready() error
	// Save returns a channel that is closed once the debt is stored, or nil if it cannot be.
	Save(Debt) (stored <-chan struct{})
	End(id string)
	// TakeTurn returns nil if another process has the turn.
	TakeTurn(key string) (giveBack func(), err error)
}
