//go:build e2e

package e2e

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/probe/probe/internal/testkit/probetest"
)

var soakFor = flag.Duration("soak", time.Minute, "how long the soak lasts")

// soakConfig changes with every round: journeys come and go, and so do a notifier and a control.
func soakConfig(target, other string, round int) string {
	config := fmt.Sprintf(`
defaults: {base_url: %[1]q, every: 500ms, timeout: 30s}
controls: ["%[1]s/control-%[3]d"]
heartbeat: {url: %[1]s/beat, every: 200ms}
notifiers: [{name: steady, webhook: {url: %[2]s/hook}}, {name: passing-%[3]d, webhook: {url: %[2]s/hook}}]
services:
  - name: shop
    public: true
    slo: {target: 99%%}
    readiness: {http: {urls: ["%[1]s/ready", "%[1]s/ready"], every: 200ms, timeout: 20s}}
    signals: [{name: jobs, urls: %[2]q, metric: jobs, above: 5, every: 1s}]
journeys:
  - {name: flap, every: 200ms, alert: {consecutive: 1}, steps: [{url: /flap}]}
  - {name: buy, service: shop, steps: [{method: POST, url: /buy, dry_run: {header: {X-Dry-Run: "true"}, proof: json.dry_run == true}}]}
`, target, other, round%4)
	for i := range 30 {
		config += fmt.Sprintf("  - {name: j%d, service: shop, connections: %s, steps: [{url: /, expect: ['json.total > 0']}]}\n",
			(i+round)%60, []string{"new", "reuse"}[i%2])
	}
	return config
}

func testSoak(t *testing.T) {
	target := probetest.NewTarget(t)
	var notified atomic.Int32
	jobs := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "jobs 1\n")
		if r.URL.Path == "/hook" {
			notified.Add(1)
		}
	}))
	t.Cleanup(jobs.Close)
	p := probetest.New(t, soakConfig(target.URL, jobs.URL, 0))
	p.Env = append(p.Env, "GOGC=") // probe paces the collector itself, as it does for users
	p.Start()
	series := func(name string) func(string) float64 {
		return func(metrics string) float64 { return sumOf(t, metrics, name) }
	}
	// The collector aims for what was live at its last run, plus the headroom that probe has chosen. That leaves garbage out.
	liveHeap := func(metrics string) float64 {
		return sumOf(t, metrics, "go_memstats_next_gc_bytes") / (1 + sumOf(t, metrics, "go_gc_gogc_percent")/100)
	}
	gauges := []struct {
		name    string
		read    func(metrics string) float64
		slack   float64
		samples []float64
	}{
		{name: "goroutines", read: series("go_goroutines"), slack: 15},
		{name: "open files", read: series("process_open_fds"), slack: 10},
		{name: "the live heap", read: liveHeap, slack: 1 << 20},
		{name: "resident memory", read: series("process_resident_memory_bytes"), slack: 10 << 20},
	}

	rounds := 0
	for end := time.Now().Add(*soakFor); time.Now().Before(end); rounds++ {
		target.Set([]probetest.Mode{probetest.Up, probetest.Broken}[rounds/2%2], "/flap")
		// probe also watches the file, and must never see half of it.
		next := filepath.Join(p.Folder, "next")
		text := soakConfig(target.URL, jobs.URL, rounds) + "listen: {admin: '127.0.0.1:0', public: '127.0.0.1:0'}"
		probetest.Must(t, os.WriteFile(next, []byte(text), 0o600))
		probetest.Must(t, os.Rename(next, filepath.Join(p.Folder, "probe.yaml")))
		p.Call(http.MethodPost, "/api/v1/reload", "", http.StatusOK)
		time.Sleep(400 * time.Millisecond)
		p.Text("/")
		probetest.Fetch(t, http.MethodGet, p.Public, "")
		metrics := p.Text("/metrics")
		for i := range gauges {
			gauges[i].samples = append(gauges[i].samples, gauges[i].read(metrics))
		}
	}
	// A collection in mid-reload finds two configs alive, so a median would jump between two levels.
	mean := func(samples []float64) (sum float64) {
		for _, sample := range samples {
			sum += sample / float64(len(samples))
		}
		return sum
	}
	for _, g := range gauges {
		// The first quarter fills the caches.
		early, middle, late := mean(g.samples[rounds/4:rounds/2]), mean(g.samples[rounds/2:rounds*3/4]), mean(g.samples[rounds*3/4:])
		t.Logf("%s: %.0f in the second quarter, %.0f in the third, %.0f in the last", g.name, early, middle, late)
		// A leak goes on growing. A busy moment on the machine can make one step, as a bounded buffer fills.
		if middle > early+g.slack/2 && late > middle+g.slack/2 {
			t.Errorf("%s grows: %v", g.name, g.samples)
		}
	}
	t.Logf("%d reloads, %d runs", rounds, target.Requests("/"))
	p.Stop()
	if rounds < 40 || notified.Load() < 10 || target.Orders() > 0 || strings.Contains(p.Log.String(), "level=ERROR") {
		t.Errorf("%d reloads, %d notifications, %d orders, or an error in the log", rounds, notified.Load(), target.Orders())
	}
}
