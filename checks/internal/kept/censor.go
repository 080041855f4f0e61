package kept

import (
	"net/http"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/probe/probe/checks/internal/answer"
	"github.com/probe/probe/checks/internal/redact"
	"github.com/probe/probe/internal/lazyregexp"
	"github.com/probe/probe/internal/secret"
)

// censor hides the secrets in the parts of one answer.
type censor struct {
	known     *secret.Hider
	isOfLogin bool
}

// newCensor adds the answer's own secrets to the known ones, since one part may repeat what another names.
func newCensor(known redact.Secrets, header http.Header, b body) *censor {
	const mostLearnt = 24
	var own redact.Secrets
	start := b.bytes[:min(len(b.bytes), searched)]
	found := slices.Concat(secretsInHeader(header), secretsInBody(start))
	if b.mayHoldToken {
		found = append(found, secret.RandomWords(string(start))...)
	}
	for _, value := range found[:min(len(found), mostLearnt)] {
		own.Add(value, redact.Hidden)
	}
	return &censor{known: secret.NewHider(answer.SmallBody, slices.Concat(known, own)...)}
}

func secretsInHeader(header http.Header) (found []string) {
	for name, values := range header {
		if !isSecretHeader(name) {
			continue
		}
		for _, value := range values {
			if name == "Set-Cookie" {
				pair, _, _ := strings.Cut(value, ";")
				_, value, _ = strings.Cut(pair, "=")
			}
			if isToken(value) {
				found = append(found, value)
			}
		}
	}
	slices.Sort(found)
	return found
}

var longMember = lazyregexp.New(`"([\w.-]{1,64})"\s*:\s*"([^"\\\s]{8,})"`)

func secretsInBody(start []byte) (found []string) {
	for _, member := range longMember.Compiled().FindAllSubmatch(start, -1) {
		if value := string(member[2]); isToken(value) && secret.IsName(string(member[1])) {
			found = append(found, value)
		}
	}
	return found
}

// isToken passes over words such as TOKEN_HAS_EXPIRED, which would otherwise be hidden wherever they stand.
func isToken(value string) bool {
	return len(value) >= 8 && len(value) <= longestHeader && strings.ContainsAny(value, "0123456789") && !strings.Contains(value, " ")
}

func (c *censor) hide(text string) string { return redact.Censor(text, c.hideKnown) }

// hideLink is for a URL that a server chose. That of a login can have a token anywhere.
func (c *censor) hideLink(text string) string {
	if !c.isOfLogin {
		return c.hide(text)
	}
	return linkPart.ReplaceAllStringFunc(c.hide(text), func(part string) string {
		if strings.HasPrefix(part, "//") {
			return part // the host says who answered
		}
		return secret.HideRandom(part)
	})
}

var linkPart = lazyregexp.New(`//[^/?#]*|[^/?#&=]+`)

// hideKnown is [redact.Secrets.Hide], made quick for the many parts of an answer.
func (c *censor) hideKnown(text string) string {
	return secret.HideNamed(c.known.Hide(secret.HideQuotedHeaders(text)), "${", "{{")
}

// harmless keeps a server's text from steering a terminal, or from turning the text around it backwards.
func harmless(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return utf8.RuneError
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}
