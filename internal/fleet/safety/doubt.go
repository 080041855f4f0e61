package safety

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/internal/fleet/turns"
)

// Doubt is a journey whose unsafe steps are held, because probe cannot know that they are safe.
type Doubt struct {
	Journey, Reason string
	// Since and Latest are the first and the last run that were held.
	Since, Latest time.Time
	// IsCutOff says that they were held because the bus could not be reached.
	IsCutOff bool
}

// noteDoubt follows each answer to a journey's request.
func (s *Share) noteDoubt(journey string, err error) {
	isCutOff := err != nil && s.bus.Problem() != nil
	s.mu.Lock()
	defer s.mu.Unlock()
	if !turns.InDoubt.Is(err) {
		delete(s.doubts, journey)
		return
	}
	d, isKnown := s.doubts[journey]
	if !isKnown || d.IsCutOff != isCutOff {
		d = Doubt{Journey: journey, Since: time.Now(), IsCutOff: isCutOff}
	}
	d.Reason, d.Latest = err.Error(), time.Now()
	s.doubts[journey] = d
}

// Doubts lists the journeys whose latest run was held in doubt, by name. It forgets those that no longer run.
func (s *Share) Doubts(runs func(journey string) bool) []Doubt {
	s.mu.Lock()
	all := slices.Collect(maps.Values(s.doubts))
	s.mu.Unlock()
	all = slices.DeleteFunc(all, func(d Doubt) bool {
		if runs(d.Journey) {
			return false
		}
		s.noteDoubt(d.Journey, nil)
		return true
	})
	slices.SortFunc(all, func(a, b Doubt) int { return strings.Compare(a.Journey, b.Journey) })
	return all
}
