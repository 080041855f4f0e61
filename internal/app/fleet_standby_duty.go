package app

import (
	"sync"
	"sync/atomic"
)

// duty says whether a hub is the one of several that notifies. Its zero value is that of a probe which has no such peers.
type duty struct {
	// isHeld is nil for a probe that always notifies.
	isHeld atomic.Pointer[func() bool]

	mu        sync.Mutex
	listeners []chan struct{}
}

// isNotifying reports whether this probe decides, notifies, tells customers and answers agents. It takes no lock.
// It turns false by the clock, so ask just before each thing that only one hub may do.
func (m *Monitor) isNotifying() bool {
	isHeld := m.duty.isHeld.Load()
	return isHeld == nil || (*isHeld)()
}

// dutyChanges returns a channel, for one reader, that receives a value soon after isNotifying has changed.
func (m *Monitor) dutyChanges() <-chan struct{} {
	m.duty.mu.Lock()
	defer m.duty.mu.Unlock()
	changes := make(chan struct{}, 1)
	m.duty.listeners = append(m.duty.listeners, changes)
	return changes
}

func (d *duty) announceChange() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, changes := range d.listeners {
		select {
		case changes <- struct{}{}:
		default:
		}
	}
}
