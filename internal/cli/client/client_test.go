package client

import (
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/cli/terminal"
	"github.com/probe/probe/internal/testkit/probetest"
)

func connect(t *testing.T, address string, trust Trust) *Client {
	t.Helper()
	c, err := New(address, "the-token", trust)
	probetest.Must(t, err)
	return c
}

func serve(t *testing.T, handler http.HandlerFunc) *Client {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return connect(t, server.URL, Trust{})
}

// serveAPI answers each request by its path and query below /api/v1, and any other with an empty object.
func serveAPI(t *testing.T, answers map[string]string) *Client {
	t.Helper()
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		answer, known := answers[strings.TrimPrefix(r.RequestURI, "/api/v1")]
		if !known {
			answer = "{}"
		}
		_, _ = io.WriteString(w, answer)
	})
}

func wantInOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := strings.Join(strings.Fields(text), " ")
	for _, part := range parts {
		_, after, found := strings.Cut(rest, part)
		if !found {
			t.Fatalf("%q is missing or out of order in:\n%s", part, text)
		}
		rest = after
	}
}

func TestAnActionCarriesTheTokenTheUserAndAnyName(t *testing.T) {
	t.Setenv("USER", "on\ncall")
	seen := make(chan string, 1)
	c := serve(t, func(w http.ResponseWriter, r *http.Request) {
		seen <- fmt.Sprint(r.Method, " ", r.RequestURI, ", ", r.Header.Get("Authorization"), ", ", r.Header.Get("X-Probe-User"))
		_, _ = io.WriteString(w, `{"ok": true}`)
	})
	probetest.Must(t, c.Do(t.Context(), "journeys", "eu/buy?", "release"))
	if got := <-seen; got != "POST /api/v1/journeys/eu%2Fbuy%3F/release, Bearer the-token, on call" {
		t.Errorf("probe received %s", got)
	}
}

func TestRefusalsSayWhoseMistakeItIs(t *testing.T) {
	for _, c := range []struct {
		status       int
		answer, want string
		callers      bool
	}{
		{http.StatusNotFound, `{"error": {"message": "there is no such service"}}`, "there is no such service", true},
		{http.StatusUnauthorized, "", "set PROBE_ADMIN_TOKEN", true},
		{http.StatusBadGateway, "<h1>\x1b[2J\nBad</h1>", "answered 502 Bad Gateway: <h1> [2J Bad</h1>", false},
	} {
		_, err := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.answer)
		}).Silence(t.Context(), apijson.SilenceRequest{Service: "shop"})

		refusal, ok := errors.AsType[*Refusal](err)
		if !ok || !strings.Contains(refusal.Message, c.want) || refusal.IsCallersMistake() != c.callers {
			t.Errorf("%d gives %#v", c.status, err)
		}
	}
}

func TestTheWrongAddressIsExplained(t *testing.T) {
	_, err := serveAPI(t, map[string]string{"/silences": "<html>"}).Silences(t.Context())
	wantInOrder(t, fmt.Sprint(err), "is not probe's admin listener")

	_, err = New("ftp://probe.test", "", Trust{})
	wantInOrder(t, fmt.Sprint(err), "write a host and port")

	err = serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }).Health(t.Context())
	if !errors.Is(err, ErrNoAnswer) {
		t.Errorf("a dropped connection gives %v", err)
	}
}

func TestListenAddressesAndCertificates(t *testing.T) {
	start := func(start func(*httptest.Server)) (*httptest.Server, string) {
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
		server.Config.ErrorLog = log.New(io.Discard, "", 0)
		start(server)
		t.Cleanup(server.Close)
		return server, strings.TrimPrefix(server.Listener.Addr().String(), "127.0.0.1")
	}
	_, plainPort := start((*httptest.Server).Start)
	secure, securePort := start((*httptest.Server).StartTLS)
	own := Trust{Own: secure.Certificate().Raw}
	authority := Trust{Roots: x509.NewCertPool()}
	authority.Roots.AddCert(secure.Certificate())

	for _, c := range []struct {
		address string
		trust   Trust
		want    string
	}{
		{plainPort, Trust{}, "<nil>"},
		{"0.0.0.0" + plainPort, Trust{}, "<nil>"},
		{plainPort, own, "does not speak TLS; write --addr http://"},
		{securePort, Trust{}, "speaks TLS; write --addr https://"},
		{secure.URL, Trust{}, "is not trusted"},
		{securePort, Trust{Own: []byte("another")}, "is not trusted"},
		{securePort, authority, "<nil>"},
		{"localhost" + securePort, authority, "is not trusted"},
		{"localhost" + securePort, own, "<nil>"},
	} {
		if got := fmt.Sprint(connect(t, c.address, c.trust).Health(t.Context())); !strings.Contains(got, c.want) {
			t.Errorf("%s gives %s, want %s", c.address, got, c.want)
		}
	}
}

func TestWithoutAnIDTheNewestOpenIncidentComesFirst(t *testing.T) {
	answers := map[string]string{"/incidents/old": `{"id": "old"}`, "/incidents/open": `{"id": "open"}`}
	newest := func() string {
		incident, found, err := serveAPI(t, answers).Incident(t.Context(), "")
		probetest.Must(t, err)
		return fmt.Sprint(incident.ID, " ", found)
	}
	wantInOrder(t, newest(), "false")
	answers["/incidents?limit=1&state=resolved"] = `{"incidents": [{"id": "old"}]}`
	wantInOrder(t, newest(), "old true")
	answers["/incidents?limit=1&state=open"] = `{"incidents": [{"id": "open"}]}`
	wantInOrder(t, newest(), "open true")
}

func status(t *testing.T, answers map[string]string) string {
	t.Helper()
	overview, err := serveAPI(t, answers).Overview(t.Context())
	probetest.Must(t, err)
	var out strings.Builder
	overview.Print(terminal.New(&out))
	return out.String()
}

func TestStatusReadsEveryPageAndShowsTheWorstFirst(t *testing.T) {
	got := status(t, map[string]string{
		"/services?cursor=": `{"next_cursor": "a&b", "services": [{"name": "search", "verdict": "healthy", "journeys": [
			{"name": "find", "last_run": {"outcome": "pass", "duration_ms": 80}}, {"name": "suggest"}]}]}`,
		"/services?cursor=a%26b": `{"services": [{"name": "checkout", "verdict": "down", "journeys": [
			{"name": "buy", "last_run": {"failure": {"step": "pay", "message": "status is 504"}}},
			{"name": "quote", "quarantined": true}]}]}`,
		"/incidents?state=open&limit=1000": `{"incidents": [{"id": "i1", "title": "checkout is down", "acknowledged_by": "oncall"}]}`,
		"/notifiers":                       `{"notifiers": [{"name": "pager"}, {"name": "chat", "last_error": "invalid_auth"}]}`,
		"/silences":                        `{"silences": [{"id": "s1", "service": "search", "reason": "load test"}]}`,
	})
	wantInOrder(t, got, "checkout down", "buy fail at pay: status is 504", "quote quarantined",
		"search healthy", "find pass in 80 ms", "suggest none yet",
		"checkout is down", "acknowledged by oncall; incident i1", "Alerts are not reaching chat: invalid_auth", "s1 search", "load test")
}

func incidents(t *testing.T, answers map[string]string) string {
	t.Helper()
	var out strings.Builder
	probetest.Must(t, serveAPI(t, answers).PrintIncidents(t.Context(), terminal.New(&out), 1))
	return out.String()
}

func TestIncidentsAreListedWithThosePostedByHand(t *testing.T) {
	wantInOrder(t, incidents(t, nil), "There have been no incidents.")
	got := incidents(t, map[string]string{
		"/incidents?limit=20": `{"incidents": [{"id": "i2", "severity": "critical"}, {"id": "i1", "resolved_at": "2027-01-01T10:00:00Z"}]}`,
		"/record?limit=20": `{"entries": [{"id": "i1", "status": "monitoring", "differences": ["probe has seen the outage end."]},
			{"id": "b1", "kind": "posted", "status": "monitoring", "title": "Refunds are late"}]}`,
	})
	wantInOrder(t, got, "i2 critical", "i1 resolved", "i1 monitoring", "b1 monitoring", "Refunds are late (posted by hand)",
		"i1: probe has seen the outage end.")
}

func TestIncidentsAreListedByAServerWithoutARecord(t *testing.T) {
	routes := http.NewServeMux()
	for path, answer := range map[string]string{
		"/api/v1/incidents": `{"incidents": [{"id": "i1", "severity": "critical"}]}`,
		"/api/v1/bulletins": `{"bulletins": [{"id": "b1", "manual": true, "title": "Refunds are late",
			"updates": [{"status": "identified"}]}]}`,
	} {
		routes.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, answer) })
	}
	var out strings.Builder
	probetest.Must(t, serve(t, routes.ServeHTTP).PrintIncidents(t.Context(), terminal.New(&out), 1))
	wantInOrder(t, out.String(), "i1 critical", "b1 identified", "Refunds are late (posted by hand)")
}

func TestARecurringOutageIsToldFromOneThatLasts(t *testing.T) {
	const recurring = `{"incidents": [
		{"id": "i1", "severity": "critical", "held_until": "2027-01-01T10:00:00Z"},
		{"id": "i2", "severity": "critical", "episodes": [{"number": 1}, {"number": 2}]}]}`
	answers := map[string]string{"/incidents?limit=20": recurring, "/incidents?state=open&limit=1000": recurring}

	wantInOrder(t, incidents(t, answers), "i1 watching", "i2 critical")
	wantInOrder(t, status(t, answers), "watched for a recurrence until 2027-01-01 10:00:00 UTC; incident i1", "on and off, episode 2 began")
}

func TestAnIncidentThatEndedUnapprovedIsListedAsPublishable(t *testing.T) {
	out := terminal.New(io.Discard)
	ended := apijson.Incident{ResolvedAt: new(time.Now()), Withheld: "major_outage"}
	if got := stateOf(out, ended, nil); got != "resolved, can still be published" {
		t.Errorf("unapproved: %q", got)
	}
	ended.Refusal = "credentials"
	if got := stateOf(out, ended, nil); got != "resolved" {
		t.Errorf("only turned away: %q", got)
	}
}
