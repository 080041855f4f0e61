package access

import (
	"crypto/sha256"
	"crypto/subtle"
	"slices"
	"time"
)

// DefaultLifetime is how long a sign-in lasts, unless the rules say otherwise.
const DefaultLifetime = 12 * time.Hour

// ShortestToken is long enough that a random token cannot be guessed, however fast the guesses come.
// Only the admin token may be shorter.
const ShortestToken = 16

// Rules says who is let in, and as what.
type Rules struct {
	// AdminToken is shared, and so proves no name.
	AdminToken string
	Tokens     []Token
	// OIDC is nil without a provider.
	OIDC *OIDC
	// Lifetime is how long a sign-in lasts, or 0 for [DefaultLifetime].
	Lifetime time.Duration
	// AdminURL and StatusURL are how people reach the listeners, or "".
	AdminURL, StatusURL string
	// PrivateStatusPage limits the status page to those who may read the dashboard.
	PrivateStatusPage bool
}

// Token is a secret with a role. Name is "" only for the admin token.
type Token struct {
	Name, Secret string
	Role         Role
}

// IsOpen reports whether there is no credential at all, so that everyone who can reach the admin listener is an admin.
func (r *Rules) IsOpen() bool { return r.AdminToken == "" && !r.VerifiesNames() }

// CanBeGuessed reports whether there is a short token.
func (r *Rules) CanBeGuessed() bool { return r.AdminToken != "" && len(r.AdminToken) < ShortestToken }

// VerifiesNames reports whether some credential proves a name.
func (r *Rules) VerifiesNames() bool { return len(r.Tokens) > 0 || r.OIDC != nil }

// TokensRead reports whether some token may read, and so can be used to sign in.
func (r *Rules) TokensRead() bool {
	return slices.ContainsFunc(r.allTokens(), func(t Token) bool { return t.Role.Includes(Viewer) })
}

func (r *Rules) allTokens() []Token {
	if r.AdminToken == "" {
		return r.Tokens
	}
	return append(slices.Clip(r.Tokens), Token{Secret: r.AdminToken, Role: Admin})
}

// FindToken compares digests, so that the time it takes reveals nothing, not even a token's length.
func (r *Rules) FindToken(secret string) (found Token, ok bool) {
	given := sha256.Sum256([]byte(secret))
	for _, token := range r.allTokens() {
		if own := sha256.Sum256([]byte(token.Secret)); subtle.ConstantTimeCompare(given[:], own[:]) == 1 {
			found, ok = token, true
		}
	}
	return found, ok
}

// tokenNamed returns the zero Token, which has no role, if there is none of that name.
func (r *Rules) tokenNamed(name string) Token {
	for _, token := range r.allTokens() {
		if token.Name == name {
			return token
		}
	}
	return Token{}
}
