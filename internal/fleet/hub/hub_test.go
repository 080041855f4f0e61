package hub

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/app/evaluator"
	"github.com/probe/probe/internal/app/supervise"
	"github.com/probe/probe/internal/evidence"
	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/fleet/runlog"
	"github.com/probe/probe/internal/fleet/wire"
	"github.com/probe/probe/internal/insider"
	"github.com/probe/probe/internal/testkit/membus"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/store"
)

// intake is a hub with a real evaluator and store, whose agents are played by the test. Whole fleets are tested in package app.
type intake struct {
	*Hub
	nats      *membus.Fleet
	evaluator *evaluator.Evaluator
	db        *store.Store
	counted   atomic.Int64
	isFull    atomic.Bool
}

// fullInbox has no room while the intake says so. Like the store's, it holds a lane's position from a refusal until Resume.
type fullInbox struct {
	runlog.Inbox
	in      *intake
	isStuck atomic.Bool
}

func (f *fullInbox) IsCrowded() bool { return f.in.isFull.Load() || f.Inbox.IsCrowded() }

func (f *fullInbox) Add(a runlog.Arrival) bool {
	if f.in.isFull.Load() {
		f.isStuck.Store(true)
		return false
	}
	return f.Inbox.Add(a)
}

func (f *fullInbox) Advance(lane bus.Lane, to bus.Position) {
	if !f.isStuck.Load() {
		f.Inbox.Advance(lane, to)
	}
}

func (f *fullInbox) Resume(lane bus.Lane) bus.Position {
	f.isStuck.Store(false)
	return f.Inbox.Resume(lane)
}

func startIntake(t testing.TB, journeys int) *intake {
	ctx, logger := context.WithoutCancel(t.Context()), slog.New(slog.DiscardHandler)
	db, err := store.Open(ctx, store.Options{Path: filepath.Join(t.TempDir(), "probe.db")})
	probetest.Must(t, err)
	engine, settings := alerting.Options{ByLocation: true}, Settings{}
	for i := range journeys {
		name := fmt.Sprint("j", i)
		engine.Services = append(engine.Services, alerting.Service{
			Name: name, Journeys: []alerting.Journey{{Name: name, Interval: time.Second}},
		})
		settings.Journeys = append(settings.Journeys, Journey{Name: name, Service: name})
	}
	in := &intake{nats: membus.New(), db: db}
	outbox := alerting.NewOutbox(nil, alerting.OutboxOptions{})
	in.evaluator = evaluator.New(evaluator.Options{Settings: evaluator.Settings{Engine: engine}, Store: db, Outbox: outbox, Logger: logger})
	in.Hub, err = Open(ctx, db.Internal(insider.Key{}))
	probetest.Must(t, err)
	in.inbox = &fullInbox{Inbox: in.inbox, in: in}
	in.Connect(Options{
		Bus: in.nats.Hub("hub"), Judge: in.evaluator, Evidence: evidence.NewLocations(evidence.New(evidence.Options{})), Logger: logger,
		Count: func(*alerting.Run) { in.counted.Add(1) }, IsNotifying: func() bool { return true }, Contain: func(work func()) { work() },
	}, settings)
	team := supervise.NewTeam(ctx)
	team.Go(in.Run)
	t.Cleanup(func() {
		team.Stop()
		outbox.Close(ctx)
		probetest.Must(t, db.Close(ctx))
	})
	return in
}

func run(journey int, number int64, at time.Time) wire.Run {
	name := fmt.Sprint("j", journey)
	return wire.Run{Journal: "journal", Number: number, Run: alerting.Run{Service: name, Result: checks.Result{
		Journey: name, StartedAt: at, Duration: 20 * time.Millisecond, Outcome: checks.Pass, Trigger: checks.Scheduled,
		TraceID: checks.TraceID{1},
		Steps:   []checks.StepResult{{Name: "get", Method: "GET", URL: "https://shop.example.com/", Status: 200, Duration: time.Second}},
	}}}
}

func failure(number int64) wire.Run {
	r := run(0, number, time.Now())
	r.Run.Outcome, r.Run.Failure = checks.Fail, &checks.Failure{Step: "get", Class: checks.ClassStatus, Message: "down"}
	return r
}

func encode(runs ...wire.Run) []byte {
	messages, _ := wire.EncodeReport(wire.Report{Boot: "boot", SentAt: time.Now(), Runs: runs, Beat: &wire.Beat{}})
	return messages[0]
}

func TestAFullStoreStopsNoAlertAndLosesNoRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in := startIntake(t, 1)
		agent := in.nats.Agent("eu", "eu")
		time.Sleep(time.Second)
		in.isFull.Store(true)
		for number := range int64(8) {
			failed := failure(number + 1)
			for try := range 2 {
				probetest.Must(t, agent.Publish(t.Context(), bus.Fresh, fmt.Sprint(number, try), encode(failed)))
			}
			time.Sleep(time.Second)
		}
		if !in.evaluator.IsFailing("j0") || in.counted.Load() != 0 {
			t.Errorf("the outage is missed, or %d runs are counted that are not stored", in.counted.Load())
		}
		in.isFull.Store(false)
		time.Sleep(5 * time.Second)
		stored, err := in.db.Runs(t.Context(), alerting.RunQuery{Journey: "j0", Limit: 100})
		probetest.Must(t, err)
		end, _ := in.options.Bus.End(t.Context(), bus.Fresh)
		if position := in.inbox.Resume(bus.Fresh); len(stored) != 8 || in.counted.Load() != 8 || position != end {
			t.Errorf("%d runs are stored and %d counted, up to %v of %v", len(stored), in.counted.Load(), position, end)
		}
	})
}

func TestRunsAreWeighedAfterTheHubsClockIsSetBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in := startIntake(t, 1)
		agent := in.nats.Agent("eu", "eu")
		time.Sleep(time.Second)
		probetest.Must(t, agent.Publish(t.Context(), bus.Fresh, "beat", encode()))
		synctest.Wait()
		in.locked(func() { in.locations["eu"].tracks["j0"] = track{startedAt: time.Now().Add(time.Hour)} })
		for number := range int64(8) {
			probetest.Must(t, agent.Publish(t.Context(), bus.Fresh, fmt.Sprint(number), encode(failure(number+1))))
			time.Sleep(time.Second)
		}
		if !in.evaluator.IsFailing("j0") {
			t.Error("the outage is missed")
		}
	})
}

func TestAgentsCannotGrowTheRosterWithoutBound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in := startIntake(t, 1)
		time.Sleep(time.Second)
		for i := range mostLocations + 5 {
			name := fmt.Sprint("pod-", i)
			probetest.Must(t, in.nats.Agent(name, name).Publish(t.Context(), bus.Fresh, name, encode()))
		}
		time.Sleep(time.Second)
		found := map[string]alerting.Condition{}
		in.AddConditions(found, func(string) bool { return false })
		if known := len(in.Roster().Locations); known != mostLocations || len(found) != 1 || found[crowdedSubject].Title == "" {
			t.Errorf("the hub knows %d locations, and warns of %v", known, found)
		}
	})
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkIntake takes passes of 10,000 journeys at three locations, from the report's bytes to the database.
// Its figure is the share of a core that 10,000 runs a second take.
func BenchmarkIntake(b *testing.B) {
	const journeys, perReport = 10_000, 500
	in := startIntake(b, journeys)
	locations := []string{"ap", "eu", "us"}
	reports := make([][]byte, b.N/perReport+1)
	for i := range reports {
		runs := make([]wire.Run, perReport)
		for k := range runs {
			number := i/len(locations)*perReport + k
			runs[k] = run(number%journeys, int64(number+1), time.Now())
		}
		reports[i] = encode(runs...)
	}
	b.ResetTimer()
	before := cpuTime()
	for i, data := range reports {
		in.awaitRoom(b.Context())
		in.takePresent(bus.Delivery{Location: locations[i%len(locations)], StoredAt: time.Now(), Data: data})
	}
	<-in.db.Flushed()
	b.ReportMetric((cpuTime()-before).Seconds()/float64(in.counted.Load())*10_000, "cores")
}
