package web

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/web/internal/public"
	"github.com/probe/probe/web/internal/publish"
	"github.com/probe/probe/web/internal/statuspage"
)

// world stands in for the monitor and its history where a test needs a state or a past that takes long to bring about.
// The tests of cmd/probe and e2e use the real ones.
type world struct {
	Monitor
	History
	status atomic.Pointer[alerting.ServiceStatus]
	days   []alerting.Rollup
	stuck  bool
	reads  atomic.Int64
}

func (w *world) Service(string) (alerting.ServiceStatus, bool) {
	w.reads.Add(1)
	return *w.status.Load(), true
}
func (w *world) OpenIncidents() []alerting.Incident { return nil }
func (w *world) Bulletins() []alerting.Bulletin     { return nil }

func (w *world) Incidents(context.Context, alerting.IncidentQuery) ([]alerting.Incident, error) {
	return nil, nil
}

func (w *world) Rollups(ctx context.Context, _ alerting.RollupQuery) ([]alerting.Rollup, error) {
	w.reads.Add(1)
	if w.stuck {
		<-ctx.Done()
	}
	return w.days, ctx.Err()
}

func (w *world) set(verdict alerting.Verdict, impact alerting.Impact) *world {
	w.status.Store(&alerting.ServiceStatus{Verdict: verdict, Impact: impact, Journeys: []alerting.JourneyStatus{{Verdict: verdict}}})
	return w
}

func siteOf(components int) Site {
	site := Site{Title: "Shop"}
	for i := range components {
		site.Components = append(site.Components, Component{Service: strconv.Itoa(i), Name: "Part " + strconv.Itoa(i)})
	}
	return site
}

func pageFor(w *world, components int) *StatusPage {
	return NewStatusPage(StatusOptions{Site: siteOf(components), Monitor: w, History: w})
}

func get(handler http.Handler, path string, headers ...string) *httptest.ResponseRecorder {
	req := httptest.NewRequest(http.MethodGet, path, nil)
	answer := httptest.NewRecorder()
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	handler.ServeHTTP(answer, req)
	return answer
}

func TestPublicStateComesFromJourneysAndMissingDataIsNeverOperational(t *testing.T) {
	for _, c := range []struct {
		verdict              alerting.Verdict
		impact               alerting.Impact
		page, api, indicator string
	}{
		{alerting.Healthy, "", "All systems operational", "operational", "none"},
		{alerting.AtRisk, "", "All systems operational", "operational", "none"},
		{alerting.NoData, "", "no recent data", "degraded_performance", "minor"},
		{alerting.Degraded, alerting.Slowness, "Some systems are slow", "degraded_performance", "minor"},
		{alerting.Down, alerting.PartialOutage, "Partial outage", "partial_outage", "major"},
		{alerting.ReadyButFailing, alerting.MajorOutage, "Major outage", "major_outage", "critical"},
	} {
		page := pageFor((&world{}).set(c.verdict, c.impact), 1)
		summary := get(page, "/api/v2/summary.json").Body.String()
		if !strings.Contains(get(page, "/").Body.String(), c.page+"</title>") ||
			!strings.Contains(summary, `"status":"`+c.api) ||
			!strings.Contains(summary, `"indicator":"`+c.indicator) ||
			!strings.Contains(summary, `"incidents":[],"scheduled_maintenances":[]`) {
			t.Errorf("%s: %s", c.verdict, summary)
		}
	}
}

func TestVisitsReadNothingAndAStuckDiskHidesNoOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := (&world{stuck: true}).set(alerting.Healthy, "")
		page := pageFor(w, 3)
		go page.Run(t.Context())
		time.Sleep(1500 * time.Millisecond)
		before := w.reads.Load()
		first := get(page, "/", "Accept-Encoding", "br, gzip")
		tag := first.Header().Get("ETag")
		unzipped, err := gzip.NewReader(first.Body)
		if err != nil {
			t.Fatal(err)
		}
		text, _ := io.ReadAll(unzipped)
		plain := get(page, "/", "Accept-Encoding", "gzip;q=0").Body.Bytes()
		if !bytes.Equal(text, plain) || w.reads.Load() != before {
			t.Error("the two encodings differ, or a visit read something")
		}

		time.Sleep(time.Minute)
		if got := get(page, "/", "Accept-Encoding", "gzip", "If-None-Match", "W/"+tag).Code; got != http.StatusNotModified {
			t.Errorf("an unchanged page gave %d", got)
		}
		w.set(alerting.Down, alerting.MajorOutage)
		time.Sleep(time.Second)
		if got := get(page, "/", "If-None-Match", tag); !strings.Contains(got.Body.String(), "Major outage</title>") {
			t.Errorf("a second into the outage, the page gave %d", got.Code)
		}
	})
}

func BenchmarkStatusPageOfAHundredComponents(b *testing.B) {
	w := (&world{days: make([]alerting.Rollup, public.HistoryDays)}).set(alerting.Healthy, "")
	site := siteOf(100)
	source := publish.NewSource(site.catalog(), w, w, slog.Default())
	source.RefreshHistory(b.Context())
	page := statuspage.New(site.appearance(), source, slog.Default())
	for b.Loop() {
		get(page, "/", "Accept-Encoding", "gzip")
	}
}
