// Package alertmanager sends incidents to one Alertmanager instance, through API v2.
//
// Replicas of probe know nothing of each other, and raise the same alert. So a replica never ends an alert outright.
// It gives the alert 30 more seconds, and a replica that still sees the fault renews it within that time.
package alertmanager

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/notify"
)

const (
	// Alertmanager forgets its alerts when it restarts, and resolves those that are not sent again in time.
	resendEvery = 10 * time.Second
	// validFor lets probe be restarted or rescheduled without its alerts resolving meanwhile.
	validFor = 15 * time.Minute
	// runOut is how long other replicas have to renew an alert that this one has ended. It allows for a missed resend.
	runOut = 3 * resendEvery
)

// Notifier sends to one instance. A cluster gets a destination for each, so that one that is down delays no other.
type Notifier struct {
	URL      string
	Header   http.Header
	AdminURL string
}

// Destination returns the notifier with the events that it takes and the limits on calls to it.
func (n Notifier) Destination(name string) alerting.Destination {
	return alerting.Destination{
		Name:        name,
		Notifier:    n,
		Fingerprint: notify.Fingerprint("alertmanager", n.address(), n.Header),
		Events:      []alerting.Event{alerting.Escalated, alerting.Updated},
		Refresh:     resendEvery,
		Expires:     true,
		Batch:       64,
	}
}

// Notify implements [alerting.Notifier].
func (n Notifier) Notify(ctx context.Context, batch []alerting.Notification) ([]string, error) {
	p := plan{notifier: n, firing: sync.OnceValue(func() firing { return n.firing(ctx) })}
	for _, event := range batch {
		p.add(event)
	}
	// Alertmanager keeps the later of two ends, unless the end that it holds is its own default. So to bring an end
	// forward, the alert is first sent with no end, and then with the new one. That takes two calls, because
	// Alertmanager does not process a batch in order.
	if err := n.post(ctx, slices.Concat(p.alerts, p.runningOut)); err != nil {
		return nil, err
	}
	for i := range p.runningOut {
		p.runningOut[i].EndsAt = apijson.Time(time.Now().Add(runOut))
	}
	if err := n.post(ctx, p.runningOut); err != nil {
		return nil, err
	}
	for _, event := range batch {
		process.noteAccepted(event)
	}
	return nil, nil
}

func (n Notifier) address() string {
	return strings.TrimSuffix(strings.TrimSuffix(n.URL, "/"), "/api/v2/alerts") + "/api/v2/alerts"
}

func (n Notifier) post(ctx context.Context, alerts []alert) error {
	if len(alerts) == 0 {
		return nil
	}
	return notify.Post(ctx, notify.Request{URL: n.address(), Header: n.Header, Body: notify.Encode(alerts)})
}

// plan is what to send for a batch.
type plan struct {
	notifier Notifier
	// firing asks the instance for its alerts, at most once. A first page never needs it, and so never waits for it.
	firing             func() firing
	alerts, runningOut []alert
}

func (p *plan) add(event alerting.Notification) {
	i := event.Incident
	if event.Event == alerting.Escalated && i.Severity == alerting.Critical {
		// Severity is part of an alert's identity, so the warning has to be ended by name.
		warning := event
		warning.Incident.Severity = alerting.Warning
		warning.Incident.ResolvedAt = event.At
		p.end(warning)
	}
	switch {
	case event.Event == alerting.Resolved:
		p.end(event)
	case i.Resolved():
		// The refresh after a resolution is skipped: it could end a later incident with the same labels.
	case process.clusterHeard(event).After(event.At):
		// An instance that was away must not page for an event that is out of date at the other instances.
	default:
		a := p.notifier.alert(i)
		// An incident from before a restart may have ended meanwhile. It renews an alert that is firing, but raises none.
		if event.Event == alerting.Updated && process.mayBeStale(i, time.Now()) && p.firing().lacks(a) {
			return
		}
		if event.OnlyRenews && p.firing().isEnding(a) {
			return
		}
		a.EndsAt = apijson.Time(time.Now().Add(validFor))
		p.alerts = append(p.alerts, a)
	}
}

func (p *plan) end(event alerting.Notification) {
	a := p.notifier.alert(event.Incident)
	firing := p.firing()
	switch {
	case firing.has(a):
		p.runningOut = append(p.runningOut, a)
	case firing.lacks(a) && !process.clusterHeard(event).Before(event.At):
		// Another instance has been told. This one may have just come back, and not yet have heard from the other replicas.
	default:
		a.EndsAt = apijson.Time(event.Incident.ResolvedAt)
		p.alerts = append(p.alerts, a)
	}
}
