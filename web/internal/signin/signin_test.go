package signin

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/probe/probe/internal/access"
	"github.com/probe/probe/web/internal/auth"
)

const ownURL = "https://ops.example.com/probe/"

// site is the pages behind a proxy that ends TLS and strips a prefix. It is served in memory.
type site struct {
	*standIn
	auth    *auth.Authenticator
	handler http.Handler
	log     strings.Builder
}

func newSite(t *testing.T, change ...func(*access.Rules)) *site {
	t.Helper()
	s := &site{standIn: startProvider(t)}
	s.idToken = said{"email": "ada@example.com", "email_verified": true, "groups": []string{"sre"}}
	rules := access.Rules{AdminToken: "shared", AdminURL: ownURL, OIDC: &access.OIDC{
		Issuer: s.URL, ClientID: "probe", ClientSecret: clientSecret, GroupsClaim: "groups",
		Roles: map[access.Role][]access.Member{
			access.Admin: {access.ParseMember("sre")}, access.Responder: {access.ParseMember("bo@example.com")},
		},
	}}
	for _, apply := range change {
		apply(&rules)
	}
	people, _ := access.Load(t.Context(), nil, rules)
	logger := slog.New(slog.NewTextHandler(&s.log, nil))
	s.auth = auth.New(people, access.Dashboard, logger)
	mux := http.NewServeMux()
	for pattern, handler := range New(s.auth, "probe", logger).Routes() {
		mux.Handle(pattern, handler)
	}
	s.handler = http.StripPrefix("/probe", mux)
	return s
}

type browser struct {
	*site
	jar *cookiejar.Jar
}

func (s *site) browser() browser {
	jar, _ := cookiejar.New(nil)
	return browser{s, jar}
}

func (b browser) request(method, page, form string) (*http.Request, *url.URL) {
	address, _ := url.Parse(ownURL + page)
	r := httptest.NewRequest(method, "http://10.0.0.1:9470"+address.RequestURI(), strings.NewReader(form))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for _, cookie := range b.jar.Cookies(address) {
		r.AddCookie(cookie)
	}
	return r, address
}

func (b browser) send(method, page, form string) *httptest.ResponseRecorder {
	r, address := b.request(method, page, form)
	answer := httptest.NewRecorder()
	b.handler.ServeHTTP(answer, r)
	b.jar.SetCookies(address, answer.Result().Cookies())
	return answer
}

func (b browser) get(page string) *httptest.ResponseRecorder { return b.send(http.MethodGet, page, "") }

// leave goes to the provider, and returns the page that it sends the browser back to.
func (b browser) leave(back string) string {
	return callbackPath + "?" + b.approve(b.get(startPath+"?back="+url.QueryEscape(back)).Header().Get("Location"))
}

func (b browser) who() string {
	r, _ := b.request(http.MethodGet, "", "")
	if who, ok := b.auth.Identify(r); ok {
		return who.Actor("someone") + ": " + string(who.Role)
	}
	return "nobody"
}

func TestTripEndsOnThePageWhereItBeganWithSecureCookies(t *testing.T) {
	b := newSite(t).browser()
	if form := b.get("sign-in"); form.Code != http.StatusOK || len(b.calls) > 0 {
		t.Errorf("the form: %d, after calling %q", form.Code, b.calls)
	}
	left := b.get(startPath + "?back=" + url.QueryEscape("incident?id=a b"))
	to, _ := url.Parse(left.Header().Get("Location"))
	if asked := to.Query(); asked.Get("redirect_uri") != ownURL+"oidc-callback" || asked.Get("scope") != "openid email profile groups" {
		t.Errorf("sent to %s", to)
	}
	returned := b.get(callbackPath + "?" + b.approve(to.String()))
	if got := returned.Header().Get("Location"); got != "./incident?id=a+b" || b.who() != "ada@example.com: admin" {
		t.Errorf("%s lands on %q", b.who(), got)
	}
	for _, cookie := range append(left.Result().Cookies(), returned.Result().Cookies()...) {
		if !cookie.Secure || !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode {
			t.Errorf("cookie: %s", cookie)
		}
	}
	if strings.Contains(fmt.Sprint(b.calls), "userinfo") {
		t.Error("userinfo was asked, though the ID token had everything")
	}
}

func TestWhatTheProviderSaysDecidesTheNameAndTheRole(t *testing.T) {
	sre := []string{"sre"}
	const bo = "bo@example.com"
	for name, c := range map[string]struct {
		idToken, userInfo said
		want              string
	}{
		"groups in userinfo":     {said{"email": bo, "email_verified": true}, said{"groups": sre}, bo + ": admin"},
		"all in userinfo":        {nil, said{"email": bo, "email_verified": "true"}, bo + ": responder"},
		"verdict in userinfo":    {said{"email": bo}, said{"email": bo, "email_verified": true}, bo + ": responder"},
		"one group as a string":  {said{"groups": "sre", "name": "Cy"}, nil, "Cy (id u1): admin"},
		"address as a user name": {said{"groups": sre, "preferred_username": bo}, nil, bo + " (id u1): admin"},
		"unverified, in a group": {said{"groups": sre, "email": bo, "email_verified": false}, nil, bo + " (id u1): admin"},
		"address that is a name": {said{"groups": sre, "email": "ci", "email_verified": true}, nil, "ci (id u1): admin"},

		"unverified":                  {said{"email": bo, "email_verified": false}, nil, "nobody"},
		"no verdict":                  {said{"email": bo}, nil, "nobody"},
		"verdict on another address":  {said{"email": bo}, said{"email": "cy@example.com", "email_verified": true}, "nobody"},
		"verdict without an address":  {said{"email": bo}, said{"email_verified": true}, "nobody"},
		"verdict before the address":  {said{"email_verified": true}, said{"email": bo}, "nobody"},
		"address that poses as group": {said{"email": "sre", "email_verified": true}, nil, "nobody"},
		"group that poses as address": {said{"groups": []string{bo}}, nil, "nobody"},
		"userinfo about someone else": {nil, said{"sub": "u2", "groups": sre}, "nobody"},
		"another audience":            {said{"groups": sre, "aud": "wiki"}, nil, "nobody"},
		"issued to another client":    {said{"groups": sre, "aud": []string{"wiki", "probe"}, "azp": "wiki"}, nil, "nobody"},
		"another issuer":              {said{"groups": sre, "iss": "https://other.test"}, nil, "nobody"},
		"another nonce":               {said{"groups": sre, "nonce": "other"}, nil, "nobody"},
		"no nonce":                    {said{"groups": sre, "nonce": nil}, nil, "nobody"},
		"no subject":                  {said{"groups": sre, "sub": nil}, said{"sub": nil}, "nobody"},
		"expired":                     {said{"groups": sre, "exp": 1}, nil, "nobody"},
	} {
		b := newSite(t).browser()
		b.idToken, b.userInfo = c.idToken, c.userInfo
		answer := b.get(b.leave(""))
		if got := b.who(); got != c.want || (got == "nobody") != (b.log.Len() > 0) {
			t.Errorf("%s: %s after a %d, and the log has %q", name, got, answer.Code, &b.log)
		}
	}
}

func TestGroupsClaimCanBeAPathOrHaveDots(t *testing.T) {
	for claim, idToken := range map[string]said{
		"realm_access.roles":         {"realm_access": said{"roles": []string{"sre"}}},
		"https://example.com/groups": {"https://example.com/groups": []string{"sre"}},
	} {
		b := newSite(t, func(r *access.Rules) { r.OIDC.GroupsClaim = claim }).browser()
		b.idToken = idToken
		if b.get(b.leave("")); b.who() != "someone (id u1): admin" {
			t.Errorf("%s: %s", claim, b.who())
		}
	}
}

func TestTokenSignedWithAnotherKeyIsRefused(t *testing.T) {
	b := newSite(t).browser()
	b.signer = newKey(t)
	if b.get(b.leave("")); b.who() != "nobody" || !strings.Contains(b.log.String(), "signature") {
		t.Errorf("%s; the log has %q", b.who(), &b.log)
	}
}

func TestOnlyTheBrowserThatBeganATripCanEndItAndOnlyOnce(t *testing.T) {
	s := newSite(t)
	ada, other := s.browser(), s.browser()
	back := ada.leave("")
	if answer := other.get(back); answer.Code != http.StatusBadRequest {
		t.Errorf("in another browser: %d", answer.Code)
	}
	stolen, _, _ := strings.Cut(ada.leave(""), "&")
	_, ownState, _ := strings.Cut(other.leave(""), "&")
	if answer := other.get(stolen + "&" + ownState); answer.Code != http.StatusForbidden || other.who() != "nobody" {
		t.Errorf("with the other browser's own state: %d, as %s", answer.Code, other.who())
	}
	if first, second := ada.get(back), ada.get(back); first.Code != http.StatusSeeOther || second.Code != http.StatusBadRequest {
		t.Errorf("in her own browser: %d and then %d", first.Code, second.Code)
	}
}

func TestSeveralTabsSignInAtOnceAndTheirCookiesAreBounded(t *testing.T) {
	b := newSite(t).browser()
	var tabs []string
	for i := range 20 {
		tabs = append(tabs, b.leave(fmt.Sprint("run?id=", i)))
	}
	if r, _ := b.request(http.MethodGet, "", ""); len(r.Cookies()) != mostTrips {
		t.Errorf("%d cookies", len(r.Cookies()))
	}
	for _, i := range []int{18, 19, 17} {
		if got := b.get(tabs[i]).Header().Get("Location"); got != fmt.Sprint("./run?id=", i) {
			t.Errorf("tab %d lands on %q", i, got)
		}
	}
}

func TestFaultOfTheProviderLeavesTheTokenAndShowsNoSecret(t *testing.T) {
	quote := func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "db-7 "+r.Header.Get("Authorization")+" "+clientSecret, http.StatusBadGateway)
	}
	endless := func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = w.Write(make([]byte, 64<<10))
		}
	}
	for _, path := range []string{"/.well-known", "/token", "/keys", "/userinfo"} {
		for _, fault := range []http.HandlerFunc{quote, endless} {
			b := newSite(t).browser()
			b.idToken = nil
			b.instead, b.insteadOf = fault, path
			answer := b.get(startPath + "?back=incidents")
			if answer.Code == http.StatusSeeOther {
				answer = b.get(callbackPath + "?" + b.approve(answer.Header().Get("Location")))
			}
			page, log := answer.Body.String(), b.log.String()
			offersToken := strings.Contains(page, "A token still works") && strings.Contains(page, `value="incidents"`)
			if !offersToken || strings.Contains(page, "db-7") {
				t.Errorf("%s: the page is %s", path, page)
			}
			if log == "" || len(log) > 3000 || strings.Contains(log, "s3cret") || strings.Contains(log, "cHJvYmU6") ||
				strings.Contains(log, "the-access-token") {
				t.Errorf("%s: the log has %.3000s", path, log)
			}
			if b.send(http.MethodPost, "sign-in", "token=shared&name=Sam"); b.who() != "Sam (admin token): admin" {
				t.Errorf("%s: the token signs in %s", path, b.who())
			}

			b.instead = nil
			b.userInfo = said{"groups": "sre"}
			if b.get(b.leave("")); b.who() != "someone (id u1): admin" {
				t.Errorf("%s: once the provider is back, it signs in %s", path, b.who())
			}
		}
	}
}

func TestRefusalSaysWhy(t *testing.T) {
	b := newSite(t).browser()
	b.idToken = said{"name": "<b>Cy</b>"}
	_, state, _ := strings.Cut(b.leave(""), "&")
	for page, want := range map[string]string{
		b.leave(""): "&lt;b&gt;Cy&lt;/b&gt; (id u1) has no role here. Ask for one in listen.oidc.roles. The provider sent no groups",
		callbackPath + "?error=access_denied&error_description=Not+assigned&" + state: "refused the sign-in: access_denied: Not assigned",
	} {
		if answer := b.get(page); answer.Code != http.StatusForbidden || !strings.Contains(answer.Body.String(), want) {
			t.Errorf("%d: %s", answer.Code, answer.Body)
		}
	}

	b = newSite(t, func(r *access.Rules) { r.OIDC.Issuer += "/" }).browser()
	if b.get(startPath); !strings.Contains(b.log.String(), "write exactly that as listen.oidc.issuer") {
		t.Errorf("for a mistyped issuer, the log has %q", &b.log)
	}
}

func FuzzSignInNeverLeadsOutOfThePrefix(f *testing.F) {
	for _, back := range []string{
		"incident?id=1", "//other.test", "https://other.test/", "/up", "../up", "a/../../up", "%2e%2e/up", ".%2E/up",
		`\\other.test`, `..\up`,
		"/\t/other.test", ".\t./up", "javascript:alert(1)", "?a=\r\nLocation: x", "a/..%2f../up", ".. ", "..#", "sign-out",
	} {
		f.Add(back)
	}
	base, _ := url.Parse(ownURL + "sign-in")
	f.Fuzz(func(t *testing.T, back string) {
		answer := httptest.NewRecorder()
		goBack(answer, back)
		location := answer.Header().Get("Location")
		// A browser reads an escaped dot as a dot, and drops blanks.
		lands, err := base.Parse(strings.NewReplacer("%2e", ".", "%2E", ".").Replace(location))
		if err != nil || !strings.HasPrefix(lands.String(), ownURL) || strings.ContainsAny(location, "\\ \t\r\n") {
			t.Errorf("%q leads to %q", back, location)
		}
	})
}
