package web_test

import (
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/probe/probe/internal/access"
	"github.com/probe/probe/internal/testkit/formtest"
	"github.com/probe/probe/web"
	"github.com/probe/probe/web/internal/auth"
	"github.com/probe/probe/web/internal/router"
)

var everyRole = []access.Role{access.Viewer, access.Responder, access.Admin, access.Automation}

// staffed has a token for each role. The token's name and its secret are that of the role.
type staffed struct {
	*seeded
	people *access.People
}

func (s staffed) People() *access.People { return s.people }

func staff(t *testing.T) staffed {
	t.Helper()
	rules := access.Rules{AdminToken: "shared", PrivateStatusPage: true}
	for _, role := range everyRole {
		rules.Tokens = append(rules.Tokens, access.Token{Name: string(role), Secret: string(role), Role: role})
	}
	people, err := access.Load(t.Context(), nil, rules)
	if err != nil {
		t.Fatal(err)
	}
	return staffed{seed(), people}
}

func (s staffed) admin() http.Handler {
	return web.NewAdmin(web.AdminOptions{Monitor: s, History: seededHistory{s.seeded}, Actions: s.seeded, Site: s.site})
}

func bearer[T ~string](token T) []string { return []string{"Authorization", "Bearer " + string(token)} }

// signedIn returns the header with a new sign-in's cookie.
func signedIn[T ~string](t *testing.T, handler http.Handler, token T) []string {
	t.Helper()
	answer := send(handler, http.MethodPost, "/sign-in", "name=Sam&token="+string(token))
	if answer.Code != http.StatusSeeOther {
		t.Fatalf("signing in with %s: %d", token, answer.Code)
	}
	cookie, _, _ := strings.Cut(answer.Header().Get("Set-Cookie"), ";")
	return []string{"Cookie", cookie}
}

func TestEveryRouteLetsInExactlyTheRolesOfItsRow(t *testing.T) {
	letIn := map[access.Role]string{
		access.Viewer: "viewer responder admin", access.Responder: "responder admin",
		access.Admin: "admin", access.Automation: "admin automation",
	}
	s := staff(t)
	admin := s.admin()
	wildcard := regexp.MustCompile(`\{.*?\}`)
	for pattern, needed := range auth.Routes() {
		if needed == auth.Anyone {
			continue
		}
		method, path, _ := strings.Cut(strings.TrimSuffix(pattern, "{$}"), " ")
		path = wildcard.ReplaceAllString(path, "1")
		s.done = nil
		isLetIn := func(headers []string) bool {
			before := len(s.done)
			answer := send(admin, method, path, "subject=1", headers...)
			refused := answer.Code == http.StatusForbidden
			if refused && len(s.done) > before || answer.Code == http.StatusUnauthorized || answer.Code == http.StatusMethodNotAllowed ||
				strings.Contains(answer.Body.String(), "there is nothing at this address") {
				t.Errorf("%s with %q: %d %s, and it did %q", pattern, headers, answer.Code, answer.Body, s.done[before:])
			}
			return !refused
		}
		if answer := send(admin, method, path, "subject=1"); answer.Code != http.StatusUnauthorized || len(s.done) > 0 {
			t.Errorf("%s without a credential: %d", pattern, answer.Code)
		}
		var got []string
		for _, role := range everyRole {
			withToken := isLetIn(bearer(role))
			if withToken {
				got = append(got, string(role))
			}
			if role != access.Automation && isLetIn(signedIn(t, admin, role)) != withToken {
				t.Errorf("%s treats a %s differently once signed in", pattern, role)
			}
		}
		if strings.Join(got, " ") != letIn[needed] || !isLetIn(bearer("shared")) {
			t.Errorf("%s needs %s, and lets in %q", pattern, needed, got)
		}
	}
}

func TestTableOfRolesKeepsToWhatTheDocsPromise(t *testing.T) {
	for _, pattern := range staff(t).admin().(*router.Router).ProtectedPatterns() {
		if role := auth.RoleFor(pattern); !slices.Contains(everyRole, role) {
			t.Errorf("%s has the role %q; give it a row in web/internal/auth/roles.go", pattern, role)
		}
	}
	open := regexp.MustCompile(`^(GET /(healthz|readyz|metrics|assets/|sign-in|oidc-\w+)|POST /(sign-in|sign-out|api/v1/slack/\w+))$`)
	automated := regexp.MustCompile(`^POST .*/(deploys|check-in|gate|gate/flagger)$`)
	forAdmins := regexp.MustCompile(`^(POST|DELETE) .*(release|reload|retract|subscriber)`)
	for pattern, role := range auth.Routes() {
		switch {
		case (role == auth.Anyone) != open.MatchString(pattern),
			(role == access.Automation) != automated.MatchString(pattern),
			role != access.Admin && forAdmins.MatchString(pattern),
			role == access.Viewer && !strings.HasPrefix(pattern, "GET "):
			t.Errorf("%s is for %s", pattern, role)
		}
	}
}

// offeredTo follows the dashboard's links as a role, and lists the actions of the forms that it is shown.
func offeredTo(t *testing.T, role access.Role) []string {
	t.Helper()
	admin := staff(t).admin()
	cookie := signedIn(t, admin, role)
	pages := formtest.Walk(func(address string) string {
		answer := send(admin, http.MethodGet, "/"+address, "", cookie...)
		if answer.Code == http.StatusForbidden {
			t.Errorf("a %s is shown a link to %s", role, address)
		}
		return answer.Body.String()
	})
	actions := map[string]bool{}
	for _, page := range pages {
		for _, element := range formtest.Find(page, `main form[method=post], main [formaction]`) {
			actions[formtest.Attribute(element, "action")+formtest.Attribute(element, "formaction")] = true
		}
	}
	return slices.Sorted(maps.Keys(actions))
}

func TestEachRoleIsShownTheFormsThatItMayUseAndNoOthers(t *testing.T) {
	all := offeredTo(t, access.Admin)
	if !slices.Contains(all, "release") || !slices.Contains(all, "acknowledge") {
		t.Fatalf("an admin is offered only %q", all)
	}
	for _, role := range []access.Role{access.Viewer, access.Responder} {
		want := slices.DeleteFunc(slices.Clone(all), func(action string) bool { return !auth.Identity{Role: role}.May(action) })
		if got := offeredTo(t, role); !slices.Equal(got, want) {
			t.Errorf("a %s is offered %q, want %q", role, got, want)
		}
	}
}

func TestNoGivenNameCanPassForAVerifiedOne(t *testing.T) {
	s := staff(t)
	admin := s.admin()
	const silence = `{"service": "private-mail", "duration": "1h", "reason": "a test", "by": "viewer"}`
	for _, token := range []string{"responder", "shared"} {
		send(admin, http.MethodPost, "/api/v1/silences", silence, bearer(token)...)
		send(admin, http.MethodPost, "/api/v1/incidents/a/acknowledge", "", append(bearer(token), "X-Probe-User", "viewer")...)
		send(admin, http.MethodPost, "/acknowledge", "subject=b&by=viewer", signedIn(t, admin, token)...)
	}
	want := []string{
		"silence private-mail by responder", "acknowledge a by responder", "acknowledge b by responder",
		"silence private-mail by viewer (admin token)", "acknowledge a by viewer (admin token)", "acknowledge b by Sam (admin token)",
	}
	if !slices.Equal(s.done, want) {
		t.Errorf("recorded: %q", s.done)
	}

	alone := seed()
	send(alone.admin(), http.MethodPost, "/api/v1/silences", silence, "X-Probe-User", "Ada")
	if !slices.Equal(alone.done, []string{"silence private-mail by viewer"}) {
		t.Errorf("without verified names: %q", alone.done)
	}
}

func TestPrivateStatusPageShowsAStrangerNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := staff(t)
		page := web.NewStatusPage(web.StatusOptions{Site: s.site, Monitor: s, History: seededHistory{s.seeded}})
		go page.Run(t.Context())
		synctest.Wait()
		cookie := signedIn(t, page, access.Viewer)
		ofTheDashboard := strings.Replace(signedIn(t, s.admin(), access.Admin)[1], "probe_session", "probe_status", 1)
		for _, path := range []string{
			"/", "/history", "/incidents/hand", "/subscribe", "/history.atom", "/maintenance.ics", "/badge.svg",
			"/badges/Checkout/status.svg", "/api/v2/summary.json", "/assets/../history", "/assets/missing",
		} {
			for _, c := range []struct {
				headers []string
				letIn   bool
			}{
				{nil, false}, {[]string{"Accept", "text/html"}, false}, {[]string{"If-None-Match", "*"}, false},
				{bearer("wrong"), false}, {bearer(access.Automation), false}, {[]string{"Cookie", ofTheDashboard}, false},
				{cookie, true}, {bearer(access.Viewer), true}, {[]string{"Authorization", "Basic ZmVlZDp2aWV3ZXI="}, true},
			} {
				answer := send(page, http.MethodGet, path, "", c.headers...)
				refused := answer.Code == http.StatusUnauthorized || answer.Code == http.StatusForbidden
				if refused == c.letIn || refused && strings.Contains(answer.Body.String(), "Late mail") {
					t.Errorf("%s with %q: %d", path, c.headers, answer.Code)
				}
				header := answer.Header()
				if header.Get("Cache-Control") != "private, no-store" || header.Get("Access-Control-Allow-Origin") != "" {
					t.Errorf("%s with %q may be shared: %v", path, c.headers, header)
				}
			}
		}
		for _, path := range []string{"/history.atom", "/maintenance.ics"} {
			if challenge := send(page, http.MethodGet, path, "").Header().Get("WWW-Authenticate"); !strings.HasPrefix(challenge, "Basic") {
				t.Errorf("a reader of %s is asked for %q", path, challenge)
			}
		}

		send(page, http.MethodPost, "/sign-out", "", cookie...)
		if answer := send(page, http.MethodGet, "/", "", cookie...); answer.Code != http.StatusUnauthorized {
			t.Errorf("after sign-out: %d", answer.Code)
		}
		s.people.Configure(access.Rules{AdminToken: "shared"})
		answer := send(page, http.MethodGet, "/", "")
		if answer.Code != http.StatusOK || answer.Header().Get("Access-Control-Allow-Origin") != "*" {
			t.Errorf("once it is public: %d %v", answer.Code, answer.Header())
		}
	})
}

func TestSignInOnADeepPageOfTheStatusPageReturnsToIt(t *testing.T) {
	s := staff(t)
	page := web.NewStatusPage(web.StatusOptions{Site: s.site, Monitor: s, History: seededHistory{s.seeded}})
	address := &url.URL{Path: "/incidents/hand"}
	shown := parsed(send(page, http.MethodGet, address.Path, "", "Accept", "text/html"))
	follow := func(link string) string { return address.ResolveReference(&url.URL{Path: link}).Path }
	for _, link := range formtest.Find(shown, "link[href]") {
		if path := follow(formtest.Attribute(link, "href")); send(page, http.MethodGet, path, "").Code != http.StatusOK {
			t.Errorf("the sign-in page cannot load %s", path)
		}
	}
	form := formtest.Find(shown, "form")[0]
	values := formtest.SentBy(form)
	values.Set("token", "viewer")
	answer := send(page, http.MethodPost, follow(formtest.Attribute(form, "action")), values.Encode())
	if got := answer.Header().Get("Location"); got != "./incidents/hand" {
		t.Errorf("%d, to %q", answer.Code, got)
	}
}
