package kept

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/checks/internal/redact"
	"github.com/probe/probe/checks/internal/report"
)

// perString is about what it costs to hold a string, beyond its bytes.
const perString = 32

// passedStep is one step of the last passing run. It holds secrets. Every journey has some, so its size matters.
type passedStep struct {
	url     string
	headers []passedHeader
	// reply is nil if the step has no last pass, and large is nil if the reply has the body.
	reply *passedReply
	large *largeBody
	// shown is nil until a run asks for it.
	shown         *Passing
	steadyAddress int32
	// restsFor counts the passes until a step that did not fit is tried again, since each try may cost a summary.
	restsFor      int16
	isReplyShared bool
}

// passedReply is what the journeys of one server often have in common.
type passedReply struct {
	peer                    report.Peer
	status                  int
	maySignIn, mayHoldToken bool
	// body is a small one, as it came.
	body, contentType, event string
}

type passedHeader struct {
	*headerLines
	steady   int32
	isShared bool
}

type headerLines struct{ name, value string }

var (
	lastingReplies lasting[passedReply]
	lastingHeaders lasting[headerLines]
)

// note takes the step of a run that is the last of so many passes in a row.
func (s *passedStep) note(taken *Step, p *Pass, passes int32) {
	var before passedReply
	if s.reply != nil {
		before = *s.reply
	}
	s.shown = nil
	s.url = taken.url()
	if s.url == taken.ShownURL {
		s.url = taken.ShownURL // which the journey holds anyway
	}
	if taken.Peer.Address != before.peer.Address {
		s.steadyAddress = 0
	}
	s.steadyAddress = min(oneMore(s.steadyAddress), passes)
	isNews := s.noteHeaders(taken.header(), passes) || taken.Status != before.status

	reply := passedReply{peer: taken.Peer, status: taken.Status, maySignIn: taken.MaySignIn}
	if b := taken.body(); b.isWhole && len(b.bytes) <= longestPassingBody {
		reply.body, reply.event = asText(b.bytes, before.body), asText(b.event, before.event)
		reply.contentType, reply.mayHoldToken = detached(b.contentType, before.contentType), b.mayHoldToken
		s.large = nil
	} else {
		s.large = s.large.note(taken, p, isNews)
	}
	lastingReplies.note(&s.reply, &s.isReplyShared, reply, passes == 1)
}

// asText copies the bytes only if they are new.
func asText(bytes []byte, before string) string {
	if string(bytes) == before {
		return before
	}
	return string(bytes)
}

// detached copies a header's value if it is new. As it came, it is part of one string that holds all the headers.
func detached(value, before string) string {
	if value == before {
		return before
	}
	return strings.Clone(value)
}

// noteHeaders reports whether a header that had long been the same has changed, as at a deploy.
func (s *passedStep) noteHeaders(header http.Header, passes int32) (isNews bool) {
	const long = 30
	isGone := func(h passedHeader) bool { return header[h.name] == nil }
	if len(header) != len(s.headers) || slices.ContainsFunc(s.headers, isGone) {
		s.renameHeaders(header)
	}
	for i := range s.headers {
		h := &s.headers[i]
		value := detached(joined(header[h.name]), h.value)
		if !lastingHeaders.note(&h.headerLines, &h.isShared, headerLines{h.name, value}, passes == 1) {
			isNews = isNews || h.steady >= long
			h.steady = 0
		}
		h.steady = min(oneMore(h.steady), passes)
	}
	return isNews
}

// renameHeaders keeps what is known of the headers that are still there.
func (s *passedStep) renameHeaders(header http.Header) {
	before, names := s.headers, headerNames(header)
	s.headers = make([]passedHeader, len(names))
	for i, name := range names {
		at, found := slices.BinarySearchFunc(before, name, func(h passedHeader, name string) int { return strings.Compare(h.name, name) })
		if found {
			s.headers[i] = before[at]
		} else {
			s.headers[i].headerLines = &headerLines{name: strings.Clone(name)}
		}
	}
}

// bytes is about how much memory the step holds, if it shares nothing.
func (s *passedStep) bytes() int {
	total := len(s.url) + len(s.reply.peer.Certificate) + len(s.reply.body) + len(s.reply.event) + s.large.bytes() + 8*perString
	for _, h := range s.headers {
		total += len(h.name) + len(h.value) + 2*perString
	}
	return total
}

func (s *passedStep) show(known redact.Secrets, at time.Time, passes int32) *Passing {
	header := http.Header{}
	for _, h := range s.headers {
		header[h.name] = strings.Split(h.value, "\n")
	}
	r := s.reply
	small := body{
		bytes: []byte(r.body), size: len(r.body), isWhole: true,
		contentType: r.contentType, event: []byte(r.event), mayHoldToken: r.mayHoldToken,
	}
	c := newCensor(known, header, small)
	c.isOfLogin = r.maySignIn
	p := &Passing{At: at, Passes: int(passes), Steady: map[string]int{}, SteadyAddress: int(s.steadyAddress)}
	p.Answer = c.head(r.status, s.url, r.peer)
	p.Headers = c.headers(header)
	for _, h := range s.headers {
		p.Steady[c.headerName(h.name)] = int(h.steady)
	}
	if s.large != nil {
		s.large.addTo(p)
	} else {
		c.summarize(small, longestPassingBody).addTo(&p.Answer)
	}
	if p.Body == r.body {
		p.Body = r.body // nothing was hidden, so the copy can go
	}
	return p
}
