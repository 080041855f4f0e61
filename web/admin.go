package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/probe/probe/internal/apijson"
	"github.com/probe/probe/web/internal/auth"
	"github.com/probe/probe/web/internal/render"
)

// AdminOptions is what the admin handler serves.
type AdminOptions struct {
	Monitor Monitor
	History History
	Actions Actions
	// Metrics serves /metrics. SlackActions, if set, takes Slack's button clicks and checks their signature itself.
	Metrics, SlackActions http.Handler
	// Token is required for everything but /metrics, /healthz and /readyz. Without one, the handler must listen on
	// loopback only, and it answers only to a loopback host name or to that of URL.
	Token string
	// URL is how people reach the handler, if not directly.
	URL string
	// Site says what is on the status page.
	Site   Site
	Logger *slog.Logger
}

type admin struct {
	AdminOptions
	mux      *http.ServeMux
	auth     *auth.Authenticator
	patterns []string
	// publishing keeps two edits of a bulletin from losing one.
	publishing sync.Mutex
}

const (
	largestBody  = 64 << 10
	queryTimeout = 15 * time.Second
)

// NewAdmin returns the handler for the dashboard, the API, metrics and health.
func NewAdmin(options AdminOptions) http.Handler {
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	a := &admin{AdminOptions: options, mux: http.NewServeMux(), auth: auth.New(options.Token, options.URL)}
	a.mux.HandleFunc("GET /healthz", check(options.Monitor.Alive, "the scheduler or the evaluation loop has stalled"))
	a.mux.HandleFunc("GET /readyz", check(options.Monitor.Ready, "starting or shutting down"))
	if options.Metrics != nil {
		a.mux.Handle("GET /metrics", options.Metrics)
	}
	for _, name := range []string{"base.css", "admin.css", "live.js", "icon.svg"} {
		a.mux.Handle("GET /assets/"+name, render.Assets(assetFiles)["/assets/"+name])
	}
	a.routeAPI()
	a.routePages()
	a.routeBulletins()
	return a
}

func check(ok func() bool, problem string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if !ok() {
			http.Error(w, problem, http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	}
}

func (a *admin) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", render.ContentPolicy+"; frame-ancestors 'none'")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	if a.SlackActions != nil && r.Method == http.MethodPost && r.URL.Path == "/api/v1/slack/actions" {
		a.SlackActions.ServeHTTP(w, r)
		return
	}
	if err := cmp.Or(a.checkOrigin(r), a.checkRoute(w, r)); err != nil {
		a.fail(w, r, err)
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), queryTimeout)
	defer cancel()
	r.Body = http.MaxBytesReader(w, r.Body, largestBody)
	a.mux.ServeHTTP(w, r.WithContext(ctx))
}

// checkRoute stands in for the mux's own 404 and 405, which are not JSON.
func (a *admin) checkRoute(w http.ResponseWriter, r *http.Request) error {
	if _, pattern := a.mux.Handler(r); pattern != "" {
		return nil
	}
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodDelete} {
		other := *r
		other.Method = method
		if _, pattern := a.mux.Handler(&other); pattern != "" {
			allowed = append(allowed, method)
		}
	}
	if len(allowed) == 0 {
		return NotFound("there is nothing at this address")
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	return &failure{http.StatusMethodNotAllowed, "method_not_allowed", "use " + strings.Join(allowed, " or ") + " here"}
}

// handler returns an error instead of writing it.
type handler func(w http.ResponseWriter, r *http.Request) error

// protect adds a route that needs the token.
func (a *admin) protect(pattern string, handle handler) {
	a.route(pattern, func(w http.ResponseWriter, r *http.Request) error {
		if _, ok := a.auth.Identify(r); !ok {
			return errUnauthorized
		}
		return handle(w, r)
	})
}

func (a *admin) route(pattern string, handle handler) {
	a.patterns = append(a.patterns, pattern)
	a.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		if err := handle(w, r); err != nil {
			a.fail(w, r, err)
		}
	})
}

func (a *admin) fail(w http.ResponseWriter, r *http.Request, err error) {
	f, shown := asFailure(err)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		f = &failure{http.StatusRequestEntityTooLarge, "too_large", "the body is larger than 64 KiB"}
	} else if !shown {
		if r.Context().Err() == nil {
			a.Logger.Error("a request failed", "route", r.Pattern, "error", err)
		}
		f = &failure{http.StatusInternalServerError, "internal", "probe could not answer; its log says why"}
	}
	if f.status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="probe"`)
	}
	// A page's relative links work only at the top level.
	if strings.Count(r.URL.Path, "/") > 1 || !strings.Contains(r.Header.Get("Accept"), "text/html") {
		_ = writeJSON(w, f.status, apijson.Error{Error: apijson.ErrorDetail{Code: f.code, Message: f.message}})
		return
	}
	a.failurePage(w, r, f)
}

func writeJSON[T any](w http.ResponseWriter, status int, body T) error {
	encoded, err := json.Marshal(body)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(encoded, '\n')) // the client has gone
	return nil
}
