package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
)

// floor is the least that a Go program can do for the same checks: send, read, compare, and store nothing.
// It runs inside the benchmark's own large binary, so only its CPU is a floor, and not its memory.
var floor = contender{name: "bare net/http", stores: "nothing", stateless: true, start: startFloor}

func startFloor(t *trial) (err error) {
	t.finish = func(r *result) error {
		if _, err := t.stop(); err != nil {
			return err
		}
		return json.Unmarshal([]byte(jsonLine.FindString(t.process.printed())), &r.outcomes)
	}
	t.process, err = t.launchRole(role{Floor: true, Load: t.load, Site: t.site})
	return err
}

// runFloor runs the journeys until ctx ends, and then writes their outcomes to out.
func runFloor(ctx context.Context, l load, s site, out io.Writer) error {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(s.CA))
	shared := newTransport(roots)
	shared.DisableKeepAlives = !l.Reuse
	shared.MaxIdleConnsPerHost = l.Journeys
	var passed, runs atomic.Int64
	l.pace(ctx, 2*l.Journeys, func(journey int) {
		runCtx, cancel := context.WithTimeout(ctx, l.timeout())
		defer cancel()
		var ok bool
		if l.Checkout {
			ok = checkOut(runCtx, roots, s.baseURL(l, journey))
		} else {
			ok = call(runCtx, shared, s.priceURL(l, journey), "", http.Header{}).Price > 0
		}
		if ok {
			passed.Add(1)
		}
		if ok || ctx.Err() == nil {
			runs.Add(1)
		}
	})
	return json.NewEncoder(out).Encode(outcomes{Passed: passed.Load(), Runs: runs.Load()})
}

func newTransport(roots *x509.CertPool) *http.Transport {
	return &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}, ForceAttemptHTTP2: true}
}

// checkOut makes the three steps over one new connection.
func checkOut(ctx context.Context, roots *x509.CertPool, base string) bool {
	transport := newTransport(roots)
	defer transport.CloseIdleConnections()
	bearer := []string{"Bearer " + call(ctx, transport, base+"/login", `{"user":"probe"}`, http.Header{}).Token}
	if call(ctx, transport, base+"/product", "", http.Header{"Authorization": bearer}).Price <= 0 {
		return false
	}
	header := http.Header{"Authorization": bearer, "X-Dry-Run": {"true"}}
	order := call(ctx, transport, base+"/checkout", `{"sku":"A1","quantity":1}`, header)
	return order.DryRun && order.Price > 0
}

type answer struct {
	Price  float64 `json:"price"`
	Token  string  `json:"token"`
	DryRun bool    `json:"dry_run"`
}

// call posts a body, or gets if there is none. Any failure gives an empty answer.
func call(ctx context.Context, transport *http.Transport, url, body string, header http.Header) (a answer) {
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
		header.Set("Content-Type", "application/json")
	}
	req, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return answer{}
	}
	req.Header = header
	res, err := transport.RoundTrip(req)
	if err != nil {
		return answer{}
	}
	defer func() { _ = res.Body.Close() }()
	text, err := io.ReadAll(res.Body)
	if err != nil || res.StatusCode != http.StatusOK || json.Unmarshal(text, &a) != nil {
		return answer{}
	}
	return a
}
