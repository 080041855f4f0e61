package answer

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"unicode/utf8"
)

// Read takes in the whole body, and reports whether the transfer has ended. It decodes only afterwards, so that no
// decoder's memory depends on a server's pace.
func (a *Answer) Read(res *http.Response) (whole bool) {
	limit := a.Budget.MaxBody
	encoding := res.Header["Content-Encoding"]
	wireLimit := limit
	var spare int64 // for the decoded body
	if len(encoding) > 0 {
		wireLimit = encodedLimit(limit)
		spare = limit
	}
	wire, err := a.Receive(res.Body, wireLimit, res.ContentLength, spare)
	_, tooLarge := errors.AsType[TooLargeError](err)
	switch {
	case tooLarge || err == nil && int64(len(wire)) > wireLimit:
		a.Body = decodeHead(wire, encoding)
		a.Unusable = TooLargeError(limit)
		a.size = sizeOf(res.ContentLength, int(limit)+1)
	case err != nil:
		a.Body = decodeHead(wire, encoding)
		a.Unusable = err
		a.CutShort = true
		a.size = len(wire)
	default:
		whole = true
		a.endsWithConnection = res.Close && res.ContentLength < 0 && res.TransferEncoding == nil
		a.Body, a.Unusable = a.Decode(wire, encoding)
	}
	if a.Unusable == nil {
		a.Body = toUTF8(a.Body, res.Header.Get("Content-Type"))
		a.Trailer = res.Trailer
	}
	a.Budget.Body.Fit(int64(cap(a.Body)))
	return whole
}

// Skim takes the place of Read for a body that no expression reads. It keeps only the start, to quote from.
func (a *Answer) Skim(res *http.Response) (whole bool) {
	limit := a.Budget.MaxBody
	encoding := res.Header["Content-Encoding"]
	wire, err := readAtMost(res.Body, min(limit, BodyHead)+1, res.ContentLength)
	whole = err == nil && int64(len(wire)) <= min(limit, BodyHead)
	a.Body = decodeHead(wire, encoding)
	if !whole || len(a.Body) > BodyHead {
		a.Unusable = errBodyNotKept
	}
	if err == nil && !whole {
		var rest int64
		rest, err = io.CopyN(io.Discard, res.Body, limit+1-int64(len(wire)))
		a.size = len(wire) + int(rest)
		whole = err == io.EOF //nolint:errorlint // anything that wraps it is a broken transfer
	}
	if err != nil && !whole {
		a.Unusable = err
		a.CutShort = true
		return false
	}
	if a.Unusable != nil {
		a.Body = withoutLastRune(a.Body)
	}
	a.Body = toUTF8(a.Body, res.Header.Get("Content-Type"))
	a.Trailer = res.Trailer
	return whole
}

// withoutLastRune keeps UTF-8 that was cut in mid-character from passing for another encoding.
func withoutLastRune(text []byte) []byte {
	for end := len(text) - 1; end >= max(len(text)-utf8.UTFMax, 0); end-- {
		if utf8.RuneStart(text[end]) {
			return text[:end]
		}
	}
	return text
}

// TooLargeError is the max_body that a body has passed.
type TooLargeError int64

func (limit TooLargeError) Error() string {
	return fmt.Sprintf("the body is larger than max_body (%d bytes)", int64(limit))
}
