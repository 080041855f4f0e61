package dashboard

import (
	"embed"
	"html/template"
	"net/url"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/notify"
	"github.com/probe/probe/web/internal/render"
)

//go:embed assets templates
var files embed.FS

var templates = render.NewTemplates(files, template.FuncMap{
	"verdict":   verdictBadge,
	"outcome":   outcomeBadge,
	"readiness": readinessBadge,
	"incident":  incidentBadge,

	"excerpt":  func(text string) string { return humanize.Line(text, 80) },
	"count":    humanize.Count[int],
	"runs":     func(n int64) string { return humanize.Count(n, "run") },
	"duration": humanize.Duration,
	"step":     humanize.Step,
	"uptime":   humanize.Uptime,

	"budgetLeft":  budgetLeft,
	"budgetSpent": budgetSpent,

	"symptom":   notify.Symptom,
	"tally":     notify.Tally,
	"relations": unlinkedRelations,

	"lasted":      lasted,
	"newestFirst": reversed[alerting.Episode],
	"pathEscape":  url.PathEscape,

	"presence":       presenceBadge,
	"duty":           dutyBadge,
	"locationGroups": locationGroups,
	"agreement":      agreement,
	"dissent":        dissent,
	"troubledVote":   troubledVote,
	"quorum":         notify.Quorum,
	"list":           humanize.List,

	"side":         newAnswerSide,
	"firstChanges": firstChanges,
})

// badge is a state in words. Tone is the CSS class that picks its colour and its icon.
type badge struct{ Label, Tone string }

var verdictTones = map[alerting.Verdict]string{
	alerting.Down:            "bad",
	alerting.ReadyButFailing: "bad",
	alerting.Failing:         "bad",
	alerting.Degraded:        "warn",
	alerting.AtRisk:          "warn",
	alerting.NoData:          "none",
	alerting.Paused:          "planned",
	alerting.Healthy:         "ok",
}

func verdictBadge(v alerting.Verdict) badge {
	return badge{render.Capitalise(string(v)), verdictTones[v]}
}

var outcomeBadges = map[checks.Outcome]badge{
	checks.Pass: {"Pass", "ok"},
	checks.Slow: {"Slow", "warn"},
	checks.Fail: {"Fail", "bad"},
	"":          {"No run yet", "none"},
}

func outcomeBadge(o checks.Outcome) badge { return outcomeBadges[o] }

var readinessTones = map[alerting.ReadinessState]string{alerting.Ready: "ok", alerting.Unready: "bad", alerting.Unknown: "none"}

func readinessBadge(r alerting.Readiness) badge {
	return badge{render.Capitalise(r.String()), readinessTones[r.State]}
}

func incidentBadge(i alerting.Incident) badge {
	switch {
	case i.Superseded:
		return badge{"Moved", "planned"}
	case i.Resolved():
		return badge{"Resolved", "ok"}
	case i.Held():
		return badge{"Watching", "planned"}
	}
	return severityBadge(i.Severity)
}

func severityBadge(s alerting.Severity) badge {
	if s == alerting.Critical {
		return badge{"Critical", "bad"}
	}
	return badge{"Warning", "warn"}
}

// unlinkedRelations leaves out the related services, which the page gives as links, and the locations, which have a card.
func unlinkedRelations(i alerting.Incident) []string {
	i.Cause, i.Affected, i.Locations = "", nil, nil
	return notify.Relations(i)
}

// lasted says how long an incident lasted, or has lasted so far.
func lasted(i alerting.Incident) string {
	if i.Resolved() {
		return humanize.Duration(i.ResolvedAt.Sub(i.Since))
	}
	return humanize.Duration(time.Since(i.Since).Round(time.Second))
}

// reversed returns a reversed copy.
func reversed[T any](list []T) []T {
	list = slices.Clone(list)
	slices.Reverse(list)
	return list
}
