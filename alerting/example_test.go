package alerting_test

import (
	"context"
	"fmt"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

// The engine is given readiness, results and the time, and says whom to tell what.
// Here the pods stay ready while checkout fails three times and then recovers.
func Example() {
	now := time.Date(2027, time.January, 31, 3, 0, 0, 0, time.UTC)
	engine := alerting.NewEngine(alerting.Options{
		Services: []alerting.Service{{
			Name:         "checkout",
			HasReadiness: true,
			Journeys:     []alerting.Journey{{Name: "buy", Interval: 10 * time.Second, Rule: alerting.Rule{Consecutive: 3}}},
		}},
		Destinations: []alerting.Destination{{Name: "oncall"}},
	}, alerting.Memory{}, now)

	for _, outcome := range []checks.Outcome{checks.Fail, checks.Fail, checks.Fail, checks.Pass, checks.Pass, checks.Pass} {
		now = now.Add(10 * time.Second)
		result := checks.Result{Journey: "buy", StartedAt: now, Trigger: checks.Scheduled, Outcome: outcome}
		if outcome == checks.Fail {
			result.Failure = &checks.Failure{Step: "pay", Class: checks.ClassStatus, Message: "status is 504"}
		}
		engine.SetReadiness("checkout", alerting.Readiness{State: alerting.Ready, Ready: 3, Total: 3}, now)
		engine.Observe(result, false, now)

		// A real program stores these changes, and hands their notifications to an Outbox.
		changes := engine.Evaluate(now)
		for _, n := range changes.Notifications {
			fmt.Printf("%s to %s, %s: %s\n", n.At.Format(time.TimeOnly), n.Destination, n.Event, n.Incident.Title)
		}
	}
	// Output:
	// 03:00:30 to oncall, opened: checkout: 3/3 pods ready, but buy is failing
	// 03:01:00 to oncall, resolved: checkout: 3/3 pods ready, but buy is failing
}

// printer is a Notifier. If it returned an error, the outbox would call it again.
type printer struct{}

func (printer) Notify(_ context.Context, batch []alerting.Notification) (refs []string, err error) {
	for _, n := range batch {
		fmt.Println(n.Event, n.Incident.Title)
	}
	return nil, nil
}

// An outbox delivers each incident's notifications in order, on a goroutine of its own.
func ExampleOutbox() {
	outbox := alerting.NewOutbox([]alerting.Destination{{Name: "oncall", Notifier: printer{}}}, alerting.OutboxOptions{})

	// Notifications normally come from Engine.Evaluate.
	incident := alerting.Incident{ID: "1", Title: "checkout is failing"}
	outbox.Add([]alerting.Notification{
		{ID: "a", Destination: "oncall", Event: alerting.Opened, At: time.Now(), Incident: incident},
		{ID: "b", Destination: "oncall", Event: alerting.Resolved, At: time.Now(), Incident: incident},
	}, nil)

	// Close first delivers what is queued.
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	outbox.Close(ctx)
	// Output:
	// opened checkout is failing
	// resolved checkout is failing
}
