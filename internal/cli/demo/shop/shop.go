// Package shop is a small shop to break: three checkout pods behind an ingress, a pricing service, and customers.
// Everything listens on loopback, and talks over real sockets.
package shop

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// The shop's limits. Its faults follow from these, and are not scripted.
const (
	Deadline       = 2 * time.Second // the ingress gives up
	PricingTimeout = 6 * time.Second // a pod gives up on pricing
	Workers        = 20              // request threads in each pod
	CustomerRate   = 40              // checkouts a second
	FixedTimeout   = 1500 * time.Millisecond
	Bulkhead       = Workers / 4
	UsualPricing   = 80 * time.Millisecond
)

// Conditions is what is wrong with the shop. The zero value is a healthy shop.
type Conditions struct {
	// PricingDelay replaces UsualPricing.
	PricingDelay time.Duration
	// Fixed gives the call to pricing FixedTimeout and a Bulkhead.
	Fixed bool
	// Broken names the pods, or versions, that answer 500.
	Broken []string
	// Canary sends half of the checkouts to a broken release, which is none of the Pods.
	Canary bool
	// ChallengesBots puts a firewall before checkout, which lets only customers through.
	ChallengesBots bool
	// BundleBroken cuts the storefront's script short.
	BundleBroken bool
	// BrokenRegion is IngressBroken for the requests with this X-Region alone.
	BrokenRegion string

	DatastoreStuck, DatabaseDown, IngressBroken, WrongPrice, CertificateExpired, IgnoresDryRun bool
}

// Shop is a running shop.
type Shop struct {
	// URL is the ingress. PricingReadiness is the pricing service's readiness endpoint.
	URL, PricingReadiness string
	// CA is the PEM that makes the ingress trusted.
	CA   string
	Pods []*Pod

	pricingURL, canaryURL string
	conditions            atomic.Pointer[Conditions]
	client                *http.Client

	// Orders placed by customers and by probe, and dry runs answered.
	customerOrders, probeOrders, dryRuns atomic.Int64

	ctx     context.Context
	cancel  context.CancelFunc
	servers []*http.Server
	running sync.WaitGroup
	err     error // of listening
}

// Start opens the shop and sends customers to it. Call Close when done.
func Start(ctx context.Context) (*Shop, error) {
	trust := &tls.Config{MinVersion: tls.VersionTLS13}
	s := &Shop{client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 128, TLSClientConfig: trust}}}
	s.ctx, s.cancel = context.WithCancel(context.WithoutCancel(ctx))
	s.Set(Conditions{})
	s.pricingURL = s.serve(s.pricing, nil)
	s.PricingReadiness = s.serve(func(w http.ResponseWriter, _ *http.Request) { writeHealth(w, true) }, nil) + readinessPath
	s.canaryURL = s.serve(canary, nil)
	for i := range 3 {
		s.Pods = append(s.Pods, s.newPod(i))
	}
	s.URL = s.serve(s.ingress, s.ingressTLS(trust))
	if s.err != nil {
		s.Close()
		return nil, fmt.Errorf("start the demo shop: %w", s.err)
	}
	s.running.Go(s.sendCustomers)
	return s, nil
}

func (s *Shop) serve(handler http.HandlerFunc, secure *tls.Config) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		s.err = errors.Join(s.err, err)
		return ""
	}
	scheme := "http://"
	if secure != nil {
		scheme = "https://"
		listener = tls.NewListener(listener, secure)
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 5 * time.Second, ErrorLog: log.New(io.Discard, "", 0)}
	s.servers = append(s.servers, server)
	s.running.Go(func() { _ = server.Serve(listener) }) // it ends with Close
	return scheme + listener.Addr().String()
}

// Close stops the shop.
func (s *Shop) Close() {
	s.cancel()
	for _, server := range s.servers {
		_ = server.Close()
	}
	s.running.Wait()
	s.client.CloseIdleConnections()
}

// Set changes the conditions.
func (s *Shop) Set(c Conditions) { s.conditions.Store(&c) }

// Orders counts the real orders of customers and of probe, and probe's dry runs.
func (s *Shop) Orders() (customers, probe, dryRuns int64) {
	return s.customerOrders.Load(), s.probeOrders.Load(), s.dryRuns.Load()
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func writeJSON(w http.ResponseWriter, status int, format string, args ...any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, format, args...)
}

// pricing answers list prices from a cache, and has to work for a quote.
func (s *Shop) pricing(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/price" || sleep(r.Context(), max(UsualPricing, s.conditions.Load().PricingDelay)) {
		writeJSON(w, http.StatusOK, `{"sku":"A1","price":19.99}`)
	}
}

// canary is a release that fails every checkout.
func canary(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("X-Version", "1.6")
	writeJSON(w, http.StatusInternalServerError, `{"error":"internal error"}`)
}

func isFromProbe(r *http.Request) bool { return r.Header.Get("X-Synthetic") == "probe" }

// sendCustomers does not wait for answers, because real customers do not wait for each other.
func (s *Shop) sendCustomers() {
	ticker := time.NewTicker(time.Second / CustomerRate)
	defer ticker.Stop()
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-ticker.C:
		}
		s.running.Go(func() {
			_, _ = s.call(s.ctx, 2*Deadline, http.MethodPost, s.URL+"/checkout", nil, strings.NewReader(`{"sku":"A1","quantity":1}`))
		})
	}
}

type answer struct {
	status int
	header http.Header
	body   []byte
}

func (s *Shop) call(ctx context.Context, timeout time.Duration, method, url string, header http.Header, body io.Reader) (answer, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, url, body)
	if err != nil {
		return answer{}, err
	}
	if header != nil {
		req.Header = header.Clone()
	}
	res, err := s.client.Do(req)
	if err != nil {
		return answer{}, err
	}
	defer func() { _ = res.Body.Close() }()
	content, err := io.ReadAll(res.Body)
	return answer{res.StatusCode, res.Header, content}, err
}
