//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"time"

	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/testkit/probetest"
)

// runsAt lists a location's runs as a probe has stored them, newest first.
func runsAt(m *member, journey, location string) []apijson.Run {
	t := m.host.t
	t.Helper()
	list := probetest.Get[apijson.RunList](m.Probe, "/journeys/"+journey+"/runs?limit=1000")
	if list.NextCursor != "" {
		t.Fatalf("%s has more runs than one answer holds", m.host.name)
	}
	return slices.DeleteFunc(list.Runs, func(r apijson.Run) bool { return r.Location != location })
}

// countRuns knows a run by its outcome and its timings, which no wrong clock changes.
func countRuns(runs []apijson.Run) map[string]int {
	counts := map[string]int{}
	for _, r := range runs {
		step := r.Steps[0]
		counts[fmt.Sprint(r.Outcome, r.Trigger, step.DurationMS, step.ConnectMS, step.FirstByteMS)]++
	}
	return counts
}

// includes reports whether all has each run at least as often as part has.
func includes(all, part map[string]int) bool {
	for run, count := range part {
		if all[run] < count {
			return false
		}
	}
	return true
}

// wantRunsCountedOnce checks that each hub gets all that is in each agent's database now, and has nothing that is not there.
func (f *fleet) wantRunsCountedOnce(journey string) {
	f.t.Helper()
	for _, agent := range f.agents {
		location := agent.host.name
		stored := func(m *member) map[string]int { return countRuns(runsAt(m, journey, location)) }
		made := stored(agent)
		if len(made) == 0 {
			f.t.Fatalf("%s has no runs", location)
		}
		for _, hub := range f.hubs {
			var heard map[string]int
			f.await(fmt.Sprintf("%s to have the %d runs of %s", hub.host.name, len(made), location), func() bool {
				heard = stored(hub)
				if !includes(heard, made) {
					time.Sleep(time.Second) // the lists are long
				}
				return includes(heard, made)
			})
			// An agent publishes a run before it has stored it.
			f.await(fmt.Sprintf("%s to have no run of %s twice", hub.host.name, location), func() bool {
				return includes(stored(agent), heard)
			})
		}
	}
}
