package checks

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/checks/internal/transport"
)

// eachAddress is what a journey needs to take its host's addresses in turn.
type eachAddress struct {
	// host is the journey's own, and name is the one to look up for it.
	host, name string
	ownTurns   addressTurns // for runs that are given no ledger
}

// compileEachAddress returns nil if the journey has no name to look up, since defaults may ask this of every journey.
func compileEachAddress(c *step.Compiler, spec Spec) *eachAddress {
	if !spec.EachAddress {
		return nil
	}
	j := c.Journey
	home := addressToPin(j)
	each := &eachAddress{host: transport.HostOf(home), name: transport.HostOf(j.Dialer.AddressOf(home))}
	if _, err := netip.ParseAddr(each.name); err == nil || home == "" {
		return nil
	}
	for _, server := range j.Servers() {
		if transport.HostOf(server.Address) == each.host && j.Dialer.UsesProxy(server) {
			c.Problemf(step.Path{"addresses"}, "%s is reached through a proxy (from proxy, HTTP_PROXY or HTTPS_PROXY), which chooses "+
				"the address itself; give the journey proxy: off, or addresses: any", each.host)
		}
	}
	return each
}

// addressToPin returns the journey's home, unless that is a base_url to which no step goes, as one from defaults may be.
// The first step that connects then takes its place, or else the first ping.
func addressToPin(j *step.Journey) string {
	var connected, pinged string
	for _, s := range j.Steps {
		switch server := cmp.Or(s.Origin, s.Server); {
		case server.IsZero() || server.Scheme == "dns" || s.Verifies != nil:
		case transport.HostOf(server.Address) == transport.HostOf(j.Home):
			return j.Home
		case server.Scheme == "icmp":
			pinged = cmp.Or(pinged, server.Address)
		default:
			connected = cmp.Or(connected, server.Address)
		}
	}
	return cmp.Or(connected, pinged)
}

// TakesEachAddress reports whether [Spec.EachAddress] is set, and the journey's host is a name.
func (j *Journey) TakesEachAddress() bool { return j.each != nil }

// pinFor returns nil for a run that may use any address. A run at a pod is about that pod, so it is one of those.
func (j *Journey) pinFor(options RunOptions) *transport.Pin {
	if j.each == nil || options.Pod != nil {
		return nil
	}
	turns := &j.each.ownTurns
	if options.Ledger != nil {
		turns = &options.Ledger.addressTurns
	}
	wanted, _ := netip.ParseAddr(options.Address) // what is no address is not offered
	choose := func(offered []netip.Addr) netip.Addr {
		if slices.Contains(offered, wanted) {
			return wanted
		}
		return turns.next(j.Name(), offered)
	}
	return &transport.Pin{Host: j.each.host, Name: j.each.name, Choose: choose}
}

// noteAddress adds the address that the run was held to, if it got as far as choosing one.
func (r *run) noteAddress(result *Result) {
	if r.Pin != nil && r.Pin.Address.IsValid() {
		result.Address = r.Pin.Address.String()
		result.Addresses = convertAll(r.Pin.Offered, netip.Addr.String)
	}
}
