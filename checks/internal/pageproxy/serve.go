package pageproxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/gorilla/websocket"

	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/step/graphqlstep"
)

// request is what the page has asked for.
type request struct {
	method string
	// meantMethod is another if the request overrides its method, as with _method. It is empty if that is in doubt.
	meantMethod string
	overrides   bool
	origin      guard.Origin
	url         *url.URL
	header      http.Header
	body        string
	// fields are those of a form if isForm, or else the strings of a JSON object.
	query, fields []guard.Pair
	isForm        bool
	graphQL       graphqlstep.Call
	entry         *Entry
}

// guarded returns the request as the guard takes it.
func (r *request) guarded(rules *activeRules) guard.Request {
	return guard.Request{Method: r.method, URL: r.url, Header: rules.headerFor(r), Raw: r.body, ProvenRead: r.graphQL.IsRead}
}

func (p *Proxy) serve(w http.ResponseWriter, in *http.Request, scheme, host string) {
	r, err := newRequest(in, scheme, host)
	p.mu.Lock()
	network := p.network
	p.mu.Unlock()
	if err != nil || network == nil {
		http.Error(w, "probe takes no such request.", http.StatusForbidden)
		return
	}
	if !p.begin(r) {
		http.Error(w, "probe has blocked this request: the page has made too many.", http.StatusForbidden)
		return
	}
	defer p.end(r.entry)
	if !slices.Contains(network.Origins, r.origin) {
		p.block(w, r, OtherOrigin, "its origin is not in allow_origins")
		return
	}
	if r.method == WebSocket {
		p.relaySocket(w, in, r, network)
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, in.Body, network.MaxBody))
	if err != nil {
		p.block(w, r, Refused, "its body is cut short, or larger than max_body")
		return
	}
	r.readContent(string(body))
	p.update(r.entry, func(e *Entry) { e.Method, e.Operation = cmp.Or(r.meantMethod, r.method), r.graphQL.Name() })
	p.decide(in.Context(), w, r, network)
}

func newRequest(in *http.Request, scheme, host string) (*request, error) {
	origin, err := guard.OriginOf(&url.URL{Scheme: scheme, Host: host})
	if err != nil {
		return nil, err
	}
	address, err := url.Parse(origin.String() + in.URL.RequestURI())
	if err != nil {
		return nil, err
	}
	r := &request{method: in.Method, origin: origin, url: address, header: in.Header.Clone(), query: guard.QueryPairs(address.RawQuery)}
	if in.Method == http.MethodGet && websocket.IsWebSocketUpgrade(in) {
		r.method = WebSocket
	}
	r.meantMethod = r.method
	for _, name := range hopByHop {
		r.header.Del(name)
	}
	r.header.Del("Content-Length")
	return r, nil
}

func (p *Proxy) decide(ctx context.Context, w http.ResponseWriter, r *request, network *Network) {
	p.mu.Lock()
	rules := p.rules
	declared, isFresh := rules.match(r)
	earlier := rules.used[declared]
	p.mu.Unlock()
	isRead := r.graphQL.IsRead || guard.IsSafeMethod(r.method) && !r.graphQL.HasMutation()
	switch {
	case isFresh:
		p.handOver(ctx, w, r, declared, rules)
	case declared != nil && declared.Stop:
		p.stop(ctx, w, r)
	case declared != nil && (!declared.ReadOnly || !isRead):
		p.blockFurther(w, r, declared, earlier)
	case r.meantMethod == "":
		p.block(w, r, Refused, "it overrides its method, and is not a POST that stands for one of PUT, PATCH and DELETE")
	case isRead && !rules.isWrite(*r):
		p.relayRead(ctx, w, r, r.guarded(rules), network)
	default:
		p.update(r.entry, func(e *Entry) { e.Choice = r.choice(nil) })
		p.block(w, r, Undeclared, "it could write, and is not declared")
	}
}

// blockFurther is for a request whose declaration an earlier one has used.
func (p *Proxy) blockFurther(w http.ResponseWriter, r *request, d *Declaration, earlier *request) {
	switch {
	case r.repeats(earlier):
		p.block(w, r, Repeated, "it has been sent once already")
	case r.url.Path != earlier.url.Path || d.isAnotherAction(r, earlier):
		p.update(r.entry, func(e *Entry) { e.Choice = r.choice(earlier) })
		p.block(w, r, Undeclared, "it could write, and is not the request that its item has sent")
	default:
		p.block(w, r, Refused, "its item has sent a request with other content; find out what this one does before you declare it")
	}
}

func (p *Proxy) block(w http.ResponseWriter, r *request, kind Block, reason string) {
	p.update(r.entry, func(e *Entry) { e.Block, e.Reason = kind, reason })
	w.Header().Set("Cache-Control", "no-store")
	http.Error(w, "probe has blocked this request: "+reason+".", http.StatusForbidden)
}

// admitRead asks a guard that has no permit to write, so it needs no memory of the run's other requests.
// The caller must call done.
func admitRead(ctx context.Context, r guard.Request, to guard.Origin, network *Network) (
	admitted *guard.Admitted, sending context.Context, done func(), err error,
) {
	sending, cancel := context.WithCancel(context.WithoutCancel(network.Context))
	stop := context.AfterFunc(ctx, cancel)
	g := guard.New(network.Origins, network.Quarantine)
	admitted, err = g.Admit(sending, &guard.Permit{Ground: guard.ProvenEachTime, Method: http.MethodPost, Origin: to}, r)
	return admitted, sending, func() { stop(); cancel() }, err
}

// relayRead passes the answer on as it comes, since it may be a stream.
func (p *Proxy) relayRead(ctx context.Context, w http.ResponseWriter, r *request, guarded guard.Request, network *Network) {
	admitted, sending, done, err := admitRead(ctx, guarded, r.origin, network)
	defer done()
	if err != nil {
		p.block(w, r, Refused, err.Error())
		return
	}
	var timings report.Timings
	route := network.route()
	res, err := route.RoundTrip(sending, admitted, &timings)
	p.update(r.entry, func(e *Entry) { e.Peer = *route.Peer })
	if err != nil {
		p.fail(ctx, w, r, err)
		return
	}
	p.update(r.entry, func(e *Entry) {
		e.Status, e.Handshake, e.Timings = res.StatusCode, res.Handshake, timings
		if e.IsNavigation {
			e.Header = res.Header
		}
	})
	writeHead(w, res.StatusCode, res.Header)
	page := &flushingWriter{to: w}
	_, _ = page.Write(nil) // a stream's head comes long before its first event
	_, err = io.Copy(page, res.Body)
	_ = res.Body.Close()
	res.Release(err == nil)
	if err == nil {
		return
	}
	if ctx.Err() == nil && !page.isGone {
		p.update(r.entry, func(e *Entry) { e.Err = err })
	}
	panic(http.ErrAbortHandler) // or the page would take half a body for the whole
}

// fail answers in the server's place. If the connection were dropped instead, the browser would ask again.
func (p *Proxy) fail(ctx context.Context, w http.ResponseWriter, r *request, err error) {
	if ctx.Err() == nil && !errors.Is(err, context.Canceled) {
		p.update(r.entry, func(e *Entry) { e.Err = err })
	}
	http.Error(w, fmt.Sprintf("probe got no answer from %s.", r.origin), http.StatusBadGateway)
}

func writeHead(w http.ResponseWriter, status int, header http.Header) {
	w.Header()["Content-Type"] = nil // or net/http would guess one
	maps.Copy(w.Header(), header)
	for _, name := range hopByHop {
		w.Header().Del(name)
	}
	w.Header().Del("Alt-Svc") // it offers a way past the proxy
	if status == http.StatusProxyAuthRequired {
		status = http.StatusBadGateway // the browser would take it for ours, and forget the password
	}
	w.WriteHeader(status)
}

type flushingWriter struct {
	to     http.ResponseWriter
	isGone bool
}

func (f *flushingWriter) Write(p []byte) (n int, err error) {
	if len(p) > 0 {
		n, err = f.to.Write(p)
	}
	if err == nil {
		err = http.NewResponseController(f.to).Flush()
	}
	f.isGone = err != nil
	return n, err
}
