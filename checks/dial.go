package checks

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"maps"
	"net"
	"net/http/httptrace"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/idna"

	"github.com/probe/probe/internal/host"
)

// dialer opens single connections, for every protocol. http.Transport's own pool is never used, because it silently
// replays a request when a reused connection dies, underneath the guard.
type dialer struct {
	dialSettings
	tls       *tls.Config
	proxyURL  *url.URL
	addresses map[string]string // by host, or by host and port
	problems  Problems          // with its settings
	resolver  *net.Resolver     // nil but in tests
	pinned    string            // the address that it always connects to, if any
}

type dialSettings struct {
	connectTimeout, tlsTimeout time.Duration
	tlsSettings
	proxy   string
	resolve string // the map as text, so that settings compare with ==
}

var dialers shared[dialSettings, dialer]

// dialerFor lets journeys with the same settings share one dialer, which holds no connections.
func dialerFor(spec Spec) *dialer {
	settings := dialSettings{
		connectTimeout: cmp.Or(spec.ConnectTimeout, defaultPhaseTimeout), tlsTimeout: cmp.Or(spec.TLSTimeout, defaultPhaseTimeout),
		tlsSettings: tlsSettings{spec.RootCAs, spec.ClientCert, spec.ClientKey, spec.InsecureTLS}, proxy: spec.Proxy,
	}
	if len(spec.Resolve) > 0 {
		settings.resolve = fmt.Sprintf("%q", spec.Resolve)
	}
	d, _ := dialers.get(settings, func() (*dialer, error) { // its problems are kept with it
		d := &dialer{dialSettings: settings}
		d.tls, d.problems = settings.config()
		d.readProxy()
		d.readResolve(spec.Resolve)
		return d, nil
	})
	return d
}

func (d *dialer) readResolve(resolve map[string]string) {
	d.addresses = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(resolve)) {
		host, port, hostErr := splitAddress(name)
		toHost, toPort, toErr := splitAddress(resolve[name])
		if hostErr != nil || toErr != nil {
			d.problems = append(d.problems, Problem{path{"resolve", name},
				"resolve maps a host to an address, each with an optional port, such as shop.example.com: 10.0.0.7"})
		}
		d.addresses[net.JoinHostPort(host, port)] = net.JoinHostPort(toHost, toPort)
	}
}

// splitAddress reads a host with an optional port, and spells the host as an origin does.
func splitAddress(address string) (host, port string, err error) {
	address = strings.ToLower(strings.TrimSpace(address))
	if host, port, err = net.SplitHostPort(address); err != nil {
		host, port = strings.Trim(address, "[]"), ""
	} else if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
		return "", "", fmt.Errorf("port %q is not between 1 and 65535", port)
	}
	if _, err := netip.ParseAddr(host); err == nil {
		return host, port, nil
	}
	if host == "" || strings.ContainsAny(host, "/:@ *?#") {
		return "", "", fmt.Errorf("%q is not a host", host)
	}
	host, err = idna.ToASCII(host)
	return host, port, err
}

// addressOf is where to connect for a host and port.
func (d *dialer) addressOf(address string) string {
	if d.pinned != "" || len(d.addresses) == 0 {
		return cmp.Or(d.pinned, address)
	}
	host, port, _ := net.SplitHostPort(address)
	instead := cmp.Or(d.addresses[address], d.addresses[net.JoinHostPort(host, "")], address)
	if strings.HasSuffix(instead, ":") {
		return instead + port
	}
	return instead
}

// dialError is a failed dial and the phase that it failed in.
type dialError struct {
	class Class
	peer  string
	err   error
}

func (e *dialError) Error() string { return e.err.Error() }
func (e *dialError) Unwrap() error { return e.err }

// connect opens a connection by this route, and adds the time of each phase to timings, also when it fails.
// protocols are offered in the TLS handshake. Without any, a proxy is asked for a tunnel even to a plain server.
func (w route) connect(ctx context.Context, protocols []string, timings *Timings) (*connection, error) {
	d, c := w.dialer, &connection{connectionKey: w.connectionKey, openedAt: time.Now(), host: host.From(ctx)}
	address := d.addressOf(w.to.address)
	proxy, err := d.proxyFor(w.to)
	switch {
	case err != nil:
	case proxy == nil:
		c.Conn, err = d.dialTCP(ctx, address, timings)
	case w.to.scheme == "http" && slices.Contains(protocols, http1) && address == w.to.address && !isSOCKS(proxy):
		c.forwarder = proxy
		c.Conn, err = d.dialProxy(ctx, proxy, timings)
	default:
		c.Conn, err = d.tunnel(ctx, proxy, address, timings)
	}
	if err != nil || !w.to.isSecure() {
		return c, err
	}
	name, _, _ := net.SplitHostPort(w.to.address)
	secure, err := d.handshake(ctx, c.Conn, cmp.Or(w.serverName, name), protocols, timings)
	if err != nil {
		return nil, &dialError{ClassTLS, address, err}
	}
	c.Conn, c.security = secure, securityOf(secure, w.to)
	return c, nil
}

// lookupPhase notes how far a name lookup got. Its hooks may fire after the dial has returned.
type lookupPhase struct {
	mu   sync.Mutex
	done time.Time
}

func (d *dialer) dialTCP(ctx context.Context, address string, timings *Timings) (net.Conn, error) {
	start, class := time.Now(), ClassConnect
	tcp := net.Dialer{Timeout: d.connectTimeout, KeepAlive: -1, Resolver: d.resolver}
	var conn net.Conn
	literal, err := netip.ParseAddrPort(address)
	if err == nil {
		conn, err = host.Dial(ctx, &tcp, "tcp", literal.String())
	} else {
		var lookup lookupPhase
		conn, err = host.Dial(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{DNSDone: func(info httptrace.DNSDoneInfo) {
			lookup.mu.Lock()
			defer lookup.mu.Unlock()
			if info.Err == nil {
				lookup.done = time.Now()
			}
		}}), &tcp, "tcp", address)
		lookup.mu.Lock()
		resolved := lookup.done
		lookup.mu.Unlock()
		if resolved.IsZero() && host.From(ctx).IsSimulated() {
			resolved = start
		}
		if resolved.IsZero() {
			timings.DNS += time.Since(start)
			class, start = ClassDNS, time.Time{}
		} else {
			timings.DNS += resolved.Sub(start)
			start = resolved
		}
	}
	if !start.IsZero() {
		timings.Connect += time.Since(start)
	}
	if err != nil {
		return nil, &dialError{class, address, err}
	}
	return conn, nil
}

// handshake closes conn if it fails.
func (d *dialer) handshake(ctx context.Context, conn net.Conn, serverName string, protocols []string, timings *Timings) (*tls.Conn, error) {
	start := time.Now()
	defer func() { timings.TLS += time.Since(start) }()
	ctx, cancel := context.WithTimeout(ctx, d.tlsTimeout)
	defer cancel()
	config := d.tls.Clone()
	config.ServerName, config.NextProtos = serverName, protocols
	secure := tls.Client(conn, config)
	if err := secure.HandshakeContext(ctx); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return secure, nil
}

// interrupt makes conn's reads and writes time out once ctx has ended, until stop is called.
func interrupt(ctx context.Context, conn net.Conn) (stop func() bool) {
	if c, ok := ctx.(*clock); ok {
		ctx = c.ended // which is cheaper to follow
	}
	return context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Unix(1, 0)) })
}
