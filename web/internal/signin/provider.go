package signin

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/probe/probe/internal/access"
	"github.com/probe/probe/internal/outbound"
	"github.com/probe/probe/internal/secret"
)

const (
	callTimeout   = 5 * time.Second
	tripTimeout   = 12 * time.Second
	largestAnswer = 1 << 20
	// mostCalls bounds what strangers can make probe ask of the provider at once.
	mostCalls = 4
	// freshFor is short, so that people are told that the provider is down, and are not sent to it.
	freshFor = 10 * time.Second
)

// provider speaks OpenID Connect. It calls nobody until someone signs in.
type provider struct {
	client *http.Client
	calls  chan struct{}
	latest atomic.Pointer[discovery]
}

// discovery is what a provider says of itself.
type discovery struct {
	*oidc.Provider
	issuer string
	at     time.Time
	offers struct {
		Scopes      []string `json:"scopes_supported"`
		AuthMethods []string `json:"token_endpoint_auth_methods_supported"`
	}
}

func newProvider() *provider {
	// The timeout is the client's own, because keys are fetched without a context.
	return &provider{client: &http.Client{Transport: boundedTransport{}, Timeout: callTimeout}, calls: make(chan struct{}, mostCalls)}
}

type boundedTransport struct{}

func (boundedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	res, err := outbound.Client{}.Do(r.Clone(r.Context()))
	if err == nil {
		res.Body = http.MaxBytesReader(nil, res.Body, largestAnswer)
	}
	return res, err
}

// takeTurn waits only briefly, so that a stuck provider ties up few of the listener's connections.
func (p *provider) takeTurn(ctx context.Context) (_ context.Context, done func(), err error) {
	select {
	case p.calls <- struct{}{}:
	case <-time.After(callTimeout):
		return nil, nil, errors.New("too many sign-ins are waiting for the provider")
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
	ctx, cancel := context.WithTimeout(oidc.ClientContext(ctx, p.client), tripTimeout)
	return ctx, func() {
		cancel()
		<-p.calls
	}, nil
}

// discover reuses an answer that is at most maxAge old.
func (p *provider) discover(ctx context.Context, issuer string, maxAge time.Duration) (*discovery, error) {
	if d := p.latest.Load(); d != nil && d.issuer == issuer && time.Since(d.at) < maxAge {
		return d, nil
	}
	found, err := oidc.NewProvider(ctx, issuer)
	if mismatch, ok := errors.AsType[*oidc.IssuerMismatchError](err); ok {
		return nil, fmt.Errorf("the provider calls itself %q; write exactly that as listen.oidc.issuer", mismatch.Discovered)
	}
	d := &discovery{Provider: found, issuer: issuer, at: time.Now()}
	if err == nil {
		err = found.Claims(&d.offers)
	}
	if err != nil {
		return nil, fmt.Errorf("read the provider's configuration: %w", err)
	}
	p.latest.Store(d)
	return d, nil
}

func (d *discovery) client(settings *access.OIDC, callbackURL string) *oauth2.Config {
	c := &oauth2.Config{ClientID: settings.ClientID, ClientSecret: settings.ClientSecret, RedirectURL: callbackURL, Endpoint: d.Endpoint()}
	// Left to find the style itself, oauth2 would send a refused code twice, and report the second refusal.
	c.Endpoint.AuthStyle = oauth2.AuthStyleInHeader
	lacksBasic := len(d.offers.AuthMethods) > 0 && !slices.Contains(d.offers.AuthMethods, "client_secret_basic")
	if settings.ClientSecret == "" || lacksBasic {
		c.Endpoint.AuthStyle = oauth2.AuthStyleInParams
	}
	c.Scopes = settings.Scopes
	if c.Scopes == nil {
		c.Scopes = []string{oidc.ScopeEmail, oidc.ScopeProfile}
		// Some providers send groups only for this scope, and others refuse it.
		if settings.Names(access.Member.IsGroup) && slices.Contains(d.offers.Scopes, "groups") {
			c.Scopes = append(c.Scopes, "groups")
		}
	}
	if !slices.Contains(c.Scopes, oidc.ScopeOpenID) {
		c.Scopes = append([]string{oidc.ScopeOpenID}, c.Scopes...)
	}
	return c
}

// signInURL is where to send the browser.
func (p *provider) signInURL(ctx context.Context, settings *access.OIDC, callbackURL string, t trip) (string, error) {
	ctx, done, err := p.takeTurn(ctx)
	if err != nil {
		return "", err
	}
	defer done()
	d, err := p.discover(ctx, settings.Issuer, freshFor)
	if err != nil {
		return "", err
	}
	return d.client(settings, callbackURL).AuthCodeURL(t.state, oidc.Nonce(t.nonce), oauth2.S256ChallengeOption(t.verifier)), nil
}

// identify redeems the code that the browser has brought back.
func (p *provider) identify(ctx context.Context, settings *access.OIDC, callbackURL string, t trip, code string) (access.Person, error) {
	ctx, done, err := p.takeTurn(ctx)
	if err != nil {
		return access.Person{}, err
	}
	defer done()
	d, err := p.discover(ctx, settings.Issuer, tripLifetime)
	if err != nil {
		return access.Person{}, err
	}
	tokens, err := d.client(settings, callbackURL).Exchange(ctx, code, oauth2.VerifierOption(t.verifier))
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refused.ErrorCode != "" {
		return access.Person{}, refusedBy(refused.ErrorCode, refused.ErrorDescription)
	}
	if err != nil {
		return access.Person{}, fmt.Errorf("redeem the code: %w", err)
	}
	subject, said, err := d.verify(ctx, settings, tokens, t.nonce)
	if err != nil {
		return access.Person{}, err
	}
	if said.lacksSomething(settings) && d.UserInfoEndpoint() != "" {
		more, err := d.userInfo(ctx, tokens, subject)
		if err != nil {
			return access.Person{}, fmt.Errorf("read userinfo: %w", err)
		}
		said.fillFrom(more)
	}
	return said.person(subject, settings), nil
}

// verify checks the ID token. The library checks its signature, issuer, audience and expiry, and leaves the rest to probe.
func (d *discovery) verify(ctx context.Context, settings *access.OIDC, tokens *oauth2.Token, nonce string) (string, claims, error) {
	raw, _ := tokens.Extra("id_token").(string)
	token, err := d.Verifier(&oidc.Config{ClientID: settings.ClientID}).Verify(ctx, raw)
	var said claims
	if err == nil {
		err = token.Claims(&said)
	}
	switch party := said.text("azp"); {
	case err != nil:
	case token.Nonce != nonce:
		err = errors.New("it belongs to another sign-in")
	case party != "" && party != settings.ClientID:
		err = fmt.Errorf("it was issued to the client %q", party)
	case token.Subject == "":
		err = errors.New("it names nobody")
	default:
		return token.Subject, said, nil
	}
	return "", nil, fmt.Errorf("the ID token is refused: %w", err)
}

func (d *discovery) userInfo(ctx context.Context, tokens *oauth2.Token, subject string) (said claims, err error) {
	info, err := d.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
	if err != nil {
		return nil, errors.New(strings.ReplaceAll(err.Error(), tokens.AccessToken, secret.Hidden))
	}
	if info.Subject != subject {
		return nil, errors.New("it is about someone else than the ID token")
	}
	err = info.Claims(&said)
	return said, err
}

// withoutSecret hides the client's secret in an error, since a provider may quote what it was sent.
func withoutSecret(text string, settings *access.OIDC) string {
	if settings.ClientSecret == "" {
		return text
	}
	escaped := url.QueryEscape(settings.ClientSecret)
	basic := base64.StdEncoding.EncodeToString([]byte(url.QueryEscape(settings.ClientID) + ":" + escaped))
	return strings.NewReplacer(basic, secret.Hidden, escaped, secret.Hidden, settings.ClientSecret, secret.Hidden).Replace(text)
}
