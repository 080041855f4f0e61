package evaluator

import (
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/planned"
)

// SetPauses replaces the pauses, and gives each one's end by journey. The map must not change afterwards.
func (e *Evaluator) SetPauses(until map[string]time.Time) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.engine.SetPauses(until, time.Now())
	e.pauses.Store(&until)
}

// IsPaused reports whether a journey is paused. It takes no lock.
func (e *Evaluator) IsPaused(journey string) bool {
	pauses := e.pauses.Load()
	return pauses != nil && len(*pauses) > 0 && time.Now().Before((*pauses)[journey])
}

// SetWindows replaces the maintenance windows that operators have scheduled or changed. The slice must not change afterwards.
func (e *Evaluator) SetWindows(windows []planned.Window) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.windows = windows
	e.engine.SetMaintenance(planned.Merge(e.configured, e.windows))
}

// Maintenance returns the windows that hold, whether they come from the config or from an operator.
func (e *Evaluator) Maintenance() []alerting.Maintenance {
	e.mu.Lock()
	defer e.mu.Unlock()
	return planned.Merge(e.configured, e.windows)
}
