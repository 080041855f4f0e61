//go:build e2e

package e2e

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/reports"
	"github.com/probe/probe/internal/testkit/probetest"
)

func TestAReportOnTheCommandLineAndOnPaper(t *testing.T) {
	t.Parallel()
	target := probetest.NewTarget(t)
	p := probetest.New(t, fmt.Sprintf(`
status_page: {title: Example Shop, timezone: Asia/Kolkata}
defaults: {base_url: %q, every: 300ms, timeout: 3s}
services: [{name: checkout, public: {name: Checkout}, slo: {target: 99.99%%}}, {name: search, slo: {target: 99%%}}]
journeys: [{name: pay, service: checkout, steps: [{url: /pay}]}, {name: search, steps: [{url: /search}]}]
`, target.URL))
	makeUpHistory(t, filepath.Join(p.Folder, "probe.db"))
	p.Start().AwaitVerdict("checkout", alerting.Healthy)
	target.Set(probetest.Broken, "/pay")
	probetest.Eventually(t, "an incident", func() bool { return len(p.Incidents()) > 0 })
	incident := "/api/v1/incidents/" + p.Incidents()[0].ID
	p.Call("POST", incident+"/acknowledge", "", http.StatusOK)
	p.Call("POST", incident+"/retract", `{"reason":"=our password had expired `+script+`"}`, http.StatusOK)
	p.Call("POST", "/api/v1/journeys/search/pause", `{"duration":"1h","reason":"מחכים לאינדקס החדש"}`, http.StatusOK)
	p.Call("POST", "/api/v1/bulletins", `{"title":"Receipts are late","body":"Sorry.","impact":"slow"}`, http.StatusCreated)

	command := "report --addr " + p.Admin + " "
	from := time.Now().AddDate(0, 0, -80).Format(time.DateOnly)
	t.Log(p.Expect(command+"--from "+from, 0,
		"Asia/Kolkata", "Missed 99.99%", "Met 99%", "pricing (no longer in the config)", "(by the API)", "Nothing ran", "posted by hand"))
	p.Expect(command+"--format json", 0, `"timezone": "Asia/Kolkata"`, `"acknowledged": {`)
	p.Expect(command+"--service chekout", 2, "did you mean", "checkout")
	p.Expect(command+"--timezone Mars", 2, "timezone must be")
	report := probetest.Get[reports.Report](p, "/report?service=pricing&from="+from)
	rows, err := csv.NewReader(strings.NewReader(p.Expect(command+"--format csv --service pricing --from "+from, 0))).ReadAll()
	if probetest.Must(t, err); rows[1][4] != report.Services[0].UptimePercent() || rows[1][7] != fmt.Sprint(report.Services[0].Runs) {
		t.Errorf("the CSV has %q, and the JSON %+v", rows[1], report.Services[0])
	}

	b := openTab(t)
	b.visit(behindProxy(t, p.Admin))
	b.press("Reports")
	b.await("Report for")
	b.fill("[name=from]", from+"x")
	b.press("Show the report")
	b.await("must be a date")
	b.text(fmt.Sprintf(`document.querySelector("[name=from]").value = %q`, from))
	b.press("Show the report")
	b.await("=our password had expired " + script)
	b.inspect("report")

	// A sheet of A4 has 688 pixels between its margins.
	b.do(chromedp.EmulateViewport(688, 900))
	_, err = chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Media: "print"})
	probetest.Must(t, err)
	const isUnfit = `document.documentElement.scrollWidth > innerWidth || /Overview|Show the report/.test(document.body.innerText)`
	if b.text("String("+isUnfit+")") == "true" {
		t.Error("on paper, the page is too wide or has its controls")
	}
	printed, err := chromedp.Call(b.ctx, page.PrintToPDF, page.PrintToPDFParams{PaperWidth: 8.27, PaperHeight: 11.69})
	if probetest.Must(t, err); !bytes.HasPrefix(printed.Data, []byte("%PDF")) {
		t.Error("Chromium printed no PDF")
	}
	if folder := os.Getenv("SCREENSHOTS"); folder != "" {
		probetest.Must(t, os.WriteFile(filepath.Join(folder, "report.pdf"), printed.Data, 0o600))
	}
}
