package step

import (
	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/ledger"
)

// checkReach refuses early what the transport would refuse at each run.
func (c *Compiler) checkReach(at Path, server guard.Origin) {
	err := c.Journey.Dialer.CheckReach(server)
	switch {
	case err == nil:
	case server.Address == "":
		c.Problemf(at, "this journey cannot ask the system's DNS server, which knows every namespace; give the step a server")
	default:
		c.Problemf(at, "%v", err)
	}
}

// Own keeps a digest apart from those of other owners' journeys. Without a fence, it stays as it is.
func (c *Compiler) Own(digest string) string {
	if owner := c.Journey.Dialer.Owner(); owner != "" {
		return ledger.Digest("owner", owner, digest)
	}
	return digest
}

// fullOrigin gives the short names of an owner's host one spelling, so that their dry runs take turns.
func (c *Compiler) fullOrigin(o guard.Origin) guard.Origin {
	if c.isFenced() {
		o.Address = c.Journey.Dialer.AddressOf(o.Address)
	}
	return o
}
