package checks

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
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
