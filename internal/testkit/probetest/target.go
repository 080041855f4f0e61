package probetest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
)

// Mode is how a path of a Target behaves.
type Mode string

// The modes. A path is Up until it is set.
const (
	Up           Mode = ""
	Broken       Mode = "broken" // 503
	Hangs        Mode = "hangs"
	Drops        Mode = "drops" // the connection
	PlacesOrders Mode = "places orders"
)

// Target is a server for journeys and readiness, whose paths can be broken one by one.
type Target struct {
	URL string

	mu       sync.Mutex
	modes    map[string]Mode
	requests map[string]int
	orders   int
}

// NewTarget runs a target until the test ends.
func NewTarget(t testing.TB) *Target {
	target := &Target{modes: map[string]Mode{}, requests: map[string]int{}}
	server := httptest.NewServer(target)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	target.URL = server.URL
	return target
}

// Set changes how paths behave.
func (t *Target) Set(mode Mode, paths ...string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, path := range paths {
		t.modes[path] = mode
	}
}

// Requests counts the requests for a path.
func (t *Target) Requests(path string) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.requests[path]
}

// Orders counts the real orders.
func (t *Target) Orders() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.orders
}

func (t *Target) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	t.mu.Lock()
	mode := t.modes[r.URL.Path]
	t.requests[r.URL.Path]++
	if mode == PlacesOrders || r.Method == http.MethodPost && r.Header.Get("X-Dry-Run") != "true" {
		mode = PlacesOrders
		t.orders++
	}
	t.mu.Unlock()

	w.Header().Set("Content-Type", "application/json")
	switch mode {
	case Up:
		_, _ = io.WriteString(w, `{"status":"UP","dry_run":true,"total":19.99}`)
	case PlacesOrders:
		_, _ = io.WriteString(w, `{"order":1,"total":19.99}`)
	case Broken:
		http.Error(w, "<script>alert(1)</script> db-7.internal says no to "+r.URL.RawQuery, http.StatusServiceUnavailable)
	case Hangs:
		<-r.Context().Done()
	case Drops:
		panic(http.ErrAbortHandler)
	}
}
