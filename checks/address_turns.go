package checks

import (
	"maps"
	"net/netip"
	"slices"
	"sync"
)

// mostRemembered bounds the queue of a name whose addresses keep changing.
const mostRemembered = 256

// addressTurns says which address each journey takes next. It keeps a queue and not a position in the answer, since a
// resolver may shuffle the addresses, or give only some of them each time. It is safe for concurrent use.
type addressTurns struct {
	mu     sync.Mutex
	queues map[string]addressQueue // by journey
}

type addressQueue struct {
	waiting []netip.Addr // the longest first
	// resumeAfter is the address of the last run before a restart.
	resumeAfter netip.Addr
}

// resume keeps restarts from sending every first run to the same address.
func (t *addressTurns) resume(lastRuns []Result) {
	for _, r := range lastRuns {
		if address, err := netip.ParseAddr(r.Address); err == nil {
			t.set(r.Journey, addressQueue{resumeAfter: address})
		}
	}
}

func (t *addressTurns) set(journey string, q addressQueue) {
	if t.queues == nil {
		t.queues = map[string]addressQueue{}
	}
	t.queues[journey] = q
}

// next returns the offered address that has waited longest, and puts it at the back. offered is sorted.
func (t *addressTurns) next(journey string, offered []netip.Addr) netip.Addr {
	t.mu.Lock()
	defer t.mu.Unlock()
	q := t.queues[journey]
	isOffered := func(a netip.Addr) bool { return slices.Contains(offered, a) }
	if len(q.waiting) > mostRemembered {
		q.waiting = slices.DeleteFunc(q.waiting, func(a netip.Addr) bool { return !isOffered(a) })
	}
	first := max(0, slices.IndexFunc(offered, q.resumeAfter.Less))
	for _, address := range slices.Concat(offered[first:], offered[:first]) {
		if !slices.Contains(q.waiting, address) {
			q.waiting = append(q.waiting, address)
		}
	}
	at := slices.IndexFunc(q.waiting, isOffered)
	chosen := q.waiting[at]
	q.waiting = append(slices.Delete(q.waiting, at, at+1), chosen)
	t.set(journey, q)
	return chosen
}

// follow forgets the journeys that are gone, or no longer take each address.
func (t *addressTurns) follow(journeys []*Journey) {
	takesEach := map[string]bool{}
	for _, j := range journeys {
		if j.TakesEachAddress() {
			takesEach[j.Name()] = true
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.queues, func(journey string, _ addressQueue) bool { return !takesEach[journey] })
}
