//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/slacktest"
	"github.com/probe/probe/store"
)

const script = "<script>alert(1)</script>"

// behindProxy serves a listener under /prefix/.
func behindProxy(t *testing.T, address string) string {
	t.Helper()
	upstream, err := url.Parse(address)
	probetest.Must(t, err)
	proxy := httptest.NewServer(http.StripPrefix("/prefix", httputil.NewSingleHostReverseProxy(upstream)))
	t.Cleanup(proxy.Close)
	return proxy.URL + "/prefix/"
}

// makeUpHistory stores 90 days with a few bad ones, and five when probe was off.
func makeUpHistory(t *testing.T, path string) {
	t.Helper()
	db, err := store.Open(t.Context(), store.Options{Path: path})
	probetest.Must(t, err)
	for n, journey := range [][2]string{{"dry-run-checkout", "checkout"}, {"price-lookup", "pricing"}, {"search", "search"}} {
		for ago := 89 * 96; ago > 0; ago-- {
			ready := alerting.Readiness{State: alerting.Ready, Ready: 3, Total: 3}
			r := alerting.Run{Service: journey[1], InIncident: true, Readiness: ready, Result: checks.Result{
				Journey: journey[0], StartedAt: time.Now().Add(-time.Duration(ago) * 15 * time.Minute),
				Outcome: checks.Pass, Trigger: checks.Scheduled,
				Duration: time.Duration(70+ago*37%50) * time.Millisecond,
			}}
			switch day := ago / 96; {
			case day > 60 && day <= 65:
				continue
			case day == 12+19*n && ago%96 < 2, day == 47 && n == 0 && ago%96 < 9:
				r.Outcome, r.Failure = checks.Fail, &checks.Failure{Class: checks.ClassTimeout}
			case day == 23 && n < 2 && ago%96 < 9:
				r.Outcome = checks.Slow
			case day == 6 && ago%96 < 2:
				r.Excuse = alerting.InMaintenance
			}
			db.AddRun(r)
		}
	}
	probetest.Must(t, db.Close(t.Context()))
}

func startSite(t *testing.T) (*probetest.Probe, *probetest.Target) {
	t.Helper()
	target := probetest.NewTarget(t)
	p := probetest.New(t, slackNotifier(slacktest.Start(t))+fmt.Sprintf(`
listen: {admin: "127.0.0.1:0", public: "127.0.0.1:0", admin_token: open-sesame}
status_page: {title: Example Shop, url: "https://status.example.com", accent: "#0b7285", `+
		`links: [{name: Support, url: "https://example.com/support"}]}
defaults: {base_url: %[1]q, every: 500ms, timeout: 3s}
tracing: {url: "https://traces.example.com/{trace_id}"}
maintenance: [{name: Database upgrade, services: checkout, cron: "0 3 29 2 *", duration: 30m, `+
		`description: Orders may pause for **a few seconds**.}]
services:
  - name: checkout
    public: {name: Checkout, group: Shop, description: Paying for an order}
    slo: {target: 99.5%%}
    readiness: {http: {urls: ["%[1]s/ready", "%[1]s/ready", "%[1]s/ready"], every: 500ms}}
  - {name: pricing, public: {name: Prices, group: Shop}, readiness: {http: {urls: "%[1]s/ready"}}}
  - {name: search, public: {name: Search, group: Shop}}
journeys:
  - name: dry-run-checkout
    service: checkout
    steps:
      - {name: cart, url: /cart, expect: json.total > 0}
      - {name: pay, method: POST, url: /checkout, dry_run: {header: {X-Dry-Run: "true"}, proof: json.dry_run == true}}
  - {name: price-lookup, service: pricing, steps: [{url: /price}]}
  - {name: search, steps: [{url: /search}]}
  - name: %[2]q
    every: 1h
    steps: [{method: POST, url: /refund, dry_run: {header: {X-Dry-Run: "true"}, proof: json.dry_run == true}}]
`, target.URL, script))
	p.Token = "open-sesame"
	makeUpHistory(t, filepath.Join(p.Folder, "probe.db"))
	p.Start().AwaitVerdict("checkout", alerting.Healthy)
	p.AwaitVerdict(url.PathEscape(script), alerting.Healthy)
	return p, target
}

func TestPagesInChromiumBehindAPathPrefix(t *testing.T) {
	p, target := startSite(t)
	admin, public := behindProxy(t, p.Admin), behindProxy(t, p.Public)
	customer, operator := openTab(t), openTab(t)
	customer.visit(public)
	customer.await("All systems operational")
	customer.await("12:00 PM GMT+9") // the maintenance, at 03:00 UTC
	customer.inspect("status-healthy")

	operator.visit(admin + "incidents")
	operator.fill("[name=token]", "wrong")
	operator.press("Sign in")
	operator.await("That is not the admin token")
	operator.inspect("sign-in")
	operator.fill("[name=name]", "Sam")
	operator.fill("[name=token]", p.Token)
	operator.press("Sign in")
	operator.await("No incidents.")
	operator.inspect("incidents-empty")
	operator.press("Overview")
	operator.await("Nothing is lying")
	operator.await(script)
	operator.inspect("overview-healthy")

	// Both pages follow an outage without a reload, and what is being typed stays.
	for _, b := range []tab{customer, operator} {
		b.text(`window.stayed = "yes"`)
	}
	operator.fill("[name=q]", "half-typed")
	target.Set(probetest.Broken, "/checkout")
	customer.await("Checkout is unavailable")
	operator.await("Readiness and journeys disagree on 1 service")
	operator.await(script + " db-7.internal")
	if got := customer.text(`window.stayed`) + operator.text(`window.stayed + document.activeElement.value`); got != "yesyeshalf-typed" {
		t.Errorf("after the update: %s", got)
	}
	operator.inspect("overview-outage")

	p.Call(http.MethodPost, "/api/v1/deploys", fmt.Sprintf(`{"service": "checkout", "version": %q}`, script), http.StatusCreated)
	handleTheIncident(operator, customer)
	useTheServicePage(p, target, operator, admin)

	operator.press("Status page")
	operator.fill("#by-hand [name=title]", script)
	operator.fill("#by-hand [name=body]", "Emails are late. "+script)
	operator.press("Post the incident")
	operator.inspect("publish")
	customer.await("Emails are late. " + script)
	target.Set(probetest.Up, "/checkout")
	customer.press("Incident history")
	customer.await("no longer shows a problem")
	customer.inspect("history")

	operator.press("Activity")
	for _, action := range []string{"Acknowledged", "Silenced", "Ended silence", "Updated", "Hid", "Showed", "Ran", "Released", "Posted"} {
		operator.await("Sam\t" + action)
	}
	operator.inspect("activity")
	operator.press("Sign out")
	operator.await("Admin token")
	p.Stop()
	customer.await("This page cannot be refreshed")
}

func handleTheIncident(operator, customer tab) {
	operator.press("checkout: 3/3 pods ready")
	operator.press("Acknowledge")
	operator.await("Acknowledged by Sam")
	operator.press("Silence…")
	operator.fill("[name=reason]", "we know")
	operator.press("Silence checkout")
	operator.await("Held back by a silence by Sam")
	operator.fill("[name=status]", "Identified")
	operator.fill("[name=body]", "A supplier is slow. We are **switching to another**.")
	operator.press("Post the update")
	operator.inspect("incident")
	customer.await("switching to another")
	customer.inspect("status-outage")
	operator.press("Hide")
	probetest.Eventually(operator.t, "the incident to go", func() bool {
		return !strings.Contains(customer.text(`document.body.innerText`), "A supplier")
	})
	operator.press("Show")
	operator.press("See the answer")
	operator.await("The last pass")
	operator.inspect("run-failed")
	operator.press("Overview")
	operator.press("End silence")
}

func useTheServicePage(p *probetest.Probe, target *probetest.Target, operator tab, admin string) {
	operator.visit(admin + "service?name=checkout")
	operator.await("Error budget left")
	operator.inspect("service")
	operator.press("90d")
	operator.await("Uptime over 90d")
	operator.inspect("service-90d")
	operator.visit(admin + operator.text(`document.querySelector("#runs tbody a").getAttribute("href")`))
	operator.await("json.total is 19.99")
	operator.inspect("run")

	target.Set(probetest.PlacesOrders, "/refund")
	operator.visit(admin + "service?name=" + url.QueryEscape(script))
	operator.press("Run now")
	operator.await("Quarantined")
	operator.press("Release the quarantine")
	operator.await("Run now")
	if target.Orders() != 1 || strings.Contains(p.Text("/metrics"), "probe_journey_quarantined{") {
		operator.t.Errorf("%d orders, or the quarantine stands", target.Orders())
	}
}

func TestPagesWithNoDataAndNoJavaScript(t *testing.T) {
	p := probetest.New(t, fmt.Sprintf(`
services: [{name: nightly, public: {name: %q}}]
journeys: [{name: nightly, cron: "0 0 29 2 *", steps: [{url: %q}]}]
`, script, probetest.NewTarget(t).URL)).Start()
	admin, public, b := behindProxy(t, p.Admin), behindProxy(t, p.Public), openTab(t)
	for name, address := range map[string]string{
		"status-empty": public, "overview-empty": admin,
		"service-empty": admin + "service?name=nightly", "not-found": admin + "run?id=1",
	} {
		b.visit(address)
		b.inspect(name)
	}

	plain := openTab(t, chromedp.Flag("blink-settings", "scriptEnabled=false"))
	plain.visit(public)
	plain.await("Some systems have no recent data")
	plain.visit(admin + "service?name=nightly")
	plain.await(" UTC")
	plain.press("Run now")
	p.AwaitVerdict("nightly", alerting.Healthy)
}

func TestThirdPartyClientsReadTheStatusPage(t *testing.T) {
	p, target := startSite(t)
	target.Set(probetest.Broken, "/checkout")
	probetest.Eventually(t, "the incident to be public", func() bool {
		_, body := probetest.Fetch(t, http.MethodGet, p.Public+"/api/v2/incidents.json", "")
		return strings.Contains(body, "Checkout is unavailable")
	})
	for want, command := range map[string][]string{
		"Example Shop|major|Shop=partial_outage,Checkout=major_outage,Prices=operational,Search=operational|" +
			"investigating|1|Database upgrade\n": {"node", "-e", `
			const client = new (require("statuspage.io").Statuspage)("unused");
			client.setApiUrl(process.argv[1]);
			const api = client.api;
			Promise.all([api.getSummary(), api.getStatus(), api.getComponents(), ` +
			`api.incidents.getUnresolved(), api.incidents.getAll(), api.scheduledMaintenances.getUpcoming()])
				.then(([summary, status, components, open, all, planned]) => console.log([
					summary.page.name, status.status.indicator, components.components.map(c => c.name + "=" + c.status),
					open.incidents[0].incident_updates[0].status, all.incidents.length, ` +
			`planned.scheduled_maintenances[0].name].join("|")));`},
		strings.Repeat("atom10 False True https://status.example.com/incidents\n", 2): {"/usr/bin/python3", "-c", `
import sys, feedparser
for path in "/history.atom", "/updates.atom":
    feed = feedparser.parse(sys.argv[1] + path)
    entry = next(e for e in feed.entries if e.title.endswith("Checkout is unavailable"))
    has_maintenance = any(e.title == "Planned maintenance: Database upgrade" and e.updated_parsed for e in feed.entries)
    print(feed.version, bool(feed.bozo), has_maintenance, entry.link.rsplit("/", 1)[0])`},
	} {
		output, err := exec.Command(command[0], append(command[1:], p.Public)...).CombinedOutput()
		if err != nil || string(output) != want {
			t.Errorf("%s: %v\ngot  %swant %s", command[0], err, output, want)
		}
	}
}
