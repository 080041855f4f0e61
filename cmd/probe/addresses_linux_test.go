package main

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/testkit/netns"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/slacktest"
)

// serveShopAt gives shop.test three addresses in a test's own network, and returns the server at each.
func serveShopAt(t *testing.T) (targets []*probetest.Target) {
	var hosts []string
	for _, address := range []string{"127.0.0.2", "127.0.0.3", "::1"} {
		listener, err := net.Listen("tcp", net.JoinHostPort(address, "80"))
		probetest.Must(t, err)
		target := probetest.NewTarget(t)
		server := &http.Server{Handler: target}
		go func() { _ = server.Serve(listener) }()
		t.Cleanup(func() { _ = server.Close() })
		targets = append(targets, target)
		hosts = append(hosts, address+" shop.test")
	}
	netns.SetHosts(t, hosts...)
	return targets
}

func TestADeadAddressIsNamedInSlackAndItsIncidentOutlastsAKill(t *testing.T) {
	netns.Run(t, func() {
		targets := serveShopAt(t)
		targets[1].Set(probetest.Drops, "/")
		slack := slacktest.Start(t)
		p := probetest.New(t, fmt.Sprintf(`
file_defaults: {addresses: each, every: 200ms, proxy: off}
notifiers: [{name: oncall, slack: {token: %q, channel: %q, api_url: %q}}]
journeys: [{name: shop, steps: [{url: "http://shop.test/"}]}]
`, slacktest.Token, slacktest.Channel, slack.APIURL()))
		p.Expect("check", exitJourneyFailed,
			"PASS  shop at 127.0.0.2", "FAIL  shop at 127.0.0.3", "PASS  shop at ::1", "2 passed, 1 failed")

		p.Start()
		awaitMessage(t, slack, "its journey is failing at 127.0.0.3")
		if detail := p.Incidents()[0].Detail; detail != "shop fails at 127.0.0.3, but passes at 127.0.0.2, ::1." {
			t.Errorf("the detail is %q", detail)
		}
		if runs := p.Text("/api/v1/journeys/shop/runs"); !strings.Contains(runs, `"::1"`) {
			t.Errorf("no run that passed has its address: %s", runs)
		}
		p.AwaitDelivery()
		p.Kill()
		p.Start()
		p.AwaitRuns("shop", 30)
		incidents := p.Incidents()
		if len(incidents) != 1 || incidents[0].ResolvedAt != nil || incidents[0].Recurrences > 0 {
			t.Fatalf("after a restart, the incidents are %+v", incidents)
		}

		targets[1].Set(probetest.Up, "/")
		p.AwaitVerdict("shop", alerting.Healthy)
	})
}

func TestCheckTriesNoFurtherAddressAfterADryRunThatMayHaveWritten(t *testing.T) {
	netns.Run(t, func() {
		targets := serveShopAt(t)
		p := probetest.New(t, `
journeys:
  - name: shop
    addresses: each
    proxy: off
    steps: [{method: POST, url: "http://shop.test/pay", dry_run: {header: {X-Dry-Run: "true"}, proof: json.dry_run == true}}]
`)
		for mode, code := range map[probetest.Mode]int{probetest.Broken: exitJourneyFailed, probetest.PlacesOrders: exitNotProven} {
			targets[1].Set(mode, "/pay")
			p.Expect("check", code, "PASS  shop at 127.0.0.2", "SKIP  shop at ::1", "the one at 127.0.0.3 may have been a real write")
		}
		if targets[1].Orders() != 1 || targets[2].Requests("/pay") != 0 {
			t.Errorf("%d orders, and %d requests at the next address", targets[1].Orders(), targets[2].Requests("/pay"))
		}

		p.Configure(`journeys: [{name: shop, addresses: each, steps: [{url: "http://shop.test/"}]}]`)
		p.Env = []string{"HTTP_PROXY=http://127.0.0.1:1", "NO_PROXY=", "no_proxy="}
		p.Expect("validate", exitBadInput, "shop.test is reached through a proxy")
	})
}
