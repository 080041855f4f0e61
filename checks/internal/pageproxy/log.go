package pageproxy

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/report"
)

// mostRequests keeps a page that has gone into a loop from loading its servers, and bounds the log.
const mostRequests = 2000

// Block is why a request was not sent.
type Block int

// The reasons to block.
const (
	NotBlocked Block = iota
	OtherOrigin
	Undeclared
	Repeated
	// Refused is for what no line of the config would allow, or none that is safe to suggest.
	Refused
)

// Entry is one request of the page, and what became of it. Its URL and header may hold secrets.
type Entry struct {
	Method string
	Origin guard.Origin
	URL    *url.URL
	// Operation names its GraphQL operation, if it has one.
	Operation string
	// Choice is set if it was blocked as Undeclared.
	Choice Choice
	// IsNavigation says that it asks for the document of a page or a frame. Only then is Header kept.
	IsNavigation bool
	IsImage      bool
	// EndedAt is zero until IsOver.
	StartedAt, EndedAt time.Time

	Status    int
	Header    http.Header
	Handshake *report.Handshake
	Timings   report.Timings
	Peer      report.Peer
	// Err is why no whole answer came. It is nil if the page gave the request up.
	Err error
	// Block and Reason are also set for a WebSocket that is open, but has had a message blocked.
	Block             Block
	Reason            string
	IsStopped, IsOver bool
}

// Log returns the page's requests in the order in which they came.
func (p *Proxy) Log() []Entry {
	p.mu.Lock()
	defer p.mu.Unlock()
	entries := make([]Entry, len(p.log))
	for i, e := range p.log {
		entries[i] = *e
	}
	return entries
}

// begin gives the request its entry, and reports whether it may be considered at all.
func (p *Proxy) begin(r *request) bool {
	// Unlike Sec-Fetch-Mode, this header is sent without TLS too.
	isNavigation := r.header.Get("Upgrade-Insecure-Requests") != ""
	r.entry = &Entry{Method: r.method, Origin: r.origin, URL: r.url, IsNavigation: isNavigation, StartedAt: time.Now()}
	r.entry.IsImage = strings.HasPrefix(r.header.Get("Accept"), "image/")
	p.mu.Lock()
	defer p.mu.Unlock()
	hasRoom := len(p.log) < mostRequests
	if !hasRoom {
		r.entry.Block = Refused
		r.entry.Reason = fmt.Sprintf("the page has made %d requests in this run, so all further ones are blocked", mostRequests)
	}
	if len(p.log) <= mostRequests {
		p.log = append(p.log, r.entry)
	}
	return hasRoom
}

func (p *Proxy) update(e *Entry, change func(*Entry)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(e)
}

func (p *Proxy) end(e *Entry) { p.update(e, func(e *Entry) { e.IsOver, e.EndedAt = true, time.Now() }) }
