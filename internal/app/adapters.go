package app

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/outbound"
	"github.com/probe/probe/internal/readiness"
	"github.com/probe/probe/internal/readiness/actuator"
	"github.com/probe/probe/internal/readiness/kubernetes"
	"github.com/probe/probe/internal/telemetry/metrics"
)

// watchReadiness gives the sources a moment to report, so that the first runs are judged beside their readiness.
func (m *Monitor) watchReadiness(ctx context.Context, g *generation) {
	const headStart = time.Second
	sources := len(g.Kubernetes) + len(g.Actuators)
	if sources == 0 {
		return
	}
	last, allReported := make(map[string]alerting.Readiness, sources), make(chan struct{})
	report := func(service string, o readiness.Observation) {
		if o.Panic != nil {
			m.notePanic(metrics.Readiness, o.Panic)
		}
		if g.adapters.ctx.Err() != nil {
			return // a source that was left behind must not contradict its successor
		}
		g.investigator.NotePods(service, o.Pods)
		m.mu.Lock()
		defer m.mu.Unlock()
		m.engine.SetReadiness(service, o.Readiness, time.Now())
		before, known := last[service]
		if last[service] = o.Readiness; !known && len(last) == sources {
			close(allReported)
		}
		if o.State == before.State {
			return
		}
		if m.poke(); o.State != alerting.Ready {
			m.logger.Warn("readiness is "+string(o.State), "service", service, "ready", o.Ready, "total", o.Total, "detail", o.Detail)
		} else if known {
			m.logger.Info("readiness is ready", "service", service, "ready", o.Ready, "total", o.Total)
		}
	}
	g.adapters.start(func(ctx context.Context) { kubernetes.Watch(ctx, g.Kubernetes, report) })
	g.adapters.start(func(ctx context.Context) { actuator.Watch(ctx, g.Actuators, report) })
	select {
	case <-allReported:
	case <-time.After(headStart):
	case <-ctx.Done():
	}
}

// listenForClicks opens one Socket Mode connection for each Slack app: Slack sends a click to any one of them.
func (m *Monitor) listenForClicks(g *generation) {
	listening := map[string]bool{"": true}
	for _, app := range g.SlackApps {
		if !listening[app.AppToken] {
			listening[app.AppToken] = true
			m.supervise(g.adapters, metrics.Notifier, func(ctx context.Context) { app.Listen(ctx, m, m.logger) })
		}
	}
}

func (g *generation) signingSecrets() []string {
	var secrets []string
	for _, app := range g.SlackApps {
		if app.SigningSecret != "" {
			secrets = append(secrets, app.SigningSecret)
		}
	}
	return secrets
}

// noteAlive lets the heartbeat go on until the journey has missed a run.
func (m *Monitor) noteAlive(j *config.Journey, startedAt time.Time) {
	if until := j.Schedule.Next(j.Schedule.Next(startedAt)).Add(j.Timeout); until.After(m.aliveUntil) {
		m.aliveUntil = until
	}
}

// keepBeating calls the heartbeat URL only while journeys really run, so that its silence means a dead probe.
func (m *Monitor) keepBeating(ctx context.Context, beat config.Heartbeat) {
	for wait := min(time.Second, beat.Every); beat.URL != ""; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		m.mu.Lock()
		running := time.Now().Before(m.aliveUntil) || len(m.now().Journeys) == 0 // a shard may have none
		m.mu.Unlock()
		if wait = min(time.Second, beat.Every); !running || !m.Alive() {
			continue
		}
		wait = beat.Every
		if err := ping(ctx, beat.URL); err != nil && ctx.Err() == nil {
			wait = min(wait, 10*time.Second)
			m.complain("the heartbeat failed", slog.String("error", err.Error()))
		}
	}
}

func ping(ctx context.Context, url string) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	res, err := outbound.Get(ctx, url, nil, "*/*")
	if err != nil {
		return err
	}
	if _ = res.Body.Close(); res.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("status %d", res.StatusCode)
	}
	return nil
}
