package app

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/host"
	"github.com/probe/probe/internal/panics"
	"github.com/probe/probe/internal/readiness"
	"github.com/probe/probe/internal/telemetry/metrics"
)

var errPanicked = errors.New("it panicked, which is a bug in probe; the log has the stack")

func (m *Monitor) notePanic(part metrics.Part, caught *panics.Panic) {
	m.metrics.Panicked(part)
	m.complain("a panic was contained in "+string(part), slog.String("error", caught.Cause), slog.String("stack", caught.Stack))
}

// contain makes a panic cost only this piece of work, and returns errPanicked if there was one.
func (m *Monitor) contain(part metrics.Part, work func()) error {
	if caught := panics.Call(work); caught != nil {
		m.notePanic(part, caught)
		return errPanicked
	}
	return nil
}

// supervise runs an adapter in a team, and starts it again after a panic.
func (m *Monitor) supervise(t *team, part metrics.Part, adapter func(context.Context)) {
	const firstPause, longestPause = time.Second, 30 * time.Second
	t.start(func(ctx context.Context) {
		for pause := firstPause; ; pause = min(2*pause, longestPause) {
			if m.contain(part, func() { adapter(ctx) }) == nil || !readiness.Pause(ctx, pause) {
				return
			}
		}
	})
}

// serveContained stands in for net/http's own recovery, which neither counts a panic nor logs it where it is seen.
func (m *Monitor) serveContained(handler http.Handler, w http.ResponseWriter, r *http.Request) {
	if m.contain(metrics.Web, func() { handler.ServeHTTP(w, r) }) != nil {
		panic(http.ErrAbortHandler) // half an answer must not pass for a whole one
	}
}

type containedNotifier struct {
	alerting.Notifier
	monitor *Monitor
}

func (n containedNotifier) Notify(ctx context.Context, batch []alerting.Notification) (refs []string, err error) {
	ctx = host.With(ctx, n.monitor.host)
	if panicked := n.monitor.contain(metrics.Notifier, func() { refs, err = n.Notifier.Notify(ctx, batch) }); panicked != nil {
		return nil, panicked
	}
	return refs, err
}

func (m *Monitor) containNotifiers(destinations []alerting.Destination) []alerting.Destination {
	destinations = slices.Clone(destinations)
	for i, d := range destinations {
		destinations[i].Notifier = containedNotifier{d.Notifier, m}
	}
	return destinations
}
