package checks

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"
)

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
}

// Ledger is what runs must know of each other to stay safe: which dry runs are proven, unconfirmed or quarantined, and
// how much more load each server may get. Share one among all journeys. It is safe for concurrent use.
type Ledger struct {
	options LedgerOptions
	// restartedAt is zero if nothing has run before.
	restartedAt time.Time

	mu          sync.Mutex
	quarantines []Quarantine
	stopped     map[string]int // an index in quarantines, by each of their Endpoints
	everProven  map[string]bool
	trusted     map[string]bool // proven since this process began or the last quarantine
	lanes       map[string]*lane
	waiting     []*turn
	records     map[string]DryRunRecord // by journey
	ranBefore   map[string]time.Time    // by journey: its last start, also before a restart
	loads       map[origin]*load
}

// NewLedger returns a ledger that starts from the given records.
func NewLedger(options LedgerOptions) *Ledger {
	l := &Ledger{
		quarantines: slices.Clone(options.Quarantines),
		everProven:  map[string]bool{},
		trusted:     map[string]bool{},
		lanes:       map[string]*lane{},
		records:     map[string]DryRunRecord{},
		ranBefore:   map[string]time.Time{},
		loads:       map[origin]*load{},
	}
	if len(options.LastRuns)+len(options.DryRuns) > 0 {
		l.restartedAt = time.Now()
	}
	l.indexQuarantines()
	for _, digest := range options.Proven {
		l.everProven[digest] = true
	}
	for _, r := range options.LastRuns {
		l.ranBefore[r.Journey] = r.StartedAt
	}
	for _, record := range options.DryRuns {
		l.restore(record, time.Now())
	}
	l.options = LedgerOptions{OnQuarantine: options.OnQuarantine, OnProven: options.OnProven, OnDryRun: options.OnDryRun}
	return l
}

// Follow tells the ledger of all journeys, at the start and after each change of config. It updates the quarantines,
// so that a rename and a later edit do not add up to a release.
func (l *Ledger) Follow(journeys []*Journey) {
	l.mu.Lock()
	l.countMembers(journeys)
	l.forgetUnused(journeys, time.Now())
	changed := l.extendQuarantines(journeys)
	l.mu.Unlock()
	for _, q := range changed {
		l.report(q)
	}
}

// forgetUnused keeps the ledger from growing with every reload. What has left the config may soon be put back.
func (l *Ledger) forgetUnused(journeys []*Journey, now time.Time) {
	const memory = time.Hour
	exists, hasDryRun := map[string]bool{}, map[string]bool{}
	for _, j := range journeys {
		exists[j.name] = true
		hasDryRun[j.name] = len(j.dryRuns) > 0
	}
	maps.DeleteFunc(l.ranBefore, func(name string, start time.Time) bool { return !exists[name] && now.Sub(start) > memory })
	maps.DeleteFunc(l.records, func(name string, r DryRunRecord) bool { return !hasDryRun[name] && now.Sub(r.StartedAt) > memory })
	maps.DeleteFunc(l.lanes, func(_ string, n *lane) bool { return n.members == 0 && !n.busy && now.After(n.roomAt(1)) })
	maps.DeleteFunc(l.loads, func(_ origin, b *load) bool { return now.Sub(b.creditAt) > memory && now.After(b.retryAt) })
}

// ledgerFor gives a run without a ledger the journey's own, or one that remembers nothing.
func (j *Journey) ledgerFor(options RunOptions) *Ledger {
	if ledger := cmp.Or(options.Ledger, j.ownLedger); ledger != nil {
		return ledger
	}
	return &Ledger{ranBefore: map[string]time.Time{}, loads: map[origin]*load{}}
}

func (l *Ledger) prove(s *step) {
	l.mu.Lock()
	first := !l.everProven[s.digest]
	l.everProven[s.digest] = true
	l.trusted[s.digest] = true
	l.mu.Unlock()
	if first && l.options.OnProven != nil {
		l.options.OnProven(s.digest)
	}
}

// wasProven reports whether each of the journey's dry runs has been proven at some time.
func (l *Ledger) wasProven(j *Journey) bool {
	return !slices.ContainsFunc(j.dryRuns, func(s *step) bool { return !l.everProven[s.digest] })
}
