package app

import (
	"context"
	"errors"
	"log/slog"
	"reflect"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/app/evaluator"
	"github.com/probe/probe/internal/app/runner"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/config/source/kubernetes"
	"github.com/probe/probe/internal/host/controls"
	"github.com/probe/probe/internal/telemetry/tracing"
)

// generation is a config, with the parts that are made for it alone. A part whose settings a reload leaves as they were
// passes on to the next generation.
type generation struct {
	*config.Config
	// central is the files' config. Config is that too, with the resources of Kubernetes added.
	central *config.Config
	leaving map[string]bool // as in [runner.Settings]

	controls    *controls.Watch
	traces      *tracing.Exporter // nil unless asked for
	pastBudgets map[string][]alerting.Rollup
	pinging     []string         // the journeys that have a ping step
	browsing    []string         // those that have a browser step
	browsers    *checks.Browsers // nil without any
}

// restartError refuses a change that only a restart can make.
type restartError struct{ error }

// apply puts a valid config of the files in force, and restarts only what it changes. If apply fails, nothing has changed.
func (m *Monitor) apply(ctx context.Context, c *config.Config) error {
	m.applying.Lock()
	defer m.applying.Unlock()
	if err := checkReloadable(m.current.Load().Config, c); err != nil {
		return restartError{err}
	}
	if err := m.hub.reloadOwnAgent(ctx, c); err != nil {
		return err
	}
	if err := m.putInForce(ctx, c, m.merge(c)); err != nil {
		return err
	}
	m.resources.NoteInForce()
	m.followCluster(c)
	return nil
}

// putInForce needs m.applying. If only resources have changed, it leaves alone all that the files alone decide.
func (m *Monitor) putInForce(ctx context.Context, central *config.Config, merged kubernetes.Merged) error {
	former := m.current.Load()
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	g, err := m.prepare(ctx, central, merged, former)
	if err != nil {
		return err
	}

	c := g.Config
	isReload := central != former.central
	m.adapters.readiness.stopOutdated(c) // or one could report on a service that has just lost its readiness
	m.evaluator.Together(func() {
		m.evaluator.Configure(g.takeEvaluatorSettings())
		if isReload {
			m.outbox.Configure(m.containNotifiers(c.Destinations))
		}
		m.plans.Configure(c)
		settings := g.runnerSettings()
		settings.IsReload = isReload
		m.runner.Configure(settings)
		m.checkIns.Configure(c)
		m.investigator.Configure(m.evidenceOptions(c))
		m.hub.follow()
		m.record.List(c.PublicComponents(), time.Now())
		m.current.Store(g)
	})
	// A resource can bring a public service onto this shard.
	if isReload || !reflect.DeepEqual(c.Site.Components, former.Site.Components) {
		m.publishPages(c)
	}
	m.publish(g)
	m.retire(former, g)
	return nil
}

func checkReloadable(former, next *config.Config) error {
	was, is := former.Listen, next.Listen
	if was.Admin != is.Admin || was.Public != is.Public || former.Storage != next.Storage {
		return errors.New("listen.admin, listen.public and storage cannot change while probe runs; restart it, or change them back")
	}
	if (was.AdminTLS == nil) != (is.AdminTLS == nil) || (was.PublicTLS == nil) != (is.PublicTLS == nil) {
		return errors.New("a listener's TLS cannot be turned on or off while probe runs; restart it, or change that back")
	}
	return checkFleetReloadable(former, next)
}

// prepare does all of a start or a reload that can fail, and starts nothing. former is nil at the start.
func (m *Monitor) prepare(ctx context.Context, central *config.Config, merged kubernetes.Merged, former *generation) (*generation, error) {
	if former == nil {
		former = &generation{Config: &config.Config{}, controls: controls.New(nil)}
	}
	c := merged.Config
	g := &generation{Config: c, central: central, leaving: merged.Leaving, controls: former.controls}
	if !c.IsHub() {
		g.pinging = pingingJourneys(c)
		g.prepareBrowsers(former)
	}
	if !slices.Equal(c.Controls, former.Controls) {
		g.controls = controls.New(c.Controls)
	}
	err := m.prepareSubscribers(ctx, c)
	if err != nil {
		return nil, err
	}
	g.pastBudgets, err = pastBudgets(ctx, m.store, c.Services, former.Services)
	if err != nil {
		return nil, err
	}
	switch {
	case reflect.DeepEqual(c.OTLP, former.OTLP):
		g.traces = former.traces
	case c.OTLP != nil:
		g.traces, err = tracing.New(ctx, *c.OTLP, func(err error) {
			m.faults.Log("traces cannot be exported", slog.String("error", err.Error()))
		})
	}
	return g, err
}

// takeEvaluatorSettings hands over the past budgets, which are large and needed only once.
func (g *generation) takeEvaluatorSettings() evaluator.Settings {
	settings := evaluator.Settings{Engine: g.Alerting(), PastBudgets: g.pastBudgets}
	g.pastBudgets = nil
	return settings
}

func (g *generation) runnerSettings() runner.Settings {
	return runner.Settings{Config: g.Config, Controls: g.controls, Traces: g.traces, Browsers: g.browsers, Leaving: g.leaving}
}

// publishPages gives a config to the pages, and to those who visit them.
func (m *Monitor) publishPages(c *config.Config) {
	m.people.Configure(c.Access())
	m.publishSubscribers(c)
	m.pages.Store(m.newPages(c, m.pages.Load()))
}

// publish gives a generation to the adapters. The evaluator, the runner and the pages must have it already.
func (m *Monitor) publish(g *generation) {
	if m.hub == nil { // a hub shares its host with its own agent
		m.host.Forget(func(journey string) bool { return m.runner.Journey(journey) == nil })
	}
	m.agent.follow(g)
	m.adapters.sync(g, m.pages.Load(), m.investigator.Collectors())
}

// retire frees what only the former generation held.
func (m *Monitor) retire(former, next *generation) {
	m.loops.Go(func(ctx context.Context) {
		former.closeJourneys(next.Compiled()...)
		if former.browsers != next.browsers {
			former.closeBrowsers()
		}
		if former.traces != next.traces {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), deliveryGrace)
			defer cancel()
			former.closeTraces(ctx)
		}
	})
}

// closeJourneys gives up the connections that the journeys have kept, but for those that go on. A run in flight is left to finish.
func (g *generation) closeJourneys(goingOn ...*checks.Journey) {
	goesOn := make(map[*checks.Journey]bool, len(goingOn))
	for _, j := range goingOn {
		goesOn[j] = true
	}
	for _, j := range g.Journeys {
		if !goesOn[j.Journey] {
			j.Close()
		}
	}
}

func (g *generation) closeTraces(ctx context.Context) {
	if g.traces != nil {
		_ = g.traces.Close(ctx) // spans are not worth a failure
	}
}
