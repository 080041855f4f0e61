package checks

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/probe/probe/internal/host"
)

const (
	http1, http2  = "http/1.1", "h2"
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
	security  *security        // nil without TLS
	forwarder *url.URL         // the proxy that it leads to, if that is to forward each request
	streams   *http.ClientConn // set if it speaks HTTP/2
	spent     bool             // it cannot carry another request
}

// connectionKey says which requests can share a connection.
type connectionKey struct {
	to        origin
	http2Only bool
}

// connectHTTP opens a connection that is ready for a request.
func (w route) connectHTTP(ctx context.Context, timings *Timings) (*connection, error) {
	protocols := []string{http2, http1}
	if w.http2Only {
		protocols = protocols[:1]
	}
	c, err := w.connect(ctx, protocols, timings)
	if err != nil {
		return nil, err
	}
	switch agreed := c.security != nil && c.security.protocol == http2; {
	case agreed || w.http2Only && c.security == nil:
		c.streams, err = http2Transport.NewClientConn(context.WithValue(ctx, openedKey{}, c.Conn), w.to.scheme, w.to.address)
	case w.http2Only:
		err = errors.New("the server does not offer HTTP/2")
	}
	if err != nil {
		_ = c.Close()
		return nil, &dialError{ClassConnect, w.dialer.addressOf(w.to.address), err}
	}
	return c, nil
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

// roundTrip sends req once. The caller closes the answer's body.
func (c *connection) roundTrip(req *http.Request) (*http.Response, error) {
	if c.streams != nil {
		return c.streams.RoundTrip(req)
	}
	return c.roundTripHTTP1(req)
}

func (c *connection) close() {
	if c.streams != nil {
		_ = c.streams.Close()
	} else {
		_ = c.Close()
	}
}

func (c *connection) isUsable() bool {
	if c.streams != nil {
		return c.streams.Err() == nil
	}
	return isSilent(c.Conn)
}
