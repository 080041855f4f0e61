package checks

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
)

func TestStepsThatAreAlikeEachKeepTheirOwnUse(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	read := Step{URL: Text(server.URL)}
	search := Step{Method: http.MethodPost, URL: Text(server.URL), ReadOnly: "it only searches the catalogue"}
	if result := runSteps(t, read, read, search, search, read); result.Outcome != Pass || requests.Load() != 5 {
		t.Errorf("%d of 5 requests came, and the run failed with %+v", requests.Load(), result.Failure)
	}
}
