// Package pagerduty sends incidents to PagerDuty's Events API v2.
package pagerduty

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/notify"
	"github.com/probe/probe/internal/wire"
	"github.com/probe/probe/internal/words"
)

// Notifier sends to one integration. URL defaults to PagerDuty's US service region.
type Notifier struct {
	RoutingKey, URL string
	AdminURL        string
}

// Destination is the notifier with the way it wants to be fed. PagerDuty has reminders of its own.
func (n Notifier) Destination(name string) alerting.Destination {
	return alerting.Destination{
		Name: name, Notifier: n, Events: []alerting.Event{alerting.Escalated, alerting.Explained, alerting.Acknowledged},
		Pace: 500 * time.Millisecond, LongestBackoff: time.Minute, // it takes 120 events a minute
	}
}

type event struct {
	RoutingKey string   `json:"routing_key"`
	Action     string   `json:"event_action"`
	DedupKey   string   `json:"dedup_key"`
	Payload    *payload `json:"payload,omitempty"`
	Client     string   `json:"client,omitempty"`
	ClientURL  string   `json:"client_url,omitempty"`
	Links      []link   `json:"links,omitempty"`
}

type payload struct {
	Summary   string            `json:"summary"`
	Source    string            `json:"source"`
	Severity  alerting.Severity `json:"severity"`
	Timestamp time.Time         `json:"timestamp"`
	Component string            `json:"component,omitempty"`
	Class     string            `json:"class"`
	Details   details           `json:"custom_details"`
}

type details struct {
	Story    string `json:"story"`
	Location string `json:"location,omitempty"`
}

type link struct {
	Href string `json:"href"`
	Text string `json:"text"`
}

// Notify implements [alerting.Notifier]. The dedup key makes a repeated delivery harmless.
func (n Notifier) Notify(ctx context.Context, batch []alerting.Notification) ([]string, error) {
	const longestSummary = 1024 / 4 // the limit may be in bytes
	i := batch[0].Incident
	e := event{RoutingKey: n.RoutingKey, DedupKey: "probe-" + i.ID}
	switch batch[0].Event {
	case alerting.Resolved:
		e.Action = "resolve"
	case alerting.Acknowledged:
		e.Action = "acknowledge"
	default:
		e.Action, e.Client, e.ClientURL = "trigger", "probe", notify.IncidentURL(n.AdminURL, i)
		e.Payload = &payload{
			Summary: words.Cut(i.Title, longestSummary), Source: i.Subject, Severity: i.Severity, Timestamp: wire.Time(i.OpenedAt),
			Component: i.Service, Class: cmp.Or(string(i.Verdict), string(i.Kind)), Details: details{notify.Story(i), i.Location},
		}
		for _, l := range []link{{i.Runbook, "Runbook"}, {i.Dashboard, "Dashboard"}} {
			if l.Href != "" {
				e.Links = append(e.Links, l)
			}
		}
	}
	err := notify.Post(ctx, notify.Request{
		URL: cmp.Or(n.URL, "https://events.pagerduty.com/v2/enqueue"), Body: notify.Encode(e), Secrets: []string{n.RoutingKey},
	})
	// A bad key gets the same 400 as a bad event, but the page must wait for it to be mended.
	if failure, ok := errors.AsType[*alerting.DeliveryError](err); ok && failure.Rejected && strings.Contains(strings.ToLower(err.Error()), "routing") {
		failure.Rejected, failure.Permanent = false, true
	}
	return nil, err
}
