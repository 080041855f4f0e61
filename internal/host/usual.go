package host

import (
	"maps"
	"sync"
	"time"
)

// usual is how long each journey has lately taken to pass. The less time it has to spare, the shorter a stall that fails it.
type usual struct {
	mu    sync.Mutex
	times map[string]time.Duration
}

// NotePassed learns from a run that passed. A long one is forgotten only slowly.
func (h *Host) NotePassed(journey string, took time.Duration) {
	if h == nil {
		return
	}
	u := &h.usual
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.times == nil {
		u.times = map[string]time.Duration{}
	}
	u.times[journey] = max(took, u.times[journey]/8*7)
}

// Usual is how long a journey takes to pass, on the high side. It is zero before its first pass.
func (h *Host) Usual(journey string) time.Duration {
	if h == nil {
		return 0
	}
	h.usual.mu.Lock()
	defer h.usual.mu.Unlock()
	return h.usual.times[journey]
}

// Forget drops what is known of the journeys that are gone.
func (h *Host) Forget(isGone func(journey string) bool) {
	h.usual.mu.Lock()
	defer h.usual.mu.Unlock()
	maps.DeleteFunc(h.usual.times, func(journey string, _ time.Duration) bool { return isGone(journey) })
}
