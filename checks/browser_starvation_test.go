package checks

import (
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
		waited   time.Duration
		asksFor  string
		isExcuse bool
	}{
		"it was starved":               {timeout, "/", true},
		"it waited a little":           {timeout / 10, "/", false},
		"it was starved, and got 502s": {timeout, "/app.js", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := serve(t, func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/app.js" {
					w.WriteHeader(http.StatusBadGateway)
				}
			})
			j := compile(t, Spec{BaseURL: s.url(""), Timeout: timeout, Steps: []Step{visit()}})

			result, err := j.Run(t.Context(), RunOptions{Browsers: browsersWith(t, func(p *scriptedPage) {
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

func TestRunIsNotSlowForTheTimeThatItsBrowserWaited(t *testing.T) {
	s := serve(t, reply(200, "ok"))
	j := compile(t, Spec{BaseURL: s.url(""), Slow: 500 * time.Millisecond, Steps: []Step{visit()}})

	result, err := j.Run(t.Context(), RunOptions{Browsers: browsersWith(t, func(p *scriptedPage) {
		time.Sleep(500 * time.Millisecond) // real sockets keep virtual time from passing
		p.waited = time.Minute
	})})

	wantLack(t, host.CPU, result, err)
}
