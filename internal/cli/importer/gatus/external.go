package gatus

import (
	"slices"
	"time"

	"github.com/probe/probe/internal/cli/importer/draft"
	"github.com/probe/probe/internal/config"
)

// addExternalEndpoint turns an endpoint whose results are pushed into a journey that awaits check-ins.
func addExternalEndpoint(d *draft.Draft, item *config.Tree, alerts *alerting) {
	j, s := newJourney(d, item)
	if j == nil {
		return
	}
	j.AwaitsCheckIns = true
	j.SetEvery(heartbeatOf(j, s))
	// Gatus looks once in each interval, so it notices a silence after one to two of them. This stays within that.
	j.Grace = min(j.Every/10, 5*time.Minute)

	alerts.readAlerts(j, s)
	// In its group's service, a failed job would keep the incident of the other endpoints open. Its alerts needed the group.
	j.Service = ""
	if j.Consecutive > 1 {
		j.Notef("one late or failed check-in alerts, where Gatus waited for %d", j.Consecutive)
	}
	s.Skip("token")
	s.NoteRest()
	d.Notef("jobs must send a token with the role automation in place of their own, exit=1 or outcome=fail in place of success=false, " +
		"and message in place of error; success=true is simply left out")
	d.Journeys = append(d.Journeys, j)
}

// heartbeatOf is zero for an endpoint whose silence is no failure.
func heartbeatOf(j *draft.Journey, endpoint *draft.Section) time.Duration {
	interval := endpoint.Section("heartbeat").Duration("interval")
	if slices.ContainsFunc(j.Notes, func(note draft.Note) bool { return note.Lost }) && interval == 0 {
		j.Notef("LOST: its heartbeat may be missing, so it is late after a minute until you set every")
		return time.Minute
	}
	if interval == 0 {
		j.Notef("it has no heartbeat, so nobody is told if its job stops; to be told, set every and a grace")
	}
	return interval
}
