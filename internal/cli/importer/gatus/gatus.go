// Package gatus imports a Gatus config: each endpoint, external endpoint and suite becomes a journey.
package gatus

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/probe/probe/internal/cli/importer/draft"
	"github.com/probe/probe/internal/config"
)

// Import reads the config as Gatus does, variables first.
func Import(d *draft.Draft, name, text string) error {
	documents, err := draft.Documents(name, expandVariables(d, text), "endpoints", "suites", "external-endpoints", "alerting")
	if err != nil {
		return err
	} else if len(documents) == 0 {
		return fmt.Errorf("%s: this is not a Gatus config with endpoints or suites", name)
	}
	alerts := readAlerting(d, documents)
	for _, document := range documents {
		top := draft.NewSection(document, &d.Notes)
		if len(d.Journeys)+len(top.Items("endpoints"))+len(top.Items("suites"))+len(top.Items("external-endpoints")) > draft.MostSteps {
			return fmt.Errorf("%s: %w", name, draft.ErrTooManySteps)
		}
		for _, item := range top.Items("endpoints") {
			addEndpoint(d, item, alerts)
		}
		for _, item := range top.Items("suites") {
			addSuite(d, item)
		}
		for _, item := range top.Items("external-endpoints") {
			addExternalEndpoint(d, item, alerts)
		}
		top.Skip("alerting")
		top.NoteRest()
	}
	d.Notef("Gatus follows a redirect anywhere; probe only to a journey's own origins and its allow_origins")
	return nil
}

// newJourney reads what endpoints and suites share. It returns nil for one that is disabled.
func newJourney(d *draft.Draft, item *config.Tree) (*draft.Journey, *draft.Section) {
	j := &draft.Journey{}
	s := draft.NewSection(item, &j.Notes)
	j.Name = cmp.Or(s.Text("name"), fmt.Sprint("line ", item.Line))
	j.Service = s.Text("group")
	if j.Service != "" {
		j.Name = j.Service + "/" + j.Name
	}
	if !s.Bool("enabled", true) {
		d.Notef("%s is left out: it is disabled", j.Name)
		return nil, nil
	}
	j.SetEvery(s.Duration("interval"))
	return j, s
}

func addEndpoint(d *draft.Draft, item *config.Tree, alerts *alerting) {
	j, s := newJourney(d, item)
	if j == nil {
		return
	}
	e := &endpoint{draft: d, journey: j, section: s, step: &draft.Step{}}
	if err := e.read(); err != nil {
		d.Notef("%s is left out: %v", j.Name, err)
		return
	}
	j.Connection = e.connection
	j.OAuth2 = e.oauth2
	j.Timeout = e.timeout
	alerts.readAlerts(j, s)
	s.NoteRest()
	j.Steps = append(j.Steps, e.step)
	d.Journeys = append(d.Journeys, j)
}

func addSuite(d *draft.Draft, item *config.Tree) {
	const (
		usualInterval = 10 * time.Minute
		usualRequest  = 10 * time.Second
	)
	j, s := newJourney(d, item)
	if j == nil {
		return
	}
	j.Every = cmp.Or(j.Every, usualInterval)
	context := map[string]string{}
	flatten(s.Get("context"), "", func(path, value string) {
		context[path] = d.VaultFor(j.Name).Screen(draft.InField, path, value)
	})
	var first *endpoint
	var total time.Duration
	for _, item := range s.Items("endpoints") {
		step := &draft.Step{}
		e := &endpoint{draft: d, journey: j, section: draft.NewSection(item, &step.Notes), step: step, context: context}
		step.Name = e.section.Text("name")
		if err := e.read(); err != nil {
			j.Losef("in %s, the endpoint %s is left out: %v", j.Name, cmp.Or(step.Name, fmt.Sprint("on line ", item.Line)), err)
			continue
		}
		if e.section.Bool("always-run", false) {
			step.Notef("always-run is not carried over: a journey ends at its first failure")
		}
		first = cmp.Or(first, e)
		if !e.connectsLike(first) {
			step.Losef("its client differs from the first endpoint's, which the whole journey uses")
		}
		step.Timeout = e.timeout
		e.readStore()
		e.section.NoteRest()
		j.Steps = append(j.Steps, step)
		total += cmp.Or(e.timeout, usualRequest)
	}
	d.Journeys = append(d.Journeys, j)
	if first == nil {
		j.Notef("%s is left out: it has no endpoint that could be imported", j.Name)
		return
	}
	j.Connection = first.connection
	j.OAuth2 = first.oauth2
	j.Timeout = min(cmp.Or(s.Duration("timeout"), total), total)
	s.NoteRest()
}

func flatten(t *config.Tree, path string, found func(path, value string)) {
	switch {
	case t == nil || t.Kind == config.TreeList:
	case t.Kind == config.TreeMapping:
		for _, child := range t.Children {
			flatten(child, strings.TrimPrefix(path+"."+child.Key, "."), found)
		}
	default:
		found(path, t.Value)
	}
}
