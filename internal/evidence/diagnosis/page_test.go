package diagnosis

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/notify"
)

func TestOnlyWhatIsNewOnAPageIsACause(t *testing.T) {
	type events = []checks.PageEvent
	threw := func(text, compared string) checks.PageEvent {
		return checks.PageEvent{Kind: "threw", Text: "app.js:1 threw " + text, Compared: compared}
	}
	home := checks.PageEvent{Kind: "answered", Method: "GET", URL: "https://shop.test/", Status: 200}
	quote := checks.PageEvent{Kind: "failed", Method: "POST", URL: "https://shop.test/quote", Text: "answered 502", Compared: "new"}
	cdn := checks.PageEvent{Kind: "blocked", Method: "GET", URL: "https://cdn.test/a.js", Compared: "new"}
	cdn.Key, cdn.Allow = "allow_origins", "https://cdn.test"
	report := cdn
	report.Method, report.URL = "POST", "https://o1.ingest.test/api/7/envelope/"
	image, declared, hangs, brief := quote, quote, quote, quote
	image.IsImage, declared.IsStep = true, true
	hangs.Kind, hangs.Duration = "waiting", 9*time.Second
	brief.Kind, brief.Duration = "waiting", time.Second
	const blocked = "Likely cause: probe itself blocked GET https://cdn.test/a.js, which is new since the last pass. " +
		"If the page needs it, this is probe's doing, and customers may be fine. Add allow_origins: [https://cdn.test]"

	for name, c := range map[string]struct {
		method string
		events events
		want   string
	}{
		"a new error":       {"BROWSER", events{threw("Old", "usual"), threw("SyntaxError", "new")}, "Likely cause: app.js:1 threw Syn"},
		"only noise":        {"BROWSER", events{threw("Old", "usual"), image, brief}, "No cause found."},
		"not compared":      {"BROWSER", events{threw("SyntaxError", "")}, "No cause found.|• app.js:1 threw SyntaxError, but"},
		"a request first":   {"BROWSER", events{quote, threw("TypeError", "new")}, "Likely cause: POST /quote answered 502|• app.js:1"},
		"an error first":    {"BROWSER", events{threw("TypeError", "new"), quote}, "Likely cause: app.js:1|• POST /quote"},
		"a request hangs":   {"BROWSER", events{hangs}, "Likely cause: POST /quote had no answer after 9"},
		"only blocked":      {"BROWSER", events{cdn}, blocked},
		"blocked and used":  {"BROWSER", events{cdn, threw("ReferenceError: Cart is not defined", "new")}, blocked + "|• app.js:1"},
		"a new tracker too": {"BROWSER", events{cdn, threw("SyntaxError", "new")}, "Likely cause: app.js:1|• probe itself blocked"},
		"an error's report": {"BROWSER", events{report}, "No cause found.|• probe itself blocked"},
		"an error page":     {"BROWSER", events{declared, cdn}, "No cause found.|• probe itself blocked"},
		"the step itself":   {"POST", events{declared}, "Likely cause: POST /quote answered 502"},
	} {
		r := run(checks.ClassExpect, 0, 100)
		r.Steps[0].Method = c.method
		r.Failure.Message = "could not see Total; app.js:1 threw SyntaxError; POST https://shop.test/quote answered 502"
		r.Browser = &checks.BrowserLog{Events: append(events{home}, c.events...), HasPass: true}
		if c.method != "BROWSER" {
			r.Failure.Class, r.Failure.Message, r.Steps[0].Status = checks.ClassStatus, "status 502 Bad Gateway", 502
		}
		evidence := Explain(Facts{Bad: []checks.Result{r}, Runs: 1})
		evidence.Findings = where(evidence.Findings, func(f alerting.Finding) bool { return slices.Contains(pageCodes, f.Code) })
		evidence.RuledOut, evidence.Gaps = nil, nil
		if got := notify.Why(evidence); !slices.EqualFunc(got, strings.Split(c.want, "|"), strings.HasPrefix) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func badGateway(at time.Time, says string) checks.Result {
	r := run(checks.ClassStatus, 502, 100)
	r.StartedAt, r.Steps[0].Method, r.Steps[0].Answer = at, "POST", &checks.Answer{Status: 502, Error: says}
	quote := checks.PageEvent{Kind: "failed", Method: "POST", URL: "https://shop.test/quote", Text: "answered 502", IsStep: true}
	r.Browser = &checks.BrowserLog{Events: []checks.PageEvent{quote}}
	return r
}

func TestWhatADeclaredRequestsAnswerSaysOutranksItsStatus(t *testing.T) {
	r := badGateway(time.Now(), "connect ECONNREFUSED 10.0.0.5:5432")

	if cause, _ := Explain(Facts{Bad: []checks.Result{r}, Runs: 1}).LikelyCause(); cause.Code != "server_says" {
		t.Errorf("the cause is %+v", cause)
	}
}

func TestFindingFromOldFailuresIsDated(t *testing.T) {
	old := badGateway(time.Date(2026, 1, 1, 0, 19, 10, 0, time.UTC), "")
	wanted := map[time.Duration]string{15 * time.Second: "• a 502", 6 * time.Minute: "• earlier, last at 00:19:10 UTC: a 502"}
	for later, want := range wanted {
		latest := run(checks.ClassTimeout, 0, 12000)
		latest.StartedAt = old.StartedAt.Add(later)

		got := strings.Join(notify.Why(Explain(Facts{Bad: []checks.Result{old, old, latest}, Runs: 9})), "\n")

		if !strings.Contains(got, want) {
			t.Errorf("after %s, %q is not in:\n%s", later, want, got)
		}
	}
}
