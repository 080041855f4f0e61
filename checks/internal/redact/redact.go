// Package redact hides a journey's secrets in text, in every form in which they may be sent or echoed.
package redact

import (
	"encoding/base64"
	"fmt"
	"html"
	"net/url"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/probe/probe/checks/internal/escape"
	"github.com/probe/probe/internal/secret"
)

const (
	// Hidden is shown in place of a secret that has no name.
	Hidden = secret.Hidden
	// PlaceholderStem starts the word that stands for a template in a preview. Such a word is never a secret.
	PlaceholderStem = "probeunfilled"
)

// Secrets hides known values. A journey has one set and a run another, so joining the two copies no secret.
type Secrets []*secret.Set

// Add notes a secret, and the label to show in its place.
func (s *Secrets) Add(value, label string) {
	if trimmed := strings.TrimSpace(value); trimmed != value {
		s.Add(trimmed, label) // as a header carries it
	}
	// So short a value is a secret only if its variable says so, as ${CARD_CVV} does.
	isTooShort := len(value) < secret.Shortest && !secret.IsName(label)
	if isTooShort || strings.Contains(value, PlaceholderStem) {
		return
	}
	if len(*s) == 0 {
		*s = Secrets{secret.NewSet(encodings)}
	}
	(*s)[0].Add(value, label)
}

// AddField notes the value of a header or parameter whose name says that it is a credential.
func (s *Secrets) AddField(name, value string) {
	if !secret.Suggests(name) {
		return
	}
	// A password may have a space in it too, and all of that is secret.
	scheme, credential, hasSpace := strings.Cut(value, " ")
	isScheme := strings.EqualFold(scheme, "Bearer") || strings.HasSuffix(strings.ToLower(name), "authorization")
	if hasSpace && isScheme && !strings.Contains(scheme, "=") {
		value = credential
	}
	s.Add(value, Hidden)
}

// AlsoReworked returns secrets that are hidden in the forms that a page's script may give them too. Add nothing to them.
func (s Secrets) AlsoReworked() Secrets { return append(slices.Clip(s), secret.Reworked) }

// Hide replaces the secrets in text. Its time is in proportion to the text, whatever a server put in it.
func (s Secrets) Hide(text string) string {
	text = secret.Hide(secret.HideQuotedHeaders(text), s...)
	return secret.HideNamed(text, "${", "{{", PlaceholderStem)
}

// encodings lists the forms in which probe may send a value, or a server may echo it.
func encodings(value string) []string {
	inJSON := escape.InJSON(value)
	return []string{
		value,
		url.QueryEscape(value), url.PathEscape(value), escape.InURL(value),
		html.EscapeString(value),
		inJSON, strings.ReplaceAll(inJSON, "/", `\/`), unicodeEscapedHTML.Replace(inJSON), asciiEscaped(value),
		base64.StdEncoding.EncodeToString([]byte(value)), base64.RawURLEncoding.EncodeToString([]byte(value)),
	}
}

// asciiEscaped is JSON as Python and PHP write it by default.
func asciiEscaped(text string) string {
	var b strings.Builder
	for _, unit := range utf16.Encode([]rune(escape.InJSON(text))) {
		if unit < utf8.RuneSelf {
			b.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&b, `\u%04x`, unit)
		}
	}
	return b.String()
}

var unicodeEscapedHTML = strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`)
