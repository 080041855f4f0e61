package guard

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
)

var (
	errNotAdmitted = errors.New("the guard has not admitted this")
	errSentBefore  = errors.New("this has been sent once already")
)

// Admitted is a request that has passed the guard. Its zero value cannot be sent.
type Admitted struct {
	request        http.Request
	to             Origin
	readable, wire []byte // the body before and after Request.Encode
	spelling       map[string]string
	isRead         bool
	taken          bool
}

func newAdmitted(ctx context.Context, r *Request, to Origin, isRead bool) (*Admitted, error) {
	body, contentType := r.body()
	a := &Admitted{to: to, readable: body, wire: body, spelling: r.Spelling, isRead: isRead}
	if r.Encode != nil {
		wire, err := r.Encode(body)
		if err != nil {
			return nil, err
		}
		a.wire = wire
	}
	if contentType != "" && r.Header.Get("Content-Type") == "" {
		r.Header.Set("Content-Type", contentType)
	}
	a.request.Method = r.Method
	a.request.URL = withSpeltHost(r.URL, to)
	a.request.Header = r.Header
	a.request.Host = r.Header.Get("Host")
	a.request.ContentLength = int64(len(a.wire))
	a.request = *a.request.WithContext(ctx)
	return a, nil
}

// Origin returns where the request may go.
func (a *Admitted) Origin() (Origin, error) {
	if a == nil || a.to.IsZero() {
		return Origin{}, errNotAdmitted
	}
	return a.to, nil
}

// IsRead reports whether the request may be sent more than once.
func (a *Admitted) IsRead() bool { return a.isRead }

// canonicalOnly are the headers that net/http or the transport looks up as it writes, and would miss in another case.
var canonicalOnly = []string{"Host", "User-Agent", "Trailer", "Proxy-Authorization"}

// Respell returns a request from [Admitted.Take] with its header names in the case that the author wrote them in. HTTP/1
// says that case does not matter, but some servers want SOAPAction and not Soapaction.
func (a *Admitted) Respell(req *http.Request) *http.Request {
	if len(a.spelling) == 0 {
		return req
	}
	respelt := *req
	respelt.Header = make(http.Header, len(req.Header))
	for name, values := range req.Header {
		if written := a.spelling[name]; strings.EqualFold(written, name) && !slices.Contains(canonicalOnly, name) {
			name = written
		}
		respelt.Header[name] = values
	}
	return &respelt
}

// Show returns a copy of what is sent, for a transcript.
func (a *Admitted) Show() (line string, header http.Header, body []byte) {
	return a.request.Method + " " + a.request.URL.String(), a.request.Header.Clone(), bytes.Clone(a.readable)
}

// Take gives the transport the request to write, with its body unread. Unless the request is a read, it works once.
func (a *Admitted) Take() (*http.Request, error) {
	if _, err := a.Origin(); err != nil {
		return nil, err
	}
	if a.taken && !a.isRead {
		return nil, errSentBefore
	}
	a.taken = true
	if len(a.wire) == 0 {
		return &a.request, nil
	}
	request := a.request
	request.Body = io.NopCloser(bytes.NewReader(a.wire))
	return &request, nil
}

// Connection allows a socket to be opened, but no message to be written there. Its zero value opens nothing.
type Connection struct{ to Origin }

// Origin returns where the socket may lead.
func (c Connection) Origin() (Origin, error) {
	if c.to.IsZero() {
		return Origin{}, errNotAdmitted
	}
	return c.to, nil
}

// Message is text that has passed the guard, for a socket. Its zero value cannot be sent.
type Message struct {
	to    Origin
	text  string
	taken bool
}

// Take gives the transport the text to write on a socket that leads to the given origin. It works once.
func (m *Message) Take(to Origin) (string, error) {
	switch {
	case m == nil || m.to.IsZero() || m.to != to:
		return "", errNotAdmitted
	case m.taken:
		return "", errSentBefore
	}
	m.taken = true
	return m.text, nil
}
