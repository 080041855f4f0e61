package metrics

import (
	"time"

	"github.com/probe/probe/alerting"
)

// serviceState is the little that a scrape keeps of a service while it writes. Names are escaped.
type serviceState struct {
	name         string
	verdict      alerting.Verdict
	readiness    alerting.Readiness
	suppressedBy string
	budget       *alerting.Budget
	journeys     []journeyState
}

type journeyState struct {
	name string
	// counts belongs to Metrics, and needs its lock. It is nil for a journey that a reload is adding or removing.
	counts      *journeyCounts
	checkIn     *alerting.CheckIn
	pausedUntil time.Time
	debts       int32
	writes      bool
	quarantined bool
}

// states asks for one service at a time. All at once would hold up verdicts, and take much memory on a hub.
func (m *Metrics) states() []serviceState {
	listed := m.source.Survey("")
	states := make([]serviceState, 0, len(listed))
	for _, s := range listed {
		if status, exists := m.source.Service(s.Name); exists { // a reload may have removed it
			states = append(states, m.stateOf(&status))
		}
	}
	return states
}

func (m *Metrics) stateOf(s *alerting.ServiceStatus) serviceState {
	state := serviceState{
		name: escape(s.Name), verdict: s.Verdict, readiness: s.Readiness, suppressedBy: s.SuppressedBy, budget: s.Budget,
		journeys: make([]journeyState, len(s.Journeys)),
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for i := range s.Journeys {
		j := &s.Journeys[i]
		state.journeys[i] = journeyState{
			name: escape(j.Name), counts: m.journeys[j.Name], checkIn: j.CheckIn, pausedUntil: j.PausedUntil,
			debts: int32(j.Debts), writes: j.Writes, quarantined: j.Quarantined,
		}
	}
	return state
}

// addUp puts the journeys' counts into sum. The lock is released before anything is written, so no run waits for a scraper.
func (m *Metrics) addUp(sum *totals, journeys []journeyState) {
	sum.clear()
	m.mu.Lock()
	defer m.mu.Unlock()
	for i := range journeys {
		if counts := journeys[i].counts; counts != nil {
			sum.add(counts)
		}
	}
}
