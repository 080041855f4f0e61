package transport

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/probe/probe/internal/lazyregexp"
)

// net/http reads an answer as strictly as a proxy must, and so refuses many that curl and browsers take. probe passes
// no answer on, so it reads them as those clients do.

// readResponseHead reads a status line and headers. The caller limits how much in gives.
func readResponseHead(in *bufio.Reader, req *http.Request) (*http.Response, error) {
	line, err := readStatusLine(in)
	if err != nil {
		return nil, err
	}
	res, ok := parseStatusLine(line)
	if !ok {
		// The wording is that of net/http, after which package secret hides what could be a header's value.
		return nil, fmt.Errorf("malformed HTTP response %q", line)
	}
	res.Request = req
	res.Header, err = readFields(in)
	if res.Header.Get("Pragma") == "no-cache" && res.Header["Cache-Control"] == nil {
		res.Header.Set("Cache-Control", "no-cache") // what HTTP/1.0 means by it
	}
	return res, err
}

// readStatusLine passes over empty lines, which are left over from the answer before.
func readStatusLine(in *bufio.Reader) (string, error) {
	for {
		line, err := appendLine(nil, in)
		text := string(bytes.TrimSpace(line))
		isOtherProtocol := errors.Is(err, io.ErrUnexpectedEOF) && text != "" && !strings.EqualFold(text[:1], "H")
		if isOtherProtocol {
			return text, nil
		}
		if err != nil || text != "" {
			return text, err
		}
	}
}

var statusLine = lazyregexp.New(`^(?i:HTTP)(/\d(?:\.\d)?)?[ \t]+([1-9]\d\d)(?:\D|$)`)

func parseStatusLine(line string) (*http.Response, bool) {
	const usual = "HTTP/1.1 200 OK"
	if line == usual {
		return &http.Response{Proto: "HTTP/1.1", StatusCode: http.StatusOK}, true
	}
	match := statusLine.FindStringSubmatch(line)
	if match == nil {
		return nil, false
	}
	status, _ := strconv.Atoi(match[2]) // the pattern has checked it
	return &http.Response{Proto: "HTTP" + match[1], StatusCode: status}, true
}

// errNoEmptyLine means that the connection ended after a whole line.
var errNoEmptyLine = fmt.Errorf("the headers do not end: %w", io.ErrUnexpectedEOF)

// readFields reads headers or trailers up to an empty line. It leaves out a line that has no colon.
func readFields(in *bufio.Reader) (http.Header, error) {
	block, err := readUnfolded(in)
	usual := min(strings.Count(block, "\n"), 32)
	header := make(http.Header, usual)
	spare := make([]string, usual) // one allocation for the first value of each name
	for line := range strings.SplitSeq(block, "\n") {
		name, value, hasColon := strings.Cut(line, ":")
		name = http.CanonicalHeaderKey(strings.Trim(name, " \t"))
		if !hasColon || name == "" {
			continue
		}
		values := header[name]
		if values == nil && len(spare) > 0 {
			values, spare = spare[:0:1], spare[1:]
		}
		header[name] = append(values, strings.Trim(value, " \t\r"))
	}
	return header, err
}

// readUnfolded returns lines that each start with a line feed. It joins an indented line to the one before.
func readUnfolded(in *bufio.Reader) (string, error) {
	block := make([]byte, 0, 512)
	line := make([]byte, 0, 128)
	for {
		var err error
		line, err = appendLine(line[:0], in)
		if errors.Is(err, io.EOF) {
			err = errNoEmptyLine
		}
		if err != nil || len(line) == 0 {
			return string(block), err
		}
		separator := byte('\n')
		if line[0] == ' ' || line[0] == '\t' {
			separator = ' '
		}
		block = append(append(block, separator), bytes.Trim(line, " \t")...)
	}
}

// appendLine adds a line, without its end, to the empty buffer. It returns io.EOF only between lines.
func appendLine(line []byte, in *bufio.Reader) ([]byte, error) {
	for {
		piece, err := in.ReadSlice('\n')
		line = append(line, piece...)
		switch {
		case err == nil:
			return bytes.TrimRight(line, "\r\n"), nil
		case errors.Is(err, io.EOF) && len(line) > 0:
			return line, io.ErrUnexpectedEOF
		case !errors.Is(err, bufio.ErrBufferFull):
			return line, err
		}
	}
}
