package kept

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"

	"github.com/probe/probe/checks/internal/answer"
	"github.com/probe/probe/internal/formats/outline"
	"github.com/probe/probe/internal/secret"
)

// searched is how much of a body is searched for secrets, for the sake of the start that is kept.
const searched = 2 * longestBody

// body is a body as it came, with its secrets.
type body struct {
	bytes       []byte
	size        int
	isWhole     bool
	contentType string
	// event is the data of the event that was judged, if the body is a stream.
	event        []byte
	mayHoldToken bool
	// from pays for the work on a large body.
	from *answer.Answer
}

// summary is what an answer says of its body.
type summary struct {
	start string
	size  int
	isCut bool
	outline.Outline
}

func (s summary) addTo(a *Answer) {
	a.Body, a.Size, a.Cut = s.start, s.size, s.isCut
	a.Title, a.Text, a.Error, a.Fields = s.Title, s.Text, s.Error, s.Fields
}

// summarize keeps up to longest bytes of the body's start.
func (c *censor) summarize(b body, longest int) summary {
	s := summary{size: b.size, isCut: !b.isWhole}
	if len(b.bytes) == 0 {
		return s
	}
	if !isText(b.bytes) {
		s.start = fmt.Sprintf("(%d bytes that are not text)", b.size)
		s.isCut = true
		return s
	}
	hide := c.hide
	if b.mayHoldToken {
		hide = func(text string) string { return secret.HideRandom(c.hide(text)) }
	}
	start, isWhole := c.upTo(b, searched)
	s.start = harmless(hide(string(start)))
	s.isCut = !isWhole || len(s.start) > longest
	s.start = strings.Clone(strings.ToValidUTF8(s.start[:min(len(s.start), longest)], ""))
	s.Outline = c.outlineOf(b, func(text string) string { return harmless(hide(text)) })
	return s
}

func isText(content []byte) bool {
	return strings.HasPrefix(http.DetectContentType(content), "text/") && bytes.IndexByte(content[:min(len(content), searched)], 0) < 0
}

func (c *censor) outlineOf(b body, hide func(string) string) outline.Outline {
	const memoryPerByte = 4
	if len(b.event) > 0 {
		return outline.Of("application/json", b.event, hide)
	}
	limit := len(b.bytes)
	if limit > answer.SmallBody && (!isStructured(b.bytes) || b.from.MakeRoom(memoryPerByte*limit) != nil) {
		limit = answer.BodyHead
	}
	content, isWhole := c.upTo(b, limit)
	if bytes.HasPrefix(bytes.TrimSpace(content), []byte("<")) {
		content = []byte(secret.HideInTables(string(content))) // the outline reads each cell apart from its name
	}
	read := outline.Of(b.contentType, content, hide)
	if !isWhole {
		read.Fields = nil // those that are lacking would pass for fields that went
	}
	return read
}

// isStructured is true of JSON and markup, of which an outline searches only small parts for secrets.
func isStructured(content []byte) bool {
	start := bytes.TrimSpace(content)
	return len(start) > 0 && bytes.ContainsAny(start[:1], "{[<")
}

// upTo returns at most limit bytes of the body. If that is not all of it, they do not end in a part of a secret.
func (c *censor) upTo(b body, limit int) (start []byte, isWhole bool) {
	if b.isWhole && len(b.bytes) <= limit {
		return b.bytes, true
	}
	text := string(b.bytes[:min(len(b.bytes), limit)])
	text = text[:c.known.WholeUpTo(text)]
	return b.bytes[:len(withoutLastWord(text))], false
}

// withoutLastWord drops what may be too little of a secret to be known by its shape, such as a URL that lacks its @.
func withoutLastWord(text string) string {
	const longestWord = 256 // more of a secret than that has its shape
	start := strings.LastIndexAny(text, " \t\r\n\"'<>{}[],") + 1
	if len(text)-start > longestWord {
		return text
	}
	return text[:start]
}
