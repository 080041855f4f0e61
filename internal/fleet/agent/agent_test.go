package agent

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/fleet/runlog"
	"github.com/probe/probe/internal/fleet/wire"
)

func TestOnlyWatchedTimeMakesAnAgentAlone(t *testing.T) {
	now := time.Date(2026, 8, 1, 12, 0, 0, 0, time.UTC)
	c := newContact(now, false, 0)
	for _, jump := range []time.Duration{time.Hour, -24 * time.Hour} {
		now = now.Add(jump)
		if c.advance(now); c.isAlone() {
			t.Errorf("a jump of %s has made it alone", jump)
		}
	}
	watched := time.Duration(0)
	for ; !c.isAlone() && watched < time.Hour; watched += time.Second {
		now = now.Add(time.Second)
		c.advance(now)
	}
	if watched != wire.AloneAfter-longestStep {
		t.Errorf("it was alone after %s more", watched)
	}
}

// numbering is a journal that only gives numbers.
type numbering struct {
	runlog.Journal
	last int64
}

func (n *numbering) Add(run alerting.Run) runlog.Run {
	n.last++
	return runlog.Run{Journal: "j", Number: n.last, Run: run}
}

func (*numbering) Confirm(runlog.Span) {}

// sink is a bus that takes every report.
type sink struct{ bus.Bus }

func (sink) Publish(context.Context, bus.Lane, string, []byte) error { return nil }

// BenchmarkPublishing gives what a passing run costs on its way to the bus, in reports of a hundred.
func BenchmarkPublishing(b *testing.B) {
	a := New(Options{Journal: &numbering{}, Bus: sink{}})
	run := alerting.Run{Service: "shop", Result: checks.Result{
		Journey: "shop/home", StartedAt: time.Now(), Outcome: checks.Pass, Trigger: checks.Scheduled, TraceID: checks.TraceID{1},
		Steps: []checks.StepResult{{Name: "home", Method: "GET", URL: "https://shop.example.com/", Status: 200, Duration: 12345678}},
	}}
	b.ReportAllocs()
	for i := 1; b.Loop(); i++ {
		a.AddRun(run)
		if i%100 == 0 && a.flush(b.Context(), news) != nil {
			b.Fatal(a.failure)
		}
	}
}

func TestMemoryIsBoundedWhileNothingIsSent(t *testing.T) {
	a := New(Options{Journal: &numbering{}})
	steps := []checks.StepResult{{Answer: &checks.Answer{Body: strings.Repeat("x", 100<<10)}}}
	const journeys = 500
	for i := range 20 * journeys {
		name := string(rune('a' + i%journeys))
		a.AddRun(alerting.Run{Result: checks.Result{Journey: name, Outcome: checks.Fail, Failure: &checks.Failure{}, Steps: steps}})
	}
	if a.queue.weight > heaviestQueue || a.streaks.weight > heaviestStreaks+journeys*longestStreak*2000 {
		t.Errorf("the queue weighs %d, and the streaks %d", a.queue.weight, a.streaks.weight)
	}
	if waiting := len(a.streaks.takeDue(a.queue.left)) + len(a.queue.runs); waiting != journeys*longestStreak {
		t.Errorf("%d runs are left to say how %d journeys stand", waiting, journeys)
	}
}
