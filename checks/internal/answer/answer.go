// Package answer takes in what a server sent back, within the run's memory budget, and decodes it when it is first read.
package answer

import (
	"bytes"
	"errors"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"time"

	"cel.dev/cel-go/common/types/ref"
	"golang.org/x/net/html"

	"github.com/probe/probe/checks/internal/budget"
	"github.com/probe/probe/checks/internal/redact"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/internal/formats/retryafter"
	"github.com/probe/probe/internal/host"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/lazyregexp"
	"github.com/probe/probe/internal/secret"
)

const (
	// SmallBody is the size up to which a body takes nothing from the budget, and so never waits. Nearly all are small.
	SmallBody = 256 << 10
	// BodyHead is as much of a body as is ever quoted from.
	BodyHead = 64 << 10
	// discardedHead is as much as stays of a body that is let go.
	discardedHead = 8 << 10
)

var errBodyNotKept = errors.New("the body was not kept")

// Answer is what a server sent back, whatever the protocol.
type Answer struct {
	// Budget pays for the work on the answer. It is nil for an answer that is known to be small.
	Budget *budget.Budget
	// Vital marks an answer that could be a dry run's proof, or name what a write has made. It is read whatever that costs.
	Vital bool

	// URL is that of the request which was answered. It is nil for a protocol that has none.
	URL             *url.URL
	Status          int
	Header, Trailer http.Header
	// Handshake is nil without TLS.
	Handshake *report.Handshake
	// Page is nil for any answer but a browser's.
	Page *report.Page
	Body []byte
	// Unusable is why Body is not the whole, decoded body. CutShort says that the transfer was the reason.
	Unusable error
	CutShort bool

	// Latency is how long the server took, without the time that probe spent on its own account.
	Latency time.Duration
	// Passed is set once the answer's step has passed.
	Passed bool

	// size counts the bytes that came, if Body lacks some. head is the start of a body that has been let go.
	size int
	head []byte

	json    ref.Val
	jsonErr error
	page    *html.Node
	pageErr error
	xml     *XMLNode
	xmlErr  error
	// endsWithConnection says that neither a length nor a last chunk shows the body to be whole.
	endsWithConnection bool
	// eventData is the data of one event of a stream. If it is set, it is what is read as JSON.
	eventData []byte
}

// IsLarge reports whether the body needs memory from the budget.
func (a *Answer) IsLarge() bool { return len(a.Body) > SmallBody }

// MakeRoom comes before the answer is parsed into something of about this size.
func (a *Answer) MakeRoom(bytes int) error {
	if a.Budget == nil {
		return nil
	}
	return a.Budget.ReserveWork(a, bytes, a.Vital)
}

// ForgetParsed lets go of what the body was parsed into. It can be parsed again.
func (a *Answer) ForgetParsed() {
	a.json, a.jsonErr = nil, nil
	a.page, a.pageErr = nil, nil
	a.xml, a.xmlErr = nil, nil
}

// Discard lets go of a large body, all but its start.
func (a *Answer) Discard() {
	if a.IsLarge() {
		a.size = len(a.Body)
		a.head = bytes.Clone(a.Body[:discardedHead])
		a.Body = nil
		a.Unusable = errBodyNotKept
		a.ForgetParsed()
	}
}

// MediaType is the content type without its parameters, or "not given".
func (a *Answer) MediaType() string {
	mediaType, _, _ := mime.ParseMediaType(a.Header.Get("Content-Type"))
	if mediaType == "" {
		return "not given"
	}
	return mediaType
}

var markup = lazyregexp.New(`(?is)<(?:script|style|title)\b.*?(?:</(?:script|style|title)>|$)|<[^>]*>`)

// Excerpt is the start of the body, in words. It goes to notifiers, so it also masks what is plainly personal.
func (a *Answer) Excerpt(known redact.Secrets) string {
	const shown, searched = 160, 500
	head := a.Body[:min(len(a.Body), BodyHead)]
	if !strings.HasPrefix(http.DetectContentType(head), "text/") {
		return ""
	}
	text := known.Hide(string(head))
	if a.MediaType() == "text/html" {
		text = markup.ReplaceAllString(secret.HideInTables(text), " ")
	}
	return humanize.Line(secret.HidePersonal(redact.QuoteHidden(text, searched)), shown)
}

// RetryAfter is how long the server asked to be left alone.
func (a *Answer) RetryAfter() time.Duration { return retryafter.Wait(a.Header, 24*time.Hour) }

// What has arrived by the deadline gets this long to be judged and explained.
const workGrace = time.Second

var errNoTimeToWork = errors.New("the work on an answer did not end within the journey's timeout")

// WorkDeadline is when work on the answer must stop. There is none for a dry run's, which could be its proof.
func (a *Answer) WorkDeadline() (time.Time, bool) {
	if a == nil || a.Budget == nil || a.Vital {
		return time.Time{}, false
	}
	return a.Budget.Deadline.Add(workGrace), true
}

// CheckTime is for long work to call now and then.
func (a *Answer) CheckTime() error {
	if deadline, ok := a.WorkDeadline(); !ok || time.Now().Before(deadline) {
		return nil
	}
	return a.Budget.GiveUp(host.CPU, errNoTimeToWork)
}
