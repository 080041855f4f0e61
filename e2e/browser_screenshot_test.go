//go:build e2e

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image/jpeg"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/notify/webhook"
	"github.com/probe/probe/internal/testkit/probetest"
)

// colours counts the red and the blue pixels of a screenshot.
func colours(t *testing.T, file []byte) (red, blue int) {
	t.Helper()
	picture, err := jpeg.Decode(bytes.NewReader(file))
	probetest.Must(t, err)
	for y := range picture.Bounds().Dy() {
		for x := range picture.Bounds().Dx() {
			r, _, b, _ := picture.At(x, y).RGBA()
			if r > b+0x5000 {
				red++
			} else if b > r+0x5000 {
				blue++
			}
		}
	}
	return red, blue
}

func TestScreenshotShowsNoSecret(t *testing.T) {
	s := newSite(t, false)
	s.page("/sign-in", "tok-91c4e7b20d5a")
	s.page("/busy", `<h1 style="color: #00f">Stuck here</h1><script>onload = () => setTimeout(() => { for (;;); }, 300)</script>`)
	s.HandleFunc("/noticed", func(http.ResponseWriter, *http.Request) { s.noteWrite("a sign that the page was touched") })
	journey := func(viewport string) string {
		return `
  - name: ` + viewport + `
    steps:
      - {name: sign in, url: /sign-in, capture: {token: body}}
      - browser:
          url: "/secrets.html#{{ vars.token }}"
          viewport: ` + viewport + `
          do: [{fill: {label: Card, value: "${CARD_SECRET}"}}, {fill: {label: Code, value: "${SHOP_SECRET}"}}, {see: no secret}]
        expect: page.title == "Another"`
	}
	p := newBrowsingProbe(t, `defaults: {base_url: "`+s.URL+`", timeout: 30s}
journeys:`+journey("desktop")+journey("phone")+`
  - {name: busy, timeout: 5s, steps: [{browser: {url: /busy, do: [{see: Never}]}}]}`)
	p.Env = append(p.Env, "SHOP_SECRET=horse-battery-staple", "CARD_SECRET=4242424242424242")
	folder := t.TempDir()
	if kept := os.Getenv("SCREENSHOTS"); kept != "" {
		folder = kept
	}

	output, _ := p.Command("check", "--screenshots", folder)

	t.Log(output)
	for _, name := range []string{"desktop", "phone", "busy"} {
		file, err := os.ReadFile(filepath.Join(folder, name+".jpg"))
		probetest.Must(t, err)
		if red, blue := colours(t, file); red > 0 || blue < 100 {
			t.Errorf("%s shows %d pixels of secrets, and %d of other text", name, red, blue)
		}
	}
	s.wantWrites(t)
}

func TestBrokenPageIsPagedWithItsCauseAndScreenshot(t *testing.T) {
	s := newSite(t, false)
	var isBroken atomic.Bool
	s.page("/shop", `<title>Mugs</title><body style="font-family: sans-serif"><h1 style="color: #00f">Mugs</h1><p id="total">Loading
		<script src="http://tracker.invalid/count.js"></script><script>chatWidget.open()</script>
		<link rel="stylesheet" href="/old-theme.css"><script src="/app.js"></script>`)
	s.HandleFunc("/app.js", func(w http.ResponseWriter, _ *http.Request) {
		if isBroken.Load() {
			_, _ = io.WriteString(w, `fetch("/log", {method: "POST"}); null.total`)
		} else {
			_, _ = io.WriteString(w, `total.textContent = "Total: 12"`)
		}
	})
	pages := make(chan webhook.Payload, 100)
	s.HandleFunc("/hook", func(_ http.ResponseWriter, r *http.Request) {
		var page webhook.Payload
		_ = json.NewDecoder(r.Body).Decode(&page)
		pages <- page
	})
	p := newBrowsingProbe(t, `listen: {admin: '127.0.0.1:0', public: '127.0.0.1:0', admin_url: 'https://probe.example.com'}
notifiers: [{name: hook, webhook: {url: "`+s.URL+`/hook"}}]
journeys: [{name: shop, every: 5s, timeout: 4s, steps: [{browser: {url: "`+s.URL+`/shop", do: [{see: Total}]}}]}]`)
	p.Start()
	probetest.Eventually(t, "a pass", func() bool {
		return strings.Contains(p.Text("/metrics"), `probe_journey_runs_total{journey="shop",outcome="pass",service="shop"} 1`)
	})
	wantPrinted(t, p.Text("/metrics"), `probe_journey_lcp_seconds{journey="shop"`, `probe_journey_cls_score{journey="shop"`)

	isBroken.Store(true)
	probetest.Eventually(t, "a page", func() bool { return len(pages) > 0 })

	page := <-pages
	cause, _ := page.Incident.Evidence.LikelyCause()
	if cause.Code != "script_error" || !strings.HasPrefix(cause.Text, "app.js:1 threw TypeError") {
		t.Errorf("the first page has the evidence %+v", page.Incident.Evidence)
	}
	said := page.Incident.Journeys[0].Failure.Message
	if !strings.Contains(said, "app.js:1 threw") || strings.Contains(said, "chatWidget") {
		t.Errorf("the failure is %q", said)
	}
	link, hasLink := strings.CutPrefix(page.ScreenshotURL, "https://probe.example.com")
	if !hasLink {
		t.Fatalf("the page links to %q", page.ScreenshotURL)
	}
	probetest.Eventually(t, "the link to lead to the run", func() bool {
		answer, _ := probetest.Fetch(t, http.MethodGet, p.Admin+link, "")
		return strings.HasPrefix(answer.Header.Get("Location"), "run?id=")
	})
	incident := probetest.Get[apijson.IncidentInFull](p.Probe, "/incidents/"+page.Incident.ID)
	run := probetest.Get[apijson.Run](p.Probe, fmt.Sprint("/runs/", incident.AnsweredRuns[0]))
	if _, blue := colours(t, []byte(p.Text(run.Browser.Screenshot))); blue < 100 {
		t.Error("the screenshot does not show the page")
	}
	p.Expect("explain", 0, "New: app.js:1 threw TypeError", "Left out: 3 errors that passing runs have too", "/run?id=")

	b := openTab(t)
	b.visit(behindProxy(t, p.Admin) + link[1:])
	b.await("also when it passes")
	b.inspect("browser-run")
}
