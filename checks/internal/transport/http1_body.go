package transport

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"
)

var onlyChunked = []string{"chunked"}

// frameBody finds where the answer's body ends, and returns its reader, or nil if it has none. It sets res.Close unless
// that end is beyond doubt, so that no byte of this answer can pass for a part of the next.
func (e *http1Exchange) frameBody(res *http.Response) (io.Reader, error) {
	connection := res.Header["Connection"]
	isKept := res.Proto == "HTTP/1.1" || httpguts.HeaderValuesContainsToken(connection, "keep-alive")
	res.Close = res.Close || !isKept || httpguts.HeaderValuesContainsToken(connection, "close")
	isChunked := takeTransferEncoding(res)
	length, err := contentLength(res)
	hasNoBody := res.StatusCode < http.StatusOK || res.StatusCode == http.StatusNoContent || res.StatusCode == http.StatusNotModified
	res.ContentLength = -1
	switch {
	case res.Request.Method == http.MethodHead:
		return nil, nil
	case hasNoBody:
		res.Close = res.Close || isChunked || length > 0 || err != nil
		return nil, nil
	case isChunked:
		res.Close = res.Close || length >= 0 || err != nil
		res.TransferEncoding = onlyChunked
		delete(res.Header, "Content-Length")
		return &chunkedBody{in: e.in, limited: &e.limited, res: res}, nil
	case err != nil:
		return nil, err
	case length < 0:
		res.Close = true
		return e.in, nil
	case length == 0:
		return nil, nil
	}
	res.ContentLength = length
	return &sizedBody{in: e.in, left: length}, nil
}

// takeTransferEncoding reports whether the body comes in chunks. It leaves any compression to be undone with the content's.
func takeTransferEncoding(res *http.Response) (isChunked bool) {
	lines := res.Header["Transfer-Encoding"]
	if lines == nil {
		return false
	}
	delete(res.Header, "Transfer-Encoding")
	codings := strings.ToLower(strings.Join(lines, ","))
	res.Close = res.Close || codings != "chunked" || res.Proto != "HTTP/1.1"
	for coding := range strings.SplitSeq(codings, ",") {
		switch coding = strings.TrimSpace(coding); coding {
		case "chunked":
			isChunked = true
		case "gzip", "x-gzip", "deflate":
			res.Header.Add("Content-Encoding", coding)
		}
	}
	return isChunked
}

// contentLength is -1 if the answer gives none. It reads the number at the start of each value.
func contentLength(res *http.Response) (int64, error) {
	lines := res.Header["Content-Length"]
	length := int64(-1)
	for _, line := range lines {
		for value := range strings.SplitSeq(line, ",") {
			value = strings.TrimLeft(value, " \t+")
			rest := strings.TrimLeft(value, "0123456789")
			number, err := strconv.ParseInt(value[:len(value)-len(rest)], 10, 64)
			if err != nil {
				delete(res.Header, "Content-Length")
				return -1, errors.New("the Content-Length is not a number of bytes")
			}
			if length >= 0 && number != length {
				delete(res.Header, "Content-Length")
				return -1, errors.New("the answer has two Content-Length headers that differ")
			}
			length = number
			res.Close = res.Close || rest != ""
		}
	}
	if length >= 0 {
		res.Header["Content-Length"] = append(lines[:0], strconv.FormatInt(length, 10))
	}
	return length, nil
}

// sizedBody is a body whose length was announced.
type sizedBody struct {
	in   *bufio.Reader
	left int64
}

func (b *sizedBody) Read(p []byte) (int, error) {
	if b.left == 0 {
		return 0, io.EOF
	}
	n, err := b.in.Read(p[:min(int64(len(p)), b.left)])
	b.left -= int64(n)
	if b.left == 0 {
		return n, io.EOF
	}
	return n, tooEarly(err)
}

// tooEarly is for a read that the connection must not end in.
func tooEarly(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

var errBadChunk = errors.New("malformed chunked encoding")

// chunkedBody is a body that comes in chunks. It gives the answer its trailers at the end.
type chunkedBody struct {
	in      *bufio.Reader
	limited *io.LimitedReader // what in reads from
	res     *http.Response
	left    int64 // of the current chunk
	begun   bool
	err     error
}

func (b *chunkedBody) Read(p []byte) (int, error) {
	if b.err == nil && b.left == 0 {
		b.err = b.nextChunk()
	}
	if b.err != nil {
		return 0, b.err
	}
	n, err := b.in.Read(p[:min(int64(len(p)), b.left)])
	b.left -= int64(n)
	b.err = tooEarly(err)
	return n, b.err
}

// nextChunk returns io.EOF after the last.
func (b *chunkedBody) nextChunk() error {
	if b.begun {
		rest, err := b.line()
		if err != nil {
			return err
		}
		if len(rest) > 0 {
			return errBadChunk
		}
	}
	b.begun = true
	line, err := b.line()
	if err != nil {
		return err
	}
	digits, _, _ := bytes.Cut(line, []byte(";"))
	size, err := strconv.ParseUint(string(bytes.TrimSpace(digits)), 16, 63)
	if err != nil {
		return errBadChunk
	}
	if size == 0 {
		return b.readTrailers()
	}
	b.left = int64(size)
	return nil
}

func (b *chunkedBody) line() ([]byte, error) {
	line, err := b.in.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		return nil, errBadChunk
	}
	return bytes.TrimSpace(line), tooEarly(err)
}

func (b *chunkedBody) readTrailers() error {
	if end, _ := b.in.Peek(1); len(end) == 1 && end[0] == '\r' {
		_, err := b.line()
		if err == nil {
			return io.EOF
		}
		return err
	}
	b.limited.N = largestHeader
	trailers, err := readFields(b.in)
	b.limited.N = math.MaxInt64
	if err != nil {
		return err
	}
	b.res.Trailer = trailers
	return io.EOF
}
