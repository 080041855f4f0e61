package app

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/fleet/wire"
	"github.com/probe/probe/internal/testkit/probetest"
)

// earpiece stands in for a hub. It notes what an agent at eu publishes, and answers each beat unless it is deaf.
type earpiece struct {
	t   *testing.T
	bus bus.Bus

	mu      sync.Mutex
	isDeaf  bool
	reports []overheard
}

type overheard struct {
	wire.Report
	lane bus.Lane
	at   time.Time
}

func withEarpiece(t *testing.T, test func(*testing.T, *testFleet, *earpiece)) {
	t.Helper()
	withFleet(t, func(t *testing.T, f *testFleet) {
		e := &earpiece{t: t, bus: f.nats.Hub("earpiece")}
		ctx, cancel := context.WithCancel(t.Context())
		var readers sync.WaitGroup
		for _, lane := range []bus.Lane{bus.Fresh, bus.Late} {
			readers.Go(func() { e.bus.Read(ctx, lane, bus.Position{}, func(d bus.Delivery) { e.take(lane, d) }) })
		}
		defer readers.Wait()
		defer cancel()
		test(t, f, e)
	})
}

func (e *earpiece) take(lane bus.Lane, d bus.Delivery) {
	r, err := wire.DecodeReport(d.Data)
	if err != nil {
		e.t.Error(err)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.reports = append(e.reports, overheard{r, lane, time.Now()})
	if r.Beat != nil && !e.isDeaf {
		e.tell(wire.Order{Heard: []string{r.Boot}})
	}
}

func (e *earpiece) tell(o wire.Order) { _ = e.bus.Tell("eu", wire.EncodeOrder(o)[0]) }

// deafen changes whether beats are answered, and lets some time pass.
func (e *earpiece) deafen(isDeaf bool, lasting time.Duration) {
	e.mu.Lock()
	e.isDeaf = isDeaf
	e.mu.Unlock()
	time.Sleep(lasting)
}

// news returns the reports since the last call.
func (e *earpiece) news() []overheard {
	e.mu.Lock()
	defer e.mu.Unlock()
	reports := e.reports
	e.reports = nil
	return reports
}

func runsOn(lane bus.Lane, reports []overheard) (runs []wire.Run) {
	for _, r := range reports {
		if r.lane == lane {
			runs = append(runs, r.Runs...)
		}
	}
	return runs
}

func currentRuns(reports []overheard) []wire.Run {
	return slices.DeleteFunc(runsOn(bus.Fresh, reports), func(r wire.Run) bool { return !r.Current })
}

func lastBeat(reports []overheard) (beat *wire.Beat) {
	for _, r := range reports {
		if r.Beat != nil {
			beat = r.Beat
		}
	}
	return beat
}

// wantAllRuns compares the names of the runs that were published with the runs of a journey in the agent's database.
func wantAllRuns(t *testing.T, m *member, journey string, reports []overheard) {
	t.Helper()
	type name struct {
		journal string
		number  int64
	}
	names := map[name]bool{}
	for _, r := range slices.Concat(runsOn(bus.Fresh, reports), runsOn(bus.Late, reports)) {
		if r.Run.Journey == journey {
			names[name{r.Journal, r.Number}] = true
		}
	}
	stored, err := m.store.Runs(t.Context(), alerting.RunQuery{Journey: journey, Limit: 10000})
	probetest.Must(t, err)
	if len(stored) == 0 || len(names) != len(stored) {
		t.Errorf("%d runs of %s were published, and the agent has %d", len(names), journey, len(stored))
	}
}

// awaitLull sleeps until a journey that runs every ten seconds has been stored and published, and is not yet due again.
func awaitLull(m *member, path string) {
	for before := requestsFor(m, path); requestsFor(m, path) == before; {
		time.Sleep(time.Second)
	}
	time.Sleep(2 * time.Second)
}

func requestsFor(m *member, path string) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.requests[path]
}
