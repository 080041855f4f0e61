package httpstep

import (
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"time"

	"github.com/probe/probe/checks/internal/redact"
	"github.com/probe/probe/checks/internal/step"
)

func addCookies(r *step.Run, to *url.URL, header http.Header) {
	if r.Jar == nil {
		return
	}
	carrier := http.Request{Header: header}
	for _, cookie := range r.Jar.Cookies(to) {
		carrier.AddCookie(cookie)
	}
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
	cookies := res.Cookies()
	r.Jar.SetCookies(res.Request.URL, cookies)
	for _, cookie := range cookies {
		hasExpired := cookie.MaxAge < 0 || !cookie.Expires.IsZero() && cookie.Expires.Before(time.Now())
		if hasExpired {
			delete(r.Scope.Cookies, cookie.Name)
		} else {
			r.Scope.Cookies[cookie.Name] = cookie.Value
		}
		if len(cookie.Value) >= shortestSessionID {
			r.Scope.Secrets.Add(cookie.Value, redact.Hidden)
		}
	}
}
