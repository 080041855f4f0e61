package transport

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/internal/host"
)

// ErrPingForbidden is wrapped by the error of a ping that this machine does not allow. It says nothing about the server.
var ErrPingForbidden = errors.New("probe's host forbids ping")

const (
	// PingTries is how many echo requests may be sent, so that a lost packet fails nothing.
	PingTries      = 4
	longestPingGap = time.Second

	icmpHeaderSize = 8
	// echoDataSize is that of the ping command, which firewalls expect.
	echoDataSize = 56

	echoRequest4, echoReply4 = 8, 0
	echoRequest6, echoReply6 = 128, 129
)

// Echo is how a ping went.
type Echo struct {
	// Address is where the requests went, and Sent how many there were.
	Address netip.Addr
	Sent    int
	// RoundTrip is that of the request that was answered.
	RoundTrip time.Duration
}

// Ping sends echo requests until one is answered, within the connect timeout. They are built here, so that they cannot be
// anything else. No proxy can carry them. The Echo is filled in as far as it got, also with an error.
func (r Route) Ping(ctx context.Context, admitted guard.Connection, timings *report.Timings) (Echo, error) {
	to, err := admitted.Origin()
	if err != nil {
		return Echo{}, err
	}
	if err := r.Dialer.admit(to); err != nil {
		return Echo{}, err
	}
	address, err := r.pingAddress(ctx, to, timings)
	if err != nil {
		return Echo{}, err
	}
	echo := Echo{Address: address}
	if !IsOneHost(address) {
		return echo, errors.New("that is not the address of one host")
	}
	if err := r.Dialer.toward(to).checkAddress(ctx, netip.AddrPortFrom(address, 0)); err != nil {
		return echo, err
	}
	release, err := host.Reserve(ctx, 1)
	if err != nil {
		return echo, err
	}
	defer release()
	socket, err := openPingSocket(address)
	if err != nil {
		return echo, err
	}
	defer socket.close()
	ctx, cancel := context.WithTimeout(ctx, r.Dialer.ConnectTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, socket.close)()

	err = echo.exchange(ctx, socket)
	if err != nil && ctx.Err() != nil {
		err = ctx.Err()
	}
	return echo, err
}

// IsOneHost is false for the addresses that stand for many hosts, or for none.
func IsOneHost(address netip.Addr) bool {
	broadcast := netip.AddrFrom4([4]byte{255, 255, 255, 255})
	return !address.IsMulticast() && !address.IsUnspecified() && address != broadcast
}

// pingAddress prefers IPv4, since a ping cannot fall back from an IPv6 route that leads nowhere, as a connection does.
func (r Route) pingAddress(ctx context.Context, to guard.Origin, timings *report.Timings) (netip.Addr, error) {
	pinned, err := r.pinnedAddress(ctx, to, timings)
	if err != nil || pinned.IsValid() {
		return pinned, err
	}
	usable, _, err := r.Dialer.toward(to).lookUp(ctx, HostOf(r.Dialer.AddressOf(to.Address)), timings)
	if err != nil {
		return netip.Addr{}, err
	}
	return usable[max(0, slices.IndexFunc(usable, netip.Addr.Is4))], nil
}

// exchange makes all its tries on one socket, so that a late reply to the first still counts.
func (e *Echo) exchange(ctx context.Context, socket *pingSocket) error {
	deadline, _ := ctx.Deadline()
	gap := min(time.Until(deadline)/(PingTries+1), longestPingGap)
	data := make([]byte, echoDataSize)
	_, _ = rand.Read(data) // it never fails
	var sentAt []time.Time
	for {
		sentAt = append(sentAt, time.Now())
		if err := socket.send(e.request(data)); err != nil {
			return err
		}
		e.Sent++
		var nextTry time.Time // after the last, only ctx ends the wait
		if e.Sent < PingTries {
			nextTry = time.Now().Add(gap)
		}
		answered, err := e.awaitReply(socket, data, nextTry)
		if err == nil {
			e.RoundTrip = time.Since(sentAt[answered])
			return nil
		}
		if !report.IsTimeout(err) {
			return err
		}
	}
}

// request leaves the identifier and the checksum to the kernel. Its sequence number counts from zero.
func (e *Echo) request(data []byte) []byte {
	header := make([]byte, icmpHeaderSize)
	header[0] = echoRequest4
	if e.Address.Is6() {
		header[0] = echoRequest6
	}
	binary.BigEndian.PutUint16(header[6:], uint16(e.Sent))
	return append(header, data...)
}

// awaitReply returns the sequence number of the request that was answered. The kernel hands over whatever has the
// socket's identifier, whoever sent it, and an earlier socket may have had the same.
func (e *Echo) awaitReply(socket *pingSocket, data []byte, until time.Time) (answered int, err error) {
	wantedType := byte(echoReply4)
	if e.Address.Is6() {
		wantedType = echoReply6
	}
	for {
		message, from, err := socket.receive(until)
		if err != nil {
			return 0, err
		}
		if from != e.Address || len(message) < icmpHeaderSize || message[0] != wantedType {
			continue
		}
		sequence := int(binary.BigEndian.Uint16(message[6:]))
		if sequence < e.Sent && bytes.Equal(message[icmpHeaderSize:], data) {
			return sequence, nil
		}
	}
}

// icmpError is what a router, or the host itself, has answered in place of a reply.
type icmpError struct {
	from       netip.Addr
	kind, code uint8
}

const anyCode = -1

// icmpErrorNames has the errors that an echo request can meet. The first row that matches counts.
var icmpErrorNames = []struct {
	ipv6       bool
	kind, code int
	name       string
}{
	{false, 3, 0, "network unreachable"},
	{false, 3, 1, "host unreachable"},
	{false, 3, 2, "protocol unreachable"},
	{false, 3, 3, "port unreachable"},
	{false, 3, 9, "network administratively prohibited"},
	{false, 3, 10, "host administratively prohibited"},
	{false, 3, 13, "administratively prohibited"},
	{false, 3, anyCode, "destination unreachable"},
	{false, 11, anyCode, "time to live exceeded"},
	{true, 1, 0, "no route to destination"},
	{true, 1, 1, "administratively prohibited"},
	{true, 1, 3, "address unreachable"},
	{true, 1, 4, "port unreachable"},
	{true, 1, anyCode, "destination unreachable"},
	{true, 3, anyCode, "hop limit exceeded"},
}

func (e *icmpError) Error() string {
	name := "an error"
	for _, known := range icmpErrorNames {
		if known.ipv6 == e.from.Is6() && known.kind == int(e.kind) && (known.code == int(e.code) || known.code == anyCode) {
			name = known.name
			break
		}
	}
	return fmt.Sprintf("%s reports %s (ICMP type %d, code %d)", e.from, name, e.kind, e.code)
}

// isAdvice reports a message after which the request has still gone on its way.
func (e *icmpError) isAdvice() bool {
	const sourceQuench, redirect4, redirect6 = 4, 5, 137
	if e.from.Is6() {
		return e.kind == redirect6
	}
	return e.kind == sourceQuench || e.kind == redirect4
}
