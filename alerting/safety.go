package alerting

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/humanize"
)

// SetQuarantines replaces the quarantines in force. stopped names every journey that they stop.
func (e *Engine) SetQuarantines(quarantines []checks.Quarantine, stopped []string, now time.Time) {
	e.quarantines = quarantines
	e.stoppedJourneys = len(stopped)
	var wereStopped []*journeyState
	for _, j := range e.journeys {
		if j.quarantined {
			// A released journey starts afresh: its old runs are no data, and its next run is not overdue yet.
			j.each(func(j *journeyState) {
				j.quarantined = false
				j.hasPassed = false
				j.startAfresh(now)
			})
			wereStopped = append(wereStopped, j)
		}
	}
	for _, name := range stopped {
		if j := e.journeys[name]; j != nil {
			j.each(func(j *journeyState) { j.quarantined = true })
		}
	}
	for _, j := range wereStopped {
		// The quarantine has cut off its extra runs, and an open incident must not wait for tomorrow's run.
		if !j.quarantined {
			e.askForExtraRun(j, now)
		}
	}
}

// evaluateSafety keeps one incident open for each quarantine.
func (e *Engine) evaluateSafety(now time.Time) {
	for _, q := range e.quarantines {
		t := e.open[incidentKey{Safety, q.ID}]
		if t == nil {
			t = e.openIncident(Incident{Kind: Safety, Subject: q.Journey, QuarantineID: q.ID, Since: q.Since}, now)
		}
		if j := e.journeys[q.Journey]; j != nil {
			t.belongTo(j.service)
		}
		t.Subject = q.Journey
		title, detail := e.describeQuarantine(q)
		t.changed = t.changed || t.Detail != detail
		t.describe(Critical, title, detail, now)
	}
	for key, t := range e.open {
		inForce := func(q checks.Quarantine) bool { return q.ID == t.QuarantineID }
		if key.kind == Safety && t.DebtID == "" && !slices.ContainsFunc(e.quarantines, inForce) {
			t.Detail = withoutOutlook(t.Detail)
			e.resolve(t, t.Subject+" was released from quarantine", now)
		}
	}
}

// undoIt ends what a quarantine's detail says of the write. The rest says how to release the journey.
const undoIt = " and undo it."

func withoutOutlook(detail string) string {
	at := strings.LastIndex(detail, undoIt)
	if at < 0 {
		return detail
	}
	return detail[:at] + undoIt
}

func (e *Engine) describeQuarantine(q checks.Quarantine) (title, detail string) {
	title = q.Journey + " is quarantined: its dry run may have been a real write"
	outlook := "The journey stays stopped until the server is fixed and you run"
	// With several quarantines, the engine is not told which of them stops a journey.
	if len(e.quarantines) == 1 && e.stoppedJourneys > 1 {
		outlook = fmt.Sprintf("The %d journeys with this dry run stay stopped until the server is fixed and you run", e.stoppedJourneys)
	}
	if shard := e.elsewhere.journeys[q.Journey]; shard != "" {
		title = q.Journey + " is quarantined here, but has moved to shard " + shard + ", where its dry run may write once more"
		outlook = "That shard knows nothing of this, and quarantines for itself. Once the server is fixed, run here"
	}
	detail = fmt.Sprintf("In %s, %s. Look for a write at or before %s%s %s: probe release %s",
		humanize.Step(q.Step), q.Reason, q.Since.UTC().Format(time.RFC3339), undoIt, outlook, humanize.ShellWord(q.Journey))
	return title, detail
}
