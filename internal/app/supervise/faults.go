package supervise

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/probe/probe/internal/goroutines/panics"
	"github.com/probe/probe/internal/goroutines/sleep"
	"github.com/probe/probe/internal/telemetry/metrics"
)

// ErrPanicked stands for the result of work that panicked.
var ErrPanicked = errors.New("it panicked, which is a bug in probe; the log has the stack")

// Faults contains, counts and logs probe's own faults. Its methods are safe for concurrent use.
type Faults struct {
	logger  *slog.Logger
	metrics *metrics.Metrics

	mu       sync.Mutex
	loggedAt map[string]time.Time // by message
}

// NewFaults returns a Faults that reports to the logger and the metrics.
func NewFaults(logger *slog.Logger, m *metrics.Metrics) *Faults {
	return &Faults{logger: logger, metrics: m, loggedAt: map[string]time.Time{}}
}

// Log logs a problem that may recur, at most once a minute for each message.
func (f *Faults) Log(message string, attributes ...slog.Attr) {
	f.mu.Lock()
	due := time.Since(f.loggedAt[message]) >= time.Minute
	if due {
		f.loggedAt[message] = time.Now()
	}
	f.mu.Unlock()
	if due {
		f.logger.LogAttrs(context.Background(), slog.LevelError, message, attributes...)
	}
}

// NotePanic counts and logs a panic that was caught elsewhere.
func (f *Faults) NotePanic(part metrics.Part, caught *panics.Panic) {
	f.metrics.Panicked(part)
	f.Log("a panic was contained in "+string(part), slog.String("error", caught.Cause), slog.String("stack", caught.Stack))
}

// Contain makes a panic cost only this piece of work. It returns [ErrPanicked] if there was one.
func (f *Faults) Contain(part metrics.Part, work func()) error {
	caught := panics.Call(work)
	if caught == nil {
		return nil
	}
	f.NotePanic(part, caught)
	return ErrPanicked
}

// KeepRunning calls work, and calls it again after each panic, with a growing pause.
func (f *Faults) KeepRunning(ctx context.Context, part metrics.Part, work func(context.Context)) {
	const firstPause, longestPause = time.Second, 30 * time.Second
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		if f.Contain(part, func() { work(ctx) }) == nil {
			return
		}
		if !sleep.Jittered(ctx, pause) {
			return
		}
	}
}
