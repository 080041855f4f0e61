// Package pagerduty sends incidents to PagerDuty's Events API v2.
package pagerduty

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/notify"
)

// Notifier sends to one integration. URL defaults to PagerDuty's US service region.
type Notifier struct {
	RoutingKey, URL string
	AdminURL        string
}

// Destination returns the notifier with the events that it takes and the limits on calls to it. It takes no reminders,
// since PagerDuty has its own.
func (n Notifier) Destination(name string) alerting.Destination {
	return alerting.Destination{
		Name:           name,
		Notifier:       n,
		Fingerprint:    notify.Fingerprint("pagerduty", n.address(), nil, n.RoutingKey),
		Events:         []alerting.Event{alerting.Escalated, alerting.Explained, alerting.Joined, alerting.Acknowledged},
		Pace:           500 * time.Millisecond, // PagerDuty takes 120 events a minute
		LongestBackoff: time.Minute,
	}
}

func (n Notifier) address() string { return cmp.Or(n.URL, "https://events.pagerduty.com/v2/enqueue") }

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

// Notify implements [alerting.Notifier]. The dedup keys make a repeated delivery harmless.
func (n Notifier) Notify(ctx context.Context, batch []alerting.Notification) ([]string, error) {
	for _, e := range n.events(batch[0]) {
		if err := n.post(ctx, e); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// dedupKey changes with each raise. PagerDuty notifies nobody of a trigger under a key that is acknowledged, and
// probe cannot know whether someone has acknowledged it there.
func dedupKey(incident string, raises int) string {
	if raises == 0 {
		return "probe-" + incident
	}
	return fmt.Sprintf("probe-%s-%d", incident, raises+1)
}

func (n Notifier) events(notification alerting.Notification) []event {
	key := dedupKey(notification.Incident.ID, notification.Raises)
	var events []event
	switch notification.Event {
	case alerting.Acknowledged:
		return []event{{Action: "acknowledge", DedupKey: key}}
	case alerting.Explained, alerting.Joined:
		return []event{n.trigger(key, notification)}
	case alerting.Resolved:
		events = append(events, event{Action: "resolve", DedupKey: key})
	default:
		events = append(events, n.trigger(key, notification))
	}
	// An earlier alert is resolved only after the new one is open. The last few are resolved each time, in case
	// PagerDuty rejected the escalation that should have done so.
	const mostEnded = 3
	for raises := max(0, notification.Raises-mostEnded); raises < notification.Raises; raises++ {
		events = append(events, event{Action: "resolve", DedupKey: dedupKey(notification.Incident.ID, raises)})
	}
	return events
}

func (n Notifier) trigger(key string, notification alerting.Notification) event {
	const longestSummary = 1024 / 4 // the limit may be in bytes
	const longestMembers = 12_000   // for each of six lists; an event may have 512 KB, and JSON may write a byte as six
	i := notification.Incident
	e := event{Action: "trigger", DedupKey: key, Client: "probe", ClientURL: notify.IncidentURL(n.AdminURL, i)}
	e.Payload = &payload{
		Summary:   humanize.Cut(notify.PageHeadline(notification), longestSummary),
		Source:    i.Subject,
		Severity:  i.Severity,
		Timestamp: apijson.Time(i.LatestEpisode().OpenedAt),
		Component: i.Service,
		Class:     cmp.Or(string(i.Verdict), string(i.Kind)),
		Details:   details{Story: notify.PageStory(notification, longestMembers), Location: i.Location},
	}
	for _, l := range []link{{notify.ScreenshotURL(n.AdminURL, i), "Screenshot"}, {i.Runbook, "Runbook"}, {i.Dashboard, "Dashboard"}} {
		if l.Href != "" {
			e.Links = append(e.Links, l)
		}
	}
	return e
}

func (n Notifier) post(ctx context.Context, e event) error {
	e.RoutingKey = n.RoutingKey
	err := notify.Post(ctx, notify.Request{URL: n.address(), Body: notify.Encode(e), Secrets: []string{n.RoutingKey}})
	// A bad key gets the same 400 as a bad event, but then the page must be kept until the key is fixed.
	failure, ok := errors.AsType[*alerting.DeliveryError](err)
	if ok && failure.Rejected && strings.Contains(strings.ToLower(err.Error()), "routing") {
		failure.Rejected, failure.Permanent = false, true
	}
	return err
}
