//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/probe/probe/internal/testkit/probetest"
)

func TestAnOutageReachesARealMailServerAndARealNtfy(t *testing.T) {
	t.Parallel()
	mail := startMailpit(t, "--smtp-auth-accept-any", "--smtp-auth-allow-insecure")
	address := fmt.Sprint("127.0.0.1:", freePort())
	start(t, nil, os.Getenv("NTFY"), "serve", "--config", os.DevNull, "--listen-http", address)
	awaitOK(t, http.DefaultClient, "http://"+address+"/v1/health")
	awaitPush := func(title string) {
		probetest.Eventually(t, "a push that says "+title, func() bool {
			_, pushes := probetest.Fetch(t, http.MethodGet, "http://"+address+"/alerts/json?poll=1", "")
			return strings.Contains(pushes, `"title":"`+title)
		})
	}

	target := probetest.NewTarget(t)
	target.Set(probetest.Drops, "/cart")
	recipe := strings.Replace(probetest.CodeBlock(t, "../docs/chat.md", "ntfy", "yaml"), "https://ntfy.sh", "http://"+address, 1)
	p := probetest.New(t, recipe+fmt.Sprintf(`
  - {name: mail, email: {host: 127.0.0.1, port: %d, user: probe, password: a-password, from: probe@example.com, to: oncall@example.com}}
journeys: [{name: checkout, steps: [{url: %s/cart}], every: 1s}]
`, mail.smtpPort, target.URL))
	p.Env = []string{"NTFY_TOPIC=alerts"}
	p.Start()
	page := mail.await("oncall@example.com", "[CRITICAL] checkout")
	awaitPush("🔴 checkout")
	p.AwaitDelivery()

	p.Stop() // the thread must outlast a restart
	target.Set(probetest.Up, "/cart")
	p.Start()
	end := mail.await("oncall@example.com", "[RESOLVED] checkout")
	awaitPush("✅ Resolved")
	if got := mail.headers(end).Get("In-Reply-To"); got != "<"+page.MessageID+">" {
		t.Errorf("the resolution replies to %q, and the page was %q", got, page.MessageID)
	}
}
