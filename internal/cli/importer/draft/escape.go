package draft

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/lazyregexp"
)

// verbatim writes a character as the default of a variable that nobody sets: what a variable inserts is never evaluated.
func verbatim(character string) string { return "${PROBE_UNSET:-" + character + "}" }

// frame opens an inserted value inside checks.Text.
const frame = "\uFDD0"

// plain writes text for a key that takes variables but no templates.
func (w *writer) plain(text string) string { return w.escape(text, "{{", "{") }

// template writes text for a key that takes both.
func (w *writer) template(text string) string { return w.escape(text, `{{ "{{" }}`, `{{ "{" }}`) }

// raw writes a raw body, in which a template's value would be quoted or escaped by the content type.
func (w *writer) raw(text string) string {
	return w.escape(text, verbatim("{")+verbatim("{"), verbatim("{"))
}

// escape writes the references, and keeps the loader from finding any in the literal text. braces is how to write {{,
// and brace how to write a { that a template follows.
func (w *writer) escape(text, braces, brace string) string {
	var out []byte
	// A $ just before ${ or {{ would be read as the start of $${ or ${.
	write := func(syntax string) {
		if strings.HasSuffix(string(out[max(0, len(out)-1):]), "$") {
			out = append(out[:len(out)-1], verbatim("$")...)
		}
		out = append(out, syntax...)
	}
	all := pieces(text)
	for i, p := range all {
		switch p.kind {
		case expressionKind:
			write("{{ " + w.plain(p.content) + " }}")
		case variableKind, secretKind:
			write("${" + w.variable(p) + "}")
		default:
			beforeTemplate := i+1 < len(all) && all[i+1].kind == expressionKind
			for rest := p.content; rest != ""; {
				switch {
				case strings.HasPrefix(rest, "{{") && braces != "{{":
					write(braces)
					rest = rest[2:]
				case rest == "{" && beforeTemplate:
					write(brace)
					rest = ""
				case strings.HasPrefix(rest, frame):
					write(verbatim(frame))
					rest = rest[len(frame):]
				case rest[0] == '{' && len(out) > 0 && out[len(out)-1] == '$':
					out = append(out, "${"...)
					rest = rest[1:]
				default:
					out = append(out, rest[0])
					rest = rest[1:]
				}
			}
		}
	}
	w.size += len(out)
	return string(out)
}

// url leaves no brace to be escaped: probe would percent-encode it anyway.
func (w *writer) url(text string) string {
	return w.template(MapLiterals(text, func(literal string) string {
		var b strings.Builder
		for _, c := range []byte(literal) {
			if c <= ' ' || c >= unicode.MaxASCII || c == '{' || c == '}' {
				b.WriteString("%" + strings.ToUpper(strconv.FormatInt(int64(c)|0x100, 16)[1:]))
			} else {
				b.WriteByte(c)
			}
		}
		return b.String()
	}))
}

var celString = lazyregexp.New(`"(?:\\.|[^"\\])*"`)

// expression hides secrets in the strings of CEL, which is where a variable may stand for one.
func (w *writer) expression(source string) string {
	return w.plain(celString.ReplaceAllStringFunc(source, func(quoted string) string {
		text, err := strconv.Unquote(quoted)
		if swept := w.sweep(text); err == nil && swept != text {
			return Quote(swept)
		}
		return quoted
	}))
}

// prose writes a note or a name, with an ellipsis for any secret.
func (w *writer) prose(text string, limit int) string {
	var b strings.Builder
	for _, p := range pieces(w.sweep(text)) {
		name, _, _ := strings.Cut(p.content, ":-")
		switch p.kind {
		case "":
			b.WriteString(replaceTokens(p.content, func(string) string { return "…" }))
		case variableKind:
			b.WriteString("$" + name)
		case expressionKind:
			b.WriteString("{" + WithoutReferences(strings.TrimPrefix(p.content, "vars."), "…") + "}")
		default:
			b.WriteString("…")
		}
	}
	return humanize.Line(humanize.Printable(b.String()), limit)
}
