package checks

import "github.com/probe/probe/checks/internal/transport"

// ErrPingForbidden is returned, wrapped with what to do, in place of a result for a journey with a [Ping] step, if this
// machine does not let the process ping.
var ErrPingForbidden = transport.ErrPingForbidden

// Pings reports whether the journey has a [Ping] step.
func (j *Journey) Pings() bool { return j.compiled.Pings }

// MayPing returns nil if this machine lets the process ping now. It sends nothing.
func MayPing() error { return transport.MayPing() }

// checkMachine comes before a run's first step. If only the ping were refused, the failures of the steps before it
// would be results and their passes would not, so that stray failures would add up to an outage.
func (j *Journey) checkMachine() error {
	if !j.Pings() {
		return nil
	}
	return MayPing()
}
