package signals

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/probe/probe/internal/testkit/probetest"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL + "/metrics?token=s3cret"
}

func text(page string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, page) }
}

// await collects until the latest readings and the gaps hold every one of the texts, and returns them.
func await(t *testing.T, sources []Source, want ...string) (got string) {
	t.Helper()
	for i := range sources {
		sources[i].Every = 20 * time.Millisecond
	}
	c := NewCollector(sources, func() []string { return nil })
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	defer func() { t.Log(got) }()
	running.Go(func() { c.Run(ctx) })
	probetest.Eventually(t, fmt.Sprint(want), func() bool {
		snapshot := c.Snapshot()
		got = strings.Join(snapshot.Gaps, "\n")
		for _, s := range snapshot.Series {
			last := s.Points[len(s.Points)-1]
			got += fmt.Sprintf("\n%s %s, %d of %d (%d unasked) ", s.Name, s.Format(last), last.Beyond, last.Pods, last.Unasked)
			got += s.Problem(time.Now())
		}
		for _, part := range want {
			if !strings.Contains(got, part) {
				return false
			}
		}
		return true
	})
	return got
}

func TestSpringBootPresetKeepsTheWorstPodAndConnector(t *testing.T) {
	pod := func(busy int) string {
		var scrapes atomic.Int64
		return serve(t, func(w http.ResponseWriter, _ *http.Request) {
			calls := scrapes.Add(1)
			_, _ = fmt.Fprintf(w, `# HELP tomcat_threads_busy_threads x
# HELP tomcat_threads_busy_threads twice
tomcat_threads_busy_threads{name="http-nio-8080",} %d.0
tomcat_threads_busy_threads{name="http-nio-9091",} 1.0
tomcat_threads_config_max_threads{name="http-nio-8080",} 200.0
tomcat_threads_config_max_threads{name="http-nio-9091",} 10.0
unrelated{broken
resilience4j_bulkhead_available_concurrent_calls{name="pricing"} 10
resilience4j_bulkhead_max_allowed_concurrent_calls{name="pricing"} 50
resilience4j_circuitbreaker_state{name="pricing",state="closed"} 0
resilience4j_circuitbreaker_state{name="pricing",state="open"} 1
http_client_requests_seconds_sum{client_name="pricing",status="200"} %d
http_client_requests_seconds_count{client_name="pricing",status="200"} %d
process_cpu_usage NaN
`, busy, 1000+12*calls, 90_000+calls)
		})
	}
	await(t, []Source{{URLs: []string{pod(12), pod(200)}, Signals: Presets["spring-boot"].Signals}},
		"request threads 200/200, 1 of 2", "pricing bulkhead 40/50, 0 of 2", "pricing circuit breaker open, 2 of 2", "pricing latency 12 s",
		"database pool is missing: there is no hikaricp_connections_active (it needs", "CPU is missing")
}

func TestGoPresetReadsARealGoProcess(t *testing.T) {
	await(t, []Source{{URLs: []string{serve(t, promhttp.Handler().ServeHTTP)}, Signals: Presets["go"].Signals}},
		"\ngoroutines ", "\nfile descriptors ", "\nCPU ")
}

func TestVirtualThreadsAreMissingNotZero(t *testing.T) {
	page := serve(t, text("tomcat_threads_busy_threads -1\ntomcat_threads_config_max_threads -1\n"))
	sources := []Source{{URLs: []string{page}, Signals: Presets["spring-boot"].Signals[:1]}}
	if got := await(t, sources, "request threads is missing"); strings.Contains(got, "/") {
		t.Errorf("there is a reading: %s", got)
	}
}

func TestBadPageCostsOnlyItsOwnEvidence(t *testing.T) {
	jobs := func(name string, handler http.HandlerFunc) Source {
		return Source{URLs: []string{serve(t, handler)}, Signals: []Signal{{Name: name, Metric: mustSelect(`jobs{queue!~"test.*"}`)}}}
	}
	got := await(t, []Source{
		jobs("hung", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }),
		jobs("huge", func(w http.ResponseWriter, r *http.Request) {
			for r.Context().Err() == nil {
				_, _ = io.WriteString(w, strings.Repeat("other 1\n", 1000))
			}
		}),
		jobs("html", text("<html>Sign in</html>")),
		jobs("malformed", text("other 1\njobs{queue=orders} many\n")),
		jobs("gone", http.NotFound),
		jobs("good", text("jobs{queue=\"a\"} 3\njobs{queue=\"b\"} 4\njobs{queue=\"test-1\"} 100\n")),
	}, "good 7", "it is not Prometheus text", "it is not valid Prometheus text", "it answers 404", "no answer in time")
	if strings.Count(got, "cannot be read") != 5 || strings.Count(got, ", 0 of 1") != 1 || strings.Contains(got, "s3cret") {
		t.Errorf("got %s", got)
	}
}

func TestSignalWithManyLabelsCrowdsOutNoOther(t *testing.T) {
	page := "threads 200\n"
	for i := range 45 {
		page += fmt.Sprintf("jobs{queue=\"q%d\"} 1\n", i)
	}
	await(t, []Source{{URLs: []string{serve(t, text(page))}, Signals: []Signal{
		{Name: "jobs", Metric: named("jobs"), By: "queue", Split: true}, {Name: "threads", Metric: named("threads")},
	}}}, "threads 200", "jobs is read for only 20 values of queue")
}

func TestExemplarsAndTimestampsAreNoPartOfAValue(t *testing.T) {
	page := `jobs{queue="a # {b}\""} 3 # {trace_id="0af7"} 1.0 1520879607.789
jobs{queue="c"} 4 1520879607.789
jobs 5 # {trace_id="0af8"} 1.0
# EOF
`
	await(t, []Source{{URLs: []string{serve(t, text(page))}, Signals: []Signal{{Name: "jobs", Metric: named("jobs")}}}}, "jobs 12,")
}

func TestAThreadPoolBulkheadIsReadByItsQueue(t *testing.T) {
	page := `resilience4j_bulkhead_queue_depth{name="pricing"} 100
resilience4j_bulkhead_queue_capacity{name="pricing"} 100
`
	sources := []Source{{URLs: []string{serve(t, text(page))}, Signals: Presets["spring-boot"].Signals}}
	if got := await(t, sources, "pricing bulkhead queue 100/100, 1 of 1", "CPU is missing"); strings.Contains(got, "bulkhead is missing") {
		t.Errorf("one kind of bulkhead is enough, but: %s", got)
	}
}

func TestAValueThatCannotBeReadAnyMoreIsNotCurrent(t *testing.T) {
	for name, c := range map[string]struct {
		after      http.HandlerFunc
		prometheus bool
		want       string
	}{
		"refused":       {after: http.NotFound, want: "reads fail; it was 12"},
		"query refused": {after: http.NotFound, prometheus: true, want: "reads fail; it was 12"},
		"gone":          {after: text("other 1\n"), want: "no new reading; it was 12"},
	} {
		t.Run(name, func(t *testing.T) {
			var reads atomic.Int64
			address := serve(t, func(w http.ResponseWriter, r *http.Request) {
				switch {
				case reads.Add(1) > 1:
					c.after(w, r)
				case c.prometheus:
					text(`{"data":{"resultType":"scalar","result":[1,"12"]}}`)(w, r)
				default:
					text("jobs 12\n")(w, r)
				}
			})
			source := Source{URLs: []string{address}, Signals: []Signal{{Name: "jobs", Metric: named("jobs")}}}
			if c.prometheus {
				source = Source{Prometheus: address, Signals: []Signal{{Name: "jobs", Query: "jobs"}}}
			}
			await(t, []Source{source}, c.want)
		})
	}
}

func TestAReadingSaysHowManyPodsWereNotAsked(t *testing.T) {
	address := serve(t, text("jobs 12\n"))
	source := Source{Signals: []Signal{{Name: "jobs", Metric: named("jobs")}}}
	for pod := range mostPods + 3 {
		source.URLs = append(source.URLs, fmt.Sprint(address, "&pod=", pod))
	}
	await(t, []Source{source}, "jobs 12, 0 of 10 (3 unasked)")
}
