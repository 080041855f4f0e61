package runner

import (
	"sync"
	"time"

	"github.com/probe/probe/internal/config"
)

// liveness knows until when the runs so far show that probe is at work.
type liveness struct {
	mu    sync.Mutex
	until time.Time
}

// noteRun counts probe as alive until the journey has missed a run.
func (l *liveness) noteRun(j *config.Journey, startedAt time.Time) {
	missed := j.Schedule.Next(startedAt)
	until := j.Schedule.Next(missed).Add(j.Timeout)
	l.mu.Lock()
	defer l.mu.Unlock()
	if until.After(l.until) {
		l.until = until
	}
}

func (l *liveness) holdsAt(now time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return now.Before(l.until)
}
