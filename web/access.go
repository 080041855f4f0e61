package web

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/probe/probe/internal/host/loopback"
	"github.com/probe/probe/internal/humanize"
)

const (
	sessionCookie = "probe_session"
	sessionLength = 12 * time.Hour
	// userHeader lets an API client say who is acting. Like the name given at sign-in, it is taken on trust.
	userHeader  = "X-Probe-User"
	longestName = 80
)

var errUnauthorized = &failure{http.StatusUnauthorized, "unauthorized", "send the admin token as Authorization: Bearer TOKEN"}

// checkOrigin keeps other sites, opened in an operator's browser, from using that browser's reach.
func (a *admin) checkOrigin(r *http.Request) error {
	if a.Token == "" && !a.isOwnHost(r.Host) {
		return &failure{http.StatusForbidden, "foreign_host", "without listen.admin_token, probe answers only to localhost and to the host of listen.admin_url"}
	}
	if a.origins.Check(r) != nil {
		return &failure{http.StatusForbidden, "cross_origin", "a page of another origin may not change anything here"}
	}
	return nil
}

func (a *admin) isOwnHost(hostAndPort string) bool {
	host := strings.ToLower((&url.URL{Host: hostAndPort}).Hostname())
	if loopback.Is(host) {
		return true
	}
	own, err := url.Parse(a.URL)
	return err == nil && own.Host != "" && strings.EqualFold(own.Hostname(), host)
}

// sign is keyed by the token, so that changing it ends every session.
func (a *admin) sign(text string) string {
	mac := hmac.New(sha256.New, []byte(a.Token))
	mac.Write([]byte(text))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// isToken compares digests, so that the time taken says nothing even of the length.
func (a *admin) isToken(given string) bool {
	return hmac.Equal([]byte(a.sign(given)), []byte(a.sign(a.Token)))
}

// identify reports whether the request may proceed, and the name that its sender goes by, if any.
func (a *admin) identify(r *http.Request) (name string, ok bool) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if a.Token == "" || strings.EqualFold(scheme, "Bearer") && a.isToken(strings.TrimSpace(token)) {
		return humanize.Line(r.Header.Get(userHeader), longestName), true
	}
	cookie, err := r.Cookie(sessionCookie)
	if err != nil {
		return "", false
	}
	signature, claim, _ := strings.Cut(cookie.Value, ".")
	expiry, escapedName, _ := strings.Cut(claim, ".")
	seconds, _ := strconv.ParseInt(expiry, 10, 64)
	name, _ = url.QueryUnescape(escapedName)
	return name, hmac.Equal([]byte(signature), []byte(a.sign("session "+claim))) && time.Now().Unix() < seconds
}

// actor is who an action is recorded under.
func (a *admin) actor(r *http.Request) string {
	name, _ := a.identify(r)
	if strings.HasPrefix(r.URL.Path, "/api/") {
		return cmp.Or(name, "the API")
	}
	return cmp.Or(name, "the dashboard")
}

func (a *admin) signIn(w http.ResponseWriter, r *http.Request) error {
	if !a.isToken(strings.TrimSpace(r.PostFormValue("token"))) {
		return a.signInPage(w, r.PostFormValue("back"), "That is not the admin token.")
	}
	claim := strconv.FormatInt(time.Now().Add(sessionLength).Unix(), 10) + "." + url.QueryEscape(humanize.Line(r.PostFormValue("name"), longestName))
	a.setSession(w, r, a.sign("session "+claim)+"."+claim, int(sessionLength/time.Second))
	return goBack(w, r)
}

func (a *admin) signOut(w http.ResponseWriter, r *http.Request) error {
	a.setSession(w, r, "", -1)
	return goBack(w, r)
}

// setSession gives no path, so the browser takes that of the page, whatever prefix a proxy has put in front. Lax
// lets a link in Slack open signed in; checkOrigin is what stops forged writes.
func (a *admin) setSession(w http.ResponseWriter, r *http.Request, value string, maxAge int) {
	http.SetCookie(w, &http.Cookie{ //nolint:gosec // Secure is set wherever the browser uses TLS
		Name: sessionCookie, Value: value, MaxAge: maxAge, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https://"),
	})
}

// goBack returns to the page that a form was on. http.Redirect would make the address absolute, losing any prefix.
func goBack(w http.ResponseWriter, r *http.Request) error {
	page, query, _ := strings.Cut(r.PostFormValue("back"), "?")
	location := "./"
	if strings.Trim(page, "abcdefghijklmnopqrstuvwxyz-") == "" {
		location += page
		if values, err := url.ParseQuery(query); err == nil && len(values) > 0 {
			location += "?" + values.Encode()
		}
	}
	w.Header().Set("Location", location)
	w.WriteHeader(http.StatusSeeOther)
	return nil
}
