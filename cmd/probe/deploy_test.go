package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/testkit/probetest"
)

func TestADeployOfADependencySurvivesACrashAndIsNamedAsTheCause(t *testing.T) {
	t.Parallel()
	target := probetest.NewTarget(t)
	config := fmt.Sprintf(`
defaults: {base_url: %q, every: 200ms, timeout: 5s}
services: [{name: shop, depends_on: [pricing]}, {name: pricing}]
journeys:
  - {name: buy, service: shop, steps: [{url: /buy}]}
  - {name: price, service: pricing, steps: [{url: /price}]}
`, target.URL)
	p := probetest.New(t, config).Start()
	first := p.Expect("deploy pricing <b>2.4.1 --addr "+p.Admin, 0, "Marked pricing <b>2.4.1")
	p.Expect("deploy pricng 1 --addr "+p.Admin, exitBadInput, "no service named", "did you mean")
	p.Kill()
	p.Start().Expect("deploy pricing <b>2.4.1 --addr "+p.Admin, 0, first)
	if deploys := probetest.Get[apijson.DeployList](p, "/deploys").Deploys; len(deploys) != 1 {
		t.Fatalf("the markers are %v", deploys)
	}

	p.AwaitRuns("buy", 1)
	target.Set(probetest.Broken, "/buy")
	probetest.Eventually(t, "the deploy to be found", func() bool {
		return strings.Contains(p.Text("/api/v1/incidents"), "2.4.1, which shop depends on, was deployed")
	})
	wantText(t, p.Text("/incident?id="+p.Incidents()[0].ID), `<span class="tag">deploy</span> pricing &lt;b&gt;2.4.1, marked by`)
	wantText(t, p.Text("/service?name=shop"), `<line class="deploy"`, "pricing &lt;b&gt;2.4.1 was deployed")
	p.Expect("explain --addr "+p.Admin, 0, "deploy: pricing <b>2.4.1, marked by")
	p.Expect("deploy shop 7.0 --addr "+p.Admin, 0)

	p.Stop()
	p.Expect("explain", 0, "deploy: shop 7.0, marked by")
	p.Configure(strings.ReplaceAll(config, "pricing", "prices"))
	wantText(t, p.Start().Text("/api/v1/deploys?service=pricing"), "2.4.1")
}
