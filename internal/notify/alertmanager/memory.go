package alertmanager

import (
	"sync"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/lazyregexp"
)

// process is global because the notifiers of a cluster's instances share it, and it must outlive each reload of them.
var process = newMemory(time.Now())

// memory is what this process has learnt since it started.
type memory struct {
	startedAt time.Time

	mu sync.Mutex
	// heard has the time of the latest escalation or resolution that some instance accepted. When it is full it
	// becomes heardBefore.
	heard, heardBefore map[clusterIncident]time.Time
	// badAtStart has the count of bad runs with which each incident from before the start came back.
	badAtStart map[string]int
}

type clusterIncident struct{ cluster, incident string }

func newMemory(startedAt time.Time) *memory {
	return &memory{startedAt: startedAt, heard: map[clusterIncident]time.Time{}, badAtStart: map[string]int{}}
}

// A cluster's instances are named NAME/1, NAME/2 and so on.
var instanceNumber = lazyregexp.New(`/\d+$`)

func keyOf(event alerting.Notification) clusterIncident {
	return clusterIncident{instanceNumber.ReplaceAllString(event.Destination, ""), event.Incident.ID}
}

func (m *memory) noteAccepted(event alerting.Notification) {
	const mostHeard = 10_000 // incidents; more do not fit in an instance's queue
	if event.Event != alerting.Escalated && event.Event != alerting.Resolved {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.heard) >= mostHeard {
		m.heard, m.heardBefore = map[clusterIncident]time.Time{}, m.heard
	}
	if key := keyOf(event); event.At.After(m.latest(key)) {
		m.heard[key] = event.At
	}
}

// clusterHeard is the time of the incident's latest escalation or resolution that any instance of the cluster accepted.
func (m *memory) clusterHeard(event alerting.Notification) time.Time {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.latest(keyOf(event))
}

func (m *memory) latest(key clusterIncident) time.Time {
	if at, found := m.heard[key]; found {
		return at
	}
	return m.heardBefore[key]
}

// mayBeStale reports whether an incident comes from the database, and no bad run since the start has confirmed it.
// The doubt lasts only minutes, since the next run may be a day away. A quarantine is never in doubt: only this probe ends it.
func (m *memory) mayBeStale(i alerting.Incident, now time.Time) bool {
	doubt := 5 * time.Minute
	if len(i.Journeys) == 0 {
		doubt = time.Minute // it needs no runs to resolve
	}
	if i.Kind == alerting.Safety || !i.LatestEpisode().OpenedAt.Before(m.startedAt) || now.Sub(m.startedAt) >= doubt {
		return false
	}
	bad := 0
	for _, t := range i.Journeys {
		bad += t.Bad
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, seen := m.badAtStart[i.ID]; !seen {
		m.badAtStart[i.ID] = bad
	}
	return bad <= m.badAtStart[i.ID]
}
