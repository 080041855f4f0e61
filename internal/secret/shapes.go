package secret

import (
	"slices"
	"strings"

	"github.com/probe/probe/internal/lazyregexp"
)

// This file finds the secrets that nobody has named to probe, by how they look and where they stand.

var (
	formField  = lazyregexp.New(`(?is)<(?:input|meta)\b[^>]*(?:>|$)`)
	fieldValue = lazyregexp.New(`(?is)\b(value|content)\s*=\s*("[^"]*"?|'[^']*'?|[^\s>]+)`)

	urlLogin    = lazyregexp.New(`(:(?://|\\/\\/))([^\s/:@"'<>]*:[^\s/"'<>]*|[^\s/:@"'<>]{16,})@`)
	jwt         = lazyregexp.New(`eyJ[\w-]{8,}(?:\.[\w-]*)+`)
	portAndPath = lazyregexp.New(`^\d{2,5}/`)
	keyBlock    = lazyregexp.New(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*-----|$)`)
)

// keyPrefixes are how some well-known issuers begin their keys.
var keyPrefixes = []string{
	"sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_", "sk-", "ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-",
	"xoxb-", "xoxp-", "xapp-", "shpat_", "AKIA", "ASIA", "AIza", "SG.",
}

// HideInForms hides the tokens in a page's forms, whether or not a step captures them.
func HideInForms(text string) string {
	if !strings.Contains(text, "<") {
		return text
	}
	return formField.ReplaceAllStringFunc(text, func(tag string) string {
		if strings.HasSuffix(tag, ">") && !Suggests(fieldValue.ReplaceAllString(tag, "")) {
			return tag // one that was cut may have lost its name
		}
		return fieldValue.ReplaceAllString(tag, `$1="`+Hidden+`"`)
	})
}

// HideByShape hides what [HideNamed] does not: logins in URLs, JSON web tokens, private keys, well-known kinds of API
// key, and what follows the name of a secret in other syntaxes.
func HideByShape(text string) string {
	if strings.Contains(text, "@") {
		text = urlLogin.ReplaceAllString(text, "${1}"+Hidden+"@")
	}
	text = jwt.ReplaceAllString(text, Hidden)
	text = keyBlock.ReplaceAllString(text, Hidden)
	var spans []span
	for start, end := nextName(text, 0); start < len(text); start, end = nextName(text, end) {
		if word := strings.TrimRight(text[start:end], "."); isIssuedKey(word) || followsMention(text[:start], word) {
			spans = append(spans, span{start, start + len(word), Hidden})
		} else if found, isSecret := secretAfter(text, start, end); isSecret {
			spans = append(spans, found)
			end = max(end, found.end)
		}
	}
	return cover(text, spans)
}

func isIssuedKey(word string) bool {
	const shortest = 20
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(word, prefix) }
	if len(word) < shortest || !slices.ContainsFunc(keyPrefixes, hasPrefix) {
		return false
	}
	isCapitals := word == strings.ToUpper(word) && !strings.ContainsAny(word, "_-.")
	return isCapitals || isRandom(word)
}

var mention = lazyregexp.New(`(?i)(api.?key|token|secret|password) (provided|given|supplied|used|received|is|was):? ['"]?$`)

// followsMention finds the secret in "Invalid API key provided: …", where a word stands between it and its name.
func followsMention(before, word string) bool {
	const enough = 24
	return isRandom(word) && mention.MatchString(before[max(0, len(before)-enough):])
}

// secretAfter finds the secret, if any, that follows the name from start to end. A value is measured only once it is known
// to be a secret, which keeps the time linear.
func secretAfter(text string, start, end int) (found span, isSecret bool) {
	before, name := text[:start], text[start:end]
	value := strings.TrimLeft(text[end:], `"':=>\`+whiteSpace)
	at := len(text) - len(value)
	if at == end || value == "" || strings.HasPrefix(value, Hidden) || strings.HasPrefix(value, "${") {
		return span{}, false
	}
	found = span{start: at, end: at, label: Hidden}
	switch marks := withoutSpace(text[end:at]); {
	case marks == `":` && (value[0] == '{' || value[0] == '[') && Suggests(name):
		found.end += nestedLength(value)
		found.label = `"` + Hidden + `"`
	case strings.HasPrefix(marks, ">") && opensElement(before) && Suggests(name):
		found.end += elementLength(value)
	case isAssignment(marks) && IsCertain(name):
		found.end += lengthUpTo(value, `\"'`+"\n")
	case isTokenAfter(before, name, marks, value):
		found.end += lengthOfToken(value)
	}
	return found, found.end > at
}

func withoutSpace(marks string) string {
	if marks = strings.Trim(marks, whiteSpace); len(marks) <= 2 {
		return marks
	}
	return strings.Join(strings.Fields(marks), "")
}

// isTokenAfter is for where prose has such names too, as in "token expired". There, the value must look the part.
func isTokenAfter(before, name, marks, value string) bool {
	const enough = 64
	word := value[:lengthOfToken(value[:min(len(value), enough)])]
	switch {
	case !LooksRandom(word):
		return false
	case marks == ":" && portAndPath.MatchString(word): // as in https://auth.example.com:8443/login
		return false
	case marks == "" && strings.EqualFold(name, "bearer"):
		return true
	case marks == "":
		return isRandom(word) && (strings.EqualFold(name, "basic") || Suggests(name))
	case marks == "=" && IsOneTime(name):
		return isRandom(word) || startsParameter(before)
	}
	return Suggests(name)
}

// startsParameter tells ?code=a1b2c3 from the code=ECONNREFUSED_5432 of a log line.
func startsParameter(before string) bool {
	return before != "" && strings.ContainsAny(before[len(before)-1:], "?&;#")
}

// isAssignment takes the marks between a name and a quoted value, as in a script or in JSON within a JSON string.
func isAssignment(marks string) bool {
	sign := strings.Trim(marks, `\"'`)
	isQuoted := strings.HasSuffix(marks, `"`) || strings.HasSuffix(marks, `'`)
	return isQuoted && (sign == ":" || sign == "=" || sign == "=>") && marks != `":"`
}

// opensElement takes the text before a name, which may have a prefix, as in <ns:token>.
func opensElement(before string) bool {
	if prefixed, hasPrefix := strings.CutSuffix(before, ":"); hasPrefix {
		before = strings.TrimRightFunc(prefixed, func(r rune) bool { return r < 0x80 && isInName(byte(r)) })
	}
	return strings.HasSuffix(before, "<")
}

func elementLength(text string) int {
	if !strings.HasPrefix(text, "<![CDATA[") {
		return lengthUpTo(text, "<")
	}
	data, _, _ := strings.Cut(text, "]]>")
	return len(data)
}

func lengthUpTo(text, stops string) int {
	if end := strings.IndexAny(text, stops); end >= 0 {
		return end
	}
	return len(text)
}

// nestedLength measures a JSON object or array, or the rest of a text that was cut.
func nestedLength(text string) int {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i += 1 + quotedLength(text[i+1:])
		case '{', '[':
			depth++
		case '}', ']':
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}

func lengthOfToken(text string) int {
	end := 0
	for end < len(text) && (isInName(text[end]) || strings.IndexByte("+/=%~", text[end]) >= 0) {
		end++
	}
	return end
}

// LooksRandom reports whether a value could be a credential, and not only a plain word.
func LooksRandom(value string) bool {
	return len(value) >= 16 || len(value) >= 6 && strings.ContainsAny(value, "0123456789")
}

// isRandom is stricter: the word is long, and changes often between digits, small letters and capitals.
func isRandom(word string) bool {
	const shortest = 16
	changes := 0
	for i := 1; i < len(word); i++ {
		a, b := word[i-1], word[i]
		if isInWord(a) && isInWord(b) && a != '_' && b != '_' && isDigit(a) != isDigit(b) {
			changes += 2
		} else if isLower(a) && isUpper(b) {
			changes++
			if i+1 == len(word) || !isLower(word[i+1]) {
				changes++ // no word in camel case goes on like this
			}
		}
	}
	return len(word) >= shortest && changes >= 4 && 6*changes >= min(len(word), 48)
}

// HideRandom hides every long, random word. It is for the answer to a login, which can give its token any name, or none.
func HideRandom(text string) string { return cover(text, randomSpans(text)) }

// RandomWords lists what [HideRandom] hides.
func RandomWords(text string) (words []string) {
	for _, s := range randomSpans(text) {
		words = append(words, text[s.start:s.end])
	}
	return words
}

func randomSpans(text string) (spans []span) {
	for at := 0; at < len(text); at++ {
		length := lengthOfToken(text[at:])
		if isRandom(text[at : at+length]) {
			spans = append(spans, span{at, at + length, Hidden})
		}
		at += length
	}
	return spans
}
