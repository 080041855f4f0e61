package supervise

import (
	"context"
	"time"
)

// Set keeps one goroutine running for each name. It is not safe for concurrent use.
type Set[Name comparable, Settings any] struct {
	team    *Team
	same    func(a, b Settings) bool
	run     func(context.Context, Settings)
	members map[Name]member[Settings]
}

type member[Settings any] struct {
	settings Settings
	cancel   context.CancelFunc
	ended    chan struct{}
}

// NewSet returns an empty set whose goroutines belong to the team. same decides which settings need no restart.
func NewSet[Name comparable, Settings any](
	team *Team, same func(a, b Settings) bool, run func(context.Context, Settings),
) *Set[Name, Settings] {
	return &Set[Name, Settings]{team: team, same: same, run: run, members: map[Name]member[Settings]{}}
}

// Sync makes the set run what is wanted. A goroutine whose name and settings are unchanged is left alone.
func (s *Set[Name, Settings]) Sync(wanted map[Name]Settings) {
	s.StopOutdated(wanted)
	for name, settings := range wanted {
		if _, running := s.members[name]; !running {
			s.members[name] = s.start(settings)
		}
	}
}

// StopOutdated is the first half of Sync: it stops what is not wanted, or is wanted with other settings.
// It waits a second at most for those goroutines to end.
func (s *Set[Name, Settings]) StopOutdated(wanted map[Name]Settings) {
	var ending []chan struct{}
	for name, m := range s.members {
		settings, stays := wanted[name]
		if stays && s.same(m.settings, settings) {
			continue
		}
		m.cancel()
		ending = append(ending, m.ended)
		delete(s.members, name)
	}
	deadline := time.After(stopGrace)
	for _, ended := range ending {
		select {
		case <-ended:
		case <-deadline:
			return
		}
	}
}

func (s *Set[Name, Settings]) start(settings Settings) member[Settings] {
	ctx, cancel := context.WithCancel(s.team.Context())
	ended := make(chan struct{})
	s.team.Go(func(context.Context) {
		defer close(ended)
		s.run(ctx, settings)
	})
	return member[Settings]{settings: settings, cancel: cancel, ended: ended}
}
