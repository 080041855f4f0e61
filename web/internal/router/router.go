// Package router is the admin listener's front door. It applies the checks and limits that every request gets,
// tells each handler who is calling, and turns the handler's error into an answer.
package router

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/internal/api/repeats"
	"github.com/probe/probe/web/internal/auth"
	"github.com/probe/probe/web/internal/render"
)

const (
	largestBody = 64 << 10
	// largestForm is larger, because a form takes up to twelve bytes for a character.
	largestForm    = 1 << 20
	requestTimeout = 15 * time.Second
)

// Handler answers a request from someone who has been let in. It returns an error instead of writing it.
type Handler func(w http.ResponseWriter, r *http.Request, who auth.Identity) error

// Authenticator decides who is let in.
type Authenticator interface {
	CheckOrigin(r *http.Request) error
	Identify(r *http.Request) (who auth.Identity, ok bool)
}

// FailurePage shows a failure to a browser.
type FailurePage func(w http.ResponseWriter, r *http.Request, f Failure)

// Router is an [http.Handler]. Add all routes before it serves.
type Router struct {
	// Repeats may be replaced with a book that outlives the router.
	Repeats *repeats.Book

	auth        Authenticator
	failurePage FailurePage
	logger      *slog.Logger

	mux       *http.ServeMux
	protected []string                // patterns
	webhooks  map[string]http.Handler // by path
	lengthy   []string                // paths
}

// New returns a router without routes.
func New(authenticator Authenticator, failurePage FailurePage, logger *slog.Logger) *Router {
	return &Router{
		Repeats:     &repeats.Book{},
		auth:        authenticator,
		failurePage: failurePage,
		logger:      logger,
		mux:         http.NewServeMux(),
		webhooks:    map[string]http.Handler{},
	}
}

// Protected adds a route that needs the role that [auth.RoleFor] gives it.
func (rt *Router) Protected(pattern string, handle Handler) {
	rt.mux.Handle(pattern, rt.protect(pattern, rt.once(handle)))
}

func (rt *Router) protect(pattern string, handle Handler) http.Handler {
	rt.protected = append(rt.protected, pattern)
	needed := auth.RoleFor(pattern)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		who, ok := rt.auth.Identify(r)
		if !ok {
			rt.fail(w, r, errUnauthorized)
			return
		}
		if !who.Role.Includes(needed) {
			rt.fail(w, r, forbidden(who.Role, needed))
			return
		}
		if err := handle(w, r, who); err != nil {
			rt.fail(w, r, err)
		}
	})
}

// Open adds a route that needs no credential.
func (rt *Router) Open(pattern string, handler http.Handler) {
	rt.mux.Handle(pattern, rt.ifOpen(pattern, handler))
}

// ifOpen refuses every request to a route that the table of roles does not open to anyone.
func (rt *Router) ifOpen(pattern string, handler http.Handler) http.Handler {
	if auth.RoleFor(pattern) == auth.Anyone {
		return handler
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { rt.fail(w, r, errNoRole) })
}

// Webhook adds a POST route that another service calls. The handler gets none of the router's checks and limits,
// so it must check the caller's signature and bound the body itself.
func (rt *Router) Webhook(path string, handler http.Handler) {
	rt.webhooks[path] = rt.ifOpen("POST "+path, handler)
}

// ProtectedPatterns lists the routes that were added with [Router.Protected].
func (rt *Router) ProtectedPatterns() []string { return slices.Clone(rt.protected) }

func (rt *Router) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", render.ContentPolicy+"; frame-ancestors 'none'")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	if webhook, ok := rt.webhooks[r.URL.Path]; ok && r.Method == http.MethodPost {
		webhook.ServeHTTP(w, r)
		return
	}
	if err := cmp.Or(rt.auth.CheckOrigin(r), rt.checkRoute(w, r)); err != nil {
		rt.fail(w, r, err)
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), rt.timeoutFor(r))
	defer cancel()
	r.Body = http.MaxBytesReader(w, r.Body, mostBytesFor(r))
	rt.mux.ServeHTTP(w, r.WithContext(ctx))
}

func mostBytesFor(r *http.Request) int64 {
	if isPage(r) {
		return largestForm
	}
	return largestBody
}

// checkRoute replaces the mux's own 404 and 405, which are not JSON.
func (rt *Router) checkRoute(w http.ResponseWriter, r *http.Request) error {
	if _, pattern := rt.mux.Handler(r); pattern != "" {
		return nil
	}
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodDelete} {
		other := *r
		other.Method = method
		if _, pattern := rt.mux.Handler(&other); pattern != "" {
			allowed = append(allowed, method)
		}
	}
	if len(allowed) == 0 {
		return refusal.NotFound("there is nothing at this address")
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	return Failure{http.StatusMethodNotAllowed, "method_not_allowed", "use " + strings.Join(allowed, " or ") + " here"}
}
