package metrics

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

// many has services of 10 journeys, each of which has had so many runs.
func many(services, runs int) *Metrics {
	var source []alerting.ServiceStatus
	var names []string
	for s := range services {
		service := alerting.ServiceStatus{Name: fmt.Sprint("service-", s), Verdict: alerting.Healthy}
		for range 10 {
			names = append(names, fmt.Sprint("journey-", len(names)))
			service.Journeys = append(service.Journeys, alerting.JourneyStatus{Name: names[len(names)-1]})
		}
		source = append(source, service)
	}
	m := New(sourceOf(source...))
	m.Keep(names)
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range names {
		usual := random.Float64() * float64(200*time.Millisecond)
		for range runs {
			m.Run(finished(name, checks.Pass, time.Duration(usual*(1+random.ExpFloat64()))))
		}
	}
	return m
}

func BenchmarkScrapeOfTenThousandJourneys(b *testing.B) {
	handler := many(1000, 100).Handler(Options{})
	request := httptest.NewRequest(http.MethodGet, "/metrics", nil)
	request.Header.Set("Accept-Encoding", "gzip")
	answer := httptest.NewRecorder()
	for b.Loop() {
		answer.Body.Reset()
		handler.ServeHTTP(answer, request)
	}
	b.ReportMetric(float64(answer.Body.Len()), "zipped-bytes")
}

func BenchmarkCountingARun(b *testing.B) {
	m := many(1000, 0)
	run := finished("journey-5000", checks.Pass, time.Millisecond)
	for b.Loop() {
		m.Started(time.Millisecond)
		m.Run(run)
	}
}
