// Package alertmanager sends incidents to one Alertmanager instance, through API v2.
//
// Replicas of probe know nothing of each other, and raise the same alert. So none of them may end it outright: it lets
// the alert run out, which a replica that still sees the fault prevents by sending it again.
package alertmanager

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/apijson"
	"github.com/probe/probe/internal/notify"
)

const (
	// Alertmanager forgets its alerts when it restarts, and resolves those that are not sent again in time.
	resendEvery = 10 * time.Second
	// validFor lets probe be restarted or rescheduled without its alerts resolving meanwhile.
	validFor = 15 * time.Minute
	// runOut is how long other replicas have to keep an alert that this one is done with. They can miss a turn.
	runOut = 3 * resendEvery
)

// Notifier sends to one instance. A cluster gets a destination for each, so that one that is down delays no other.
type Notifier struct {
	URL      string
	Header   http.Header
	AdminURL string
}

// Destination is the notifier with the way it wants to be fed.
func (n Notifier) Destination(name string) alerting.Destination {
	return alerting.Destination{
		Name: name, Notifier: n, Events: []alerting.Event{alerting.Escalated, alerting.Updated}, Refresh: resendEvery, Batch: 64,
		Fingerprint: notify.Fingerprint("alertmanager", n.address(), n.Header),
	}
}

// Notify implements [alerting.Notifier].
func (n Notifier) Notify(ctx context.Context, batch []alerting.Notification) ([]string, error) {
	p := plan{notifier: n, firing: sync.OnceValue(func() firing { return n.firing(ctx) })}
	for _, event := range batch {
		p.add(event)
	}
	// Alertmanager keeps the later of two ends, unless the one that it holds is its own default. So an alert is first
	// sent with no end, and then with the near one, in a call of its own because a batch is not taken in order.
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
	// firing asks the instance, which a first page never waits for.
	firing             func() firing
	alerts, runningOut []alert
}

func (p *plan) add(event alerting.Notification) {
	i := event.Incident
	if event.Event == alerting.Escalated && i.Severity == alerting.Critical {
		// Severity is part of an alert's identity, so the warning has to be ended by name.
		warning := event
		warning.Incident.Severity, warning.Incident.ResolvedAt = alerting.Warning, event.At
		p.end(warning)
	}
	switch {
	case event.Event == alerting.Resolved:
		p.end(event)
	case i.Resolved(): // a last refresh, which could end a later incident with the same labels
	case process.clusterHeard(event).After(event.At):
		// An instance that was away must not page for what the others have seen through.
	default:
		a := p.notifier.alert(i)
		// What a replica remembers from before its restart may have ended meanwhile. That keeps an alert, but raises none.
		if event.Event == alerting.Updated && process.isHearsay(i, time.Now()) && p.firing().lacks(a) {
			return
		}
		a.EndsAt = apijson.Time(time.Now().Add(validFor))
		p.alerts = append(p.alerts, a)
	}
}

func (p *plan) end(event alerting.Notification) {
	a := p.notifier.alert(event.Incident)
	switch firing := p.firing(); {
	case firing.has(a):
		p.runningOut = append(p.runningOut, a)
	case firing.lacks(a) && !process.clusterHeard(event).Before(event.At):
		// Another instance sees to it. This one may have just come back, and not yet have heard from the other replicas.
	default:
		a.EndsAt = apijson.Time(event.Incident.ResolvedAt)
		p.alerts = append(p.alerts, a)
	}
}
