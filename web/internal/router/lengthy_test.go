package router

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/internal/access"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/web/internal/auth"
)

type everyoneIsAdmin struct{}

func (everyoneIsAdmin) CheckOrigin(*http.Request) error { return nil }

func (everyoneIsAdmin) Identify(*http.Request) (auth.Identity, bool) {
	return auth.Identity{Role: access.Admin}, true
}

func TestLengthyRouteOutlastsTheListenersDeadlinesButNotItsCaller(t *testing.T) {
	const deadline = 200 * time.Millisecond
	hungUp := make(chan struct{})
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	routes := New(everyoneIsAdmin{}, nil, slog.New(slog.DiscardHandler))
	routes.Lengthy("/api/v1/gate", func(w http.ResponseWriter, r *http.Request, _ auth.Identity) error {
		if r.URL.RawQuery == "hang-up" {
			hangUp()
			<-r.Context().Done()
			close(hungUp)
			return nil
		}
		time.Sleep(2 * deadline) // sockets keep real time
		end, _ := r.Context().Deadline()
		return WriteJSON(w, http.StatusOK, r.Context().Err() == nil && time.Until(end) > 10*time.Minute)
	}, nil)
	server := httptest.NewUnstartedServer(routes)
	server.Config.ReadTimeout, server.Config.WriteTimeout = deadline, deadline
	server.Start()
	defer server.Close()

	if _, hadTime := probetest.Fetch(t, http.MethodPost, server.URL+"/api/v1/gate", "{}", "Idempotency-Key", "1"); hadTime != "true\n" {
		t.Errorf("the handler was short of time: %q", hadTime)
	}

	chunked := io.NopCloser(strings.NewReader("{}"))
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, server.URL+"/api/v1/gate?hang-up", chunked)
	probetest.Must(t, err)
	if res, err := server.Client().Do(request); err == nil {
		_ = res.Body.Close()
	}
	select {
	case <-hungUp:
	case <-time.After(probetest.Patience):
		t.Fatal("the handler did not hear of the hang-up")
	}
}
