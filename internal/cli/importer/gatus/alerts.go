package gatus

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/probe/probe/internal/cli/importer/draft"
	"github.com/probe/probe/internal/config"
)

// provider is how one of Gatus's alerting providers becomes a notifier.
type provider struct{ setting, kind, key string }

var providers = map[string]provider{
	"slack":      {"webhook-url", "slack", "webhook_url"},
	"mattermost": {"webhook-url", "slack", "webhook_url"},
	"pagerduty":  {"integration-key", "pagerduty", "routing_key"},
}

// alerting is the top-level key of that name, which may be in another document than the endpoints.
type alerting struct {
	draft  *draft.Draft
	byType map[string]*config.Tree
	// notifiers has the name of each secret's notifier.
	notifiers map[string]string
	names     draft.Names
}

func readAlerting(d *draft.Draft, documents []*config.Tree) *alerting {
	a := &alerting{draft: d, byType: map[string]*config.Tree{}, notifiers: map[string]string{}, names: draft.Names{}}
	for _, document := range documents {
		all := draft.NewSection(document, &d.Notes).Section("alerting")
		for _, name := range all.Keys() {
			a.byType[name] = all.Get(name)
			p, known := providers[name]
			if !known {
				all.Lacks(name, "add a notifier in its place")
				continue
			}
			s := all.Section(name)
			a.notifier(name, s.Text(p.setting))
			s.Skip("default-alert", "overrides")
		}
		all.NoteRest()
	}
	return a
}

// notifier returns the name of the provider's notifier for a secret. It is empty if there can be none.
func (a *alerting) notifier(providerName, secret string) string {
	p, known := providers[providerName]
	if !known || secret == "" {
		return ""
	}
	if a.notifiers[p.kind+secret] == "" {
		name := a.names.Claim(providerName, "%s-%d")
		a.notifiers[p.kind+secret] = name
		hidden := a.draft.VaultFor(providerName).Hide(p.key, "the "+p.setting+" of the notifier "+name, secret)
		a.draft.Notifiers = append(a.draft.Notifiers, draft.Notifier{Name: name, Kind: p.kind, Key: p.key, Secret: hidden})
	}
	return a.notifiers[p.kind+secret]
}

// readAlerts gives a journey the notifiers of its endpoint's alerts, and the fewest failures in a row at which one fires.
func (a *alerting) readAlerts(j *draft.Journey, endpoint *draft.Section) {
	const (
		usual = 3
		most  = 1000
	)
	j.Audience.Nobody = true
	for _, item := range endpoint.Items("alerts") {
		alert := draft.NewSection(item, &draft.Notes{})
		name := alert.Text("type")
		settings := draft.NewSection(a.byType[name], alert.Notes)
		defaults := settings.Section("default-alert")
		if !alert.Bool("enabled", defaults.Bool("enabled", true)) {
			continue
		}
		j.Audience.Nobody = false
		failures := min(cmp.Or(threshold(alert), threshold(defaults), usual), most)
		j.Consecutive = min(cmp.Or(j.Consecutive, failures), failures)
		notifier := a.notifier(name, secretFor(providers[name], settings, alert, j.Service))
		if notifier == "" {
			j.Notef("its %s alert has no notifier", name)
		} else if !slices.Contains(j.Audience.Notifiers, notifier) {
			j.Audience.Notifiers = append(j.Audience.Notifiers, notifier)
		}
		a.draft.Notef("of each endpoint's alerts, only who is told and the lowest failure-threshold are carried over")
	}
}

// threshold is zero if the alert has none of its own.
func threshold(alert *draft.Section) int {
	n, _ := strconv.Atoi(draft.WithDefaults(alert.Text("failure-threshold")))
	return max(n, 0)
}

// secretFor prefers the alert's own setting to its group's, and that to the provider's.
func secretFor(p provider, settings, alert *draft.Section, group string) string {
	var ofGroup string
	for _, override := range settings.Sections("overrides") {
		if override.Text("group") == group {
			ofGroup = cmp.Or(ofGroup, override.Text(p.setting))
		}
	}
	return cmp.Or(alert.Section("provider-override").Text(p.setting), ofGroup, settings.Text(p.setting))
}
