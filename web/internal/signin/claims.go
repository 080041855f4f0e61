package signin

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/probe/probe/internal/access"
	"github.com/probe/probe/internal/humanize"
)

// claims is what a provider says of a person, in an ID token or at its userinfo endpoint.
type claims map[string]json.RawMessage

// text is "" for a claim that is absent, or is not a string.
func (c claims) text(name string) (text string) {
	_ = json.Unmarshal(c[name], &text)
	return text
}

// find takes a name that has dots as it is, and otherwise as a path, such as realm_access.roles.
func (c claims) find(name string) json.RawMessage {
	outer, rest, isPath := strings.Cut(name, ".")
	var inner claims
	if c[name] != nil || !isPath || json.Unmarshal(c[outer], &inner) != nil {
		return c[name]
	}
	return inner.find(rest)
}

// groups also takes a lone string, which some providers send for a person who is in one group.
func (c claims) groups(name string) []string {
	var one string
	if json.Unmarshal(c.find(name), &one) == nil && one != "" {
		return []string{one}
	}
	var list []string
	_ = json.Unmarshal(c.find(name), &list) // anything else names no group
	return list
}

// verifiedAddress is "" unless the provider says that the address is the person's. Some say so with a string.
func (c claims) verifiedAddress() string {
	if verified := string(c["email_verified"]); verified == `true` || verified == `"true"` {
		return c.text("email")
	}
	return ""
}

// lacksSomething reports whether userinfo could add to the person's role or name.
func (c claims) lacksSomething(settings *access.OIDC) bool {
	lacksGroups := settings.Names(access.Member.IsGroup) && c.find(settings.GroupsClaim) == nil
	lacksVerdict := settings.Names(access.Member.IsAddress) && c["email_verified"] == nil
	return lacksGroups || lacksVerdict || c.text("email") == ""
}

// fillFrom adds the claims that c lacks. An address and the verdict on it are only ever taken together.
func (c claims) fillFrom(more claims) {
	if more.text("email") != "" && (c.text("email") == "" || c["email_verified"] == nil) {
		c["email"] = more["email"]
		c["email_verified"] = more["email_verified"]
	}
	for name, value := range more {
		if c[name] == nil && name != "email_verified" {
			c[name] = value
		}
	}
}

// person is named by a verified address. Any other name may be of the person's own choosing, so the provider's id follows it.
func (c claims) person(subject string, settings *access.OIDC) access.Person {
	clean := func(text string, limit int) string { return humanize.Line(humanize.Printable(text), limit) }
	p := access.Person{Subject: subject, Address: c.verifiedAddress(), Groups: c.groups(settings.GroupsClaim)}
	p.Name = clean(p.Address, 254)
	if !strings.Contains(p.Name, "@") {
		chosen := cmp.Or(c.text("preferred_username"), c.text("name"), c.text("email"), "someone")
		p.Name = fmt.Sprintf("%s (id %s)", clean(chosen, 60), clean(subject, 80))
	}
	return p
}
