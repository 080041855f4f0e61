package demo

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/app"
	"github.com/probe/probe/internal/config"
)

//go:embed probe.yaml
var configText string

const slackSection = `
notifiers:
  - {name: slack, slack: {webhook_url: "${SLACK_WEBHOOK}"}}
`

// config reads the demo's YAML as any other, with the shop's addresses for its variables. section is added to it.
func (s *stage) config(folder, region, section string) (*config.Config, error) {
	variables := map[string]string{
		"SHOP": s.shop.URL, "CA": s.shop.CA, "PRICING_READINESS": s.shop.PricingReadiness, "SLACK_WEBHOOK": s.SlackWebhook,
		"REGION": region,
	}
	for i, pod := range s.shop.Pods {
		for name, value := range map[string]string{
			"NAME_": pod.Name, "ADDRESS_": strings.TrimPrefix(pod.URL, "http://"), "VERSION_": pod.Version, "NODE_": pod.Node,
			"READINESS_": pod.ReadinessURL, "METRICS_": pod.MetricsURL,
		} {
			variables[fmt.Sprint(name, i)] = value
		}
	}
	text := configText
	if s.Scenario.browses() {
		text += browserText
	}
	if s.SlackWebhook != "" {
		text += slackSection
	}
	c, err := config.Parse(filepath.Join(folder, "probe.yaml"), []byte(text+section), func(name string) (string, bool) {
		value, ok := variables[name]
		return value, ok
	})
	if err != nil {
		return nil, err
	}
	c.Destinations = append(c.Destinations, alerting.Destination{
		Name: "terminal", Notifier: s.inbox, Events: []alerting.Event{alerting.Escalated},
	})
	return c, nil
}

// start falls back to any free ports, so that the demo also runs beside a real probe.
func start(ctx context.Context, c *config.Config) (*app.Monitor, error) {
	logger := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))
	m, err := app.Start(ctx, c, logger)
	if errors.Is(err, syscall.EADDRINUSE) {
		c.Listen.Admin = "127.0.0.1:0"
		c.Listen.Public = "127.0.0.1:0"
		return app.Start(ctx, c, logger)
	}
	return m, err
}

// inbox is a notifier that keeps the first notifications that are about checkout.
type inbox struct {
	mu       sync.Mutex
	received []alerting.Notification
}

func (in *inbox) Notify(_ context.Context, batch []alerting.Notification) ([]string, error) {
	const most = 100
	in.mu.Lock()
	defer in.mu.Unlock()
	if n := batch[0]; n.Incident.Service == "checkout" && len(in.received) < most {
		in.received = append(in.received, n)
	}
	return nil, nil
}

// find returns the incident as it stood at the first such event.
func (in *inbox) find(event alerting.Event) (alerting.Incident, bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, n := range in.received {
		if n.Event == event {
			return n.Incident, true
		}
	}
	return alerting.Incident{}, false
}

// pages counts the notifications that would wake somebody.
func (in *inbox) pages() (count int) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, n := range in.received {
		if n.Event != alerting.Resolved && n.Incident.Severity == alerting.Critical {
			count++
		}
	}
	return count
}
