// Package report has the words in which the parts of a run say what happened: classes of failure, timings and checks.
// Package checks converts them to its public types of the same names, and documents their fields.
package report

import (
	"crypto/x509"
	"net/netip"
	"time"
)

// Class is the kind of a failure.
type Class string

// The classes of failure.
const (
	DNS        Class = "dns"
	Connect    Class = "connect"
	TLS        Class = "tls"
	Timeout    Class = "timeout"
	Connection Class = "connection"
	Redirect   Class = "redirect"
	Status     Class = "status"
	Body       Class = "body"
	Expect     Class = "expect"
	Capture    Class = "capture"
	Template   Class = "template"
	Auth       Class = "auth"
	Guard      Class = "guard"
	Proof      Class = "proof"
)

// The longest texts that a report has, in characters.
const (
	LongestMessage = 500
	LongestValue   = 120
)

// Failure is why a step failed. Its message holds no secrets.
type Failure struct {
	Class       Class
	Message     string
	Unconfirmed bool
}

// Step is what is recorded while a step is taken.
type Step struct {
	Status        int
	Redirects     int
	Duration      time.Duration
	Timings       Timings
	Paused        time.Duration // between the tries of a poll
	ServerTimings []ServerTiming
	Checks        []Check
	// Overloaded says that the server answered that it has too much to do.
	Overloaded bool
	// Answered says that a whole reply came, and Accepted that it is how a server answers a write that it has made.
	Answered, Accepted bool
	// Abandoned says that a gateway or a deadline has given up on the request, which may still be carried out.
	Abandoned bool
	// Refused says that the server has turned the request away, and so has made nothing of it.
	Refused bool
	// NeverLeft says that no connection could be made for the step's first request.
	NeverLeft bool
	// Page is set for a browser step.
	Page *Page
}

// Timings splits a step into phases.
type Timings struct {
	DNS, Connect, TLS time.Duration
	FirstByte         time.Duration
}

// ServerTiming is a duration that the server reported.
type ServerTiming struct {
	Name     string
	Duration time.Duration
}

// Check is a proof or an expectation, with the values it saw.
type Check struct {
	Expression string
	Proof      bool
	Passed     bool
	Seen       string
}

// Certificate is the one of a server's chain that expires first.
type Certificate struct {
	Address, Subject    string
	NotBefore, NotAfter time.Time
}

// Handshake is what a TLS handshake showed.
type Handshake struct {
	FirstToExpire Certificate
	Leaf          *x509.Certificate
	Version       uint16
	// Protocol is the application protocol that was agreed, such as h2.
	Protocol string
	// LeafName tells the server's own certificate from any other.
	LeafName string
}

// Peer is the server that a step has reached, or has tried to.
type Peer struct {
	// Address is not valid if no address was found, or a proxy chose it.
	Address netip.AddrPort
	// OneOfSeveral says that no connection was made, and that the name has other addresses of the same family.
	OneOfSeveral bool
	// Certificate is as [Handshake.LeafName], also for one that was refused.
	Certificate string
}

// Var is a value that a run has drawn for one of its journey's vars.
type Var struct {
	Name     string
	JSON     []byte
	IsSecret bool
}
