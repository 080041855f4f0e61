package signin

import (
	"net/http"
	"strings"

	"github.com/probe/probe/internal/access"
	"github.com/probe/probe/web/internal/render"
)

// Guard limits a status page to those who may read the dashboard, whenever the rules say that it is private.
// isOpen names the paths that need no sign-in even then.
func (p *Pages) Guard(statusPage http.Handler, isOpen func(path string) bool) http.Handler {
	own := http.NewServeMux()
	for pattern, handler := range p.Routes() {
		own.Handle(pattern, handler)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !p.auth.Rules().PrivateStatusPage {
			statusPage.ServeHTTP(w, r)
			return
		}
		private := &privateWriter{ResponseWriter: w}
		if isOpen(r.URL.Path) {
			statusPage.ServeHTTP(private, r)
			return
		}
		if err := p.auth.CheckOrigin(r); err != nil {
			http.Error(private, err.Error(), http.StatusForbidden)
			return
		}
		if _, pattern := own.Handler(r); pattern != "" {
			const largestForm = 8 << 10
			r.Body = http.MaxBytesReader(w, r.Body, largestForm)
			own.ServeHTTP(private, r)
			return
		}
		if p.admit(private, r) {
			statusPage.ServeHTTP(private, r)
		}
	})
}

// admit answers a request that it does not admit. Its answer is the same whether or not anything is at the address.
func (p *Pages) admit(w http.ResponseWriter, r *http.Request) bool {
	who, known := p.auth.Identify(r)
	switch {
	case known && who.Role.Includes(access.Viewer):
		return true
	case known:
		http.Error(w, "A token for automation cannot read the status page.", http.StatusForbidden)
	case isFeed(r.URL.Path) && r.Header.Get("Sec-Fetch-Mode") != "navigate":
		// A feed reader sends its password only when it is asked for one.
		w.Header().Set("WWW-Authenticate", `Basic realm="status page"`)
		http.Error(w, "This status page is private. Send a token as the password.", http.StatusUnauthorized)
	case strings.Contains(r.Header.Get("Accept"), "text/html"):
		w.Header().Set("WWW-Authenticate", `Bearer realm="status page"`)
		p.Ask(w, r, strings.TrimPrefix(r.URL.RequestURI(), "/"), "")
	default:
		w.Header().Set("WWW-Authenticate", `Bearer realm="status page"`)
		http.Error(w, "This status page is private. Send a token as Authorization: Bearer TOKEN.", http.StatusUnauthorized)
	}
	return false
}

func isFeed(path string) bool {
	return strings.HasSuffix(path, ".atom") || strings.HasSuffix(path, ".ics")
}

// privateWriter has the last word on the headers, so that no handler can offer its answer to a cache or to another site.
type privateWriter struct {
	http.ResponseWriter
	begun bool
}

func (w *privateWriter) WriteHeader(status int) {
	w.begun = true
	header := w.Header()
	for name := range header {
		if strings.HasPrefix(name, "Access-Control-") {
			header.Del(name)
		}
	}
	header.Set("Cache-Control", "private, no-store")
	header.Set("Content-Security-Policy", render.ContentPolicy+"; frame-ancestors 'none'")
	header.Set("X-Content-Type-Options", "nosniff")
	// With no-referrer, a browser would send its forms with an Origin of null.
	header.Set("Referrer-Policy", "same-origin")
	header.Set("X-Robots-Tag", "noindex")
	w.ResponseWriter.WriteHeader(status)
}

func (w *privateWriter) Write(body []byte) (int, error) {
	if !w.begun {
		w.WriteHeader(http.StatusOK)
	}
	return w.ResponseWriter.Write(body)
}

// Unwrap is for [http.ResponseController].
func (w *privateWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
