package demo

import (
	"context"
	_ "embed"
	"fmt"
	"net"
	"path/filepath"
	"sync"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/config"
)

//go:embed probe.yaml
var configText string

const slackSection = `
notifiers:
  - {name: slack, slack: {webhook_url: "${SLACK_WEBHOOK}"}}
`

// config reads the demo's YAML as any other, with the shop's addresses for its variables.
func (s *stage) config(folder string) (*config.Config, error) {
	variables := map[string]string{
		"ADMIN": freeOr(config.DefaultAdmin), "PUBLIC": freeOr(config.DefaultPublic),
		"SHOP": s.shop.URL, "PRICING_READINESS": s.shop.PricingReadiness, "SLACK_WEBHOOK": s.SlackWebhook,
	}
	for i, pod := range s.shop.Pods {
		variables[fmt.Sprint("READINESS_", i)] = pod.ReadinessURL
	}
	text := configText
	if s.SlackWebhook != "" {
		text += slackSection
	}
	c, err := config.Parse(filepath.Join(folder, "probe.yaml"), []byte(text), func(name string) (string, bool) {
		value, ok := variables[name]
		return value, ok
	})
	if err != nil {
		return nil, err
	}
	c.Destinations = append(c.Destinations, alerting.Destination{Name: "terminal", Notifier: s.inbox})
	return c, nil
}

// freeOr falls back to any free port, so that the demo also runs beside a real probe.
func freeOr(address string) string {
	listener, err := net.Listen("tcp", address)
	if err != nil || listener.Close() != nil {
		return "127.0.0.1:0"
	}
	return address
}

// inbox is a notifier that keeps the latest notification of each event.
type inbox struct {
	mu     sync.Mutex
	latest map[alerting.Event]alerting.Incident
}

func (in *inbox) Notify(_ context.Context, batch []alerting.Notification) ([]string, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.latest == nil {
		in.latest = map[alerting.Event]alerting.Incident{}
	}
	in.latest[batch[0].Event] = batch[0].Incident
	return nil, nil
}

func (in *inbox) find(event alerting.Event) (alerting.Incident, bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	incident, ok := in.latest[event]
	return incident, ok
}
