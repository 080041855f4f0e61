package auth

import (
	"cmp"

	"github.com/probe/probe/internal/access"
	"github.com/probe/probe/internal/humanize"
)

// longestName is in characters.
const longestName = 80

// Identity is who sent a request.
type Identity struct {
	// Name may be "", or taken on trust. Record an action under [Identity.Actor].
	Name       string
	Credential Credential
	Role       access.Role
	standing   standing
}

// Credential is how a sender was recognised.
type Credential int

const (
	// None means that no credential is set, so that everyone who can reach the listener is let in.
	None Credential = iota
	// Token means that the request carried a token.
	Token
	// Session means that the request carried the cookie of a sign-in.
	Session
)

// standing is how far a name can be believed.
type standing int

const (
	// claimed is a name that its sender chose, where nobody has a better one.
	claimed standing = iota
	// claimedAmongVerified is a name that its sender chose, and that could be mistaken for a verified one.
	claimedAmongVerified
	verified
)

func standingOf(isVerified bool, rules *access.Rules) standing {
	switch {
	case isVerified:
		return verified
	case rules.VerifiesNames():
		return claimedAmongVerified
	}
	return claimed
}

// Claiming returns the sender under a name that they have given. A verified name stays, and so does any if name is blank.
func (who Identity) Claiming(name string) Identity {
	if who.standing != verified {
		who.Name = cmp.Or(cleanName(name), who.Name)
	}
	return who
}

// Actor is the name under which an action is recorded. unnamed stands in for a sender who gave no name.
// It marks every claimed name that stands beside verified ones, since a comparison would miss look-alikes.
func (who Identity) Actor(unnamed string) string {
	name := cmp.Or(who.Name, unnamed)
	if who.standing == claimedAmongVerified {
		// Printable drops the characters that reverse the text after them.
		return humanize.Printable(name) + " (admin token)"
	}
	return name
}

// cleanName makes a name that someone gave fit to record: one line, of a bounded length.
func cleanName(name string) string { return humanize.Line(name, longestName) }
