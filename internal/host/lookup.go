package host

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"time"
)

// Lookup returns the addresses of a name, for work that chooses among them itself. resolver is nil for the host's own.
func Lookup(ctx context.Context, resolver *net.Resolver, name string) ([]netip.Addr, error) {
	release, err := Reserve(ctx, socketsForName)
	if err != nil {
		return nil, err
	}
	defer release()
	h := From(ctx)
	if h != nil && h.machine.Lookup != nil {
		return h.machine.Lookup(ctx, name)
	}
	if h != nil {
		resolver = cmp.Or(resolver, h.resolver)
	}
	start := time.Now()
	found, err := resolver.LookupNetIP(ctx, "ip", name)
	if err != nil {
		return nil, h.blameDial(ctx, err, name, start)
	}
	for i, address := range found {
		found[i] = address.Unmap()
	}
	return found, nil
}

// Reserve charges sockets that [Dial] does not open to the [Lease] of ctx, if there is one, until release is called.
func Reserve(ctx context.Context, sockets int) (release func(), err error) {
	lease, _ := ctx.Value(leaseKey{}).(*Lease)
	if lease == nil {
		return func() {}, nil
	}
	if err := lease.beginDial(sockets); err != nil {
		return nil, err
	}
	return func() { lease.closed(sockets) }, nil
}

// HasRoute reports whether the host could send to an address. It sends nothing, and its only error is a [Lack].
func HasRoute(ctx context.Context, to netip.Addr) (bool, error) {
	h := From(ctx)
	if h.IsSimulated() {
		return true, nil
	}
	const discardPort = 9
	conn, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(netip.AddrPortFrom(to, discardPort)))
	if IsLack(err) {
		return false, h.Blame(err)
	}
	if err != nil {
		return false, nil // the refusal is the answer
	}
	defer func() { _ = conn.Close() }()
	// A host that has heard of an IPv6 router, but got no address, would send from one that is good on its link alone.
	from, _ := conn.LocalAddr().(*net.UDPAddr)
	return !from.IP.IsLinkLocalUnicast() || to.IsLinkLocalUnicast(), nil
}
