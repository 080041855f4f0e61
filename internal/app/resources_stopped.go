package app

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/app/evaluator"
	"github.com/probe/probe/internal/config/source/kubernetes/journeystatus"
	"github.com/probe/probe/internal/humanize"
)

const (
	// Each stopped resource has its own warning, so one that nobody mends hides no other. Beyond so many, the rest share one.
	mostStoppedWarnings = 20
	stoppedPrefix       = "stopped:"
	moreStoppedSubject  = "stopped-resources"
)

// checkStoppedResources warns of journeys that have stopped though their resources exist, as when a Secret or a route has gone.
func (m *Monitor) checkStoppedResources(found conditions, latest *evaluator.Snapshot) {
	report := m.resources.Report()
	if report == nil {
		m.resourcesStoppedAt = nil
		return
	}
	since := map[string]time.Time{}
	var open, due []journeystatus.Refusal
	areMoreOpen := latest.IsOpen(alerting.Monitor, moreStoppedSubject)
	for _, r := range report.Refused {
		if !r.HasStopped {
			continue
		}
		since[r.Name] = cmp.Or(m.resourcesStoppedAt[r.Name], time.Now())
		// One that waits has the warning of checkCluster. But neither a restart nor a wait after it is a mending.
		if latest.IsOpen(alerting.Monitor, stoppedPrefix+r.Name) {
			open = append(open, r)
		} else if areMoreOpen || !r.Waiting && time.Since(since[r.Name]) >= clusterPatience {
			due = append(due, r)
		}
	}
	m.resourcesStoppedAt = since

	stopped := slices.Concat(open, due)
	own := min(len(stopped), mostStoppedWarnings)
	for _, r := range stopped[:own] {
		found[stoppedPrefix+r.Name] = stoppedWarning(r.Name, r)
	}
	if rest := stopped[own:]; len(rest) > 0 {
		found[moreStoppedSubject] = stoppedWarning(humanize.Count(len(rest), "more resource"), rest[0])
	}
}

func stoppedWarning(what string, r journeystatus.Refusal) alerting.Condition {
	lastSeen := "had no recent result"
	if r.LastVerdict != "" && r.LastVerdict != alerting.NoData {
		lastSeen = "was last seen " + strings.ReplaceAll(string(r.LastVerdict), "_", " ")
	}
	return alerting.Condition{
		Severity: alerting.Warning,
		Title:    "probe: " + what + " stopped running",
		Detail: fmt.Sprintf("%s %s, and an outage would now go unnoticed. Mend or delete it in Kubernetes. It was refused: %s",
			r.Name, lastSeen, humanize.Line(r.Reason, 300)),
	}
}
