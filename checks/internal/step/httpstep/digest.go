package httpstep

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/probe/probe/checks/internal/answer"
	"github.com/probe/probe/checks/internal/expr"
	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/redact"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/step"
)

// digestAuth has no header to give until a server has sent a challenge.
type digestAuth struct{ user, password *expr.Template }

func (digestAuth) authorization(context.Context, *step.Run) (string, error) { return "", nil }

// Login answers the Digest challenges that one step meets. It is nil for a step that has no such credentials.
type Login struct {
	template       *Template
	user, password string
	// origin is the only one that is answered, wherever a redirect leads.
	origin guard.Origin
}

// FillLogin fills in the templates of the step's Digest credentials. first is where the step's first request goes.
func (t *Template) FillLogin(r *step.Run, first *url.URL) (*Login, error) {
	auth, isDigest := t.auth.(digestAuth)
	if !isDigest {
		return nil, nil
	}
	user, err := auth.user.Fill(&r.Scope)
	if err != nil {
		return nil, err
	}
	password, err := auth.password.Fill(&r.Scope)
	r.Scope.Secrets.Add(password, redact.Hidden)
	origin, _ := guard.OriginOf(first) // the guard reports a bad one
	return &Login{template: t, user: user, password: password, origin: origin}, err
}

func (l *Login) covers(u *url.URL) bool {
	if l == nil {
		return false
	}
	to, err := guard.OriginOf(u)
	return err == nil && to == l.origin
}

// exchange is [Template.Exchange] with credentials. It repeats a read that is challenged, and nothing else.
func (l *Login) exchange(ctx context.Context, r *step.Run, unsigned *guard.Request, out *report.Step) (*answer.Answer, error) {
	t := l.template
	req := *unsigned
	if !t.Step.Permit.ShowsRead(req) {
		signed, err := l.SignAhead(ctx, r, req, out)
		if err != nil {
			return nil, err
		}
		return t.Exchange(ctx, r, &signed, out)
	}
	const mostAnswers = 2 // the second is for a nonce that has gone stale
	a, err := t.Exchange(ctx, r, &req, out)
	for answers := 0; err == nil && answers < mostAnswers; answers++ {
		challenge := l.noteChallenge(r, a)
		if challenge == nil || answers > 0 && !challenge.isSet("stale") {
			break
		}
		out.Status = 0
		req, err = l.sign(r, req)
		if err == nil {
			a, err = t.Exchange(ctx, r, &req, out)
		}
	}
	return a, err
}

// SignAhead gives credentials to a request that cannot be repeated, by asking for a challenge with a GET first.
func (l *Login) SignAhead(ctx context.Context, r *step.Run, req guard.Request, out *report.Step) (guard.Request, error) {
	if !l.covers(req.URL) {
		return req, nil
	}
	if l.couldWriteByGET(req) && strings.Trim(req.URL.Path, "/") == "" {
		return l.sign(r, req) // no path is known to be harmless
	}
	asker := l.template.Helper(guard.SafeMethod)
	asker.Step.NeedsBody = false
	a, err := asker.Exchange(ctx, r, new(l.questionBefore(req)), out)
	if err != nil {
		return req, err
	}
	if out.Overloaded || out.Abandoned {
		message := "status is " + report.StatusText(a.Status) + ", expected a Digest challenge"
		return req, report.Errorf(report.Status, "%s", r.WithExcerpt(message, a))
	}
	out.Status = 0
	l.noteChallenge(r, a)
	return l.sign(r, req)
}

// couldWriteByGET reports a dry run or a write whose path must get no GET: that would be the same request once more, or
// one that lacks the marker in the body.
func (l *Login) couldWriteByGET(req guard.Request) bool {
	s := l.template.Step
	isMarkedInBody := s.Permit.Marker.JSON != nil || len(s.Permit.Marker.Form) > 0
	return (s.IsDryRun() || s.Permit.Writes()) && (guard.IsSafeMethod(req.Method) || isMarkedInBody)
}

// questionBefore returns the GET that asks for the challenge. Some servers act on any method, so it has none of the
// request's parameters, and it carries what it can of a dry run's marker.
func (l *Login) questionBefore(req guard.Request) guard.Request {
	permit := l.template.Step.Permit
	address := &url.URL{Scheme: req.URL.Scheme, Host: req.URL.Host, Path: req.URL.Path, RawPath: req.URL.RawPath}
	if l.couldWriteByGET(req) {
		address.Path, address.RawPath = "/", ""
	}
	question := guard.Request{Method: http.MethodGet, URL: address, Header: req.Header.Clone(), Spelling: req.Spelling}
	question.Header.Del("Content-Type")
	marker := guard.Marker{Header: permit.Marker.Header, Query: permit.Marker.Query}
	marked, _ := marker.Apply(question) // the guard reports a collision when the step itself is sent
	return marked
}

// noteChallenge returns nil if the answer has none that probe can use.
func (l *Login) noteChallenge(r *step.Run, a *answer.Answer) digestChallenge {
	if a.Status != http.StatusUnauthorized {
		return nil
	}
	challenge := digestChallengeIn(a.Header)
	if challenge == nil {
		return nil
	}
	if r.Challenges == nil {
		r.Challenges = map[guard.Origin]*step.Challenge{}
	}
	noted := &step.Challenge{Parameters: challenge}
	if before := r.Challenges[l.origin]; before != nil && before.Parameters["nonce"] == challenge["nonce"] {
		noted.Uses = before.Uses
	}
	r.Challenges[l.origin] = noted
	return challenge
}

// sign answers the origin's latest challenge of this run. Without one, the request goes as it is.
func (l *Login) sign(r *step.Run, req guard.Request) (guard.Request, error) {
	latest := r.Challenges[l.origin]
	if latest == nil {
		return req, nil
	}
	asSent := req
	if l.template.Step.IsDryRun() {
		asSent, _ = l.template.Step.Permit.Marker.Apply(req) // it can add to the query. The guard reports a failure.
	}
	latest.Uses++
	value, response := digestChallenge(latest.Parameters).answer(l.user, l.password, req.Method, asSent.URL.RequestURI(), latest.Uses)
	r.Scope.Secrets.Add(response, redact.Hidden)
	if !httpguts.ValidHeaderFieldValue(value) {
		return req, report.Errorf(report.Template, "the Digest user or challenge holds a line break or another control character")
	}
	req.Header = req.Header.Clone()
	req.Header.Set("Authorization", value)
	return req, nil
}

// whyUnanswered says why a Digest challenge was not answered, or is empty.
func (t *Template) whyUnanswered(r *step.Run, a *answer.Answer) string {
	if a.Status != http.StatusUnauthorized {
		return ""
	}
	_, isDigest := t.auth.(digestAuth)
	origin, _ := guard.OriginOf(a.URL)
	switch {
	case !isDigest && digestChallengeIn(a.Header) != nil:
		return "; the server asks for Digest credentials, which go under auth: {digest: …}"
	case !isDigest:
		return ""
	case digestChallengeIn(a.Header) == nil:
		return "; the server sent no Digest challenge that probe can answer"
	case r.Challenges[origin] == nil && t.Step.Permit.IsForOneUse():
		return "; a GET drew no Digest challenge, and this request is never sent twice, so add a step before it that gets a protected page"
	}
	return ""
}
