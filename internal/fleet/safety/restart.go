package safety

import (
	"slices"

	"github.com/probe/probe/internal/fleet/turns"
)

// The others wait minutes for a missing holder, because it may know of a quarantine. Once it is back with its database,
// they learn all that they ever will. So it shortens their wait, in the same swap that adds its quarantines.

// Succeed names the earlier starts of this probe's database, and returns the name of this one. Call it before Run.
func (s *Share) Succeed(earlier []string) (start string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.earlierStarts = earlier
	return s.start
}

// findLeftBehind looks only once. If an earlier start takes a turn later, it still runs, and this database is a copy of its own.
func (s *Share) findLeftBehind() {
	for _, seen := range s.lanes {
		if n := seen.lane; n != nil && n.Holder != nil && slices.Contains(s.earlierStarts, n.Holder.Start) {
			s.leftBehind = append(s.leftBehind, n.Holder.Turn)
		}
	}
}

// canVouchFor reports whether a holder, which may be nil, has been left behind and keeps the others waiting for too long.
func (s *Share) canVouchFor(h *holder) bool {
	return h != nil && h.For > h.Busy+turns.LandingTime && slices.Contains(s.leftBehind, h.Turn)
}
