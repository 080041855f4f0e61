package host

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"
)

const (
	// longestWait is how long work waits for descriptors or memory before it is given up.
	longestWait    = 30 * time.Second
	socketsForName = 2
	// A witness that has not hung again for this long loses that role.
	witnessLife = time.Minute
	// A service whose outage has an incident already waits as if it had asked this much later.
	reportedHandicap = 15 * time.Second
	// With so many runs under way, their stacks take megabytes.
	crowd = 256
)

// Claim says who asks for descriptors.
type Claim struct {
	Service string
	// Reported says whether the service's outage has an incident already. It is asked only if there is a wait, and may be nil.
	Reported func() bool
}

type claimKey struct{}

// OnBehalfOf says whose runs are made under the returned context. Without it, each journey is a service of its own.
func OnBehalfOf(ctx context.Context, claim Claim) context.Context {
	return context.WithValue(ctx, claimKey{}, claim)
}

// standing decides how much of a pool a claim may fill, and who goes first.
//
// When many services hang, a little for each of their journeys would bring none to a verdict. So the first journey of a
// service to hang becomes its witness, and runs again and again while the service's other journeys give way.
type standing int

const (
	first    standing = iota // the service has nothing running, and is not known to hang
	witness                  // the service hangs in this journey
	further                  // the service has something running
	sideline                 // the service hangs in another journey
)

// pool is a share of the descriptors.
type pool struct {
	host *Host
	// size is what may be open. ceilings, by standing, are lower, so that work which has begun can open more.
	size     int
	ceilings [sideline + 1]int

	mu       sync.Mutex
	used     int
	leases   int
	services map[string]holding
	waiting  []*waiter
	// witnesses counts the services that have one.
	witnesses int
	sweptAt   time.Time
}

// holding is what a pool knows of one service.
type holding struct {
	leases  int
	witness string
	hungAt  time.Time // zero without a witness
}

func (h holding) hasWitness() bool { return !h.hungAt.IsZero() && time.Since(h.hungAt) < witnessLife }

type waiter struct {
	lease *Lease
	place time.Time // among those of its standing, the earliest goes first
	done  chan error
}

func newPool(h *Host, size int) *pool {
	const mostHeldBack = 1024
	usual := size - min(size/16, mostHeldBack)
	forFurther := max(usual-min(usual/2, mostHeldBack), socketsForName)
	return &pool{
		host:     h,
		size:     size,
		services: map[string]holding{},
		ceilings: [...]int{first: usual, witness: usual - min(usual/8, mostHeldBack/4), further: forFurther, sideline: forFurther},
	}
}

// Admit waits until a run may have its descriptors on the host of ctx, or until waiting ends. The caller must end the
// lease, which is nil if there is no host.
func Admit(ctx, waiting context.Context, journey string) (*Lease, error) {
	h := From(ctx)
	if h == nil {
		return nil, nil
	}
	claim, ok := ctx.Value(claimKey{}).(Claim)
	if !ok {
		claim.Service = journey
	}
	return h.runs.admit(waiting, claim, journey)
}

// MayKeep reports whether there are descriptors to spare for an idle connection.
func (h *Host) MayKeep() bool {
	if h == nil {
		return true
	}
	p := h.runs
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.used <= p.ceilings[further]/2
}

// IsCrowded reports whether very many runs are under way, as when what they all need hangs.
func (h *Host) IsCrowded() bool {
	if h == nil {
		return false
	}
	h.runs.mu.Lock()
	defer h.runs.mu.Unlock()
	return h.runs.leases >= crowd
}

func (p *pool) admit(ctx context.Context, claim Claim, name string) (*Lease, error) {
	lease := &Lease{pool: p, service: claim.Service, name: name}
	if p.grantAtOnce(lease) {
		return lease, nil
	}
	w := &waiter{lease: lease, place: time.Now(), done: make(chan error, 1)}
	if claim.Reported != nil && claim.Reported() {
		w.place = w.place.Add(reportedHandicap)
	}
	p.mu.Lock()
	p.waiting = append(p.waiting, w)
	p.serve()
	p.mu.Unlock()

	patience := time.NewTimer(longestWait)
	defer patience.Stop()
	select {
	case err := <-w.done:
		return lease, err
	case <-patience.C:
		p.turnAway(w, p.lack)
	case <-ctx.Done():
		p.turnAway(w, ctx.Err)
	}
	return lease, <-w.done
}

// grantAtOnce is fair to the waiters: any that are still waiting have a lower ceiling than a claim that fits.
func (p *pool) grantAtOnce(lease *Lease) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.fits(p.standingOf(lease)) {
		return false
	}
	p.grant(lease)
	return true
}

// turnAway does nothing to a waiter that has had its answer.
func (p *pool) turnAway(w *waiter, why func() error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if at := slices.Index(p.waiting, w); at >= 0 {
		p.waiting = slices.Delete(p.waiting, at, at+1)
		w.done <- why()
	}
}

func (p *pool) lack() error {
	return p.host.Lack(Descriptors, fmt.Errorf("%d of a share of %d are in use", p.used, p.size))
}

func (p *pool) standingOf(lease *Lease) standing {
	held := p.services[lease.service]
	hangs := held.hasWitness()
	switch {
	case hangs && held.witness != lease.name:
		return sideline
	case hangs && (held.leases == 0 || lease.name != ""): // requests without a name are many, and cannot all be the witness
		return witness
	case held.leases > 0:
		return further
	}
	return first
}

// fits keeps room for the witnesses also between their runs.
func (p *pool) fits(s standing) bool {
	wanted := p.used + socketsForName
	if s == sideline {
		wanted += p.witnesses
	}
	return wanted <= p.ceilings[s]
}

// note records what is known of a service.
func (p *pool) note(service string, held holding) {
	if !p.services[service].hungAt.IsZero() {
		p.witnesses--
	}
	if !held.hungAt.IsZero() {
		p.witnesses++
	}
	p.services[service] = held
	if held == (holding{}) {
		delete(p.services, service)
	}
}

// forgetOldWitnesses is for the services that have been removed, or run rarely.
func (p *pool) forgetOldWitnesses() {
	if p.witnesses == 0 || time.Since(p.sweptAt) < witnessLife {
		return
	}
	p.sweptAt = time.Now()
	for service, held := range p.services {
		if !held.hasWitness() {
			p.note(service, holding{leases: held.leases})
		}
	}
}

func (p *pool) grant(lease *Lease) {
	held := p.services[lease.service]
	held.leases++
	p.leases++
	p.services[lease.service] = held
	lease.set(0, socketsForName)
}

// serve lets in the waiters that fit, best first.
func (p *pool) serve() {
	for len(p.waiting) > 0 && p.fits(first) {
		at, best := p.bestWaiter()
		if !p.fits(best) {
			break
		}
		w := p.waiting[at]
		p.waiting = slices.Delete(p.waiting, at, at+1)
		p.grant(w.lease)
		w.done <- nil
	}
	// A journey that waited on the sideline would take its witness's place in the service's bulkhead.
	p.waiting = slices.DeleteFunc(p.waiting, func(w *waiter) bool {
		if p.standingOf(w.lease) != sideline {
			return false
		}
		w.done <- p.lack()
		return true
	})
}

func (p *pool) bestWaiter() (at int, best standing) {
	best = p.standingOf(p.waiting[0].lease)
	for i, w := range p.waiting {
		s := p.standingOf(w.lease)
		if s < best || s == best && w.place.Before(p.waiting[at].place) {
			at = i
			best = s
		}
	}
	return at, best
}
