package transport

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http/httptrace"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/internal/host"
)

// connect opens a connection, and adds the time of each phase to timings, also when it fails.
// protocols are offered in the TLS handshake. Without any, a proxy is asked for a tunnel even to a plain server.
func (dest destination) connect(ctx context.Context, protocols []string, timings *report.Timings) (*connection, error) {
	d := dest.dialer.toward(dest.to)
	if err := d.admit(dest.to); err != nil {
		return nil, err
	}
	proxy, err := d.proxyFor(dest.to)
	if err != nil {
		return nil, err
	}
	c := &connection{connectionKey: dest.connectionKey, openedAt: time.Now(), host: host.From(ctx)}
	defer func() { notePeer(dest.peer, c.peer) }()
	address := dest.address()
	isPlainHTTP1 := dest.to.Scheme == "http" && slices.Contains(protocols, http1)
	switch {
	case proxy == nil:
		c.Conn, err = d.dialServer(ctx, address, timings)
		c.peer.Address = dialledAddress(address, c.Conn, err)
		_, c.peer.OneOfSeveral = errors.AsType[firstOfSeveralError](err)
	case isPlainHTTP1 && address == dest.to.Address && !isSOCKS(proxy):
		c.forwarder = proxy
		c.Conn, err = d.dialProxy(ctx, proxy, timings)
	default:
		c.Conn, err = d.tunnel(ctx, proxy, address, timings)
	}
	if err != nil {
		return nil, err
	}
	if !dest.to.IsSecure() {
		return c, nil
	}
	name, _, _ := net.SplitHostPort(dest.to.Address)
	config := d.tlsConfig(cmp.Or(dest.serverName, name), protocols)
	if dest.isHome {
		insistOnCertificate(config)
	}
	secure, handshake, err := d.shakeHands(ctx, c.Conn, config, timings)
	if err != nil {
		c.peer.Certificate = refusedCertificate(err)
		return nil, &DialError{report.TLS, address, err}
	}
	c.Conn = secure
	c.handshake = handshake
	c.handshake.FirstToExpire.Address = dest.to.Address
	c.peer.Certificate = c.handshake.LeafName
	return c, nil
}

// dialServer takes a name under localhost for this machine, as RFC 6761 asks, if the system does not know it.
func (d *Dialer) dialServer(ctx context.Context, address string, timings *report.Timings) (net.Conn, error) {
	conn, err := d.dialTCP(ctx, address, timings)
	name, port, _ := net.SplitHostPort(address)
	if !isUnknownLocalName(ctx, name, err) {
		return conn, err
	}
	return d.dialTCP(ctx, net.JoinHostPort("localhost", port), timings)
}

// lookupPhase notes how far a name lookup got. Its hooks may fire after the dial has returned.
type lookupPhase struct {
	mu    sync.Mutex
	done  time.Time
	found []net.IPAddr
}

func (d *Dialer) dialTCP(ctx context.Context, address string, timings *report.Timings) (net.Conn, error) {
	start := time.Now()
	class := report.Connect
	tcp := d.netDialer()
	var conn net.Conn
	literal, err := netip.ParseAddrPort(address)
	if err == nil {
		conn, err = host.Dial(ctx, tcp, "tcp", literal.String())
	} else {
		// The dialer would derive this from the traced context, which hides the run's clock and so costs a goroutine.
		ctx, cancel := context.WithTimeout(ctx, d.ConnectTimeout)
		defer cancel()
		var lookup lookupPhase
		conn, err = host.Dial(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{DNSDone: func(info httptrace.DNSDoneInfo) {
			lookup.mu.Lock()
			defer lookup.mu.Unlock()
			if info.Err == nil {
				lookup.done = time.Now()
				lookup.found = info.Addrs
			}
		}}), tcp, "tcp", address)
		lookup.mu.Lock()
		resolved := lookup.done
		err = amongSeveral(err, lookup.found)
		lookup.mu.Unlock()
		if resolved.IsZero() && host.From(ctx).IsSimulated() {
			resolved = start
		}
		if resolved.IsZero() {
			timings.DNS += time.Since(start)
			class = report.DNS
			start = time.Time{} // connecting never began
		} else {
			timings.DNS += resolved.Sub(start)
			start = resolved
		}
	}
	if !start.IsZero() {
		timings.Connect += time.Since(start)
	}
	if err != nil {
		return nil, &DialError{class, address, err}
	}
	return conn, nil
}

// interrupt makes conn's reads and writes time out once ctx has ended, until stop is called.
func interrupt(ctx context.Context, conn net.Conn) (stop func() bool) {
	timeOut := func() { _ = conn.SetDeadline(time.Unix(1, 0)) }
	if clock, ok := ctx.(interface{ AfterFunc(func()) func() bool }); ok {
		return clock.AfterFunc(timeOut) // a run's clock does this more cheaply itself
	}
	return context.AfterFunc(ctx, timeOut)
}
