package access

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// disk is a Store. While it is full, it takes nothing and never answers.
type disk struct {
	rows map[string]SignIn
	full bool
}

func newDisk() *disk { return &disk{rows: map[string]SignIn{}} }

func (d *disk) SaveSignIns(changed []SignIn, ended []string) <-chan struct{} {
	done := make(chan struct{})
	if d.full {
		return done
	}
	for _, s := range changed {
		d.rows[s.ID] = s
	}
	for _, id := range ended {
		delete(d.rows, id)
	}
	close(done)
	return done
}

func (d *disk) SignIns(context.Context) ([]SignIn, error) {
	return slices.Collect(maps.Values(d.rows)), nil
}

func provider(roles map[Role]string) *OIDC {
	o := &OIDC{Issuer: "https://id.example.com", Roles: map[Role][]Member{}}
	for role, entries := range roles {
		for entry := range strings.FieldsSeq(entries) {
			o.Roles[role] = append(o.Roles[role], ParseMember(entry))
		}
	}
	return o
}

func usualRules() Rules {
	return Rules{
		AdminToken: "shared secret",
		Tokens:     []Token{{"bo", "secret of bo", Responder}},
		OIDC:       provider(map[Role]string{Responder: "payments"}),
	}
}

var ada = Person{Subject: "1", Name: "ada@example.com", Groups: []string{"payments", "chess"}}

func start(t *testing.T, d *disk, rules Rules) *People {
	t.Helper()
	p, err := Load(t.Context(), d, rules)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// signInAll returns the cookies of the admin token, of bo and of ada.
func signInAll(t *testing.T, p *People) []string {
	t.Helper()
	shared, _ := p.Rules().FindToken("shared secret")
	first, err1 := p.SignInWithToken(Dashboard, shared, "Sam")
	second, err2 := p.SignInWithToken(Dashboard, p.Rules().Tokens[0], "")
	third, err3 := p.SignInPerson(Dashboard, p.Rules().OIDC, ada)
	if err := errors.Join(err1, err2, err3); err != nil {
		t.Fatal(err)
	}
	return []string{first, second, third}
}

func rolesOf(p *People, cookies ...string) string {
	var roles []string
	for _, cookie := range cookies {
		_, role := p.Find(Dashboard, cookie)
		roles = append(roles, string(role))
	}
	return strings.Join(roles, ",")
}

func TestRoleComesFromGroupsOrAVerifiedAddressAndNeitherPassesForTheOther(t *testing.T) {
	o := provider(map[Role]string{Admin: "sre Kim@example.com group:leads@example.com", Responder: "payments", Viewer: "*@example.com"})
	for _, c := range []struct {
		person Person
		want   Role
	}{
		{Person{Groups: []string{"payments", "sre"}}, Admin},
		{Person{Groups: []string{"SRE"}}, ""},
		{Person{Address: "kim@EXAMPLE.com"}, Admin},
		{Person{Address: "\u212aim@example.com"}, Viewer},
		{Person{Address: "bo@example.com", Groups: []string{"payments"}}, Responder},
		{Person{Address: "bo@sub.example.com"}, ""},
		{Person{Address: "bo@example.com@other.test"}, ""},
		{Person{Groups: []string{"leads@example.com"}}, Admin},
		{Person{Address: "leads@example.com"}, Viewer},
		{Person{Address: "sre"}, ""},
		{Person{Address: "group:leads@example.com"}, Viewer},
		{Person{Groups: []string{"kim@example.com", "address:kim@example.com", "*@example.com", "*"}}, ""},
	} {
		if got := o.roleOf(o.memberships(c.person)); got != c.want {
			t.Errorf("%+v is %q, want %q", c.person, got, c.want)
		}
	}
}

func TestSignInsFollowTheRulesAcrossAReloadOrARestart(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*Rules)
		want   string
	}{
		"no change":            {func(*Rules) {}, "admin,responder,responder"},
		"new admin token":      {func(r *Rules) { r.AdminToken = "another" }, ",responder,responder"},
		"no admin token":       {func(r *Rules) { r.AdminToken = "" }, ",responder,responder"},
		"new token":            {func(r *Rules) { r.Tokens[0].Secret = "another" }, "admin,,responder"},
		"no token":             {func(r *Rules) { r.Tokens = nil }, "admin,,responder"},
		"token for programs":   {func(r *Rules) { r.Tokens[0].Role = Automation }, "admin,,responder"},
		"token with less":      {func(r *Rules) { r.Tokens[0].Role = Viewer }, "admin,viewer,responder"},
		"group with less":      {func(r *Rules) { r.OIDC = provider(map[Role]string{Viewer: "payments"}) }, "admin,responder,viewer"},
		"group without role":   {func(r *Rules) { r.OIDC = provider(map[Role]string{Admin: "sre"}) }, "admin,responder,"},
		"only everyone's role": {func(r *Rules) { r.OIDC = provider(map[Role]string{Viewer: "*"}) }, "admin,responder,viewer"},
		"another provider":     {func(r *Rules) { r.OIDC.Issuer = "https://other.test" }, "admin,responder,"},
		"no provider":          {func(r *Rules) { r.OIDC = nil }, "admin,responder,"},
	} {
		changed := usualRules()
		c.change(&changed)

		d := newDisk()
		p := start(t, d, usualRules())
		cookies := signInAll(t, p)
		if got := rolesOf(start(t, d, changed), cookies...); got != c.want {
			t.Errorf("%s, after a restart: %s", name, got)
		}
		cookies = signInAll(t, p)
		p.Configure(changed)
		if got := rolesOf(p, cookies...); got != c.want {
			t.Errorf("%s, after a reload: %s", name, got)
		}
	}
}

func TestEndedSignInsDoNotComeBackWithTheFormerRules(t *testing.T) {
	d := newDisk()
	p := start(t, d, usualRules())
	cookies := signInAll(t, p)
	p.Configure(Rules{AdminToken: "another"})
	p.Configure(usualRules())
	if got := rolesOf(p, cookies...); got != ",," || len(d.rows) > 0 {
		t.Errorf("roles %s, and %d rows", got, len(d.rows))
	}
}

func TestSignInEndsAtSignOutOrWhenItExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDisk()
		p := start(t, d, usualRules())
		cookies := signInAll(t, p)
		p.SignOut(cookies[1])
		time.Sleep(DefaultLifetime - time.Second)
		p = start(t, d, usualRules())
		if got := rolesOf(p, cookies...); got != "admin,,responder" {
			t.Errorf("a second before the end: %s", got)
		}
		time.Sleep(time.Second)
		if got := rolesOf(p, cookies...); got != ",," {
			t.Errorf("at the end: %s", got)
		}
	})
}

func TestNothingStoredIsASecretOrOpensAnotherPlace(t *testing.T) {
	d := newDisk()
	p := start(t, d, usualRules())
	cookies := signInAll(t, p)
	for _, secret := range append(cookies, "secret", "chess") {
		if stored := fmt.Sprint(d.rows); strings.Contains(stored, secret) {
			t.Errorf("%s is in %s", secret, stored)
		}
	}
	if got := rolesOf(p, slices.Collect(maps.Keys(d.rows))...); got != ",," {
		t.Errorf("the stored ids work as cookies: %s", got)
	}
	if _, role := p.Find(StatusPage, cookies[0]); role != "" {
		t.Error("the dashboard's cookie works on the status page")
	}
}

func TestWhatTheProviderSaysLaterHoldsForEarlierSignIns(t *testing.T) {
	p := start(t, newDisk(), usualRules())
	cookies := signInAll(t, p)
	if _, err := p.SignInPerson(StatusPage, p.Rules().OIDC, Person{Subject: ada.Subject}); !errors.Is(err, ErrNoRole) {
		t.Errorf("without her group: %v", err)
	}
	if got := rolesOf(p, cookies...); got != "admin,responder," {
		t.Errorf("roles: %s", got)
	}
}

func TestFullDiskKeepsNobodyOutAndNobodyIn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := start(t, &disk{full: true}, usualRules())
		cookies := signInAll(t, p)
		p.SignOut(cookies[0])
		if got := rolesOf(p, cookies...); got != ",responder,responder" {
			t.Errorf("roles: %s", got)
		}
	})
}

func TestSignInsAreBoundedAndACrowdSignsOutNoResponder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rules := usualRules()
		rules.OIDC.Roles[Viewer] = []Member{Everyone}
		d := newDisk()
		p := start(t, d, rules)
		cookies := signInAll(t, p)
		var latest string
		for range mostPerPerson {
			time.Sleep(time.Second)
			latest, _ = p.SignInPerson(Dashboard, rules.OIDC, ada)
		}
		if got := rolesOf(p, append(cookies, latest)...); got != "admin,responder,,responder" || len(d.rows) != 2+mostPerPerson {
			t.Errorf("roles %s, and %d rows", got, len(d.rows))
		}

		time.Sleep(time.Second)
		for i := len(d.rows); i < mostSignIns; i++ {
			id := "viewer " + strconv.Itoa(i)
			d.rows[id] = SignIn{
				ID: id, At: time.Now(), ExpiresAt: time.Now().Add(time.Hour),
				Issuer: rules.OIDC.Issuer, Subject: id, Memberships: []Member{Everyone},
			}
		}
		p = start(t, d, rules)
		newcomer, _ := p.SignInPerson(Dashboard, rules.OIDC, Person{Subject: "new"})
		got := rolesOf(p, cookies[0], cookies[1], latest, newcomer)
		if got != "admin,responder,responder,viewer" || len(d.rows) != mostSignIns {
			t.Errorf("roles %s, and %d rows", got, len(d.rows))
		}
	})
}
