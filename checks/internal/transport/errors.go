package transport

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/internal/lazyregexp"
)

// DialError is a failure to connect. Nothing has been sent to the server.
type DialError struct {
	// Class is the phase that failed.
	Class report.Class
	peer  string
	err   error
}

func (e *DialError) Error() string { return e.err.Error() }
func (e *DialError) Unwrap() error { return e.err }

// numericHost is an address as C libraries read it, for which 010.0.0.1 is 8.0.0.1. probe does not guess which was meant.
var numericHost = lazyregexp.New(`^(?:(?:\d+|0x[0-9a-f]+)(?:\.|$)){1,4}$`)

// Describe puts a failure to connect into an operator's words. within words a time limit that has run out.
func (d *Dialer) Describe(e *DialError, within func(limit time.Duration) string) string {
	lookup, isLookup := errors.AsType[*net.DNSError](e)
	timedOut := report.IsTimeout(e)
	switch {
	case e.Class == report.DNS && timedOut:
		return fmt.Sprintf("cannot resolve %s: no reply from DNS %s", e.peer, within(d.ConnectTimeout))
	case isLookup && numericHost.MatchString(lookup.Name):
		return fmt.Sprintf("cannot resolve %s: write an IPv4 address as four numbers without leading zeros", lookup.Name)
	case isLookup:
		return fmt.Sprintf("cannot resolve %s: %s", lookup.Name, lookup.Err)
	case e.Class == report.TLS && timedOut:
		return fmt.Sprintf("no TLS handshake with %s %s", e.peer, within(d.TLSTimeout))
	case e.Class == report.TLS:
		return fmt.Sprintf("TLS with %s failed: %s", e.peer, describeTLS(e.err))
	case timedOut:
		return fmt.Sprintf("cannot connect to %s %s", e.peer, within(d.ConnectTimeout))
	}
	return fmt.Sprintf("cannot connect to %s: %s", e.peer, report.RootCause(e.err))
}

// DescribeBreak puts the failure of an open connection into an operator's words.
func DescribeBreak(err error) (report.Class, string) {
	if strings.Contains(err.Error(), "remote error: tls:") {
		return report.TLS, "the server ended the TLS session: " + report.RootCause(err)
	}
	if strings.Contains(err.Error(), "http2: frame too large") {
		return report.Connection, "the answer is not HTTP/2; is this the gRPC port, and does it need TLS?"
	}
	return report.Connection, "no answer: " + report.RootCause(err)
}
