package checks

import (
	"net/http"
	"testing"
)

func TestStepsThatAreAlikeEachKeepTheirOwnUse(t *testing.T) {
	s := serve(t, reply(http.StatusOK, "{}"))
	read := Step{URL: s.url("/")}
	search := Step{Method: http.MethodPost, URL: s.url("/"), ReadOnly: "it only searches the catalogue"}
	wantPass(t, runSteps(t, read, read, search, search, read))
	if got := len(s.requests()); got != 5 {
		t.Errorf("%d of 5 requests came", got)
	}
}
