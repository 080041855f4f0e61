package answer

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"errors"
	"io"
	"strings"
)

// flushMark ends compressed data that was flushed.
var flushMark = []byte{0, 0, 0xff, 0xff}

// endsUntidily reports whether a decoder gave all of a body, size bytes, and failed only on what should follow it: the
// checksum is missing, other bytes trail it, or the server flushed its compressor and never closed it. A wrong checksum,
// or data that stops in the middle, is a broken body.
func (a *Answer) endsUntidily(wire []byte, encoding []string, size int, err error) bool {
	if len(encoding) != 1 || !errors.Is(err, io.ErrUnexpectedEOF) && !errors.Is(err, gzip.ErrHeader) {
		return false
	}
	data := bytes.NewReader(wire)
	switch strings.ToLower(encoding[0]) {
	case "gzip", "x-gzip":
		if _, err := gzip.NewReader(data); err != nil { // this passes over the header
			return false
		}
	case "deflate":
		if hasZlibHeader(wire) {
			data.Reset(wire[2:])
		}
	default:
		return false
	}
	// A server that dies in the middle of a page has just flushed too, so only the framing can tell the two apart.
	if errors.Is(err, gzip.ErrHeader) || bytes.HasSuffix(wire, flushMark) && !a.endsWithConnection {
		return true
	}
	inflated, err := io.CopyN(io.Discard, flate.NewReader(data), int64(size)+1)
	return errors.Is(err, io.EOF) && inflated == int64(size)
}
