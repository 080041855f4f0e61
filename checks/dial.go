package checks

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptrace"
	"slices"
	"sync"
	"time"
)

// dialer opens single connections. http.Transport's own pool is never used, because it silently replays a request
// when a reused connection dies, underneath the guard.
type dialer struct {
	dialSettings
	tls       *tls.Config
	problems  Problems // with its TLS settings
	transport *http.Transport
	pinned    string // the address that it always connects to, if any
}

type dialSettings struct {
	connectTimeout, tlsTimeout time.Duration
	tlsSettings
}

// Each renewed certificate adds a dialer.
const mostSharedDialers = 256

var dialers = struct {
	sync.Mutex
	bySettings map[dialSettings]*dialer
}{bySettings: map[dialSettings]*dialer{}}

// sharedDialer lets journeys with the same settings share one transport, which holds no connections.
func sharedDialer(settings dialSettings) *dialer {
	dialers.Lock()
	defer dialers.Unlock()
	if dialers.bySettings[settings] == nil {
		if len(dialers.bySettings) >= mostSharedDialers {
			clear(dialers.bySettings)
		}
		d := &dialer{dialSettings: settings}
		d.tls, d.problems = settings.config()
		d.transport = d.newTransport()
		dialers.bySettings[settings] = d
	}
	return dialers.bySettings[settings]
}

func (d *dialer) newTransport() *http.Transport {
	return &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		DialContext:            (&net.Dialer{Timeout: d.connectTimeout, KeepAlive: -1}).DialContext,
		TLSHandshakeTimeout:    d.tlsTimeout,
		TLSClientConfig:        d.tls.Clone(), // the transport adds its protocols to it
		ForceAttemptHTTP2:      true,
		DisableCompression:     true,
		MaxResponseHeaderBytes: 256 << 10,
	}
}

// dialPhases notes how far a dial got. Its hooks may fire concurrently, and after the dial has returned.
type dialPhases struct {
	mu                          sync.Mutex
	dnsStart, dnsDone, tlsStart time.Time
}

func (p *dialPhases) mark(moment *time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	*moment = time.Now()
}

// dialError is a failed dial and the phase that it failed in.
type dialError struct {
	class Class
	peer  string
	err   error
}

func (e *dialError) Error() string { return e.err.Error() }
func (e *dialError) Unwrap() error { return e.err }

// dial connects to an origin and adds the time of each phase to timings, also when it fails.
func (d *dialer) dial(ctx context.Context, to origin, timings *Timings) (*http.ClientConn, error) {
	var p dialPhases
	start := time.Now()
	conn, err := d.transport.NewClientConn(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		DNSStart: func(httptrace.DNSStartInfo) { p.mark(&p.dnsStart) },
		DNSDone: func(info httptrace.DNSDoneInfo) {
			if info.Err == nil {
				p.mark(&p.dnsDone)
			}
		},
		TLSHandshakeStart: func() { p.mark(&p.tlsStart) },
	}), to.scheme, to.address)
	end := time.Now()

	p.mu.Lock()
	defer p.mu.Unlock()
	class := ClassConnect
	if !p.tlsStart.IsZero() {
		class = ClassTLS
		timings.TLS += end.Sub(p.tlsStart)
		end = p.tlsStart
	}
	switch {
	case p.dnsStart.IsZero():
		timings.Connect += end.Sub(start)
	case p.dnsDone.IsZero() || p.dnsDone.After(end):
		class = ClassDNS
		timings.DNS += end.Sub(start)
	default:
		timings.DNS += p.dnsDone.Sub(start)
		timings.Connect += end.Sub(p.dnsDone)
	}
	if err != nil {
		return nil, &dialError{class, cmp.Or(d.pinned, to.address), err}
	}
	return conn, nil
}

// connections holds idle connections, at most one to each origin.
type connections struct {
	mu     sync.Mutex
	idle   []connection
	closed bool
}

type connection struct {
	*http.ClientConn
	to       origin
	openedAt time.Time
}

// A kept connection hides a new address or certificate, so it is not kept for ever.
const longestConnectionLife = 5 * time.Minute

func (cs *connections) take(to origin) (connection, bool) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	i := slices.IndexFunc(cs.idle, func(c connection) bool { return c.to == to })
	if i < 0 {
		return connection{}, false
	}
	c := cs.idle[i]
	cs.idle = slices.Delete(cs.idle, i, i+1)
	if c.Err() != nil || time.Since(c.openedAt) > longestConnectionLife {
		_ = c.Close()
		return connection{}, false
	}
	return c, true
}

func (cs *connections) put(c connection) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if cs.closed || slices.ContainsFunc(cs.idle, func(idle connection) bool { return idle.to == c.to }) {
		_ = c.Close()
		return
	}
	cs.idle = append(cs.idle, c)
}

func (cs *connections) close() {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	for _, c := range cs.idle {
		_ = c.Close()
	}
	cs.idle, cs.closed = nil, true
}
