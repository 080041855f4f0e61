package host

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"sync/atomic"
	"syscall"
	"time"
)

// A resolver that could not open its files goes on without them for this long.
const resolverMemory = 5 * time.Second

// Dial opens a connection on the host of ctx, and charges it to the [Lease] of ctx, if there is one.
func Dial(ctx context.Context, dialer *net.Dialer, network, address string) (net.Conn, error) {
	lease, _ := ctx.Value(leaseKey{}).(*Lease)
	if lease == nil {
		return From(ctx).dial(ctx, dialer, network, address)
	}
	sockets := socketsToDial(address)
	if err := lease.beginDial(sockets); err != nil {
		return nil, err
	}
	conn, err := lease.pool.host.dial(ctx, dialer, network, address)
	if err != nil {
		lease.closed(sockets)
		return nil, err
	}
	lease.closed(sockets - 1)
	return &leasedConn{Conn: conn, lease: lease}, nil
}

// socketsToDial allows for a name being looked up, and then tried, by IPv4 and IPv6 at once.
func socketsToDial(address string) int {
	if _, err := netip.ParseAddrPort(address); err == nil {
		return 1
	}
	return socketsForName
}

func (h *Host) dial(ctx context.Context, dialer *net.Dialer, network, address string) (net.Conn, error) {
	if h.IsSimulated() {
		ctx, cancel := context.WithTimeout(ctx, dialer.Timeout)
		defer cancel()
		conn, err := h.machine.Dial(ctx, network, address)
		return conn, h.Blame(err)
	}
	own := *dialer
	if h != nil && own.Resolver == nil {
		own.Resolver = h.resolver
	}
	start := time.Now()
	conn, err := own.DialContext(ctx, network, address)
	if err != nil {
		return nil, h.blameDial(ctx, err, address, start)
	}
	return conn, nil
}

func (h *Host) blameDial(ctx context.Context, err error, address string, start time.Time) error {
	if errno, short := shortageIn(err); short {
		h.noteRefusal(errno)
		return h.Lack(shortages[errno], errno)
	}
	if errno, short := lacksPorts(ctx, err); short {
		return h.Lack(Ports, errno)
	}
	if errno, short := h.spoiledLookup(err, address, start); short {
		return h.Lack(shortages[errno], errno)
	}
	return err
}

// lacksPorts tells two meanings of one error apart: no port is free, or the machine has no address to send from, as with
// IPv6 on a machine without it. UDP needs the same address but has ports of its own, and connecting it sends nothing.
func lacksPorts(ctx context.Context, err error) (syscall.Errno, bool) {
	errno, _ := errors.AsType[syscall.Errno](err)
	if errno == syscall.EADDRINUSE || errno == syscall.EAGAIN {
		return errno, true
	}
	failed, ok := errors.AsType[*net.OpError](err)
	if errno != syscall.EADDRNOTAVAIL || !ok || failed.Addr == nil {
		return 0, false
	}
	conn, err := new(net.Dialer).DialContext(context.WithoutCancel(ctx), "udp", failed.Addr.String())
	if err != nil {
		return errno, errors.Is(err, syscall.EAGAIN) || IsLack(err)
	}
	_ = conn.Close()
	return errno, true
}

// spoiledLookup finds the shortages that the resolver does not report. Without a descriptor for /etc/hosts or
// resolv.conf it says "no such host", and without a socket for one of its two questions it gives half the addresses.
func (h *Host) spoiledLookup(err error, address string, start time.Time) (syscall.Errno, bool) {
	if _, isLookup := errors.AsType[*net.DNSError](err); !isLookup {
		halfAnswered := errors.Is(err, syscall.ENETUNREACH) || errors.Is(err, syscall.EADDRNOTAVAIL)
		if halfAnswered && socketsToDial(address) == socketsForName {
			return h.refusalSince(start)
		}
		return 0, false
	}
	spare, err := os.Open(os.DevNull)
	if err == nil {
		_ = spare.Close()
	} else if errno, short := shortageIn(err); short {
		h.noteRefusal(errno)
		return errno, true
	}
	return h.refusalSince(start.Add(-resolverMemory))
}

// DialNameServer is the Dial of a resolver that stands in for the usual one.
func DialNameServer(ctx context.Context, network, address string) (net.Conn, error) {
	return From(ctx).dialNameServer(ctx, network, address)
}

func (h *Host) dialNameServer(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if errno, short := shortageIn(err); short {
		h.noteRefusal(errno)
	}
	return conn, err
}

// refusal is a shortage that the kernel reported, as opposed to a share that is used up.
type refusal struct {
	errno syscall.Errno
	at    time.Time
}

func (h *Host) noteRefusal(errno syscall.Errno) {
	if h != nil {
		h.refusal.Store(&refusal{errno, time.Now()})
	}
}

func (h *Host) refusalSince(since time.Time) (syscall.Errno, bool) {
	if h == nil {
		return 0, false
	}
	last := h.refusal.Load()
	if last == nil || last.at.Before(since) {
		return 0, false
	}
	return last.errno, true
}

// leasedConn counts against its lease until it is closed, even if it is kept after its run.
type leasedConn struct {
	net.Conn
	lease  *Lease
	closed atomic.Bool
}

func (c *leasedConn) Close() error {
	err := c.Conn.Close()
	if !c.closed.Swap(true) {
		c.lease.closed(1)
	}
	return err
}

func (c *leasedConn) SyscallConn() (syscall.RawConn, error) {
	if socket, ok := c.Conn.(syscall.Conn); ok {
		return socket.SyscallConn()
	}
	return nil, errors.ErrUnsupported
}
