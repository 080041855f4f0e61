package access

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"time"
)

// Place is what a sign-in is good for. The status page may have a host of its own, whose cookie must open nothing else.
type Place string

// The places.
const (
	Dashboard  Place = "dashboard"
	StatusPage Place = "status page"
)

// SignIn is a browser's sign-in, as it is stored. It has no role, which follows from the rules at each request.
// It holds nothing from which the cookie or a token could be worked out.
type SignIn struct {
	// ID is a digest of the cookie.
	ID        string    `json:"id"`
	Place     Place     `json:"place"`
	At        time.Time `json:"at"`
	ExpiresAt time.Time `json:"expires_at"`
	// Name is taken on trust if the sign-in was made with the admin token.
	Name string `json:"name,omitempty"`

	// Token names the token that was used, if Proof is set. Proof is a digest of that token with the cookie.
	Token string `json:"token,omitempty"`
	Proof string `json:"proof,omitempty"`

	// Issuer, Subject and Memberships are set if the provider vouched for the person.
	Issuer      string   `json:"issuer,omitempty"`
	Subject     string   `json:"subject,omitempty"`
	Memberships []Member `json:"memberships,omitempty"`
}

func (s SignIn) usedToken() bool { return s.Proof != "" }

// IsVerified reports whether Name is proven.
func (s SignIn) IsVerified() bool { return !s.usedToken() || s.Token != "" }

// sameHolder reports whether two sign-ins were made by one person, or with one token.
func (s SignIn) sameHolder(other SignIn) bool {
	return s.Token == other.Token && s.Issuer == other.Issuer && s.Subject == other.Subject
}

// role is "" for a sign-in that has expired, or whose token or role has been taken away.
func (s SignIn) role(rules *Rules, now time.Time) Role {
	var role Role
	switch {
	case !now.Before(s.ExpiresAt), now.Sub(s.At) >= rules.Lifetime:
	case s.usedToken():
		role = rules.tokenNamed(s.Token).Role
	case rules.OIDC != nil && rules.OIDC.Issuer == s.Issuer:
		role = rules.OIDC.roleOf(s.Memberships)
	}
	if !role.Includes(Viewer) {
		return ""
	}
	return role
}

func idOf(cookie string) string {
	digest := sha256.Sum256([]byte(cookie))
	return hex.EncodeToString(digest[:])
}

// proofOf is keyed by the cookie, so that a copy of the database is of no use for guessing at a weak token.
func proofOf(cookie string, token Token) string {
	mac := hmac.New(sha256.New, []byte(cookie))
	mac.Write([]byte(token.Secret))
	return hex.EncodeToString(mac.Sum(nil))
}
