package main

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/store"
)

const storedPicture = "\xff\xd8 a picture"

// storeBrowserRun gives a probe that has not started a first run, which failed at a page. Real Chromium is in e2e.
func storeBrowserRun(t *testing.T, p *probetest.Probe) {
	t.Helper()
	db, err := store.Open(t.Context(), store.Options{Path: filepath.Join(p.Folder, "probe.db")})
	probetest.Must(t, err)
	db.AddRun(alerting.Run{Service: "web", Readiness: alerting.Readiness{State: alerting.Unknown}, Result: checks.Result{
		Journey: "web", StartedAt: time.Now(), Outcome: checks.Fail, Trigger: checks.Scheduled,
		Failure: &checks.Failure{Class: checks.ClassExpect},
		Steps:   []checks.StepResult{{Method: "BROWSER", Answer: &checks.Answer{Status: 200}}},
		Browser: &checks.BrowserLog{Screenshot: []byte(storedPicture), Omitted: 1, Events: []checks.PageEvent{
			{Kind: "answered", Method: "GET", URL: "https://shop.test/", Status: 200, Text: "answered 200"},
			{Kind: "blocked", Method: "GET", URL: "https://cdn.test/", Key: "allow_origins", Allow: "https://cdn.test", Compared: "usual"},
			{Kind: "threw", Text: "app.js:1 threw <script>alert(1)</script>", Compared: "new"},
		}},
	}})
	probetest.Must(t, db.Close(t.Context()))
}

func TestScreenshotIsOnlyForThoseWhoAreSignedIn(t *testing.T) {
	t.Parallel()
	const token, path = "a-token-that-is-long-enough", "/api/v1/runs/1/screenshot"
	p := probetest.New(t, `listen: {admin: '127.0.0.1:0', public: '127.0.0.1:0', admin_token: `+token+`}
journeys: [{name: backup, every: 1h, check_in: {}}]`)
	p.Token = token
	storeBrowserRun(t, p)
	p.Start()

	if got := p.Text(path); got != storedPicture {
		t.Errorf("got %q", got)
	}
	wantText(t, p.Text("/run?id=1"), `src="./api/v1/runs/1/screenshot"`, "threw &lt;script&gt;", "allow_origins: [https://cdn.test]")
	wantStatus(t, 401, "GET", p.Admin+path, "")
	wantStatus(t, 404, "GET", p.Public+path, "")
}
