package main

import (
	"strings"
	"testing"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/testkit/netns"
	"github.com/probe/probe/internal/testkit/probetest"
)

func TestAHostThatForbidsPingIsProbesOwnTroubleUntilItIsAllowed(t *testing.T) {
	netns.Run(t, func() {
		p := probetest.New(t, `journeys: [{name: gateway, every: 200ms, connect_timeout: 1s, steps: [{ping: {host: 127.0.0.2}}]}]`)
		const advice = `sysctl -w net.ipv4.ping_group_range="0 0"`
		p.Expect("check --plan", 0, "PING 127.0.0.2", "ICMP echo request")
		p.Expect("check", exitOwnFault, "SKIP  gateway", "probe's host forbids ping", advice, "0 failed, 1 not run")
		p.Expect("audit", exitJourneyFailed, "ping_forbidden", advice)

		p.Start()
		probetest.Eventually(t, "a warning", func() bool { return len(p.Incidents()) > 0 })
		probetest.Eventually(t, "runs to be dropped", func() bool { return strings.Contains(p.Text("/metrics"), `reason="forbidden"`) })
		incidents := p.Incidents()
		if i := incidents[0]; len(incidents) != 1 || i.Kind != alerting.Monitor || !strings.Contains(i.Title, "cannot check gateway") ||
			!strings.Contains(i.Detail, advice) {
			t.Fatalf("the incidents are %+v", incidents)
		}
		p.AwaitVerdict("gateway", alerting.NoData)

		netns.AllowPing(t)
		p.AwaitVerdict("gateway", alerting.Healthy)
		probetest.Eventually(t, "the warning to resolve", func() bool { return p.Incidents()[0].ResolvedAt != nil })
		p.Expect("check --verbose", 0, "PASS  gateway", "echo reply")

		netns.Set(t, "ipv4/icmp_echo_ignore_all", "1")
		p.AwaitVerdict("gateway", alerting.Failing)
		p.Expect("check", exitJourneyFailed, "no reply from 127.0.0.2")
	})
}
