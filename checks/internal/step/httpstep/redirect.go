package httpstep

import (
	"context"
	"net/http"
	"slices"

	"github.com/probe/probe/checks/internal/answer"
	"github.com/probe/probe/checks/internal/escape"
	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/step"
)

const mostRedirects = 10

func isRedirect(status int) bool {
	return slices.Contains([]int{301, 302, 303, 307, 308}, status)
}

func asksToRepeat(status int) bool {
	return status == http.StatusTemporaryRedirect || status == http.StatusPermanentRedirect
}

// fetch sends a request and follows the redirects that the step may follow.
func (t *Template) fetch(ctx context.Context, r *step.Run, req *guard.Request, out *report.Step) (*answer.Answer, error) {
	out.Redirects = 0
	login, err := t.FillLogin(r, req.URL)
	if err != nil {
		return nil, err
	}
	firstMethod, firstPath := req.Method, req.URL.Path
	for {
		var a *answer.Answer
		if login.covers(req.URL) {
			a, err = login.exchange(ctx, r, req, out)
		} else {
			a, err = t.Exchange(ctx, r, req, out)
		}
		if err != nil || !t.follows(a) {
			return a, err
		}
		if out.Redirects == mostRedirects {
			return nil, report.Errorf(report.Redirect, "still redirected after %d redirects", mostRedirects)
		}
		if err := redirect(req, a); err != nil {
			return nil, err
		}
		if t.Step.Permit.Writes() && req.Method == firstMethod && req.URL.Path == firstPath {
			return nil, report.Errorf(report.Redirect, "status %d asks for the write to be sent again, which probe never does", a.Status)
		}
		if err := learnSecretsIn(r, req.URL); err != nil {
			return nil, err
		}
		out.Redirects++
	}
}

func (t *Template) follows(a *answer.Answer) bool {
	if !isRedirect(a.Status) || a.Header.Get("Location") == "" {
		return false
	}
	// A step that takes every status has not asked for the redirect itself.
	isAskedFor := t.accepts(a.Status) && len(t.status) < everyStatus
	return !isAskedFor && !t.Step.IsDryRun() && !t.options.NoRedirects
}

// redirect turns a request into the one that follows its answer.
func redirect(req *guard.Request, a *answer.Answer) error {
	next, err := req.URL.Parse(escape.InURL(a.Header.Get("Location")))
	if err != nil {
		return report.Errorf(report.Redirect, "status %d has a Location that is not a URL", a.Status)
	}
	repeats := asksToRepeat(a.Status)
	if repeats && !guard.IsSafeMethod(req.Method) {
		return report.Errorf(report.Redirect, "status %d asks for the %s to be sent again, which probe never does; point url at %s",
			a.Status, req.Method, next.EscapedPath())
	}
	from, _ := guard.OriginOf(req.URL)
	to, _ := guard.OriginOf(next) // the guard reports a bad one
	if from != to {
		req.Header = http.Header{} // any of the step's headers could be a credential
	}
	if !repeats || from != to {
		req.JSON, req.Form, req.Raw = nil, nil, ""
		req.Header.Del("Content-Type")
	}
	if !repeats && req.Method != http.MethodHead {
		req.Method = http.MethodGet
	}
	next.User = nil
	req.URL = next
	return nil
}
