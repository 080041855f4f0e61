package httpstep

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	"golang.org/x/oauth2"

	"github.com/probe/probe/checks/internal/answer"
	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/redact"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/internal/host"
)

// fetch asks the token server once.
func (s *tokenSource) fetch(ctx context.Context, r *step.Run) (*oauth2.Token, error) {
	guarded := &tokenTransport{run: r, request: s.request}
	client := &http.Client{
		Transport:     guarded,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	token, err := s.config.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
	refusal, refused := errors.AsType[*oauth2.RetrieveError](err)
	a := guarded.answer
	switch {
	case err == nil:
		r.Scope.Secrets.Add(token.AccessToken, redact.Hidden)
		r.Latest.Exchange = answer.Exchange{} // whatever fails now, it is not the token server
		return token, nil
	case errors.Is(guarded.err, guard.ErrQuarantined) || host.IsLack(guarded.err) || r.Scope.Previewing:
		return nil, guarded.err
	case a == nil:
		_, message := r.Describe(cmp.Or(guarded.err, err))
		return nil, s.errorf("failed: %s", message)
	case refused && refusal.ErrorCode != "":
		reason := strings.TrimSpace(refusal.ErrorCode + " " + refusal.ErrorDescription)
		return nil, s.errorf("answered %s: %s", report.StatusText(a.Status), reason)
	case refused:
		return nil, s.errorf("%s", r.WithExcerpt("answered "+report.StatusText(a.Status), a))
	default:
		return nil, s.errorf("answered %s without an access_token (content type %s)", report.StatusText(a.Status), a.MediaType())
	}
}

// tokenTransport takes the library's one request through the run's guard and connections.
type tokenTransport struct {
	run     *step.Run
	request *Template
	answer  *answer.Answer
	err     error
}

func (t *tokenTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	body, _ := io.ReadAll(req.Body) // it is in memory
	asked := guard.Request{Method: req.Method, URL: req.URL, Header: req.Header.Clone(), Raw: string(body)}
	if t.run.Scope.Previewing {
		t.err = cmp.Or(t.request.PreviewRequest(req.Context(), t.run, asked), errors.ErrUnsupported)
	} else {
		t.answer, t.err = t.request.Exchange(req.Context(), t.run, &asked, &report.Step{})
	}
	if t.err != nil {
		return nil, t.err
	}
	a := t.answer
	return &http.Response{StatusCode: a.Status, Header: a.Header, Body: io.NopCloser(bytes.NewReader(a.Body)), Request: req}, nil
}
