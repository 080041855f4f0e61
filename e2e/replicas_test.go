//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/testkit/probetest"
)

// beyondRunOut is longer than the 30 s for which an alert outlives the last replica that raises it.
const beyondRunOut = 35 * time.Second

// replica has a target of its own, so that replicas can disagree. A service has the paths /NAME and /NAME/ready.
type replica struct {
	*probetest.Probe
	target *probetest.Target
}

func startReplica(t *testing.T, config string, services []string, args ...string) replica {
	t.Helper()
	target := probetest.NewTarget(t)
	for _, name := range services {
		config += fmt.Sprintf(`---
services: {name: %[1]s, readiness: {at_risk_after: 0, http: {urls: ["%[2]s/%[1]s/ready"], every: 1s, timeout: 10s}}}
journeys: {name: %[1]s, every: 1s, steps: [{url: "%[2]s/%[1]s"}]}
`, name, target.URL)
	}
	return replica{probetest.New(t, config).Start(args...), target}
}

func startReplicas(t *testing.T, p *paging, services ...string) (a, b replica) {
	t.Helper()
	return startReplica(t, p.notifier(), services), startReplica(t, p.notifier(), services)
}

func setAll(mode probetest.Mode, path string, replicas ...replica) {
	for _, r := range replicas {
		r.target.Set(mode, path)
	}
}

func critical(service string) string { return "ProbeServiceUnhealthy " + service + " critical" }

func TestReplicasPageOnceWhicheverIsKilled(t *testing.T) {
	t.Parallel()
	p := startPaging(t)
	a, b := startReplicas(t, p, "checkout")
	setAll(probetest.Broken, "/checkout", a, b)
	page := critical("checkout")
	p.await("firing", page)
	for _, r := range []replica{a, b} {
		r.AwaitVerdict("checkout", alerting.ReadyButFailing)
		r.AwaitDelivery()
	}
	p.awaitHeld(1)

	a.Kill()
	p.holds(p.nodes[:], longestFlush, page)
	a.Start()
	b.Kill()
	p.holds(p.nodes[:], beyondRunOut, page)
	p.expectOnly(page)

	setAll(probetest.Up, "/checkout", a, b)
	p.await("resolved", page)
	p.awaitHeld(0)

	// b's database still has the incident open.
	b.Start()
	p.holds(p.nodes[:], longestFlush)
	b.AwaitVerdict("checkout", alerting.Healthy)
	b.AwaitDelivery()
	p.holds(p.nodes[:], time.Second)
	if len(b.Incidents()) != 1 {
		t.Errorf("b's incidents: %+v", b.Incidents())
	}
}

func TestReplicasThatDisagreeResolveNothingEarly(t *testing.T) {
	t.Parallel()
	p := startPaging(t)
	a, b := startReplicas(t, p, "recovers", "silenced", "worsens", "escalates")
	before := map[string]alerting.Verdict{"escalates": alerting.AtRisk}
	pages := []string{"ProbeServiceUnhealthy escalates warning"}
	setAll(probetest.Broken, "/escalates/ready", a, b)
	for _, service := range []string{"recovers", "silenced", "worsens"} {
		setAll(probetest.Broken, "/"+service, a, b)
		before[service], pages = alerting.ReadyButFailing, append(pages, critical(service))
	}
	for service, verdict := range before {
		a.AwaitVerdict(service, verdict)
		b.AwaitVerdict(service, verdict)
	}
	p.await("firing", pages...)

	a.target.Set(probetest.Broken, "/escalates", "/worsens/ready")
	pages = append(pages, critical("escalates"))
	p.await("firing", pages...)
	p.awaitHeld(len(pages))
	a.AwaitVerdict("worsens", alerting.Down)
	a.Expect("silence silenced --reason test --addr "+a.Admin, 0)
	a.target.Set(probetest.Up, "/recovers")
	probetest.Eventually(t, "one replica to recover", func() bool {
		p.holds(p.nodes[:], time.Second, pages...)
		return probetest.Get[apijson.Service](a.Probe, "/services/recovers").Verdict == alerting.Healthy
	})
	p.holds(p.nodes[:], beyondRunOut, pages...)
	p.expectOnly(pages...)

	for _, r := range []replica{a, b} {
		r.target.Set(probetest.Up, "/recovers", "/silenced", "/worsens", "/worsens/ready", "/escalates", "/escalates/ready")
	}
	p.await("resolved", pages...)
}

func TestReplicasPageOnceThroughTheLossOfAnAlertmanager(t *testing.T) {
	t.Parallel()
	p := startPaging(t)
	a, b := startReplicas(t, p, "checkout", "search")
	first, second := critical("checkout"), critical("search")
	setAll(probetest.Broken, "/checkout", a, b)
	p.await("firing", first)
	p.awaitHeld(1)
	p.holds(p.nodes[:], longestFlush, first)

	// In the place of the node that paged is a port that connects and never answers, which is worse than a closed one.
	lost, live := p.byLatestPage()
	lost.kill()
	silent, err := net.Listen("tcp", lost.address)
	probetest.Must(t, err)
	defer func() { _ = silent.Close() }()
	setAll(probetest.Broken, "/search", a, b)
	p.await("firing", second)
	for _, r := range []replica{a, b} {
		r.AwaitVerdict("search", alerting.ReadyButFailing)
	}
	p.holds([]*alertmanagerNode{live}, longestFlush, first, second)
	p.expectOnly(first, second)

	setAll(probetest.Up, "/checkout", a, b)
	setAll(probetest.Up, "/search", a, b)
	p.await("resolved", first, second)

	// Both replicas still have the whole of the second incident queued for it.
	if queues := probetest.Get[apijson.NotifierList](a.Probe, "/notifiers").Notifiers; queues[0].Queued+queues[1].Queued < 3 {
		t.Fatalf("the queues are %+v", queues)
	}
	probetest.Must(t, silent.Close())
	lost.start(t)
	a.AwaitDelivery()
	b.AwaitDelivery()
	time.Sleep(longestFlush) // for any page that the backlog has caused
	// On a slow machine the node is away for long enough that probe warns of it.
	unrelated := func(text string) bool { return !strings.Contains(text, "ProbeServiceUnhealthy") }
	if sent, held := slices.DeleteFunc(p.sent(), unrelated), slices.DeleteFunc(lost.firing(t), unrelated); len(sent) != 4 || len(held) > 0 {
		t.Errorf("the receiver got %q, and the node that came back has %q", sent, held)
	}
}
