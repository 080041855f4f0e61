package record

import (
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/humanize"
)

// probe's own titles are a component's name and one of these.
const (
	hasProblem    = " has a problem"
	isSlow        = " is slower than usual"
	failsForSome  = " is failing for some requests"
	isUnavailable = " is unavailable"
)

// IsolateTitle is for whatever takes a text's direction from its first letter. probe's own titles are
// English, and run from left to right whatever the script of the name that they begin with.
func IsolateTitle(title string) string {
	const leftToRight = "\u200e"
	for _, ending := range []string{hasProblem, isSlow, failsForSome, isUnavailable} {
		if name, found := strings.CutSuffix(title, ending); found && humanize.Isolate(name) != name {
			return leftToRight + humanize.Isolate(name) + ending
		}
	}
	return title
}

// finding is the update that tells customers of an impact. It takes nothing from the incident but whether a job is meant.
func (o outage) finding(e Entry, impact alerting.Impact, c Component, at time.Time) Update {
	u := Update{At: at, Stage: alerting.Investigating, Impact: impact}
	told, stage := e.detectedImpact(), e.Latest().Stage
	isBetter := told.Worse(impact)
	if stage == alerting.Identified || stage == alerting.Monitoring && isBetter {
		u.Stage = stage
	}

	name := humanize.Markdown(c.FullName())
	switch {
	case o.mayBeOfAJob():
		u.Title = c.FullName() + hasProblem
		u.Body = "Our monitoring shows a problem with " + name + "."
	case impact == alerting.Slowness:
		u.Title = c.FullName() + isSlow
		u.Body = "Our monitoring shows that " + name + " is responding slowly."
	case impact == alerting.PartialOutage:
		u.Title = c.FullName() + failsForSome
		u.Body = "Our monitoring shows that some requests to " + name + " are failing."
	default:
		u.Title = c.FullName() + isUnavailable
		u.Body = "Our monitoring shows that requests to " + name + " are failing."
	}
	switch {
	case isBetter:
		u.Body = "The problem has eased. " + u.Body
	case told != "":
		u.Body = "The problem is worse than we last reported. " + u.Body
	case len(e.Updates) > 0:
		u.Body = "The problem has returned. " + u.Body
	}
	return u
}

// mayBeOfAJob reports whether the impact may be that of a job, so that nothing can be said of requests.
func (o outage) mayBeOfAJob() bool {
	i := o.incident
	lastedUntil := func(t time.Time) bool { return !o.isOver() || !o.EndedAt.Before(t) }
	if len(i.Journeys) == 0 && i.Resolution != "" {
		return lastedUntil(i.LatestEpisode().Since) // its journeys have left the config, and may have been jobs
	}
	hasJob := false
	for _, t := range i.Journeys {
		if !t.CheckIn && t.Outcome == checks.Fail {
			return false
		}
		hasJob = hasJob || t.CheckIn && lastedUntil(t.Since)
	}
	return hasJob
}

func allClear(c Component, at time.Time) Update {
	body := "Our monitoring no longer shows a problem with " + humanize.Markdown(c.FullName()) + "."
	return Update{At: at, Stage: alerting.Over, Body: body}
}

// unlisted ends the entry of a service that is no longer public. It claims no recovery.
func unlisted(c Component, at time.Time) Update {
	return Update{At: at, Stage: alerting.Over, Body: "This page no longer reports on " + humanize.Markdown(c.FullName()) + "."}
}

// superseded ends the entry of an outage that goes on in another. If an operator has resolved it, customers see no more of it.
func superseded(e Entry, at time.Time) Update {
	return Update{At: at, Stage: alerting.Over, Body: "A later incident continues this one.", Deleted: !e.IsOngoing()}
}
