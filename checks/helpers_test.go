package checks

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/probe/probe/checks/internal/ledger"
)

// The ledger's limits, under names that a variable called ledger does not hide.
const (
	landingTime     = ledger.LandingTime
	mostUnconfirmed = ledger.MostUnconfirmed
	longestBackOff  = ledger.LongestBackOff
	mostCredit      = ledger.MostCredit
	crowdSize       = ledger.CrowdSize
)

type received struct {
	method, uri, host, body string
	header                  http.Header
}

// server is a real HTTP server that remembers what reached it.
type server struct {
	*httptest.Server
	mu   sync.Mutex
	seen []received
}

func newServer(handler http.HandlerFunc) *server {
	s := &server{}
	s.Server = httptest.NewUnstartedServer(s.recording(handler))
	return s
}

// recording notes each request before handler answers it.
func (s *server) recording(handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		s.seen = append(s.seen, received{r.Method, r.RequestURI, r.Host, string(body), r.Header.Clone()})
		s.mu.Unlock()
		handler(w, r)
	}
}

func serve(t *testing.T, handler http.HandlerFunc) *server {
	t.Helper()
	s := newServer(handler)
	s.Start()
	t.Cleanup(s.Close)
	return s
}

func (s *server) requests() []received {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.seen)
}

func (s *server) url(path string) Text { return Text(s.URL + path) }

func reply(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func compile(t *testing.T, spec Spec) *Journey {
	t.Helper()
	if spec.Name == "" {
		spec.Name = "journey"
	}
	j, err := Compile(spec)
	if err != nil {
		t.Fatalf("compile: %v", err)
	}
	t.Cleanup(j.Close)
	return j
}

func mustRun(t *testing.T, j *Journey, options RunOptions) Result {
	t.Helper()
	result, err := j.Run(t.Context(), options)
	if err != nil {
		t.Fatalf("run: %v", err)
	}
	return result
}

func runSteps(t *testing.T, steps ...Step) Result {
	t.Helper()
	return mustRun(t, compile(t, Spec{Steps: steps}), RunOptions{})
}

func wantPass(t *testing.T, r Result) {
	t.Helper()
	if r.Outcome != Pass {
		t.Fatalf("outcome is %s, want pass: %+v", r.Outcome, r.Failure)
	}
}

func wantFailure(t *testing.T, r Result, class Class, message string) {
	t.Helper()
	if r.Outcome != Fail {
		t.Fatalf("outcome is %s, want a %s failure", r.Outcome, class)
	}
	if r.Failure.Class != class || !strings.Contains(r.Failure.Message, message) {
		t.Fatalf("failure is %s %q, want %s with %q", r.Failure.Class, r.Failure.Message, class, message)
	}
}

func wantProblem(t *testing.T, spec Spec, at, message string) {
	t.Helper()
	spec.Name = "journey"
	_, err := Compile(spec)
	problems, _ := errors.AsType[Problems](err)
	if !slices.ContainsFunc(problems, func(p Problem) bool {
		return strings.HasPrefix(strings.Join(p.Path, "."), at) && strings.Contains(p.Message, message)
	}) {
		t.Fatalf("want a problem at %s with %q, got: %v", at, message, err)
	}
}

func headerDryRun() *DryRun {
	return &DryRun{Header: []Field{{"X-Dry-Run", "true"}}, Proof: "json.dry_run == true"}
}

func checkout(url Text) Step {
	return Step{Name: "checkout", Method: "POST", URL: url, JSON: `{"sku":"A1"}`, DryRun: headerDryRun()}
}
