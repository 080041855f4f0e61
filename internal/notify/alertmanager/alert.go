package alertmanager

import (
	"maps"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/notify"
)

type alert struct {
	Labels       map[string]string `json:"labels"`
	Annotations  map[string]string `json:"annotations"`
	StartsAt     time.Time         `json:"startsAt"`
	EndsAt       time.Time         `json:"endsAt,omitzero"`
	GeneratorURL string            `json:"generatorURL,omitempty"`
}

var alertNames = map[alerting.Kind]string{
	alerting.Availability: "ProbeServiceUnhealthy",
	alerting.Safety:       "ProbeJourneyQuarantined",
	alerting.Monitor:      "ProbeMonitorFault",
	alerting.Certificate:  "ProbeCertificateExpiring",
	alerting.BudgetBurn:   "ProbeErrorBudgetBurn",
}

// alert converts an incident, and leaves EndsAt for the caller. The labels are an alert's identity, so whatever can
// change, or differ between replicas, goes in the annotations.
func (n Notifier) alert(i alerting.Incident) alert {
	a := alert{
		Labels: map[string]string{
			"alertname": alertNames[i.Kind],
			"kind":      string(i.Kind),
			"subject":   i.Subject,
			"service":   i.Service,
			"severity":  string(i.Severity),
			"location":  i.Location,
		},
		Annotations: map[string]string{
			"summary":        i.Title,
			"description":    notify.Story(i),
			"verdict":        string(i.Verdict),
			"locations":      notify.Locations(i),
			"incident":       i.ID,
			"runbook_url":    i.Runbook,
			"dashboard_url":  i.Dashboard,
			"screenshot_url": notify.ScreenshotURL(n.AdminURL, i),
		},
		StartsAt:     apijson.Time(i.LatestEpisode().OpenedAt),
		GeneratorURL: notify.IncidentURL(n.AdminURL, i),
	}
	if i.DebtID != "" {
		a.Labels["alertname"] = "ProbeWriteNotUndone"
	}
	if i.Resolved() {
		a.Annotations["resolved_at"] = i.ResolvedAt.UTC().Format(time.RFC3339)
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

// identity is the same for equal labels, since JSON sorts them.
func (a alert) identity() string { return string(notify.Encode(a.Labels)) }
