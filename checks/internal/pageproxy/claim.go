package pageproxy

import (
	"context"
	"net/http"

	"github.com/probe/probe/checks/internal/guard"
)

// Claim is a request that a declaration covers. The proxy does not send it: the run does, as it would any step.
type Claim struct {
	Declaration *Declaration
	// Request has the step's credentials, and PageHeader only what the page has set.
	Request    guard.Request
	PageHeader http.Header
	// IsBatch says that it holds a list of GraphQL operations.
	IsBatch bool

	proxy  *Proxy
	entry  *Entry
	answer chan claimAnswer
}

type claimAnswer struct {
	status int
	header http.Header
	body   []byte
}

// Claims gives the declared requests as the page makes them. The page waits for [Claim.Answer], unless it is a stop.
func (p *Proxy) Claims() <-chan *Claim { return p.claims }

// Answer passes the server's answer to the page. It may be called once.
func (c *Claim) Answer(status int, header http.Header, body []byte) {
	c.proxy.update(c.entry, func(e *Entry) { e.Status, e.Header = status, header })
	c.answer <- claimAnswer{status, header, body}
}

// handOver waits for the run even if the page gives up, as it does when it sends a request and leaves.
func (p *Proxy) handOver(ctx context.Context, w http.ResponseWriter, r *request, d *Declaration, rules *activeRules) {
	claim := &Claim{
		Declaration: d, Request: r.guarded(rules), PageHeader: r.header, IsBatch: r.graphQL.IsBatch,
		proxy: p, entry: r.entry, answer: make(chan claimAnswer, 1),
	}
	if r.overrides {
		claim.Request.StandsFor = r.meantMethod
	}
	select {
	case p.claims <- claim:
	case <-rules.ended:
		p.block(w, r, Refused, "it came as its step ended")
		return
	case <-p.closed.Done():
		panic(http.ErrAbortHandler)
	}
	if d.Stop {
		p.stop(ctx, w, r)
		return
	}
	select {
	case a := <-claim.answer:
		writeHead(w, a.status, a.header)
		_, _ = w.Write(a.body) // the page may have left
	case <-p.closed.Done():
		panic(http.ErrAbortHandler)
	}
}

// stop leaves the page as it was when it made the request. Any answer to a script would make it go on, to thank the
// customer or to report an error, so a script gets none.
func (p *Proxy) stop(ctx context.Context, w http.ResponseWriter, r *request) {
	p.update(r.entry, func(e *Entry) { e.IsStopped = true })
	if r.entry.IsNavigation {
		w.WriteHeader(http.StatusNoContent)
		return
	}
	<-ctx.Done()
	panic(http.ErrAbortHandler)
}
