package host

import (
	"maps"
	"sync"
	"time"
)

// usual is how long each journey has lately taken to pass. The less time it has to spare, the shorter a stall that fails it.
type usual struct {
	mu    sync.Mutex
	times map[string]usualTime
}

type usualTime struct {
	took time.Duration
	// excuses counts the runs that were dropped on the strength of took since the last pass.
	excuses int
}

// A service often gets slow before it hangs. Without a limit, its last slow pass would excuse the whole outage.
const mostExcuses = 3

// NotePassed learns from a run that passed. A long one is forgotten only slowly.
func (h *Host) NotePassed(journey string, took time.Duration) {
	if h == nil {
		return
	}
	u := &h.usual
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.times == nil {
		u.times = map[string]usualTime{}
	}
	u.times[journey] = usualTime{took: max(took, u.times[journey].took/8*7)}
}

// NoteExcused counts a run that was dropped because stalls left it less than its [Host.Usual] time. After a few in a
// row, that time is forgotten.
func (h *Host) NoteExcused(journey string) {
	if h == nil {
		return
	}
	u := &h.usual
	u.mu.Lock()
	defer u.mu.Unlock()
	known, found := u.times[journey]
	known.excuses++
	if !found || known.excuses == mostExcuses {
		delete(u.times, journey)
		return
	}
	u.times[journey] = known
}

// Usual is how long a journey takes to pass, on the high side. It is zero before its first pass.
func (h *Host) Usual(journey string) time.Duration {
	if h == nil {
		return 0
	}
	h.usual.mu.Lock()
	defer h.usual.mu.Unlock()
	return h.usual.times[journey].took
}

// Forget drops what is known of the journeys that are gone.
func (h *Host) Forget(isGone func(journey string) bool) {
	h.usual.mu.Lock()
	defer h.usual.mu.Unlock()
	maps.DeleteFunc(h.usual.times, func(journey string, _ usualTime) bool { return isGone(journey) })
}
