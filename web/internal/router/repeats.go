package router

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"strings"

	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/internal/api/repeats"
	"github.com/probe/probe/web/internal/auth"
	"github.com/probe/probe/web/internal/forms"
)

const (
	keyHeader      = "Idempotency-Key"
	replayedHeader = "Idempotent-Replayed"
)

// once makes a route safe to send twice: a copy of a request gets the answer to the first, and is not carried out.
// A program marks the copies with the same Idempotency-Key. A form has a key among its fields.
func (rt *Router) once(handle Handler) Handler {
	return func(w http.ResponseWriter, r *http.Request, who auth.Identity) error {
		key, request, err := identify(r, who)
		if err != nil {
			return err
		}
		if key == (repeats.Digest{}) {
			return handle(w, r, who)
		}
		answer, repeated, err := rt.Repeats.Once(r.Context(), key, request, func() (repeats.Answer, error) {
			return carryOut(handle, r, who)
		})
		if err != nil {
			return err
		}
		if repeated {
			w.Header().Set(replayedHeader, "true")
		}
		maps.Copy(w.Header(), answer.Header.Clone())
		w.WriteHeader(answer.Status)
		_, _ = w.Write(answer.Body) // fails only if the client has gone
		return nil
	}
}

// identify returns a request's key, which is zero if it has none, and a digest of what it asks for.
func identify(r *http.Request, who auth.Identity) (key, request repeats.Digest, err error) {
	given := r.Header.Get(keyHeader)
	switch {
	case r.Method == http.MethodGet || r.Method == http.MethodHead:
	case given != "":
		var body []byte
		body, err = io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		key = repeats.DigestOf(who.Actor(""), given)
		request = repeats.DigestOf(r.Method, r.URL.RequestURI(), string(body))
	case isPage(r):
		if r.ParseForm() != nil {
			return key, request, refusal.Invalid("the form is too large or malformed")
		}
		// The forms of a page share a key, and a person may go back and change one. So only the very same form is a copy.
		if r.PostForm.Has(forms.KeyField) {
			request = repeats.DigestOf(who.Actor(""), r.URL.RequestURI(), r.PostForm.Encode())
			key = request
		}
	}
	return key, request, err
}

// carryOut finishes the action even if its sender leaves, as a browser does at the second tap.
func carryOut(handle Handler, r *http.Request, who auth.Identity) (repeats.Answer, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), requestTimeout)
	defer cancel()
	answer := newRecorder()
	err := handle(answer, r.WithContext(ctx), who)
	return answer.Answer, err
}

// isPage reports whether a request is for the top level, where the pages and their forms are.
func isPage(r *http.Request) bool { return strings.Count(r.URL.Path, "/") <= 1 }

// Fetch returns the page at a relative address, as the sender of r would get it.
func (rt *Router) Fetch(r *http.Request, address string) (page []byte, ok bool) {
	target, err := r.URL.Parse(address)
	if err != nil {
		return nil, false
	}
	get := r.Clone(r.Context())
	get.Method = http.MethodGet
	get.URL = target
	get.Body = http.NoBody
	get.Form, get.PostForm = nil, nil
	answer := newRecorder()
	rt.ServeHTTP(answer, get)
	return answer.Body, answer.Status == http.StatusOK && strings.HasPrefix(answer.Header().Get("Content-Type"), "text/html")
}

// recorder is an [http.ResponseWriter] that keeps its answer.
type recorder struct{ repeats.Answer }

func newRecorder() *recorder {
	return &recorder{repeats.Answer{Status: http.StatusOK, Header: http.Header{}}}
}

func (r *recorder) Header() http.Header    { return r.Answer.Header }
func (r *recorder) WriteHeader(status int) { r.Status = status }

func (r *recorder) Write(data []byte) (int, error) {
	r.Body = append(r.Body, data...)
	return len(data), nil
}
