package webhook

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/notify"
)

const (
	incidentPrefix = "incident."
	labelPrefix    = incidentPrefix + "labels."
)

// values is what a template can show of a batch.
type values struct {
	first    alerting.Notification
	isDigest bool
	message  notify.Message
	adminURL string
}

var icons = map[notify.State]string{notify.Critical: "🔴", notify.Warning: "⚠️", notify.Watching: "👀", notify.Resolved: "✅"}

// simple has every value but the labels, the story and the message. Whatever can hold a server's text is made inert.
func (v values) simple() map[string]string {
	i := v.first.Incident
	cause, _ := i.Evidence.LikelyCause()
	thread, address := i.ID, notify.IncidentURL(v.adminURL, i)
	if v.isDigest {
		thread, address = v.first.ID, v.adminURL
	}
	return map[string]string{
		"id":     v.first.ID,
		"event":  string(v.first.Event),
		"at":     v.first.At.UTC().Format(time.RFC3339),
		"state":  string(v.message.State),
		"icon":   icons[v.message.State],
		"thread": thread,
		"url":    address,
		"title":  notify.Inert(v.message.Title),
		"text":   notify.Inert(v.summary()),

		"incident.id":        i.ID,
		"incident.kind":      string(i.Kind),
		"incident.severity":  string(i.Severity),
		"incident.verdict":   string(i.Verdict),
		"incident.subject":   i.Subject,
		"incident.service":   i.Service,
		"incident.location":  i.Location,
		"incident.locations": notify.Inert(notify.Locations(i)),
		"incident.runbook":   i.Runbook,
		"incident.title":     notify.Inert(i.Title),
		"incident.cause":     notify.Inert(cause.Text),
	}
}

func valueNames() []string {
	return append([]string{"message", "story"}, slices.Sorted(maps.Keys(values{}.simple()))...)
}

func (v values) summary() string {
	if v.isDigest {
		return v.message.Title
	}
	return notify.WithUnconfirmed(notify.PageHeadline(v.first), v.first.Incident)
}

// get returns a value in at most limit bytes.
func (v values) get(name string, limit int) string {
	var text string
	switch label, isLabel := strings.CutPrefix(name, labelPrefix); {
	case isLabel:
		text = v.first.Incident.Labels[label]
	case name == "story":
		text = v.story(limit)
	case name == "message":
		text = v.whole(limit)
	default:
		text = v.simple()[name]
	}
	return notify.Cut(text, limit)
}

func (v values) story(room int) string {
	return strings.Join(notify.Fit(apijson.Each(v.message.Lines, notify.Inert), room), "\n")
}

// whole is the title, the story and the links. A link cannot be cut, so those that would crowd the story out are left out.
func (v values) whole(room int) string {
	title := notify.Cut(icons[v.message.State]+" "+notify.Inert(v.message.Title), room/4) + "\n"
	links := ""
	for _, link := range v.message.Links {
		if line := "\n" + link.Label + ": " + link.URL; len(links)+len(line) <= room/4 {
			links += line
		}
	}
	return title + v.story(room-len(title)-len(links)) + links
}
