package checks

import (
	"time"

	"github.com/probe/probe/checks/internal/expr"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/checks/internal/step/browserstep"
)

// Browser opens a page in Chromium, and acts on it. The page may read from the journey's origins. Whatever could write
// is blocked, unless Requests has it. The step's Headers and Auth go only to the origin of URL.
type Browser struct {
	// URL may be empty after the journey's first browser step, to go on with the page that is open.
	URL Text
	// Viewport is desktop, phone, or a size such as 1024x768. The default is that of the browser step before, or desktop.
	Viewport string
	Do       []Action
	Requests []PageRequest
}

// Action is one thing that a person does on a page.
type Action struct {
	// Verb is click, fill, select, check, hover or see, which need a Target; or press or goto.
	Verb   string
	Target Locator
	// Value is the text to fill in, the option to select, the key to press or the URL to go to.
	Value Text
}

// Locator says which element is meant, by one of CSS, Role, Label, Text and TestID. Name goes with Role.
type Locator struct {
	CSS, Role, Name, Label, Text, TestID Text
}

// PageRequest declares one request of a page. It is a step of its own in plans and results.
type PageRequest struct {
	// Name defaults to that of the browser step, with the method and URL.
	Name string
	// Method defaults to POST. WEBSOCKET, with ReadOnly, lets a WebSocket send.
	Method string
	// URL has no templates. A * in its path stands for text within one segment.
	URL Text
	// Operation names a GraphQL operation, or the one mutation in it.
	Operation string
	// Form has fields that the request's form must have, or strings of its JSON object. A value has no templates, and may be *.
	Form []Field

	// Stop awaits the request and never sends it. Expect and Capture then read the request, and not an answer.
	Stop bool
	// The rest is as in a [Step]. Without Stop, one of ReadOnly, DryRun and UndoneBy is needed.
	ReadOnly string
	DryRun   *DryRun
	UndoneBy string
	Status   []int
	Expect   []Text
	Capture  []Field
}

// Page is what a browser step has seen. It holds no secrets.
type Page struct {
	URL, Title string
	// Errors has the exceptions that no script caught. Failed has the requests that got no answer, or a status from 400.
	Errors, Failed []string
	Blocked        []BlockedRequest
	// LCP is the time to the largest contentful paint, and CLS the cumulative layout shift.
	LCP time.Duration
	CLS float64
}

// BlockedRequest is a request of a page that was not sent.
type BlockedRequest struct {
	// Request is its method and URL, without the query. Allow has the parameters that may choose the action.
	Request, Reason string
	// Allow is an item, in YAML, for the config's list of the name Key. Both are empty if no item would help.
	Key, Allow string
}

// Browses reports whether the journey has a [Browser] step.
func (j *Journey) Browses() bool { return j.compiled.Browses }

// kind leaves out Requests, which are compiled as steps of their own.
func (b Browser) kind() step.Kind {
	return browserstep.Kind{URL: expr.Text(b.URL), Viewport: b.Viewport, Do: convertAll(b.Do, Action.internal)}
}

func (a Action) internal() browserstep.Action {
	l := a.Target
	return browserstep.Action{Verb: a.Verb, Value: expr.Text(a.Value), Target: browserstep.Locator{
		CSS: expr.Text(l.CSS), Role: expr.Text(l.Role), Name: expr.Text(l.Name),
		Label: expr.Text(l.Label), Text: expr.Text(l.Text), TestID: expr.Text(l.TestID),
	}}
}

func publicPage(p *report.Page) *Page {
	if p == nil {
		return nil
	}
	blocked := convertAll(p.Blocked, func(b report.BlockedRequest) BlockedRequest { return BlockedRequest(b) })
	return &Page{URL: p.URL, Title: p.Title, Errors: p.Errors, Failed: p.Failed, Blocked: blocked, LCP: p.LCP, CLS: p.CLS}
}
