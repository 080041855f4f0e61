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
	"github.com/probe/probe/internal/apijson"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/notify"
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
		Fingerprint: notify.Fingerprint("pagerduty", n.address(), nil, n.RoutingKey),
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

// dedupKey is a new one for each raise. PagerDuty notifies nobody of a trigger under a key that is acknowledged, and
// probe cannot know whether someone has acknowledged it there.
func dedupKey(incident string, raises int) string {
	if raises == 0 {
		return "probe-" + incident
	}
	return fmt.Sprintf("probe-%s-%d", incident, raises+1)
}

func (n Notifier) events(news alerting.Notification) []event {
	key := dedupKey(news.Incident.ID, news.Raises)
	var events []event
	switch news.Event {
	case alerting.Acknowledged:
		return []event{{Action: "acknowledge", DedupKey: key}}
	case alerting.Explained:
		return []event{n.trigger(key, news)}
	case alerting.Resolved:
		events = append(events, event{Action: "resolve", DedupKey: key})
	default:
		events = append(events, n.trigger(key, news))
	}
	// An alert ends only once its successor is open. A few are ended again, in case PagerDuty rejected an escalation.
	const mostEnded = 3
	for raises := max(0, news.Raises-mostEnded); raises < news.Raises; raises++ {
		events = append(events, event{Action: "resolve", DedupKey: dedupKey(news.Incident.ID, raises)})
	}
	return events
}

func (n Notifier) trigger(key string, news alerting.Notification) event {
	const longestSummary = 1024 / 4 // the limit may be in bytes
	i := news.Incident
	e := event{Action: "trigger", DedupKey: key, Client: "probe", ClientURL: notify.IncidentURL(n.AdminURL, i)}
	e.Payload = &payload{
		Summary: humanize.Cut(notify.Headline(i), longestSummary), Source: i.Subject, Severity: i.Severity,
		Timestamp: apijson.Time(i.LatestEpisode().OpenedAt),
		Component: i.Service, Class: cmp.Or(string(i.Verdict), string(i.Kind)), Details: details{notify.Story(i), i.Location},
	}
	for _, l := range []link{{i.Runbook, "Runbook"}, {i.Dashboard, "Dashboard"}} {
		if l.Href != "" {
			e.Links = append(e.Links, l)
		}
	}
	return e
}

func (n Notifier) post(ctx context.Context, e event) error {
	e.RoutingKey = n.RoutingKey
	err := notify.Post(ctx, notify.Request{URL: n.address(), Body: notify.Encode(e), Secrets: []string{n.RoutingKey}})
	// A bad key gets the same 400 as a bad event, but the page must wait for it to be mended.
	failure, ok := errors.AsType[*alerting.DeliveryError](err)
	if ok && failure.Rejected && strings.Contains(strings.ToLower(err.Error()), "routing") {
		failure.Rejected, failure.Permanent = false, true
	}
	return err
}
