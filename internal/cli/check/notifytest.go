package check

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/cli/terminal"
	"github.com/probe/probe/internal/humanize"
)

// SelectNotifiers returns the destinations of the named notifiers, or all of them.
func SelectNotifiers(destinations []alerting.Destination, names []string) ([]alerting.Destination, error) {
	if len(destinations) == 0 {
		return nil, errors.New("the config has no notifiers")
	}
	return pick("notifier", destinations, func(d alerting.Destination) string {
		// An Alertmanager cluster's instances and an email's addresses are named NAME/1, NAME/2 and so on.
		if at := strings.LastIndex(d.Name, "/"); at >= 0 && slices.Contains(names, d.Name[:at]) {
			return d.Name[:at]
		}
		return d.Name
	}, names)
}

// TestNotifiers opens and resolves a made-up incident at each destination, without retries, and says how each answered.
func TestNotifiers(ctx context.Context, destinations []alerting.Destination, location string, out *terminal.Printer) error {
	rows := make([][]string, len(destinations))
	failed := make([]bool, len(destinations))
	var sending sync.WaitGroup
	for i, d := range destinations {
		sending.Go(func() {
			took, err := sendSample(ctx, d, sampleIncident(location))
			answer := "accepted the incident and its resolution in " + humanize.Duration(took)
			if err != nil {
				answer = err.Error()
				failed[i] = true
			}
			rows[i] = []string{mark(out, err == nil) + " " + d.Name, answer}
		})
	}
	sending.Wait()
	out.Table([]string{"NOTIFIER", "ANSWER"}, rows)
	if slices.Contains(failed, true) {
		return errors.New("not every notifier works")
	}
	return nil
}

func sendSample(ctx context.Context, d alerting.Destination, incident alerting.Incident) (took time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	events := []alerting.Event{alerting.Opened, alerting.Resolved}
	if slices.Contains(d.Events, alerting.Updated) {
		events = append(events, alerting.Updated)
	}
	var ref string
	for _, event := range events {
		if event == alerting.Resolved {
			time.Sleep(d.Pace)
			incident.ResolvedAt = time.Now().UTC()
			incident.Resolution = "this was a test from probe notify-test"
		}
		start := time.Now()
		refs, err := d.Notifier.Notify(ctx, []alerting.Notification{{
			ID: incident.ID + "-" + string(event), Destination: d.Name, Event: event, At: start.UTC(), Incident: incident, Ref: ref,
		}})
		took += time.Since(start)
		if err != nil {
			return took, fmt.Errorf("refused %q: %w", event, err)
		}
		if event == alerting.Opened && len(refs) > 0 {
			ref = refs[0]
		}
	}
	return took, nil
}

func sampleIncident(location string) alerting.Incident {
	now := time.Now().UTC()
	since := now.Add(-20 * time.Second)
	return alerting.Incident{
		ID:   "test-" + strings.ToLower(rand.Text()[:6]),
		Kind: alerting.Availability, Subject: "probe-test", Service: "probe-test", Location: location,
		Verdict: alerting.ReadyButFailing, Severity: alerting.Critical, Since: since, OpenedAt: now,
		Title:     "[TEST] probe-test: 3/3 pods ready, but example-checkout is failing",
		Detail:    "This is a test from probe notify-test. Nothing is wrong.",
		Readiness: alerting.Readiness{State: alerting.Ready, Ready: 3, Total: 3},
		Journeys: []alerting.Trouble{{
			Journey: "example-checkout", Outcome: checks.Fail, Bad: 3, Runs: 3, Since: since, Duration: 5 * time.Second,
			Failure: &checks.Failure{Step: "checkout", Class: checks.ClassStatus, Message: "status is 504 Gateway Timeout, expected 2xx"},
		}},
	}
}
