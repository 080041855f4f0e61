package transport

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/internal/host"
)

// lookUp returns the addresses of a host in the resolver's order, within the connect timeout. It sets apart those of
// an IP version that this machine cannot use, unless no others would be left.
func (d *Dialer) lookUp(ctx context.Context, name string, timings *report.Timings) (usable, unusable []netip.Addr, err error) {
	if literal, err := netip.ParseAddr(name); err == nil {
		return []netip.Addr{literal.Unmap()}, nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, d.ConnectTimeout)
	defer cancel()
	start := time.Now()
	all, err := host.Lookup(ctx, d.Resolver, name)
	if isUnknownLocalName(ctx, name, err) {
		all, err = host.Lookup(ctx, d.Resolver, "localhost")
	}
	timings.DNS += time.Since(start)
	if err == nil && len(all) == 0 {
		err = &net.DNSError{Name: name, Err: "it has no address"}
	}
	if err != nil {
		return nil, nil, &DialError{report.DNS, name, err}
	}
	return splitByRoute(ctx, all)
}

// splitByRoute judges by IP version. An address without a route, beside others of its version that have one, is a fault
// to be found.
func splitByRoute(ctx context.Context, all []netip.Addr) (usable, unusable []netip.Addr, err error) {
	routed := map[int]bool{} // by the length of the address
	for _, address := range all {
		if routed[address.BitLen()] {
			continue
		}
		routed[address.BitLen()], err = host.HasRoute(ctx, address)
		if err != nil {
			return nil, nil, err
		}
	}
	for _, address := range all {
		if routed[address.BitLen()] {
			usable = append(usable, address)
		} else {
			unusable = append(unusable, address)
		}
	}
	if len(usable) == 0 {
		return all, nil, nil
	}
	return usable, unusable, nil
}

// isUnknownLocalName reports a failed lookup of a name under localhost, which RFC 6761 says is this machine.
func isUnknownLocalName(ctx context.Context, name string, err error) bool {
	if _, isLookup := errors.AsType[*net.DNSError](err); !isLookup || host.IsLack(err) || ctx.Err() != nil {
		return false
	}
	return strings.HasSuffix("."+strings.TrimSuffix(name, "."), ".localhost") && name != "localhost"
}
