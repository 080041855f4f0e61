package httpstep

import (
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/redact"
	"github.com/probe/probe/checks/internal/step"
)

// addCookies writes each cookie as it was set. net/http would drop or quote what the standard does not allow.
func addCookies(r *step.Run, to *url.URL, header http.Header) {
	if r.Jar == nil {
		return
	}
	pairs := slices.Clone(header["Cookie"])
	for _, cookie := range r.Jar.Cookies(cookieURL(to)) {
		pairs = append(pairs, cookie.Name+"="+cookie.Value)
	}
	if len(pairs) > 0 {
		header.Set("Cookie", strings.Join(pairs, "; "))
	}
}

// cookieURL spells the host as its origin does.
func cookieURL(u *url.URL) *url.URL {
	spelt := *u
	if origin, err := guard.OriginOf(u); err == nil {
		spelt.Host = origin.Address
	}
	return &spelt
}

// isForHostHeader reports a cookie whose Domain fits only the request's Host header. The jar would refuse it.
func isForHostHeader(cookie *http.Cookie, req *http.Request) bool {
	if cookie.Domain == "" || req.Host == "" {
		return false
	}
	domain := "." + strings.TrimPrefix(strings.ToLower(cookie.Domain), ".")
	fits := func(u *url.URL) bool { return strings.HasSuffix("."+cookieURL(u).Hostname(), domain) }
	return fits(&url.URL{Scheme: req.URL.Scheme, Host: req.Host}) && !fits(req.URL)
}

// KeepCookies takes an answer's cookies into the run, for later requests and for expressions.
func KeepCookies(r *step.Run, res *http.Response) {
	if len(res.Header["Set-Cookie"]) == 0 {
		return
	}
	if r.Jar == nil {
		r.Jar, _ = cookiejar.New(nil) // never fails
		r.Scope.Cookies = map[string]string{}
	}
	const shortestSessionID = 8 // shorter cookies are settings, such as lang=en-GB
	const mostCookies = 3000    // as in net/http, since each is one more secret to look for
	lines := res.Header["Set-Cookie"]
	var cookies []*http.Cookie
	for _, line := range lines[:min(len(lines), mostCookies)] {
		cookie, ok := parseCookie(line)
		if !ok {
			continue
		}
		if isForHostHeader(cookie, res.Request) {
			cookie.Domain = "" // it goes back to the server that set it, and to no other
		}
		cookies = append(cookies, cookie)
		value := unquoted(cookie.Value)
		hasExpired := cookie.MaxAge < 0 || cookie.MaxAge == 0 && !cookie.Expires.IsZero() && cookie.Expires.Before(time.Now())
		if hasExpired {
			delete(r.Scope.Cookies, cookie.Name)
		} else {
			r.Scope.Cookies[cookie.Name] = value
		}
		if len(value) >= shortestSessionID {
			r.Scope.Secrets.Add(value, redact.Hidden)
		}
	}
	r.Jar.SetCookies(cookieURL(res.Request.URL), cookies)
}

// parseCookie takes any name and value that can be sent back in a header.
func parseCookie(line string) (*http.Cookie, bool) {
	pair, attributes, _ := strings.Cut(line, ";")
	name, value, hasValue := strings.Cut(pair, "=")
	name = strings.Trim(name, " \t")
	cookie, err := http.ParseSetCookie("name=value;" + strings.ReplaceAll(attributes, `"`, "")) // old Java servers write Path="/"
	if err != nil || !hasValue || name == "" || !httpguts.ValidHeaderFieldValue(pair) {
		return nil, false
	}
	cookie.Name = name
	cookie.Value = strings.Trim(value, " \t")
	if cookie.Expires.IsZero() && cookie.RawExpires != "" {
		cookie.Expires = parseOldDate(cookie.RawExpires)
	}
	return cookie, true
}

// parseOldDate reads the forms of Expires that net/http does not. It returns the zero time for any other.
func parseOldDate(text string) time.Time {
	for _, layout := range []string{
		"Mon, 2-Jan-06 15:04:05 MST", "Mon, 2 Jan 06 15:04:05 MST", "Mon, 2 Jan 2006 15:04:05 MST", time.RFC850, time.RFC1123Z, time.ANSIC,
	} {
		if date, err := time.Parse(layout, text); err == nil {
			return date
		}
	}
	return time.Time{}
}

func unquoted(value string) string {
	if len(value) > 1 && value[0] == '"' && value[len(value)-1] == '"' {
		return value[1 : len(value)-1]
	}
	return value
}
