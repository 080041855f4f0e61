// Package textfile turns a file, as an editor or PowerShell saved it, into UTF-8 with plain line feeds.
package textfile

import (
	"bytes"
	"errors"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var errUnmarked = errors.New("this looks like UTF-16 without a byte order mark, or UTF-32; save it as UTF-8")

// FollowMark follows a byte order mark, and removes it. A file without one is left as it is.
func FollowMark(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text, err
}

// Decode is like [FollowMark], and also evens out the line ends. Text without a mark is taken as UTF-8. Bytes that are not valid
// there are kept, so that the caller can say where they stand.
func Decode(data []byte) ([]byte, error) {
	text, err := FollowMark(data)
	if err != nil {
		return nil, err
	}
	// In those encodings, a first character from ASCII has a zero byte.
	if bytes.IndexByte(text[:min(2, len(text))], 0) >= 0 {
		return nil, errUnmarked
	}
	if bytes.IndexByte(text, '\r') >= 0 {
		text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	return text, nil
}
