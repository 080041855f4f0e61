package operator

import (
	"fmt"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/refusal"
)

// Silence holds back the notifications of a service, of an open incident's subject, or of everything.
func (a *Actions) Silence(s alerting.Silence) (alerting.Silence, error) {
	known := a.namesToSilence()
	if !slices.Contains(known, s.Service) {
		return s, noSuchService(a.options.Runner.Config(), s.Service, known)
	}
	s = a.options.Evaluator.Silence(s)
	a.record("silence", s.Service, s.By)
	return s, nil
}

func (a *Actions) namesToSilence() []string {
	names := []string{alerting.AllServices}
	for _, service := range a.options.Runner.Config().Services {
		names = append(names, service.Name)
	}
	for _, i := range a.options.Evaluator.Snapshot().OpenIncidents() {
		if i.Kind == alerting.Monitor || i.Kind == alerting.Certificate {
			names = append(names, i.SilenceName())
		}
	}
	return names
}

// SilenceIncident is the button in Slack. It does nothing if the incident is silenced already.
func (a *Actions) SilenceIncident(incidentID string, duration time.Duration, by string) error {
	snapshot := a.options.Evaluator.Snapshot()
	open := snapshot.OpenIncidents()
	at := slices.IndexFunc(open, func(i alerting.Incident) bool { return i.ID == incidentID })
	if at < 0 {
		return noOpenIncident(incidentID)
	}
	name := open[at].SilenceName()
	if slices.ContainsFunc(snapshot.Silences(), func(s alerting.Silence) bool { return s.Service == name }) {
		return nil
	}
	_, err := a.Silence(alerting.Silence{Service: name, Until: time.Now().Add(duration), By: by, Reason: "during incident " + incidentID})
	return err
}

// Unsilence ends a silence early.
func (a *Actions) Unsilence(id, by string) error {
	if !a.options.Evaluator.Unsilence(id) {
		return refusal.NotFound(fmt.Sprintf("no silence in force has the id %q", id))
	}
	a.record("unsilence", id, by)
	return nil
}
