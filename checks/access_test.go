package checks

import (
	"bufio"
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/probe/probe/checks/internal/transport"
)

func (s *server) ca() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}))
}

func (s *server) address() string { return s.Listener.Addr().String() }

func TestJourneyAuthGoesWithEveryStepButNotToAnotherOrigin(t *testing.T) {
	elsewhere := serve(t, reply(200, ""))
	shop := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/away" {
			http.Redirect(w, r, elsewhere.URL, http.StatusFound)
		}
		_, _ = io.WriteString(w, `{"token":"captured-token"}`)
	})
	wantPass(t, mustRun(t, compile(t, Spec{
		BaseURL:      shop.url(""),
		AllowOrigins: []Text{elsewhere.url("")},
		Auth:         &Auth{User: "probe", Password: Insert("PASSWORD", "pa:ss wörd")},
		Steps: []Step{
			{URL: "/basic", Capture: []Field{{"token", "json.token"}}}, {URL: "/bearer", Auth: &Auth{Bearer: "{{ vars.token }}"}},
			{URL: "/none", Auth: &Auth{}}, {URL: "/own", Headers: []Field{{"authorization", "Custom abc"}}}, {URL: "/away"},
		},
	}), RunOptions{}))
	basic := "Basic cHJvYmU6cGE6c3Mgd8O2cmQ="
	for i, want := range []string{basic, "Bearer captured-token", "", "Custom abc", basic} {
		if got := shop.requests()[i]; strings.Join(got.header["Authorization"], "|") != want {
			t.Errorf("%s got %q, want %q", got.uri, got.header["Authorization"], want)
		}
	}
	if got := elsewhere.requests()[0].header.Get("Authorization"); got != "" {
		t.Errorf("the other origin got %q", got)
	}
}

func TestEchoedCredentialsAreHidden(t *testing.T) {
	shop := serve(t, func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		http.Error(w, fmt.Sprint("bad ", r.Header.Get("Authorization"), " for ", user, " and ", password), http.StatusUnauthorized)
	})
	r := runSteps(t, Step{URL: shop.url("/"), Auth: &Auth{User: "probe", Password: "typed-password"}})
	wantFailure(t, r, ClassStatus, "bad Basic [hidden] for probe and [hidden]")
}

func TestResolveKeepsTheNameInHostAndTLS(t *testing.T) {
	var serverName atomic.Value
	shop := serveTLS(t, func(_ http.ResponseWriter, r *http.Request) { serverName.Store(r.TLS.ServerName) })
	_, port, _ := net.SplitHostPort(shop.address())
	for url, resolve := range map[string]map[string]string{
		"https://example.com/":             {"Example.com": shop.address()},
		"https://example.com:" + port:      {"example.com": "127.0.0.1"},
		"https://example.com:8443/by-port": {"example.com": "127.0.0.1:1", "example.com:8443": shop.address()},
	} {
		r := mustRun(t, compile(t, Spec{
			RootCAs: shop.ca(),
			Resolve: resolve,
			Proxy:   NoProxy,
			Steps:   []Step{{URL: Text(url)}},
		}), RunOptions{Transcript: true})
		wantPass(t, r)
		if !strings.Contains(r.Steps[0].Transcript, " is reached at "+shop.address()) {
			t.Errorf("the transcript does not name the address:\n%s", r.Steps[0].Transcript)
		}
		got := shop.requests()
		if host := got[len(got)-1].host; !strings.HasPrefix(url, "https://"+host) || serverName.Load() != "example.com" {
			t.Errorf("%s arrived with Host %s and SNI %s", url, host, serverName.Load())
		}
	}
	wantProblem(t, Spec{Resolve: map[string]string{"https://shop": "10.0.0.1"}, Steps: []Step{{URL: "https://shop/"}}},
		"resolve", "maps a host to an address")
}

func TestServerNameIsOnlyForTheJourneysOwnHost(t *testing.T) {
	names := make(chan string, 2)
	note := func(_ http.ResponseWriter, r *http.Request) { names <- r.TLS.ServerName }
	shop, other := serveTLS(t, note), serveTLS(t, note)
	spec := Spec{RootCAs: shop.ca(), ServerName: "example.com", Steps: []Step{{URL: shop.url("/")}, {URL: other.url("/")}}}
	wantPass(t, mustRun(t, compile(t, spec), RunOptions{}))
	if own, others := <-names, <-names; own != "example.com" || others != "" {
		t.Errorf("SNI was %q, then %q", own, others)
	}
	spec.ServerName = "wrong.test"
	wantFailure(t, mustRun(t, compile(t, spec), RunOptions{}), ClassTLS, "not wrong.test")
	wantPass(t, mustRun(t, compile(t, Spec{InsecureTLS: true, Steps: spec.Steps[:1]}), RunOptions{}))
}

// listen serves each connection on a goroutine that ends with the test.
func listen(t *testing.T, serve func(net.Conn)) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var serving sync.WaitGroup
	serving.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			serving.Go(func() {
				defer func() { _ = conn.Close() }()
				defer context.AfterFunc(t.Context(), func() { _ = conn.Close() })()
				serve(conn)
			})
		}
	})
	t.Cleanup(func() { _ = listener.Close(); serving.Wait() })
	return listener.Addr().String()
}

func splice(client net.Conn, greeting, address string) {
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	_, _ = io.WriteString(client, greeting)
	var copying sync.WaitGroup
	copying.Go(func() { _, _ = io.Copy(server, client); _ = server.Close() })
	_, _ = io.Copy(client, server)
	_ = client.Close()
	copying.Wait()
}

func TestOnlyTheProxyResolvesTheName(t *testing.T) {
	shop, asked := serveTLS(t, reply(200, "")), make(chan string, 8)
	connect := listen(t, func(conn net.Conn) {
		req, err := http.ReadRequest(bufio.NewReader(conn))
		switch {
		case err != nil:
		case req.Header.Get("Proxy-Authorization") != "Basic dXNlcjpwcm94eS1wYXNz":
			_, _ = io.WriteString(conn, "HTTP/1.1 407 Who\r\n\r\n")
		case req.Method == http.MethodConnect:
			asked <- req.RequestURI
			splice(conn, "HTTP/1.1 200 OK\r\n\r\n", shop.address())
		default:
			asked <- req.RequestURI
			_, _ = io.WriteString(conn, "HTTP/1.1 204 No Content\r\n\r\n")
		}
	})
	socks := listen(t, func(conn net.Conn) {
		read := func(n int) []byte { b := make([]byte, n); _, _ = io.ReadFull(conn, b); return b }
		read(int(read(2)[1]))
		_, _ = conn.Write([]byte{5, 0})
		name := read(int(read(5)[4]) + 2)
		asked <- string(name[:len(name)-2])
		splice(conn, "\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00", shop.address())
	})
	run := func(proxy string, step Step) Result {
		j := compile(t, Spec{Proxy: proxy, InsecureTLS: true, Steps: []Step{step}})
		return mustRun(t, withDialer(j, func(d *transport.Dialer) { d.Resolver = offlineResolver() }), RunOptions{})
	}
	authorized := "http://user:proxy-pass@" + connect
	for _, c := range []struct {
		proxy, want string
		step        Step
	}{
		{authorized, "shop.invalid:443", Step{URL: "https://shop.invalid/"}},
		{authorized, "http://shop.invalid/a?b=c", Step{URL: "http://shop.invalid/a?b=c"}},
		{authorized, "shop.invalid:993", Step{Protocol: TLS{Address: "shop.invalid:993"}}},
		{"socks5://" + socks, "shop.invalid", Step{URL: "https://shop.invalid/"}},
	} {
		wantPass(t, run(c.proxy, c.step))
		if got := <-asked; got != c.want {
			t.Errorf("the proxy was asked for %s, want %s", got, c.want)
		}
	}
	for _, got := range shop.requests() {
		if got.header.Get("Proxy-Authorization") != "" {
			t.Error("the proxy's password reached the shop")
		}
	}
	wantFailure(t, run("http://"+connect, Step{URL: "https://shop.invalid/"}),
		ClassConnect, "shop.invalid:443 through the proxy: it answered 407")
	wantFailure(t, run("http://127.0.0.1:1", Step{URL: "https://shop.invalid/"}),
		ClassConnect, "cannot connect to the proxy: connection refused")
}

func TestCertificateIsReportedAndCanBeJudged(t *testing.T) {
	shop := serveTLS(t, reply(200, ""))
	r := mustRun(t, compile(t, Spec{RootCAs: shop.ca(), Steps: []Step{
		{
			URL:    shop.url("/"),
			Expect: []Text{`tls.days_left > 14 && tls.version == "1.3" && "example.com" in tls.names && tls.expires_at > now()`},
		},
		{Protocol: TLS{Address: Text(shop.address())}, Expect: []Text{"tls.days_left > 100000"}},
	}}), RunOptions{})
	wantFailure(t, r, ClassExpect, "tls.days_left is ")
	if c := r.Certificates; len(c) != 1 || c[0].Address != shop.address() || !c[0].NotAfter.Equal(shop.Certificate().NotAfter) {
		t.Errorf("certificate is %+v", c)
	}
	if got := len(shop.requests()); got != 1 {
		t.Errorf("the server received %d requests; a handshake sends none", got)
	}
	wantFailure(t, runSteps(t, Step{Protocol: TLS{Address: Text(shop.address())}}), ClassTLS, "unknown authority")
	wantFailure(t, runSteps(t, Step{URL: serve(t, reply(200, "")).url("/"), Expect: []Text{"tls.days_left > 1"}}),
		ClassExpect, "did not use TLS")
	wantProblem(t, Spec{Steps: []Step{{URL: "https://a/", Expect: []Text{"tls.days > 1"}}}}, "steps.0.expect", "it has days_left")
}
