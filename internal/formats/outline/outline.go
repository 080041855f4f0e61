// Package outline reads what matters for a diagnosis out of the whole of a body.
//
// Its time is linear in the body, and what it keeps is bounded. It reads as far as it can in a body that is cut or broken.
package outline

import (
	"bytes"
	"net/http"
	"strings"

	"github.com/probe/probe/internal/humanize"
)

// The limits of an Outline's texts, in characters.
const (
	longestTitle = 160
	longestText  = 1000
	longestError = 400
)

// Outline is a bounded summary of a body.
type Outline struct {
	// Title is that of an HTML page, and Text the start of what a reader of the page sees, with a line for each block.
	Title, Text string
	// Error is the server's own words for what went wrong. It is empty unless the body itself shows that something did,
	// and the words say more than a status would.
	Error string
	// Fields has the type of each field of a JSON body, by its path.
	Fields map[string]string
}

// Of reads a body that has been decoded to UTF-8. hide removes the secrets from a text, and is applied before a text is cut.
func Of(contentType string, body []byte, hide func(string) string) Outline {
	return reader{hide: hide}.read(contentType, body)
}

// Complaint is like the Error of [Of], for a body that came with an error status and holds no secrets.
// It also takes words that could be harmless in another answer, such as those of a field named message.
func Complaint(contentType, body string) string {
	r := reader{failed: true, hide: func(text string) string { return text }}
	return r.read(contentType, []byte(body)).Error
}

// Reason returns the first line of a page's Text that gives a reason, for a page that is known to be an error.
func Reason(text string) string { return tellingSentences(strings.Split(text, "\n")) }

type reader struct {
	// failed says that the answer is known to be an error.
	failed bool
	hide   func(string) string
}

// read goes by the body's first byte before its declared type, since error handlers often declare the wrong one.
func (r reader) read(contentType string, body []byte) Outline {
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\uFEFF")))
	if len(body) == 0 {
		return Outline{}
	}
	contentType = strings.ToLower(contentType)
	sniffed := http.DetectContentType(body)
	isHTML := strings.Contains(contentType, "html") || strings.Contains(sniffed, "html")
	var o Outline
	switch root := jsonTree(body); {
	case root != nil:
		o = Outline{Fields: r.fields(root), Error: r.errorInTree(root)}
	case !strings.HasPrefix(sniffed, "text/"):
	case body[0] == '<' && !isHTML, bytes.HasPrefix(body, []byte("<?xml")) && !hasHTMLRoot(body):
		o.Error = r.errorInTree(xmlTree(body))
	case isHTML && bytes.IndexByte(body, '<') >= 0:
		o = r.page(body)
	default:
		o.Error = r.errorInText(body)
	}
	o.Error = humanize.Line(o.Error, longestError)
	return o
}

func hasHTMLRoot(body []byte) bool {
	return bytes.Contains(body[:min(len(body), 512)], []byte("<html"))
}
