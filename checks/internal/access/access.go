// Package access tells a server that turns probe away from one that is broken.
//
// The status page waits on what it finds, so it errs towards finding nothing: an answer that speaks of a fault of the
// server's own is never a refusal, whatever its status.
package access

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/probe/probe/checks/internal/report"
)

// Refusal is why probe was turned away. Package checks documents the values.
type Refusal string

// The refusals.
const (
	Credentials Refusal = "credentials"
	Account     Refusal = "account"
	Certificate Refusal = "certificate"
	Bot         Refusal = "bot"
	RateLimit   Refusal = "rate_limit"
)

// Use is what a step does with credentials.
type Use uint8

// The uses.
const (
	None    Use = iota
	Carries     // in a header or a field, or as the session of an earlier step
	SignsIn     // it sends a password in its body
	// TypesPassword is for a browser step. A page that still shows its sign-in form proves nothing, since a broken script
	// leaves it there too. So the server must say what is wrong.
	TypesPassword
)

// Failed is what is known of a step that failed.
type Failed struct {
	Use           Use
	HasClientCert bool
	// URL is the step's own, as written. FinalURL is where its redirects ended.
	URL, FinalURL string
	Redirected    bool
	Class         report.Class
	Message       string
	// Status is the HTTP status, or zero. Headers has the names in lower case.
	Status  int
	Headers map[string]string
	// Body is the start of the body. Title and Text are those of a page, and Error is the server's words for what went wrong.
	Body, Title, Text, Error string
}

// Refusal is empty for a failure of any other kind.
func (f Failed) Refusal() Refusal {
	switch f.Class {
	case report.TLS, report.Auth, report.Status, report.Redirect, report.Expect, report.Capture, report.Body:
	default:
		return ""
	}
	switch {
	case f.isChallenge():
		return Bot
	case f.Use == None && f.Status != http.StatusForbidden && f.Status != http.StatusTooManyRequests:
		return "" // most failures end here, before any text is searched
	case f.Status >= http.StatusInternalServerError || serverFault.MatchString(f.words()):
		return ""
	case f.Status == http.StatusForbidden && blockPage.MatchString(f.words()):
		return Bot
	case f.isRateLimit():
		return RateLimit
	case f.HasClientCert && f.refusesCertificate():
		return Certificate
	case f.Class == report.TLS:
		return ""
	case f.Class == report.Auth:
		return f.byTokenServer()
	case f.Use == None:
		return ""
	case f.isSentTo(changePasswordPath.MatchString) || unusableAccount.MatchString(f.complaint()):
		return Account
	case f.Use == TypesPassword && changePasswordPath.MatchString(pathOf(f.FinalURL)):
		return Account
	case f.refusesCredentials():
		return Credentials
	}
	return ""
}

// words is all that the answer says to a reader.
func (f Failed) words() string {
	if f.Text == "" && f.Status >= http.StatusBadRequest {
		return f.Error + "\n" + f.Body
	}
	return f.Error + "\n" + f.Title + "\n" + f.Text
}

// complaint leaves out the text of an ordinary page, which may be about anything, such as how to change a password.
func (f Failed) complaint() string {
	if f.Use == SignsIn || f.Status >= http.StatusBadRequest {
		return f.words()
	}
	return f.Error
}

// isChallenge reports a page that asks whether a browser is there. It comes with any status.
func (f Failed) isChallenge() bool {
	for _, name := range challengeHeaders {
		if action := f.Headers[name]; action == "challenge" || action == "captcha" {
			return true
		}
	}
	return challengeTitle.MatchString(f.Title)
}

// isRateLimit needs a sign that the limit is this client's. A bare 429 is also how a service sheds everybody's load.
func (f Failed) isRateLimit() bool {
	if f.Status != http.StatusTooManyRequests && f.Status != http.StatusForbidden {
		return false
	}
	if f.Status == http.StatusTooManyRequests && f.Use == SignsIn {
		return true // as follows a few wrong passwords
	}
	for name, value := range f.Headers {
		if remainingHeader.MatchString(name) && value == "0" {
			return true
		}
	}
	return ownLimit.MatchString(f.words())
}

func (f Failed) refusesCertificate() bool {
	if f.Status == 0 {
		return certificateAlert.MatchString(f.Message)
	}
	return f.Status >= http.StatusBadRequest && certificatePage.MatchString(f.words())
}

func (f Failed) byTokenServer() Refusal {
	switch {
	case !tokenRefusal.MatchString(f.Message) || serverFault.MatchString(f.Message):
		return ""
	case unusableAccount.MatchString(f.Message):
		return Account
	case strings.Contains(f.Message, "answered 403 ") && !blamesCredentials(f.Message):
		return ""
	}
	return Credentials
}

func (f Failed) refusesCredentials() bool {
	switch {
	case f.Status == http.StatusUnauthorized:
		return true
	case f.Status == http.StatusForbidden:
		return f.Headers["www-authenticate"] != "" || blamesCredentials(f.words()) || f.Use == SignsIn && passwordInput.MatchString(f.Body)
	case grpcRefusal.MatchString(f.Message) || refusalCode.MatchString(f.Body) || badCredentials.MatchString(f.complaint()):
		return true
	case f.Use == SignsIn:
		return f.isSignInFormAgain()
	}
	return f.isSentTo(signInPath.MatchString)
}

// blamesCredentials is for the words of a 403. Without such words it may be given to everybody, as for a file that the server
// cannot read, or by a rule that is too wide.
func blamesCredentials(words string) bool {
	return badCredentials.MatchString(words) || deniedCredentials.MatchString(words) && !forgeryCheck.MatchString(words)
}

func (f Failed) isSignInFormAgain() bool {
	if f.Status/100 == 3 {
		return signInPath.MatchString(pathOf(f.Headers["location"]))
	}
	isForm := passwordInput.MatchString(f.Body) || signInTitle.MatchString(f.Title)
	isSamePlace := !f.Redirected || signInPath.MatchString(pathOf(f.FinalURL))
	isAnswered := f.Status/100 == 2 || f.Status == http.StatusBadRequest || f.Status == http.StatusUnprocessableEntity
	return isForm && isSamePlace && isAnswered
}

// isSentTo reports a redirect, followed or not, to a kind of page that the step did not ask for.
func (f Failed) isSentTo(isKind func(path string) bool) bool {
	asked, _, _ := strings.Cut(f.URL, "?")
	switch {
	case isKind(asked):
		return false
	case f.Status/100 == 3:
		return isKind(pathOf(f.Headers["location"]))
	}
	wasNotFollowed := f.Class == report.Redirect
	return (wasNotFollowed || f.Redirected && f.Status/100 == 2) && isKind(pathOf(f.FinalURL))
}

func pathOf(address string) string {
	withoutQuery, _, _ := strings.Cut(address, "?")
	u, err := url.Parse(withoutQuery)
	if err != nil {
		return ""
	}
	return u.Path
}
