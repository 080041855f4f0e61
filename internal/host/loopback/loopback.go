// Package loopback decides which hosts are this machine's alone. The config and the admin listener must agree on that.
package loopback

import (
	"net/netip"
	"strings"
)

// Is reports whether a host can only be reached from this machine.
func Is(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}
