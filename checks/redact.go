package checks

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	hidden = "[hidden]"
	// Hiding anything shorter would blank ordinary words and numbers.
	shortestSecret = 4
	secretWords    = `passw|passphrase|pwd|secret|token|credential|authoriz|cookie|session|csrf|xsrf|jwt|signature|bearer|api[_.-]?key|(?:access|private)[_.-]?key`
)

var (
	secretName = regexp.MustCompile(`(?i)` + secretWords + `|(^|[^a-z])(key|pass|pw|auth|sig|sid|pin|otp|totp)($|[^a-z])`)
	// namedValue finds "name": "value", "name": 123 and name=value in text that probe knows nothing else about.
	namedValue = regexp.MustCompile(`([\w.-]+)(?:("\s*:\s*")((?:\\.|[^"\\])+)|("\s*:\s*)(-?\d[\d.]*)|(=)([^"&\s=][^"&\s]*))`)
	plainURL   = regexp.MustCompile(`^(?i)((?:http|ws)s?://[^@\s]+|[a-z0-9.-]+:\d+)$`)
)

// isSecret treats an inserted value as a secret unless it is plainly not one: a URL, a number or a flag.
func (f fragment) isSecret() bool {
	if !f.inserted || f.name == "" || f.text == "" {
		return false
	}
	if secretName.MatchString(f.name) {
		return true
	}
	_, notNumber := strconv.ParseFloat(f.text, 64)
	harmless := len(f.text) < shortestSecret || notNumber == nil || f.text == "true" || f.text == "false" ||
		plainURL.MatchString(f.text) && !strings.Contains(f.text, "?")
	return !harmless
}

type secret struct{ value, label string }

// secrets hides known values, in the encodings in which a server may echo them.
type secrets []secret

func (s *secrets) add(value, label string) {
	if trimmed := strings.TrimSpace(value); trimmed != value {
		s.add(trimmed, label) // as a header carries it
	}
	if len(value) >= shortestSecret && !strings.Contains(value, placeholderStem) && !slices.ContainsFunc(*s, func(k secret) bool { return k.value == value }) {
		*s = append(*s, secret{value, label})
	}
}

// addField notes the value of a header or parameter whose name says that it is a credential.
func (s *secrets) addField(name, value string) {
	if !secretName.MatchString(name) {
		return
	}
	// A password may have a space in it too, and all of that is secret.
	scheme, credential, ok := strings.Cut(value, " ")
	if ok && !strings.Contains(scheme, "=") && (strings.EqualFold(scheme, "Bearer") || strings.HasSuffix(strings.ToLower(name), "authorization")) {
		value = credential
	}
	s.add(value, hidden)
}

func (s secrets) hide(text string) string {
	var forms []secret
	for _, k := range s {
		raw := []byte(k.value)
		for _, form := range []string{
			k.value, url.QueryEscape(k.value), url.PathEscape(k.value), escapeIllegal(k.value), html.EscapeString(k.value), jsonEscape(k.value),
			strings.ReplaceAll(jsonEscape(k.value), "/", `\/`), unicodeEscapedHTML.Replace(jsonEscape(k.value)),
			asciiEscaped(k.value), base64.StdEncoding.EncodeToString(raw), base64.RawURLEncoding.EncodeToString(raw),
		} {
			if strings.Contains(text, form) {
				forms = append(forms, secret{form, k.label})
			}
		}
	}
	// Longest first, so that a secret inside another does not leave the rest of that one showing.
	slices.SortStableFunc(forms, func(a, b secret) int { return cmp.Compare(len(b.value), len(a.value)) })
	pairs := make([]string, 0, 2*len(forms))
	for _, f := range forms {
		pairs = append(pairs, f.value, f.label)
	}
	text = strings.NewReplacer(pairs...).Replace(text)
	return hideNamedValues(text)
}

func hideNamedValues(text string) string {
	return namedValue.ReplaceAllStringFunc(text, func(match string) string {
		m := namedValue.FindStringSubmatch(match)
		name, value := m[1]+m[2]+m[4]+m[6], m[3]+m[5]+m[7]
		if secretName.MatchString(m[1]) && !strings.HasPrefix(value, "${") && !strings.HasPrefix(value, "{{") && !strings.HasPrefix(value, placeholderStem) {
			return name + hidden
		}
		return name + hideNamedValues(value) // it may be a URL with a query
	})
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

// oneLine makes a server's text fit for a terminal or a message: valid, on one line and at most limit characters.
func oneLine(text string, limit int) string {
	text = strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, "\uFFFD"), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r)
	}), " ")
	if utf8.RuneCountInString(text) <= limit {
		return text
	}
	return string([]rune(text)[:limit-1]) + "…"
}
