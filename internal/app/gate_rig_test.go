package app

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/host"
	"github.com/probe/probe/internal/testkit/memnet"
	"github.com/probe/probe/internal/testkit/probetest"
)

// The servers of a rollout, which exist only in memory.
const (
	ingress   = "192.0.2.1:80"
	canaryPod = "192.0.2.9:8080"
	otherHost = "192.0.2.50:80"
)

const rolloutConfig = `
listen: {admin: off, public: off}
services:
  - {name: checkout, public: true, slo: {target: 99%}, gate: {addresses: ["192.0.2.9:8080"]}}
journeys:
  - name: order
    service: checkout
    every: 1h
    allow_origins: ["http://192.0.2.50"]
    steps:
      - {name: price, url: "http://192.0.2.1/price"}
      - name: pay
        method: POST
        url: http://192.0.2.1/checkout
        dry_run: {header: {X-Dry-Run: "true"}, proof: json.dry_run == true}
`

var atCanary = apijson.GateRequest{Service: "checkout", Address: canaryPod}

// rollout is a whole probe in virtual time, before servers that can be changed one by one.
type rollout struct {
	*Monitor
	t *testing.T

	mu sync.Mutex
	// servers has those that are not sound. One that is nil refuses connections.
	servers  map[string]http.HandlerFunc
	requests map[string][]time.Time // by address and path
}

func watchRollout(t *testing.T, yaml string, test func(*testing.T, *rollout)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rollout{t: t, servers: map[string]http.HandlerFunc{}, requests: map[string][]time.Time{}}
		c, err := config.Parse("probe.yaml", []byte(yaml), func(string) (string, bool) { return "", false })
		probetest.Must(t, err)
		c.Storage.Path = filepath.Join(t.TempDir(), "probe.db")
		ctx := host.With(t.Context(), host.New(host.Machine{Descriptors: 1024, Dial: r.dial}))
		r.Monitor, err = Start(ctx, c, slog.New(slog.DiscardHandler))
		probetest.Must(t, err)
		defer func() {
			probetest.Must(t, r.Stop(t.Context()))
			time.Sleep(time.Minute) // for the servers that hang
		}()
		time.Sleep(time.Minute) // the first scheduled run proves the dry run
		clear(r.requests)
		test(t, r)
	})
}

func (r *rollout) dial(_ context.Context, _, address string) (net.Conn, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	server, isSet := r.servers[address]
	if !isSet {
		server = soundShop
	}
	if server == nil {
		return nil, fmt.Errorf("dial %s: connection refused", address)
	}
	return memnet.Connect(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		_, _ = io.Copy(io.Discard, req.Body)
		r.mu.Lock()
		r.requests[address+req.URL.Path] = append(r.requests[address+req.URL.Path], time.Now())
		r.mu.Unlock()
		time.Sleep(10 * time.Millisecond)
		server(w, req)
	})), nil
}

func (r *rollout) set(address string, server http.HandlerFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.servers[address] = server
}

func (r *rollout) sent(addressAndPath string) []time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.requests[addressAndPath]
}

func (r *rollout) expect(request apijson.GateRequest, verdict apijson.GateVerdict, reason string) apijson.GateAnswer {
	r.t.Helper()
	answer, err := r.AskGate(r.t.Context(), request, "a test")
	if err != nil || answer.Verdict != verdict || !strings.Contains(answer.Reason, reason) {
		r.t.Fatalf("want %s and %q, got %s: %s (%v)", verdict, reason, answer.Verdict, answer.Reason, err)
	}
	return answer
}

func soundShop(w http.ResponseWriter, _ *http.Request) {
	_, _ = io.WriteString(w, `{"dry_run":true,"count":0}`)
}

// except is a sound shop but for one path.
func except(path string, there http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == path {
			there(w, r)
		} else {
			soundShop(w, r)
		}
	}
}

func failing(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) }

func ordering(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"order":1}`) }

func slowBy(delay time.Duration) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(delay)
		soundShop(w, r)
	}
}
