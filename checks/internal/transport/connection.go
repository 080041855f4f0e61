package transport

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/internal/goroutines/panics"
	"github.com/probe/probe/internal/host"
)

const (
	http1         = "http/1.1"
	http2         = "h2"
	largestHeader = 256 << 10
	// http2Window is how much of a body the library takes in unasked, and so outside the budget for answers.
	http2Window = 384 << 10
)

// connection is one open connection, with its TLS handshake done.
type connection struct {
	net.Conn
	connectionKey
	openedAt  time.Time
	host      *host.Host
	peer      report.Peer
	handshake *report.Handshake // nil without TLS
	forwarder *url.URL          // the proxy that it leads to, if that is to forward each request
	streams   *http.ClientConn  // set if it speaks HTTP/2
	spent     bool              // it cannot carry another request
}

// connectionKey says which requests can share a connection.
type connectionKey struct {
	to        guard.Origin
	pinned    netip.Addr // zero if any address of the origin will do
	http2Only bool
}

// connectHTTP opens a connection that is ready for a request.
func (dest destination) connectHTTP(ctx context.Context, timings *report.Timings) (*connection, error) {
	protocols := []string{http2, http1}
	if dest.http2Only {
		protocols = protocols[:1]
	}
	c, err := dest.connect(ctx, protocols, timings)
	if err != nil {
		return nil, err
	}
	agreed := c.handshake != nil && c.handshake.Protocol == http2
	switch {
	case agreed || dest.http2Only && c.handshake == nil:
		withConn := context.WithValue(ctx, openedKey{}, c.Conn)
		c.streams, err = http2Transport.NewClientConn(withConn, dest.to.Scheme, dest.to.Address)
	case dest.http2Only:
		err = errors.New("the server does not offer HTTP/2")
	}
	if err != nil {
		_ = c.Close()
		return nil, &DialError{report.Connect, dest.address(), err}
	}
	return c, nil
}

// connectSparingly is connectHTTP for a run that may then wait long. Connecting doubles a goroutine's stack, and Go does not
// shrink it again. So in a crowd that is left to a goroutine of its own, which costs a little CPU.
func (dest destination) connectSparingly(ctx context.Context, timings *report.Timings) (*connection, error) {
	if !host.From(ctx).IsCrowded() {
		return dest.connectHTTP(ctx, timings)
	}
	var conn *connection
	var err error
	var helper panics.Group
	helper.Go(func() { conn, err = dest.connectHTTP(ctx, timings) })
	helper.Wait()
	return conn, err
}

type openedKey struct{}

// http2Transport only ever takes over a connection that is open, and holds none.
var http2Transport = func() *http.Transport {
	takeOver := func(ctx context.Context, _, _ string) (net.Conn, error) {
		conn, _ := ctx.Value(openedKey{}).(net.Conn)
		return conn, nil
	}
	var protocols http.Protocols
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true)
	return &http.Transport{
		DialContext: takeOver, DialTLSContext: takeOver, Protocols: &protocols, DisableCompression: true,
		MaxResponseHeaderBytes: largestHeader, HTTP2: &http.HTTP2Config{MaxReceiveBufferPerStream: http2Window},
	}
}()

func (c *connection) close() {
	if c.streams != nil {
		_ = c.streams.Close()
		freeSoon(c.streams)
	} else {
		_ = c.Close()
	}
}

// freeSoon lets the collector have a closed connection and its buffers. net/http takes one that its own pool has never
// handed out for unused, and holds it in a timer for 5 s. Only a request stops that timer, so this makes one, which
// fails at once and sends nothing.
func freeSoon(closed *http.ClientConn) {
	const readerEnds = 20 * time.Millisecond // the connection's reader sets the timer as it ends
	time.AfterFunc(readerEnds, func() {
		nowhere := &http.Request{URL: &url.URL{Host: "closed.invalid"}, Header: http.Header{}}
		_, _ = closed.RoundTrip(nowhere) //nolint:bodyclose // there is no answer
	})
}

func (c *connection) isUsable() bool {
	if c.streams != nil {
		return c.streams.Err() == nil
	}
	return isSilent(c.Conn)
}

// roundTrip sends the request once. The caller closes the answer's body.
func (c *connection) roundTrip(admitted *guard.Admitted) (*http.Response, error) {
	req, err := admitted.Take()
	if err != nil {
		return nil, err
	}
	if c.streams != nil {
		return c.streams.RoundTrip(req)
	}
	res, err := c.roundTripHTTP1(admitted.Respell(req), admitted.IsRead())
	if res != nil {
		res.Request = req
	}
	return res, err
}
