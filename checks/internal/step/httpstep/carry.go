package httpstep

import (
	"context"
	"net/http"
	"net/url"

	"github.com/probe/probe/checks/internal/step"
)

// This file has what a kind of step needs if a browser writes its requests.

// LeaveCookies says that the requests bring their own cookies, so that the run adds none.
func (t *Template) LeaveCookies() { t.leavesCookies = true }

// FillHeader is Fill for the headers and credentials alone.
func (t *Template) FillHeader(ctx context.Context, r *step.Run) (http.Header, error) {
	return t.fillHeader(ctx, r)
}

// Accepts reports whether the step takes this status.
func (t *Template) Accepts(status int) bool { return t.accepts(status) }

// UsesDigest reports whether the step's credentials are for Digest authentication.
func (t *Template) UsesDigest() bool {
	_, isDigest := t.auth.(digestAuth)
	return isDigest
}

// LearnSecretsIn notes the credentials in a URL that a page has chosen. If there are too many, it notes the first.
func LearnSecretsIn(r *step.Run, u *url.URL) { _ = learnSecretsIn(r, u) }
