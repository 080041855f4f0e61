package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/testkit/carttest"
	"github.com/probe/probe/internal/testkit/probetest"
)

const cartConfig = `
safety: {allow_undo: true}
journeys:
  - name: %s
    service: shop
    base_url: %q
    every: %s
    vars: {id: "{{ uuid() }}"}
    steps:
      - {name: login, method: POST, url: /login, read_only: signs in, capture: {token: json.jwt}}
      - {name: add, method: POST, url: "/carts/{{ vars.id }}", auth: &session {bearer: "{{ vars.token }}"}, undone_by: empty}
      - {name: quote, url: /quote, auth: *session, expect: json.total > 0}
    cleanup:
      - {name: empty, method: DELETE, url: "/carts/{{ vars.id }}", auth: *session, proof: json.items == 0}
      - {name: logout, method: POST, url: /logout, auth: *session, read_only: signs out}
`

func startCartShop(t *testing.T) (shop *carttest.Shop, url string) {
	t.Helper()
	shop = carttest.New()
	server := httptest.NewServer(shop)
	t.Cleanup(server.Close)
	return shop, server.URL
}

// killAtQuote kills probe while it waits between its write and its cleanup.
func killAtQuote(t *testing.T, shop *carttest.Shop, p *probetest.Probe) {
	t.Helper()
	arrived, killed := make(chan struct{}, 1), make(chan struct{})
	shop.Set(func(http.ResponseWriter, func(http.ResponseWriter)) {
		arrived <- struct{}{}
		<-killed
	}, "quote")
	p.Launch()
	probetest.Eventually(t, "the quote", func() bool { return len(arrived) > 0 })
	p.Kill()
	close(killed)
	shop.Set(nil, "quote")
	shop.TakeLog()
}

func TestADebtSurvivesAKillAndARenameAndPagesWhileItsCleanupFails(t *testing.T) {
	t.Parallel()
	shop, url := startCartShop(t)
	p := probetest.New(t, fmt.Sprintf(cartConfig, "cart", url, "1s"))
	killAtQuote(t, shop, p)

	shop.Set(carttest.Answer(200, `{"items":1}`), "empty")
	p.Configure(fmt.Sprintf(cartConfig, "basket", url, "1s"))
	p.Start()
	probetest.Eventually(t, "an incident", func() bool { return len(p.Incidents()) > 0 })
	incident := p.Incidents()[0]
	isTold := strings.Contains(incident.Detail, url+"/carts/{{ vars.id }}") && strings.Contains(incident.Detail, "json.items is 1")
	if incident.Kind != alerting.Safety || incident.Subject != "basket" || !isTold || strings.Contains(shop.TakeLog(), "add") {
		t.Fatalf("probe wrote again, or the incident is %+v", incident)
	}
	if debt := p.AwaitVerdict("shop", alerting.NoData).Journeys[0].Debt; debt == nil || debt.Attempts < 3 {
		t.Errorf("the API has the debt %+v", debt)
	}
	for path, want := range map[string]string{
		"/metrics":                    `probe_journey_debts{journey="basket",service="shop"} 1`,
		"/service?name=shop":          "Not undone",
		"/incident?id=" + incident.ID: "I have undone the write",
	} {
		if !strings.Contains(p.Text(path), want) {
			t.Errorf("%s lacks %q", path, want)
		}
	}
	if strings.Contains(p.Text("/metrics"), `probe_journey_runs_total{journey="basket",outcome="fail",service="shop"} 1`) {
		t.Error("a cleanup's failure counts as a customer's")
	}

	shop.Set(nil, "empty")
	p.AwaitVerdict("shop", alerting.Healthy)
	probetest.Eventually(t, "the resolution", func() bool {
		return !slices.ContainsFunc(p.Incidents(), func(i apijson.Incident) bool { return i.ResolvedAt == nil })
	})
	p.Stop()
	files, _ := filepath.Glob(filepath.Join(p.Folder, "probe.db*"))
	for _, file := range files {
		if content, _ := os.ReadFile(file); strings.Contains(string(content)+p.Log.String(), carttest.Token) {
			t.Errorf("%s or the log has a token", file)
		}
	}
	if shop.Items() != 0 {
		t.Errorf("%d items are left", shop.Items())
	}
}

func TestCheckKeepsItsDebtsInTheDatabase(t *testing.T) {
	t.Parallel()
	shop, url := startCartShop(t)
	p := probetest.New(t, fmt.Sprintf(cartConfig, "cart", url, "1s"))
	p.Expect("check --plan", 0, "(a write, undone by empty)", "Proven by json.items == 0", "(cleanup; read only: signs out)")
	p.Expect("check", 0, "add (a write)", "empty (cleanup)")

	shop.Set(carttest.Answer(500, ""), "empty")
	p.Expect("check", 3, "PASS", "Not undone: step add", "1 with a write that is not undone")
	p.Expect("audit", 0, "undone by step empty", "These writes are not undone yet", "status is 500")
	p.Expect("check --format json", 3, `"class": "cleanup"`, `"debts"`, `"ok": false`)
	shop.Set(nil, "empty")
	p.Expect("check", 0, "cleanup of an earlier run")
	if got := shop.TakeLog(); strings.Count(got, "add") != 3 || shop.Items() != 0 {
		t.Fatalf("the shop got %q, and has %d items", got, shop.Items())
	}

	shop.Set(carttest.Answer(500, ""), "empty")
	p.Expect("check", 3)
	p.Configure(fmt.Sprintf("journeys: [{name: home, steps: [{url: %q}]}]", url))
	p.Expect("check", 3, "cart has left the config with a write that is not undone")
	p.Expect("release cart", 0)
	p.Expect("release cart", 2, "no write to undo")
}

func TestARunningProbePaysWhatACheckHasLeft(t *testing.T) {
	t.Parallel()
	shop, url := startCartShop(t)
	p := probetest.New(t, fmt.Sprintf(cartConfig, "cart", url, "1h")).Start()
	p.AwaitVerdict("shop", alerting.Healthy)
	shop.Set(carttest.Answer(500, ""), "empty")
	p.Expect("check", 3)
	shop.Set(nil, "empty")
	probetest.Eventually(t, "the cleanup", func() bool { return shop.Items() == 0 })
}

func TestTheCheckoutGuideWorksAsItStands(t *testing.T) {
	t.Parallel()
	shop, url := startCartShop(t)
	p := probetest.New(t, probetest.CodeBlock(t, "../../docs/monitoring-a-checkout.md", "A cart that is undone", "yaml"))
	p.Env = []string{"SHOP_URL=" + url, "SHOP_EMAIL=probe@example.test", "SHOP_PASSWORD=local-only"}
	p.Expect("check", 0, "1 passed")
	if got := shop.TakeLog(); got != "login add quote empty logout" || shop.Items() != 0 {
		t.Errorf("the shop got %q, and has %d items", got, shop.Items())
	}
}

func TestCheckTakesTurnsWithARunningProbe(t *testing.T) {
	t.Parallel()
	shop, url := startCartShop(t)
	shop.Set(func(w http.ResponseWriter, usual func(http.ResponseWriter)) {
		time.Sleep(400 * time.Millisecond) // another process has no virtual time
		usual(w)
	}, "quote")
	p := probetest.New(t, fmt.Sprintf(cartConfig, "cart", url, "1s")).Start()
	for range 6 {
		p.Expect("check", 0)
	}
	p.Stop()
	// A check may also clean up for a write that the running probe had in flight as the check began.
	if rest := regexp.MustCompile(`login (empty )?add quote empty logout ?`).ReplaceAllString(shop.TakeLog(), ""); rest != "" {
		t.Errorf("runs overlapped: %s", rest)
	}
}
