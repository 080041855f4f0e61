package app

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/notify"
)

const (
	evaluateEvery = time.Second
	// A thousand journeys that fail together must not cause a thousand evaluations.
	leastEvaluationGap = 50 * time.Millisecond
	// Passing faults mend themselves, so they wake nobody before they have lasted this long.
	storagePatience  = 15 * time.Second
	notifierPatience = 2 * time.Minute
)

// poke asks for an evaluation soon.
func (m *Monitor) poke() {
	select {
	case m.wake <- struct{}{}:
	default:
	}
}

func (m *Monitor) keepEvaluating(ctx context.Context) {
	ticker := time.NewTicker(evaluateEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-m.wake:
			time.Sleep(leastEvaluationGap)
		}
		m.evaluate()
	}
}

func (m *Monitor) evaluate() { m.act(func(time.Time) {}) }

// act changes the engine and evaluates at once.
func (m *Monitor) act(change func(now time.Time)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	change(now)
	m.showQuarantines(now)
	m.engine.SetConditions(m.conditions())
	changes := m.engine.Evaluate(now)
	// Both only queue. Doing so under the lock is what keeps changes in their order.
	stored := m.store.Save(changes)
	m.outbox.Withdraw(changes.Incidents)
	m.outbox.Add(changes.Notifications, stored)
	m.askForExtraRuns()
	for _, i := range changes.Incidents {
		if m.logIncident(i); i.Resolved() {
			m.now().investigator.Forget(i.ID)
		}
	}
	m.evaluatedAt.Store(&now)
}

func (m *Monitor) logIncident(i alerting.Incident) {
	before, known := m.logged[i.ID]
	level, message := slog.LevelWarn, "incident changed"
	switch m.logged[i.ID] = i.Title; {
	case i.Resolved():
		delete(m.logged, i.ID)
		level, message = slog.LevelInfo, "incident resolved"
	case !known:
		message = "incident opened"
	case before == i.Title:
		return
	}
	attributes := []slog.Attr{slog.String("id", i.ID), slog.String("kind", string(i.Kind)), slog.String("summary", notify.Headline(i))}
	if !i.Resolved() {
		attributes = append(attributes, slog.String("verdict", string(i.Verdict)), slog.String("detail", humanize.Line(notify.Story(i), 1000)))
	}
	m.logger.LogAttrs(context.Background(), level, message, attributes...)
}

// conditions is what is wrong with probe itself.
func (m *Monitor) conditions() map[string]alerting.Condition {
	conditions := map[string]alerting.Condition{}
	problem, offline := m.now().controls.Down()
	if offline {
		conditions["network"] = alerting.Condition{
			Severity: alerting.Critical, Blinding: true, Title: "probe: its own network is down, so it cannot see production",
			Detail: "Journeys fail, but so does every control (" + problem + "). Their failures page nobody and count as no data until a control answers.",
		}
	}
	if trouble, short := m.host.Trouble(m.engine.IsOpen(alerting.Monitor, "host")); short {
		conditions["host"] = alerting.Condition{
			Severity: alerting.Warning, Blinding: trouble.Current, Title: trouble.Title, Detail: trouble.Detail,
		}
	}
	if health := m.store.Health(); health.Err != nil && time.Since(health.FailingSince) >= storagePatience {
		conditions["storage"] = alerting.Condition{
			Severity: alerting.Warning, Title: "probe: cannot write to its database",
			Detail: fmt.Sprintf("%v. Journeys and alerts go on, but a restart now would forget what has happened since %s.", health.Err, notify.Clock(health.FailingSince)),
		}
	}
	for _, d := range m.outbox.Status() {
		if d.Removed {
			continue
		}
		// A restart resets the clock, which must not make a fault that is already reported look mended.
		reported := m.engine.IsOpen(alerting.Monitor, "notifier:"+d.Name)
		if d.LastError == "" || !d.Permanent && !reported && (offline || time.Since(d.FailingSince) < notifierPatience) {
			continue
		}
		c := alerting.Condition{
			Severity: alerting.Warning, Except: d.Name, Title: "probe: alerts are not reaching " + d.Name,
			Detail: fmt.Sprintf("%s. Waiting: %s.", d.LastError, humanize.Count(d.Queued, "notification")),
		}
		if d.Permanent {
			c.Severity = alerting.Critical
		}
		conditions["notifier:"+d.Name] = c
	}
	return conditions
}

// Alive reports whether the scheduler and the evaluation loop are turning.
func (m *Monitor) Alive() bool {
	const stalled = 15 * time.Second
	return !m.Ready() || m.scheduler.Turning() && time.Since(*m.evaluatedAt.Load()) < stalled
}

// Ready reports whether probe has started and is not shutting down.
func (m *Monitor) Ready() bool { return m.ready.Load() }
