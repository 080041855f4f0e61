// Package pageproxy is the only network of a run's browser: a proxy on loopback that ends TLS, and so sees every request.
//
// It sends a read through the guard and the transport by itself. It hands a request that the step has declared to the
// run, as a [Claim]. It blocks all else.
package pageproxy

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/transport"
)

const (
	// User goes with [Proxy.Password].
	User = "probe"
	// SignInURL is answered by the proxy itself, so that a browser can learn the password before the run begins.
	SignInURL = "http://sign-in.probe.invalid/"

	mostConnections = 256
	// A browser opens six connections to an origin, so that is how many are worth keeping.
	keptConnections = 6
	headerPatience  = time.Minute
)

// Proxy serves one run. It is safe for concurrent use.
type Proxy struct {
	port     int
	password string
	// outer is spoken to as a proxy. inner reads the requests inside its tunnels.
	outer, inner *http.Server
	tunnels      *tunnelListener
	pool         transport.Pool
	claims       chan *Claim
	closed       context.Context
	close        context.CancelFunc
	working      sync.WaitGroup

	mu       sync.Mutex
	network  *Network // nil until Connect
	rules    *activeRules
	log      []*Entry
	signedIn bool
}

// Network is how the run reaches its servers.
type Network struct {
	// Context carries the host that pays for the connections. Its end does not matter.
	Context    context.Context
	Origins    []guard.Origin
	Route      transport.Route
	Quarantine guard.Quarantine
	// MaxBody caps the body of a request, and a message of a WebSocket.
	MaxBody int64
}

// route returns one for a single request, since a route notes whom it has reached.
func (n *Network) route() transport.Route {
	route := n.Route
	route.Peer = &report.Peer{}
	return route
}

// Listen starts a proxy that sends nothing until Connect. The caller must close it.
func Listen(ctx context.Context) (*Proxy, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("listen for the browser: %w", err)
	}
	address, _ := listener.Addr().(*net.TCPAddr)
	p := &Proxy{port: address.Port, password: rand.Text(), claims: make(chan *Claim)}
	p.closed, p.close = context.WithCancel(context.WithoutCancel(ctx))
	p.rules = newActiveRules(Rules{})
	p.tunnels = &tunnelListener{address: address, accepted: make(chan net.Conn), closed: p.closed.Done()}
	p.outer = p.newServer(p.serveProxy)
	p.inner = p.newServer(p.serveTunnelled)
	p.inner.ConnContext = withTunnelOrigin
	for range keptConnections {
		p.pool.Join()
	}
	// Both end with Close.
	p.working.Go(func() { _ = p.outer.Serve(netutil.LimitListener(listener, mostConnections)) })
	p.working.Go(func() { _ = p.inner.Serve(p.tunnels) })
	return p, nil
}

func (p *Proxy) newServer(serve http.HandlerFunc) *http.Server {
	counted := func(w http.ResponseWriter, r *http.Request) {
		if !p.enter() {
			panic(http.ErrAbortHandler)
		}
		defer p.working.Done()
		serve(w, r)
	}
	return &http.Server{
		Handler:           http.HandlerFunc(counted),
		BaseContext:       func(net.Listener) context.Context { return p.closed },
		ReadHeaderTimeout: headerPatience,
		ErrorLog:          log.New(io.Discard, "", 0), // a browser drops connections all the time
	}
}

// enter counts a request that Close must wait for, unless it is too late for that.
func (p *Proxy) enter() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed.Err() != nil {
		return false
	}
	p.working.Add(1)
	return true
}

// Port is where the proxy listens, on 127.0.0.1.
func (p *Proxy) Port() int { return p.port }

// Password keeps other programs of the machine from borrowing the run's credentials.
func (p *Proxy) Password() string { return p.password }

// HasSignedIn reports whether a client has asked for [SignInURL] with the password.
func (p *Proxy) HasSignedIn() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.signedIn
}

// Connect lets reads through from now on.
func (p *Proxy) Connect(network Network) {
	network.Route.Pool = &p.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	p.network = &network
}

// Close ends every request, and returns when nothing more can be sent. It may be called more than once.
func (p *Proxy) Close() {
	p.mu.Lock()
	wasClosed := p.closed.Err() != nil
	p.close()
	p.mu.Unlock()
	if wasClosed {
		return
	}
	_ = p.outer.Close() // its listener has nothing to flush
	_ = p.inner.Close()
	p.working.Wait()
	for range keptConnections {
		p.pool.Leave()
	}
}

func (p *Proxy) serveProxy(w http.ResponseWriter, r *http.Request) {
	wanted := "Basic " + transport.BasicCredential(User, p.password)
	switch {
	case subtle.ConstantTimeCompare([]byte(r.Header.Get("Proxy-Authorization")), []byte(wanted)) != 1:
		w.Header().Set("Proxy-Authenticate", `Basic realm="probe"`)
		w.WriteHeader(http.StatusProxyAuthRequired)
	case r.Method == http.MethodConnect:
		p.openTunnel(w, r)
	case r.URL.String() == SignInURL:
		p.mu.Lock()
		p.signedIn = true
		p.mu.Unlock()
		w.WriteHeader(http.StatusNoContent)
	default:
		p.serve(w, r, r.URL.Scheme, r.URL.Host)
	}
}
