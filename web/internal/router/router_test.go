package router

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/probe/probe/internal/access"
	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/web/internal/auth"
)

func newRouter(log io.Writer) *Router {
	page := func(w http.ResponseWriter, _ *http.Request, f Failure) { http.Error(w, "page: "+f.Message, f.Status) }
	logger := slog.New(slog.NewTextHandler(log, nil))
	people, _ := access.Load(context.Background(), nil, access.Rules{AdminToken: "token"}) // only a store can fail
	return New(auth.New(people, access.Dashboard, logger), page, logger)
}

func send(rt *Router, method, path string, headers ...string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(method, path, nil)
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	answer := httptest.NewRecorder()
	rt.ServeHTTP(answer, request)
	return answer
}

func TestRefusalsAreShownAndOtherErrorsAreOnlyLogged(t *testing.T) {
	for _, c := range []struct {
		err    error
		status int
		body   string
	}{
		{refusal.Invalid("no"), 400, `"code":"bad_request","message":"no"`},
		{refusal.NotFound("no"), 404, `"code":"not_found","message":"no"`},
		{fmt.Errorf("disk: %w", refusal.Conflict("no")), 409, `"code":"conflict","message":"no"`},
		{&http.MaxBytesError{}, 413, `"code":"too_large"`},
		{errors.New("disk"), 500, `"code":"internal"`},
	} {
		var log strings.Builder
		rt := newRouter(&log)
		rt.Protected("GET /run", func(http.ResponseWriter, *http.Request, auth.Identity) error { return c.err })
		answer := send(rt, http.MethodGet, "/run", "Authorization", "Bearer token")
		body := answer.Body.String()
		if answer.Code != c.status || !strings.Contains(body, c.body) || strings.Contains(body, "disk") {
			t.Errorf("%v: %d %s", c.err, answer.Code, body)
		}
		if logged := strings.Contains(log.String(), "disk"); logged != (c.status == http.StatusInternalServerError) {
			t.Errorf("%v: the log has %q", c.err, &log)
		}
	}
}

func TestProtectedHandlerRunsOnlyForSomeoneWhoIsLetIn(t *testing.T) {
	var callers []auth.Identity
	rt := newRouter(io.Discard)
	rt.Protected("POST /post", func(_ http.ResponseWriter, _ *http.Request, who auth.Identity) error {
		callers = append(callers, who)
		return nil
	})
	statuses := []int{
		send(rt, http.MethodPost, "/post").Code,
		send(rt, http.MethodPost, "/post", "Authorization", "Bearer token", "Sec-Fetch-Site", "cross-site").Code,
		send(rt, http.MethodGet, "/post", "Authorization", "Bearer token").Code,
		send(rt, http.MethodPost, "/post", "Authorization", "Bearer token", "X-Probe-User", "Ada").Code,
	}
	if !slices.Equal(statuses, []int{401, 403, 405, 200}) {
		t.Errorf("statuses: %v", statuses)
	}
	if !slices.Equal(callers, []auth.Identity{{Name: "Ada", Credential: auth.Token, Role: "admin"}}) {
		t.Errorf("callers: %+v", callers)
	}
}

func TestBrowserGetsAFailurePageOnlyAtTheTopLevel(t *testing.T) {
	for path, want := range map[string]string{"/missing": "page: ", "/api/missing": `{"error"`} {
		got := send(newRouter(io.Discard), http.MethodGet, path, "Accept", "text/html").Body.String()
		if !strings.HasPrefix(got, want) {
			t.Errorf("%s: %s", path, got)
		}
	}
}

func TestRouteWithoutARoleIsRefusedEvenToAnAdmin(t *testing.T) {
	rt := newRouter(io.Discard)
	reached := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was served", r.URL) })
	rt.Protected("POST /a", func(w http.ResponseWriter, r *http.Request, _ auth.Identity) error {
		reached(w, r)
		return nil
	})
	rt.Open("POST /b", reached)
	rt.Webhook("/c", reached)
	rt.Open("POST /release", reached) // its row asks for a role
	for _, path := range []string{"/a", "/b", "/c", "/release"} {
		if answer := send(rt, http.MethodPost, path, "Authorization", "Bearer token"); answer.Code != http.StatusForbidden {
			t.Errorf("%s: %d", path, answer.Code)
		}
	}
}
