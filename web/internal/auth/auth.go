// Package auth finds out who sent a request and what they may do, and keeps other sites from sending one.
package auth

import (
	"log/slog"
	"net/http"
	"strings"

	"github.com/probe/probe/internal/access"
)

// userHeader lets an API client say who is acting, if its token does not.
const userHeader = "X-Probe-User"

// Authenticator checks the requests of one listener against the rules in force.
type Authenticator struct {
	people  *access.People
	place   access.Place
	origins *http.CrossOriginProtection
	brake   *brake
	guesses guesses
}

// New returns the authenticator of the listener that serves a place.
func New(people *access.People, place access.Place, logger *slog.Logger) *Authenticator {
	return &Authenticator{people: people, place: place, origins: http.NewCrossOriginProtection(), brake: newBrake(logger)}
}

// Rules returns the rules in force.
func (a *Authenticator) Rules() *access.Rules { return a.people.Rules() }

// Place is what the listener serves.
func (a *Authenticator) Place() access.Place { return a.place }

// OwnURL is how people reach the listener, or "".
func (a *Authenticator) OwnURL() string {
	if a.place == access.StatusPage {
		return a.Rules().StatusURL
	}
	return a.Rules().AdminURL
}

// Identify returns who sent a request. ok is false if the request has no valid credential and needs one.
func (a *Authenticator) Identify(r *http.Request) (who Identity, ok bool) {
	rules := a.Rules()
	if rules.IsOpen() {
		return Identity{Credential: None, Role: access.Admin}.Claiming(r.Header.Get(userHeader)), true
	}
	secret := a.tokenIn(r)
	if token, err := a.findToken(r, secret); err == nil {
		who = Identity{Name: token.Name, Credential: Token, Role: token.Role, standing: standingOf(token.Name != "", rules)}
		return who.Claiming(r.Header.Get(userHeader)), true
	}
	// A proxy in front may add an Authorization of its own, so a wrong token does not outweigh a sign-in.
	who, ok = a.SignedIn(r)
	if !ok && secret != "" {
		a.brake.slowDown(r)
	}
	return who, ok
}

// findToken is the one place where a secret is checked. Its error is [ErrWrongToken] or [ErrTooManyGuesses].
func (a *Authenticator) findToken(r *http.Request, secret string) (access.Token, error) {
	rules := a.Rules()
	token, found := rules.FindToken(secret)
	isGuess := rules.CanBeGuessed() && secret != "" && len(secret) < access.ShortestToken
	switch {
	case isGuess && !a.guesses.admit(r, secret, found):
		return access.Token{}, ErrTooManyGuesses
	case !found:
		return access.Token{}, ErrWrongToken
	}
	return token, nil
}

// tokenIn also takes a token as the password of Basic for the status page, since feed readers can send nothing else.
// The dashboard does not, because a browser would remember it and send it unasked.
func (a *Authenticator) tokenIn(r *http.Request) string {
	if _, password, ok := r.BasicAuth(); ok && a.place == access.StatusPage {
		return password
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}
