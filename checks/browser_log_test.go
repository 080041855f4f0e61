package checks

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/checks/internal/chromium"
	"github.com/probe/probe/checks/internal/step/browserstep"
)

func TestFailedRunKeepsABoundedLogWithoutSecretsAndNeedsNoScreenshot(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/quote" {
			w.WriteHeader(http.StatusBadGateway)
		}
	})
	j := compile(t, Spec{
		BaseURL: s.url(""), Auth: &Auth{Bearer: "staff-token"}, Steps: []Step{visit(PageRequest{URL: "/quote", ReadOnly: "calculates"})},
	})
	browsers := browsersWith(t, func(p *scriptedPage) {
		p.send("GET", "/users/staff-token?card=4242", "")
		for i := range 160 {
			p.send("GET", fmt.Sprint("/photos/", i), "", "Accept", "image/avif")
		}
		p.send("POST", "/quote", "{}")
	})

	result := mustRun(t, j, RunOptions{Browsers: browsers, Screenshot: true})

	log := result.Browser
	if result.Failure.Class != ClassStatus || log.Screenshot != nil || log.NoScreenshot == "" || log.HasPass {
		t.Errorf("got %+v, and %q", result.Failure, log.NoScreenshot)
	}
	last := log.Events[len(log.Events)-1]
	if len(log.Events) != 150 || log.Omitted != 13 || !last.IsStep || last.Kind != "failed" || last.Text != "answered 502" {
		t.Errorf("there are %d events and %d more, and the last is %+v", len(log.Events), log.Omitted, last)
	}
	leaks := func(e PageEvent) bool { return strings.Contains(e.URL, "staff") || strings.Contains(e.URL, "card") }
	if slices.ContainsFunc(log.Events, leaks) {
		t.Errorf("a secret or a query is kept: %+v", log.Events[1])
	}
}

// troubledPage has thrown, and is too busy to answer when it is first told to freeze.
type troubledPage struct {
	browserstep.Tab
	thrown string
	// frozenFrom is when it was first told.
	frozenFrom time.Time
}

func (p *troubledPage) TakeErrors() []string { return []string{p.thrown} }

func (p *troubledPage) Freeze(ctx context.Context) error {
	if p.frozenFrom.IsZero() {
		p.frozenFrom = time.Now()
		<-ctx.Done()
	}
	return ctx.Err()
}

// failAt runs a browser step whose expectation fails.
func failAt(t *testing.T, page *troubledPage, options RunOptions, script func(*scriptedPage)) Result {
	t.Helper()
	scripted := browsersWith(t, script)
	options.Browsers = &Browsers{open: func(ctx context.Context, proxy chromium.Proxy) (_ browserstep.Tab, err error) {
		page.Tab, err = scripted.open(ctx, proxy)
		return page, err
	}}
	step := visit()
	step.Expect = []Text{"size(page.errors) == 0"}
	s := serve(t, func(http.ResponseWriter, *http.Request) {})
	return mustRun(t, compile(t, Spec{BaseURL: s.url(""), Steps: []Step{step}}), options)
}

func TestPageThatIsSlowToFreezeIsAskedForItsPictureAndAddsNoTime(t *testing.T) {
	t.Parallel()
	page := &troubledPage{thrown: "app.js:1 threw Error"}

	result := failAt(t, page, RunOptions{Screenshot: true}, func(*scriptedPage) {})

	if why := result.Browser.NoScreenshot; !strings.Contains(why, "did not give one") {
		t.Errorf("the page was not asked for its picture: %s", why)
	}
	if before := page.frozenFrom.Sub(result.StartedAt); result.Duration >= before+time.Second/2 {
		t.Errorf("a run that failed after %s took %s", before, result.Duration)
	}
}

func TestPageShowsNoSecretThatOnlyItsShapeOrPlaceGivesAway(t *testing.T) {
	page := &troubledPage{thrown: "app.js:1 threw Error: refused eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0NTY3ODkwIn0.abcdefghijklmnopqrstuv"}

	result := failAt(t, page, RunOptions{}, func(p *scriptedPage) { p.send("POST", "/cart;jsessionid=A1B2C3D4E5F6", "{}") })

	shown, _ := json.Marshal([]any{result.Failure, result.Steps[0].Page, result.Browser})
	if text := string(shown); strings.Contains(text, "eyJ") || strings.Contains(text, "A1B2C3") || !strings.Contains(text, "/cart") {
		t.Errorf("the result has %s", text)
	}
}
