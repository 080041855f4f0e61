// Package blackbox imports blackbox_exporter's modules: each target that a module is used on becomes a journey.
package blackbox

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/internal/cli/importer/draft"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/humanize"
)

// usualModule is what the exporter uses when it is not told.
const usualModule = "http_2xx"

// Target is what one scrape probes.
type Target struct {
	Module, Address string
	// Hostname is the Host header and the name for TLS.
	Hostname       string
	Every, Timeout time.Duration
}

// Modules is the exporter's config.
type Modules struct {
	names  []string
	byName map[string]*config.Tree
}

// ReadModules reads the exporter's config.
func ReadModules(name, text string) (*Modules, error) {
	documents, err := draft.Documents(name, text, "modules")
	if err != nil {
		return nil, err
	}
	m := &Modules{byName: map[string]*config.Tree{}}
	for _, document := range documents {
		if modules := draft.Child(document, "modules"); modules.Kind == config.TreeMapping {
			for _, module := range modules.Children {
				m.names = append(m.names, module.Key)
				m.byName[module.Key] = module
			}
		}
	}
	if len(m.names) == 0 {
		return nil, fmt.Errorf("%s: this is not a blackbox_exporter config with modules", name)
	}
	return m, nil
}

func (m *Modules) String() string { return humanize.Line(humanize.List(m.names, 30), 600) }

// Named reads targets given as MODULE=TARGET, or as TARGET where there is one module or the usual one.
func (m *Modules) Named(given []string) ([]Target, error) {
	var targets []Target
	for _, text := range given {
		module, address, found := strings.Cut(text, "=")
		if !found || m.byName[module] == nil && strings.ContainsAny(module, ":/?") {
			module = usualModule
			address = text
			if len(m.names) == 1 {
				module = m.names[0]
			}
		}
		if m.byName[module] == nil {
			return nil, fmt.Errorf("there is no module %q; write --target MODULE=TARGET with one of: %s", humanize.Cut(module, 60), m)
		}
		targets = append(targets, Target{Module: module, Address: address})
	}
	return targets, nil
}

// name leaves out all of the address that may hold a secret.
func (t Target) name() string {
	u, _, err := draft.ParseURL(t.Address)
	if err != nil {
		return t.Module
	}
	_, host, _ := strings.Cut(u.Origin, "://")
	const shortestToken = 16
	segments := strings.Split(strings.TrimSuffix(u.Path, "/"), "/")
	for i, segment := range segments {
		if len(segment) >= shortestToken && draft.LooksRandom(segment) {
			segments[i] = "…"
		}
	}
	return t.Module + " " + host + strings.Join(segments, "/")
}

// Import adds a journey for each target.
func (m *Modules) Import(d *draft.Draft, targets []Target) error {
	if len(targets) > draft.MostSteps {
		return draft.ErrTooManySteps
	}
	used := map[string]bool{}
	for _, target := range targets {
		p := &prober{Target: target, draft: d, journey: &draft.Journey{Name: target.name()}, step: &draft.Step{}}
		used[target.Module] = true
		if m.byName[target.Module] == nil {
			d.Notef("%s is left out: the exporter's config has no such module", p.journey.Name)
		} else if err := p.read(draft.NewSection(m.byName[target.Module], &p.journey.Notes)); err != nil {
			d.Notef("%s is left out: %v", p.journey.Name, err)
		} else {
			p.journey.Steps = []*draft.Step{p.step}
			d.Journeys = append(d.Journeys, p.journey)
		}
	}
	const perNote = 8
	for unused := range slices.Chunk(slices.DeleteFunc(slices.Clone(m.names), func(name string) bool { return used[name] }), perNote) {
		d.Notef("modules without a target are left out: %s", strings.Join(unused, ", "))
	}
	d.Notef("Prometheus's alerting rules are not read; add notifiers, and tls.warn_days for a rule on certificates")
	return nil
}

// prober turns a module and a target into a journey.
type prober struct {
	Target
	draft   *draft.Draft
	journey *draft.Journey
	step    *draft.Step
}

func (p *prober) read(module *draft.Section) (err error) {
	p.journey.SetEvery(p.Every)
	// The exporter takes the shorter of its own timeout and the scrape's.
	p.journey.Timeout = cmp.Or(module.Duration("timeout"), p.Timeout)
	if p.Timeout > 0 {
		p.journey.Timeout = min(p.journey.Timeout, p.Timeout)
	}
	kind := module.Text("prober")
	s := module.Section(kind)
	if kind != "icmp" {
		p.readIPVersion(s)
	}
	switch kind {
	case "http":
		err = p.readHTTP(s)
	case "tcp":
		err = p.readTCP(s)
	case "dns":
		err = p.readDNS(s)
	case "grpc":
		err = p.readGRPC(s)
	case "websocket":
		err = p.readWebSocket(s)
	case "icmp":
		err = p.readICMP(s)
	case "unix":
		err = fmt.Errorf("probe has no %s step", kind)
	default:
		err = errors.New("its prober is not one that probe knows")
	}
	s.LoseRest()
	module.NoteRest()
	return err
}

// require adds an expectation, or notes its loss.
func (p *prober) require(key, expression string, usable bool) {
	if !usable || !p.step.Require(expression) {
		p.step.Losef("a condition of %s is not carried over", key)
	}
}
