//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/slacktest"
)

// startOutage returns a probe with an open incident, and a notifier that refuses its page.
func startOutage(t *testing.T) (p *probetest.Probe, target *probetest.Target, incidentID string) {
	t.Helper()
	target = probetest.NewTarget(t)
	target.Set(probetest.Broken, "/hook")
	p = probetest.New(t, fmt.Sprintf(`
listen: {admin: "127.0.0.1:0", public: "127.0.0.1:0", admin_token: open-sesame}
notifiers: [{name: oncall, slack: {webhook_url: %[2]q}}, {name: tickets, webhook: {url: "%[1]s/hook"}}]
defaults: {base_url: %[1]q, every: 500ms, timeout: 3s}
services:
  - name: checkout
    public: {name: Checkout}
    labels: {team: payments, tier: "1"}
    slo: {target: 99.5%%}
    readiness: {http: {urls: "%[1]s/ready", every: 500ms}}
  - {name: recommendations-for-returning-customers, labels: {team: personalisation, tier: "10"}}
journeys:
  - {name: pay, service: checkout, steps: [{url: /checkout}]}
  - {name: browse, service: checkout, steps: [{url: /cart}]}
  - {name: suggest, service: recommendations-for-returning-customers, steps: [{url: /suggest}]}
`, target.URL, slacktest.Start(t).WebhookURL()))
	p.Token = "open-sesame"
	p.Start().AwaitVerdict("checkout", alerting.Healthy)
	target.Set(probetest.Broken, "/checkout")
	probetest.Eventually(t, "an incident", func() bool {
		incidentID = p.AwaitVerdict("checkout", alerting.ReadyButFailing).IncidentID
		return incidentID != ""
	})
	return p, target, incidentID
}

func (b tab) signInWithToken(name, token string) {
	b.t.Helper()
	b.fill("[name=name]", name)
	b.fill("[name=token]", token)
	b.press("Sign in")
}

// expect compares what a script gives.
func (b tab) expect(what, script, want string) {
	b.t.Helper()
	if got := b.text("String(" + script + ")"); got != want {
		b.t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

// awaitRefresh waits until the page has refreshed itself.
func (b tab) awaitRefresh() {
	b.t.Helper()
	b.text(`new Promise(done => document.addEventListener("refreshed", () => done(""), {once: true}))`)
}

func TestTwoBrowsersWorkOnAnIncidentWhileItResolvesAndLoseNoWord(t *testing.T) {
	t.Parallel()
	const (
		update  = `form[action="update"] `
		silence = `form[action="silence"] `
		draft   = `["status", "body"].map(name => document.querySelector('` + update + `[name=' + name + ']').value)`
		caret   = `[document.activeElement.name, document.activeElement.selectionStart, document.activeElement.selectionEnd]`
	)
	p, target, id := startOutage(t)
	address := behindProxy(t, p.Admin) + "incident?id=" + id
	ada, bo := openTab(t), openTab(t)
	for name, b := range map[string]tab{"Ada": ada, "Bo": bo} {
		b.visit(address)
		b.signInWithToken(name, p.Token)
	}

	// Ada chooses a status. Bo leaves his as it is, and begins a silence too.
	ada.fill(update+"[name=status]", "Identified")
	ada.fill(update+"[name=body]", "A supplier is slow.")
	bo.fill(update+"[name=body]", "We are looking into it.")
	bo.press("Silence…")
	bo.fill(silence+"[name=duration]", "4 hours")
	bo.fill(silence+"[name=reason]", "   ")
	bo.press("Silence checkout")
	bo.expect("the error", `document.querySelector('label:has([name=reason]:focus) + .error').innerText.slice(0, 17)`, "Reason is missing")
	bo.fill(silence+"[name=reason]", "failing over")
	bo.text(`document.activeElement.setSelectionRange(3, 10), ""`)
	ada.press("Acknowledge")
	bo.await("Acknowledged by Ada")

	ada.text(`document.querySelector('` + update + `[name=body]').focus(), document.activeElement.setSelectionRange(2, 10), ""`)
	const top = `Math.round(document.activeElement.getBoundingClientRect().top / 4)`
	before := ada.text("String(" + top + ")")
	target.Set(probetest.Up, "/checkout")
	ada.await("Lasted")
	bo.await("Lasted")
	ada.expect("Ada's update", draft, "identified,A supplier is slow.")
	ada.expect("Ada's caret", caret, "body,2,10")
	ada.expect("where Ada's field is on her screen", top, before)
	bo.expect("Bo's update", draft, "investigating,We are looking into it.")
	bo.expect("Bo's caret", caret, "reason,3,10")
	bo.await("Your draft") // a resolved incident offers no silence
	bo.checkWithLargeText("incident-kept-draft")

	// Bo's sign-in ends, and he finds both drafts again after the next.
	_, err := chromedp.Call(bo.ctx, network.ClearBrowserCookies, struct{}{})
	probetest.Must(t, err)
	bo.press("Post the update")
	bo.await("Your sign-in has ended, so nothing was changed")
	_, err = chromedp.RunResponse(bo.ctx, chromedp.Click(chromedp.CSS(update+"[data-reload]")))
	probetest.Must(t, err)
	bo.signInWithToken("Cy", p.Token)
	bo.await("Lasted")
	bo.expect("the drafts that someone else finds in Bo's tab", `document.querySelectorAll("[data-draft]").length`, "0")
	_, err = chromedp.Call(bo.ctx, network.ClearBrowserCookies, struct{}{})
	probetest.Must(t, err)
	bo.visit(address)
	bo.signInWithToken("Bo", p.Token)
	bo.await("Your draft")
	bo.expect("Bo's update after signing in", draft, "investigating,We are looking into it.")
	bo.press("Silence checkout")
	bo.await("“failing over” (Bo)")
	bo.press("Post the update")
	bo.await("would reopen this incident")
	bo.awaitRefresh()
	bo.press("Post the update")
	ada.await("customers see it as ongoing")

	// The answer to Ada's update is lost on its way back, so she sends it again.
	ada.text(`(real => window.fetch = (to, request) => real(to, request).then(answer => {
		if (request.method != "POST") return answer;
		window.fetch = real;
		throw new TypeError("lost");
	}))(window.fetch), ""`)
	ada.press("Post the update")
	ada.await("It is safe to send it again")
	ada.awaitRefresh()
	ada.press("Post the update")
	ada.expect("what is left of the drafts",
		`[document.querySelectorAll("[data-draft], main .error").length, sessionStorage.length]`, "0,0")

	actions := probetest.Get[apijson.ActionList](p, "/actions").Actions
	recorded := apijson.Each(actions, func(a alerting.Action) string { return a.By + " " + a.What })
	if got := strings.Join(recorded, ", "); got != "Ada update, Bo update, Bo silence, Ada acknowledge" {
		t.Errorf("recorded: %s", got)
	}
	if s := probetest.Get[apijson.SilenceList](p, "/silences").Silences[0]; s.Until.Sub(s.CreatedAt).Hours() < 3.9 {
		t.Errorf("Bo chose four hours, and got %+v", s)
	}
	allowClipboard(ada)
	ada.do(chromedp.Click(chromedp.CSS("[data-copy]")))
	ada.await("Copied")
	copied := ada.text(`navigator.clipboard.readText()`)
	for _, want := range []string{"Ada told customers (identified): A supplier is slow.", "Bo told customers (investigating): We are"} {
		if strings.Count(copied, want) != 1 {
			t.Errorf("the timeline should have %q once: %s", want, copied)
		}
	}
}

func allowClipboard(b tab) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, browser.SetPermission, browser.SetPermissionParams{
		Permission: &browser.PermissionDescriptor{Name: "clipboard-read"}, Setting: "granted",
	})
	probetest.Must(b.t, err)
}

func TestRefreshKeepsFoldsAndSelectedTextAndAFormWorksWithoutJavaScript(t *testing.T) {
	t.Parallel()
	p, _, id := startOutage(t)
	admin := behindProxy(t, p.Admin)
	b := openTab(t)
	b.visit(admin + "incident?id=" + id)
	b.signInWithToken("Ada", p.Token)
	const fold = `document.querySelector('details:has(form[action="update"])')`
	b.text(fold + `.open = false, ""`)
	b.text(`(text => getSelection().setBaseAndExtent(text, 0, text, 8))(
		[...document.querySelectorAll(".facts span")].find(span => span.innerText.startsWith("Open for")).firstChild), ""`)
	b.awaitRefresh()
	b.awaitRefresh()
	b.expect("the fold and the selection", `[`+fold+`.open, getSelection()]`, "false,Open for")

	plain := openTab(t, chromedp.Flag("blink-settings", "scriptEnabled=false"))
	plain.visit(admin + "service?name=checkout")
	plain.signInWithToken("Bo", p.Token)
	plain.press("Silence…")
	plain.fill("[name=duration]", "4 hours")
	plain.fill("[name=reason]", " ")
	plain.press("Silence checkout")
	plain.await("Reason is missing")
	plain.fill("[name=reason]", "known")
	plain.press("Silence checkout")
	plain.await("checkout is silenced until")
	if s := probetest.Get[apijson.SilenceList](p, "/silences").Silences[0]; s.Until.Sub(s.CreatedAt).Hours() < 3.9 {
		t.Errorf("Bo chose four hours, and got %+v", s)
	}
}

func TestEveryDashboardPageFitsAPhoneWithLargeText(t *testing.T) {
	t.Parallel()
	p, _, _ := startOutage(t)
	p.Call(http.MethodPost, "/api/v1/silences", `{"service": "checkout", "duration": "1h", "reason": "failing over"}`, http.StatusCreated)
	p.Configure("journeys: [{name: a, evry: 1s}]")
	admin := behindProxy(t, p.Admin)
	b := openTab(t)
	b.visit(admin)
	b.checkWithLargeText("sign-in")
	b.signInWithToken("Alexandra Konstantinopoulou", p.Token)
	b.await("The config on disk was refused")

	b.do(chromedp.EmulateViewport(phoneWidth, 700))
	b.press("tier=1")
	b.expect("the results of a label", `[...document.querySelectorAll("#services tbody tr")]
		.map(row => row.id + " " + (row.getBoundingClientRect().top < innerHeight))`, "s-checkout true")

	// One page of each kind is found by following links, so a new page is checked too.
	addresses := []string{admin}
	seen := map[string]bool{"": true}
	for at := 0; at < len(addresses); at++ {
		b.visit(addresses[at])
		for address := range strings.FieldsSeq(b.text(`[...document.links].map(link => link.href.split("#")[0]).join(" ")`)) {
			kind, isOurs := strings.CutPrefix(strings.Split(address, "?")[0], admin)
			if isOurs && !seen[kind] && !strings.ContainsAny(kind, "/.") {
				seen[kind] = true
				addresses = append(addresses, address)
			}
		}
		b.checkWithLargeText("page-" + strings.Split(strings.TrimPrefix(addresses[at], admin), "?")[0])
	}
	for _, kind := range []string{"incidents", "incident", "service", "run", "publish", "activity"} {
		if !seen[kind] {
			t.Errorf("found no link to %s, only %q", kind, addresses)
		}
	}
	b.visit(p.Public)
	b.await("Investigating")
	b.checkWithLargeText("status")
}

const phoneWidth = 360

// checkWithLargeText checks the page on a phone whose text is twice its usual size, with every fold open.
func (b tab) checkWithLargeText(name string) {
	b.t.Helper()
	axe, err := os.ReadFile(filepath.Join(os.Getenv("NODE_PATH"), "axe-core", "axe.min.js"))
	probetest.Must(b.t, err)
	b.do(chromedp.EmulateViewport(phoneWidth, 700))
	b.text(string(axe) + `;document.documentElement.style.fontSize = "200%"`)
	b.text(`document.querySelectorAll("details").forEach(fold => fold.open = true), ""`)
	if problems := b.text(`axe.run({resultTypes: ["violations"]}).then(result => [
		...result.violations.filter(v => ["serious", "critical"].includes(v.impact))
			.map(v => v.id + " at " + v.nodes[0].html.slice(0, 150)),
		parseFloat(getComputedStyle(document.body).fontSize) < 28 && "the text has not grown",
		...document.documentElement.scrollWidth <= innerWidth ? [] : ["the page scrolls sideways",
			...[...document.querySelectorAll("body *")].filter(e => e.getBoundingClientRect().right > innerWidth && !e.closest("thead"))
				.slice(-3).map(e => e.outerHTML.slice(0, 100))],
	].filter(Boolean).join("; "))`); problems != "" {
		b.t.Errorf("%s with large text: %s", name, problems)
	}
	if folder := os.Getenv("SCREENSHOTS"); folder != "" {
		picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		probetest.Must(b.t, err)
		probetest.Must(b.t, os.WriteFile(filepath.Join(folder, name+"-large-text.png"), picture, 0o600))
	}
	b.text(`document.documentElement.style.fontSize = ""`)
	b.do(chromedp.EmulateViewport(1280, 800))
}
