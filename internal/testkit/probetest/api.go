package probetest

import (
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
)

// Fetch sends a request, and returns the answer with its body read. Headers are given as name, value, name, value.
func Fetch(t testing.TB, method, url, body string, headers ...string) (*http.Response, string) {
	t.Helper()
	req, err := http.NewRequest(method, url, strings.NewReader(body))
	Must(t, err)
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	req.Host = req.Header.Get("Host")
	client := http.Client{Timeout: Patience, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	res, err := client.Do(req)
	Must(t, err)
	defer func() { _ = res.Body.Close() }()
	text, err := io.ReadAll(res.Body)
	Must(t, err)
	return res, string(text)
}

// Call sends a request to the admin listener, and expects a status.
func (p *Probe) Call(method, path, body string, status int) string {
	p.t.Helper()
	res, text := Fetch(p.t, method, p.Admin+path, body, "Authorization", "Bearer "+p.Token)
	if res.StatusCode != status {
		p.t.Fatalf("%s %s: got %d, want %d: %s", method, path, res.StatusCode, status, text)
	}
	return text
}

// Text gets a page of the admin listener.
func (p *Probe) Text(path string) string {
	p.t.Helper()
	return p.Call(http.MethodGet, path, "", http.StatusOK)
}

// Get decodes an answer of the admin API.
func Get[T any](p *Probe, path string) (value T) {
	p.t.Helper()
	Must(p.t, json.Unmarshal([]byte(p.Text("/api/v1"+path)), &value))
	return value
}

// Incidents lists every incident, newest first.
func (p *Probe) Incidents() []apijson.Incident {
	p.t.Helper()
	return Get[apijson.IncidentList](p, "/incidents?limit=1000").Incidents
}

// AwaitVerdict waits until a service has a verdict.
func (p *Probe) AwaitVerdict(service string, verdict alerting.Verdict) (found apijson.Service) {
	p.t.Helper()
	Eventually(p.t, service+" to be "+string(verdict), func() bool {
		found = Get[apijson.Service](p, "/services/"+service)
		return found.Verdict == verdict
	})
	return found
}

// AwaitRuns waits until a journey has run so many more times.
func (p *Probe) AwaitRuns(journey string, more int) {
	p.t.Helper()
	since := time.Now().UTC().Format(time.RFC3339Nano)
	Eventually(p.t, "runs of "+journey, func() bool {
		return len(Get[apijson.RunList](p, "/journeys/"+journey+"/runs?since="+since).Runs) >= more
	})
}

// AwaitDelivery waits until no notification is queued.
func (p *Probe) AwaitDelivery() {
	p.t.Helper()
	Eventually(p.t, "the queues to empty", func() bool {
		notifiers := Get[apijson.NotifierList](p, "/notifiers").Notifiers
		return !slices.ContainsFunc(notifiers, func(n apijson.Notifier) bool { return n.Queued > 0 })
	})
}
