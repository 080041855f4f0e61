package checks

import (
	"bufio"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/probe/probe/checks/internal/transport"
	"github.com/probe/probe/internal/testkit/grpctest"
)

// signed is a certificate with a key of its own.
type signed struct {
	*x509.Certificate
	key ed25519.PrivateKey
}

// sign makes a certificate for 127.0.0.1 and shop.test, with a key that follows from its name. Without an issuer, it signs itself.
func sign(t *testing.T, name string, issuer *signed, adjustments ...func(*x509.Certificate)) *signed {
	t.Helper()
	made := &signed{key: ed25519.NewKeyFromSeed(fmt.Appendf(nil, "%32s", name)), Certificate: &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, DNSNames: []string{"shop.test"},
		NotBefore: time.Now().Add(-48 * time.Hour), NotAfter: time.Now().Add(48 * time.Hour), BasicConstraintsValid: true,
	}}
	for _, adjust := range adjustments {
		adjust(made.Certificate)
	}
	if issuer == nil {
		issuer = made
	}
	der, err := x509.CreateCertificate(rand.Reader, made.Certificate, issuer.Certificate, made.key.Public(), issuer.key)
	if err == nil {
		made.Certificate, err = x509.ParseCertificate(der)
	}
	if err != nil {
		t.Fatal(err)
	}
	return made
}

func (s *signed) pem() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Raw}))
}

func beginning(at time.Time) func(*x509.Certificate) {
	return func(c *x509.Certificate) { c.NotBefore = at }
}

func ending(at time.Time) func(*x509.Certificate) {
	return func(c *x509.Certificate) { c.NotAfter = at }
}

func usualChain(t *testing.T) (leaf, middle, root *signed) {
	root = sign(t, "Root", nil, asAuthority)
	middle = sign(t, "Issuing CA", root, asAuthority)
	return sign(t, "shop", middle), middle, root
}

func identityOf(chain ...*signed) *tls.Certificate {
	return &tls.Certificate{Certificate: convertAll(chain, func(s *signed) []byte { return s.Raw }), PrivateKey: chain[0].key}
}

// chainRig has a server whose chain can change, and journeys whose clock can.
type chainRig struct {
	t       *testing.T
	address string
	shown   atomic.Pointer[tls.Certificate]
	ends    chan string // how each handshake ended for the server
	roots   *x509.CertPool
	// verifications counts the times that signatures were followed to a root.
	verifications atomic.Int32
	now           time.Time
}

func newChainRig(t *testing.T, version uint16, roots ...*signed) *chainRig {
	r := &chainRig{t: t, ends: make(chan string, 64), roots: x509.NewCertPool(), now: time.Now().Round(0)}
	for _, root := range roots {
		r.roots.AddCertWithConstraint(root.Certificate, func([]*x509.Certificate) error { r.verifications.Add(1); return nil })
	}
	config := &tls.Config{MaxVersion: version}
	config.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return r.shown.Load(), nil }
	r.address = listen(t, func(conn net.Conn) {
		secure := tls.Server(conn, config)
		err := secure.HandshakeContext(t.Context())
		r.ends <- fmt.Sprint(err, ", resumed: ", secure.ConnectionState().DidResume)
		_, _ = io.Copy(io.Discard, conn)
	})
	return r
}

func eachTLSVersion(t *testing.T, test func(t *testing.T, version uint16)) {
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		t.Run(tls.VersionName(version), func(t *testing.T) { test(t, version) })
	}
}

func (r *chainRig) show(chain ...*signed) { r.shown.Store(identityOf(chain...)) }

func (r *chainRig) clock() time.Time { return r.now }

func (r *chainRig) compile(spec Spec) *Journey {
	return withDialer(compile(r.t, spec), func(d *transport.Dialer) {
		d.TLS = d.TLS.Clone()
		d.TLS.RootCAs, d.TLS.Time = r.roots, r.clock
	})
}

func (r *chainRig) handshakeSpec(name string) Spec {
	return Spec{ServerName: name, Steps: []Step{{Protocol: TLS{Address: Text(r.address)}}}}
}

// run makes a handshake for a name, and one with plain crypto/tls. The server must see both end alike.
func (r *chainRig) run(name string) (result Result, isAfresh bool) {
	r.t.Helper()
	before := r.verifications.Load()
	result = mustRun(r.t, r.compile(r.handshakeSpec(name)), RunOptions{})
	isAfresh = r.verifications.Load() > before
	got := <-r.ends

	plain, err := tls.Dial("tcp", r.address, &tls.Config{RootCAs: r.roots, ServerName: name, Time: r.clock})
	if want := <-r.ends; got != want || (err == nil) != (result.Outcome == Pass) {
		r.t.Fatalf("the run has %+v and its server %q; crypto/tls has %v and its server %q", result.Failure, got, err, want)
	}
	if err == nil {
		_ = plain.Close()
	}
	return result, isAfresh
}

// wantLearned wants a full verification and then none, with the same certificate named as the first to expire.
func (r *chainRig) wantLearned(name string, first *signed) {
	r.t.Helper()
	r.wantPass(name, first, true)
	r.wantPass(name, first, false)
}

func (r *chainRig) wantPass(name string, first *signed, afresh bool) {
	r.t.Helper()
	result, isAfresh := r.run(name)
	wantPass(r.t, result)
	if isAfresh != afresh {
		r.t.Fatalf("verified afresh: %t, want %t", isAfresh, afresh)
	}
	got := result.Certificates[0]
	if got.Address != r.address || got.Subject != first.Subject.CommonName ||
		!got.NotBefore.Equal(first.NotBefore) || !got.NotAfter.Equal(first.NotAfter) {
		r.t.Fatalf("the first to expire is %+v, want %s at %s", got, first.Subject, first.NotAfter)
	}
}

// wantRefused tries twice, since the first try must leave nothing behind.
func (r *chainRig) wantRefused(name, message string) {
	r.t.Helper()
	for range 2 {
		result, _ := r.run(name)
		wantFailure(r.t, result, ClassTLS, message)
	}
}

func TestAnyChangeOfAChainIsVerifiedAfresh(t *testing.T) {
	eachTLSVersion(t, func(t *testing.T, version uint16) {
		_, middle, root := usualChain(t)
		leaf := sign(t, "shop", middle, ending(time.Now().Add(2*time.Hour)))
		spare := sign(t, "Spare", nil)
		r := newChainRig(t, version, root)
		for _, chain := range [][]*signed{{leaf, middle}, {leaf, middle, spare}, {leaf, spare, middle}, {leaf, middle, middle}} {
			r.show(chain...)
			r.wantLearned("", leaf)
		}

		damaged := func(s *signed) *signed {
			raw := slices.Clone(s.Raw)
			raw[len(raw)-10] ^= 1 // in the signature
			return &signed{&x509.Certificate{Raw: raw}, s.key}
		}
		for _, chain := range [][]*signed{{leaf}, {damaged(leaf), middle}, {leaf, damaged(middle)}} {
			r.show(chain...)
			r.wantRefused("", "unknown authority")
		}
		r.show(leaf, middle)
		r.wantPass("", leaf, false)
	})
}

func TestRememberedChainIsGoodOnlyBetweenTheDatesOfEachCertificate(t *testing.T) {
	start, end := time.Now().Add(-time.Minute).Truncate(time.Second), time.Now().Add(time.Minute).Truncate(time.Second)
	for place, name := range []string{"root", "intermediate", "leaf"} {
		t.Run(name, func(t *testing.T) {
			var dates [3][]func(*x509.Certificate)
			dates[place] = append(dates[place], beginning(start), ending(end))
			root := sign(t, "Root", nil, append(dates[0], asAuthority)...)
			middle := sign(t, "Issuing CA", root, append(dates[1], asAuthority)...)
			leaf := sign(t, "shop", middle, dates[2]...)
			brief := []*signed{root, middle, leaf}[place]
			r := newChainRig(t, tls.VersionTLS13, root)
			r.show(leaf, middle)
			r.wantLearned("", brief)

			r.now = end.Add(-time.Nanosecond)
			r.wantPass("", brief, false)
			r.now = end.Add(time.Nanosecond)
			r.wantRefused("", "expired")
			r.now = start.Add(-time.Nanosecond) // the clock is set back
			r.wantRefused("", "failed: the certificate")
			r.now = start.Add(time.Second)
			r.wantLearned("", brief)
			r.now = end
			r.wantPass("", brief, true)
			r.now = end.Add(time.Nanosecond)
			r.wantRefused("", "expired")
		})
	}
}

func TestCrossSignaturesCountOnlyWhileTheyAreValid(t *testing.T) {
	in := func(minutes int) time.Time { return time.Now().Add(time.Duration(minutes) * time.Minute) }
	root := sign(t, "Root", nil, asAuthority)
	old := sign(t, "Issuing CA", root, asAuthority, ending(in(10)))
	current := sign(t, "Issuing CA", root, asAuthority, ending(in(30)))
	coming := sign(t, "Issuing CA", root, asAuthority, beginning(in(20)), ending(in(40)))
	r := newChainRig(t, tls.VersionTLS13, root)
	r.show(sign(t, "shop", current), old, current, coming)
	r.wantLearned("", current)
	r.now = in(11)
	r.wantLearned("", current)
	r.now = in(21)
	r.wantLearned("", coming)
	r.now = in(19)
	r.wantLearned("", current)
	r.now = in(41)
	r.wantRefused("", "failed: the certificate")
}

func TestRootThatBecomesValidIsNoticedWithinAnHour(t *testing.T) {
	old := sign(t, "Root", nil, asAuthority, ending(time.Now().Add(5*time.Hour)))
	renewed := sign(t, "Root", nil, asAuthority, beginning(time.Now().Add(time.Minute)), ending(time.Now().Add(9*time.Hour)))
	r := newChainRig(t, tls.VersionTLS13, old, renewed)
	r.show(sign(t, "shop", old))
	r.wantLearned("", old)
	r.now = r.now.Add(time.Hour)
	r.wantLearned("", renewed)
}

func TestRememberedChainIsGoodOnlyForItsNames(t *testing.T) {
	root := sign(t, "Root", nil, asAuthority)
	middle := sign(t, "Issuing CA", root, asAuthority, func(c *x509.Certificate) { c.PermittedDNSDomains = []string{"shop.test"} })
	named := func(names ...string) *signed {
		return sign(t, "shop", middle, ending(time.Now().Add(2*time.Hour)), func(c *x509.Certificate) { c.DNSNames = names })
	}
	leaf := named("shop.test", "*.shop.test")
	r := newChainRig(t, tls.VersionTLS13, root)
	r.show(leaf, middle)
	for _, name := range []string{"shop.test", "api.shop.test", "127.0.0.1"} {
		r.wantLearned(name, leaf)
	}
	r.wantRefused("bank.test", "not bank.test")
	r.wantRefused("127.0.0.2", "not 127.0.0.2")

	r.show(named("shop.test", "bank.test"), middle)
	r.wantRefused("shop.test", "not authorized to sign for this name")
	r.wantRefused("bank.test", "not authorized to sign for this name")
}

func TestServerMustProveItsKeyOnEveryRun(t *testing.T) {
	eachTLSVersion(t, func(t *testing.T, version uint16) {
		_, middle, root := usualChain(t)
		leaf := sign(t, "shop", middle, ending(time.Now().Add(2*time.Hour)))
		copied := &signed{leaf.Certificate, sign(t, "Stranger", nil).key}
		r := newChainRig(t, version, root)
		r.show(copied, middle)
		r.wantRefused("", "invalid signature")
		r.show(leaf, middle)
		r.wantLearned("", leaf)
		r.show(copied, middle)
		r.wantRefused("", "invalid signature")
	})
}

func TestManyRunsMayMeetANewChainAtOnce(t *testing.T) {
	leaf, middle, root := usualChain(t)
	r := newChainRig(t, tls.VersionTLS13, root)
	r.show(leaf, middle)
	var running sync.WaitGroup
	for range 16 {
		j := r.compile(r.handshakeSpec(""))
		running.Go(func() {
			if result, err := j.Run(t.Context(), RunOptions{}); err != nil || result.Outcome != Pass {
				t.Errorf("the run has %v and %+v", err, result.Failure)
			}
		})
	}
	running.Wait()
	if _, isAfresh := r.run(""); isAfresh {
		t.Error("the chain was not remembered")
	}
}

func TestChainIsRememberedOnlyForItsRoots(t *testing.T) {
	leaf, middle, root := usualChain(t)
	r := newChainRig(t, tls.VersionTLS13)
	r.show(leaf, middle)
	run := func(roots string, insecure bool) Result {
		spec := r.handshakeSpec("")
		spec.RootCAs, spec.InsecureTLS = roots, insecure
		return mustRun(t, compile(t, spec), RunOptions{})
	}
	other := sign(t, "Another root", nil, asAuthority).pem()
	for range 2 {
		wantPass(t, run(root.pem(), false))
		wantPass(t, run(other, true))
		wantFailure(t, run(other, false), ClassTLS, `unknown authority "Root"`)
		wantPass(t, run("", true))
		wantFailure(t, run("", false), ClassTLS, `unknown authority "Root"`)
	}
}

func TestJourneysWithOneCAShareItButNotTheirClientCertificates(t *testing.T) {
	leaf, middle, root := usualChain(t)
	shop := newServer(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.TLS.PeerCertificates[0].Subject.CommonName)
	})
	shop.TLS = &tls.Config{Certificates: []tls.Certificate{*identityOf(leaf, middle)}, ClientAuth: tls.RequireAnyClientCert}
	shop.StartTLS()
	t.Cleanup(shop.Close)
	configOf := func(client *signed, timeout time.Duration) *tls.Config {
		der, _ := x509.MarshalPKCS8PrivateKey(client.key) // it takes any Ed25519 key
		key, _ := pemFile(t, "PRIVATE KEY", der)
		step := Step{URL: shop.url("/"), Expect: []Text{Text(fmt.Sprintf("body == %q", client.Subject.CommonName))}}
		j := compile(t, Spec{RootCAs: root.pem(), ClientCert: client.pem(), ClientKey: key, TLSTimeout: timeout, Steps: []Step{step}})
		wantPass(t, mustRun(t, j, RunOptions{}))
		return j.compiled.Dialer.TLS
	}
	one, another := sign(t, "one", root), sign(t, "another", root)
	first, alike, different := configOf(one, 5*time.Second), configOf(one, 6*time.Second), configOf(another, 5*time.Second)
	if first != alike || first.RootCAs != different.RootCAs {
		t.Errorf("one config: %t; one pool: %t", first == alike, first.RootCAs == different.RootCAs)
	}
}

func TestEveryJourneyIsToldOfItsUnusableCA(t *testing.T) {
	for _, timeout := range []time.Duration{time.Second, 2 * time.Second} {
		spec := Spec{RootCAs: "ca.pem", TLSTimeout: timeout, Steps: []Step{{URL: "https://127.0.0.1/"}}}
		wantProblem(t, spec, "tls.ca", "no PEM certificate")
	}
}

func TestEveryKindOfConnectionRemembersAChainUntilItExpires(t *testing.T) {
	_, middle, root := usualChain(t)
	leaf := sign(t, "shop", middle, ending(time.Now().Add(time.Minute)))
	identity := identityOf(leaf, middle)
	config := &tls.Config{Certificates: []tls.Certificate{*identity}}
	shop := newServer(func(w http.ResponseWriter, r *http.Request) {
		if !websocket.IsWebSocketUpgrade(r) {
			reply(200, `{"data":{"price":1},"dry_run":true}`)(w, r)
		} else if socket, err := (&websocket.Upgrader{}).Upgrade(w, r, nil); err == nil {
			_ = socket.Close()
		}
	})
	shop.EnableHTTP2, shop.TLS, shop.Config.ErrorLog = true, config, log.New(io.Discard, "", 0)
	shop.StartTLS()
	t.Cleanup(shop.Close)
	health := grpctest.Start(t, "", grpc.Creds(credentials.NewServerTLSFromCert(identity)))
	proxy := listen(t, func(conn net.Conn) {
		secure := tls.Server(conn, config)
		if _, err := http.ReadRequest(bufio.NewReader(secure)); err == nil {
			_, _ = io.WriteString(secure, okLine+okBody)
		}
	})
	one := func(step Step) Spec { return Spec{BaseURL: shop.url(""), Steps: []Step{step}} }
	for name, spec := range map[string]Spec{
		"HTTP":      one(Step{URL: "/"}),
		"dry run":   one(checkout("/")),
		"GraphQL":   one(Step{Protocol: GraphQL{URL: "/", Query: "{ price }"}}),
		"gRPC":      one(Step{Protocol: GRPC{Address: Text(health.Address)}}),
		"WebSocket": one(Step{Protocol: WebSocket{URL: Text(strings.Replace(shop.URL, "https", "wss", 1))}}),
		"TCP":       one(Step{Protocol: TCP{Address: Text(shop.address()), TLS: true}}),
		"browser":   one(visit()),
		"proxy":     {Proxy: "https://" + proxy, Steps: []Step{{URL: Text("http://" + shop.address())}}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newChainRig(t, tls.VersionTLS13, root)
			j := r.compile(spec)
			options := RunOptions{Browsers: browsersWith(t, func(*scriptedPage) {})}
			wantPass(t, mustRun(t, j, options))
			wantPass(t, mustRun(t, j, options))
			if n := r.verifications.Load(); n != 1 {
				t.Errorf("two runs verified the chain %d times", n)
			}
			r.now = leaf.NotAfter.Add(time.Second)
			wantFailure(t, mustRun(t, j, options), ClassTLS, "the certificate expired at")
		})
	}
}

func TestExpiredIssuerIsNamed(t *testing.T) {
	lapsed := ending(time.Now().Add(-time.Hour))
	leaf, middle, root := usualChain(t)
	for issuer, chain := range map[string][3]*signed{
		"":           {sign(t, "shop", middle, lapsed), middle, root},
		"Issuing CA": {leaf, sign(t, "Issuing CA", root, asAuthority, lapsed), root},
		"Root":       {leaf, middle, sign(t, "Root", nil, asAuthority, lapsed)},
	} {
		r := newChainRig(t, tls.VersionTLS13, chain[2])
		r.shown.Store(identityOf(chain[0], chain[1]))
		result := mustRun(t, r.compile(Spec{Steps: []Step{{URL: Text("https://" + r.address)}}}), RunOptions{})
		wantFailure(t, result, ClassTLS, "the certificate expired at")
		if _, blamed, _ := strings.Cut(result.Failure.Message, `the issuer "`); strings.Split(blamed, `"`)[0] != issuer {
			t.Errorf("want the issuer %q blamed, got: %s", issuer, result.Failure.Message)
		}
	}
}

func TestRenegotiationFollowsARememberedChain(t *testing.T) {
	url, roots := serveOpenSSL(t)
	steps := []Step{{URL: url + "/reneg", Expect: []Text{`body.contains("s_server")`}}}
	j := compile(t, Spec{RootCAs: roots, Steps: steps})
	wantPass(t, mustRun(t, j, RunOptions{}))
	wantPass(t, mustRun(t, j, RunOptions{}))
	wantFailure(t, mustRun(t, compile(t, Spec{RootCAs: roots, ServerName: "shop.test", Steps: steps}), RunOptions{}), ClassTLS, "shop.test")
}
