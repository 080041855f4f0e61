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

// endpointOf leaves out the origin inside a fence, since an owner can give one server any number of names.
func (c *Compiler) endpointOf(s *Step, path string) string {
	if c.isFenced() {
		return c.Own(ledger.Digest(s.Method, path))
	}
	return ledger.Digest(s.Method, s.Permit.Origin.String(), path)
}
