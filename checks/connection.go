package checks

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"
)

const (
	http1, http2  = "http/1.1", "h2"
	largestHeader = 256 << 10
	// A kept connection hides a new address or certificate, so it is not kept for ever.
	longestConnectionLife = 5 * time.Minute
)

// connection is one open connection, with its TLS handshake done.
type connection struct {
	net.Conn
	connectionKey
	openedAt  time.Time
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
		_ = c.Conn.Close()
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
		DialContext: takeOver, DialTLSContext: takeOver, Protocols: &protocols, DisableCompression: true, MaxResponseHeaderBytes: largestHeader,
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

// connections holds idle connections, at most one to each origin.
type connections struct {
	mu     sync.Mutex
	idle   []*connection
	closed bool
}

// take returns nil if there is no usable connection.
func (cs *connections) take(key connectionKey) *connection {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	i := slices.IndexFunc(cs.idle, func(c *connection) bool { return c.connectionKey == key })
	if i < 0 {
		return nil
	}
	c := cs.idle[i]
	cs.idle = slices.Delete(cs.idle, i, i+1)
	if time.Since(c.openedAt) > longestConnectionLife || !c.isUsable() {
		c.close()
		return nil
	}
	return c
}

func (cs *connections) put(c *connection) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if cs.closed || c.spent || slices.ContainsFunc(cs.idle, func(idle *connection) bool { return idle.connectionKey == c.connectionKey }) {
		c.close()
		return
	}
	cs.idle = append(cs.idle, c)
}

func (cs *connections) close() {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	for _, c := range cs.idle {
		c.close()
	}
	cs.idle, cs.closed = nil, true
}
