package host

import (
	"context"
	"time"
)

// Lease allows one piece of work to open connections.
type Lease struct {
	pool          *pool
	service, name string
	// open counts its sockets, and aside those that are reserved for it. It costs the pool the greater number.
	open, aside int
}

type leaseKey struct{}

// In charges the connections that are opened under the returned context to l.
func (l *Lease) In(ctx context.Context) context.Context { return context.WithValue(ctx, leaseKey{}, l) }

// End gives back all but the connections that are still open. hung says that the work was kept waiting, and then failed.
func (l *Lease) End(hung bool) {
	if l == nil {
		return
	}
	p := l.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	held := p.services[l.service]
	held.leases--
	p.leases--
	if held.witness == l.name || !held.hasWitness() {
		held.witness = ""
		held.hungAt = time.Time{}
	}
	if hung && held.hungAt.IsZero() {
		held.witness = l.name
		held.hungAt = time.Now()
	}
	p.note(l.service, held)
	p.forgetOldWitnesses()
	l.set(l.open, 0)
	p.serve()
}

func (l *Lease) cost() int { return max(l.open, l.aside) }

func (l *Lease) set(open, aside int) {
	l.pool.used += max(open, aside) - l.cost()
	l.open = open
	l.aside = aside
}

// beginDial reserves sockets or fails. It never waits, since the run's clock is running.
func (l *Lease) beginDial(sockets int) error {
	p := l.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if more := l.open + sockets - l.cost(); more > 0 && p.used+more > p.size {
		return p.lack()
	}
	l.set(l.open+sockets, min(l.aside, 1))
	return nil
}

func (l *Lease) closed(sockets int) {
	p := l.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	l.set(l.open-sockets, l.aside)
	p.serve()
}
