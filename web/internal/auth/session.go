package auth

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/probe/probe/internal/access"
)

// A browser sends a host's cookies to all its ports, so each place needs a name of its own.
var cookieNames = map[access.Place]string{access.Dashboard: "probe_session", access.StatusPage: "probe_status"}

var (
	// ErrWrongToken refuses a sign-in with a token that the rules do not have.
	ErrWrongToken = errors.New("wrong token")
	// ErrTooManyGuesses refuses a short token, whether it is right or not.
	ErrTooManyGuesses = errors.New("too many guesses")
)

// SignInWithToken starts a sign-in. Its error is [ErrWrongToken], [ErrTooManyGuesses] or [access.ErrNoRole].
func (a *Authenticator) SignInWithToken(w http.ResponseWriter, r *http.Request, secret, givenName string) error {
	token, err := a.findToken(r, strings.TrimSpace(secret))
	if err != nil {
		a.brake.slowDown(r)
		return err
	}
	cookie, err := a.people.SignInWithToken(a.place, token, cleanName(givenName))
	if err == nil {
		a.replaceSignIn(w, r, cookie, a.Rules().Lifetime)
	}
	return err
}

// SignInPerson starts a sign-in for someone whom the provider has vouched for. Its error is [access.ErrNoRole].
func (a *Authenticator) SignInPerson(w http.ResponseWriter, r *http.Request, provider *access.OIDC, person access.Person) error {
	cookie, err := a.people.SignInPerson(a.place, provider, person)
	if err == nil {
		a.replaceSignIn(w, r, cookie, a.Rules().Lifetime)
	}
	return err
}

// SignOut ends the request's sign-in, so that no copy of its cookie works either.
func (a *Authenticator) SignOut(w http.ResponseWriter, r *http.Request) { a.replaceSignIn(w, r, "", 0) }

// replaceSignIn ends the browser's former sign-in, which it could no longer sign out of.
func (a *Authenticator) replaceSignIn(w http.ResponseWriter, r *http.Request, cookie string, lifetime time.Duration) {
	for _, former := range r.CookiesNamed(cookieNames[a.place]) {
		a.people.SignOut(former.Value)
	}
	a.SetCookie(w, r, cookieNames[a.place], cookie, lifetime)
}

// SignedIn returns who the request's cookie stands for. There can be several, from probes under other paths of the host.
func (a *Authenticator) SignedIn(r *http.Request) (who Identity, ok bool) {
	for _, cookie := range r.CookiesNamed(cookieNames[a.place]) {
		if s, role := a.people.Find(a.place, cookie.Value); role != "" {
			return Identity{Name: s.Name, Credential: Session, Role: role, standing: standingOf(s.IsVerified(), a.Rules())}, true
		}
	}
	return Identity{}, false
}

// SetCookie removes the cookie if lifetime is 0. It sets no path, so the browser takes that of the page, with any prefix
// that a proxy has added. The page must therefore be at the top level.
func (a *Authenticator) SetCookie(w http.ResponseWriter, r *http.Request, name, value string, lifetime time.Duration) {
	cookie := &http.Cookie{ //nolint:gosec // Secure is set wherever the browser uses TLS
		Name:     name,
		Value:    value,
		MaxAge:   int(lifetime / time.Second),
		HttpOnly: true,
		Secure:   a.UsesTLS(r),
		// Lax lets a link in Slack open signed in. CheckOrigin stops forged writes.
		SameSite: http.SameSiteLaxMode,
	}
	if lifetime == 0 {
		cookie.MaxAge = -1
	}
	http.SetCookie(w, cookie)
}

// UsesTLS reports whether the browser speaks TLS, to probe or to a proxy in front of it.
func (a *Authenticator) UsesTLS(r *http.Request) bool {
	if r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https://") {
		return true
	}
	if strings.HasPrefix(r.Header.Get("X-Forwarded-Proto"), "https") {
		return true
	}
	// Only the trip to the provider sets cookies without a form, and it begins and ends at the listener's own URL.
	own, err := url.Parse(a.OwnURL())
	return r.Method == http.MethodGet && err == nil && own.Scheme == "https"
}
