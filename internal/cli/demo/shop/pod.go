package shop

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"
)

const readinessPath = "/actuator/health/readiness"

// Pod is one checkout instance. Like a Spring Boot service, it answers for its health on a port of its own, which
// its request threads have no part in.
type Pod struct {
	Name, Version, Node string
	// URL serves customers; ReadinessURL and MetricsURL are on the management port.
	URL, ReadinessURL, MetricsURL string

	shop              *Shop
	workers, bulkhead chan struct{}
	// patience is how long its readiness check takes to give up on the datastore. The pods' checks are out of step.
	patience time.Duration

	mu           sync.Mutex
	stuckSince   time.Time
	quotes       int
	quoteSeconds float64
}

func (s *Shop) newPod(index int) *Pod {
	p := &Pod{
		Name:     fmt.Sprint("checkout-", index),
		Version:  []string{"1.4", "1.5", "1.5"}[index],
		Node:     []string{"node-a", "node-b", "node-a"}[index],
		shop:     s,
		workers:  make(chan struct{}, Workers),
		bulkhead: make(chan struct{}, Bulkhead),
		patience: Deadline + time.Duration(index+1)*time.Second,
	}
	p.URL = s.serve(p.serveCustomer, nil)
	management := s.serve(p.serveManagement, nil)
	p.ReadinessURL = management + readinessPath
	p.MetricsURL = management + "/actuator/prometheus"
	return p
}

// ready depends on the datastore, which is the mistake that lets a fleet remove itself.
func (p *Pod) ready() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.stuckSince.IsZero() || time.Since(p.stuckSince) < p.patience
}

func writeHealth(w http.ResponseWriter, up bool) {
	if up {
		writeJSON(w, http.StatusOK, `{"status":"UP"}`)
	} else {
		writeJSON(w, http.StatusServiceUnavailable, `{"status":"OUT_OF_SERVICE"}`)
	}
}

func (p *Pod) serveManagement(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == readinessPath {
		writeHealth(w, p.ready())
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	// The shop has no database and shares its processor with probe, so those two are modelled on the thread count.
	busy := len(p.workers)
	_, _ = fmt.Fprintf(w, `tomcat_threads_busy_threads{name="http",} %d
tomcat_threads_config_max_threads{name="http",} %d
http_client_requests_seconds_sum{client_name="pricing",} %f
http_client_requests_seconds_count{client_name="pricing",} %d
hikaricp_connections_active{pool="orders",} %d
hikaricp_connections_max{pool="orders",} 10
process_cpu_usage %.2f
resilience4j_circuitbreaker_state{name="pricing",state="open",} 0
`, busy, Workers, p.quoteSeconds, p.quotes, 1+busy/10, 0.21+0.01*float64(busy))
	if p.shop.conditions.Load().Fixed {
		_, _ = fmt.Fprintf(w, `resilience4j_bulkhead_available_concurrent_calls{name="pricing",} %d
resilience4j_bulkhead_max_allowed_concurrent_calls{name="pricing",} %d
`, Bulkhead-len(p.bulkhead), Bulkhead)
	}
}

// serveCustomer queues for a thread for as long as the client waits, which bounds the queue.
func (p *Pod) serveCustomer(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body) // only then does the server notice a client that leaves
	select {
	case p.workers <- struct{}{}:
		defer func() { <-p.workers }()
	case <-r.Context().Done():
		return
	}
	c := p.shop.conditions.Load()
	if c.Canary {
		w.Header().Set("X-Version", p.Version) // the rollout turns this on, to compare the releases
	}
	switch {
	case r.Method != http.MethodPost || r.URL.Path != "/checkout":
		http.NotFound(w, r)
	case slices.Contains(c.Broken, p.Name) || slices.Contains(c.Broken, p.Version):
		writeJSON(w, http.StatusInternalServerError, `{"error":"internal error"}`)
	case c.DatabaseDown:
		writeJSON(w, http.StatusInternalServerError, `{"error":{"message":"connect ECONNREFUSED 10.0.3.17:5432"}}`)
	case !p.readCart() || !p.quote(c.Fixed):
		writeJSON(w, http.StatusServiceUnavailable, `{"error":"pricing is unavailable"}`)
	default:
		p.order(w, r, c)
	}
}

// readCart has no timeout.
func (p *Pod) readCart() bool {
	for {
		stuck := p.shop.conditions.Load().DatastoreStuck
		p.mu.Lock()
		if !stuck {
			p.stuckSince = time.Time{}
		} else if p.stuckSince.IsZero() {
			p.stuckSince = time.Now()
		}
		p.mu.Unlock()
		if !stuck || !sleep(p.shop.ctx, 100*time.Millisecond) {
			return !stuck
		}
	}
}

// quote keeps its thread until pricing answers, even if the customer has long gone.
func (p *Pod) quote(fixed bool) bool {
	timeout := PricingTimeout
	if fixed {
		select {
		case p.bulkhead <- struct{}{}:
			defer func() { <-p.bulkhead }()
		default:
			return false
		}
		timeout = FixedTimeout
	}
	start := time.Now()
	_, err := p.shop.call(p.shop.ctx, timeout, http.MethodGet, p.shop.pricingURL+"/quote", nil, nil)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.quotes++
	p.quoteSeconds += time.Since(start).Seconds()
	return err == nil
}

func (p *Pod) order(w http.ResponseWriter, r *http.Request, c *Conditions) {
	total := 19.99
	if c.WrongPrice {
		total = 0
	}
	s := p.shop
	switch {
	case r.Header.Get("X-Dry-Run") == "true" && !c.IgnoresDryRun:
		s.dryRuns.Add(1)
		writeJSON(w, http.StatusOK, `{"dry_run":true,"total":%v}`, total)
	case isFromProbe(r):
		writeJSON(w, http.StatusCreated, `{"order":%d,"total":%v}`, s.probeOrders.Add(1), total)
	default:
		writeJSON(w, http.StatusCreated, `{"order":%d,"total":%v}`, s.customerOrders.Add(1), total)
	}
}
