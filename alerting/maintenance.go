package alerting

import (
	"slices"

	"github.com/probe/probe/checks"
)

// A journey that failed in a window needs some passes to recover, and so is often still in trouble when the window ends.
// That trouble is neither published nor paged for, until a run that began after the window is bad too.

// SetMaintenance replaces [Options.Maintenance].
func (e *Engine) SetMaintenance(windows []Maintenance) {
	e.windows = make([]window, len(windows))
	for i, m := range windows {
		e.windows[i].Maintenance = m
	}
}

// noteMaintenance is called once a run has been weighed. excused says that it touched a window.
func (j *journeyState) noteMaintenance(r checks.Result, excused bool) {
	if r.Outcome == checks.Pass || r.Outcome == checks.Slow && j.isFailing() {
		return
	}
	d := j.failing.get()
	if excused {
		d.excused = d.bad
	} else if j.badInMaintenance && d.excused > 0 && r.Outcome == checks.Fail {
		d.recentBad, d.recentRuns = 1, 1 // the rate within the window says nothing of the rate after it
	}
	j.failing.set(d)
	j.badInMaintenance = excused
}

// awaitsBadRun reports trouble that has not been seen since a window.
func (j *journeyState) awaitsBadRun() bool { return j.badInMaintenance && j.inTrouble() }

// deservesPage is true of a job even if it failed in a window: its work is still undone, and its next check-in may be a day away.
func (j *journeyState) deservesPage() bool {
	return j.inTrouble() && (!j.badInMaintenance || j.CheckIn)
}

// awaitsBadRun reports a service that is in trouble, none of which deserves a page yet.
func (s *serviceState) awaitsBadRun() bool {
	return s.hasTrouble() && !slices.ContainsFunc(s.journeys, (*journeyState).deservesPage)
}

// isUnseenSinceWindow reports a journey whose latest run was bad, and in a window. Nothing is known of it after that window.
func (j *journeyState) isUnseenSinceWindow() bool { return j.badInMaintenance && j.isStillBad() }
