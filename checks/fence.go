package checks

import (
	"net/netip"

	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/checks/internal/transport"
)

// Fence confines a journey whose author may not use all that this process can reach. [Compile] refuses the servers outside
// it, and no connection is opened to one, whatever a step, a redirect or a page asks for. The journey uses no proxy.
//
// Whatever a name stands for, the journey does not reach this machine, a link-local address or a cloud's metadata server,
// unless AllowNetworks has that address or Servers names it. A host in Domain may be an alias only of another there, or of
// one in Servers. A claimed host may not have the address of another owner's Service.
type Fence struct {
	// Owner names the author. Journeys of different owners share no quarantine, turn, debt, load budget, token or connection.
	Owner string
	// Domain has the owner's own hosts. With shop.svc.cluster.local, the hosts cart, cart.shop and cart.shop.svc all stand
	// for cart.shop.svc.cluster.local.
	Domain string
	// Servers are further hosts, each with an optional port. One that starts with *. stands for all below it.
	Servers []string
	// Claimed are hosts with a port that the owner says are its own. They are looked up without the system's search domains.
	Claimed []string
	// DenyNetworks are not reached either. Of two networks that have an address, the smaller decides.
	AllowNetworks, DenyNetworks []netip.Prefix
	// OwnPorts are those of this process, which are never reached on this machine.
	OwnPorts []uint16
}

func (f *Fence) internal() *transport.Fence { return (*transport.Fence)(f) }

// checkFence refuses the settings that would lead around a fence.
func checkFence(c *step.Compiler, spec Spec) {
	if spec.Fence == nil {
		return
	}
	if spec.Proxy != "" && spec.Proxy != NoProxy {
		c.Problemf(step.Path{"proxy"}, "this journey cannot use a proxy; remove it")
	}
	if len(spec.Resolve) > 0 {
		c.Problemf(step.Path{"resolve"}, "this journey cannot choose the addresses of its hosts; remove resolve")
	}
}
