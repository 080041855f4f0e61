package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/testkit/probetest"
)

func TestSignalsAreKeptAcrossARestart(t *testing.T) {
	t.Parallel()
	var isDown atomic.Bool
	metrics := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if isDown.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = fmt.Fprintln(w, "jobs_queued 900.5")
	}))
	defer metrics.Close()
	p := probetest.New(t, fmt.Sprintf(`
services: [{name: shop, signals: [{name: queued jobs, urls: %q, metric: jobs_queued, above: 1000, every: 1s}]}]
journeys: [{name: shop, every: 200ms, steps: [{url: %q}]}]
`, metrics.URL, probetest.NewTarget(t).URL)).Start()
	signals := func() []apijson.Signal { return probetest.Get[apijson.History](p, "/services/shop/history").Signals }
	probetest.Eventually(t, "a reading", func() bool { return len(signals()) > 0 })
	first := signals()[0].Points[0]
	p.Stop()
	isDown.Store(true)
	p.Start()
	isFirst := func(point apijson.Point) bool { return point.At.Equal(first.At) && point.Value == 900.5 }
	if after := signals(); len(after) != 1 || !slices.ContainsFunc(after[0].Points, isFirst) {
		t.Errorf("%+v is not among %+v", first, after)
	}
	if page := p.Text("/service?name=shop&range=7d"); !strings.Contains(page, "hourly highs, up to 900; no current reading") {
		t.Errorf("the page lacks the signal: %s", page)
	}
}
