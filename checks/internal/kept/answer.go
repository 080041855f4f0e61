// Package kept turns what a server sent into an answer that may be kept: bounded, harmless as text, and without secrets.
// It also remembers each step's last passing answer.
package kept

import (
	"cmp"
	"net/http"

	"github.com/probe/probe/checks/internal/answer"
	"github.com/probe/probe/checks/internal/redact"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/internal/humanize"
)

// The bounds of an answer. docs/answers.md lists them.
const (
	longestBody        = 4 << 10
	longestPassingBody = 2 << 10
	longestLine        = 500
	mostHeaders        = 64
	longestHeaderName  = 64
)

// Answer mirrors checks.Answer, which documents it.
type Answer struct {
	Status       int
	URL          string
	Address      string
	OneOfSeveral bool
	Certificate  string
	Headers      map[string]string
	Body         string
	Size         int
	Cut          bool
	Title        string
	Text         string
	Error        string
	Fields       map[string]string
}

// Step is a step that has been taken.
type Step struct {
	answer.Exchange
	// ShownURL stands in for the URL of a step that has made no request, or whose protocol has none.
	ShownURL string
	// MaySignIn says that the step could be answered with a new credential.
	MaySignIn bool
	// IsUntaken marks a request that a page may make, but did not.
	IsUntaken bool
}

// Show returns the step's answer. known is all that its run has learnt to hide.
func (s *Step) Show(known redact.Secrets) Answer {
	b := s.body()
	c := newCensor(known, s.header(), b)
	c.isOfLogin = s.MaySignIn
	shown := c.head(s.Status, s.url(), s.Peer)
	shown.Headers = c.headers(s.header())
	c.summarize(b, longestBody).addTo(&shown)
	shown.Error = cmp.Or(c.line(s.Error), shown.Error)
	return shown
}

func (s *Step) header() http.Header {
	if s.Answer == nil {
		return nil
	}
	return s.Answer.Header
}

func (s *Step) url() string {
	if s.URL == nil {
		return s.ShownURL
	}
	withoutLogin := *s.URL
	withoutLogin.User = nil
	return withoutLogin.String()
}

func (s *Step) body() body {
	if s.Answer == nil {
		return body{isWhole: true}
	}
	b := body{from: s.Answer, contentType: s.header().Get("Content-Type"), mayHoldToken: s.MaySignIn || s.IsForToken}
	b.mayHoldToken = b.mayHoldToken && s.Status < http.StatusBadRequest
	b.bytes, b.size, b.isWhole = s.Answer.Content()
	b.event = s.Answer.EventData()
	if s.IsJSON {
		b.contentType = "application/json"
	}
	return b
}

// head returns an answer that says only who answered.
func (c *censor) head(status int, url string, peer report.Peer) Answer {
	shown := Answer{Status: status, OneOfSeveral: peer.OneOfSeveral, Certificate: c.line(peer.Certificate)}
	shown.URL = humanize.Line(harmless(c.hideLink(url)), longestLine)
	if address := peer.Address; address.Port() != 0 {
		shown.Address = address.String()
	} else if address.IsValid() {
		shown.Address = address.Addr().String() // of a ping
	}
	return shown
}

// line makes a text one short line without secrets.
func (c *censor) line(text string) string {
	if text == "" {
		return ""
	}
	return humanize.Line(harmless(c.hide(text)), longestLine)
}
