package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/testkit/grpctest"
	"github.com/probe/probe/internal/testkit/probetest"
)

// heldAnswers keeps each answer back until it is opened.
type heldAnswers struct {
	arrived atomic.Int32
	opened  chan struct{}
}

func (h *heldAnswers) wait() {
	h.arrived.Add(1)
	select {
	case <-h.opened:
	case <-time.After(probetest.Patience):
	}
}

func (h *heldAnswers) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	h.wait()
	w.WriteHeader(http.StatusCreated)
	_, _ = io.WriteString(w, `{"order":1}`)
}

func TestAnswersThatCameDuringAPauseAreJudgedOrDropped(t *testing.T) {
	t.Parallel()
	const timeout = 6 * time.Second
	held := &heldAnswers{opened: make(chan struct{})}
	plain, secure, multiplexed := httptest.NewServer(held), httptest.NewTLSServer(held), httptest.NewUnstartedServer(held)
	multiplexed.EnableHTTP2 = true
	multiplexed.StartTLS()
	shop := grpctest.Start(t, "v1")
	shop.IgnoresMarker.Store(true)
	shop.BeforeAnswer.Store(new(held.wait))

	const dryRun = `dry_run: {header: {X-Dry-Run: "true"}, proof: json.dry_run == true}`
	// The first runs are spread out, so the read may wait for seconds before the pause. That must not make it slow.
	config := fmt.Sprintf("defaults: {every: 1h, timeout: %s, slow: 5s, tls: {insecure: true}}\njourneys:\n", timeout)
	for name, server := range map[string]*httptest.Server{"plain": plain, "secure": secure, "multiplexed": multiplexed} {
		t.Cleanup(server.Close)
		config += fmt.Sprintf("  - {name: %s, steps: [{method: POST, url: %q, %s}]}\n", name, server.URL, dryRun)
	}
	config += fmt.Sprintf("  - {name: grpc, steps: [{grpc: {address: %q, plaintext: true, method: shop.v1.Shop/Checkout}, %s}]}\n",
		shop.Address, dryRun)
	config += fmt.Sprintf("  - {name: read, steps: [{url: %q}]}\n", plain.URL)
	p := probetest.New(t, config).Start()

	probetest.Eventually(t, "every request", func() bool { return held.arrived.Load() == 5 })
	p.Signal(syscall.SIGSTOP)
	time.Sleep(time.Second) // for the signal to take hold: another process has no virtual time
	close(held.opened)
	time.Sleep(timeout)
	p.Signal(syscall.SIGCONT)

	probetest.Eventually(t, "four quarantines and a dropped run", func() bool {
		metrics := p.Text("/metrics")
		return strings.Count(metrics, "\nprobe_journey_quarantined{") == 4 &&
			strings.Contains(metrics, `probe_journey_runs_dropped_total{journey="read",reason="cpu",service="read"} 1`)
	})
	for _, incident := range p.Incidents() {
		if incident.Kind != alerting.Safety {
			t.Errorf("one pause opened %+v", incident)
		}
	}
}
