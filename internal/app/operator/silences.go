package operator

import (
	"fmt"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/refusal"
)

// Silence holds back the notifications of a service, of an open incident's subject, or of everything.
// If the same person has just asked for the same, it returns that silence.
func (a *Actions) Silence(s alerting.Silence) (alerting.Silence, error) {
	return a.silenceUnless(s, func(old alerting.Silence) bool {
		return old.Service == s.Service && old.By == s.By && old.Reason == s.Reason && s.Until.Sub(old.Until).Abs() < time.Minute
	})
}

// silenceUnless starts a silence, unless one that is in force will do.
func (a *Actions) silenceUnless(s alerting.Silence, willDo func(alerting.Silence) bool) (alerting.Silence, error) {
	if err := a.refuseWhileHubIsThere("silence alerts"); err != nil {
		return s, err
	}
	a.silencing.Lock()
	defer a.silencing.Unlock()
	inForce := a.options.Evaluator.Snapshot().Silences()
	if at := slices.IndexFunc(inForce, willDo); at >= 0 {
		return inForce[at], nil
	}
	known := a.namesToSilence()
	if !slices.Contains(known, s.Service) {
		return s, noSuchService(a.options.Runner.Config(), s.Service, known)
	}
	s = a.options.Evaluator.Silence(s)
	a.save(alerting.Action{At: s.CreatedAt, By: s.By, What: "silence", Subject: s.Service, Reason: s.Reason, Until: s.Until})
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
	open := a.options.Evaluator.Snapshot().OpenIncidents()
	at := slices.IndexFunc(open, func(i alerting.Incident) bool { return i.ID == incidentID })
	if at < 0 {
		return noOpenIncident(incidentID)
	}
	name := open[at].SilenceName()
	s := alerting.Silence{Service: name, Until: time.Now().Add(duration), By: by, Reason: "during the incident: " + open[at].Title}
	_, err := a.silenceUnless(s, func(old alerting.Silence) bool { return old.Service == name })
	return err
}

// Unsilence ends a silence early.
func (a *Actions) Unsilence(id, by string) error {
	if err := a.refuseWhileHubIsThere("end the silence"); err != nil {
		return err
	}
	inForce := a.options.Evaluator.Snapshot().Silences()
	at := slices.IndexFunc(inForce, func(s alerting.Silence) bool { return s.ID == id })
	if at < 0 || !a.options.Evaluator.Unsilence(id) {
		return refusal.NotFound(fmt.Sprintf("no silence in force has the id %q", id))
	}
	a.save(alerting.Action{At: time.Now().UTC(), By: by, What: "unsilence", Subject: id, Name: inForce[at].Service})
	return nil
}
