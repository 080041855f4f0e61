package web

import (
	"bytes"
	"cmp"
	"embed"
	"fmt"
	"html/template"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/notify"
)

//go:embed templates
var templateFiles embed.FS

var pages = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"time": timeElement, "markdown": markdown, "duration": humanize.Duration, "uptime": humanize.Uptime, "count": humanize.Count[int],
		"capitalise": capitalise, "join": strings.Join, "verdict": verdictBadge, "outcome": outcomeBadge, "readiness": readinessBadge,
		"episodes": newestEpisodes,
		"incident": incidentBadge, "symptom": notify.Symptom, "tally": notify.Tally, "relations": notify.Relations, "lasted": lasted, "step": humanize.Step, "did": did, "segment": url.PathEscape,
		"percent": func(share float64) string { return fmt.Sprintf("%.0f%%", share*100) },
	}).ParseFS(templateFiles, "templates/*.html"))
})

func renderPage[T any](name string, data T) ([]byte, error) {
	var page bytes.Buffer
	err := pages().ExecuteTemplate(&page, name+".html", data)
	return page.Bytes(), err
}

// timeElement is in UTC, and the page's script rewrites it in the reader's zone. The script knows the same styles.
func timeElement(style string, t time.Time) template.HTML {
	layout := map[string]string{"minute": "2 Jan 2006, 15:04 UTC", "second": "2 Jan, 15:04:05 UTC", "clock": "15:04 UTC", "day": "2 Jan"}[style]
	t = t.UTC()
	return template.HTML(fmt.Sprintf(`<time datetime="%s" data-style="%s">%s</time>`, //nolint:gosec // it holds no outside text
		t.Format(time.RFC3339), style, t.Format(layout)))
}

func capitalise(word string) string {
	_, size := utf8.DecodeRuneInString(word)
	return strings.ToUpper(word[:size]) + strings.ReplaceAll(word[size:], "_", " ")
}

// label is a state in words, with the tone that picks its colour and its icon.
type label struct{ Label, Tone string }

func verdictBadge(v alerting.Verdict) label {
	return label{capitalise(string(v)), map[alerting.Verdict]string{
		alerting.Down: "bad", alerting.ReadyButFailing: "bad", alerting.Failing: "bad", alerting.Degraded: "warn", alerting.AtRisk: "warn",
		alerting.NoData: "none", alerting.Healthy: "ok",
	}[v]}
}

func outcomeBadge(o checks.Outcome) label {
	return map[checks.Outcome]label{checks.Pass: {"Pass", "ok"}, checks.Slow: {"Slow", "warn"}, checks.Fail: {"Fail", "bad"}, "": {"No run yet", "none"}}[o]
}

func readinessBadge(r alerting.Readiness) label {
	return label{capitalise(r.String()), map[alerting.ReadinessState]string{alerting.Ready: "ok", alerting.Unready: "bad", alerting.Unknown: "none"}[r.State]}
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
