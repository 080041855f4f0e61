package draft

import (
	"crypto/rand"
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/probe/probe/internal/lazyregexp"
)

// Every string of a draft is literal text, except for the references in it. A reference is a word of letters and
// digits, so it comes unchanged through the parsing of a URL, a form, JSON or YAML. Its mark is drawn at random, so no
// input can hold one.
var (
	mark      = newMark()
	reference = lazyregexp.New(mark + `([evs])([0-9a-f]*)z`)
)

const (
	expressionKind = "e"
	variableKind   = "v"
	secretKind     = "s"
)

func newMark() string {
	var random [8]byte
	_, _ = rand.Read(random[:]) // never fails
	return "z" + hex.EncodeToString(random[:])
}

func refer(kind, content string) string {
	return mark + kind + hex.EncodeToString([]byte(content)) + "z"
}

// Variable stands for ${name}.
func Variable(name string) string { return refer(variableKind, name) }

// VariableOr stands for ${name:-fallback}. A fallback that may hold a secret, or that a config cannot have, is left out.
func (d *Draft) VariableOr(name, fallback string, notes *Notes) string {
	isSecret := fallback != "" && (IsSecretName(name) || hasToken(fallback) || d.VaultFor("").screenText(fallback) != fallback)
	u, _, _ := ParseURL(fallback) // anything but a URL has no host
	if isSecret || webhookHost.MatchString(u.Host()) || strings.ContainsAny(fallback, "${}") {
		notes.Notef("the default of %s is left out, since it may hold a secret or holds a variable; set %[1]s", name)
		return Variable(name)
	}
	return refer(variableKind, name+":-"+fallback)
}

// WithDefaults puts each variable's fallback in its place, for a value that must be known now.
func WithDefaults(text string) string {
	return replaceDefaults(text, func(_, fallback string) string { return fallback })
}

func withoutDefaults(text string) string {
	return replaceDefaults(text, func(name, _ string) string { return Variable(name) })
}

// replaceDefaults replaces each variable that has a fallback.
func replaceDefaults(text string, replace func(name, fallback string) string) string {
	if !HasReference(text) {
		return text
	}
	return reference.ReplaceAllStringFunc(text, func(found string) string {
		p := pieces(found)[1]
		if name, fallback, has := strings.Cut(p.content, ":-"); has && p.kind == variableKind {
			return replace(name, fallback)
		}
		return found
	})
}

// IsVariable reports whether the text is one variable and nothing else.
func IsVariable(text string) bool {
	all := pieces(text)
	return len(all) == 3 && all[0].content+all[2].content == "" && all[1].kind == variableKind
}

// Captured stands for {{ vars.name }}.
func Captured(name string) string { return refer(expressionKind, "vars."+name) }

// Template stands for {{ expression }}.
func Template(expression string) string { return refer(expressionKind, expression) }

// HasReference reports whether some of the text is only known later.
func HasReference(text string) bool { return strings.Contains(text, mark) }

// HasTemplate reports whether some of the text is only known during a run.
func HasTemplate(text string) bool { return strings.Contains(text, mark+expressionKind) }

// WithoutReferences puts a stand-in in the place of each reference.
func WithoutReferences(text, standIn string) string {
	if !HasReference(text) {
		return text
	}
	return reference.Compiled().ReplaceAllLiteralString(text, standIn)
}

// piece is literal text, which has no kind, or one reference.
type piece struct{ kind, content string }

func pieces(text string) []piece {
	var all []piece
	start := 0
	if HasReference(text) {
		for _, at := range reference.FindAllStringSubmatchIndex(text, -1) {
			content, _ := hex.DecodeString(text[at[4]:at[5]]) // refer wrote it
			all = append(all, piece{"", text[start:at[0]]}, piece{text[at[2]:at[3]], string(content)})
			start = at[1]
		}
	}
	return append(all, piece{"", text[start:]})
}

// MapLiterals changes the text between references.
func MapLiterals(text string, change func(string) string) string {
	var b strings.Builder
	for _, p := range pieces(text) {
		if p.kind == "" {
			b.WriteString(change(p.content))
		} else {
			b.WriteString(refer(p.kind, p.content))
		}
	}
	return b.String()
}

// Quote writes text as a CEL string.
func Quote(text string) string { return strconv.Quote(text) }

var identifier = lazyregexp.New(`^[A-Za-z_][A-Za-z0-9_]*$`)

var celWords = Set(`true false null in as break const continue else for function if import let loop
	package namespace return var void while`)

// IsIdentifier reports whether a name may follow a dot in CEL.
func IsIdentifier(name string) bool {
	return identifier.MatchString(name) && !celWords[name] && !HasReference(name)
}

// Member is the CEL that selects a key: .name or ["some name"].
func Member(key string) string {
	if IsIdentifier(key) {
		return "." + key
	}
	return "[" + Quote(key) + "]"
}

// Set holds the words of a text.
func Set(text string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(text) {
		set[word] = true
	}
	return set
}

// CaptureIn returns the CEL that the text stands for, if it is one template and nothing else.
func CaptureIn(text string) (string, bool) {
	all := pieces(text)
	if len(all) != 3 || all[0].content+all[2].content != "" || all[1].kind != expressionKind {
		return "", false
	}
	return all[1].content, true
}
