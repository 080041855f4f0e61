package main

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/smtptest"
)

func subscriptionsThrough(relay *smtptest.Relay) string {
	email := fmt.Sprintf("{host: 127.0.0.1, port: %d, from: status@shop.test}", relay.Server.Port)
	return "status_page: {url: 'https://status.test', subscriptions: {email: " + email + "}}\n"
}

// subscribe fills in the form and confirms. Headers are given as name, value.
func subscribe(t *testing.T, p *probetest.Probe, relay *smtptest.Relay, address string, headers ...string) (confirmedPage string) {
	t.Helper()
	headers = append(headers, "Content-Type", "application/x-www-form-urlencoded")
	probetest.Fetch(t, http.MethodPost, p.Public+"/subscribe", "email="+address, headers...)
	probetest.Eventually(t, "a confirmation", func() bool { return len(relay.Mails()) > 0 })
	link := regexp.MustCompile(`/confirm\S+`).FindString(relay.Mails()[0].Text)
	_, confirmedPage = probetest.Fetch(t, http.MethodPost, p.Public+link, "", headers...)
	wantText(t, confirmedPage, "You are subscribed")
	return confirmedPage
}

func TestOnAPrivatePageOnlyUnsubscribingNeedsNoSignIn(t *testing.T) {
	t.Parallel()
	const token = "a-token-that-is-long-enough"
	relay := smtptest.Start(t, smtptest.Options{})
	p := probetest.New(t, strings.Replace(subscriptionsThrough(relay), "{url:", "{private: true, url:", 1)+`
listen: {admin: "127.0.0.1:0", public: "127.0.0.1:0", admin_token: `+token+`}
services: [{name: backup, public: {name: Vault}}]
journeys: [{name: backup, every: 1h, check_in: {}}]
`).Start()
	answer, _ := probetest.Fetch(t, http.MethodPost, p.Public+"/subscribe", "email=eve@example.com")
	if answer.StatusCode != http.StatusUnauthorized {
		t.Errorf("a stranger's sign-up gets %d", answer.StatusCode)
	}
	confirmed := subscribe(t, p, relay, "ann@example.com", "Authorization", "Bearer "+token)
	link := p.Public + "/" + regexp.MustCompile(`unsubscribe\?token=\w+`).FindString(confirmed)
	_, page := probetest.Fetch(t, http.MethodGet, link, "")
	if !strings.Contains(page, "Stop all mail") || strings.Contains(page, "Vault") {
		t.Errorf("the page to unsubscribe is:\n%s", page)
	}
	probetest.Fetch(t, http.MethodPost, link, "List-Unsubscribe=One-Click")
	p.Expect("subscribers --addr "+p.Admin+" --config probe.yaml", 0, "0 subscribers")
}
