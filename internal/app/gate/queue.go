package gate

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/probe/probe/internal/api/apijson"
)

// Each caller holds one of the admin listener's connections.
const (
	mostCallers          = 32
	mostCallersOfService = 16
)

// hearing is the work for one request, and for all like it that came while it waited. One that has begun takes no more
// callers, since its first runs may be older than their release.
type hearing struct {
	request  request
	deadline time.Time
	// abandoned is cancelled when the last caller has gone. done is closed when the work has ended.
	abandoned context.Context
	abandon   context.CancelFunc
	done      chan struct{}
	callers   int // guarded by the queue

	mu     sync.Mutex
	answer apijson.GateAnswer
	err    error
}

// note says what to answer if the hearing gets no further.
func (h *hearing) note(answer apijson.GateAnswer, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.answer, h.err = answer, err
}

func (h *hearing) soFar() (apijson.GateAnswer, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.answer, h.err
}

// key is the same for requests that can share their runs.
func (r request) key() string { return fmt.Sprintf("%#v", r.GateRequest) }

// queue lets one hearing at a time work on a service. So a canary never gets two dry runs at once.
type queue struct {
	mu        sync.Mutex
	waiting   map[string]*hearing // by key
	callers   int
	callersOf map[string]int           // by first service
	busy      map[string]chan struct{} // by service; closed when it is free again
}

// join returns the waiting hearing for a request, or a new one. The caller must leave it.
func (q *queue) join(r request) (h *hearing, isNew bool, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.waiting == nil {
		q.waiting, q.callersOf, q.busy = map[string]*hearing{}, map[string]int{}, map[string]chan struct{}{}
	}
	if q.callers >= mostCallers || q.callersOf[r.services[0]] >= mostCallersOfService {
		return nil, false, noEvidence("too many callers are waiting for the gate; ask again later")
	}
	q.callers++
	q.callersOf[r.services[0]]++
	h = q.waiting[r.key()]
	if isNew = h == nil || h.request.services[0] != r.services[0]; isNew {
		h = &hearing{request: r, deadline: time.Now().Add(r.timeout), done: make(chan struct{})}
		h.abandoned, h.abandon = context.WithCancel(context.Background())
		h.err = noEvidence("the time ran out while another gate was at work on the same service")
		q.waiting[r.key()] = h
	}
	h.callers++
	return h, isNew, nil
}

func (q *queue) leave(h *hearing) {
	q.mu.Lock()
	defer q.mu.Unlock()
	service := h.request.services[0]
	q.callers--
	q.callersOf[service]--
	if q.callersOf[service] == 0 {
		delete(q.callersOf, service)
	}
	h.callers--
	if h.callers == 0 {
		h.abandon()
		q.stopJoining(h)
	}
}

// stopJoining needs q.mu.
func (q *queue) stopJoining(h *hearing) {
	if key := h.request.key(); q.waiting[key] == h {
		delete(q.waiting, key)
	}
}

// awaitTurn returns once the hearing has all its services to itself. The caller must then call endTurn.
func (q *queue) awaitTurn(ctx context.Context, h *hearing) error {
	for ctx.Err() == nil {
		freed := q.tryTurn(h)
		if freed == nil {
			return nil
		}
		select {
		case <-freed:
		case <-ctx.Done():
		}
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.stopJoining(h)
	return errors.New("its turn did not come")
}

// tryTurn returns nil if it has taken the turn, and otherwise what to wait for.
func (q *queue) tryTurn(h *hearing) <-chan struct{} {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, service := range h.request.services {
		if freed := q.busy[service]; freed != nil {
			return freed
		}
	}
	for _, service := range h.request.services {
		q.busy[service] = make(chan struct{})
	}
	q.stopJoining(h)
	return nil
}

func (q *queue) endTurn(h *hearing) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, service := range h.request.services {
		close(q.busy[service])
		delete(q.busy, service)
	}
}
