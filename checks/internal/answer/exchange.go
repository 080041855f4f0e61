package answer

import (
	"bytes"
	"cmp"
	"net/url"

	"github.com/probe/probe/checks/internal/report"
)

// Exchange is what is known of a step's latest request, however far that got.
type Exchange struct {
	// URL is nil if no request was made, and for a protocol that has none.
	URL  *url.URL
	Peer report.Peer
	// Answer is nil if none came. Status is its HTTP status, and zero for other protocols.
	Answer *Answer
	Status int
	// Error is the server's words for what went wrong, if its protocol has a place for them outside the body.
	Error string
	// IsJSON says that the body is JSON, whatever the headers say.
	IsJSON bool
	// IsForToken says that the server is the step's token server.
	IsForToken bool
}

// Detached returns a copy that holds on to nothing else of its run, and that other runs may read.
func (e Exchange) Detached() Exchange {
	if a := e.Answer; a != nil {
		body, size, isWhole := a.Content()
		e.Answer = &Answer{Header: a.Header, Body: bytes.Clone(body[:min(len(body), BodyHead)]), size: size, CutShort: !isWhole}
	}
	return e
}

// Content returns what is left of the body, and the size of all that came.
func (a *Answer) Content() (body []byte, size int, isWhole bool) {
	body = a.Body
	if body == nil {
		body = a.head
	}
	size = max(a.size, len(body))
	return body, size, size == len(body) && !a.CutShort && (a.Unusable == nil || size == 0)
}

// EventData is the data of the event that was judged, or nil if the answer is no stream of events.
func (a *Answer) EventData() []byte { return a.eventData }

// sizeOf prefers the size that an answer announced to the count of what was read before a limit.
func sizeOf(announced int64, read int) int { return cmp.Or(int(max(announced, 0)), read) }
