//go:build e2e && gateclients

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/testkit/probetest"
)

// The programs argo and flagger are built from testdata by make gate-clients.
func TestGateWithTheClientsOfArgoAndFlagger(t *testing.T) {
	r := startCanaryRollout(t, "gate-clients")
	expect := func(output string, texts ...string) {
		t.Helper()
		if !strings.HasPrefix(output, texts[0]) || !strings.Contains(output, texts[len(texts)-1]) {
			t.Errorf("want %q, got %s", texts, output)
		}
	}
	argo := func(token string) string {
		return mustRun(t, "argo", "../deploy/argo/analysistemplate.yaml",
			"service=checkout", "canary=checkout-canary", "probe-url="+r.Admin, "token="+token)
	}
	flagger := func(token string, args ...string) string {
		filled := strings.NewReplacer(
			"http://probe-0.probe.monitoring:9470", r.Admin, "YOUR_TOKEN", token, "namespace: shop", "namespace: "+r.namespace,
		).Replace(readFile(t, "../deploy/flagger/canary.yaml"))
		return mustRun(t, "flagger", append([]string{writeFile(t, filepath.Join(t.TempDir(), "canary.yaml"), filled)}, args...)...)
	}

	expect(argo("wrong"), "Error", "401")
	expect(flagger("wrong", "pre-rollout"), "Halted", "unauthorized")
	expect(argo(gateToken), "Inconclusive", "checkout-canary")
	expect(flagger(gateToken, "pre-rollout"), "Halted unknown: ", "checkout-canary")

	r.selectPods("checkout-canary", podIPs[1])
	r.canary.Set(probetest.Broken, "/checkout")
	expect(argo(gateToken), "Failed", "step pay")
	expect(flagger(gateToken, "rollout"), "Halted unknown: ", "got no proof")
	r.Expect("deploy checkout second --addr "+r.Admin, 0)
	expect(flagger(gateToken, "rollout"), "Halted fail: ", "step pay")

	r.canary.Set(probetest.Up, "/checkout")
	r.Expect("deploy checkout mended --addr "+r.Admin, 0)
	expect(argo(gateToken), "Successful")
	expect(flagger(gateToken, "pre-rollout"), "Passed")

	expect(flagger(gateToken, "event", "New revision detected! Scaling up checkout.gate-clients"), "Passed")
	expect(flagger(gateToken, "event", "Starting canary analysis for checkout.gate-clients"), "Passed")
	if deploys := probetest.Get[apijson.DeployList](r.Probe, "/deploys").Deploys; len(deploys) != 3 || deploys[0].Service != "checkout" {
		t.Errorf("the markers are %+v", deploys)
	}
}
