package app

import (
	"context"
	"log/slog"
	"reflect"
	"slices"

	"github.com/probe/probe/internal/app/heartbeat"
	"github.com/probe/probe/internal/app/supervise"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/evidence/signals"
	"github.com/probe/probe/internal/host/controls"
	"github.com/probe/probe/internal/notify/slack"
	"github.com/probe/probe/internal/subscribers"
	"github.com/probe/probe/internal/telemetry/metrics"
	"github.com/probe/probe/web"
)

// adapters are the goroutines that follow from the config, other than runs. Each has a name, and a reload restarts only
// those whose settings it has changed. A config that uses none of a feature starts nothing for it.
type adapters struct {
	team      *supervise.Team
	readiness *readinessSources

	collectors *supervise.Set[string, *signals.Collector] // by service
	slackApps  *supervise.Set[string, slack.BotOptions]   // by app token
	controls   *supervise.Set[single, *controls.Watch]
	checkIns   *supervise.Set[single, single]
	heartbeat  *supervise.Set[single, config.Heartbeat]
	statusPage *supervise.Set[single, *web.StatusPage]
	mail       *supervise.Set[single, *subscribers.List]
}

// single is the name of an adapter of which there is one at most.
type single struct{}

func (m *Monitor) newAdapters(ctx context.Context) *adapters {
	team := supervise.NewTeam(ctx)
	return &adapters{
		team:      team,
		readiness: m.newReadinessSources(team),

		collectors: supervise.NewSet[string](team, identical, func(ctx context.Context, c *signals.Collector) {
			m.faults.KeepRunning(ctx, metrics.Evidence, c.Run)
		}),
		slackApps: supervise.NewSet[string](team, identical, func(ctx context.Context, app slack.BotOptions) {
			m.agent.whilePaging(ctx, func(ctx context.Context) {
				m.faults.KeepRunning(ctx, metrics.Notifier, func(ctx context.Context) { app.Listen(ctx, m, m.logger) })
			})
		}),
		controls: supervise.NewSet[single](team, identical, func(ctx context.Context, w *controls.Watch) {
			m.faults.KeepRunning(ctx, metrics.Controls, w.Run)
		}),
		checkIns: supervise.NewSet[single](team, identical, func(ctx context.Context, _ single) {
			m.faults.KeepRunning(ctx, metrics.Run, m.checkIns.Run)
		}),
		heartbeat: supervise.NewSet[single](team, identical, func(ctx context.Context, h config.Heartbeat) {
			m.faults.KeepRunning(ctx, metrics.Heartbeat, m.newHeartbeat(h).Run)
		}),
		statusPage: supervise.NewSet[single](team, identical, func(ctx context.Context, p *web.StatusPage) {
			m.faults.KeepRunning(ctx, metrics.Web, p.Run)
		}),
		mail: supervise.NewSet[single](team, identical, func(ctx context.Context, list *subscribers.List) {
			m.faults.KeepRunning(ctx, metrics.Notifier, list.Run)
		}),
	}
}

func (a *adapters) sync(g *generation, p *pages, collectors map[string]*signals.Collector) {
	if !g.IsHub() { // its agents look at production
		a.readiness.sync(g.Config)
		a.collectors.Sync(collectors)
		a.controls.Sync(onlyIf(len(g.Controls) > 0, g.controls))
	}
	a.slackApps.Sync(socketModeApps(g.SlackApps))
	a.checkIns.Sync(onlyIf(slices.ContainsFunc(g.Journeys, config.Journey.AwaitsCheckIns), single{}))
	a.heartbeat.Sync(onlyIf(g.Heartbeat.URL != "", g.Heartbeat))
	a.statusPage.Sync(onlyIf(g.Listen.Public != "", p.status))
	a.mail.Sync(onlyIf(p.subscribers != nil, p.subscribers))
}

// SlackBots lists the Slack bots of the config that is in force.
func (m *Monitor) SlackBots() []slack.BotOptions { return m.current.Load().SlackApps }

// socketModeApps gives each Slack app one connection, since Slack sends a click to any one of an app's connections.
func socketModeApps(bots []slack.BotOptions) map[string]slack.BotOptions {
	apps := map[string]slack.BotOptions{}
	for _, bot := range bots {
		if _, known := apps[bot.AppToken]; bot.AppToken != "" && !known {
			// The other options are for posting, and a change to them must not drop the connection.
			apps[bot.AppToken] = slack.BotOptions{Token: bot.Token, AppToken: bot.AppToken, APIURL: bot.APIURL}
		}
	}
	return apps
}

func (m *Monitor) newHeartbeat(h config.Heartbeat) heartbeat.Heartbeat {
	return heartbeat.Heartbeat{
		URL:   h.URL,
		Every: h.Every,
		AtWork: func() bool {
			return m.runner.IsRunningJourneys() && m.checkIns.IsWatching() && m.hub.hearsAgents() && m.Alive()
		},
		OnError: func(err error) { m.faults.Log("the heartbeat failed", slog.String("error", err.Error())) },
	}
}

func onlyIf[Settings any](wanted bool, settings Settings) map[single]Settings {
	if !wanted {
		return nil
	}
	return map[single]Settings{{}: settings}
}

func identical[Settings comparable](a, b Settings) bool { return a == b }

func deeplyEqual[Settings any](a, b Settings) bool { return reflect.DeepEqual(a, b) }
