package checks

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/probe/probe/internal/host"
)

// OAuth2 gets bearer tokens by the client credentials grant. Journeys with the same settings share one token.
type OAuth2 struct {
	TokenURL, ClientID, ClientSecret Text
	Scopes                           []string
	// Params are further parameters of the token request, such as audience.
	Params []Field
	// CredentialsInBody sends the id and secret as parameters instead of by basic authentication.
	CredentialsInBody bool
}

const (
	lifeOfUndatedToken = 5 * time.Minute
	// For this long a new token is not given up and a failure is not tried again, however many journeys ask.
	tokenServerRest = 2 * time.Second
)

// tokenSource is a token server and its latest answer.
type tokenSource struct {
	config clientcredentials.Config
	step   *httpStep
	turn   chan struct{} // held while a token is looked up or fetched

	mu               sync.Mutex
	token            string
	failure          error
	askedAt, renewAt time.Time
}

type tokenKey struct {
	config string
	via    dialSettings
}

var tokenSources shared[tokenKey, tokenSource]

func (c *compiler) compileOAuth2(at path, spec OAuth2) *tokenSource {
	config := clientcredentials.Config{
		ClientID: c.fixedText(at.to("client_id"), spec.ClientID), ClientSecret: c.fixedText(at.to("client_secret"), spec.ClientSecret),
		Scopes: spec.Scopes, EndpointParams: url.Values{},
		AuthStyle: oauth2.AuthStyleInHeader, // left to guess, the library would repeat each request that fails
	}
	if spec.CredentialsInBody {
		config.AuthStyle = oauth2.AuthStyleInParams
	}
	c.journey.secrets.add(config.ClientSecret, hidden)
	c.journey.secrets.add(basicCredential(url.QueryEscape(config.ClientID), url.QueryEscape(config.ClientSecret)), hidden)
	for _, f := range spec.Params {
		config.EndpointParams.Add(f.Name, c.fixedText(at.to("params", f.Name), f.Value))
		c.journey.secrets.addField(f.Name, f.Value.plain())
	}
	if config.ClientID == "" {
		c.problemf(at, "oauth2 has no client_id; add one")
	}
	request := &httpStep{step: &step{index: -1, method: http.MethodPost, permit: declaredReadOnly, needsBody: true}, noRedirects: true}
	c.fixedText(at.to("token_url"), spec.TokenURL)
	if written := c.template(at.to("token_url"), spec.TokenURL); !hasScheme.MatchString(written.outline(asStar)) && c.base == nil || spec.TokenURL == "" {
		c.problemf(at.to("token_url"), "oauth2 needs a token_url such as https://login.example.com/oauth/token")
	} else if c.compileTarget(at.to("token_url"), request, written); request.target != nil {
		config.TokenURL = request.target.String()
	}
	source, _ := tokenSources.get(tokenKey{fmt.Sprintf("%#v", config), c.journey.dialer.dialSettings}, func() (*tokenSource, error) {
		return &tokenSource{config: config, step: request, turn: make(chan struct{}, 1)}, nil
	})
	return source
}

func (s *tokenSource) authorization(ctx context.Context, r *run) (string, error) {
	if r.scope.planning {
		_, _ = s.fetch(ctx, r) // only written down, so there is no token
		return "Bearer " + hidden, nil
	}
	// One token lasts the whole run, as the guard lets the token request through only once.
	if r.tokens[s] == "" {
		token, err := s.current(ctx, r)
		if err != nil {
			return "", err
		}
		if r.tokens == nil {
			r.tokens = map[*tokenSource]string{}
		}
		r.tokens[s] = token
	}
	return "Bearer " + r.tokens[s], nil
}

func (s *tokenSource) current(ctx context.Context, r *run) (string, error) {
	r.rest()
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return "", s.failuref("gave no token within the journey's timeout of %s", r.journey.timeout)
	}
	s.mu.Lock()
	token, failure, due := s.token, s.failure, !time.Now().Before(s.renewAt)
	s.mu.Unlock()
	if !due {
		return token, failure
	}

	start := time.Now()
	fetched, err := s.fetch(ctx, r)
	// That this run is over, or was held up by probe itself, says nothing to others.
	_, stalled := r.stalledThrough(start, min(r.journey.dialer.connectTimeout, r.journey.dialer.tlsTimeout))
	over := ctx.Err() != nil || !time.Now().Before(r.deadline) || stalled || r.lack != nil
	if _, isTheirs := errors.AsType[*classified](err); err != nil && (!isTheirs || over) {
		return "", err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.token, s.failure, s.askedAt, s.renewAt = "", err, time.Now(), time.Now().Add(tokenServerRest)
	if err == nil {
		life := lifeOfUndatedToken
		if !fetched.Expiry.IsZero() {
			life = time.Until(fetched.Expiry)
		}
		// It must outlast the run that takes it last.
		s.token, s.renewAt = fetched.AccessToken, s.askedAt.Add(life-min(max(life/10, r.journey.timeout), life/2))
	}
	return s.token, s.failure
}

// reject gives up a token that a server has refused, so that the next run gets a new one.
func (s *tokenSource) reject(token string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if soonest := s.askedAt.Add(tokenServerRest); token == s.token && soonest.Before(s.renewAt) {
		s.renewAt = soonest
	}
}

func (s *tokenSource) failuref(format string, args ...any) error {
	return failuref(ClassAuth, "the token server %s %s", s.step.target.origin, fmt.Sprintf(format, args...))
}

func (s *tokenSource) fetch(ctx context.Context, r *run) (*oauth2.Token, error) {
	guarded := &tokenTransport{run: r, step: s.step}
	client := &http.Client{Transport: guarded, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	token, err := s.config.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
	refusal, refused := errors.AsType[*oauth2.RetrieveError](err)
	switch a := guarded.answer; {
	case err == nil:
		r.scope.learnt.add(token.AccessToken, hidden)
		return token, nil
	case errors.Is(guarded.err, ErrQuarantined) || host.IsLack(guarded.err) || r.scope.planning:
		return nil, guarded.err
	case a == nil:
		_, message := r.describe(cmp.Or(guarded.err, err))
		return nil, s.failuref("failed: %s", message)
	case refused && refusal.ErrorCode != "":
		return nil, s.failuref("answered %s: %s", statusText(a.status), strings.TrimSpace(refusal.ErrorCode+" "+refusal.ErrorDescription))
	case refused:
		return nil, s.failuref("%s", withExcerpt("answered "+statusText(a.status), a.excerpt(r.secrets())))
	default:
		return nil, s.failuref("answered %s without an access_token (content type %s)", statusText(a.status), a.mediaType())
	}
}

// tokenTransport takes the library's one request through the run's guard and connections.
type tokenTransport struct {
	run    *run
	step   *httpStep
	answer *answer
	err    error
}

func (t *tokenTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	body, _ := io.ReadAll(req.Body) // it is in memory
	asked := request{step: t.step, method: req.Method, url: req.URL, header: req.Header.Clone(), raw: string(body)}
	if t.run.scope.planning {
		t.err = cmp.Or(t.run.previewRequest(req.Context(), asked), errors.ErrUnsupported)
	} else {
		t.answer, t.err = t.run.exchange(req.Context(), asked, &StepResult{})
	}
	if t.err != nil {
		return nil, t.err
	}
	return &http.Response{StatusCode: t.answer.status, Header: t.answer.header, Body: io.NopCloser(bytes.NewReader(t.answer.body)), Request: req}, nil
}
