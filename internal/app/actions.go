package app

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/store"
	"github.com/probe/probe/web"
)

// record notes an operator's action, and lets it reach the disk before it is confirmed, unless the disk is stuck.
// Writes keep their order, so what the action changed is on disk by then too.
func (m *Monitor) record(what, subject, by string) {
	m.logger.Info("operator action", "action", what, "subject", subject, "by", by)
	select {
	case <-m.store.SaveAction(alerting.Action{At: time.Now().UTC(), By: by, What: what, Subject: subject}):
	case <-time.After(time.Second):
	}
}

func (m *Monitor) noSuchJourney(name string) error {
	if err := m.now().onOtherShard("journey", name); err != nil {
		return err
	}
	return web.NotFound(fmt.Sprintf("there is no journey named %q%s", name, humanize.DidYouMean(name, slices.Sorted(maps.Keys(m.now().journeys)), "")))
}

func noOpenIncident(id string) error {
	return web.NotFound(fmt.Sprintf("no open incident has the id %q", id))
}

// RunNow starts a journey outside its schedule.
func (m *Monitor) RunNow(journey, by string) error {
	j := m.now().journeys[journey]
	if j == nil {
		return m.noSuchJourney(journey)
	}
	if _, held := m.ledger.Holding(j.Journey); held {
		return web.Conflict(fmt.Sprintf("journey %q is quarantined; release it first", journey))
	}
	m.scheduler.RunNow(journey)
	m.record("run", journey, by)
	return nil
}

// Acknowledge stops an incident's reminders.
func (m *Monitor) Acknowledge(incidentID, by string) error {
	var found bool
	m.act(func(now time.Time) { _, found = m.engine.Acknowledge(incidentID, by, now) })
	if !found {
		return noOpenIncident(incidentID)
	}
	m.record("acknowledge", incidentID, by)
	return nil
}

// Silence holds back the notifications of a service, of an open incident's subject, or of everything.
func (m *Monitor) Silence(s alerting.Silence) (alerting.Silence, error) {
	known := []string{alerting.AllServices}
	for _, service := range m.now().Services {
		known = append(known, service.Name)
	}
	for _, i := range m.OpenIncidents() {
		if i.Kind == alerting.Monitor || i.Kind == alerting.Certificate {
			known = append(known, i.SilenceName())
		}
	}
	if !slices.Contains(known, s.Service) {
		return s, cmp.Or(m.now().onOtherShard("service", s.Service),
			web.NotFound(fmt.Sprintf("there is no service named %q%s", s.Service, humanize.DidYouMean(s.Service, known, ""))))
	}
	m.act(func(now time.Time) { s = m.engine.Silence(s, now) })
	m.record("silence", s.Service, s.By)
	return s, nil
}

// SilenceIncident is the button in Slack. It does nothing if the incident is silenced already.
func (m *Monitor) SilenceIncident(incidentID string, duration time.Duration, by string) error {
	open := m.OpenIncidents()
	at := slices.IndexFunc(open, func(i alerting.Incident) bool { return i.ID == incidentID })
	if at < 0 {
		return noOpenIncident(incidentID)
	}
	service := open[at].SilenceName()
	if slices.ContainsFunc(m.Silences(), func(s alerting.Silence) bool { return s.Service == service }) {
		return nil
	}
	_, err := m.Silence(alerting.Silence{Service: service, Until: time.Now().Add(duration), By: by, Reason: "during incident " + incidentID})
	return err
}

// Unsilence ends a silence early.
func (m *Monitor) Unsilence(id, by string) error {
	var found bool
	m.act(func(now time.Time) { found = m.engine.Unsilence(id, now) })
	if !found {
		return web.NotFound(fmt.Sprintf("no silence in force has the id %q", id))
	}
	m.record("unsilence", id, by)
	return nil
}

// Services returns every service as it stands.
func (m *Monitor) Services() []alerting.ServiceStatus {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.engine.Services(time.Now())
}

// Survey returns every service's verdict, and whether a search finds it.
func (m *Monitor) Survey(search string) []alerting.ServiceVerdict {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.engine.Survey(search, time.Now())
}

// Service returns one service as it stands.
func (m *Monitor) Service(name string) (alerting.ServiceStatus, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.engine.Service(name, time.Now())
}

// ServiceOf names the service that a journey belongs to.
func (m *Monitor) ServiceOf(journey string) (string, bool) {
	if j := m.now().journeys[journey]; j != nil {
		return j.Service, true
	}
	return "", false
}

// OpenIncidents lists the open incidents, oldest first.
func (m *Monitor) OpenIncidents() []alerting.Incident {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.engine.Open()
}

// Silences lists the silences in force.
func (m *Monitor) Silences() []alerting.Silence {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.engine.Silences(time.Now())
}

// Notifiers reports on delivery.
func (m *Monitor) Notifiers() []alerting.DestinationStatus { return m.outbox.Status() }

// StoreHealth reports on the database.
func (m *Monitor) StoreHealth() store.Health { return m.store.Health() }
