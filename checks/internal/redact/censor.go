package redact

import (
	"net/url"
	"strings"

	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/lazyregexp"
	"github.com/probe/probe/internal/secret"
)

// This file is for a server's text, which can hold secrets that nobody has named to probe.

// Censor is [Secrets.Hide], and also hides what has the shape of a secret.
func (s Secrets) Censor(text string) string { return Censor(text, s.Hide) }

// Quote makes a server's text one censored line of at most limit characters.
func (s Secrets) Quote(text string, limit int) string { return QuoteHidden(s.Hide(text), limit) }

// QuoteHidden is [Secrets.Quote] for a text whose known secrets are hidden already.
func QuoteHidden(text string, limit int) string {
	const searched = 4 << 10 // well past what is shown, since the first half of a secret may not have its shape
	noneKnown := Secrets(nil)
	return humanize.Line(noneKnown.Censor(humanize.Line(text, searched)), limit)
}

var escapedValue = lazyregexp.New(`(?:[\w.~+-]*%[[:xdigit:]]{2})+[\w.~+-]*`)

// Censor applies hideKnown, and then the rules that go by shape. These leave alone a value that is hidden already.
func Censor(text string, hideKnown func(string) string) string {
	hide := func(text string) string {
		return secret.HideByShape(secret.HideInTables(secret.HideInForms(hideKnown(text))))
	}
	text = hide(text)
	if !strings.Contains(text, "%3D") && !strings.Contains(text, "%3d") && !strings.Contains(text, "%25") {
		return text
	}
	// A parameter such as next holds a whole URL, whose own secrets are escaped once or twice more.
	return escapedValue.ReplaceAllStringFunc(text, func(escaped string) string {
		for decoded, depth := escaped, 0; depth < 2; depth++ {
			decoded, _ = url.QueryUnescape(decoded) // what is not a whole escape leaves nothing to look at
			if hide(decoded) != decoded {
				return Hidden
			}
		}
		return escaped
	})
}
