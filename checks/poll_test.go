package checks

import (
	"net/http"
	"sync/atomic"
	"testing"
	"time"
)

func TestEveryTryOfAPollReadsTheStepBefore(t *testing.T) {
	var tries atomic.Int32
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/start":
			reply(200, `{"id":"job"}`)(w, r)
		case tries.Add(1) < 3:
			reply(200, `{"id":"worker","done":false}`)(w, r)
		default:
			reply(200, `{"done":true}`)(w, r)
		}
	})
	wantPass(t, runSteps(t, Step{URL: s.url("/start")}, Step{
		URL:  s.url("/{{ json.id }}"),
		Poll: &Poll{Until: "json.done", Every: 100 * time.Millisecond},
	}))
	for _, got := range s.requests()[1:] {
		if got.uri != "/job" {
			t.Errorf("a try went to %s", got.uri)
		}
	}
}
