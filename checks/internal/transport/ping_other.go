//go:build !linux

package transport

import (
	"fmt"
	"net/netip"
	"time"
)

// MayPing returns an error that wraps [ErrPingForbidden].
func MayPing() error {
	return fmt.Errorf("%w: a ping step needs Linux; run probe there, or use a tcp step", ErrPingForbidden)
}

// pingSocket is never opened here.
type pingSocket struct{}

func openPingSocket(netip.Addr) (*pingSocket, error) { return nil, MayPing() }

func (*pingSocket) send([]byte) error { return MayPing() }

func (*pingSocket) receive(time.Time) ([]byte, netip.Addr, error) {
	return nil, netip.Addr{}, MayPing()
}

func (*pingSocket) close() {}
