package main

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/slacktest"
)

const headline = "checkout: 3/3 pods ready, but dry-run-checkout is failing"

func startShop(t *testing.T, moreConfig string) (*probetest.Probe, *probetest.Target, *slacktest.Server) {
	t.Helper()
	t.Parallel()
	target, slack := probetest.NewTarget(t), slacktest.Start(t)
	p := probetest.New(t, shopConfig(target, slack)+strings.ReplaceAll(moreConfig, "TARGET", target.URL)).Start()
	p.AwaitVerdict("checkout", alerting.Healthy)
	return p, target, slack
}

func TestReadyButFailingPagesOnceAcrossRestarts(t *testing.T) {
	p, target, slack := startShop(t, "")
	target.Set(probetest.Broken, "/checkout")
	awaitMessage(t, slack, headline)
	p.AwaitRuns("dry-run-checkout", 1)
	wantText(t, p.Text("/metrics"),
		`probe_service_verdict{service="checkout",verdict="ready_but_failing"} 1`,
		`probe_service_verdict{service="checkout",verdict="healthy"} 0`,
		`probe_service_endpoints{service="checkout",state="ready"} 3`,
		`probe_journey_duration_seconds_count{journey="dry-run-checkout",service="checkout"}`,
		`probe_journey_runs_total{journey="dry-run-checkout",outcome="fail",service="checkout"}`)
	p.Expect("status --addr "+p.Admin, 0, "ready_but_failing", "3/3 pods ready", headline)
	run := probetest.Get[apijson.RunList](p, "/journeys/dry-run-checkout/runs?limit=1").Runs[0]
	f := run.Failure
	if f == nil || f.Step != "pay" || f.Class != checks.ClassStatus || !f.Unconfirmed || run.Readiness.State != alerting.Ready {
		t.Errorf("run: %+v", run)
	}

	p.Kill()
	p.Start().AwaitRuns("dry-run-checkout", 3)
	target.Set(probetest.Up, "/checkout")
	awaitMessage(t, slack, "checkout has recovered")
	for range 2 {
		p.Stop()
		p.Start().AwaitRuns("dry-run-checkout", 3)
	}
	p.AwaitDelivery()
	if m, incidents := slack.Messages(), p.Incidents(); len(m) != 2 || m[1].ThreadTS != m[0].TS ||
		!strings.HasPrefix(m[0].Text, "Resolved") ||
		len(incidents) != 1 || incidents[0].ResolvedAt == nil || target.Orders() > 0 {
		t.Errorf("messages %q, incidents %+v, %d orders", posted(slack), incidents, target.Orders())
	}
	old := probetest.Get[apijson.RunList](p, "/journeys/dry-run-checkout/runs?limit=1000").Runs
	if !old[len(old)-1].StartedAt.Before(run.StartedAt) {
		t.Error("the runs from before the restarts are gone")
	}
}

func TestShopThatIgnoresTheDryRunGetsOneOrder(t *testing.T) {
	p, target, slack := startShop(t, "  - {name: clock, steps: [{url: /clock}]}")
	target.Set(probetest.PlacesOrders, "/checkout")
	awaitMessage(t, slack, "dry-run-checkout is quarantined")
	p.Expect("check", 3, "SKIP  dry-run-checkout", "PASS  clock")

	p.Kill()
	p.Configure(strings.ReplaceAll(shopConfig(target, slack), "dry-run-checkout", "renamed") + "  - {name: clock, steps: [{url: /clock}]}")
	p.Start().AwaitRuns("clock", 5)
	p.Call(http.MethodPost, "/api/v1/journeys/renamed/run", "", http.StatusConflict)
	if j := p.AwaitVerdict("checkout", alerting.NoData).Journeys[0]; !j.Quarantined || target.Orders() != 1 || len(slack.Messages()) != 1 {
		t.Fatalf("journey %+v, %d orders, messages %q", j, target.Orders(), posted(slack))
	}

	target.Set(probetest.Up, "/checkout")
	p.Expect("release clock --addr "+p.Admin, 2, "is not quarantined")
	p.Expect("release renamed --addr "+p.Admin, 0, "Released")
	awaitMessage(t, slack, "released from quarantine")
	p.AwaitVerdict("checkout", alerting.Healthy)
	p.Kill()
	p.Start().AwaitRuns("renamed", 1)
}

func TestQuarantineFromCheckStopsTheRunningProbeAndIsReleasedOffline(t *testing.T) {
	p, target, slack := startShop(t, `  - name: nightly
    cron: 0 0 29 2 *
    steps: [{method: POST, url: /refund, dry_run: {header: {X-Dry-Run: "true"}, proof: json.dry_run}}]`)
	target.Set(probetest.PlacesOrders, "/refund")
	p.Expect("check nightly", 3, "probe release nightly")
	awaitMessage(t, slack, "nightly is quarantined")
	p.Stop()
	p.Expect("check nightly --format junit", 3, `errors="1"`)
	p.Expect("release nightly", 0, "Released")
	p.Start()
	awaitMessage(t, slack, "released from quarantine")
	if target.Orders() != 1 {
		t.Errorf("%d orders", target.Orders())
	}
}

func TestSecondProbeOnTheSameDatabaseIsRefused(t *testing.T) {
	p, _, _ := startShop(t, "")
	p.Expect("run", 4, "another probe is already running")
	p.Expect("health --addr "+p.Admin, 0, "ok")
	p.Text("/readyz")
}

func TestValidateSendsNothing(t *testing.T) {
	t.Parallel()
	target, slack := probetest.NewTarget(t), slacktest.Start(t)
	probetest.New(t, shopConfig(target, slack)).Expect("validate", 0, "is valid")
	if sent := target.Requests("/checkout") + target.Requests("/ready") + len(slack.Messages()); sent > 0 {
		t.Errorf("%d requests were sent", sent)
	}
}

func TestHungServiceDelaysNoOtherAndDropsAreNotFailures(t *testing.T) {
	var hung strings.Builder
	for i := range 30 {
		fmt.Fprintf(&hung, "  - {name: hung-%d, service: hung, timeout: 1h, steps: [{url: /hang}]}\n", i)
	}
	t.Parallel()
	target := probetest.NewTarget(t)
	target.Set(probetest.Hangs, "/hang")
	p := probetest.New(t, shopConfig(target, slacktest.Start(t))+hung.String()).Start()
	p.AwaitRuns("dry-run-checkout", 10)
	metrics := p.Text("/metrics")
	wantText(t, metrics, `reason="bulkhead",service="hung"}`, `reason="overlap",service="hung"}`,
		`probe_journey_runs_total{journey="hung-0",outcome="fail",service="hung"} 0`)
	if got := target.Requests("/hang"); got != 10 {
		t.Errorf("the hung service has %d requests in flight, want its bulkhead's 10", got)
	}
}

func TestSecretsAppearNowhere(t *testing.T) {
	t.Parallel()
	const secret = "s3cret-value"
	target, slack := probetest.NewTarget(t), slacktest.Start(t)
	target.Set(probetest.Broken, "/echo")
	p := probetest.New(t, shopConfig(target, slack)+`  - {name: echo, steps: [{url: "/echo?code=${CODE}"}]}
  - {name: refused, steps: [{url: "http://127.0.0.1:1/?token=`+secret+`"}]}`)
	p.Env = []string{"CODE=" + secret}
	p.Start()
	awaitMessage(t, slack, "echo: ")
	awaitMessage(t, slack, "refused: ")
	p.AwaitRuns("echo", 1)
	everything := fmt.Sprint(slack.Messages(), p.Text("/"), p.Text("/metrics"),
		p.Text("/api/v1/incidents"), p.Text("/api/v1/journeys/refused/runs"))
	p.Stop()
	database, err := os.ReadFile(filepath.Join(p.Folder, "probe.db"))
	probetest.Must(t, err)
	everything += p.Log.String() + string(database)
	wantText(t, everything, "code=${CODE}")
	if strings.Contains(everything, secret) || strings.Contains(everything, slacktest.Token) {
		t.Error("a secret shows")
	}
}

func TestAnyPrintableNameWorks(t *testing.T) {
	names := []string{"Größe", "東京", "#1 a+b/c", "#1 a b/c"}
	var journeys strings.Builder
	for _, name := range names {
		fmt.Fprintf(&journeys, "  - {name: %q, steps: [{url: /}]}\n", name)
	}
	p, _, _ := startShop(t, journeys.String())
	for _, name := range names {
		p.AwaitRuns(url.PathEscape(name), 1)
		p.AwaitVerdict(url.PathEscape(name), alerting.Healthy)
		wantText(t, p.Text("/metrics"), fmt.Sprintf(`probe_journey_runs_total{journey=%q`, name))
	}
}

func TestDemoSaysHowToGetABrowser(t *testing.T) {
	t.Parallel()
	p := probetest.New(t, "")
	p.Env = []string{"PATH=" + t.TempDir()}
	if _, err := os.Stat("/Applications/Google Chrome.app"); err == nil {
		t.Skip("this Chrome is found whatever the PATH")
	}
	p.Expect("demo --exit --scenario broken-bundle", 4, "needs a browser", "apt-get install chromium", "--target browser")
}

func TestDemo(t *testing.T) {
	t.Parallel()
	slack := slacktest.Start(t)
	probetest.New(t, "").Expect("demo --exit --slack-webhook "+slack.WebhookURL(), 0,
		"ALERT ready_but_failing", headline, "RESOLVED", "No order was placed")
	if got := posted(slack); len(got) != 2 || got[0] != headline {
		t.Errorf("Slack got %q", got)
	}
}
