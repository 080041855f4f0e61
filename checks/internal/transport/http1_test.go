package transport

import (
	"bufio"
	"io"
	"math"
	"net/http"
	"strings"
	"testing"
)

// Whatever net/http reads to its end, probe must read as the same status and body.
func FuzzAnswerIsReadAsNetHTTPReadsIt(f *testing.F) {
	f.Add("HTTP/1.1 200 OK\r\nContent-Length: 2\r\nA: b\r\n c\r\n\r\nokay")
	f.Add("HTTP/1.1 500 No\r\nTransfer-Encoding: chunked\r\n\r\n2;a=b\r\nok\r\n0\r\nA: b\r\n\r\n")
	f.Add("HTTP/1.1 204\n\nok")
	f.Fuzz(func(t *testing.T, answer string) {
		req := &http.Request{Method: http.MethodGet}
		e := &http1Exchange{limited: io.LimitedReader{R: strings.NewReader(answer), N: math.MaxInt64}}
		e.in = bufio.NewReader(&e.limited)
		var got []byte
		res, err := readResponseHead(e.in, req)
		if err == nil {
			e.body, err = e.frameBody(res)
		}
		if err == nil && e.body != nil {
			got, err = io.ReadAll(e.body)
		}

		strict, strictErr := http.ReadResponse(bufio.NewReader(strings.NewReader(answer)), req)
		if strictErr != nil || strict.Proto != "HTTP/1.1" || strict.StatusCode < 200 || hasSpacedName(strict.Header) {
			return
		}
		want, strictErr := io.ReadAll(strict.Body)
		if strictErr == nil && (err != nil || res.StatusCode != strict.StatusCode || string(got) != string(want)) {
			t.Errorf("got %+v with %q and %v, want status %d with %q", res, got, err, strict.StatusCode, want)
		}
	})
}

// hasSpacedName finds a header such as "Content-Length : 2", which net/http ignores and browsers do not.
func hasSpacedName(header http.Header) bool {
	for name := range header {
		if strings.Contains(name, " ") {
			return true
		}
	}
	return false
}
