package web

import (
	"cmp"
	"embed"
	"fmt"
	"html/template"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/notify"
	"github.com/probe/probe/web/internal/render"
)

//go:embed templates
var templateFiles embed.FS

var pages = render.NewTemplates(templateFiles, template.FuncMap{
	"duration": humanize.Duration, "uptime": humanize.Uptime, "count": humanize.Count[int],
	"join": strings.Join, "verdict": verdictBadge, "outcome": outcomeBadge, "readiness": readinessBadge,
	"episodes": newestEpisodes,
	"incident": incidentBadge, "symptom": notify.Symptom, "tally": notify.Tally, "relations": notify.Relations, "lasted": lasted, "step": humanize.Step, "did": did, "segment": url.PathEscape,
	"percent": func(share float64) string { return fmt.Sprintf("%.0f%%", share*100) },
})

// label is a state in words, with the tone that picks its colour and its icon.
type label struct{ Label, Tone string }

func verdictBadge(v alerting.Verdict) label {
	return label{render.Capitalise(string(v)), map[alerting.Verdict]string{
		alerting.Down: "bad", alerting.ReadyButFailing: "bad", alerting.Failing: "bad", alerting.Degraded: "warn", alerting.AtRisk: "warn",
		alerting.NoData: "none", alerting.Healthy: "ok",
	}[v]}
}

func outcomeBadge(o checks.Outcome) label {
	return map[checks.Outcome]label{checks.Pass: {"Pass", "ok"}, checks.Slow: {"Slow", "warn"}, checks.Fail: {"Fail", "bad"}, "": {"No run yet", "none"}}[o]
}

func readinessBadge(r alerting.Readiness) label {
	return label{render.Capitalise(r.String()), map[alerting.ReadinessState]string{alerting.Ready: "ok", alerting.Unready: "bad", alerting.Unknown: "none"}[r.State]}
}

func incidentBadge(i alerting.Incident) label {
	switch {
	case i.Resolved():
		return label{"Resolved", "ok"}
	case i.Held():
		return label{"Watching", "planned"}
	case i.Severity == alerting.Critical:
		return label{"Critical", "bad"}
	}
	return label{"Warning", "warn"}
}

// did words an action, to be followed by its subject.
func did(action string) string {
	return cmp.Or(map[string]string{
		"run": "Ran journey", "release": "Released journey", "acknowledge": "Acknowledged incident", "silence": "Silenced", "unsilence": "Ended silence",
		"reload": "Reloaded the", "post": "Posted incident", "update": "Updated customers on incident", "hide": "Hid incident", "unhide": "Showed incident",
	}[action], action)
}

func newestEpisodes(i alerting.Incident) []alerting.Episode {
	episodes := slices.Clone(i.Episodes)
	slices.Reverse(episodes)
	return episodes
}

func lasted(i alerting.Incident) string {
	if i.Resolved() {
		return humanize.Duration(i.ResolvedAt.Sub(i.Since))
	}
	return humanize.Duration(time.Since(i.Since).Round(time.Second))
}

//go:embed assets/*.css
var assetFiles embed.FS

//go:embed assets/openapi.json
var openAPIDocument string
