package outages

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"hash/fnv"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"time"

	"google.golang.org/grpc/test/bufconn"
)

const (
	shopHost     = "shop.example.com"
	usualAddress = "203.0.113.10"
	// otherAddress is that of every other host.
	otherAddress = "192.0.2.20"
	connectTime  = 8 * time.Millisecond
)

// network is all that probe can reach while an outage is played. No socket is opened.
type network struct {
	outage
	onset     time.Time
	authority *authority

	mu sync.Mutex
	// Each host draws from its own source, so that readiness checks do not change what the journey meets.
	randoms map[string]*rand.Rand
}

func (n *network) now() time.Duration { return time.Since(n.onset) }

func (n *network) lookUp(_ context.Context, name string) ([]netip.Addr, error) {
	texts := []string{usualAddress}
	switch {
	case name != shopHost:
		texts = []string{otherAddress}
	case n.addresses != nil:
		texts = n.addresses(n.now())
	}
	var addresses []netip.Addr
	for _, text := range texts {
		addresses = append(addresses, netip.MustParseAddr(text))
	}
	return addresses, nil
}

func (n *network) dial(ctx context.Context, _, address string) (net.Conn, error) {
	to, err := netip.ParseAddrPort(address)
	if err != nil {
		name, port, _ := net.SplitHostPort(address)
		addresses, _ := n.lookUp(ctx, name)
		to = netip.MustParseAddrPort(net.JoinHostPort(addresses[0].String(), port))
	}
	time.Sleep(connectTime)

	// Unlike net.Pipe, this has a buffer. A failing TLS handshake needs one, since both ends then write at once.
	listener := bufconn.Listen(16 << 10)
	go n.serveOne(listener, to)
	conn, err := listener.DialContext(ctx)
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return addressedConn{conn, to}, nil
}

type addressedConn struct {
	net.Conn
	to netip.AddrPort
}

func (c addressedConn) RemoteAddr() net.Addr { return net.TCPAddrFromAddrPort(c.to) }

// serveOne answers one request. Its errors mean that probe has hung up, as it may.
func (n *network) serveOne(listener net.Listener, at netip.AddrPort) {
	conn, err := listener.Accept()
	if err != nil {
		return
	}
	if at.Port() == 443 {
		conn = tls.Server(conn, &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			return n.authority.issue(n.certificate(n.now()), n.onset)
		}})
	}
	defer func() { _ = conn.Close() }()
	request, err := http.ReadRequest(bufio.NewReader(conn))
	if err != nil {
		return
	}
	r := n.replyTo(request, at.Addr())
	time.Sleep(r.takes)
	if r.status == 0 {
		return
	}
	response := http.Response{
		ProtoMajor: 1, ProtoMinor: 1, StatusCode: r.status, Header: r.header, Close: true,
		ContentLength: int64(len(r.body)), Body: io.NopCloser(strings.NewReader(r.body)),
	}
	_ = response.Write(conn)
}

func (n *network) replyTo(request *http.Request, at netip.Addr) reply {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.randoms[request.Host] == nil {
		story := fnv.New64a()
		_, _ = io.WriteString(story, n.name+request.Host)
		n.randoms[request.Host] = rand.New(rand.NewPCG(*seed, story.Sum64()))
	}
	v := &visit{Request: request, at: n.now(), address: at.String(), random: n.randoms[request.Host]}
	if v.Host == "newsletter.example.com" {
		return v.express(http.StatusOK, `{"ok":true}`)
	}
	return n.serve(v)
}
