package auth

import (
	"crypto/hmac"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// A session is kept in its cookie alone, as SIGNATURE.EXPIRY.NAME.
const (
	sessionCookie = "probe_session"
	sessionLength = 12 * time.Hour
)

// SignIn starts a session under a name, if token is the admin token. It reports whether it was.
func (a *Authenticator) SignIn(w http.ResponseWriter, r *http.Request, name, token string) bool {
	if !a.isToken(token) {
		return false
	}
	expiry := strconv.FormatInt(time.Now().Add(sessionLength).Unix(), 10)
	claim := expiry + "." + url.QueryEscape(CleanName(name))
	setCookie(w, r, a.signSession(claim)+"."+claim, int(sessionLength/time.Second))
	return true
}

// SignOut has the browser forget its session.
func (a *Authenticator) SignOut(w http.ResponseWriter, r *http.Request) { setCookie(w, r, "", -1) }

func (a *Authenticator) signSession(claim string) string { return a.sign("session " + claim) }

func (a *Authenticator) readSession(r *http.Request) (Identity, bool) {
	cookie, err := r.Cookie(sessionCookie)
	if err != nil {
		return Identity{}, false
	}
	signature, claim, _ := strings.Cut(cookie.Value, ".")
	if !hmac.Equal([]byte(signature), []byte(a.signSession(claim))) {
		return Identity{}, false
	}
	// SignIn wrote the claim, so its parts are well-formed.
	expiry, escapedName, _ := strings.Cut(claim, ".")
	seconds, _ := strconv.ParseInt(expiry, 10, 64)
	name, _ := url.QueryUnescape(escapedName)
	if time.Now().Unix() >= seconds {
		return Identity{}, false
	}
	return Identity{Name: name, Credential: Session, Role: admin}, true
}

// setCookie sets no path, so the browser takes that of the page, with any prefix that a proxy has added.
func setCookie(w http.ResponseWriter, r *http.Request, value string, maxAge int) {
	http.SetCookie(w, &http.Cookie{ //nolint:gosec // Secure is set wherever the browser uses TLS
		Name:     sessionCookie,
		Value:    value,
		MaxAge:   maxAge,
		HttpOnly: true,
		Secure:   r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https://"),
		// Lax lets a link in Slack open signed in. CheckOrigin stops forged writes.
		SameSite: http.SameSiteLaxMode,
	})
}
