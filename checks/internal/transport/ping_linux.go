package transport

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/probe/probe/internal/host"
)

// MayPing returns nil if this process can open a socket for pings. It sends nothing. Its error wraps [ErrPingForbidden],
// unless the machine is short of something.
func MayPing() error {
	fd, err := newICMPSocket(unix.AF_INET, unix.IPPROTO_ICMP)
	if err == nil {
		_ = unix.Close(fd)
	}
	return err
}

// newICMPSocket opens a datagram socket. Unlike a raw one, it needs no privilege and can send only echo requests.
func newICMPSocket(family, protocol int) (int, error) {
	fd, err := unix.Socket(family, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, protocol)
	switch {
	case err == nil || host.IsLack(err):
		return fd, err
	case family == unix.AF_INET6 && errors.Is(err, unix.EAFNOSUPPORT):
		return fd, errors.New("probe's host has no IPv6")
	}
	if advice, excluded := adviceOnGroup(); excluded {
		return fd, fmt.Errorf("%w: %s", ErrPingForbidden, advice)
	}
	return fd, fmt.Errorf("%w: it refuses an ICMP datagram socket (%w). Let probe open one in its seccomp, SELinux or AppArmor "+
		"profile, and check net.ipv4.ping_group_range; or use a tcp step", ErrPingForbidden, err)
}

// adviceOnGroup says what to do if net.ipv4.ping_group_range, which rules IPv6 too, has none of the process's groups.
func adviceOnGroup() (advice string, excluded bool) {
	setting, _ := os.ReadFile("/proc/sys/net/ipv4/ping_group_range") // without it, nothing can be said
	var low, high int
	if _, err := fmt.Sscan(string(setting), &low, &high); err != nil {
		return "", false
	}
	own := os.Getegid()
	others, _ := os.Getgroups()
	for _, group := range append(others, own) {
		if low <= group && group <= high {
			return "", false
		}
	}
	// The groups that may ping now must not lose that. An empty range runs backwards or, in a user namespace, is unmapped.
	const unmapped = 65534
	wanted := fmt.Sprint(own, own)
	if low <= high && low != unmapped {
		wanted = fmt.Sprint(min(low, own), max(high, own))
	}
	return fmt.Sprintf("net.ipv4.ping_group_range is \"%s\", which leaves out probe's group %d. "+
		"Run sysctl -w net.ipv4.ping_group_range=\"%s\", and keep that in /etc/sysctl.d. For a container, set it with --sysctl, "+
		"or in the Helm chart's podSecurityContext.sysctls", strings.Join(strings.Fields(string(setting)), " "), own, wanted), true
}

// pingSocket exchanges ICMP messages with one address.
type pingSocket struct {
	file *os.File
	raw  syscall.RawConn
}

func openPingSocket(to netip.Addr) (*pingSocket, error) {
	family, protocol := unix.AF_INET6, unix.IPPROTO_ICMPV6
	level, queueErrors := unix.IPPROTO_IPV6, unix.IPV6_RECVERR
	var peer unix.Sockaddr = &unix.SockaddrInet6{Addr: to.As16()}
	if to.Is4() {
		family, protocol = unix.AF_INET, unix.IPPROTO_ICMP
		level, queueErrors = unix.IPPROTO_IP, unix.IP_RECVERR
		peer = &unix.SockaddrInet4{Addr: to.As4()}
	}
	fd, err := newICMPSocket(family, protocol)
	if err != nil {
		return nil, err
	}
	// Without the queue, the kernel keeps most ICMP errors to itself, and never says who sent one.
	if err := cmp.Or(unix.SetsockoptInt(fd, level, queueErrors, 1), unix.Connect(fd, peer)); err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	s := &pingSocket{file: os.NewFile(uintptr(fd), "icmp")}
	s.raw, _ = s.file.SyscallConn() // it fails only for a nil file
	return s, nil
}

// close may be called more than once, and from any goroutine. It ends a receive.
func (s *pingSocket) close() { _ = s.file.Close() }

func (s *pingSocket) send(message []byte) (err error) {
	closed := s.raw.Control(func(fd uintptr) {
		err = pastAdvice(int(fd), func() error { return unix.Send(int(fd), message, 0) })
	})
	if errors.Is(err, unix.EPERM) { // Linux reports this for IPv4 alone
		return fmt.Errorf("%w: its firewall refuses to send the echo request; allow outgoing ICMP, or use a tcp step", ErrPingForbidden)
	}
	return cmp.Or(closed, err)
}

// receive waits for a message, or for an [icmpError]. The zero time sets no limit.
func (s *pingSocket) receive(until time.Time) (message []byte, from netip.Addr, err error) {
	_ = s.file.SetReadDeadline(until) // if the file is closed, the read says so
	// One byte more than a reply has, so that a longer message cannot be cut down to one.
	buffer := make([]byte, icmpHeaderSize+echoDataSize+1)
	var size int
	var peer unix.Sockaddr
	interrupted := s.raw.Read(func(fd uintptr) (done bool) {
		err = pastAdvice(int(fd), func() (err error) {
			size, peer, err = unix.Recvfrom(int(fd), buffer, 0)
			return err
		})
		return !errors.Is(err, unix.EAGAIN)
	})
	if err := cmp.Or(interrupted, err); err != nil {
		return nil, from, err
	}
	switch peer := peer.(type) {
	case *unix.SockaddrInet4:
		from = netip.AddrFrom4(peer.Addr)
	case *unix.SockaddrInet6:
		from = netip.AddrFrom16(peer.Addr)
	}
	return buffer[:size], from, nil
}

// pastAdvice makes a system call. An ICMP error fails whichever call comes next, so this returns that error in place
// of the call's, or calls again if it was only advice.
func pastAdvice(fd int, call func() error) error {
	for {
		err := call()
		if err == nil || errors.Is(err, unix.EAGAIN) {
			return err
		}
		reported := takeICMPError(fd)
		if reported == nil {
			return err
		}
		if !reported.isAdvice() {
			return reported
		}
	}
}

// takeICMPError returns nil if the socket's queue has none.
func takeICMPError(fd int) *icmpError {
	// These are places in a struct sock_extended_err, and in the address of the sender that follows it.
	const (
		originAt, typeAt, codeAt = 4, 5, 6
		sender4At, sender6At     = 20, 24
	)
	control := make([]byte, 256)
	_, size, _, _, err := unix.Recvmsg(fd, make([]byte, icmpHeaderSize), control, unix.MSG_ERRQUEUE)
	if err != nil {
		return nil //nolint:nilerr // the queue is empty
	}
	messages, _ := unix.ParseSocketControlMessage(control[:size]) // the kernel wrote them
	for _, m := range messages {
		var sender []byte
		switch {
		case len(m.Data) >= sender6At+16 && m.Data[originAt] == unix.SO_EE_ORIGIN_ICMP6:
			sender = m.Data[sender6At:][:16]
		case len(m.Data) >= sender4At+4 && m.Data[originAt] == unix.SO_EE_ORIGIN_ICMP:
			sender = m.Data[sender4At:][:4]
		}
		if from, found := netip.AddrFromSlice(sender); found {
			return &icmpError{from: from, kind: m.Data[typeAt], code: m.Data[codeAt]}
		}
	}
	return nil
}
