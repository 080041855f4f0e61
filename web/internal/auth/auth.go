// Package auth finds out who sent a request to the admin listener, and keeps other sites from sending one.
package auth

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"

	"github.com/probe/probe/internal/access"
	"github.com/probe/probe/internal/humanize"
)

const (
	// userHeader lets an API client say who is acting.
	userHeader = "X-Probe-User"
	// longestName is in characters.
	longestName = 80
)

// Identity is who sent a request.
type Identity struct {
	// Name is what the sender calls themselves, or "". It is taken on trust.
	Name       string
	Credential Credential
	Role       access.Role
}

// Credential is how a sender was recognised.
type Credential int

const (
	// None means that no token is set, so that everyone who can reach the listener is let in.
	None Credential = iota
	// Token means that the request carried the admin token.
	Token
	// Session means that the request carried the cookie of a sign-in.
	Session
)

// Actor is the name under which an action is recorded. unnamed stands in for a sender who gave no name.
func (who Identity) Actor(unnamed string) string { return cmp.Or(who.Name, unnamed) }

// CleanName makes a name that someone gave fit to record: one line, of a bounded length.
func CleanName(name string) string { return humanize.Line(name, longestName) }

// Authenticator checks requests against the admin token.
type Authenticator struct {
	token   string
	ownHost string
	origins *http.CrossOriginProtection
}

// New returns an authenticator that lets everyone in if token is "". ownURL is how people reach the listener, or "".
func New(token, ownURL string) *Authenticator {
	a := &Authenticator{token: token, origins: http.NewCrossOriginProtection()}
	if own, err := url.Parse(ownURL); err == nil {
		a.ownHost = own.Hostname()
	}
	return a
}

// Identify returns who sent a request. ok is false if the request has no valid credential and needs one.
func (a *Authenticator) Identify(r *http.Request) (who Identity, ok bool) {
	name := CleanName(r.Header.Get(userHeader))
	if a.token == "" {
		return Identity{Name: name, Credential: None, Role: admin}, true
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if strings.EqualFold(scheme, "Bearer") && a.isToken(token) {
		return Identity{Name: name, Credential: Token, Role: admin}, true
	}
	return a.readSession(r)
}

// isToken compares digests, so that the time it takes reveals nothing, not even the token's length.
func (a *Authenticator) isToken(given string) bool {
	return hmac.Equal([]byte(a.sign(strings.TrimSpace(given))), []byte(a.sign(a.token)))
}

// sign uses the token as its key, so that changing the token ends every session.
func (a *Authenticator) sign(text string) string {
	mac := hmac.New(sha256.New, []byte(a.token))
	mac.Write([]byte(text))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}
