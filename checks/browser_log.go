package checks

import (
	"context"
	"time"

	"github.com/probe/probe/checks/internal/kept"
	"github.com/probe/probe/checks/internal/redact"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/checks/internal/step/browserstep"
	"github.com/probe/probe/internal/secret"
)

// BrowserLog is what the pages of a run that did not pass have done. It is bounded in size and holds no secrets, but it
// can hold personal data. It is shared between copies of a result: do not modify it.
type BrowserLog struct {
	// Events are in the order of time. Omitted counts those for which there was no room; troubles are the last to go.
	Events  []PageEvent `json:"events"`
	Omitted int         `json:"omitted,omitempty"`
	// HasPass says that there was a passing run to compare the events with.
	HasPass bool `json:"has_pass,omitempty"`
	// Screenshot is a JPEG of the page as the run failed, with RunOptions.Screenshot. Or NoScreenshot says why there is none.
	Screenshot   []byte `json:"-"`
	NoScreenshot string `json:"no_screenshot,omitempty"`
}

// PageEvent is a request of a page, or an exception that no script caught.
type PageEvent struct {
	// Kind is threw for an exception. For a request it is answered, failed, waiting, blocked, stopped or given_up.
	Kind string `json:"kind"`
	// At counts from the run's first request in the browser.
	At       time.Duration `json:"at"`
	Duration time.Duration `json:"duration,omitempty"`
	Method   string        `json:"method,omitempty"`
	// URL has no query. A GraphQL operation follows it in parentheses.
	URL    string `json:"url,omitempty"`
	Status int    `json:"status,omitempty"`
	// Text is the exception, or what became of the request, such as "answered 502".
	Text string `json:"text"`
	// Key and Allow are as in a [BlockedRequest].
	Key   string `json:"key,omitempty"`
	Allow string `json:"allow,omitempty"`
	// IsImage marks a request for an image, and IsStep the one whose answer is that of the step at fault.
	IsImage bool `json:"is_image,omitempty"`
	IsStep  bool `json:"is_step,omitempty"`
	// Compared is new for a trouble that recent passes did not have, and usual for one that they had. It is empty if there
	// was no pass, or if none has stayed on the page for so long.
	Compared string `json:"compared,omitempty"`
}

// IsTrouble reports an exception, or a request that failed, was blocked or still had no answer.
func (e PageEvent) IsTrouble() bool { return report.PageEvent(e).IsTrouble() }

// isAtPage reports whether the step at fault is a browser step, or one that its page has asked for.
func (r *run) isAtPage(result *Result) bool {
	if r.browser == nil || result.Outcome == Pass || r.blocker != nil || len(r.taken) == 0 {
		return false
	}
	atFault := r.slowest(result)
	if result.Outcome == Fail {
		atFault = len(r.taken) - 1
	}
	s := r.taken[atFault].step
	return browserstep.IsBrowser(s) || isUpToPage(s)
}

// freezePage comes before the page loses its network.
func (r *run) freezePage(ctx context.Context, result *Result) {
	if r.wantsScreenshot && result.Failure != nil && r.isAtPage(result) {
		began := time.Now()
		r.browser.Freeze(ctx)
		r.freezing = time.Since(began)
	}
}

// keepBrowserLog comes after the verdict and the cleanup, so that it can change neither, and knows every secret.
func (r *run) keepBrowserLog(ctx context.Context, result *Result) {
	if r.browser == nil {
		return
	}
	statuses := map[*step.Step]int{}
	for i, t := range r.taken {
		statuses[t.step] = result.Steps[i].Status
	}
	history := r.browser.History(statuses)
	if len(history.Events) > 0 && r.isAtPage(result) {
		known := r.QuotedSecrets()
		log := &BrowserLog{HasPass: r.lastPass.CompareWithNoise(history.Events, history.LastMove)}
		log.Events = shownEvents(history.Events, known)
		log.Omitted = len(history.Events) - len(log.Events)
		if r.wantsScreenshot && result.Failure != nil {
			var err error
			if log.Screenshot, err = r.browser.Screenshot(ctx, known); err != nil {
				log.NoScreenshot = err.Error()
			}
		}
		result.Browser = log
	}
	if result.Failure == nil {
		r.lastPass.NoteNoise(history.Events, history.End)
	}
}

// shownEvents keeps the events that matter most, in their order.
func shownEvents(all []report.PageEvent, known redact.Secrets) (shown []PageEvent) {
	const most, longestLine, longestSearched = 150, 200, 8 << 10
	isKept, room := make([]bool, len(all)), most
	for _, matters := range []func(report.PageEvent) bool{
		func(e report.PageEvent) bool { return e.IsStep || e.Kind == report.Threw },
		func(e report.PageEvent) bool { return e.IsTrouble() && e.Compared != "usual" && !e.IsImage },
		func(e report.PageEvent) bool { return !e.IsImage },
		func(report.PageEvent) bool { return true },
	} {
		for i, e := range all {
			if room > 0 && !isKept[i] && matters(e) {
				isKept[i] = true
				room--
			}
		}
	}
	hider := secret.NewHider(longestSearched, known...)
	hide := func(text string) string {
		text = text[:min(len(text), longestSearched)]
		return redact.Censor(text, func(text string) string { return secret.HideNamed(hider.Hide(text), "${", "{{") })
	}
	for i, e := range all {
		if isKept[i] {
			e.URL, e.Text = kept.PageLine(e.URL, hide, longestLine), kept.PageLine(e.Text, hide, longestLine)
			e.Allow = kept.PageLine(e.Allow, hide, 2*longestLine)
			shown = append(shown, PageEvent(e))
		}
	}
	return shown
}
