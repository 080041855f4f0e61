package httpstep

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/probe/probe/checks/internal/answer"
	"github.com/probe/probe/checks/internal/expr"
	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/redact"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/checks/internal/transport"
	"github.com/probe/probe/checks/internal/urltemplate"
	"github.com/probe/probe/checks/internal/weakcache"
)

const (
	lifeOfUndatedToken = 5 * time.Minute
	// tokenServerRest is how long a new token is not given up and a failure is not tried again, however many journeys ask.
	tokenServerRest = 2 * time.Second
)

// tokenSource is an OAuth 2 token server and its latest answer. Journeys with the same settings share one.
type tokenSource struct {
	config  clientcredentials.Config
	key     string // tells the sources of one journey apart
	request *Template
	turn    chan struct{} // held while a token is looked up or fetched

	mu               sync.Mutex
	token            string
	failure          error
	refusal          answer.Exchange // what led to failure
	askedAt, renewAt time.Time
}

type tokenKey struct {
	config string
	via    transport.Settings
}

var tokenSources weakcache.Cache[tokenKey, tokenSource]

func compileOAuth2(c *step.Compiler, at step.Path, spec step.OAuth2) *tokenSource {
	config := clientcredentials.Config{
		ClientID:       c.FixedText(at.To("client_id"), spec.ClientID),
		ClientSecret:   c.FixedText(at.To("client_secret"), spec.ClientSecret),
		Scopes:         spec.Scopes,
		EndpointParams: url.Values{},
		AuthStyle:      oauth2.AuthStyleInHeader, // left to guess, the library would repeat each request that fails
	}
	if spec.CredentialsInBody {
		config.AuthStyle = oauth2.AuthStyleInParams
	}
	secrets := &c.Journey.Secrets
	secrets.Add(config.ClientSecret, redact.Hidden)
	secrets.Add(transport.BasicCredential(url.QueryEscape(config.ClientID), url.QueryEscape(config.ClientSecret)), redact.Hidden)
	for _, f := range spec.Params {
		config.EndpointParams.Add(f.Name, c.FixedText(at.To("params", f.Name), f.Value))
		secrets.AddField(f.Name, f.Value.Plain())
	}
	if config.ClientID == "" {
		c.Problemf(at, "oauth2 has no client_id; add one")
	}
	request := compileTokenRequest(c, at.To("token_url"), spec.TokenURL)
	if request.URL != nil {
		config.TokenURL = request.URL.String()
	}
	key := tokenKey{config: fmt.Sprintf("%#v", config), via: c.Journey.Dialer.Settings}
	source, _ := tokenSources.Get(key, func() (*tokenSource, error) {
		return &tokenSource{config: config, key: key.config, request: request, turn: make(chan struct{}, 1)}, nil
	})
	return source
}

// compileTokenRequest permits one POST in a run, as if the author had declared it read_only.
func compileTokenRequest(c *step.Compiler, at step.Path, address expr.Text) *Template {
	s := &step.Step{Index: -1, Method: http.MethodPost, Permit: &guard.Permit{Ground: guard.DeclaredReadOnly}, NeedsBody: true}
	s.IsShared = true
	request := NewTemplate(s, Options{Method: http.MethodPost, NoRedirects: true})
	c.FixedText(at, address)
	written := c.Template(at, address)
	if address == "" || !urltemplate.HasScheme(written) && c.Base == nil {
		c.Problemf(at, "oauth2 needs a token_url such as https://login.example.com/oauth/token")
		return request
	}
	request.SetURL(c, at, written)
	return request
}

// RejectToken gives up the token that a server has refused, so that the next run gets a new one.
func (t *Template) RejectToken(r *step.Run) {
	s, usesToken := t.auth.(*tokenSource)
	if !usesToken {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	soonest := s.askedAt.Add(tokenServerRest)
	if r.Tokens[s.key] == s.token && soonest.Before(s.renewAt) {
		s.renewAt = soonest
	}
}

func (s *tokenSource) authorization(ctx context.Context, r *step.Run) (string, error) {
	if r.Scope.Previewing {
		_, _ = s.fetch(ctx, r) // only written down, so there is no token
		return "Bearer " + redact.Hidden, nil
	}
	// One token lasts the whole run, as the guard lets the token request through only once.
	if r.Tokens[s.key] == "" {
		token, err := s.current(ctx, r)
		if err != nil {
			return "", err
		}
		if r.Tokens == nil {
			r.Tokens = map[string]string{}
		}
		r.Tokens[s.key] = token
	}
	return "Bearer " + r.Tokens[s.key], nil
}

// current returns the shared token, and fetches a new one if that is due.
func (s *tokenSource) current(ctx context.Context, r *step.Run) (string, error) {
	r.ReleaseMemory()
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return "", s.errorf("gave no token within the journey's timeout of %s", r.Journey.Timeout)
	}
	s.mu.Lock()
	token, failure, refusal := s.token, s.failure, s.refusal
	isDue := !time.Now().Before(s.renewAt)
	s.mu.Unlock()
	if !isDue {
		r.Latest.Exchange = refusal
		return token, failure
	}

	start := time.Now()
	fetched, err := s.fetch(ctx, r)
	if err != nil && (!report.IsSettled(err) || isRunsOwnFault(ctx, r, start)) {
		return "", err // it says nothing about the token server, so other runs must not be told of it
	}
	return s.remember(fetched, err, r)
}

// isRunsOwnFault reports whether the run is over, or has been held up by probe itself since start.
func isRunsOwnFault(ctx context.Context, r *step.Run, start time.Time) bool {
	dialer := r.Journey.Dialer
	_, stalled := r.Budget.StalledThrough(start, min(dialer.ConnectTimeout, dialer.TLSTimeout))
	isOver := ctx.Err() != nil || !time.Now().Before(r.Budget.Deadline)
	return isOver || stalled || r.Budget.Lack() != nil
}

// remember keeps the token server's answer for other runs, and returns it.
func (s *tokenSource) remember(fetched *oauth2.Token, failure error, r *step.Run) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.askedAt = time.Now()
	s.failure = failure
	s.refusal = answer.Exchange{}
	if failure != nil {
		s.refusal = r.Latest.Detached()
		s.token = ""
		s.renewAt = s.askedAt.Add(tokenServerRest)
		return "", failure
	}
	life := lifeOfUndatedToken
	if !fetched.Expiry.IsZero() {
		life = time.Until(fetched.Expiry)
	}
	margin := min(max(life/10, r.Journey.Timeout), life/2) // the token must outlast the run that takes it last
	s.token = fetched.AccessToken
	s.renewAt = s.askedAt.Add(life - margin)
	return s.token, nil
}

func (s *tokenSource) errorf(format string, args ...any) error {
	return report.Errorf(report.Auth, "the token server %s %s", s.request.URL.Origin, fmt.Sprintf(format, args...))
}
