package transport

import (
	"context"
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/miekg/dns"

	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/internal/host"
)

// toward returns the dialer for one server. An owner decides what its names stand for, so inside a fence that dialer checks
// where they lead.
func (d *Dialer) toward(to guard.Origin) *Dialer {
	if d.fence == nil {
		return d
	}
	name, port, _ := net.SplitHostPort(to.Address)
	name = strings.TrimSuffix(name, ".")
	_, isOwn := d.fence.ownHost(name)
	narrowed := *d
	narrowed.isForClaim = d.pinned == "" && !isOwn && !d.fence.allows(name, port)
	if isOwn || d.pinned != "" {
		narrowed.Resolver = d.fence.aliasChecker(d.Resolver, port)
	}
	return &narrowed
}

// aliasChecker reads the very answers that the addresses are taken from. With a question of its own, the owner could make
// the alias just after it.
func (f *Fence) aliasChecker(usual *net.Resolver, port string) *net.Resolver {
	dial := host.DialNameServer
	if usual != nil {
		dial = usual.Dial
	}
	check := func(answer []byte) error { return f.checkAliases(answer, port) }
	return &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		if packets, isUDP := conn.(*net.UDPConn); isUDP {
			return checkedPackets{packets, check}, nil
		}
		return &checkedStream{Conn: conn, check: check}, nil
	}}
}

// checkAliases refuses an answer in which one of the owner's hosts stands for a host outside the fence.
func (f *Fence) checkAliases(answer []byte, port string) error {
	var reply dns.Msg
	if err := reply.Unpack(answer); err != nil {
		return err
	}
	for _, record := range reply.Answer {
		alias, isAlias := record.(*dns.CNAME)
		if !isAlias || !dns.IsSubDomain(f.Domain+".", alias.Hdr.Name) || dns.IsSubDomain(f.Domain+".", alias.Target) {
			continue
		}
		if target := strings.ToLower(strings.TrimSuffix(alias.Target, ".")); !f.allows(target, port) {
			return &outsideError{fmt.Sprintf("it is an alias of %s, which is not among the Services of %s; "+
				"ask whoever runs probe to add that to kubernetes.allow_origins", target, f.Owner)}
		}
	}
	return nil
}

// checkedPackets stays a net.PacketConn, by which the resolver knows that each read is one answer.
type checkedPackets struct {
	*net.UDPConn
	check func(answer []byte) error
}

func (c checkedPackets) Read(into []byte) (int, error) {
	n, err := c.UDPConn.Read(into)
	if err != nil {
		return 0, err
	}
	return n, c.check(into[:n])
}

// checkedStream withholds the end of an answer that is refused. The resolver asks one question on a connection.
type checkedStream struct {
	net.Conn
	check func(answer []byte) error
	read  []byte // two bytes of length, and then the answer
}

func (c *checkedStream) Read(into []byte) (int, error) {
	n, err := c.Conn.Read(into)
	c.read = append(c.read, into[:n]...)
	if len(c.read) >= 2 && len(c.read)-2 >= int(binary.BigEndian.Uint16(c.read)) {
		if refusal := c.check(c.read[2:]); refusal != nil {
			return 0, refusal
		}
	}
	return n, err
}

// checkClaim refuses the address of another namespace's Service for a host that the owner has only claimed. A cluster's DNS
// names each such address. Pods do not count, since an ingress controller may share its address with its node.
func (d *Dialer) checkClaim(ctx context.Context, to netip.AddrPort) error {
	f, address := d.fence, to.Addr().Unmap()
	if !d.isForClaim || narrowest(f.AllowNetworks, address) >= 0 || f.allows(address.String(), strconv.Itoa(int(to.Port()))) {
		return nil
	}
	_, services, _ := strings.Cut(f.Domain, ".")
	for _, name := range d.reverse.namesOf(ctx, d.Resolver, address) {
		service, isInCluster := strings.CutSuffix(strings.ToLower(strings.TrimSuffix(name, ".")), "."+services)
		if isInCluster && strings.Count(service, ".") == 1 && !strings.HasSuffix(service, "."+f.Owner) {
			return &outsideError{fmt.Sprintf("%s is a Service of another namespace, which no route of %s may lead to; "+
				"if it is your ingress, ask whoever runs probe to add it to kubernetes.allow_networks", address, f.Owner)}
		}
	}
	return nil
}

// reverseNames keeps the names of addresses for a minute, so that few connections wait for them.
type reverseNames struct {
	mu    sync.Mutex
	since time.Time
	known map[netip.Addr][]string
}

// namesOf takes no answer for no name. A cluster answers for its own addresses at once, and passes the others on to servers
// that may never reply.
func (r *reverseNames) namesOf(ctx context.Context, resolver *net.Resolver, address netip.Addr) []string {
	const patience, mostKnown = 250 * time.Millisecond, 1000
	r.mu.Lock()
	if time.Since(r.since) > time.Minute || len(r.known) >= mostKnown {
		r.since, r.known = time.Now(), map[netip.Addr][]string{}
	}
	names, isKnown := r.known[address]
	r.mu.Unlock()
	if isKnown {
		return names
	}
	// It outlasts the run, or a short timeout would leave an address known to have no name.
	asking, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	names, _ = resolver.LookupAddr(asking, address.String())
	r.mu.Lock()
	defer r.mu.Unlock()
	r.known[address] = names
	return names
}
