package transport

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/probe/probe/checks/internal/weakcache"
)

// A kept connection hides a new address or certificate, so it is not kept for ever.
const longestConnectionLife = 5 * time.Minute

// Pool holds idle connections for its users: one run, or the journeys that keep theirs to one server. It never
// has more to one origin than it has users, and has none once the last has left.
type Pool struct {
	mu    sync.Mutex
	idle  []*connection // the latest last
	users int
}

// Join adds a user, who must call Leave.
func (p *Pool) Join() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.users++
}

// Leave removes a user. The last one closes the idle connections.
func (p *Pool) Leave() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.users--
	if p.users > 0 {
		return
	}
	for _, c := range p.idle {
		c.close()
	}
	p.idle = nil
}

// take returns nil if there is no usable connection.
func (p *Pool) take(key connectionKey) *connection {
	for {
		c := p.takeLatest(key)
		if c == nil || c.isUsable() {
			return c
		}
		c.close()
	}
}

func (p *Pool) takeLatest(key connectionKey) (latest *connection) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = slices.DeleteFunc(p.idle, func(c *connection) bool {
		old := time.Since(c.openedAt) > longestConnectionLife
		if old {
			c.close()
		}
		return old
	})
	for i, c := range slices.Backward(p.idle) {
		if c.connectionKey == key {
			p.idle = slices.Delete(p.idle, i, i+1)
			return c
		}
	}
	return nil
}

func (p *Pool) put(c *connection) {
	const mostAlike = 32
	p.mu.Lock()
	defer p.mu.Unlock()
	alike := 0
	for _, idle := range p.idle {
		if idle.connectionKey == c.connectionKey {
			alike++
		}
	}
	if c.spent || alike >= min(p.users, mostAlike) || !c.host.MayKeep() {
		c.close()
		return
	}
	p.idle = append(p.idle, c)
}

// discard closes the idle connections like one that has failed: whatever broke it has probably broken them too, and
// each would cost another run.
func (p *Pool) discard(key connectionKey) {
	for c := p.takeLatest(key); c != nil; c = p.takeLatest(key) {
		c.close()
	}
}

// keptKey says which journeys may use each other's connections. A thousand that take turns at one server then hold a
// few of its connections, not a thousand.
type keptKey struct {
	dialer           *Dialer
	home, serverName string
}

var keptPools weakcache.Cache[keptKey, Pool]

// Share is a journey's share in a pool that outlasts its runs. It joins the pool at its first use, since a journey that
// never runs is never closed.
type Share struct {
	pool    *Pool
	joining sync.Once
	closed  atomic.Bool
}

// NewShare returns a share in the pool of all journeys that reach their own server in the same way.
func NewShare(dialer *Dialer, home, serverName string) *Share {
	pool, _ := keptPools.Get(keptKey{dialer, home, serverName}, func() (*Pool, error) { return &Pool{}, nil })
	return &Share{pool: pool}
}

// Use returns the pool.
func (s *Share) Use() *Pool {
	s.joining.Do(s.pool.Join)
	return s.pool
}

// Close gives the share up. It may be called more than once.
func (s *Share) Close() {
	s.Use()
	if !s.closed.Swap(true) {
		s.pool.Leave()
	}
}

// IsClosed reports whether the share has been given up, which is for good.
func (s *Share) IsClosed() bool { return s.closed.Load() }
