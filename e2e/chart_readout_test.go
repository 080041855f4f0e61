//go:build e2e

package e2e

import (
	"fmt"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/testkit/probetest"
)

// placeOf returns where a time is on the page's first drawing.
func (b tab) placeOf(at time.Time) (x, y float64) {
	b.t.Helper()
	place := b.text(fmt.Sprintf(`{
		const { from, to } = JSON.parse(document.getElementById("plots").dataset.readouts);
		const box = document.querySelector(".plot").getBoundingClientRect();
		[box.left + box.width * (%d - from) / (to - from), box.top + 20].join(" ")
	}`, at.UnixMilli()))
	_, err := fmt.Sscan(place, &x, &y)
	probetest.Must(b.t, err)
	return x, y
}

func (b tab) mouseAt(event input.DispatchMouseEventType, at time.Time, button input.MouseButton) {
	b.t.Helper()
	x, y := b.placeOf(at)
	_, err := chromedp.Call(b.ctx, input.DispatchMouseEvent, input.DispatchMouseEventParams{Type: event, X: x, Y: y, Button: button})
	probetest.Must(b.t, err)
}

func (b tab) tapAt(at time.Time) {
	b.t.Helper()
	x, y := b.placeOf(at)
	for _, touch := range []input.DispatchTouchEventParams{
		{Type: "touchStart", TouchPoints: []*input.TouchPoint{{X: x, Y: y}}},
		{Type: "touchEnd", TouchPoints: []*input.TouchPoint{}},
	} {
		_, err := chromedp.Call(b.ctx, input.DispatchTouchEvent, touch)
		probetest.Must(b.t, err)
	}
}

func (b tab) expectReadout(texts ...string) {
	b.t.Helper()
	shown := b.text(`document.querySelector(".readout:not([hidden])")?.innerText ?? "no readout"`)
	for _, text := range texts {
		if !strings.Contains(shown, text) {
			b.t.Errorf("the readout lacks %q: %s", text, shown)
		}
	}
}

func TestTheChartHasAReadoutAndCanBeNarrowed(t *testing.T) {
	t.Parallel()
	target := probetest.NewTarget(t)
	p := probetest.New(t, fmt.Sprintf(`
defaults: {base_url: %q, every: 300ms}
services: [{name: home, slo: {target: 99%%}}]
journeys:
  - {name: home, steps: [{url: /home}]}
  - {name: search, service: home, steps: [{name: ask, url: /search}, {name: open, url: /item}]}
`, target.URL))
	// Two hours of a run every 10 s, of which those in one five minutes failed.
	outage := time.Now().Add(-3 * time.Hour).Truncate(time.Hour)
	runs := passes(outage.Add(-time.Hour), 10*time.Second, 720)
	for i := range runs[360:390] {
		runs[360+i].Outcome, runs[360+i].Failure = checks.Fail, &checks.Failure{Class: checks.ClassStatus, Message: "status 503"}
	}
	seed(t, filepath.Join(p.Folder, "probe.db"), runs)
	p.Start().AwaitVerdict("home", alerting.Healthy)
	tokyo := time.FixedZone("JST", 9*3600)
	minute := func(n float64) time.Time { return outage.Add(time.Duration(n * float64(time.Minute))).In(tokyo) }
	sixHours := behindProxy(t, p.Admin) + "service?name=home&range=6h"

	b := openTab(t)
	b.visit(sixHours)
	b.await("Times are in Asia/Tokyo")
	b.mouseAt("mouseMoved", minute(2.5), "none")
	b.awaitRefresh()
	b.expectReadout(minute(0).Format("2 Jan, 15:04")+" to "+minute(5).Format("15:04")+" (JST)", "30 (30 failed", "p95 ")

	// A refresh in the middle of a drag changes neither the drag nor whose runs are listed.
	b.mouseAt("mousePressed", minute(-2.5), "left")
	b.mouseAt("mouseMoved", minute(12.5), "left")
	target.Set(probetest.Broken, "/search")
	b.await("Failing")
	b.await("Runs of home")
	b.mouseAt("mouseReleased", minute(12.5), "left")
	b.await("30 failed and 0 slow, of 120 runs")
	link, err := url.Parse(b.text(`location.href`))
	probetest.Must(t, err)
	if got := link.Query(); got.Get("from") != minute(-5).UTC().Format(time.RFC3339) || got.Has("range") {
		t.Errorf("the link is %s", link)
	}

	// The keys choose the first of its buckets, which are 15 s wide, and the next.
	b.text(`document.getElementById("plots").focus(); ""`)
	b.do(chromedp.KeyEvent(kb.Home), chromedp.KeyEvent(kb.ArrowRight, chromedp.KeyModifiers(kb.ModifierShift)))
	b.awaitRefresh()
	b.expectReadout(minute(-4.75).Format("15:04:05")+" to", "1 (0 failed")
	b.inspect("service-readout")
	b.do(chromedp.KeyEvent(kb.Enter))
	b.await("0 failed and 0 slow, of 3 runs")

	b.do(chromedp.EmulateViewport(375, 1200, chromedp.EmulateTouch))
	b.visit(sixHours)
	b.tapAt(minute(2.5))
	b.awaitRefresh()
	b.expectReadout("30 (30 failed")
	b.press("Narrow to this range")
	b.await("30 failed and 0 slow, of 30 runs")

	b.visit(sixHours + "&journey=search")
	b.visit(b.text(`document.querySelector("#runs tbody a").href`))
	b.await("Not reached")
	b.inspect("run-unreached")

	plain := openTab(t, chromedp.Flag("blink-settings", "scriptEnabled=false"))
	plain.visit(link.String())
	plain.await("30 failed and 0 slow, of 120 runs")
	plain.press("Choose a range…")
	plain.text(`document.querySelector("[name=from]").value = ` + strconv.Quote(outage.UTC().Format("2006-01-02T15:04")))
	plain.press("Show")
	plain.await("30 failed and 0 slow, of 90 runs")
}
