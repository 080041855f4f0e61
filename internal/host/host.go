// Package host knows the machine that probe runs on. It shares out what is scarce there, and tells probe's own trouble
// from a service's: whatever fails for want of descriptors, ports, buffers, memory or CPU time ends in a [Lack].
package host

import (
	"context"
	"net"
	"net/netip"
	"sync/atomic"
)

// Machine replaces parts of the real machine. The zero value replaces nothing.
type Machine struct {
	// Dial opens every connection, and looks up names. A machine that has one is never paused but by [Host.Pause].
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Lookup stands in for the resolver where a name's addresses are asked for by themselves.
	Lookup func(ctx context.Context, name string) ([]netip.Addr, error)
	// Descriptors is the limit on open files.
	Descriptors int
	// Memory is how many bytes all answers together may take.
	Memory int64
}

// Host is one process's view of its machine. It starts no goroutine, and has a timer only while work is being watched.
// A nil Host is the real machine, with nothing shared out and no pause noticed.
type Host struct {
	machine  Machine
	shares   shares
	resolver *net.Resolver
	refusal  atomic.Pointer[refusal] // the latest

	runs, checks *pool
	memory       memory
	stalls       stalls
	usual        usual
	record       record
}

// New returns a Host that has seen no trouble.
func New(machine Machine) *Host {
	if machine.Descriptors == 0 {
		machine.Descriptors = descriptorLimit()
	}
	if machine.Memory == 0 {
		machine.Memory = memoryForAnswers()
	}
	h := &Host{machine: machine, shares: shareOut(machine.Descriptors)}
	h.resolver = &net.Resolver{Dial: h.dialNameServer}
	h.runs = newPool(h, h.shares.runs)
	h.checks = newPool(h, h.shares.checks)
	h.memory.divide(machine.Memory)
	return h
}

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

// IsSimulated reports whether connections are opened by a [Machine] that stands in for the real one.
func (h *Host) IsSimulated() bool { return h != nil && h.machine.Dial != nil }
