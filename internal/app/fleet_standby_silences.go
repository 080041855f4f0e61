package app

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/app/evaluator"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/fleet/shelf"
)

// sharedSilence is a silence in the Plans bucket.
type sharedSilence struct {
	alerting.Silence
	// IsEnded says that an operator has ended it, so that it is over whatever another probe's clock says.
	IsEnded bool `json:"ended,omitempty"`
	// PlannedUntil is its first end. An early end is remembered until then, for the probes that have missed it.
	PlannedUntil time.Time `json:"planned_until"`
}

// silenceKind needs no order of versions, since all that can happen to a silence is that it ends sooner.
var silenceKind = shelf.Kind[sharedSilence]{
	Name: "silences",
	Merge: func(older, newer sharedSilence) sharedSilence {
		if older.Until.Before(newer.Until) {
			newer.Until = older.Until
		}
		if older.PlannedUntil.After(newer.PlannedUntil) {
			newer.PlannedUntil = older.PlannedUntil
		}
		newer.IsEnded = newer.IsEnded || older.IsEnded
		return newer
	},
	Expires: func(s sharedSilence) time.Time { return s.PlannedUntil },
}

// silences shares the hubs' silences with each other and with the agents. What is silenced on an agent stays there.
type silences struct {
	shelf  *shelf.Shelf[sharedSilence]
	isHub  bool
	bus    bus.Bus
	latest atomic.Pointer[<-chan struct{}] // closed when the latest change is shared
}

func (m *Monitor) openSilences(ctx context.Context, c *config.Config, inForce []alerting.Silence) (*silences, error) {
	loaded, err := loadShelf(ctx, m.documents, bus.Plans, silenceKind)
	if err != nil {
		return nil, err
	}
	m.documents.problems = append(m.documents.problems, loaded.Problem)
	s := &silences{shelf: loaded, isHub: c.IsHub(), bus: m.fleet.bus}
	s.share(inForce)
	return s, nil
}

func (s *silences) share(changed []alerting.Silence) {
	if !s.isHub {
		return
	}
	for _, silence := range changed {
		if known, found := s.shelf.Get(silence.ID); found && (known.IsEnded || !silence.Until.Before(known.Until)) {
			continue
		}
		shared := s.shelf.Put(silence.ID, sharedSilence{silence, !silence.Until.After(time.Now()), silence.Until})
		s.latest.Store(&shared)
	}
}

func (s *silences) follow(ctx context.Context, e *evaluator.Evaluator) {
	s.shelf.Run(ctx, func(change shelf.Change[sharedSilence]) {
		silence := change.Value
		if now := time.Now().UTC(); silence.IsEnded && silence.Until.After(now) {
			silence.Until = now
		}
		if !change.Deleted {
			e.AdoptSilence(silence.Silence)
		}
	})
}

func (s *silences) isCaughtUp() bool {
	select {
	case <-s.shelf.CaughtUp():
		return true
	default:
		return false
	}
}

// flush gives the latest change a moment to be shared.
func (s *silences) flush() {
	if shared := s.latest.Load(); shared != nil && s.bus.Problem() == nil {
		select {
		case <-*shared:
		case <-time.After(time.Second):
		}
	}
}
