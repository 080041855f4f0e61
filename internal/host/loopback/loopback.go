// Package loopback knows the addresses that are this machine's alone. The config and the admin listener must agree on those.
package loopback

import (
	"fmt"
	"net"
	"net/netip"
	"strings"
)

// Is reports whether a host can only be reached from this machine.
func Is(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// FreeAddress returns a loopback address with a port that is free at this moment, for a server that cannot pick its own.
func FreeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", fmt.Errorf("find a free port: %w", err)
	}
	return listener.Addr().String(), listener.Close()
}
