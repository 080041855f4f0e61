package checks

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/probe/probe/checks/internal/transport"
)

func serveTLS(t *testing.T, handler http.HandlerFunc) *server {
	t.Helper()
	s := newServer(handler)
	s.EnableHTTP2 = true
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.StartTLS()
	t.Cleanup(s.Close)
	return s
}

// withDialer gives the journey a dialer of its own to adjust.
func withDialer(j *Journey, adjust func(*transport.Dialer)) *Journey {
	own := *j.compiled.Dialer
	adjust(&own)
	j.compiled.Settings = new(*j.compiled.Settings) // other journeys share them
	j.compiled.Dialer = &own
	return j
}

func trusting(j *Journey, s *server) *Journey {
	roots := x509.NewCertPool()
	roots.AddCert(s.Certificate())
	return withDialer(j, func(d *transport.Dialer) { d.TLS = &tls.Config{RootCAs: roots} })
}

func waitForClient(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func TestPhasesAreTimedOverHTTP2(t *testing.T) {
	var proto atomic.Value
	s := serveTLS(t, func(_ http.ResponseWriter, r *http.Request) { proto.Store(r.Proto) })
	r := mustRun(t, trusting(compile(t, Spec{Steps: []Step{{URL: s.url("/")}, {URL: s.url("/")}}}), s), RunOptions{})
	wantPass(t, r)
	first, second := r.Steps[0].Timings, r.Steps[1].Timings
	if first.Connect <= 0 || first.TLS <= 0 || first.FirstByte <= 0 || first.Connect+first.TLS+first.FirstByte > r.Steps[0].Duration {
		t.Errorf("first step: %+v of %s", first, r.Steps[0].Duration)
	}
	if second.Connect != 0 || second.TLS != 0 || second.FirstByte <= 0 {
		t.Errorf("the second step should reuse the connection: %+v", second)
	}
	if proto.Load() != "HTTP/2.0" {
		t.Errorf("protocol was %v", proto.Load())
	}
}

func TestNameLookupIsTimed(t *testing.T) {
	s := serve(t, reply(200, ""))
	r := runSteps(t, Step{URL: Text(strings.Replace(s.URL, "127.0.0.1", "localhost", 1))})
	wantPass(t, r)
	if r.Steps[0].Timings.DNS <= 0 {
		t.Errorf("timings: %+v", r.Steps[0].Timings)
	}
}

func TestNetworkFailuresAreClassified(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = silent.Close() }()
	closed := serve(t, hangUp)
	closed.Close()
	plain := serve(t, reply(200, ""))
	for _, c := range []struct {
		spec    Spec
		url     Text
		class   Class
		message string
	}{
		{
			Spec{},
			closed.url("/?token=s3cret"),
			ClassConnect,
			"cannot connect to " + closed.Listener.Addr().String() + ": connection refused",
		},
		{Spec{}, serve(t, hangUp).url("/"), ClassConnection, "no answer: the server closed the connection"},
		{
			Spec{Timeout: 300 * time.Millisecond},
			serve(t, waitForClient).url("/"),
			ClassTimeout,
			"no answer within the journey's timeout of 300ms",
		},
		{Spec{TLSTimeout: 50 * time.Millisecond}, Text("https://" + silent.Addr().String()), ClassTLS, "within 50ms"},
		{Spec{}, serveTLS(t, hangUp).url("/"), ClassTLS, "certificate signed by unknown authority"},
		{Spec{}, Text(strings.Replace(plain.URL, "http", "https", 1)), ClassTLS, "does not speak TLS"},
	} {
		c.spec.Steps = []Step{{URL: c.url}}
		wantFailure(t, mustRun(t, compile(t, c.spec), RunOptions{}), c.class, c.message)
	}
}

func offlineResolver() *net.Resolver {
	return &net.Resolver{
		PreferGo: true,
		Dial:     func(context.Context, string, string) (net.Conn, error) { return nil, errors.New("offline") },
	}
}

func TestUnresolvableNameIsADNSFailure(t *testing.T) {
	j := withDialer(compile(t, Spec{
		Steps: []Step{{URL: "http://shop.invalid/"}},
	}), func(d *transport.Dialer) { d.Resolver = offlineResolver() })
	wantFailure(t, mustRun(t, j, RunOptions{}), ClassDNS, "cannot resolve shop.invalid")
}

func TestSlowRunStillPasses(t *testing.T) {
	r := mustRun(t, compile(t, Spec{Slow: time.Nanosecond, Steps: []Step{{URL: serve(t, reply(200, "")).url("/")}}}), RunOptions{})
	if r.Outcome != Slow || r.Failure != nil {
		t.Errorf("got %s, %+v", r.Outcome, r.Failure)
	}
}

func TestCancelledRunIsNotAFailure(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	s := serve(t, func(w http.ResponseWriter, r *http.Request) { cancel(); waitForClient(w, r) })
	if r, err := compile(t, Spec{Steps: []Step{{URL: s.url("/")}}}).Run(ctx, RunOptions{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestConnectionsPerRun(t *testing.T) {
	for reuse, want := range map[bool]int32{false: 3, true: 1} {
		var opened atomic.Int32
		s := newServer(reply(200, "{}"))
		s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
			if state == http.StateNew {
				opened.Add(1)
			}
		}
		s.Start()
		j := compile(t, Spec{ReuseConnections: reuse, Steps: []Step{{URL: s.url("/a")}, {URL: s.url("/b")}}})
		for range 3 {
			wantPass(t, mustRun(t, j, RunOptions{}))
		}
		if opened.Load() != want {
			t.Errorf("reuse %v: %d connections, want %d", reuse, opened.Load(), want)
		}
		s.CloseClientConnections()
		wantPass(t, mustRun(t, j, RunOptions{}))
		s.Close()
	}
}

func TestSilentHTTP2PeerCostsOneRun(t *testing.T) {
	var stuck atomic.Value
	s := serveTLS(t, func(w http.ResponseWriter, r *http.Request) {
		if stuck.CompareAndSwap(nil, r.RemoteAddr) {
			return
		}
		if stuck.Load() == r.RemoteAddr {
			waitForClient(w, r)
		}
	})
	j := trusting(compile(t, Spec{ReuseConnections: true, Timeout: time.Second, Steps: []Step{{URL: s.url("/")}}}), s)
	wantPass(t, mustRun(t, j, RunOptions{}))
	wantFailure(t, mustRun(t, j, RunOptions{}), ClassTimeout, "no answer")
	wantPass(t, mustRun(t, j, RunOptions{}))
}

func compressed(t *testing.T, encoding, text string) http.HandlerFunc {
	t.Helper()
	var b bytes.Buffer
	var w io.WriteCloser
	switch encoding {
	case "gzip":
		w = gzip.NewWriter(&b)
	case "deflate":
		w = zlib.NewWriter(&b)
	case "Deflate":
		w, _ = flate.NewWriter(&b, 1)
	case "br":
		w = brotli.NewWriter(&b)
	case "zstd":
		w, _ = zstd.NewWriter(&b)
	}
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", encoding)
		_, _ = w.Write(b.Bytes())
	}
}

func TestCompressedBodiesAreDecoded(t *testing.T) {
	for _, encoding := range []string{"gzip", "deflate", "Deflate", "br", "zstd"} {
		s := serve(t, compressed(t, encoding, `{"price":5}`))
		wantPass(t, runSteps(t, Step{
			URL:     s.url("/"),
			Headers: []Field{{"Accept-Encoding", "gzip, br"}},
			Expect:  []Text{"json.price == 5"},
		}))
	}
}

func TestBodiesAreCappedInSizeAndTime(t *testing.T) {
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		class   Class
		message string
	}{
		"bomb": {compressed(t, "gzip", strings.Repeat("0", 1<<20)), ClassBody, "larger than max_body (1000 bytes)"},
		"flood": {func(w http.ResponseWriter, r *http.Request) {
			for r.Context().Err() == nil {
				_, _ = w.Write(make([]byte, 4096))
			}
		}, ClassBody, "larger than max_body"},
		"stall": {func(w http.ResponseWriter, r *http.Request) {
			_ = http.NewResponseController(w).Flush()
			waitForClient(w, r)
		}, ClassTimeout, "the body was not complete"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			step := Step{URL: serve(t, c.handler).url("/")}
			spec := Spec{MaxBody: 1000, Timeout: time.Second, Steps: []Step{step}}
			wantPass(t, mustRun(t, compile(t, spec), RunOptions{}))
			spec.Steps[0].Expect = []Text{`body.contains("x")`}
			wantFailure(t, mustRun(t, compile(t, spec), RunOptions{}), c.class, c.message)
		})
	}
}

func cutShort(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Length", "100")
	_, _ = io.WriteString(w, `{"dry_`)
	_ = http.NewResponseController(w).Flush()
	hangUp(w, r)
}

func TestBrokenTransferFailsEvenAStatusOnlyStep(t *testing.T) {
	wantFailure(t, runSteps(t, Step{URL: serve(t, cutShort).url("/")}), ClassConnection, "cut short")
}

func redirectTo(status int, location string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, location, status) }
}

func TestRedirectsStayWithinWrittenOrigins(t *testing.T) {
	other := serve(t, reply(200, "{}"))
	shop := serve(t, redirectTo(302, other.URL+"/next"))
	spec := Spec{
		Steps: []Step{
			{URL: shop.url("/?k=1"), Headers: []Field{{"Authorization", "Bearer abcd"}, {"X-Api-Key", "abcd"}, {"Host", "shop.test"}}},
		},
	}

	wantFailure(t, mustRun(t, compile(t, spec), RunOptions{}), ClassRedirect, "add it to allow_origins")
	if len(other.requests()) != 0 {
		t.Fatal("the other origin was reached")
	}

	spec.AllowOrigins = []Text{other.url("")}
	wantPass(t, mustRun(t, compile(t, spec), RunOptions{}))
	got := other.requests()[0]
	if got.header.Get("Authorization")+got.header.Get("X-Api-Key")+got.header.Get("Referer") != "" || got.host == "shop.test" {
		t.Errorf("the step's headers followed the redirect: %+v", got)
	}
}

func TestRedirectCanBeTheExpectedAnswer(t *testing.T) {
	s := serve(t, redirectTo(301, "/loop"))
	wantPass(t, runSteps(t, Step{URL: s.url("/"), Status: []int{301}, Expect: []Text{`headers.location == "/loop"`}}))
	wantFailure(t, runSteps(t, Step{URL: s.url("/"), NoRedirects: true}), ClassStatus, "301 Moved Permanently, expected 2xx")
	wantFailure(t, runSteps(t, Step{URL: s.url("/")}), ClassRedirect, "after 10 redirects")
}

func TestLinkFromAnAnswerCannotLeaveTheJourney(t *testing.T) {
	other := serve(t, reply(200, "{}"))
	shop := serve(t, reply(200, `{"near":"/next?a=1","far":"`+other.URL+`"}`))
	follow := func(link Text) Result {
		return mustRun(t, compile(t, Spec{BaseURL: shop.url(""), Steps: []Step{{URL: "/"}, {URL: link}}}), RunOptions{})
	}
	wantPass(t, follow("{{ json.near }}"))
	wantFailure(t, follow("{{ json.far }}"), ClassGuard, "not an origin of this journey")
	if shop.requests()[1].uri != "/next?a=1" || len(other.requests()) != 0 {
		t.Errorf("shop saw %v, the other origin %v", shop.requests(), other.requests())
	}
}

func TestRunAtAPodKeepsHostAndSNIAndTheGuard(t *testing.T) {
	var sni atomic.Value
	ingress := serveTLS(t, reply(200, "{}"))
	secure := serveTLS(t, func(w http.ResponseWriter, r *http.Request) {
		sni.Store(r.TLS.ServerName)
		reply(200, `{"dry_run":true}`)(w, r)
	})
	careless := serve(t, reply(201, `{"order":1}`))
	ca := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}))
	// The test certificate is for this name. It is never looked up, because that step only ever goes to a pod.
	j := compile(t, Spec{RootCAs: ca, Steps: []Step{{Name: "login", URL: ingress.url("/login")}, checkout("https://example.com/checkout")}})
	at := func(s *server, scheme string) RunOptions {
		return RunOptions{Pod: &Pod{Name: "pod-1", Address: s.Listener.Addr().String(), Scheme: scheme, Steps: []string{"checkout"}}}
	}

	r := mustRun(t, j, at(secure, ""))
	wantPass(t, r)
	if r.Target != "pod-1" || sni.Load() != "example.com" || secure.requests()[0].host != "example.com" || len(ingress.requests()) != 1 {
		t.Errorf("target %q, SNI %v, the pod saw %+v", r.Target, sni.Load(), secure.requests())
	}
	wantFailure(t, mustRun(t, j, at(careless, "http")), ClassProof, "real write")
	_, err := j.Run(t.Context(), at(careless, "http"))
	if !errors.Is(err, ErrQuarantined) || careless.requests()[0].header.Get("X-Dry-Run") != "true" {
		t.Errorf("got %v after %+v", err, careless.requests())
	}
}
