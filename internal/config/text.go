package config

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/formats/textfile"
	"github.com/probe/probe/internal/lazyregexp"
)

// startsWith reports whether the value, as it was typed, starts with exactly one c.
func (v value) startsWith(c byte) bool {
	const farthest = 500 // a whole config on one line is JSON, and must not take quadratic time
	line := v.file.line(v.node.Line)
	if v.node.Column > farthest {
		return false
	}
	for range v.node.Column - 1 {
		_, size := utf8.DecodeRune(line)
		line = line[size:]
	}
	return len(line) > 0 && line[0] == c && (len(line) == 1 || line[1] != c)
}

// raw returns the text as typed, before substitution.
func (v value) raw() (string, bool) {
	switch {
	case !v.present() || v.isUnquotedTemplate():
	case v.isUnquotedExpression():
		v.spoilf(`an expression with ": " in it must be in quotes`)
	case v.node.Kind != yaml.ScalarNode:
		v.spoilf("%s must be a single value, not %s; if that is meant as text, put it in quotes", v.key, v.kind())
	case v.startsWith('!'):
		// YAML would take the ! for a tag and drop it, turning a condition into its opposite.
		v.spoilf("a value that starts with ! must be in quotes")
	case v.isNull():
		v.spoilf(`%s has no value; for an empty one write "", and put one that starts with # in quotes`, v.key)
	case v.node.Style == 0 && strings.HasPrefix(v.node.Value, "“") && strings.HasSuffix(v.node.Value, "”"),
		v.node.Style == 0 && strings.HasPrefix(v.node.Value, "‘") && strings.HasSuffix(v.node.Value, "’"):
		v.spoilf(`use straight quotes (") instead of curly ones`)
	default:
		return v.node.Value, true
	}
	return "", false
}

// isUnquotedExpression reports an expression with ": " in it, which YAML reads as a mapping with one key.
func (v value) isUnquotedExpression() bool {
	isBlockOfOne := v.isMapping() && v.node.Style&yaml.FlowStyle == 0 && len(v.node.Content) == 2
	return isBlockOfOne && (v.key == "expect" || v.key == "until")
}

var substitution = lazyregexp.New(`\$\$\{|\$\{(?:([A-Za-z_][A-Za-z0-9_]*)(:-[^}]*)?|file:([^}]+)|` + referencePattern + `)\}`)

// foreignReference is how other tools name a capture or a variable.
var foreignReference = lazyregexp.New(`(^|[^$])\$\{(vars|env|secrets)[.:]([\w.]+)\}`)

// substitute replaces ${…} once, passing each replacement through insert with the name that it came from.
func (v value) substitute(insert func(name, text string) string) string {
	v.replaced = 0
	inserted := 0
	text := v.expand(asTyped, func(name, text string) string {
		inserted += len(text)
		if inserted > largestText || v.isOvergrown(len(text)) {
			v.replaced = mostReplacements // which ends the expansion
			return ""
		}
		return insert(name, text)
	})
	if inserted > largestText {
		v.spoilf("what the ${…} in this value stand for is larger than %d MiB in all", largestText>>20)
		return ""
	}
	if v.replaced > mostReplacements {
		v.spoilf("this value has more than %d ${…} in it, counting those in what they stand for", mostReplacements)
		return ""
	}
	return text
}

const mostReplacements = 1000

func asTyped(text string) string { return text }

// expand is substitute, but passes what was typed through keep.
func (v value) expand(keep func(typed string) string, insert func(name, text string) string) string {
	typed, ok := v.raw()
	if !strings.Contains(typed, "${") {
		v.noteTypedSecret(typed)
		return keep(typed)
	}
	if m := foreignReference.FindStringSubmatch(typed); m != nil {
		meant := "${" + m[3] + "}"
		if m[2] == "vars" {
			meant = "{{ vars." + m[3] + " }}"
		}
		v.spoilf("${%s.%s} would be sent as it stands; write %s, or start it with $${ if it is text", m[2], m[3], meant)
	}
	var out strings.Builder
	pattern := substitution
	if v.tenant != nil {
		pattern = resourceSubstitution
	}
	for where := pattern.FindStringIndex(typed); where != nil; where = pattern.FindStringIndex(typed) {
		v.replaced++
		if v.replaced > mostReplacements {
			return ""
		}
		m := pattern.FindStringSubmatch(typed[where[0]:where[1]])
		text := keep("${") // for $${
		found := true
		switch {
		case m[1] != "":
			text, found = v.variable(m[1], m[2], insert)
		case m[3] != "":
			text, found = v.secretFile(m[3])
			v.noteSecret("file:"+m[3], text)
			text = insert("file:"+m[3], text)
		case m[4] != "":
			text, found = v.refer(m[4], m[5], m[6], insert)
		case v.tenant != nil && m[7] != "":
			text, found = v.readSecret(m[7])
			text = insert(m[7], text)
		}
		if where[0] > 0 {
			out.WriteString(keep(typed[:where[0]]))
		}
		out.WriteString(text)
		typed = typed[where[1]:]
		ok = ok && found
	}
	if typed != "" {
		out.WriteString(keep(typed))
	}
	if !ok {
		v.spoiled[v.node] = true
	}
	return out.String()
}

func (v value) variable(name, fallback string, insert func(name, text string) string) (string, bool) {
	if v.tenant != nil {
		v.problemf("a resource cannot read probe's environment; in place of ${%s}, write ${secret:NAME/KEY}, or $${ for text", name)
		return "", false
	}
	text, set := v.lookUpEnv(name)
	if text == "" && fallback != "" {
		return insert("", fallback[len(":-"):]), true
	}
	if !set {
		v.lacksSecret = true
		v.problemf("the environment variable %s is not set; set it, or give a default with ${%s:-value}", name, name)
	}
	v.noteSecret(name, text)
	return insert(name, text), set
}

func (v value) secretFile(path string) (string, bool) {
	data, err := v.include(path)
	if err == nil {
		data, err = textfile.FollowMark(data)
	}
	if err != nil {
		v.lacksSecret = v.lacksSecret || v.tenant == nil
		v.problemf("cannot read ${file:%s}: %v", path, err)
	}
	return strings.TrimRight(string(data), "\r\n"), err == nil
}

// text is the value after substitution, or "" if it is absent or wrong.
func (v value) text() string {
	return v.substitute(func(name, text string) string {
		if v.wouldShowSecret(name) {
			return ""
		}
		return text
	})
}

// template keeps what is substituted apart from what was typed, so that only the latter is evaluated.
func (v value) template() checks.Text {
	return checks.Text(v.substitute(func(name, text string) string { return string(checks.Insert(name, text)) }))
}

// name is printable text that is not blank.
func (v value) name() string {
	const longest = 200
	name := strings.TrimSpace(v.text())
	switch {
	case !v.present():
	case name == "":
		v.spoilf("%s is empty", v.key)
	case strings.ContainsFunc(name, unicode.IsControl) || !utf8.ValidString(name):
		v.spoilf("%s must be printable text on one line", v.key)
	case utf8.RuneCountInString(name) > longest:
		v.spoilf("%s is longer than %d characters", v.key, longest)
	default:
		return name
	}
	return ""
}

// secret is a token, without the white space that copying and mounting add.
func (v value) secret() string {
	secret := strings.TrimSpace(v.text())
	if v.present() && (secret == "" || strings.ContainsFunc(secret, unicode.IsControl)) {
		v.spoilf("%s is empty, or holds a line break", v.key)
	}
	return secret
}

func (v value) fields() []checks.Field {
	var fields []checks.Field
	for _, e := range v.entries() {
		fields = append(fields, checks.Field{Name: e.key, Value: e.template()})
	}
	return fields
}

// parameters is like fields, but a list repeats its name.
func (v value) parameters() []checks.Field {
	var fields []checks.Field
	for _, e := range v.entries() {
		for _, item := range e.list() {
			fields = append(fields, checks.Field{Name: e.key, Value: item.template()})
		}
	}
	return fields
}

func each[T any](v value, read func(value) T) []T {
	var all []T
	for _, item := range v.list() {
		all = append(all, read(item))
	}
	return all
}
