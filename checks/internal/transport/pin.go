package transport

import (
	"context"
	"net"
	"net/netip"
	"slices"

	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/report"
)

// Pin holds one run to one address of a host, with no fallback to another. The address is chosen when the run first
// needs the host, so a run that fails before that is blamed on no address. It is not safe for concurrent use.
type Pin struct {
	// Host is the name in the journey. Name is the one to look up, which resolve can make another.
	Host, Name string
	// Choose returns one of the addresses, which are sorted.
	Choose func(offered []netip.Addr) netip.Addr

	// Address is valid once it has been chosen from Offered. Skipped has those of an IP version that this machine cannot use.
	Address          netip.Addr
	Offered, Skipped []netip.Addr
}

// pinnedAddress returns the zero address for an origin that the route does not pin.
func (r Route) pinnedAddress(ctx context.Context, to guard.Origin, timings *report.Timings) (netip.Addr, error) {
	p := r.Pin
	if p == nil || HostOf(to.Address) != p.Host || HostOf(r.Dialer.AddressOf(to.Address)) != p.Name {
		return netip.Addr{}, nil
	}
	if p.Address.IsValid() {
		return p.Address, nil
	}
	anyPort := guard.Origin{Address: net.JoinHostPort(p.Host, "")} // the address will serve for all of them
	usable, unusable, err := r.Dialer.toward(anyPort).lookUp(ctx, p.Name, timings)
	if err != nil {
		return netip.Addr{}, err
	}
	slices.SortFunc(usable, netip.Addr.Compare)
	p.Offered = slices.Compact(usable)
	p.Skipped = unusable
	p.Address = p.Choose(p.Offered)
	return p.Address, nil
}

// address is the host and port to connect to.
func (dest destination) address() string {
	address := dest.dialer.AddressOf(dest.to.Address)
	if !dest.pinned.IsValid() {
		return address
	}
	_, port, _ := net.SplitHostPort(address)
	return net.JoinHostPort(dest.pinned.String(), port)
}

// HostOf returns the host of an origin's address.
func HostOf(address string) string {
	host, _, _ := net.SplitHostPort(address)
	return host
}

// UsesProxy reports whether what is sent to a server goes by way of a proxy.
func (d *Dialer) UsesProxy(to guard.Origin) bool {
	if to.Scheme == "icmp" || to.Scheme == "dns" {
		return false
	}
	proxy, err := d.proxyFor(to)
	return proxy != nil || err != nil
}
