package config

import (
	"cmp"
	"strings"
	"time"

	"github.com/probe/probe/internal/access"
	"github.com/probe/probe/internal/host/loopback"
	"github.com/probe/probe/internal/lazyregexp"
)

// tokenName has no @ and no brackets, so that it cannot be mistaken for any other kind of name in the record of actions.
var tokenName = lazyregexp.New(`^[\pL\pN][\pL\pM\pN ._'/-]{0,79}$`)

// Access says who is let in.
func (c *Config) Access() access.Rules {
	rules := c.Listen.rules()
	rules.StatusURL = c.Site.URL
	rules.PrivateStatusPage = c.PrivateStatusPage
	return rules
}

func (l *Listen) rules() access.Rules {
	return access.Rules{AdminToken: l.AdminToken, Tokens: l.Tokens, OIDC: l.OIDC, Lifetime: l.SignInLifetime, AdminURL: l.AdminURL}
}

// readPeople reports whether the config has named tokens or a provider, even if they are not usable.
func (l *Listen) readPeople(o *object) (given bool) {
	tokens := o.get("tokens", mappings, "Named tokens with roles, for programs and people.")
	provider := o.get("oidc", mapping, "Signs people in through an OpenID Connect provider.")
	lifetime := o.get("sign_in_lifetime", scalar, "How long a sign-in lasts.", "12h")
	given = provider.present() || len(tokens.list()) > 0
	if o.skipsPeople {
		return given
	}
	l.SignInLifetime = lifetime.duration(0, time.Minute)
	l.readTokens(tokens)
	provider.object("oidc", func(o *object) { l.OIDC = readOIDC(o) })
	if rules := l.rules(); len(l.Tokens) > 0 && l.OIDC == nil && !rules.TokensRead() {
		tokens.warnf("every token is for automation, so nobody can use the dashboard; add admin_token, oidc or a token with another role")
	}
	return given
}

func (l *Listen) readTokens(list value) {
	taken := names{}
	holders := map[string]string{l.AdminToken: "admin_token"}
	for _, v := range list.list() {
		v.object("a token", func(o *object) {
			name := o.need("name", scalar, "What its actions are recorded under.", "ci")
			secret := o.need("token", scalar, "At least 16 random characters.", `"${CI_TOKEN}"`)
			role := o.need("role", scalar, "viewer, responder, admin or automation.", "automation")
			t := access.Token{
				Name:   taken.claim("token", name),
				Secret: secret.secret(),
				Role:   choice(role, "", access.Viewer, access.Responder, access.Admin, access.Automation),
			}
			if t.Name != "" && !tokenName.MatchString(t.Name) {
				name.problemf("a token's name can have up to 80 letters, digits, spaces and . _ - / ', as in ci or Ada Lovelace")
			}
			switch holder, shared := holders[t.Secret]; {
			case t.Secret == "":
			case shared:
				secret.problemf("this token is the same as %s, so probe could not tell them apart; give each its own", holder)
			case len(t.Secret) < access.ShortestToken:
				secret.problemf("a token needs at least %d characters; make one with: openssl rand -hex 24", access.ShortestToken)
			}
			holders[t.Secret] = "that of " + t.Name
			l.Tokens = append(l.Tokens, t)
		})
	}
}

func readOIDC(o *object) *access.OIDC {
	issuer := o.need("issuer", scalar, "The provider's URL, exactly as it gives it.", "https://id.example.com")
	groupsClaim := o.get("groups_claim", scalar, "The claim that lists a person's groups.", "groups")
	provider := &access.OIDC{
		Issuer:       readIssuer(issuer),
		ClientID:     o.need("client_id", scalar, "probe's id at the provider.", "probe").name(),
		ClientSecret: o.get("client_secret", scalar, "Left out for a public client.", "${OIDC_CLIENT_SECRET}").secret(),
		Scopes:       each(o.get("scopes", scalars, "In place of email, profile and groups."), value.name),
		GroupsClaim:  cmp.Or(groupsClaim.name(), "groups"),
		Roles:        map[access.Role][]access.Member{},
	}
	roles := o.need("roles", mapping, "Who has which role.", "{admin: [sre]}")
	roles.object("roles", func(o *object) {
		entries := 0
		for _, role := range []access.Role{access.Admin, access.Responder, access.Viewer} {
			list := o.get(string(role), scalars, `Groups, addresses, *@DOMAIN, or "*" for everyone.`)
			provider.Roles[role] = each(list, func(v value) access.Member { return readMember(v, provider.Issuer) })
			entries += len(provider.Roles[role])
		}
		if entries == 0 && !o.hasUnknown() {
			o.problemf("roles names nobody, so nobody could sign in; add a role, such as admin: [sre]")
		}
	})
	return provider
}

func readIssuer(v value) string {
	address := v.parsedURL()
	switch {
	case address.Scheme == "http" && !loopback.Is(address.Hostname()):
		v.problemf("issuer must start with https://, or anyone on the network could sign in as an admin")
	case strings.Contains(address.Path, "/.well-known/"), address.RawQuery != "", address.User != nil:
		v.problemf("issuer must have no /.well-known/ path, query or password; write a URL such as https://id.example.com")
	}
	return strings.TrimSpace(v.text())
}

func readMember(v value, issuer string) access.Member {
	entry := v.name()
	member := access.ParseMember(entry)
	switch {
	case member == access.Everyone && strings.Contains(issuer, "//accounts.google.com"):
		v.warnf(`"*" is anyone with a Google account, unless the client is internal; write "*@example.com" for your own domain`)
	case member == access.Everyone:
	case member.IsAddress() && strings.HasPrefix(entry, "@"):
		v.problemf(`%s is not an address; write "*@DOMAIN" for a whole domain, or group:NAME for a group`, v.typed())
	case strings.Contains(strings.TrimPrefix(entry, "*@"), "*") && !strings.HasPrefix(entry, "group:"):
		v.problemf(`%s is not a pattern that probe knows; write a group, an address, "*@DOMAIN" or "*"`, v.typed())
	}
	return member
}

// warnOfShortToken only warns, since configs that have such a token must go on working.
func (l *Listen) warnOfShortToken(token value) {
	if rules := l.rules(); rules.CanBeGuessed() {
		token.warnf("admin_token has under %d characters, so it could be guessed; make one with: openssl rand -hex 24",
			access.ShortestToken)
	}
}

// readPrivacy reads the status page's key private.
func (c *Config) readPrivacy(o *object) {
	private := o.get("private", scalar, "Only people who have signed in may see it.", "true")
	c.PrivateStatusPage = private.boolean(false)
	if c.PrivateStatusPage && !c.Listen.hasCredential {
		private.problemf("a private status page needs a way to sign in; add listen.oidc, listen.tokens or listen.admin_token")
	}
}
