package browserstep

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/checks/internal/answer"
	"github.com/probe/probe/checks/internal/chromium"
	"github.com/probe/probe/checks/internal/pageproxy"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/checks/internal/step/httpstep"
)

// Send implements [step.Sender]. The visit has ended by now, so it only reports on that.
func (b *sender) Send(ctx context.Context, r *step.Run, out *report.Step) (step.Reply, error) {
	v := sessionOf(r).visit
	r.StopTimerAt(v.took)
	if v.err != nil {
		return step.Reply{}, v.err
	}
	o := v.outcome
	condition := chromium.Idle
	if o.err != nil {
		var trouble error
		condition, trouble = v.session.tab.Examine(ctx, v.session.Disconnect)
		if trouble != nil || errors.Is(o.err, chromium.ErrTrouble) {
			return step.Reply{}, cmp.Or(trouble, o.err)
		}
	}
	isSettled := condition == chromium.Idle && !errors.Is(o.err, chromium.ErrStillLoading)
	if o.err != nil && isSettled {
		o.snapshot = v.lastLook(ctx)
	}
	document := documentIn(v.log, v.document)
	a := v.answerOf(o.snapshot, document, out)
	v.noteStarvation(condition, a.Page)
	switch {
	case !isSettled:
	case document.Block != pageproxy.NotBlocked:
		return step.Reply{}, report.Errorf(report.Guard,
			"the page went on to %s, which was blocked: %s", describe(document), document.Reason)
	case document.Err != nil:
		return step.Reply{}, document.Err
	case o.err == nil || !b.page.Accepts(a.Status) && document.URL != nil:
		return step.Reply{Answer: a}, nil
	}
	return step.Reply{}, v.whyFailed(o, condition, a.Page)
}

// lastLook is what the page shows after a failure. That is worth a moment, even if the time has run out.
func (v *Visit) lastLook(ctx context.Context) chromium.Snapshot {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	snapshot, _ := v.session.tab.Inspect(ctx, v.mostHTML) // the failure stands without it
	return snapshot
}

// documentIn finds the request for the tab's document. A document that needed none, as from a cache, counts as a 200.
func documentIn(log []pageproxy.Entry, document chromium.Document) pageproxy.Entry {
	address, err := url.Parse(document.URL)
	if err != nil || address.Host == "" {
		return pageproxy.Entry{}
	}
	for _, e := range slices.Backward(log) {
		isAnswered := e.Status != 0 && e.Status != http.StatusNoContent || e.Err != nil || e.Block != pageproxy.NotBlocked
		if e.IsNavigation && isAnswered && e.URL.Host == address.Host && e.URL.RequestURI() == address.RequestURI() {
			if e.Status == http.StatusNotModified {
				e.Status = http.StatusOK
			}
			return e
		}
	}
	if document.IsErrorPage {
		return pageproxy.Entry{Err: report.Errorf(report.Connection, "the browser could not load %s%s", address.Host, address.Path)}
	}
	return pageproxy.Entry{Method: http.MethodGet, URL: address, Status: http.StatusOK}
}

func (v *Visit) acceptsDocument() bool {
	document := documentIn(v.session.proxy.Log(), v.session.tab.Document())
	return document.Err == nil && v.page.Accepts(document.Status)
}

// answerOf makes the page the step's answer, and notes it wherever the run keeps answers.
func (v *Visit) answerOf(snapshot chromium.Snapshot, document pageproxy.Entry, out *report.Step) *answer.Answer {
	r := v.run
	a := r.NewAnswer(v.page.Step)
	a.Status, a.Handshake, a.URL = document.Status, document.Handshake, document.URL
	a.Header = http.Header{}
	maps.Copy(a.Header, document.Header)
	a.Header.Set("Content-Type", "text/html; charset=utf-8") // that of the live document
	if v.document.IsErrorPage || document.Status == 0 {
		snapshot = chromium.Snapshot{} // these are the browser's words, or the proxy's
	}
	if current, err := url.Parse(snapshot.URL); err == nil && current.Host != "" {
		a.URL = current
		httpstep.LearnSecretsIn(r, current)
	}
	a.Body = []byte(snapshot.HTML)
	if snapshot.IsTooLarge {
		a.Unusable = answer.TooLargeError(v.mostHTML)
	}
	own := v.log[v.session.logged:]
	v.session.logged = len(v.log)
	a.Page = &report.Page{URL: snapshot.URL, Title: snapshot.Title, LCP: snapshot.LCP, CLS: snapshot.CLS, Errors: v.thrown}
	v.listRequests(a.Page, own)
	out.Page = a.Page
	out.Timings = document.Timings
	httpstep.NoteStatus(out, a.Status)
	if pause := a.RetryAfter(); pause > 0 {
		r.Turn.NoteRetryAfter(document.Origin, time.Now().Add(pause))
	}
	r.Latest.URL, r.Latest.Peer = a.URL, document.Peer
	if a.Status != 0 {
		r.NoteAnswer(a, a.Status)
	}
	return a
}

// CheckReply implements [step.Sender].
func (b *sender) CheckReply(r *step.Run, a *answer.Answer) error { return b.page.CheckReply(r, a) }

// Preview implements [step.Sender].
func (b *sender) Preview(ctx context.Context, r *step.Run) error {
	header, err := b.page.FillHeader(ctx, r)
	if len(header) > 0 {
		r.Transcript.Sent("With each request to "+cmp.Or(b.page.Step.Origin.Address, "the page's origin")+":", header, nil)
	}
	for _, a := range b.actions {
		r.Transcript.Remark(a.String())
	}
	var origins []string
	for _, o := range r.Journey.Origins {
		origins = append(origins, o.String())
	}
	r.Transcript.Remark("The page may read from " + strings.Join(origins, ", ") + ". All else is blocked, unless it is listed below.")
	return err
}
