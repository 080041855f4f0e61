package diagnosis

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/notify"
)

// The tests in this file are of ordinary outages in which a rule could blame what is only beside the failure.

func wantCause(t *testing.T, f Facts, code string) {
	t.Helper()
	evidence := Explain(f)
	if cause, _ := evidence.LikelyCause(); cause.Code != code {
		t.Errorf("want the cause %q, got %q", code, notify.Why(evidence))
	}
}

func TestALostMomentExplainsOnlyTroubleWithTime(t *testing.T) {
	// An error closes the connection, so the next run shakes hands anew with a server that is far away.
	reconnecting := func(class checks.Class, status int) Facts {
		r := run(class, status, 500)
		r.Steps[0].Timings = checks.Timings{Connect: 140 * time.Millisecond, TLS: 280 * time.Millisecond, FirstByte: 80 * time.Millisecond}
		return Facts{Bad: []checks.Result{r}, Usual: run("", 200, 80)}
	}
	wantCause(t, reconnecting(checks.ClassStatus, 500), "")
	wantCause(t, reconnecting(checks.ClassExpect, 200), "")
	wantCause(t, reconnecting(checks.ClassTimeout, 0), "slow_network")

	wrongValue := run(checks.ClassExpect, 200, 400)
	wrongValue.Steps[0].ServerTimings = []checks.ServerTiming{{Name: "db", Duration: 300 * time.Millisecond}}
	wantCause(t, Facts{Bad: []checks.Result{wrongValue}, Usual: run("", 200, 80)}, "")
}

func TestTheNameOfAHostIsNotReadAsItsError(t *testing.T) {
	for message, want := range map[string]string{
		"cannot connect to auth-proxy.test:443: connection refused":          "nothing is listening",
		"cannot connect to shop.test:443 through the proxy: 502":             "cannot reach the host",
		"cannot connect to the proxy: connection refused":                    "its own proxy",
		"TLS with certificates.test:443 failed: the server does not use TLS": "the fault is where TLS ends",
		"TLS with expired.test:443 failed: the certificate is self-signed":   "cannot accept",
	} {
		class := checks.ClassConnect
		if strings.HasPrefix(message, "TLS") {
			class = checks.ClassTLS
		}
		if got := meaningOf(&checks.Failure{Class: class, Message: message}); !strings.Contains(got, want) {
			t.Errorf("%q is said to mean %q", message, got)
		}
	}
}

func TestWhatDiffersBetweenAnyTwoRunsIsNoCause(t *testing.T) {
	failed := func(a, pass checks.Answer) Facts {
		return Facts{Bad: []checks.Result{withAnswers(run(checks.ClassExpect, a.Status, 5), a, checks.PassingAnswer{Answer: pass})}}
	}
	toOrder := func(id string) checks.Answer {
		return checks.Answer{Status: 303, URL: "http://shop.test/pay", Headers: map[string]string{"location": "/orders/" + id}}
	}
	wantCause(t, failed(toOrder("1042"), toOrder("1041")), "")
	wantCause(t, failed(
		checks.Answer{Status: 200, URL: "http://shop.test/p/mug", Title: "Red mug", Size: 9000},
		checks.Answer{Status: 200, URL: "http://shop.test/p/hat", Title: "Blue hat", Size: 8000},
	), "")
}

func TestADateThatStandsStillIsNoClock(t *testing.T) {
	dated := func(at time.Time) checks.Answer {
		return checks.Answer{Status: 200, Headers: map[string]string{"date": at.Format(http.TimeFormat)}}
	}
	for tick, want := range map[time.Duration]string{0: "", 10 * time.Second: "clock_off"} {
		var f Facts
		for i := range 3 {
			pass := checks.PassingAnswer{Answer: dated(began), At: began}
			r := withAnswers(run(checks.ClassExpect, 200, 5), dated(began.Add(time.Duration(i)*tick)), pass)
			r.StartedAt = began.Add(time.Hour + time.Duration(i)*10*time.Second)
			f.Bad = append(f.Bad, r)
		}
		wantCause(t, f, want)
	}
}

func TestALoadBalancerThatSignsEveryAnswerHasNotMadeThemAll(t *testing.T) {
	const signed = "Server: awselb/2.0"
	playAll(t, map[string]outage{
		"the service's 503": failsWith(noCause, serve(503, "Service Unavailable", signed)).after(serve(200, "", signed), "true"),
		"its own page": failsWith("Likely cause: AWS's", serve(503, "<html><center><h1>503</h1></center></html>", signed)).
			after(serve(200, "", signed), "true"),
		"its own empty 503": failsWith("Likely cause: AWS's", serve(503, "", signed)),
	})
}

func TestAReasonIsNotLostAmongOtherWords(t *testing.T) {
	saying := func(words ...string) (all []served) {
		for _, said := range words {
			all = append(all, serve(500, `{"error":"`+said+`"}`))
		}
		return all
	}
	const slight = "Could not load the basket"
	playAll(t, map[string]outage{
		"reasons that vary": failsWith(says+"“deadlock on table users”", saying(
			"deadlock on table orders", "deadlock on table carts", "deadlock on table stock", "deadlock on table users")...),
		"beside a stock phrase": failsWith(says+"“the disk is full” (2 of 5 failures)", saying(
			slight, "the disk is full", slight, "the disk is full", slight)...),
	})
}

func TestTheServersWordsAreQuotedOnce(t *testing.T) {
	r := withAnswers(run(checks.ClassStatus, 401, 5), checks.Answer{Status: 401, Error: "the API key has expired"}, checks.PassingAnswer{})
	r.Failure.Refusal = checks.RefusedCredentials
	why := notify.Why(Explain(Facts{Bad: []checks.Result{r}, Refusal: checks.RefusedCredentials}))
	if strings.Count(strings.Join(why, "\n"), "key has expired") != 1 {
		t.Errorf("got %q", why)
	}
}

func TestPodsThatLeaveDoNotHideTheServersReason(t *testing.T) {
	f := failsWith("", serve(500, `{"error":"connect ECONNREFUSED 10.0.0.7:5432"}`)).play(t)
	f.Since = began
	f.Changes = []PodChange{{At: began, Pod: "a"}, {At: began, Pod: "b"}}
	wantCause(t, f, "server_says")
}

func TestAClimbIsTheCauseOnlyOfTroubleThatContinuesIt(t *testing.T) {
	slow := run("", 200, 2100)
	slow.Outcome = checks.Slow
	for name, c := range map[string]struct {
		bad  checks.Result
		to   time.Duration
		want string
	}{
		"into slowness":           {slow, 1900 * time.Millisecond, "slow_climb"},
		"into timeouts":           {run(checks.ClassTimeout, 0, 5000), 4 * time.Second, "slow_climb"},
		"into a proxy's timeouts": {run(checks.ClassStatus, 504, 5000), 4 * time.Second, "slow_climb"},
		"a morning, then a hang":  {run(checks.ClassTimeout, 0, 5000), 300 * time.Millisecond, "deploy"},
		"then quick errors":       {run(checks.ClassStatus, 500, 5), 4 * time.Second, "deploy"},
	} {
		t.Run(name, func(t *testing.T) {
			f := Facts{Since: began, Bad: slices.Repeat([]checks.Result{c.bad}, 3), Usual: run("", 200, int(c.to.Milliseconds()))}
			f.Course.Climb = Climb{From: 80 * time.Millisecond, To: c.to, Over: time.Hour}
			f.Deploys = Deploys{Service: "shop", Markers: []alerting.Deploy{{Service: "shop", Version: "2", At: began.Add(-time.Minute)}}}
			wantCause(t, f, c.want)
		})
	}
}

func TestAFirstAddressThatWasAlwaysDeadIsNoMove(t *testing.T) {
	pass := checks.PassingAnswer{Answer: checks.Answer{Status: 200, Address: "192.0.2.2:443"}, Passes: 40, SteadyAddress: 40}
	r := withAnswers(run(checks.ClassConnect, 0, 1), checks.Answer{Address: "192.0.2.1:443", OneOfSeveral: true}, pass)
	wantCause(t, Facts{Bad: []checks.Result{r}}, "connect")
}
