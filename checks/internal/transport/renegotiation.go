package transport

import (
	"context"
	"crypto/tls"
	"strings"

	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/report"
)

// A TLS 1.2 server may ask for a new handshake and answer without waiting for it. crypto/tls takes no data during a
// handshake, so such an answer can only be read on a connection that declines.

func (c *connection) answeredDuringHandshake(err error) bool {
	isHTTP1OverTLS12 := c.streams == nil && c.handshake != nil && c.handshake.Version == tls.VersionTLS12
	return isHTTP1OverTLS12 && strings.HasSuffix(err.Error(), "local error: tls: unexpected message")
}

// sendDeclining sends a read once more, on a new connection that declines to renegotiate.
func (r Route) sendDeclining(ctx context.Context, dest destination, req *guard.Admitted, timings *report.Timings) (Response, error) {
	dialer := *dest.dialer
	dialer.TLS = dialer.TLS.Clone()
	dialer.TLS.Renegotiation = tls.RenegotiateNever
	dest.dialer = &dialer
	conn, err := dest.connectHTTP(ctx, timings)
	if err != nil {
		return Response{}, err
	}
	conn.spent = true // it cannot write after it has declined
	if secure, ok := conn.Conn.(*tls.Conn); ok {
		conn.Conn = declining{secure}
	}
	return r.send(conn, req, timings)
}

// declining reads on after it has declined a new handshake, which crypto/tls reports as an error.
type declining struct{ *tls.Conn }

func (d declining) Read(p []byte) (int, error) {
	n, err := d.Conn.Read(p)
	if n == 0 && err != nil && strings.HasSuffix(err.Error(), "local error: tls: no renegotiation") {
		return d.Conn.Read(p)
	}
	return n, err
}
