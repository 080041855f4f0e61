package signin

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/probe/probe/internal/access"
	"github.com/probe/probe/internal/humanize"
)

const (
	startPath    = "oidc-start"
	callbackPath = "oidc-callback"

	// tripCookie is followed by the trip's state, so that several tabs can sign in at once.
	tripCookie   = "probe_oidc_"
	tripLifetime = 15 * time.Minute
	mostTrips    = 4
)

// trip is one visit to the provider. It is kept in a cookie alone, so strangers who begin one cost probe no memory,
// and only the browser that began it can end it.
type trip struct {
	state, nonce, verifier string
	back                   string
}

func (t trip) cookieValue() string {
	return url.Values{"nonce": {t.nonce}, "verifier": {t.verifier}, "back": {t.back}}.Encode()
}

func tripOf(r *http.Request) (t trip, ok bool) {
	state := r.FormValue("state")
	cookie, err := r.Cookie(tripCookie + state)
	if err != nil {
		return trip{}, false
	}
	values, _ := url.ParseQuery(cookie.Value) // what is malformed is left out
	t = trip{state: state, nonce: values.Get("nonce"), verifier: values.Get("verifier"), back: values.Get("back")}
	return t, t.state != "" && t.nonce != "" && t.verifier != ""
}

// leaveForProvider is reached by a link, since the content policy lets no form lead to another site.
func (p *Pages) leaveForProvider(w http.ResponseWriter, r *http.Request) {
	t := trip{state: rand.Text(), nonce: rand.Text(), verifier: oauth2.GenerateVerifier(), back: localPage(r.FormValue("back"))}
	settings := p.auth.Rules().OIDC
	if settings == nil {
		goBack(w, t.back)
		return
	}
	address, err := p.provider.signInURL(r.Context(), settings, p.callbackURL(r), t)
	if err != nil {
		p.fail(w, r, settings, t, err)
		return
	}
	p.forgetOldTrips(w, r)
	p.auth.SetCookie(w, r, tripCookie+t.state, t.cookieValue(), tripLifetime)
	w.Header().Set("Location", address)
	w.WriteHeader(http.StatusSeeOther)
}

// forgetOldTrips keeps a browser's cookies from outgrowing the limit on headers. A browser sends the oldest first.
func (p *Pages) forgetOldTrips(w http.ResponseWriter, r *http.Request) {
	var names []string
	for _, cookie := range r.Cookies() {
		if strings.HasPrefix(cookie.Name, tripCookie) {
			names = append(names, cookie.Name)
		}
	}
	for _, name := range names[:max(0, len(names)-mostTrips+1)] {
		p.auth.SetCookie(w, r, name, "", 0)
	}
}

func (p *Pages) returnFromProvider(w http.ResponseWriter, r *http.Request) {
	t, ok := tripOf(r)
	settings := p.auth.Rules().OIDC
	if !ok || settings == nil {
		const problem = "That sign-in has been used, took too long, or began in another browser. Please try again."
		p.show(w, r, http.StatusBadRequest, page{Problem: problem})
		return
	}
	p.auth.SetCookie(w, r, tripCookie+t.state, "", 0)
	if code := r.FormValue("error"); code != "" {
		p.fail(w, r, settings, t, refusedBy(code, r.FormValue("error_description")))
		return
	}
	person, err := p.provider.identify(r.Context(), settings, p.callbackURL(r), t, r.FormValue("code"))
	if err == nil && p.auth.SignInPerson(w, r, settings, person) != nil {
		err = noRole(settings, person)
	}
	if err != nil {
		p.fail(w, r, settings, t, err)
		return
	}
	goBack(w, t.back)
}

// callbackURL may trust the request's Host, since the provider returns only to an address that is registered with it.
func (p *Pages) callbackURL(r *http.Request) string {
	switch {
	case p.ownBase() != "":
		return p.ownBase() + callbackPath
	case p.auth.UsesTLS(r):
		return "https://" + r.Host + "/" + callbackPath
	}
	return "http://" + r.Host + "/" + callbackPath
}

// refusal is a sign-in that was judged and refused. Its text is for the person. Any other error is a fault of the provider.
type refusal string

func (r refusal) Error() string { return string(r) }

func refusedBy(code, description string) refusal {
	return refusal("The provider refused the sign-in: " + strings.TrimSuffix(code+": "+description, ": "))
}

// noRole says what the provider left out, since that is the usual reason.
func noRole(settings *access.OIDC, person access.Person) refusal {
	text := fmt.Sprintf("%s has no role here. Ask for one in listen.oidc.roles.", person.Name)
	if settings.Names(access.Member.IsGroup) && len(person.Groups) == 0 {
		text += fmt.Sprintf(" The provider sent no groups in the claim %q.", settings.GroupsClaim)
	}
	if settings.Names(access.Member.IsAddress) && person.Address == "" {
		text += " The provider sent no verified address."
	}
	return refusal(text)
}

// fail shows strangers nothing of a provider's fault, which can name internal hosts. The log has it.
func (p *Pages) fail(w http.ResponseWriter, r *http.Request, settings *access.OIDC, t trip, err error) {
	reason := humanize.Line(withoutSecret(err.Error(), settings), 400)
	p.warnings.Do(func() {
		p.logger.Warn("a sign-in through the provider failed", "issuer", settings.Issuer, "error", reason)
	})
	if _, refused := errors.AsType[refusal](err); refused {
		p.show(w, r, http.StatusForbidden, page{Back: t.back, Problem: reason})
		return
	}
	problem := fmt.Sprintf("%s cannot be used just now; probe's log says why.", hostOf(settings.Issuer))
	if p.auth.Rules().TokensRead() {
		problem += " A token still works."
	}
	// A proxy is likely to put a page of its own in place of a 502 or a 503, and that has no form for a token.
	p.show(w, r, http.StatusFailedDependency, page{Back: t.back, Problem: problem, TokenFirst: true})
}
