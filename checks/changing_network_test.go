package checks

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/miekg/dns"

	"github.com/probe/probe/checks/internal/transport"
)

// resolving has a journey look its names up at a server that gives every name the addresses of the moment.
func resolving(t *testing.T, j *Journey, addresses func() []string) *Journey {
	t.Helper()
	packets, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	started := make(chan struct{})
	server := &dns.Server{PacketConn: packets, NotifyStartedFunc: func() { close(started) }}
	server.Handler = dns.HandlerFunc(func(w dns.ResponseWriter, question *dns.Msg) {
		asked, reply := question.Question[0], new(dns.Msg).SetReply(question)
		for _, address := range addresses() {
			if strings.Contains(address, ":") == (asked.Qtype == dns.TypeAAAA) {
				record, _ := dns.NewRR(fmt.Sprintln(asked.Name, 3600, dns.Type(asked.Qtype), address))
				reply.Answer = append(reply.Answer, record)
			}
		}
		reply.Authoritative = true
		_ = w.WriteMsg(reply)
	})
	go func() { _ = server.ActivateAndServe() }()
	<-started
	t.Cleanup(func() { _ = server.Shutdown() })
	return withDialer(j, func(d *transport.Dialer) {
		d.Resolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
			return net.Dial("udp", packets.LocalAddr().String())
		}}
	})
}

// named is the server's URL with a name in place of its address.
func (s *server) named(host string) Text { return Text(strings.Replace(s.URL, "127.0.0.1", host, 1)) }

func TestNameWithOneReachableFamilyIsReached(t *testing.T) {
	j := compile(t, Spec{Proxy: NoProxy, Steps: []Step{{URL: serve(t, reply(200, "")).named("shop.test")}}})
	wantPass(t, mustRun(t, resolving(t, j, func() []string { return []string{"::1", "127.0.0.1"} }), RunOptions{}))
}

func TestNextRunSeesANewAddress(t *testing.T) {
	var address atomic.Pointer[string]
	j := compile(t, Spec{Proxy: NoProxy, Steps: []Step{{URL: serve(t, reply(200, "")).named("shop.test")}}})
	resolving(t, j, func() []string { return []string{*address.Load()} })
	address.Store(new("127.0.0.1"))
	wantPass(t, mustRun(t, j, RunOptions{}))
	address.Store(new("::1"))
	wantFailure(t, mustRun(t, j, RunOptions{}), ClassConnect, "cannot connect to shop.test")
}

func TestRedirectIsVerifiedUnderTheNewName(t *testing.T) {
	var asked atomic.Value
	other := serveTLS(t, func(_ http.ResponseWriter, r *http.Request) { asked.Store(r.TLS.ServerName) })
	run := func(host string) Result {
		shop := serveTLS(t, redirectTo(302, string(other.named(host))))
		return mustRun(t, compile(t, Spec{
			RootCAs: shop.ca(), Proxy: NoProxy, Resolve: map[string]string{host: "127.0.0.1"}, AllowOrigins: []Text{other.named(host)},
			Steps: []Step{{URL: shop.url("/")}},
		}), RunOptions{})
	}
	wantPass(t, run("example.com"))
	if asked.Load() != "example.com" {
		t.Errorf("the other origin was asked for %q", asked.Load())
	}
	wantFailure(t, run("other.test"), ClassTLS, "not other.test")
}

func TestNextRunSeesANewCertificate(t *testing.T) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		t.Fatal(err)
	}
	var name atomic.Pointer[string]
	config := &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		template := &x509.Certificate{DNSNames: []string{*name.Load()}, NotAfter: time.Now().Add(time.Hour)}
		der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
		return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private}, err
	}}
	s := newServer(reply(200, ""))
	s.Listener = tls.NewListener(s.Listener, config)
	s.Start()
	t.Cleanup(s.Close)
	j := compile(t, Spec{InsecureTLS: true, Steps: []Step{{URL: Text("https://" + s.address())}}})
	for _, want := range []string{"first.test", "second.test"} {
		name.Store(&want)
		if got := mustRun(t, j, RunOptions{}).Certificates; len(got) != 1 || got[0].Subject != want {
			t.Errorf("the run saw %+v, want %s", got, want)
		}
	}
}
