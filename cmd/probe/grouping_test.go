package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/slacktest"
)

func TestBrokenTokenServerGivesOnePageThroughAKill(t *testing.T) {
	t.Parallel()
	var broken atomic.Bool
	login := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if broken.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprint(w, `{"access_token":"a-token-for-tests","token_type":"bearer","expires_in":1}`)
	}))
	t.Cleanup(login.Close)
	grouped, single := slacktest.Start(t), slacktest.Start(t)
	config := fmt.Sprintf(`notifiers:
  - {name: grouped, slack: {token: %s, channel: %q, api_url: %q}}
  - {name: single, grouping: off, slack: {webhook_url: %q}}
journeys:
`, slacktest.Token, slacktest.Channel, grouped.APIURL(), single.WebhookURL())
	services := []string{"billing", "cart", "search"}
	for _, name := range services {
		config += fmt.Sprintf(
			"  - {name: %s, every: 1s, timeout: 1s, steps: [{url: %q, auth: {oauth2: {token_url: %q, client_id: probe}}}]}\n",
			name, probetest.NewTarget(t).URL, login.URL)
	}
	p := probetest.New(t, config).Start()
	for _, name := range services {
		p.AwaitVerdict(name, alerting.Healthy)
	}

	broken.Store(true)
	awaitMessage(t, grouped, "3 services began to fail together (the token server "+login.URL+" answered 502 Bad Gateway")
	for _, name := range services {
		awaitMessage(t, single, name+": its journey is failing")
	}
	members := 0
	for _, i := range p.Incidents() {
		timeline := probetest.Get[apijson.IncidentInFull](p, "/incidents/"+i.ID).Timeline
		if slices.ContainsFunc(timeline, func(e alerting.Entry) bool { return strings.HasPrefix(e.Text, "shares the page of") }) {
			members++
		}
	}
	if members != 2 {
		t.Errorf("%d incidents say that they share a page", members)
	}
	p.AwaitDelivery()
	p.Kill()
	p.Start()
	p.AwaitRuns("cart", 3)
	broken.Store(false)
	awaitMessage(t, grouped, "; also recovered: ")
	p.AwaitDelivery()

	messages := grouped.Messages()
	pages := slices.DeleteFunc(slices.Clone(messages), func(m slacktest.Message) bool { return m.ThreadTS != "" })
	if last := messages[len(messages)-1]; len(pages) != 1 || !strings.HasPrefix(last.Text, "Resolved") {
		t.Errorf("the channel has %+v", messages)
	}
}

func TestServicesOfSeveralOriginsShareAPageByAddressOrCertificate(t *testing.T) {
	t.Parallel()
	answer := func(status int) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
	}
	hang := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	serve := func(server *httptest.Server) string {
		t.Cleanup(server.Close)
		return server.Listener.Addr().String()
	}
	broken, hung := serve(httptest.NewServer(answer(http.StatusBadGateway))), serve(httptest.NewServer(hang))
	// These have one certificate, which probe does not trust.
	first, second := serve(httptest.NewTLSServer(answer(http.StatusOK))), serve(httptest.NewTLSServer(answer(http.StatusOK)))

	slack := slacktest.Start(t)
	config := fmt.Sprintf("notifiers: [{name: oncall, slack: {token: %s, channel: %q, api_url: %q}}]\njourneys:\n",
		slacktest.Token, slacktest.Channel, slack.APIURL())
	for _, j := range []struct{ name, scheme, address string }{
		{"cart", "http", broken}, {"search", "http", broken},
		{"login", "http", hung}, {"stock", "http", hung},
		{"images", "https", first}, {"fonts", "https", second},
	} {
		config += fmt.Sprintf(
			"  - {name: %[1]s, every: 1s, timeout: 900ms, proxy: off, resolve: {%[1]s.example.com: %[3]q},"+
				" steps: [{url: '%[2]s://%[1]s.example.com'}]}\n", j.name, j.scheme, j.address)
	}
	probetest.New(t, config).Start()

	const together = "2 services began to fail together ("
	awaitMessage(t, slack, together+"status 502 Bad Gateway from "+broken+")")
	awaitMessage(t, slack, together+"no answer in time from "+hung+")")
	awaitMessage(t, slack, together+"a TLS failure with the certificate ")
	pages := slices.DeleteFunc(slack.Messages(), func(m slacktest.Message) bool { return m.ThreadTS != "" })
	if len(pages) != 3 {
		t.Errorf("the channel has %+v", pages)
	}
}
