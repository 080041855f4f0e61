package evaluator

import (
	"time"

	"github.com/probe/probe/alerting"
)

// Retract makes retractions, or ends those that are Undone, and evaluates. They are then on their way to the store.
func (e *Evaluator) Retract(retractions []alerting.Retraction) {
	e.change(func(now time.Time) {
		for _, r := range retractions {
			e.engine.Retract(r, now)
		}
	})
}
