package record

import (
	"slices"
	"time"

	"github.com/probe/probe/alerting"
)

// watch is what probe knows of an entry that it follows, beyond the record.
type watch struct {
	// betterSince is when the component was first seen to be better than the entry says, or zero.
	betterSince time.Time
	// troubled names the journeys that were failing or slow when the outage was last seen.
	troubled []string
}

// isPlanned reports whether the entry is maintenance that is to come or in progress.
func (e Entry) isPlanned() bool {
	stage := e.MaintenanceStage()
	return stage == Scheduled || stage == InProgress
}

// MaintenanceStage is Scheduled, InProgress, Completed or Cancelled, and "" for an entry that is not maintenance.
func (e Entry) MaintenanceStage() alerting.Stage {
	for _, u := range slices.Backward(e.Updates) {
		if u.Automatic && e.Kind == Maintenance {
			return u.Stage
		}
	}
	return ""
}
