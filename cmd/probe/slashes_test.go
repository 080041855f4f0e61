package main

import (
	"html"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/testkit/probetest"
)

// The journeys and services of a namespace are all named like this.
func TestNamesWithASlashWorkEverywhere(t *testing.T) {
	t.Parallel()
	target := probetest.NewTarget(t)
	p := probetest.New(t, `
services: [{name: shop/checkout, public: true, slo: {target: 99%}}]
journeys: [{name: shop/buy, service: shop/checkout, every: 200ms, steps: [{url: "`+target.URL+`/buy"}]}]
`)
	p.Expect("check shop/buy", 0, "shop/buy")
	p.Expect("validate --shards 2", 0, "shop/checkout")
	p.Start()
	p.AwaitVerdict("shop%2Fcheckout", alerting.Healthy)
	p.AwaitRuns("shop%2Fbuy", 1)

	for _, path := range []string{"/services/shop%2Fcheckout/history", "/journeys/shop%2Fbuy/runs", "/journeys/shop%2Fbuy/runs.csv"} {
		p.Call(http.MethodGet, "/api/v1"+path, "", http.StatusOK)
	}
	p.Call(http.MethodPost, "/api/v1/journeys/shop%2Fbuy/run", "", http.StatusAccepted)
	wantText(t, p.Text("/metrics"), `journey="shop/buy"`, `service="shop/checkout"`)
	link := regexp.MustCompile(`href="(service\?name=[^"]*)"`).FindStringSubmatch(p.Text("/"))
	if link == nil {
		t.Fatal("the dashboard has no link to the service")
	}
	wantText(t, p.Text("/"+html.UnescapeString(link[1])), "shop/buy")
	if res, badge := probetest.Fetch(t, http.MethodGet, p.Public+"/badges/shop/checkout/status.svg", ""); !strings.Contains(badge, "<svg") {
		t.Errorf("the badge is %s", res.Status)
	}

	addr := " --addr " + p.Admin
	p.Expect("status"+addr, 0, "shop/checkout")
	p.Expect("deploy shop/checkout 1.2"+addr, 0, "shop/checkout")
	p.Expect("silence shop/checkout --reason test"+addr, 0, "shop/checkout")
	p.Expect("pause shop/buy --for 1h --reason test"+addr, 0, "shop/buy")
	p.Expect("resume shop/buy"+addr, 0, "shop/buy")
	if output, _ := p.Command("release", "shop/buy", "--addr", p.Admin); !strings.Contains(output, "not quarantined") {
		t.Errorf("release says: %s", output)
	}
}
