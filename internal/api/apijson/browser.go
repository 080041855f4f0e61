package apijson

import (
	"fmt"
	"slices"

	"github.com/probe/probe/checks"
)

// Browser is what the pages of a run that did not pass have done. It can hold personal data, so it is for operators alone.
type Browser struct {
	Errors   []PageError   `json:"errors"`
	Requests []PageRequest `json:"requests"`
	Omitted  int           `json:"omitted,omitempty"`
	// Screenshot is the image's path on the admin listener or, from probe check, its file.
	Screenshot   string `json:"screenshot,omitempty"`
	NoScreenshot string `json:"no_screenshot,omitempty"`
}

// PageError is an exception that no script caught.
type PageError struct {
	AtMS     int64  `json:"at_ms"`
	Text     string `json:"text"`
	Compared string `json:"compared,omitempty"`
}

// PageRequest is one request of a page.
type PageRequest struct {
	AtMS       int64  `json:"at_ms"`
	DurationMS int64  `json:"duration_ms"`
	Method     string `json:"method"`
	URL        string `json:"url"`
	Outcome    string `json:"outcome"`
	Status     int    `json:"status,omitempty"`
	Text       string `json:"text"`
	// Allow is the YAML that would let a blocked request through.
	Allow    string `json:"allow,omitempty"`
	Compared string `json:"compared,omitempty"`
}

// Page is what a browser step has seen. It is not stored, so only probe check has it.
type Page struct {
	URL     string   `json:"url"`
	Title   string   `json:"title"`
	LCPMS   int64    `json:"lcp_ms"`
	CLS     float64  `json:"cls"`
	Errors  []string `json:"errors"`
	Failed  []string `json:"failed"`
	Blocked []string `json:"blocked"`
}

func fromPage(p *checks.Page) *Page {
	if p == nil {
		return nil
	}
	return &Page{
		URL: p.URL, Title: p.Title, LCPMS: p.LCP.Milliseconds(), CLS: p.CLS, Errors: List(p.Errors), Failed: List(p.Failed),
		Blocked: Each(p.Blocked, func(b checks.BlockedRequest) string { return b.Request }),
	}
}

func fromBrowserLog(log *checks.BrowserLog) *Browser {
	if log == nil {
		return nil
	}
	b := &Browser{Errors: []PageError{}, Requests: []PageRequest{}, Omitted: log.Omitted, NoScreenshot: log.NoScreenshot}
	for _, e := range log.Events {
		if e.Kind == "threw" {
			b.Errors = append(b.Errors, PageError{AtMS: e.At.Milliseconds(), Text: e.Text, Compared: e.Compared})
			continue
		}
		b.Requests = append(b.Requests, PageRequest{
			AtMS: e.At.Milliseconds(), DurationMS: e.Duration.Milliseconds(), Method: e.Method, URL: e.URL,
			Outcome: e.Kind, Status: e.Status, Text: e.Text, Allow: AllowLine(e), Compared: e.Compared,
		})
	}
	return b
}

// AllowLine is the YAML that would let a blocked request through, or "".
func AllowLine(e checks.PageEvent) string {
	if e.Key == "" {
		return ""
	}
	return fmt.Sprintf("%s: [%s]", e.Key, e.Allow)
}

// HasScreenshot reports whether a run has one.
func HasScreenshot(r checks.Result) bool { return r.Browser != nil && len(r.Browser.Screenshot) > 0 }

// With returns the requests that have one of these outcomes. Of those that say the same, it keeps the first.
func (b *Browser) With(outcomes ...string) (found []PageRequest) {
	for _, r := range b.Requests {
		isRepeat := func(o PageRequest) bool { return o.Method == r.Method && o.URL == r.URL && o.Text == r.Text }
		if slices.Contains(outcomes, r.Outcome) && !slices.ContainsFunc(found, isRepeat) {
			found = append(found, r)
		}
	}
	return found
}
