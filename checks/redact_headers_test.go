package checks

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	h2 "golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
)

// serveConnections returns the address of a server that hands each connection to handle.
func serveConnections(t *testing.T, handle func(net.Conn)) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	done := make(chan struct{})
	t.Cleanup(func() {
		_ = listener.Close()
		<-done
	})
	go func() {
		defer close(done)
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			handle(conn)
			_ = conn.Close()
		}
	}()
	return listener.Addr().String()
}

func serveVerbatim(t *testing.T, answer string) string {
	t.Helper()
	return serveConnections(t, func(conn net.Conn) {
		if _, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
			_, _ = io.WriteString(conn, answer)
		}
	})
}

// wantFailureWithout looks at all that a failed run says.
func wantFailureWithout(t *testing.T, value string, spec Spec) {
	t.Helper()
	r := mustRun(t, compile(t, spec), RunOptions{Transcript: true, Trace: true})
	if text := fmt.Sprintf("%+v %+v", r.Failure, r.Steps); r.Failure == nil || strings.Contains(text, value) {
		t.Errorf("want a failure without %q, got %s", value, text)
	}
}

func TestAMalformedHeaderNeverShowsItsValue(t *testing.T) {
	const status = "HTTP/1.1 500 Oops\r\n"
	answers := []string{
		"Set-Cookie: waf=hunter22\r\n\r\n",
		"Set-Cookie:waf=hunter22\r\n\r\n",
		"Set-Cookie:waf=hunter22; 200 OK\r\n\r\n",
		status + " Set-Cookie: waf=hunter22\r\n\r\n",
		status + "Content-Length: 0\r\n Set-Cookie: waf=hunter22\r\n\r\n",
		status + "Content-Length: 0\r\nContent-Length: 0\r\n Set-Cookie: waf=hunter22\r\n\r\n",
		status + "Transfer-Encoding: chunked\r\n Set-Cookie: waf=hunter22\r\n\r\n",
		status + "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked\r\n Set-Cookie: waf=hunter22\r\n\r\n",
	}
	for _, line := range []string{
		"Set-Cookie: waf=a\x01hunter22; path=/",
		"Set-Cookie: waf=\"a\" \\ \x7f hunter22",
		"Set-Cookie: waf=a\nhunter22; path=/",
		"Set-Cookie: hunter22",
		"Set-Cookie waf=hunter22",
		"Set-Cookie waf=hunter22; expires=Thu, 01 Jan 2099 00:00:00 GMT",
		"\"Set-Cookie\": waf=hunter22",
		"X-Api-Key: \x01hunter22",
	} {
		answers = append(answers,
			status+"Content-Length: 0\r\n"+line+"\r\n\r\n",
			"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\n"+line+"\r\n\r\n")
	}
	for _, answer := range answers {
		address := serveVerbatim(t, answer)
		url := Text("http://" + address + "/")
		oauth2 := &Auth{OAuth2: &OAuth2{TokenURL: url, ClientID: "probe", ClientSecret: "another"}}
		for _, spec := range []Spec{
			{Steps: []Step{{URL: url, Expect: []Text{`body == "other"`}}}},
			{Steps: []Step{{URL: url, JSONSchema: `{"type":"object"}`}}},
			{Steps: []Step{{Protocol: WebSocket{URL: Text("ws://" + address + "/")}}}},
			{Steps: []Step{{URL: url, Auth: oauth2}}},
			{Steps: []Step{{URL: Text("https://" + address + "/")}}, Proxy: "http://" + address},
		} {
			wantFailureWithout(t, "hunter22", spec)
		}
	}
}

func TestAMalformedHTTP2HeaderNeverShowsItsValue(t *testing.T) {
	for _, field := range []hpack.HeaderField{
		{Name: "set-cookie", Value: "waf=a\x01hunter22"},
		{Name: "set-cookie: waf=hunter22"},
		{Name: ":set-cookie: waf=hunter22"},
	} {
		address := serveConnections(t, func(conn net.Conn) {
			_, _ = io.CopyN(io.Discard, conn, int64(len(h2.ClientPreface)))
			framer := h2.NewFramer(conn, conn)
			_ = framer.WriteSettings()
			for frame, err := framer.ReadFrame(); err == nil; frame, err = framer.ReadFrame() {
				if frame.Header().Type != h2.FrameHeaders {
					continue
				}
				var block bytes.Buffer
				encoder := hpack.NewEncoder(&block)
				_ = encoder.WriteField(hpack.HeaderField{Name: ":status", Value: "200"})
				_ = encoder.WriteField(field)
				_ = framer.WriteHeaders(h2.HeadersFrameParam{
					StreamID: frame.Header().StreamID, BlockFragment: block.Bytes(), EndHeaders: true, EndStream: true,
				})
			}
		})
		wantFailureWithout(t, "hunter22", Spec{Steps: []Step{{Protocol: GRPC{Address: Text(address), Plaintext: true}}}})
	}
}

func TestThousandsOfCookiesAreAllHidden(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		var echo strings.Builder
		for i := range 2500 {
			w.Header().Add("Set-Cookie", fmt.Sprintf("c%d=hunter22-%d", i, i))
			w.Header().Add("X-Seen", fmt.Sprintf("hunter22-%d", i))
			fmt.Fprintf(&echo, "hunter22-%d ", 2499-i)
		}
		http.Error(w, echo.String(), http.StatusInternalServerError)
	})
	wantFailureWithout(t, "hunter22", Spec{Steps: []Step{{URL: s.url("/")}}})
}

func TestALongRunOfPairsInAnErrorIsJudgedAndHidden(t *testing.T) {
	s := serve(t, reply(500, "a=b;pin=4711 "+strings.Repeat("a=b;", 16<<10)))
	wantFailure(t, runSteps(t, Step{URL: s.url("/")}), ClassStatus, "a=b;pin=[hidden] a=b;a=b;")
}
