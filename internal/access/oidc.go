package access

import (
	"slices"
	"strings"
)

// OIDC is an OpenID Connect provider, and the roles of its people.
type OIDC struct {
	Issuer, ClientID string
	// ClientSecret is "" for a public client.
	ClientSecret string
	// Scopes is nil for the usual ones.
	Scopes []string
	// GroupsClaim names the claim that lists a person's groups.
	GroupsClaim string
	Roles       map[Role][]Member
}

// Member is a set of people: a group, an address, a domain, or everyone. Each kind has a prefix of its own, so that no
// address can pass for a group, nor a group for an address.
type Member string

// Everyone is whoever the provider signs in.
const Everyone Member = "*"

const (
	groupPrefix   = "group:"
	addressPrefix = "address:"
)

// ParseMember reads an entry of a role's list: *, ada@example.com, *@example.com, or a group.
// A group with an @ in its name is written as group:NAME.
func ParseMember(entry string) Member {
	switch {
	case entry == string(Everyone), strings.HasPrefix(entry, groupPrefix):
		return Member(entry)
	case strings.Contains(entry, "@"):
		return addressMember(entry)
	}
	return Member(groupPrefix + entry)
}

// addressMember ignores the case of ASCII letters only. Unicode's rules would turn the Kelvin sign into a k.
func addressMember(address string) Member {
	lower := func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}
	return Member(addressPrefix + strings.Map(lower, address))
}

// IsGroup reports whether the member is one of the provider's groups.
func (m Member) IsGroup() bool { return strings.HasPrefix(string(m), groupPrefix) }

// IsAddress reports whether the member is an address, or all those of a domain.
func (m Member) IsAddress() bool { return strings.HasPrefix(string(m), addressPrefix) }

// Names reports whether some role has a member of a kind, such as [Member.IsGroup].
func (o *OIDC) Names(isOfKind func(Member) bool) bool {
	for _, members := range o.Roles {
		if slices.ContainsFunc(members, isOfKind) {
			return true
		}
	}
	return false
}

// Person is what a provider has vouched for.
type Person struct {
	// Subject is the provider's lasting id for the person.
	Subject string
	// Name is what the person's actions are recorded under.
	Name string
	// Address is "" unless the provider has verified it.
	Address string
	Groups  []string
}

// memberships lists the sets that a person is in. It leaves out those that have no role, since there can be hundreds.
func (o *OIDC) memberships(p Person) []Member {
	var all []Member
	if at := strings.LastIndex(p.Address, "@"); at > 0 {
		all = append(all, addressMember(p.Address), addressMember("*"+p.Address[at:]))
	}
	for _, group := range p.Groups {
		all = append(all, Member(groupPrefix+group))
	}
	all = slices.DeleteFunc(all, func(m Member) bool { return o.roleOf([]Member{m}) == "" })
	return append(all, Everyone)
}

// roleOf returns the highest role of any of the sets, or "".
func (o *OIDC) roleOf(memberships []Member) Role {
	for _, role := range []Role{Admin, Responder, Viewer} {
		if slices.ContainsFunc(o.Roles[role], func(m Member) bool { return slices.Contains(memberships, m) }) {
			return role
		}
	}
	return ""
}
