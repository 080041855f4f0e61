package checks

import (
	"encoding/base64"
	"fmt"
	"html"
	"net/url"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/probe/probe/internal/secret"
)

const hidden = secret.Hidden

func (f fragment) isSecret() bool {
	return f.inserted && f.name != "" && secret.InVariable(f.name, f.text)
}

// secrets hides known values. A journey has one set and a run another, so joining the two copies no secret.
type secrets []*secret.Set

func (s *secrets) add(value, label string) {
	if trimmed := strings.TrimSpace(value); trimmed != value {
		s.add(trimmed, label) // as a header carries it
	}
	// So short a value is a secret only if its variable says so, as ${CARD_CVV} does.
	isTooShort := len(value) < secret.Shortest && !secret.IsName(label)
	if isTooShort || strings.Contains(value, placeholderStem) {
		return
	}
	if len(*s) == 0 {
		*s = secrets{secret.NewSet(encodings)}
	}
	(*s)[0].Add(value, label)
}

// addField notes the value of a header or parameter whose name says that it is a credential.
func (s *secrets) addField(name, value string) {
	if !secret.Suggests(name) {
		return
	}
	// A password may have a space in it too, and all of that is secret.
	scheme, credential, hasSpace := strings.Cut(value, " ")
	isScheme := strings.EqualFold(scheme, "Bearer") || strings.HasSuffix(strings.ToLower(name), "authorization")
	if hasSpace && isScheme && !strings.Contains(scheme, "=") {
		value = credential
	}
	s.add(value, hidden)
}

// hide takes time in proportion to the text, whatever a server put in it.
func (s secrets) hide(text string) string {
	text = secret.Hide(secret.HideQuotedHeaders(text), s...)
	return secret.HideNamed(text, "${", "{{", placeholderStem)
}

// encodings lists the forms in which probe may send a value, or a server may echo it.
func encodings(value string) []string {
	inJSON := jsonEscape(value)
	return []string{
		value,
		url.QueryEscape(value), url.PathEscape(value), escapeIllegal(value),
		html.EscapeString(value),
		inJSON, strings.ReplaceAll(inJSON, "/", `\/`), unicodeEscapedHTML.Replace(inJSON), asciiEscaped(value),
		base64.StdEncoding.EncodeToString([]byte(value)), base64.RawURLEncoding.EncodeToString([]byte(value)),
	}
}

// asciiEscaped is JSON as Python and PHP write it by default.
func asciiEscaped(text string) string {
	var b strings.Builder
	for _, unit := range utf16.Encode([]rune(jsonEscape(text))) {
		if unit < utf8.RuneSelf {
			b.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&b, `\u%04x`, unit)
		}
	}
	return b.String()
}

var unicodeEscapedHTML = strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`)
