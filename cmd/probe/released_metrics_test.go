package main

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/probe/probe/internal/testkit/probetest"
)

// Many metrics are absent until something happens. A new one of that kind needs its cause here, or it is not recorded.
const everyMetricConfig = `
location: here
defaults: {base_url: %[1]q, every: 200ms, timeout: 5s}
notifiers: [{name: hook, webhook: {url: "%[1]s/hook"}}]
services:
  - name: shop
    slo: {target: 99%%}
    readiness: {http: {urls: ["%[1]s/ready"], every: 100ms, timeout: 5s}}
journeys:
  - {name: secure, service: shop, tls: {ca: "${file:ca.pem}"}, steps: [{url: %[2]q}]}
  - {name: overlaps, timeout: 1s, steps: [{url: /hangs}]}
  - name: quarantined
    steps: [{method: POST, url: /careless, dry_run: {header: {X-Dry-Run: "true"}, proof: json.dry_run == true}}]
`

func TestReleasedMetricsKeepTheirTypesAndLabels(t *testing.T) {
	t.Parallel()
	list := readReleasedList(t, "metrics")
	target := probetest.NewTarget(t)
	target.Set(probetest.Hangs, "/hangs")
	target.Set(probetest.PlacesOrders, "/careless")
	secure := httptest.NewTLSServer(target)
	t.Cleanup(secure.Close)
	p := probetest.New(t, fmt.Sprintf(everyMetricConfig, target.URL, secure.URL))
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})
	probetest.Must(t, os.WriteFile(filepath.Join(p.Folder, "ca.pem"), ca, 0o600))
	p.Start("--shard", "0/1")
	p.Call(http.MethodPost, "/api/v1/silences", `{"service": "shop", "duration": "1h", "reason": "a test"}`, http.StatusCreated)
	p.Call(http.MethodPost, "/api/v1/journeys/secure/run", "", http.StatusAccepted)
	p.AwaitRuns("overlaps", 2)

	// This is not probetest.Eventually, so that the failure names what is missing.
	deadline := time.Now().Add(probetest.Patience)
	offered := describeMetrics(t, p.Text("/metrics"))
	for len(list.missingFrom(offered)) > 0 && time.Now().Before(deadline) {
		time.Sleep(100 * time.Millisecond)
		offered = describeMetrics(t, p.Text("/metrics"))
	}
	list.check(t, offered)
}

var (
	// The values of these labels are probe's own words, and every scrape has all of them.
	enumeratedLabels = []string{"error", "kind", "outcome", "part", "state", "verdict"}
	// One metric stands for each of client_golang's collectors, whose others vary with the system and with Go.
	collectorMetrics = []string{"go_goroutines", "process_cpu_seconds_total"}
)

func describeMetrics(t *testing.T, scrape string) []string {
	t.Helper()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(scrape))
	probetest.Must(t, err)
	var lines []string
	for name, family := range families {
		if !strings.HasPrefix(name, "probe_") && !slices.Contains(collectorMetrics, name) {
			continue
		}
		lines = append(lines, name+" is a "+strings.ToLower(family.GetType().String()))
		for _, series := range family.GetMetric() {
			for _, label := range series.GetLabel() {
				line := name + " has " + label.GetName()
				if slices.Contains(enumeratedLabels, label.GetName()) {
					line += "=" + label.GetValue()
				}
				lines = append(lines, line)
			}
			for _, bucket := range series.GetHistogram().GetBucket() {
				lines = append(lines, fmt.Sprintf("%s has le=%g", name, bucket.GetUpperBound()))
			}
		}
	}
	return lines
}
