package answer

import (
	"bytes"
	"mime"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"

	"github.com/probe/probe/internal/lazyregexp"
)

var xmlDeclaration = lazyregexp.New(`^<\?xml[^>]*\bencoding=["']([\w.-]+)`)

// toUTF8 decodes a body by its byte order mark, its Content-Type, or the declaration in a page or XML document.
func toUTF8(body []byte, contentType string) []byte {
	// Servers often call UTF-8 something else, while nothing else reads as UTF-8 by chance: only UTF-16, with its
	// zeros, and ISO-2022, with its escapes.
	if utf8.Valid(body) && bytes.IndexByte(body, 0) < 0 && bytes.IndexByte(body, 0x1b) < 0 {
		return bytes.TrimPrefix(body, []byte("\uFEFF"))
	}
	mediaType, _, _ := mime.ParseMediaType(contentType)
	var from encoding.Encoding
	found, _, certain := charset.DetermineEncoding(body, contentType)
	if certain || strings.Contains(mediaType, "html") {
		from = found
	} else if declared := xmlDeclaration.Compiled().FindSubmatch(body); declared != nil {
		from, _ = charset.Lookup(string(declared[1]))
	}
	if from == nil {
		return body
	}
	decoded, _ := from.NewDecoder().Bytes(body) // it replaces what it cannot read
	return bytes.TrimPrefix(decoded, []byte("\uFEFF"))
}
