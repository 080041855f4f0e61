// Package secret recognises secrets and hides them. Both probe import and running journeys use it, so they always agree.
package secret

import (
	"slices"
	"strconv"
	"strings"

	"github.com/probe/probe/internal/lazyregexp"
)

// Hidden stands in the place of a secret that has no name of its own.
const Hidden = "[hidden]"

// Shortest is the least length at which a value can be hidden wherever it stands. A shorter one is part of too many
// ordinary words and numbers.
const Shortest = 4

// vocabulary lists what the name of a secret may contain.
type vocabulary struct {
	// stems count anywhere in a name. words count only whole, so that pin is not found in shipping.
	stems, words []string
}

var (
	certain = vocabulary{
		stems: []string{
			"passw", "passphrase", "passcode", "pwd", "secret", "token", "credential", "authoriz", "authentic", "cookie",
			"csrf", "xsrf", "jwt", "signature", "bearer", "assertion", "verifier", "samlre", "saml_re",
			"apikey", "api_key", "accesskey", "access_key", "privatekey", "private_key",
			"licensekey", "license_key", "subscriptionkey", "subscription_key",
			"sessid", "sess_id", "sessionid", "session_id", "cardnum", "card_num", "cardno_", "card_no_", "cardnonce",
		},
		words: []string{"pass", "pw", "pin", "otp", "totp", "cvv", "cvc", "ssn", "iban"},
	}
	// A doubtful name often holds an ordinary word, as in key=price.
	doubtful = vocabulary{
		stems: []string{"session"},
		words: []string{"key", "auth", "sig", "sid", "hmac", "nonce", "appid"},
	}
	// These contain a stem, but name a state or a challenge.
	ordinary = strings.NewReplacer("authenticated_", "_", "www_authenticate_", "_", "proxy_authenticate_", "_", "authentic_", "_")

	// describesSecret finds names such as token_type, whose value is about a secret without being one.
	describesSecret = lazyregexp.New(
		`_(type|url|uri|endpoint|name|count|length|method|hint|ttl|timeout|enabled)_$|(max|num|total)_.*tokens_$`)
	oneTimeName = lazyregexp.New(`_(code|state|ticket)_$`)
	plainURL    = lazyregexp.New(`^(?i)((?:http|ws)s?://[^@\s?]+|[a-z0-9.-]+:\d+)$`)
)

// Suggests reports whether a name, or an expression, has a word in it that goes with secrets. It is the test for what
// probe shows, where hiding too much does little harm.
func Suggests(name string) bool {
	return certain.isIn(name) || doubtful.isIn(name)
}

// IsName reports whether a field of this name is taken to hold a secret. It is narrower than [Suggests], for import,
// where each secret is a variable that somebody must set.
func IsName(name string) bool {
	return Suggests(name) && !describesSecret.MatchString(spell(name, true))
}

// IsCertain is like [Suggests], but leaves out words that often name something else, such as key.
func IsCertain(name string) bool { return certain.isIn(name) }

// IsOneTime reports a name whose value is a secret only if it looks random: code=DE is none.
func IsOneTime(name string) bool { return oneTimeName.MatchString(spell(name, true)) }

// InVariable reports whether a variable holds a secret. It does, unless its name suggests none and its value is plainly
// harmless: a URL, a number or a flag.
func InVariable(name, value string) bool {
	if value == "" {
		return false
	}
	if Suggests(name) {
		return true
	}
	_, notNumber := strconv.ParseFloat(value, 64)
	harmless := len(value) < Shortest || notNumber == nil || value == "true" || value == "false" || plainURL.MatchString(value)
	return !harmless
}

func (v vocabulary) isIn(name string) bool {
	byCase, whole := spell(name, true), spell(name, false)
	return v.isInSpelt(byCase) || whole != byCase && v.isInSpelt(whole)
}

func (v vocabulary) isInSpelt(name string) bool {
	if strings.Contains(name, "authentic") {
		name = ordinary.Replace(name)
	}
	for word := range strings.SplitSeq(name, "_") {
		if slices.Contains(v.words, word) {
			return true
		}
	}
	return slices.ContainsFunc(v.stems, func(stem string) bool { return strings.Contains(name, stem) })
}

// spell writes a name's letters in lower case, with an underscore around each word. With byCase, a capital after a
// small letter starts a word, so cardCVV2 is _card_cvv_.
func spell(name string, byCase bool) string {
	spelt := make([]byte, 1, len(name)+4)
	spelt[0] = '_'
	for i := range len(name) {
		c := name[i]
		switch {
		case isLower(c):
			spelt = append(spelt, c)
		case isUpper(c):
			if byCase && i > 0 && isLower(name[i-1]) {
				spelt = append(spelt, '_')
			}
			spelt = append(spelt, c-'A'+'a')
		case spelt[len(spelt)-1] != '_':
			spelt = append(spelt, '_')
		}
	}
	if spelt[len(spelt)-1] != '_' {
		spelt = append(spelt, '_')
	}
	return string(spelt)
}

func isLower(c byte) bool { return 'a' <= c && c <= 'z' }
func isUpper(c byte) bool { return 'A' <= c && c <= 'Z' }
func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// isInWord is true of what \w matches.
func isInWord(c byte) bool { return isLower(c) || isUpper(c) || isDigit(c) || c == '_' }
