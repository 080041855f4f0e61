package evaluator

import (
	"slices"
	"time"

	"github.com/probe/probe/alerting"
)

// Snapshot is the outcome of one evaluation. It never changes, and reading it takes no lock.
type Snapshot struct {
	At time.Time

	incidents []alerting.Incident
	subjects  map[subject]bool
	silences  []alerting.Silence
	ownPrefix string
}

type subject struct {
	kind alerting.Kind
	name string
}

// Snapshot returns the outcome of the latest evaluation.
func (e *Evaluator) Snapshot() *Snapshot { return e.snapshot.Load() }

func (e *Evaluator) takeSnapshot(now time.Time) *Snapshot {
	s := &Snapshot{At: now, incidents: e.engine.Open(), silences: e.engine.Silences(now)}
	s.subjects = make(map[subject]bool, len(s.incidents))
	for _, i := range s.incidents {
		s.subjects[subject{i.Kind, i.Subject}] = true
	}
	return s
}

// OpenIncidents lists the open incidents, oldest first.
func (s *Snapshot) OpenIncidents() []alerting.Incident { return slices.Clone(s.incidents) }

// IsOpen reports whether an incident of this kind and subject is open.
func (s *Snapshot) IsOpen(kind alerting.Kind, name string) bool {
	return s.subjects[subject{kind, name}] || s.ownPrefix != "" && s.subjects[subject{kind, s.ownPrefix + name}]
}

// Silences lists the silences that are still in force.
func (s *Snapshot) Silences() []alerting.Silence {
	now := time.Now()
	return slices.DeleteFunc(slices.Clone(s.silences), func(silence alerting.Silence) bool { return !now.Before(silence.Until) })
}
