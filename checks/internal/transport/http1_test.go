package transport

import (
	"bufio"
	"io"
	"math"
	"net"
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

func TestAnswerIsReadWithoutASpareBuffer(t *testing.T) {
	const whole = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
	for name, c := range map[string]struct {
		answer, want string
		isSpent      bool
	}{
		"whole":         {whole, "ok", false},
		"more after it": {whole + "HTTP/1.1 408", "ok", true},
		"nothing":       {"", "EOF", true},
		"one byte":      {"H", "unexpected EOF", true},
		"endless head":  {"HTTP/1.1 200 OK\r\nA: " + strings.Repeat("a", largestHeader), "the headers are larger than 256 KiB", true},
	} {
		t.Run(name, func(t *testing.T) {
			for spare := http1Readers.Get(); spare != nil; {
				spare = http1Readers.Get()
			}
			client, server := net.Pipe()
			defer func() { _ = client.Close() }()
			go func() {
				defer func() { _ = server.Close() }()
				if _, err := http.ReadRequest(bufio.NewReader(server)); err == nil {
					_, _ = io.WriteString(server, c.answer)
				}
			}()
			conn := &connection{Conn: client}
			req, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://shop.test/", nil)
			var got []byte
			res, err := conn.roundTripHTTP1(req, true)
			if err == nil {
				got, err = io.ReadAll(res.Body)
				_ = res.Body.Close()
			}
			if err != nil {
				got = []byte(err.Error())
			}
			if string(got) != c.want || conn.spent != c.isSpent {
				t.Errorf("got %q, and spent is %t; want %q and %t", got, conn.spent, c.want, c.isSpent)
			}
		})
	}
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
