package host

import (
	"context"
	"net"
	"net/netip"
	"slices"
)

// IsOwnAddress reports whether an address is this machine's.
func IsOwnAddress(ctx context.Context, address netip.Addr) (bool, error) {
	if address.IsLoopback() || address.IsUnspecified() {
		return true, nil
	}
	own, err := net.InterfaceAddrs()
	if err != nil {
		return false, From(ctx).Blame(err)
	}
	return slices.ContainsFunc(own, func(a net.Addr) bool {
		network, _ := a.(*net.IPNet)
		return network != nil && network.IP.Equal(address.AsSlice())
	}), nil
}
