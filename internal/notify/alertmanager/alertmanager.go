// Package alertmanager sends incidents to one Alertmanager instance, through API v2.
package alertmanager

import (
	"context"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/notify"
	"github.com/probe/probe/internal/wire"
)

const (
	// Alertmanager forgets its alerts when it restarts, and resolves those that are not sent again in time.
	resendEvery = 15 * time.Second
	// validFor lets probe be restarted or rescheduled without its alerts resolving meanwhile.
	validFor = 15 * time.Minute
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
	}
}

type alert struct {
	Labels       map[string]string `json:"labels"`
	Annotations  map[string]string `json:"annotations"`
	StartsAt     time.Time         `json:"startsAt"`
	EndsAt       time.Time         `json:"endsAt"`
	GeneratorURL string            `json:"generatorURL,omitempty"`
}

var alertNames = map[alerting.Kind]string{
	alerting.Availability: "ProbeServiceUnhealthy",
	alerting.Safety:       "ProbeJourneyQuarantined",
	alerting.Monitor:      "ProbeMonitorFault",
	alerting.BudgetBurn:   "ProbeErrorBudgetBurn",
}

// Notify implements [alerting.Notifier].
func (n Notifier) Notify(ctx context.Context, batch []alerting.Notification) ([]string, error) {
	var alerts []alert
	for _, event := range batch {
		i := event.Incident
		if event.Event == alerting.Updated && i.Resolved() {
			continue // it could end a later incident with the same labels
		}
		if event.Event == alerting.Escalated && i.Severity == alerting.Critical {
			// Severity is part of an alert's identity, so the warning has to be ended by name.
			warning := i
			warning.Severity, warning.ResolvedAt = alerting.Warning, event.At
			alerts = append(alerts, n.alert(warning))
		}
		alerts = append(alerts, n.alert(i))
	}
	if len(alerts) == 0 {
		return nil, nil
	}
	address := strings.TrimSuffix(strings.TrimSuffix(n.URL, "/"), "/api/v2/alerts") + "/api/v2/alerts"
	return nil, notify.Post(ctx, notify.Request{URL: address, Header: n.Header, Body: notify.Encode(alerts)})
}

// alert keeps whatever can change, or differ between replicas, out of the labels.
func (n Notifier) alert(i alerting.Incident) alert {
	a := alert{
		Labels: map[string]string{
			"alertname": alertNames[i.Kind], "kind": string(i.Kind), "subject": i.Subject, "service": i.Service,
			"severity": string(i.Severity), "location": i.Location,
		},
		Annotations: map[string]string{
			"summary": i.Title, "description": notify.Story(i), "verdict": string(i.Verdict), "incident": i.ID,
			"runbook_url": i.Runbook, "dashboard_url": i.Dashboard,
		},
		StartsAt: wire.Time(i.OpenedAt), EndsAt: wire.Time(time.Now().Add(validFor)), GeneratorURL: notify.IncidentURL(n.AdminURL, i),
	}
	if i.Resolved() {
		a.EndsAt = wire.Time(i.ResolvedAt)
	}
	for name, value := range i.Labels {
		if _, reserved := a.Labels[name]; !reserved {
			a.Labels[name] = value
		}
	}
	for _, m := range []map[string]string{a.Labels, a.Annotations} {
		maps.DeleteFunc(m, func(_, value string) bool { return value == "" })
	}
	return a
}
