package router

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/probe/probe/web/internal/auth"
)

// lengthyTimeout is only a backstop. A lengthy handler keeps to a shorter time of its own.
const lengthyTimeout = 15 * time.Minute

// Lengthy adds a protected POST route that may take minutes. Its context ends when the caller hangs up, and its answers
// are never replayed. tokenIn, if set, finds the token of a caller that cannot send headers.
func (rt *Router) Lengthy(path string, handle Handler, tokenIn func(body []byte) string) {
	rt.lengthy = append(rt.lengthy, path)
	protected := rt.protect("POST "+path, func(w http.ResponseWriter, r *http.Request, who auth.Identity) error {
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(lengthyTimeout)) // a writer that cannot has no deadline
		return handle(w, r, who)
	})
	rt.mux.HandleFunc("POST "+path, func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body) // net/http notices a hang-up only once the body has been read to its end
		if err != nil {
			rt.fail(w, r, err)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		if tokenIn != nil && tokenIn(body) != "" {
			r.Header.Set("Authorization", "Bearer "+tokenIn(body))
		}
		protected.ServeHTTP(w, r)
	})
}

func (rt *Router) timeoutFor(r *http.Request) time.Duration {
	if slices.Contains(rt.lengthy, r.URL.Path) {
		return lengthyTimeout
	}
	return requestTimeout
}
