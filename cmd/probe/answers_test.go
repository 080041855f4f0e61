package main

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/testkit/probetest"
)

// Every part of a failing answer but the server's words has "personal" in it.
func failingShop(t *testing.T, broken *atomic.Bool) string {
	t.Helper()
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if !broken.Load() {
			_, _ = io.WriteString(w, `{"total": 5, "customer": "personal-before"}`)
			return
		}
		w.Header().Set("X-Request-Id", "personal-"+rand.Text())
		_, _ = io.WriteString(w, `{"error": "connect ECONNREFUSED <db>", "customer": "personal-<script>`+"\u009b2J"+`"}`)
	}))
	t.Cleanup(shop.Close)
	return shop.URL
}

func TestAFailingAnswerIsShownToOperatorsAndToNobodyElse(t *testing.T) {
	t.Parallel()
	var broken atomic.Bool
	var hooked probetest.Output
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(&hooked, r.Body) }))
	t.Cleanup(hook.Close)
	config := fmt.Sprintf(`
services: [{name: shop, public: {name: Shop}}]
notifiers: [{name: hook, webhook: {url: %q}}]
journeys: [{name: buy, service: shop, every: 200ms, timeout: 5s, steps: [{name: cart, url: %q, expect: ["json.total > 0"]}]}]
`, hook.URL, failingShop(t, &broken))
	p := probetest.New(t, config).Start()
	p.AwaitRuns("buy", 2)
	broken.Store(true)
	var incident apijson.IncidentInFull
	probetest.Eventually(t, "an incident with an answer", func() bool {
		for _, i := range p.Incidents() {
			incident = probetest.Get[apijson.IncidentInFull](p, "/incidents/"+i.ID)
		}
		return len(incident.AnsweredRuns) > 0 && strings.Contains(hooked.String(), "buy is failing")
	})

	first := fmt.Sprint(incident.AnsweredRuns[0])
	step := probetest.Get[apijson.Run](p, "/runs/"+first).Steps[0]
	if step.Answer.Status != http.StatusOK || !strings.HasPrefix(step.Answer.Headers["x-request-id"], "personal-") {
		t.Errorf("the answer is %+v", step.Answer)
	}
	wantText(t, fmt.Sprint(step.Answer.Body, step.LastPass.Body, step.Difference), "<script>", "personal-before", "total is gone")
	wantText(t, step.Curl, "curl --url")
	wantText(t, p.Text("/incident?id="+incident.ID), `href="run?id=`+first+`"`, "ECONNREFUSED &lt;db&gt;")
	wantText(t, p.Text("/run?id="+first), "The server says", "total is gone", "personal-&lt;script&gt;", "personal-before", "curl --url")
	p.Expect("check", exitJourneyFailed, "connect ECONNREFUSED <db>")

	others := map[string]string{"the webhook": hooked.String(), "the log": p.Log.String()}
	for _, path := range []string{"/metrics", "/api/v1/journeys/buy/runs", "/api/v1/journeys/buy/runs.csv", "/api/v1/services"} {
		others[path] = p.Text(path)
	}
	for _, path := range []string{"/", "/history", "/history.atom", "/api/v2/summary.json", "/run?id=" + first, "/api/v1/runs/" + first} {
		_, page := probetest.Fetch(t, http.MethodGet, p.Public+path, "")
		others["public "+path] = strings.ReplaceAll(page, "ECONNREFUSED", "personal")
	}
	for where, text := range others {
		if strings.Contains(text, "personal") {
			t.Errorf("%s has a part of the answer: %s", where, text)
		}
	}

	explains := func(args string) {
		t.Helper()
		said := p.Expect(args, 0, "connect ECONNREFUSED <db>", "total is gone", "personal-before", "curl --url")
		if strings.Contains(said, "\u009b") {
			t.Errorf("%s prints a control character: %q", args, said)
		}
	}
	explains("explain --addr " + p.Admin)
	explains("explain --format json --addr " + p.Admin)
	p.Stop()
	explains("explain")
	p.Configure(config + "listen: {admin: off, public: off}\n")
	p.Launch()
	explains("explain")
	p.Kill()

	p.Configure(config + "storage: {keep_answers: off}\n")
	if said := p.Expect("explain", 0) + p.Start().Text("/api/v1/runs/"+first); strings.Contains(said, "personal") {
		t.Errorf("with keep_answers: off, there is still %s", said)
	}
	wantText(t, p.Text("/run?id="+first), "No answer is kept for this run. storage.keep_answers is off.")
}
