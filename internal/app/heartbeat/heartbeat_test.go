package heartbeat

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/probe/probe/internal/testkit/probetest"
)

func TestBeatsOnlyWhileAtWorkAndReportsARefusal(t *testing.T) {
	var beats, questions, refusals atomic.Int32
	var atWork atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if beats.Add(1) == 2 {
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	defer server.Close()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go Heartbeat{
		URL:   server.URL,
		Every: time.Millisecond,
		AtWork: func() bool {
			questions.Add(1)
			return atWork.Load()
		},
		OnError: func(error) { refusals.Add(1) },
	}.Run(ctx)

	probetest.Eventually(t, "five chances to beat", func() bool { return questions.Load() >= 5 })
	if beats.Load() > 0 {
		t.Fatal("an idle probe sent a beat")
	}
	atWork.Store(true)
	probetest.Eventually(t, "beats after the refusal", func() bool { return beats.Load() >= 4 })
	if refusals.Load() != 1 {
		t.Errorf("%d errors were reported, want 1", refusals.Load())
	}
}
