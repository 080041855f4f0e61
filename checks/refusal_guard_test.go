package checks

import (
	"net/http"
	"testing"
)

func TestPageThatLacksANewBlockedRequestMayBeOnlyProbes(t *testing.T) {
	for name, c := range map[string]struct {
		posts, gets string
		want        Refusal
	}{
		"a new request is blocked":     {"/prices", "/", RefusedByGuard},
		"the usual one is blocked":     {"/visits", "/", ""},
		"an error report is blocked":   {"/errors", "/", ""},
		"another request fails too":    {"/prices", "/stock", ""},
		"the usual one fails as usual": {"/prices", "/ads", RefusedByGuard},
	} {
		isReleased := false
		s := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/stock" || r.URL.Path == "/ads" {
				w.WriteHeader(http.StatusBadGateway)
			}
		})
		page := visit()
		page.Expect = []Text{"size(page.blocked) == 1"}
		j := compile(t, Spec{BaseURL: s.url(""), Steps: []Step{page}})
		options := RunOptions{Browsers: browsersWith(t, func(p *scriptedPage) {
			p.send("GET", "/ads", "")
			if !isReleased {
				p.send("POST", "/visits", "{}")
				return
			}
			p.send("GET", c.gets, "")
			p.send("POST", c.posts, "{}")
			p.send("POST", "/log", "{}")
		})}
		wantPass(t, mustRun(t, j, options))
		isReleased = true

		if failure := mustRun(t, j, options).Failure; failure == nil || failure.Refusal != c.want {
			t.Errorf("%s: the failure is %+v, want the refusal %q", name, failure, c.want)
		}
	}
}

func TestOnlyAnExceptionThatFollowsFromABlockIsProbes(t *testing.T) {
	blocked := PageEvent{Kind: "blocked", Method: "POST", URL: "/prices", Compared: "new"}
	lacks := PageEvent{Kind: "threw", Text: `SyntaxError: "probe has "... is not valid JSON`, Compared: "new"}
	broken := PageEvent{Kind: "threw", Text: "SyntaxError: Unexpected token ';'", Compared: "new"}
	moved := PageEvent{Kind: "blocked", Method: "GET", Key: "allow_origins", IsStep: true, Compared: "new"}
	for i, events := range [][]PageEvent{{blocked, lacks}, {lacks, blocked}, {blocked, broken}, {moved}} {
		result := Result{Steps: []StepResult{{Page: &Page{}}}, Failure: &Failure{Class: ClassExpect}, Browser: &BrowserLog{Events: events}}
		if got := lacksBlockedRequest(&result); got != (i == 0) {
			t.Errorf("got %v for %+v", got, events)
		}
	}
}
