// Package controls watches URLs outside production, to tell an outage from a fault in probe's own network.
package controls

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/goroutines/panics"
	"github.com/probe/probe/internal/goroutines/wakeup"
	"github.com/probe/probe/internal/host"
	"github.com/probe/probe/internal/outbound"
)

const (
	timeout = 3 * time.Second
	// Controls are other people's servers: however many runs fail, they get a request a second at most.
	leastSpacing = time.Second
	idleSpacing  = 15 * time.Second
	// checksToSettle is how many checks in a row it takes to call the network down, or up again.
	checksToSettle = 3
)

// Watch checks the controls now and then, and whenever a run fails.
type Watch struct {
	urls []string
	wake chan struct{}

	mu   sync.Mutex
	next chan struct{} // closed when a check that has not begun yet ends
	// failedAt is the latest time at which the network may have been down.
	failedAt time.Time
	problem  string
	down     bool
	// unasked says that probe lacked the means for the latest check.
	unasked bool
	// streak counts the latest checks in a row that disagree with down.
	streak int
	// excused says that a run has been excused since the controls began to fail.
	excused bool
}

// New returns a watch of the URLs. With none, it never blames the network.
func New(urls []string) *Watch {
	return &Watch{urls: urls, wake: make(chan struct{}, 1), next: make(chan struct{})}
}

// replaceNext returns the channel that callers are waiting on, and gives later ones a new one.
func (w *Watch) replaceNext() chan struct{} {
	w.mu.Lock()
	defer w.mu.Unlock()
	waited := w.next
	w.next = make(chan struct{})
	return waited
}

// Run checks until ctx ends. It may be called again afterwards.
func (w *Watch) Run(ctx context.Context) {
	defer func() { close(w.replaceNext()) }()
	for len(w.urls) > 0 {
		settled := w.checkOnce(ctx)
		select {
		case <-time.After(leastSpacing):
		case <-ctx.Done():
			return
		}
		if !settled {
			continue
		}
		select {
		case <-time.After(idleSpacing):
		case <-w.wake:
		case <-ctx.Done():
			return
		}
	}
}

func (w *Watch) checkOnce(ctx context.Context) (settled bool) {
	defer close(w.replaceNext())
	return w.record(ctx, w.check(ctx))
}

// check returns nil as soon as one control answers. If none does, a control that could not be asked outweighs the
// others: it might have answered.
func (w *Watch) check(ctx context.Context) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	results := make(chan error, len(w.urls))
	var asking panics.Group
	defer asking.Wait()
	defer cancel()
	for _, url := range w.urls {
		asking.Go(func() {
			var err error
			defer func() { results <- err }() // also after a panic, which Wait then passes on
			err = host.Try(ctx, timeout, func(ctx context.Context) error { return reach(ctx, url) })
		})
	}
	for range w.urls {
		result := <-results
		if result == nil {
			return nil
		}
		if !host.IsLack(err) {
			err = result
		}
	}
	return err
}

// reach takes any answer as a sign of a working network, except a server error, which a broken proxy gives too.
func reach(ctx context.Context, url string) error {
	res, err := outbound.Get(ctx, url, nil, "*/*")
	if err != nil {
		return err
	}
	_ = res.Body.Close()
	if res.StatusCode >= http.StatusInternalServerError {
		return fmt.Errorf("status %d", res.StatusCode)
	}
	return nil
}

// record reports whether the result agrees with down, so that no quick second look is needed.
func (w *Watch) record(ctx context.Context, err error) (settled bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if ctx.Err() != nil {
		return true
	}
	w.unasked = host.IsLack(err)
	if w.unasked {
		return w.streak == 0 // it says nothing about the network
	}
	if w.down && w.streak == 0 {
		w.failedAt = time.Now() // even if this check has passed, the network may have come back only just now
	}
	if err != nil {
		w.failedAt = time.Now()
		w.problem = err.Error()
	}
	w.streak++
	if (err != nil) == w.down {
		w.streak = 0
	}
	if w.streak >= checksToSettle {
		w.down = !w.down
		w.streak = 0
	}
	w.excused = w.excused && (w.down || w.streak > 0)
	return w.streak == 0
}

// Excuses reports whether a run failed because of probe's own network. It may wait a few seconds for a check.
func (w *Watch) Excuses(ctx context.Context, r checks.Result) bool {
	if len(w.urls) == 0 || !couldBeTheNetwork(r) {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, 2*timeout+2*leastSpacing)
	defer cancel()
	excused, next := w.excuse(r)
	for !excused && ctx.Err() == nil {
		wakeup.Send(w.wake)
		select {
		case <-next:
		case <-ctx.Done():
		}
		excused, next = w.excuse(r)
		if w.wasAsked() {
			break
		}
	}
	return excused
}

func (w *Watch) wasAsked() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return !w.unasked
}

func (w *Watch) excuse(r checks.Result) (bool, <-chan struct{}) {
	w.mu.Lock()
	defer w.mu.Unlock()
	excused := w.failedAt.After(r.StartedAt)
	w.excused = w.excused || excused
	return excused, w.next
}

// couldBeTheNetwork is false when production itself answered: then the network works, whatever the controls say.
func couldBeTheNetwork(r checks.Result) bool {
	if r.Failure == nil {
		return false
	}
	switch r.Failure.Class {
	case checks.ClassDNS, checks.ClassConnect, checks.ClassTLS, checks.ClassTimeout, checks.ClassConnection:
		return true
	case checks.ClassStatus:
		fromAProxy := []int{http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}
		return slices.Contains(fromAProxy, r.Steps[len(r.Steps)-1].Status)
	default:
		return false
	}
}

// Down reports whether the controls fail and journeys with them, and the last error. If only the controls fail,
// no monitoring is lost, so the network does not count as down.
func (w *Watch) Down() (problem string, down bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.problem, w.down && w.excused
}
