// Package transport opens connections and sends on them: name lookup, proxies, TLS, HTTP/1.1, HTTP/2, WebSockets, raw
// sockets and DNS questions. It sends only what package guard has admitted, and hands out no connection to write on.
//
// The pool of http.Transport is never used, because it silently repeats a request when a reused connection dies.
package transport

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/report"
)

// Route is a way to reach servers. The server itself is always the one that the guard admitted.
type Route struct {
	Dialer *Dialer
	// Pool holds idle HTTP connections.
	Pool *Pool
	// ServerName, if set, stands in for the host of the address Home in TLS.
	Home, ServerName string
	// Scheme, if set, is spoken in place of the origin's own.
	Scheme    string
	HTTP2Only bool
	// Pin is nil if any address of a host will do.
	Pin *Pin
	// Peer, if set, is told of each server that the route reaches or tries to.
	Peer *report.Peer
}

// destination is a route to one origin.
type destination struct {
	connectionKey
	dialer     *Dialer
	serverName string // if it is not the origin's host
	isHome     bool   // it is the journey's own host
	peer       *report.Peer
}

func (r Route) destination(ctx context.Context, to guard.Origin, timings *report.Timings) (destination, error) {
	pinned, err := r.pinnedAddress(ctx, to, timings)
	if err != nil {
		return destination{}, err
	}
	to.Scheme = cmp.Or(r.Scheme, to.Scheme)
	d := destination{connectionKey: connectionKey{to: to, pinned: pinned, http2Only: r.HTTP2Only}, dialer: r.Dialer, peer: r.Peer}
	if to.Address == r.Home {
		d.serverName = r.ServerName
		d.isHome = true
	}
	return d, nil
}

// connect opens a connection that is not for HTTP requests.
func (r Route) connect(ctx context.Context, to guard.Origin, timings *report.Timings) (*connection, error) {
	dest, err := r.destination(ctx, to, timings)
	if err != nil {
		return nil, err
	}
	return dest.connect(ctx, nil, timings)
}

// Response is an answer whose body is still to be read. The caller must close the body, and then call Release.
type Response struct {
	*http.Response
	// Handshake is nil without TLS.
	Handshake *report.Handshake

	conn *connection
	pool *Pool
}

// Abort closes the connection, which ends a read of the body. It may be called from any goroutine.
func (r Response) Abort() { r.conn.close() }

// Release keeps the connection for another request if the whole body was read, and closes it otherwise.
func (r Response) Release(whole bool) {
	if whole {
		r.pool.put(r.conn)
	} else {
		r.conn.close()
	}
}

// RoundTrip sends a request and waits for the head of its answer. A request that must not be repeated gets a new
// connection, which cannot have gone stale. A read tries an idle connection first.
//
// ctx limits the connecting. The context that the request was admitted with limits the rest.
func (r Route) RoundTrip(ctx context.Context, req *guard.Admitted, timings *report.Timings) (Response, error) {
	to, err := req.Origin()
	if err != nil {
		return Response{}, err
	}
	dest, err := r.destination(ctx, to, timings)
	if err != nil {
		return Response{}, err
	}
	if req.IsRead() {
		if conn := r.Pool.take(dest.connectionKey); conn != nil {
			res, err := r.send(conn, req, timings)
			if err != nil {
				r.Pool.discard(dest.connectionKey)
			}
			if err == nil || ctx.Err() != nil {
				return res, err
			}
		}
	}
	conn, err := dest.connectSparingly(ctx, timings)
	if err != nil {
		return Response{}, err
	}
	res, err := r.send(conn, req, timings)
	if err != nil && req.IsRead() && conn.answeredDuringHandshake(err) {
		return r.sendDeclining(ctx, dest, req, timings)
	}
	return res, err
}

func (r Route) send(conn *connection, req *guard.Admitted, timings *report.Timings) (Response, error) {
	notePeer(r.Peer, conn.peer)
	start := time.Now()
	res, err := conn.roundTrip(req) //nolint:bodyclose // the caller closes it
	timings.FirstByte += time.Since(start)
	if err != nil {
		conn.close()
		return Response{}, err
	}
	return Response{Response: res, Handshake: conn.handshake, conn: conn, pool: r.Pool}, nil
}
