package checks

import (
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/checks/internal/chromium"
	"github.com/probe/probe/internal/host"
)

func TestBrowserWithoutCPUIsProbesOwnTroubleUnlessThePageShowsAReason(t *testing.T) {
	const timeout = time.Second
	for name, c := range map[string]struct {
		waited, usual time.Duration
		asksFor       string
		isExcuse      bool
	}{
		"it had next to no CPU":                {timeout, 0, "/", true},
		"it had less than it usually needs":    {timeout * 7 / 10, timeout * 8 / 10, "/", true},
		"it had as much as it usually needs":   {timeout * 7 / 10, timeout / 10, "/", false},
		"it had next to no CPU, and got a 502": {timeout, 0, "/app.js", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := serve(t, func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/app.js" {
					w.WriteHeader(http.StatusBadGateway)
				}
			})
			j := compile(t, Spec{BaseURL: s.url(""), Timeout: timeout, Steps: []Step{visit()}})
			machine := host.New(host.Machine{Dial: new(net.Dialer).DialContext}) // which notices no stalls of the test's own
			machine.NotePassed(j.Name(), c.usual)

			result, err := j.Run(host.With(t.Context(), machine), RunOptions{Browsers: browsersWith(t, func(p *scriptedPage) {
				p.send("GET", c.asksFor, "")
				<-p.ctx.Done()
				p.waited, p.fault = c.waited, &chromium.Miss{Why: "there is none"}
			})})

			if c.isExcuse {
				wantLack(t, host.CPU, result, err)
			} else if err != nil || !strings.Contains(result.Failure.Message, "there is none") {
				t.Errorf("the run gave %v and %+v", err, result.Failure)
			}
		})
	}
}

func TestPagesUsualTroubleDoesNotBlameTheSiteForAStarvedBrowser(t *testing.T) {
	t.Parallel()
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/old-theme.css" {
			w.WriteHeader(http.StatusNotFound)
		}
	})
	j := compile(t, Spec{BaseURL: s.url(""), Timeout: time.Second, Steps: []Step{visit()}})
	mustRun(t, j, RunOptions{Browsers: browsersWith(t, func(p *scriptedPage) { p.send("GET", "/old-theme.css", "") })})

	result, err := j.Run(t.Context(), RunOptions{Browsers: browsersWith(t, func(p *scriptedPage) {
		p.send("GET", "/old-theme.css", "")
		<-p.ctx.Done()
		p.waited, p.fault = time.Second, &chromium.Miss{Why: "there is none"}
	})})

	wantLack(t, host.CPU, result, err)
}

func TestRunIsNotSlowForTheTimeThatItsBrowserWaited(t *testing.T) {
	s := serve(t, reply(200, "ok"))
	j := compile(t, Spec{BaseURL: s.url(""), Slow: 500 * time.Millisecond, Steps: []Step{visit()}})

	result, err := j.Run(t.Context(), RunOptions{Browsers: browsersWith(t, func(p *scriptedPage) {
		time.Sleep(500 * time.Millisecond) // real sockets keep virtual time from passing
		p.waited = time.Minute
	})})

	wantLack(t, host.CPU, result, err)
}
