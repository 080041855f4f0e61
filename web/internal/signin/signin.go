// Package signin has the pages on which people sign in and out, with a token or through an OpenID Connect provider.
// The dashboard and a private status page each serve them at their top level.
package signin

import (
	"cmp"
	"embed"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/probe/probe/internal/access"
	"github.com/probe/probe/web/internal/auth"
	"github.com/probe/probe/web/internal/render"
)

//go:embed templates
var files embed.FS

var templates = render.NewTemplates(files, nil)

// Pages has the handlers.
type Pages struct {
	auth *auth.Authenticator
	// title names what people sign in to.
	title    string
	provider *provider
	logger   *slog.Logger
	// warnings keeps strangers from filling the log.
	warnings rate.Sometimes
}

// New returns the pages of one listener. It does not call the provider.
func New(authenticator *auth.Authenticator, title string, logger *slog.Logger) *Pages {
	return &Pages{
		auth:     authenticator,
		title:    title,
		provider: newProvider(),
		logger:   logger,
		warnings: rate.Sometimes{First: 20, Interval: 10 * time.Second},
	}
}

// Routes returns the handlers by their patterns. The caller bounds the body, and refuses forms from other origins.
func (p *Pages) Routes() map[string]http.HandlerFunc {
	return map[string]http.HandlerFunc{
		"GET /sign-in":         p.showForm,
		"POST /sign-in":        p.signInWithToken,
		"POST /sign-out":       p.signOut,
		"GET /" + startPath:    p.leaveForProvider,
		"GET /" + callbackPath: p.returnFromProvider,
	}
}

type page struct {
	Title, Problem string
	// Root leads from the page's address to the top level. Back is where to go after signing in, from there.
	Root, Back string
	// Current is who is signed in already, or "".
	Current string
	// ProviderLink is "" without a provider.
	ProviderLink, ProviderHost string
	TakesToken                 bool
	// TakesName is set if the admin token is the only one, or one of several.
	TakesName, OnlyAdminToken bool
	// TokenFirst unfolds the token's form, which a provider would otherwise put away.
	TokenFirst bool
}

// Ask answers a request that lacks a sign-in with the form. back is where to go afterwards, relative to the top level.
func (p *Pages) Ask(w http.ResponseWriter, r *http.Request, back, problem string) {
	p.show(w, r, http.StatusUnauthorized, page{Back: back, Problem: problem})
}

func (p *Pages) show(w http.ResponseWriter, r *http.Request, status int, data page) {
	rules := p.auth.Rules()
	data.Title = p.title
	data.Root = "./" + strings.Repeat("../", max(0, strings.Count(r.URL.EscapedPath(), "/")-1))
	data.Back = localPage(data.Back)
	data.TakesToken = rules.TokensRead()
	data.TakesName = rules.AdminToken != "" && p.auth.Place() == access.Dashboard
	data.OnlyAdminToken = len(rules.Tokens) == 0
	if who, ok := p.auth.SignedIn(r); ok {
		data.Current = who.Actor("someone")
	}
	if rules.OIDC != nil {
		// The trip must begin on the host where it ends, or its cookie would not come back.
		start := cmp.Or(p.ownBase(), data.Root) + startPath
		data.ProviderLink = start + "?" + url.Values{"back": {data.Back}}.Encode()
		data.ProviderHost = hostOf(rules.OIDC.Issuer)
	}
	body, _ := render.Page(templates, "sign-in", data) // the template only shows strings, which cannot fail
	w.Header().Set("Content-Type", render.HTML)
	w.WriteHeader(status)
	_, _ = w.Write(body) // fails only if the client has gone
}

func (p *Pages) showForm(w http.ResponseWriter, r *http.Request) {
	if p.auth.Rules().IsOpen() {
		goBack(w, r.FormValue("back"))
		return
	}
	p.show(w, r, http.StatusOK, page{Back: r.FormValue("back")})
}

func (p *Pages) signInWithToken(w http.ResponseWriter, r *http.Request) {
	retry := page{Back: r.PostFormValue("back"), TokenFirst: true}
	switch err := p.auth.SignInWithToken(w, r, r.PostFormValue("token"), r.PostFormValue("name")); {
	case err == nil, p.auth.Rules().IsOpen():
		goBack(w, retry.Back)
	case errors.Is(err, access.ErrNoRole):
		retry.Problem = "That token is for automation, so it cannot sign in."
		p.show(w, r, http.StatusForbidden, retry)
	case errors.Is(err, auth.ErrTooManyGuesses):
		retry.Problem = "Too many wrong tokens have come from your address, so this one was not tried. Try again in a minute."
		p.show(w, r, http.StatusTooManyRequests, retry)
	default:
		retry.Problem = "That token is not right."
		if len(p.auth.Rules().Tokens) == 0 {
			retry.Problem = "That is not the admin token."
		}
		p.show(w, r, http.StatusUnauthorized, retry)
	}
}

func (p *Pages) signOut(w http.ResponseWriter, r *http.Request) {
	p.auth.SignOut(w, r)
	goBack(w, r.PostFormValue("back"))
}

// goBack does not use http.Redirect, which would make the address absolute and so lose a proxy's prefix.
func goBack(w http.ResponseWriter, back string) {
	w.Header().Set("Location", "./"+localPage(back))
	w.WriteHeader(http.StatusSeeOther)
}

// localPage returns an address that is at or below the top level, or else "". It never returns to a page of this package.
func localPage(back string) string {
	const longest = 1500 // it must fit in a cookie
	address, err := url.Parse(back)
	if err != nil || address.Scheme != "" || address.Host != "" {
		return ""
	}
	leaves := strings.HasPrefix(address.Path, "/") || strings.Contains(address.Path, `\`) ||
		slices.Contains(strings.Split(address.Path, "/"), "..")
	if leaves || slices.Contains([]string{"sign-in", "sign-out", startPath, callbackPath}, address.Path) {
		return ""
	}
	local := (&url.URL{Path: address.Path, RawPath: address.RawPath, RawQuery: address.Query().Encode()}).String()
	if len(local) > longest {
		return ""
	}
	return local
}

// ownBase is the listener's own URL with a slash at its end, or "".
func (p *Pages) ownBase() string {
	if own := p.auth.OwnURL(); own != "" {
		return strings.TrimRight(own, "/") + "/"
	}
	return ""
}

func hostOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return parsed.Hostname()
}
