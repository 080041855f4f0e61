package transport

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/internal/formats/hostpattern"
	"github.com/probe/probe/internal/host"
)

// Fence limits where a dialer connects, as checks.Fence documents. It is asked twice: about the name before it is looked
// up, and about each address just before its socket connects. So no answer from DNS gets around it.
type Fence struct {
	Owner                       string
	Domain                      string
	Servers                     []string
	Claimed                     []string
	AllowNetworks, DenyNetworks []netip.Prefix
	OwnPorts                    []uint16
}

// outsideError says that a server is outside a fence. Nothing was sent to it.
type outsideError struct{ reason string }

func (e *outsideError) Error() string { return e.reason + outsideMark }

const outsideMark = " (probe sent nothing there)"

// IsOutside reports whether a failure's message is that of a connection which a fence did not allow.
func IsOutside(message string) bool { return strings.Contains(message, outsideMark) }

// locate returns what to connect to for a host and port, and whether that is inside the fence.
func (f *Fence) locate(address string) (string, bool) {
	name, port, _ := net.SplitHostPort(address)
	name = strings.TrimSuffix(name, ".")
	if own, isOwn := f.ownHost(name); isOwn {
		return net.JoinHostPort(own+".", port), true
	}
	if f.allows(name, port) {
		return address, true
	}
	// A ping has no port.
	isClaimed := func(claim string) bool {
		return claim == net.JoinHostPort(name, port) || port == "" && HostOf(claim) == name
	}
	if slices.ContainsFunc(f.Claimed, isClaimed) {
		return net.JoinHostPort(name+".", port), true
	}
	return address, false
}

func (f *Fence) allows(name, port string) bool {
	return slices.ContainsFunc(f.Servers, func(pattern string) bool { return hostpattern.Matches(pattern, name, port) })
}

// ownHost spells out a host in the fence's domain.
func (f *Fence) ownHost(name string) (string, bool) {
	if _, err := netip.ParseAddr(name); err == nil || f.Domain == "" || name == "" || name == "localhost" {
		return "", false
	}
	first, rest, _ := strings.Cut(name, ".")
	if rest == "" || strings.HasPrefix(f.Domain+".", rest+".") {
		return first + "." + f.Domain, true
	}
	// A longer name, such as that of one pod, must give two labels of the domain, or it could be anybody's.
	labels := strings.Split(f.Domain, ".")
	for count := min(2, len(labels)); count <= len(labels); count++ {
		if before, isBelow := strings.CutSuffix(name, "."+strings.Join(labels[:count], ".")); isBelow {
			return before + "." + f.Domain, true
		}
	}
	return "", false
}

// Owner is that of the dialer's fence, or "" if it has none.
func (d *Dialer) Owner() string {
	if d.fence == nil {
		return ""
	}
	return d.fence.Owner
}

// CheckReach says why the dialer will not connect to a server, or is nil.
func (d *Dialer) CheckReach(to guard.Origin) error {
	if d.fence == nil {
		return nil
	}
	if _, isInside := d.fence.locate(to.Address); isInside {
		return nil
	}
	return &outsideError{fmt.Sprintf("%s is not among the Services and routes of %s; use one of those, "+
		"or ask whoever runs probe to add it to kubernetes.allow_origins", strings.TrimSuffix(to.Address, ":"), d.fence.Owner)}
}

// admit comes before every connection and every ping.
func (d *Dialer) admit(to guard.Origin) error {
	if err := d.CheckReach(to); err != nil {
		return &DialError{report.Connect, to.Address, err}
	}
	return nil
}

// netDialer opens every TCP and UDP socket of the dialer.
func (d *Dialer) netDialer() *net.Dialer {
	dialer := &net.Dialer{Timeout: d.ConnectTimeout, KeepAlive: -1, Resolver: d.Resolver}
	if d.fence != nil {
		dialer.ControlContext = func(ctx context.Context, _, address string, _ syscall.RawConn) error {
			to, err := netip.ParseAddrPort(address)
			if err != nil {
				return err
			}
			return d.checkAddress(ctx, to)
		}
	}
	return dialer
}

// checkAddress comes just before a socket connects, or a ping is sent.
func (d *Dialer) checkAddress(ctx context.Context, to netip.AddrPort) error {
	if err := d.fence.checkAddress(ctx, to); err != nil {
		return err
	}
	return d.checkClaim(ctx, to)
}

// closedNetworks are this machine, its links, and the metadata servers of clouds that are not link-local.
var closedNetworks = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"),
	netip.MustParsePrefix("127.0.0.0/8"),
	netip.MustParsePrefix("169.254.0.0/16"),
	netip.MustParsePrefix("224.0.0.0/3"),
	netip.MustParsePrefix("100.100.100.200/32"),
	netip.MustParsePrefix("168.63.129.16/32"),
	netip.MustParsePrefix("::/127"),
	netip.MustParsePrefix("fe80::/10"),
	netip.MustParsePrefix("ff00::/8"),
	netip.MustParsePrefix("fd00:ec2::254/128"),
	netip.MustParsePrefix("fd20:ce::254/128"),
}

// checkAddress says why an address is outside the fence, or is nil. A fence that is nil has no outside.
func (f *Fence) checkAddress(ctx context.Context, to netip.AddrPort) error {
	if f == nil {
		return nil
	}
	address := to.Addr().Unmap().WithZone("")
	isOwn, err := host.IsOwnAddress(ctx, address)
	if err != nil {
		return err
	}
	if isOwn && slices.Contains(f.OwnPorts, to.Port()) {
		return &outsideError{fmt.Sprintf("%s is probe's own listener, which no journey of %s may reach", to, f.Owner)}
	}
	closed := max(narrowest(closedNetworks, address), narrowest(f.DenyNetworks, address))
	if isOwn {
		closed = max(closed, 0)
	}
	isNamed := f.allows(address.String(), strconv.Itoa(int(to.Port())))
	allowed := narrowest(f.AllowNetworks, address)
	if closed < 0 || isNamed || allowed >= closed && allowed > narrowest(f.DenyNetworks, address) {
		return nil
	}
	return &outsideError{fmt.Sprintf("the address %s is closed to the journeys of %s; see where the name leads, "+
		"or ask whoever runs probe to add it to kubernetes.allow_networks", address, f.Owner)}
}

// narrowest is the length of the longest prefix that has the address, or -1.
func narrowest(networks []netip.Prefix, address netip.Addr) int {
	bits := -1
	for _, network := range networks {
		if network.Contains(address) {
			bits = max(bits, network.Bits())
		}
	}
	return bits
}
