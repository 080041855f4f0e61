//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/slacktest"
)

// tomcatShop is a checkout service on Tomcat with 200 threads, behind an HAProxy that gives up after 5 s.
type tomcatShop struct {
	ingress, management     string
	appPort, managementPort int
}

func startTomcat(t *testing.T) tomcatShop {
	t.Helper()
	ingressPort := freePort()
	s := tomcatShop{ingress: fmt.Sprint("http://127.0.0.1:", ingressPort), appPort: freePort(), managementPort: freePort()}
	s.management = fmt.Sprintf("http://%s:%d", podIPs[0], s.managementPort)
	env := []string{
		"BIND=" + podIPs[0], "WORK_DIR=" + t.TempDir(), fmt.Sprint("INGRESS_PORT=", ingressPort),
		fmt.Sprint("APP_PORT=", s.appPort), fmt.Sprint("MGMT_PORT=", s.managementPort), fmt.Sprint("PRICING_PORT=", freePort()),
	}
	start(t, env, "java", "-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1",
		"-cp", "/usr/share/java/tomcat10-embed-core.jar", "testdata/Shop.java")
	awaitOK(t, http.DefaultClient, s.management+"/actuator/health/readiness")
	start(t, env, "haproxy", "-db", "-f", "testdata/haproxy.cfg")
	awaitOK(t, http.DefaultClient, s.ingress+"/price?sku=A1")
	return s
}

// sendCustomers makes 40 checkouts a second, without waiting for answers, until the test ends.
func (s tomcatShop) sendCustomers(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	var customers sync.WaitGroup
	t.Cleanup(func() { cancel(); customers.Wait() })
	customers.Go(func() {
		tick := time.Tick(time.Second / 40)
		for ctx.Err() == nil {
			customers.Go(func() {
				req, _ := http.NewRequestWithContext(ctx, http.MethodPost, s.ingress+"/checkout", nil)
				if res, err := http.DefaultClient.Do(req); err == nil {
					_ = res.Body.Close()
				}
			})
			<-tick
		}
	})
}

func TestSaturatedTomcatBehindGreenReadiness(t *testing.T) {
	c, s, slack := startCluster(t), startTomcat(t), slacktest.Start(t)
	c.deploy(s.appPort, s.managementPort, podIPs[0])
	s.sendCustomers(t)
	p := probetest.New(t, slackNotifier(slack)+fmt.Sprintf(`
services:
  - name: checkout
    readiness:
      kubernetes: {namespace: shop, kubeconfig: %q}
    signals: [{preset: spring-boot, port: %d}]
    deadline: 5s
    dependency_timeouts: {pricing: 15s}
  - name: actuator
    readiness:
      http: {urls: ["%s/actuator/health/readiness"], every: 500ms}
journeys:
  - name: dry-run-checkout
    service: checkout
    every: 10s
    timeout: 6s
    steps:
      - name: checkout
        method: POST
        url: %s/checkout
        dry_run: {header: {X-Dry-Run: "true"}, proof: json.dry_run == true}
        expect: ["json.total_cents > 0"]
`, c.account("probe", slicesRule, podsRule), s.managementPort, s.management, s.ingress)).Start()
	p.AwaitVerdict("checkout", alerting.Healthy)
	p.AwaitRuns("dry-run-checkout", 1)

	slowed := time.Now()
	probetest.Fetch(t, http.MethodPost, s.management+"/pricing?delay_ms=12000", "")
	page := awaitMessage(t, slack, "checkout: 1/1 pods ready, but dry-run-checkout is failing")
	t.Logf("paged %s after pricing slowed:\n%s", page.PostedAt.Sub(slowed).Round(100*time.Millisecond), page.FirstText)
	if page.PostedAt.Sub(slowed) > time.Minute || !strings.Contains(page.FirstText, "504") {
		t.Error("want a page within 60 s that names the 504")
	}
	why := []string{
		"Likely cause: threads are exhausted: request threads 200/200 (was ", "cut off at 5.0 s: a deadline upstream", "every pod fails",
		fmt.Sprintf("served on port %d, and customers on %d", s.managementPort, s.appPort), "no restarts", "CPU is missing",
	}
	probetest.Eventually(t, "the evidence", func() bool {
		return !slices.ContainsFunc(why, func(part string) bool { return !strings.Contains(slack.Messages()[0].Text, part) })
	})
	t.Logf("explained %s after the page:\n%s", time.Since(page.PostedAt).Round(100*time.Millisecond), slack.Messages()[0].Text)
	if time.Since(page.PostedAt) > time.Minute {
		t.Error("want the evidence within 60 s of the page")
	}
	p.Expect("audit", 1, "timeout_outlasts_deadline", "It waits 15 s for pricing")

	probetest.Fetch(t, http.MethodPost, s.management+"/pricing?delay_ms=80", "")
	awaitMessage(t, slack, "checkout has recovered")
	r := probetest.Get[apijson.Service](p, "/services/actuator").Readiness
	if r.State != alerting.Ready || strings.Contains(p.Log.String(), "service=actuator") {
		t.Errorf("Tomcat's readiness endpoint was not UP throughout: %+v", r)
	}
	if counts := s.counts(t); counts.ProbeOrders > 0 || counts.DryRuns == 0 || counts.Orders == 0 {
		t.Errorf("the shop counted %+v", counts)
	}
}

type shopCounts struct {
	Orders      int `json:"orders"`
	ProbeOrders int `json:"probe_orders"`
	DryRuns     int `json:"dry_runs"`
}

func (s tomcatShop) counts(t *testing.T) (counts shopCounts) {
	t.Helper()
	_, answer := probetest.Fetch(t, http.MethodGet, s.management+"/orders", "")
	probetest.Must(t, json.Unmarshal([]byte(answer), &counts))
	return counts
}

// The shop ignores the marker during the outage. The ingress answers 504, and the order is placed 7 s or more later.
func TestVerifyBoundsTheOrdersOfATomcatThatIgnoresTheMarker(t *testing.T) {
	for name, saturated := range map[string]bool{"with customers": true, "with threads to spare": false} {
		t.Run(name, func(t *testing.T) {
			s, slack := startTomcat(t), slacktest.Start(t)
			if saturated {
				s.sendCustomers(t)
			}
			p := probetest.New(t, slackNotifier(slack)+fmt.Sprintf(`
journeys:
  - name: buy
    service: checkout
    every: 10s
    timeout: 6s
    base_url: %s
    matrix: {sku: [A1, B2, C3, D4, E5, F6, G7, H8]}
    steps:
      - method: POST
        url: /checkout?sku=${matrix.sku}
        dry_run:
          header: {X-Dry-Run: "true"}
          proof: json.dry_run == true
          verify: {url: /orders, expect: json.probe_orders == 0}
`, s.ingress)).Start()
			probetest.Eventually(t, "every dry run to be proven", func() bool { return s.counts(t).DryRuns >= 8 })

			slowed := time.Now()
			probetest.Fetch(t, http.MethodPost, s.management+"/pricing?delay_ms=12000", "")
			probetest.Fetch(t, http.MethodPost, s.management+"/marker?ignore=true", "")
			probetest.Eventually(t, "a page", func() bool { return len(slack.Messages()) > 0 })
			first := slack.Messages()[0]
			t.Logf("paged %s after pricing slowed:\n%s", first.PostedAt.Sub(slowed).Round(100*time.Millisecond), first.FirstText)
			if first.PostedAt.Sub(slowed) > time.Minute {
				t.Error("want a page within 60 s")
			}

			// A saturated shop does not answer verify either, so that may see the orders only now.
			probetest.Fetch(t, http.MethodPost, s.management+"/pricing?delay_ms=80", "")
			page := awaitMessage(t, slack, "is quarantined")
			p.Stop()
			time.Sleep(15 * time.Second) // the longest that the shop waits for pricing, so any last order has landed
			quarantines := slices.DeleteFunc(slack.Messages(), func(m slacktest.Message) bool {
				return m.ThreadTS != "" || !strings.Contains(m.FirstText, "is quarantined")
			})
			orders := s.counts(t).ProbeOrders
			t.Logf("%d orders; the page:\n%s", orders, page.FirstText)
			if orders < 1 || orders > 4 || len(quarantines) != 1 {
				t.Errorf("%d orders and %d pages about them, want one to four orders and one page", orders, len(quarantines))
			}
		})
	}
}
