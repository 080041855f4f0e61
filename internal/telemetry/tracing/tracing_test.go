package tracing

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/testkit/probetest"
)

var failedRun = checks.Result{
	Journey:   "checkout",
	TraceID:   checks.TraceID{1, 2, 3, 15: 4},
	StartedAt: time.Unix(1000, 0),
	Duration:  3 * time.Second,
	Outcome:   checks.Fail,
	Failure:   &checks.Failure{Step: "pay", Class: checks.ClassStatus, Message: "status is 504"},
	Steps: []checks.StepResult{
		{Name: "resolve", Method: "DNS", Duration: time.Second},
		{Name: "pay", Method: "POST", URL: "/pay", Status: 504, Duration: 2 * time.Second},
	},
}

// export sends failedRun to a collector that answers with the status. address has HOST where the collector's goes.
func export(t *testing.T, address string, header http.Header, status int) (*http.Request, []*otlp.Span, []error) {
	t.Helper()
	var request *http.Request
	var received collector.ExportTraceServiceRequest
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request = r
		body, _ := io.ReadAll(r.Body)
		if err := proto.Unmarshal(body, &received); err != nil {
			t.Error(err)
		}
		w.WriteHeader(status)
	}))
	u, err := url.Parse(strings.Replace(address, "HOST", server.Listener.Addr().String(), 1))
	probetest.Must(t, err)

	var failures []error
	e, err := New(t.Context(), Options{URL: u, Header: header}, func(err error) { failures = append(failures, err) })
	probetest.Must(t, err)
	e.Export(failedRun)
	probetest.Must(t, e.Close(t.Context()))
	server.Close()
	if request == nil {
		t.Fatalf("nothing was exported: %v", failures)
	}
	return request, received.GetResourceSpans()[0].GetScopeSpans()[0].GetSpans(), failures
}

func attributeOf(span *otlp.Span, key string) string {
	for _, a := range span.GetAttributes() {
		if a.GetKey() == key {
			return a.GetValue().GetStringValue()
		}
	}
	return ""
}

func TestSpansHaveTheIDsThatTheRequestsCarried(t *testing.T) {
	_, spans, _ := export(t, "http://HOST", nil, http.StatusOK)
	if len(spans) != 3 {
		t.Fatalf("got %d spans", len(spans))
	}
	run := spans[2]
	for i, step := range spans[:2] {
		sent := failedRun.TraceID.SpanID(i)
		if !bytes.Equal(step.GetTraceId(), failedRun.TraceID[:]) || !bytes.Equal(step.GetSpanId(), sent[:]) {
			t.Errorf("step %d has the ids %x and %x", i, step.GetTraceId(), step.GetSpanId())
		}
		if !bytes.Equal(step.GetParentSpanId(), run.GetSpanId()) {
			t.Errorf("step %d is not a child of the run", i)
		}
	}
}

func TestSpansSayWhenEachStepRanAndWhichFailed(t *testing.T) {
	_, spans, _ := export(t, "http://HOST", nil, http.StatusOK)
	for i, want := range []struct {
		name, key, value, failure string
		start, end                uint64
	}{
		{"resolve", "network.protocol.name", "dns", "", 1000, 1001},
		{"pay", "http.request.method", "POST", "status is 504", 1001, 1003},
		{"checkout", "probe.outcome", "fail", "status is 504", 1000, 1003},
	} {
		got := spans[i]
		isOnTime := got.GetStartTimeUnixNano() == want.start*1e9 && got.GetEndTimeUnixNano() == want.end*1e9
		if got.GetName() != want.name || attributeOf(got, want.key) != want.value || got.GetStatus().GetMessage() != want.failure ||
			!isOnTime {
			t.Errorf("got %v, want %+v", got, want)
		}
	}
}

func TestTheCollectorIsAskedAsItsURLSays(t *testing.T) {
	for _, c := range []struct{ address, header, wantURI, wantAuthorization string }{
		{address: "http://HOST", wantURI: "/v1/traces"},
		{address: "http://HOST/otlp/traces", header: "Bearer a", wantURI: "/otlp/traces", wantAuthorization: "Bearer a"},
		{address: "http://me:pw@HOST/?tenant=a%20b", wantURI: "/v1/traces?tenant=a%20b", wantAuthorization: "Basic bWU6cHc="},
		{address: "http://me:pw@HOST", header: "Bearer a", wantURI: "/v1/traces", wantAuthorization: "Bearer a"},
	} {
		header := http.Header{}
		if c.header != "" {
			header.Set("Authorization", c.header)
		}
		r, _, _ := export(t, c.address, header, http.StatusOK)
		if got := r.Header.Get("Authorization"); r.RequestURI != c.wantURI || got != c.wantAuthorization {
			t.Errorf("%s is asked for %s, with %q", c.address, r.RequestURI, got)
		}
	}
}

func TestARefusalIsReportedWithoutTheURLsSecrets(t *testing.T) {
	_, _, failures := export(t, "http://me:hunter2@HOST/?key=hunter2", nil, http.StatusForbidden)
	if len(failures) != 1 || !strings.Contains(failures[0].Error(), "403") || strings.Contains(failures[0].Error(), "hunter2") {
		t.Errorf("got %v", failures)
	}
}
