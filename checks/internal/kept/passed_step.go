package kept

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"
	"unique"

	"github.com/probe/probe/checks/internal/redact"
)

// perString is about what it costs to hold a string, beyond its bytes.
const perString = 32

// passedStep is one step of the last passing run. It holds secrets.
type passedStep struct {
	url           string
	certificate   lastingText
	address       netip.AddrPort
	status        int32
	steadyAddress int32
	maySignIn     bool
	headers       []passedHeader
	body          passedBody
	// restsFor counts the passes until a step that did not fit is tried again, since each try may cost a summary.
	restsFor int32
	// shown is nil until a run asks for it.
	shown *Passing
}

type passedHeader struct {
	name   unique.Handle[string]
	value  lastingText
	steady int32
}

func (s *passedStep) isSet() bool { return s.steadyAddress > 0 }

// note takes the step of a run that is the last of so many passes in a row.
func (s *passedStep) note(taken *Step, p *Pass, passes int32) {
	s.certificate.note(taken.Peer.Certificate)
	if taken.Peer.Address != s.address {
		s.steadyAddress = 0
	}
	if url := taken.url(); url != s.url { // or the old copy, which has settled among the others, would be garbage
		s.url = url
	}
	s.address = taken.Peer.Address
	s.steadyAddress = min(oneMore(s.steadyAddress), passes)
	isNews := s.noteHeaders(taken.header(), passes) || s.status != int32(taken.Status)
	s.status = int32(taken.Status)
	s.maySignIn = taken.MaySignIn
	s.body.note(taken, p, isNews)
	s.shown = nil
}

// noteHeaders reports whether a header that had long been the same has changed, as at a deploy.
func (s *passedStep) noteHeaders(header http.Header, passes int32) (isNews bool) {
	const long = 30
	isGone := func(h passedHeader) bool { return header[h.name.Value()] == nil }
	if len(header) != len(s.headers) || slices.ContainsFunc(s.headers, isGone) {
		s.renameHeaders(headerNames(header))
	}
	for i := range s.headers {
		h := &s.headers[i]
		if !h.value.note(joined(header[h.name.Value()])) {
			isNews = isNews || h.steady >= long
			h.steady = 0
		}
		h.steady = min(oneMore(h.steady), passes)
	}
	return isNews
}

// renameHeaders keeps what is known of the headers that are still there.
func (s *passedStep) renameHeaders(names []string) {
	before := s.headers
	s.headers = make([]passedHeader, len(names))
	for i, name := range names {
		at, found := slices.BinarySearchFunc(before, name, func(h passedHeader, name string) int { return strings.Compare(h.name.Value(), name) })
		if found {
			s.headers[i] = before[at]
		} else {
			s.headers[i].name = unique.Make(name)
		}
	}
}

// bytes is about how much memory the step holds, if it shares nothing.
func (s *passedStep) bytes() int {
	total := len(s.url) + len(s.certificate.text) + s.body.bytes() + 8*perString
	for _, h := range s.headers {
		total += len(h.name.Value()) + len(h.value.text) + 2*perString
	}
	return total
}

func (s *passedStep) show(known redact.Secrets, at time.Time, passes int32) *Passing {
	header := http.Header{}
	for _, h := range s.headers {
		header[h.name.Value()] = strings.Split(h.value.text, "\n")
	}
	c := newCensor(known, header, s.body.asItCame())
	c.isOfLogin = s.maySignIn
	p := &Passing{At: at, Passes: int(passes), Steady: map[string]int{}, SteadyAddress: int(s.steadyAddress)}
	p.Answer = c.head(int(s.status), s.url, s.address, s.certificate.text)
	p.Headers = c.headers(header)
	for _, h := range s.headers {
		p.Steady[c.headerName(h.name.Value())] = int(h.steady)
	}
	s.body.addTo(p, c)
	return p
}
