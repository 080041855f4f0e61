package checks

import (
	"slices"
	"sync"
	"time"
)

// A kept connection hides a new address or certificate, so it is not kept for ever.
const longestConnectionLife = 5 * time.Minute

// connections holds idle connections for its users: one run, or the journeys that keep theirs to one server. It never
// has more to one origin than it has users, and has none once the last has left.
type connections struct {
	mu    sync.Mutex
	idle  []*connection // the latest last
	users int
}

// keptKey says which journeys may use each other's connections. A thousand that take turns at one server then hold a
// few of its connections, not a thousand.
type keptKey struct {
	dialer           *dialer
	home, serverName string
}

var keptConnections shared[keptKey, connections]

// keeper is a journey's share in kept connections. It joins at its first run, since a journey that never runs is
// never closed.
type keeper struct {
	*connections
	joining, leaving sync.Once
}

func newKeeper(j *Journey) *keeper {
	kept, _ := keptConnections.get(keptKey{j.dialer, j.home, j.serverName}, func() (*connections, error) { return &connections{}, nil })
	return &keeper{connections: kept}
}

func (k *keeper) use() *connections {
	k.joining.Do(k.join)
	return k.connections
}

func (k *keeper) close() {
	k.use()
	k.leaving.Do(k.leave)
}

func (cs *connections) join() {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.users++
}

func (cs *connections) leave() {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if cs.users--; cs.users > 0 {
		return
	}
	for _, c := range cs.idle {
		c.close()
	}
	cs.idle = nil
}

// take returns nil if there is no usable connection.
func (cs *connections) take(key connectionKey) *connection {
	for {
		c := cs.takeLatest(key)
		if c == nil || c.isUsable() {
			return c
		}
		c.close()
	}
}

func (cs *connections) takeLatest(key connectionKey) (latest *connection) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.idle = slices.DeleteFunc(cs.idle, func(c *connection) bool {
		old := time.Since(c.openedAt) > longestConnectionLife
		if old {
			c.close()
		}
		return old
	})
	for i, c := range slices.Backward(cs.idle) {
		if c.connectionKey == key {
			cs.idle = slices.Delete(cs.idle, i, i+1)
			return c
		}
	}
	return nil
}

func (cs *connections) put(c *connection) {
	const mostAlike = 32
	cs.mu.Lock()
	defer cs.mu.Unlock()
	alike := 0
	for _, idle := range cs.idle {
		if idle.connectionKey == c.connectionKey {
			alike++
		}
	}
	if c.spent || alike >= min(cs.users, mostAlike) || !c.host.MayKeep() {
		c.close()
		return
	}
	cs.idle = append(cs.idle, c)
}

// discard closes the idle connections like one that has failed: whatever broke it has probably broken them too, and
// each would cost another run.
func (cs *connections) discard(key connectionKey) {
	for c := cs.takeLatest(key); c != nil; c = cs.takeLatest(key) {
		c.close()
	}
}
