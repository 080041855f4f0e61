package app

import (
	"context"
	"slices"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/app/supervise"
	"github.com/probe/probe/internal/host"
	"github.com/probe/probe/internal/telemetry/metrics"
)

// containedNotifier turns a notifier's panic into an error, after which the outbox tries again.
type containedNotifier struct {
	inner  alerting.Notifier
	host   *host.Host
	faults *supervise.Faults
}

func (n containedNotifier) Notify(ctx context.Context, batch []alerting.Notification) (refs []string, err error) {
	ctx = host.With(ctx, n.host)
	panicked := n.faults.Contain(metrics.Notifier, func() { refs, err = n.inner.Notify(ctx, batch) })
	if panicked != nil {
		return nil, panicked
	}
	return refs, err
}

func (m *Monitor) containNotifiers(destinations []alerting.Destination) []alerting.Destination {
	destinations = slices.Clone(destinations)
	for i, d := range destinations {
		destinations[i].Notifier = containedNotifier{inner: d.Notifier, host: m.host, faults: m.faults}
	}
	return destinations
}
