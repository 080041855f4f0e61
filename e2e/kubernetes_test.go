//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/slacktest"
)

func TestOneIncidentFollowsKubernetesReadiness(t *testing.T) {
	c, target, slack := startCluster(t), probetest.NewTarget(t), slacktest.Start(t)
	c.deploy(8080, 9091, podIPs...)
	config := fmt.Sprintf(`
services:
  - {name: checkout, readiness: {kubernetes: {namespace: shop, service: checkout, kubeconfig: %[1]q}}}
  - {name: elsewhere, readiness: {kubernetes: {namespace: default, service: checkout, kubeconfig: %[1]q}}}
journeys:
  - {name: pay, service: checkout, every: 500ms, steps: [{url: "%[2]s/pay"}]}
  - {name: other, service: elsewhere, steps: [{url: "%[2]s/other"}]}
`, c.account("probe", slicesRule), target.URL)
	// The bystander is never restarted, so it has to find the API server again by itself.
	p, bystander := probetest.New(t, slackNotifier(slack)+config).Start(), probetest.New(t, config).Start()
	awaitPods := func(want string) {
		t.Helper()
		probetest.Eventually(t, want, func() bool {
			return probetest.Get[apijson.Service](p, "/services/checkout").Readiness.String() == want
		})
	}
	awaitPods("3/3 pods ready")
	r := p.AwaitVerdict("elsewhere", alerting.Healthy).Readiness
	if r.State != alerting.Unknown || !strings.Contains(r.Detail, "grant it list and watch") {
		t.Errorf("in a namespace without a role, readiness is %+v", r)
	}

	target.Set(probetest.Broken, "/pay")
	page := awaitMessage(t, slack, "checkout: 3/3 pods ready, but pay is failing")
	probetest.Eventually(t, "word of the missing permission", func() bool {
		return strings.Contains(slack.Messages()[0].Text, "probe may not list pods")
	})
	c.setReady(false, podIPs...)
	if worse := awaitMessage(t, slack, "checkout is down"); worse.ThreadTS != page.TS {
		t.Errorf("the change is not in the incident's thread: %+v", worse)
	}
	c.setReady(true, podIPs...)
	c.send(http.MethodDelete, shop+"/pods/checkout-2", "", "") // it stays, terminating, for want of a kubelet
	awaitPods("2/2 pods ready")

	c.stopAPIServer()
	stopped := time.Now()
	if r := p.AwaitVerdict("checkout", alerting.Failing).Readiness; r.State != alerting.Unknown || time.Since(stopped) > 32*time.Second {
		t.Errorf("after %s, readiness is %+v", time.Since(stopped), r)
	}
	bystander.AwaitVerdict("checkout", alerting.Failing)
	p.Stop()
	p.Start().AwaitVerdict("checkout", alerting.Failing)

	c.startAPIServer()
	p.AwaitVerdict("checkout", alerting.ReadyButFailing)
	bystander.AwaitVerdict("checkout", alerting.ReadyButFailing)
	target.Set(probetest.Up, "/pay")
	awaitMessage(t, slack, "checkout has recovered")
	if len(p.Incidents()) != 1 {
		t.Errorf("incidents: %+v", p.Incidents())
	}
}
