package shop

import (
	"fmt"
	"io"
	"net/http"
	"strings"
)

const readinessPath = "/actuator/health/readiness"

// Pod is one checkout instance. Like a Spring Boot service, it answers for its health on a port of its own, which
// its request threads have no part in.
type Pod struct {
	Name string
	// URL serves customers; ReadinessURL is on the management port.
	URL, ReadinessURL string

	shop    *Shop
	workers chan struct{}
}

func (s *Shop) newPod(index int) *Pod {
	p := &Pod{Name: fmt.Sprint("checkout-", index), shop: s, workers: make(chan struct{}, Workers)}
	p.URL = s.serve(p.serveCustomer)
	p.ReadinessURL = s.serve(p.serveManagement) + readinessPath
	return p
}

// Busy is how many request threads are in use.
func (p *Pod) Busy() int { return len(p.workers) }

func (p *Pod) ready() bool { return true }

func writeHealth(w http.ResponseWriter, up bool) {
	if up {
		writeJSON(w, http.StatusOK, `{"status":"UP"}`)
	} else {
		writeJSON(w, http.StatusServiceUnavailable, `{"status":"OUT_OF_SERVICE"}`)
	}
}

func (p *Pod) serveManagement(w http.ResponseWriter, _ *http.Request) { writeHealth(w, p.ready()) }

// serveCustomer queues for a thread for as long as the client waits, which bounds the queue.
func (p *Pod) serveCustomer(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body) // only then does the server notice a client that leaves
	select {
	case p.workers <- struct{}{}:
		defer func() { <-p.workers }()
	case <-r.Context().Done():
		return
	}
	if r.Method != http.MethodPost || r.URL.Path != "/checkout" {
		http.NotFound(w, r)
		return
	}
	p.checkout(w, r)
}

// checkout keeps its thread until pricing answers, even if the customer has long gone.
func (p *Pod) checkout(w http.ResponseWriter, r *http.Request) {
	s := p.shop
	if _, err := s.call(s.ctx, PricingTimeout, http.MethodGet, s.pricingURL+"/quote", nil, nil); err != nil {
		writeJSON(w, http.StatusServiceUnavailable, `{"error":"pricing is unavailable"}`)
		return
	}
	switch {
	case r.Header.Get("X-Dry-Run") == "true":
		s.dryRuns.Add(1)
		writeJSON(w, http.StatusOK, `{"dry_run":true,"total":19.99}`)
	case strings.HasPrefix(r.UserAgent(), "probe/"):
		writeJSON(w, http.StatusCreated, `{"order":%d,"total":19.99}`, s.probeOrders.Add(1))
	default:
		writeJSON(w, http.StatusCreated, `{"order":%d,"total":19.99}`, s.customerOrders.Add(1))
	}
}
