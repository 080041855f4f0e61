// Package ledger holds what runs must know of each other to stay safe: which dry runs are proven, unconfirmed or
// quarantined, whose turn it is to send one, which writes are still to be undone, and how much more load each server may get.
//
// Package checks offers it as checks.Ledger, and documents the records and options that have the same names there.
package ledger

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/probe/probe/internal/fleet/turns"
)

// Options connects a Ledger to storage. The callbacks must not block, nor call the ledger.
type Options struct {
	Quarantines []Quarantine
	Proven      []string
	DryRuns     []DryRunRecord
	StoredDebts []Debt
	// Debts is nil if they are kept in memory alone.
	Debts DebtStore
	// Fleet is nil for a probe that works by itself.
	Fleet turns.Fleet
	// LastStarts has the start of each journey's latest run from before a restart.
	LastStarts   map[string]time.Time
	OnQuarantine func(Quarantine)
	OnProven     func(digest string)
	OnDryRun     func(record DryRunRecord, awaited bool) (stored <-chan struct{})
}

// Ledger is shared by all journeys. It is safe for concurrent use.
type Ledger struct {
	options Options
	// restartedAt is zero if nothing has run before.
	restartedAt time.Time

	mu          sync.Mutex
	quarantines []Quarantine
	stopped     map[string]int // an index in quarantines, by each of their Endpoints
	everProven  map[string]bool
	trusted     map[string]bool // proven since this process began or the last quarantine
	lanes       map[string]*lane
	inUse       map[string]bool // the keys of the lanes that the present config has
	waiting     []*Turn
	records     map[string]DryRunRecord // by journey
	ranBefore   map[string]time.Time    // by journey: its last start, also before a restart
	loads       map[loadKey]*load
	debts       debts
}

// Start fills a new ledger with the given records. It comes before any run.
func (l *Ledger) Start(options Options) {
	l.options = Options{OnQuarantine: options.OnQuarantine, OnProven: options.OnProven, OnDryRun: options.OnDryRun, Debts: options.Debts}
	l.options.Fleet = options.Fleet
	l.quarantines = slices.Clone(options.Quarantines)
	l.everProven = map[string]bool{}
	l.trusted = map[string]bool{}
	l.lanes = map[string]*lane{}
	l.records = map[string]DryRunRecord{}
	l.ranBefore = map[string]time.Time{}
	l.loads = map[loadKey]*load{}
	if len(options.LastStarts)+len(options.DryRuns) > 0 {
		l.restartedAt = time.Now()
	}
	l.indexQuarantines()
	for _, digest := range options.Proven {
		l.everProven[digest] = true
	}
	maps.Copy(l.ranBefore, options.LastStarts)
	for _, record := range options.DryRuns {
		l.restore(record, time.Now())
	}
	for _, d := range options.StoredDebts {
		l.AddDebt(d)
	}
	if l.isInFleet() {
		options.Fleet.Attach(l)
	}
}

// ForOneRun returns a cheap ledger for a single run of a journey that has neither dry runs nor writes.
func ForOneRun() *Ledger {
	return &Ledger{ranBefore: map[string]time.Time{}, loads: map[loadKey]*load{}}
}

// Follow tells the ledger of all journeys, at the start and after each change of config. It updates the quarantines,
// so that a rename and a later edit do not add up to a release.
func (l *Ledger) Follow(journeys []*Journey) {
	l.mu.Lock()
	l.followRenames(journeys)
	l.followDebts(journeys)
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
	exists := map[string]bool{}
	hasDryRun := map[string]bool{}
	for _, j := range journeys {
		exists[j.Name] = true
		hasDryRun[j.Name] = len(j.DryRuns) > 0
	}
	maps.DeleteFunc(l.ranBefore, func(name string, start time.Time) bool { return !exists[name] && now.Sub(start) > memory })
	maps.DeleteFunc(l.records, func(name string, r DryRunRecord) bool { return !hasDryRun[name] && now.Sub(r.StartedAt) > memory })
	maps.DeleteFunc(l.lanes, func(key string, n *lane) bool { return !l.inUse[key] && !n.busy && now.After(n.roomAt(1)) })
	maps.DeleteFunc(l.loads, func(_ loadKey, b *load) bool { return now.Sub(b.creditAt) > memory && now.After(b.retryAt) })
}

// wasProven reports whether each of the journey's dry runs has been proven at some time.
func (l *Ledger) wasProven(j *Journey) bool {
	return !slices.ContainsFunc(j.DryRuns, func(d *DryRun) bool { return !l.everProven[d.Digest] })
}
