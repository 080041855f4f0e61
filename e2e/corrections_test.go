//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/testkit/probetest"
)

func TestAFalseAlarmIsRetractedAndAnIncidentCorrectedInChromium(t *testing.T) {
	t.Parallel()
	target := probetest.NewTarget(t)
	p := probetest.New(t, fmt.Sprintf(`
defaults: {base_url: %q, every: 300ms, timeout: 3s}
services: [{name: checkout, public: {name: Checkout}, slo: {target: 99%%}}]
journeys: [{name: pay, service: checkout, steps: [{url: /pay}]}]
`, target.URL)).Start()
	p.AwaitVerdict("checkout", alerting.Healthy)
	p.AwaitRuns("pay", 3)
	target.Set(probetest.Broken, "/pay")
	admin, public := behindProxy(t, p.Admin), behindProxy(t, p.Public)
	customer, operator := openTab(t), openTab(t)
	const belowFull = `/\d% uptime/.test(document.body.innerText) && !document.body.innerText.includes("100% uptime")`
	customer.visit(public)
	customer.await("Our monitoring shows")
	customer.until(belowFull)

	id := p.Incidents()[0].ID
	operator.visit(admin + "incident?id=" + id)
	operator.press("Retract…")
	operator.fill("[action=retract] [name=reason]", "our test password had expired")
	operator.press("Retract the incident")
	operator.await("Retracted as a false alarm")
	customer.await("All systems operational")
	customer.await("100% uptime")
	customer.until(`!document.body.innerText.includes("Our monitoring")`)
	operator.inspect("incident-retracted")

	operator.do(chromedp.Click(chromedp.CSS("#retraction summary")))
	operator.press("Count it again")
	customer.await("Our monitoring shows")
	customer.until(belowFull)

	target.Set(probetest.Up, "/pay")
	operator.await("Shown as resolved")
	operator.visit(admin + "entry?id=" + id)
	operator.do(chromedp.Click(chromedp.CSS("[id^=public] summary")))
	operator.fill("[action=update] [name=status]", "Monitoring")
	operator.fill("[action=update] [name=body]", "We are **keeping an eye** on it.")
	operator.press("Post the update")
	operator.await("probe has seen the outage end, but customers see it as ongoing")
	operator.do(chromedp.Click(chromedp.CSS("#edit summary")))
	operator.text(`document.querySelector("#edit [name=title]").value = ""`)
	operator.fill("#edit [name=title]", "Some cards were declined")
	operator.inspect("entry")
	operator.press("Save the changes")
	customer.await("Some cards were declined")

	operator.press("Status page")
	operator.do(chromedp.Click(chromedp.CSS("#state summary")))
	operator.fill("#state [name=state]", "Under")
	operator.fill("#state [name=reason]", "the bank is upgrading")
	operator.press("Set the state")
	customer.await("Under maintenance")
	operator.inspect("publish-corrected")
	operator.press("Clear")
	operator.until(`!document.querySelector("#states")`)
}
