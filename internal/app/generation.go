package app

import (
	"context"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/evidence"
	"github.com/probe/probe/internal/host/controls"
	"github.com/probe/probe/internal/notify/slack"
	"github.com/probe/probe/internal/telemetry/metrics"
	"github.com/probe/probe/internal/telemetry/tracing"
	"github.com/probe/probe/web"
)

// generation is all that is made from one config. A reload replaces it whole, and it does not change in between.
type generation struct {
	*config.Config
	journeys     map[string]*config.Journey
	investigator *evidence.Investigator
	controls     *controls.Watch
	tracing      *tracing.Exporter // nil unless asked for
	admin        http.Handler
	statusPage   *web.StatusPage
	// adapters ends at the next reload. surveys ends earlier in a shutdown, with the runs that it makes.
	adapters, surveys *team
}

// prepare starts nothing. What was learnt under the former generation, if any, carries over.
func (m *Monitor) prepare(ctx context.Context, c *config.Config, former *generation) (*generation, error) {
	g := &generation{
		Config: c, journeys: make(map[string]*config.Journey, len(c.Journeys)), controls: controls.New(c.Controls),
		adapters: newTeam(ctx), surveys: newTeam(ctx),
	}
	for i := range c.Journeys {
		g.journeys[c.Journeys[i].Name()] = &c.Journeys[i]
	}
	if g.investigator = m.newInvestigator(g); former != nil {
		g.investigator.Inherit(former.investigator)
		if slices.Equal(c.Controls, former.Controls) {
			g.controls = former.controls
		}
	}
	options := web.AdminOptions{
		Monitor: m, Actions: m, History: m.store, Metrics: m.metrics.Handler(metrics.Options{Location: c.Location, Shard: c.Shard, PerService: c.MetricsPerService}),
		Logger: m.logger,
		Token:  c.Listen.AdminToken, URL: c.Listen.AdminURL, Site: c.Site,
	}
	if len(g.signingSecrets()) > 0 {
		options.SlackActions = slack.ActionHandler(g.signingSecrets, m, m.logger)
	}
	g.admin = web.NewAdmin(options)
	if m.engine != nil {
		g.statusPage = m.newStatusPage(g)
	}
	var err error
	if c.OTLP != nil {
		g.tracing, err = tracing.New(ctx, *c.OTLP, func(err error) { m.complain("traces cannot be exported", slog.String("error", err.Error())) })
	}
	return g, err
}

func (m *Monitor) newStatusPage(g *generation) *web.StatusPage {
	return web.NewStatusPage(web.StatusOptions{Site: g.Site, Monitor: m, History: m.store, Logger: m.logger})
}

func (m *Monitor) alertingOptions(g *generation) alerting.Options {
	options := g.Alerting()
	options.Explain = func(i alerting.Incident, now time.Time) (evidence *alerting.Evidence) {
		_ = m.contain(metrics.Evidence, func() { evidence = g.investigator.Explain(i, now) }) // a page without evidence is better than none
		return evidence
	}
	return options
}

// launch starts a generation's goroutines.
func (m *Monitor) launch(ctx context.Context, g *generation) {
	m.host.Forget(func(journey string) bool { return g.journeys[journey] == nil })
	m.supervise(g.adapters, metrics.Controls, g.controls.Run)
	m.supervise(g.adapters, metrics.Heartbeat, func(ctx context.Context) { m.keepBeating(ctx, g.Heartbeat) })
	m.supervise(g.adapters, metrics.Evidence, func(ctx context.Context) { m.keepSignals(ctx, g) })
	m.supervise(g.surveys, metrics.Evidence, g.investigator.Run)
	if g.Listen.Public != "" {
		m.supervise(g.adapters, metrics.Web, g.statusPage.Run)
	}
	m.listenForClicks(g)
	m.watchReadiness(ctx, g)
}

// retire frees what a generation holds, once its goroutines have stopped.
func (g *generation) retire(ctx context.Context) {
	for _, j := range g.journeys {
		j.Close()
	}
	if g.tracing != nil {
		_ = g.tracing.Close(ctx) // spans are not worth a failure
	}
}

// pastBudgets reads the stored hours of each service whose SLO the engine does not know yet.
func (m *Monitor) pastBudgets(ctx context.Context, services, former []config.Service) (map[string][]alerting.Rollup, error) {
	windows := map[string]time.Duration{}
	for _, s := range former {
		if s.SLO != nil {
			windows[s.Name] = s.SLO.Window
		}
	}
	past, now := map[string][]alerting.Rollup{}, time.Now()
	for _, s := range services {
		if s.SLO == nil || s.SLO.Window == windows[s.Name] {
			continue
		}
		var err error
		if past[s.Name], err = m.store.Rollups(ctx, alerting.RollupQuery{Service: s.Name, From: now.Add(-s.SLO.Reach()), To: now}); err != nil {
			return nil, err
		}
	}
	return past, nil
}

func (m *Monitor) seedBudgets(past map[string][]alerting.Rollup) {
	for service, hours := range past {
		for _, hour := range hours {
			m.engine.SeedBudget(service, hour.Start, hour.Counts)
		}
	}
}
