package checks

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"net/textproto"
	"strings"
	"sync/atomic"
	"testing"
)

// serveRaw answers each request on a connection with the same bytes.
func serveRaw(t *testing.T, answer string, hangUp bool) Text {
	return Text("http://" + listen(t, func(conn net.Conn) {
		for in := bufio.NewReader(conn); ; {
			if _, err := http.ReadRequest(in); err != nil {
				return
			}
			_, _ = io.WriteString(conn, answer)
			if hangUp {
				return
			}
		}
	}))
}

func TestEveryFramingOfAnAnswerIsReadTwiceOver(t *testing.T) {
	for name, c := range map[string]struct {
		answer string
		hangUp bool
	}{
		"length":            {"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok", false},
		"chunks":            {"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\no\r\n1\r\nk\r\n0\r\nA: b\r\n\r\n", false},
		"until close":       {"HTTP/1.0 200 OK\r\n\r\nok", true},
		"unannounced close": {"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok", true},
		"early hints": {
			"HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok",
			false,
		},
		"more than it said": {"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nokHTTP/1.1 500 No\r\n\r\n", false},
	} {
		t.Run(name, func(t *testing.T) {
			step := Step{URL: serveRaw(t, c.answer, c.hangUp), Expect: []Text{`body == "ok"`}}
			wantPass(t, runSteps(t, step, step))
		})
	}
}

func TestAnswersThatAreNotHTTPFailClearly(t *testing.T) {
	wantFailure(t, runSteps(t, Step{URL: serveRaw(t, "SSH-2.0-OpenSSH\r\n", true)}), ClassConnection, "malformed HTTP")
	wantFailure(t, runSteps(t, Step{URL: serveRaw(t, "HTTP/1.1 200 OK\r\nA: "+strings.Repeat("a", 300<<10), false)}),
		ClassConnection, "headers are larger than 256 KiB")
	wantFailure(t, runSteps(t, Step{URL: serveRaw(t, strings.Repeat("HTTP/1.1 100 Continue\r\n\r\n", 20_000), false)}),
		ClassConnection, "headers are larger")
}

func TestGoodbyeOnAnIdleConnectionIsNotTakenForAnAnswer(t *testing.T) {
	var connections atomic.Int32
	idle, saidGoodbye := make(chan struct{}), make(chan struct{})
	address := listen(t, func(conn net.Conn) {
		_, _ = http.ReadRequest(bufio.NewReader(conn))
		_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
		if connections.Add(1) == 1 {
			<-idle
			_, _ = io.WriteString(conn, "HTTP/1.1 408 Request Timeout\r\nConnection: close\r\n\r\n")
			close(saidGoodbye)
			<-t.Context().Done()
		}
	})
	j := compile(t, Spec{ReuseConnections: true, Steps: []Step{{URL: Text("http://" + address)}}})
	first := mustRun(t, j, RunOptions{})
	close(idle)
	<-saidGoodbye
	wantPass(t, first)
	wantPass(t, mustRun(t, j, RunOptions{}))
}

func TestRefusalBeforeTheWholeBodyIsReported(t *testing.T) {
	url := serveRaw(t, "HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n", true)
	r := runSteps(t, Step{Method: "POST", URL: url, Body: Text(strings.Repeat("a", 16<<20)), ReadOnly: "it is refused"})
	wantFailure(t, r, ClassStatus, "status is 413")
}

func TestHostHeaderDoesNotSendAProxyElsewhere(t *testing.T) {
	asked := make(chan string, 1)
	proxy := listen(t, func(conn net.Conn) {
		in := textproto.NewReader(bufio.NewReader(conn))
		line, _ := in.ReadLine()
		header, _ := in.ReadMIMEHeader()
		asked <- line + " for " + header.Get("Host")
		_, _ = io.WriteString(conn, "HTTP/1.1 204 No Content\r\n\r\n")
	})
	step := Step{URL: "http://staging.invalid:8080/a%2Fb?c=d", Headers: []Field{{"Host", "production.invalid"}}}
	wantPass(t, mustRun(t, compile(t, Spec{Proxy: "http://" + proxy, Steps: []Step{step}}), RunOptions{}))
	if got, want := <-asked, "GET http://staging.invalid:8080/a%2Fb?c=d HTTP/1.1 for production.invalid"; got != want {
		t.Errorf("the proxy was asked %q, want %q", got, want)
	}
}

func TestRefusalOfABodyThatTheServerLeavesUnreadIsReported(t *testing.T) {
	address := listen(t, func(conn net.Conn) {
		_, _ = http.ReadRequest(bufio.NewReader(conn))
		_, _ = io.WriteString(conn, "HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n")
		<-t.Context().Done()
	})
	r := runSteps(t, Step{
		Method:   "POST",
		URL:      Text("http://" + address),
		Body:     Text(strings.Repeat("a", 16<<20)),
		ReadOnly: "it is refused",
	})
	wantFailure(t, r, ClassStatus, "status is 413")
}

func TestLongBodyGoesOnBeingSentAfterTheAnswerHasBegun(t *testing.T) {
	address := listen(t, func(conn net.Conn) {
		if req, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
			_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\nContent-Length: 3000000\r\n\r\n")
			_, _ = io.Copy(conn, req.Body)
		}
	})
	wantPass(t, runSteps(t, Step{
		Method:   "POST",
		URL:      Text("http://" + address),
		Body:     Text(strings.Repeat("a", 3_000_000)),
		ReadOnly: "it is an echo",
		Expect:   []Text{`body.endsWith("a")`},
	}))
}
