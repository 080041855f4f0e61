package transport

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/miekg/dns"

	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/report"
)

// clusterDNS answers from these records over UDP or TCP, and follows aliases as a cluster's DNS does.
func clusterDNS(t *testing.T, network string, records ...string) (resolver *net.Resolver, questions *atomic.Int32) {
	questions = new(atomic.Int32)
	started := make(chan struct{})
	server := &dns.Server{Addr: "127.0.0.1:0", Net: network, NotifyStartedFunc: func() { close(started) }}
	server.Handler = dns.HandlerFunc(func(w dns.ResponseWriter, question *dns.Msg) {
		questions.Add(1)
		asked, reply := question.Question[0], new(dns.Msg).SetReply(question)
		reply.Authoritative = true
		for _, text := range records {
			record, _ := dns.NewRR(text)
			alias, isAlias := record.(*dns.CNAME)
			if record.Header().Name != asked.Name || !isAlias && record.Header().Rrtype != asked.Qtype {
				continue
			}
			reply.Answer = append(reply.Answer, record)
			if isAlias {
				asked.Name = alias.Target
			}
		}
		_ = w.WriteMsg(reply)
	})
	go func() { _ = server.ListenAndServe() }()
	<-started
	t.Cleanup(func() { _ = server.Shutdown() })
	return &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		if server.Listener != nil {
			return net.Dial("tcp", server.Listener.Addr().String())
		}
		return net.Dial("udp", server.PacketConn.LocalAddr().String())
	}}, questions
}

func fencedDialer(fence *Fence, resolver *net.Resolver) *Dialer {
	d := *DialerFor(Settings{ConnectTimeout: 5 * time.Second}, nil, fence)
	d.Resolver, d.reverse = resolver, &reverseNames{}
	return &d
}

func TestAnAliasLeadsOnlyWhereItsOwnerMayGo(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	fence := &Fence{
		Owner: "shop", Domain: "shop.svc.test", AllowNetworks: networks("127.0.0.0/8"),
		Servers: []string{"db.example.test", "cache.example.test:1"},
	}
	refusals := map[string]string{
		"web": "", "twin": "", "db": "",
		"theirs": "an alias of web.bank.svc.test", "chain": "an alias of web.bank.svc.test", "cache": "an alias of cache.example.test",
	}
	for _, network := range []string{"udp", "tcp"} {
		resolver, _ := clusterDNS(t, network,
			"twin.shop.svc.test. CNAME web.shop.svc.test.", "web.shop.svc.test. A 127.0.0.1",
			"chain.shop.svc.test. CNAME theirs.shop.svc.test.", "theirs.shop.svc.test. CNAME web.bank.svc.test.",
			"db.shop.svc.test. CNAME db.example.test.", "db.example.test. CNAME web.bank.svc.test.", "web.bank.svc.test. A 127.0.0.1",
			"cache.shop.svc.test. CNAME cache.example.test.", "cache.example.test. A 127.0.0.1")
		d := fencedDialer(fence, resolver)
		for name, refusal := range refusals {
			pin := &Pin{Host: name, Name: name + ".shop.svc.test.", Choose: func(all []netip.Addr) netip.Addr { return all[0] }}
			to := guard.Origin{Scheme: "tcp", Address: net.JoinHostPort(name, port)}
			for _, route := range []Route{{Dialer: d}, {Dialer: d, Pin: pin}, {Dialer: d.PinnedTo(net.JoinHostPort(pin.Name, port))}} {
				conn, err := route.connect(t.Context(), to, &report.Timings{})
				if err == nil {
					_ = conn.Close()
				}
				if (err == nil) != (refusal == "") || !strings.Contains(fmt.Sprint(err), refusal) {
					t.Errorf("%s over %s, with %+v: got %v", name, network, route, err)
				}
			}
		}
	}
}

// Only the test's DNS server is sent anything.
func TestAClaimedHostDoesNotLeadToAnothersService(t *testing.T) {
	resolver, questions := clusterDNS(t, "udp",
		"1.100.51.198.in-addr.arpa. PTR web.bank.svc.test.", "2.100.51.198.in-addr.arpa. PTR web.shop.svc.test.",
		"3.100.51.198.in-addr.arpa. PTR node-1.controller.ingress.svc.test.", "4.100.51.198.in-addr.arpa. PTR front.ingress.svc.test.")
	d := fencedDialer(&Fence{
		Owner: "shop", Domain: "shop.svc.test", AllowNetworks: networks("198.51.100.4/32"),
		Claimed: []string{"shop.example.test:80"}, Servers: []string{"login.example.test"},
	}, resolver)
	check := func(name string, last byte) error {
		to := netip.AddrPortFrom(netip.AddrFrom4([4]byte{198, 51, 100, last}), 80)
		return d.toward(guard.Origin{Address: name + ":80"}).checkAddress(t.Context(), to)
	}
	for range 2 {
		if err := check("shop.example.test", 1); !strings.Contains(fmt.Sprint(err), "is a Service of another namespace") {
			t.Errorf("got %v", err)
		}
	}
	if err := check("login.example.test", 1); err != nil || questions.Load() != 1 {
		t.Errorf("got %v after %d questions", err, questions.Load())
	}
	for _, last := range []byte{2, 3, 4, 5} {
		if err := check("shop.example.test", last); err != nil {
			t.Error(err)
		}
	}
}
