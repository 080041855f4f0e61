package config

import (
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/internal/access"
)

const (
	aJob     = "journeys: [{name: backup, every: 1h, check_in: {}}]\n"
	aToken   = "{name: ci, token: 0123456789abcdef, role: admin}"
	aClient  = "issuer: 'https://id.example.com', client_id: probe"
	everyWay = `
listen:
  admin: ":9470"
  sign_in_lifetime: 1h
  tokens: [{name: ci, token: "${CI_PIPELINE}", role: automation}, {name: Bo Ng, token: typed-into-the-file, role: Responder}]
  oidc:
    issuer: https://id.example.com/
    client_id: 1234
    client_secret: "${OIDC}"
    roles: {admin: sre, responder: [Ada@example.com, "group:a@b"], viewer: ["*"]}
status_page: {private: true}
`
)

func TestPeopleAreRead(t *testing.T) {
	c, err := parseJobs(aJob + everyWay)
	if err != nil {
		t.Fatal(err)
	}
	want := access.Rules{
		Tokens: []access.Token{
			{Name: "ci", Secret: "value-of-CI_PIPELINE", Role: access.Automation},
			{Name: "Bo Ng", Secret: "typed-into-the-file", Role: access.Responder},
		},
		OIDC: &access.OIDC{
			Issuer: "https://id.example.com/", ClientID: "1234", ClientSecret: "value-of-OIDC", GroupsClaim: "groups",
			Roles: map[access.Role][]access.Member{
				"admin": {"group:sre"}, "responder": {"address:ada@example.com", "group:a@b"}, "viewer": {"*"},
			},
		},
		Lifetime: time.Hour, PrivateStatusPage: true,
	}
	if got := c.Access(); !reflect.DeepEqual(got, want) || len(c.Warnings) > 0 {
		t.Errorf("got %+v, %+v and %v", got, got.OIDC, c.Warnings)
	}
	if got := c.HideSecrets("sent value-of-CI_PIPELINE, typed-into-the-file and value-of-OIDC"); strings.Contains(got, "-") {
		t.Errorf("a job's message keeps a secret: %s", got)
	}
}

func TestMistakesAboutPeopleAreExplained(t *testing.T) {
	for listen, want := range map[string]string{
		"admin: ':9470', tokens: []":                                        "beyond loopback needs a token",
		"tokens: [{name: ci, token: hunter2, role: admin}]":                 "at least 16 characters",
		"tokens: [{name: ci, token: 0123456789abcdef}]":                     "a token has no role",
		"tokens: [{name: ci, token: 0123456789abcdef, role: root}]":         "role must be one of viewer, responder, admin, automation",
		"tokens: [{name: a@b.c, token: 0123456789abcdef, role: admin}]":     "a token's name can have",
		"tokens: [" + aToken + ", " + aToken + "]":                          "the same as that of ci",
		"admin_token: 0123456789abcdef, tokens: " + aToken:                  "the same as admin_token",
		"oidc: {" + aClient + "}":                                           "oidc has no roles",
		"oidc: {" + aClient + ", roles: {admin: []}}":                       "roles names nobody",
		"oidc: {" + aClient + ", roles: {admins: [a]}}":                     `did you mean "admin"`,
		"oidc: {" + aClient + ", roles: {admin: ['@example.com']}}":         `write "*@DOMAIN"`,
		"oidc: {" + aClient + ", roles: {admin: ['sre-*']}}":                "not a pattern that probe knows",
		"oidc: {issuer: 'http://id.example.com'}":                           "must start with https://",
		"oidc: {issuer: 'https://a.test/.well-known/openid-configuration'}": "no /.well-known/ path",
		"public: ':1'}\nstatus_page: {private: true":                        "needs a way to sign in",
	} {
		_, err := parseJobs(aJob + "listen: {" + listen + "}")
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "0123") || strings.Contains(got, "hunter") {
			t.Errorf("%s: got %v, want %q", listen, err, want)
		}
	}
}

func TestDoubtfulAccessIsWarnedOf(t *testing.T) {
	for listen, want := range map[string]string{
		"tokens: [{name: ci, token: 0123456789abcdef, role: automation}]":                     "nobody can use the dashboard",
		"admin: ':9470', admin_token: hunter2":                                                "could be guessed",
		"admin_url: 'https://probe.example.com', admin_token: hunter2":                        "could be guessed",
		"oidc: {issuer: 'https://accounts.google.com', client_id: a, roles: {viewer: ['*']}}": "anyone with a Google account",
	} {
		c, err := parseJobs(aJob + "listen: {" + listen + "}")
		if err != nil || !strings.Contains(fmt.Sprint(c.Warnings), want) {
			t.Errorf("%s: no warning of %q (%v)", listen, want, err)
		}
	}
}

func TestCommandsFindProbeWithoutOtherPeoplesSecrets(t *testing.T) {
	process, err := LoadProcess(filepath.Join(writeFiles(t, map[string]string{"probe.yaml": aJob + everyWay}), "probe.yaml"))
	if err != nil || process.Listen.Admin != ":9470" {
		t.Errorf("%+v, %v", process.Listen, err)
	}
}
