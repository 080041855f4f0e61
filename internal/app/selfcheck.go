package app

import (
	"fmt"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/app/evaluator"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/notify"
)

// Passing faults mend themselves, so they wake nobody before they have lasted this long.
const (
	storagePatience  = 15 * time.Second
	notifierPatience = 2 * time.Minute
)

// conditions is keyed by the subject of the incident.
type conditions = map[string]alerting.Condition

// checkSelf says what is wrong with probe itself: its network, its host, its database and its notifiers.
func (m *Monitor) checkSelf(latest *evaluator.Snapshot) conditions {
	found := conditions{}
	offline := m.checkNetwork(found)
	m.checkHost(found, latest)
	m.checkPing(found, latest)
	m.checkBrowser(found)
	m.checkStore(found)
	m.checkHolds(found, latest)
	m.checkCluster(found, latest)
	m.checkStoppedResources(found, latest)
	m.checkSubscribers(found, latest)
	m.checkDocuments(found)
	m.checkNotifiers(found, latest, offline)
	m.hub.check(found, latest)
	m.agent.check(found, latest)
	m.addHoldsToAlone(found)
	return found
}

func (m *Monitor) checkNetwork(found conditions) (offline bool) {
	problem, offline := m.current.Load().controls.Down()
	if offline {
		found["network"] = alerting.Condition{
			Severity: alerting.Critical,
			Blinding: true,
			Title:    "probe: its own network is down, so it cannot see production",
			Detail: "Journeys fail, but so does every control (" + problem + "). " +
				"Their failures page nobody and count as no data until a control answers.",
		}
	}
	return offline
}

func (m *Monitor) isOffline() bool {
	_, offline := m.current.Load().controls.Down()
	return offline
}

func (m *Monitor) checkHost(found conditions, latest *evaluator.Snapshot) {
	if c := m.current.Load(); c.IsHub() && c.Location != "" {
		return // its own agent has the same host, and reports on it
	}
	trouble, short := m.host.Trouble(latest.IsOpen(alerting.Monitor, "host"))
	if short {
		found["host"] = alerting.Condition{
			Severity: alerting.Warning,
			Blinding: trouble.Current,
			Title:    trouble.Title,
			Detail:   trouble.Detail,
		}
	}
}

func (m *Monitor) checkStore(found conditions) {
	health := m.store.Health()
	if health.Err == nil || time.Since(health.FailingSince) < storagePatience {
		return
	}
	goesOn := "Journeys and alerts go on"
	if slices.ContainsFunc(m.current.Load().Journeys, config.Journey.Writes) {
		goesOn = "Journeys that write stop before their first write. Other journeys and alerts go on"
	}
	found["storage"] = alerting.Condition{
		Severity: alerting.Warning,
		Title:    "probe: cannot write to its database",
		Detail: fmt.Sprintf("%v. %s, but a restart now would forget what has happened since %s.",
			health.Err, goesOn, notify.Clock(health.FailingSince)),
	}
}

func (m *Monitor) checkNotifiers(found conditions, latest *evaluator.Snapshot, offline bool) {
	for _, d := range m.outbox.Status() {
		if d.Removed || d.LastError == "" {
			continue
		}
		subject := "notifier:" + d.Name
		mayPass := !d.Permanent && (offline || time.Since(d.FailingSince) < notifierPatience)
		// A restart resets the clock, which must not make a fault that is already reported look mended.
		if mayPass && !latest.IsOpen(alerting.Monitor, subject) {
			continue
		}
		severity := alerting.Warning
		if d.Permanent {
			severity = alerting.Critical
		}
		found[subject] = alerting.Condition{
			Severity: severity,
			Except:   d.Name,
			Since:    d.FailingSince,
			Title:    "probe: alerts are not reaching " + d.Name,
			Detail:   fmt.Sprintf("%s. Waiting: %s.", d.LastError, humanize.Count(d.Queued, "notification")),
		}
	}
}
