// Package host knows the machine that probe runs on. It shares out what is scarce there, and tells probe's own trouble
// from a service's.
package host

import (
	"context"
	"net"
	"sync"
	"time"
)

// Machine replaces parts of the real machine. The zero value replaces nothing.
type Machine struct {
	// Dial opens every connection, and looks up names. A machine that has one is never paused but by [Host.Pause].
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Descriptors is the limit on open files.
	Descriptors int
}

// Host is one process's view of its machine. It starts no goroutine. A nil Host is the real machine, with nothing shared out.
type Host struct {
	machine Machine

	mu     sync.Mutex
	pauses [][2]time.Time
}

// New returns a Host that has seen no trouble.
func New(machine Machine) *Host { return &Host{machine: machine} }

type hostKey struct{}

// With makes h the host of all that is done under the returned context.
func With(ctx context.Context, h *Host) context.Context {
	return context.WithValue(ctx, hostKey{}, h)
}

// From returns the host of ctx, or nil.
func From(ctx context.Context) *Host {
	h, _ := ctx.Value(hostKey{}).(*Host)
	return h
}

// Pause says that a simulated machine gives the process no CPU time from now on, for so long.
func (h *Host) Pause(length time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := time.Now()
	h.pauses = append(h.pauses, [2]time.Time{now, now.Add(length)})
}

// Dial opens a connection on the host of ctx.
func Dial(ctx context.Context, dialer *net.Dialer, network, address string) (net.Conn, error) {
	h := From(ctx)
	if h == nil || h.machine.Dial == nil {
		return dialer.DialContext(ctx, network, address)
	}
	ctx, cancel := context.WithTimeout(ctx, dialer.Timeout)
	defer cancel()
	return h.machine.Dial(ctx, network, address)
}

// IsSimulated reports whether connections are opened by a [Machine] that stands in for the real one.
func (h *Host) IsSimulated() bool { return h != nil && h.machine.Dial != nil }
