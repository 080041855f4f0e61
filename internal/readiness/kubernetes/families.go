package kubernetes

import (
	"net"
	"net/netip"

	"github.com/probe/probe/internal/readiness"
)

// familyChoice picks the address at which a pod with dual stack is asked. That is IPv4, unless probe has no route to it.
type familyChoice struct {
	hasRoute func(netip.Addr) bool
	// The first such pod settles it for all.
	settled, usesIPv6 bool
}

// merge makes one pod of its endpoints in two slices. It is ready if either says so.
func (c *familyChoice) merge(known, other readiness.Pod) readiness.Pod {
	merged := known
	if other.Ready && !known.Ready {
		merged = other
	}
	// What is no address is of neither family.
	v4, _ := netip.ParseAddr(known.IP)
	v6, _ := netip.ParseAddr(other.IP)
	if v4.Is6() {
		v4, v6 = v6, v4
	}
	if !v4.Is4() || !v6.Is6() {
		return merged
	}
	if !c.settled {
		c.settled, c.usesIPv6 = true, !c.hasRoute(v4) && c.hasRoute(v6)
	}
	merged.IP = v4.String()
	if c.usesIPv6 {
		merged.IP = v6.String()
	}
	return merged
}

// hasRoute sends nothing: to connect a UDP socket only looks up the route.
func hasRoute(to netip.Addr) bool {
	const anyPort = 9
	conn, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(netip.AddrPortFrom(to, anyPort)))
	return err == nil && conn.Close() == nil
}
