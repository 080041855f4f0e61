package hub

import (
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/fleet/wire"
)

// A late run pages nobody. But if no later one follows, it is still the last word on its journey, and a daily journey's
// next may be a day away. So the latest of the late runs are held, and weighed once it is certain that they still stand.

const (
	// mostHeldEach is enough to confirm an outage, or its end.
	mostHeldEach = 10
	mostHeld     = 50_000
)

// track follows one journey at one location.
type track struct {
	// These name the latest run that has been weighed.
	journal   string
	number    int64
	startedAt time.Time
	// held has later runs, oldest first. All are bad, or all have passed.
	held           []wire.Run
	postponedUntil time.Time
}

func (l *location) trackOf(journey string) *track {
	t := l.tracks[journey]
	if t == nil {
		t = &track{}
		l.tracks[journey] = t
	}
	return t
}

// isNews reports whether a run is later than all that have been weighed. Numbers tell that better than times.
func (t *track) isNews(r *wire.Run) bool {
	if r.Journal == t.journal {
		return r.Number > t.number
	}
	return r.Run.StartedAt.Truncate(time.Millisecond).After(t.startedAt) // the store keeps no more of a time
}

func (t *track) noteWeighed(r *wire.Run) {
	t.journal, t.number, t.startedAt = r.Journal, r.Number, r.Run.StartedAt
}

func isBad(r *wire.Run) bool { return r.Run.Outcome != checks.Pass }

// stands reports whether a journey's next run after this one is not overdue yet.
func (t *track) stands(r *wire.Run, j *Journey, now time.Time) bool {
	return now.Sub(r.Run.StartedAt) <= 2*j.Interval+j.Timeout || now.Before(t.postponedUntil)
}

// hold keeps a late run if it is part of the journey's latest stretch of bad runs or of passes. j is nil if it is not in force yet.
func (h *Hub) hold(l *location, t *track, j *Journey, r *wire.Run, now time.Time) {
	if r.Run.Target != "" || r.Run.Excuse == alerting.OwnNetwork || j != nil && now.Sub(r.Run.StartedAt) > mostHeldEach*j.Interval+time.Hour {
		return
	}
	held := t.held
	switch last := len(held) - 1; {
	case last >= 0 && !follows(r, &held[last]):
		return
	case last >= 0 && isBad(r) != isBad(&held[last]):
		held = nil
	case last >= 0 && (len(held) == mostHeldEach || h.heldRuns >= mostHeld):
		held = slices.Delete(held, 0, 1)
	case h.heldRuns >= mostHeld && !isBad(r):
		return
	}
	h.setHeld(l, t, append(held, *r))
}

func follows(r, other *wire.Run) bool {
	if r.Journal == other.Journal {
		return r.Number > other.Number
	}
	return r.Run.StartedAt.After(other.Run.StartedAt)
}

func (h *Hub) setHeld(l *location, t *track, held []wire.Run) {
	h.heldRuns += len(held) - len(t.held)
	t.held = held
	if len(held) == 0 {
		delete(l.holding, t)
	} else {
		l.holding[t] = true
	}
}

// settleHeld comes before a fresh run is weighed. If the failures go on, those that were held save the time to confirm them anew.
func (h *Hub) settleHeld(l *location, t *track, j *Journey, fresh *wire.Run, now time.Time) {
	if len(t.held) == 0 || fresh.Run.Target != "" {
		return
	}
	if last := &t.held[len(t.held)-1]; isBad(last) == isBad(fresh) && follows(fresh, last) && t.stands(last, j, now) {
		h.weighHeld(l, t)
	}
	h.setHeld(l, t, nil)
}

// releaseHeld weighs a location's held runs once no later ones can be on their way.
func (h *Hub) releaseHeld(l *location, now time.Time) {
	if len(l.holding) == 0 || !l.isSettled(&h.lanes, now) {
		return
	}
	for t := range l.holding {
		last := &t.held[len(t.held)-1]
		j := h.judged[last.Run.Journey]
		if j == nil && l.outlines(last.Run.Journey) {
			continue // it is about to be put in force
		}
		if j != nil && t.stands(last, j, now) && l.standings[j.Name] == alerting.Voting {
			h.weighHeld(l, t)
		}
		h.setHeld(l, t, nil)
	}
}

// isSettled reports whether some agent is heard, and all runs from before the last cut have come.
func (l *location) isSettled(read *lanes, now time.Time) (settled bool) {
	for _, a := range l.agents {
		if !a.isHeard(now) {
			continue
		}
		if a.backlog > 0 || a.emptiedAt.IsZero() || !read.hasReadAll(a.emptiedAt) {
			return false
		}
		settled = true
	}
	return settled && read.isUpToDate(now)
}

func (h *Hub) weighHeld(l *location, t *track) {
	for i := range t.held {
		if t.isNews(&t.held[i]) {
			h.weighAgain(t, &t.held[i])
		}
	}
	if !t.postponedUntil.IsZero() {
		h.options.Judge.PostponeAt(l.name, t.held[0].Run.Journey, t.postponedUntil)
	}
}

// weighAgain weighs a run that is part of history already. It goes as an extra run, which no error budget counts.
func (h *Hub) weighAgain(t *track, r *wire.Run) {
	again := *r
	again.Run.Trigger = checks.Confirm
	h.weigh(t, &again, func(alerting.Run) {})
}

func (h *Hub) dropTracksOfGoneJourneys(l *location) {
	for journey, t := range l.tracks {
		if h.judged[journey] == nil && !l.outlines(journey) {
			h.setHeld(l, t, nil)
			delete(l.tracks, journey)
		}
	}
}
