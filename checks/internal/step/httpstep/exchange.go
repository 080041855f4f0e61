package httpstep

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/probe/probe/checks/internal/answer"
	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/checks/internal/transport"
)

const (
	// syntheticHeader lets servers keep probe's traffic out of their business figures.
	syntheticHeader = "X-Synthetic"
	// A body that nothing reads gets this long, so that a stream does not fail a step that only asks for a status.
	unneededBodyWait = time.Second
)

var errBodyNotNeeded = errors.New("the body was still arriving")

// Admit adds the run's own headers to a request, passes it through the guard, and finds its route.
func (t *Template) Admit(ctx context.Context, r *step.Run, req guard.Request) (*guard.Admitted, transport.Route, error) {
	req.Header = t.withDefaults(r, &req)
	admitted, route, err := r.Admit(ctx, t.Step, req)
	route.HTTP2Only = t.options.HTTP2Only
	return admitted, route, err
}

// PreviewRequest writes a request to the transcript as the guard would admit it.
func (t *Template) PreviewRequest(ctx context.Context, r *step.Run, req guard.Request) error {
	if t.URL.IsLink { // there is no URL yet for the guard to judge
		r.Transcript.Sent(req.Method+" "+t.Step.ShownURL, t.withDefaults(r, &req), nil)
		return nil
	}
	_, _, err := t.Admit(ctx, r, req)
	return err
}

// Exchange sends one request, through the guard, and reads its answer. It does not change req.
func (t *Template) Exchange(ctx context.Context, r *step.Run, req *guard.Request, out *report.Step) (*answer.Answer, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	admitted, route, err := t.Admit(ctx, r, *req)
	if err != nil {
		return nil, refusal(err, out.Redirects > 0)
	}
	r.LeaveFor(t.Step)
	res, err := route.RoundTrip(ctx, admitted, &out.Timings)
	if err != nil {
		return nil, err
	}
	to, _ := admitted.Origin() // it has just been sent there
	return t.readAnswer(r, req.URL, to, res, out), nil
}

func (t *Template) readAnswer(r *step.Run, asked *url.URL, from guard.Origin, res transport.Response, out *report.Step) *answer.Answer {
	a := r.NewAnswer(t.Step)
	a.URL = asked
	a.Status = res.StatusCode
	a.Header = res.Header
	a.Handshake = res.Handshake
	NoteStatus(out, a.Status)
	r.NoteAnswer(a, a.Status)
	isJudged := t.accepts(a.Status) || a.Vital && mayHaveWritten(a.Status)
	KeepCookies(r, res.Response)
	whole := t.readBody(r, a, res, t.Step.NeedsBody && isJudged)
	res.Release(whole)

	r.NoteHandshake(a.Handshake)
	out.ServerTimings = serverTimings(res.Response)
	if pause := a.RetryAfter(); pause > 0 && !r.IsAtCanary() {
		r.Turn.NoteRetryAfter(from, time.Now().Add(pause))
	}
	if r.Transcript != nil && !t.options.NotesOwnAnswer {
		r.Transcript.Received(res.Proto+" "+report.StatusText(a.Status), a.Header, a.Body)
	}
	return a
}

func refusal(err error, redirected bool) error {
	if redirected && !errors.Is(err, guard.ErrQuarantined) {
		return report.Errorf(report.Redirect, "a redirect was not followed: %v", err)
	}
	return step.Refusal(err)
}

// readBody reports whether it has read the body to its end.
func (t *Template) readBody(r *step.Run, a *answer.Answer, res transport.Response, needed bool) (whole bool) {
	defer func() { _ = res.Body.Close() }()
	if res.Body == http.NoBody {
		return true
	}
	if needed && a.IsEventStream() && !t.options.SendsJSON {
		if isAwaited := r.AwaitedEvent(t.Step, a); isAwaited != nil {
			return a.ReadEvents(res.Response, isAwaited)
		}
	}
	if needed {
		return a.Read(res.Response)
	}
	limit := time.AfterFunc(min(unneededBodyWait, time.Until(r.Budget.Deadline)/4), res.Abort)
	if r.Transcript != nil {
		whole = a.Read(res.Response)
	} else {
		whole = a.Skim(res.Response)
	}
	if !limit.Stop() {
		a.Unusable = errBodyNotNeeded
		a.CutShort = false
		return false
	}
	return whole
}

// withDefaults returns a copy of the request's header, with what every request of the run carries.
func (t *Template) withDefaults(r *step.Run, req *guard.Request) http.Header {
	header := req.Header.Clone()
	delete(header, syntheticHeader)
	defaults := [...]guard.Pair{
		{Name: syntheticHeader, Value: "probe"},
		{Name: "User-Agent", Value: r.Journey.UserAgent},
		{Name: "Accept", Value: "*/*"},
		{Name: "Accept-Encoding", Value: "gzip"},
		{Name: "Traceparent", Value: r.TraceID.Traceparent(t.Step.Index)},
	}
	values := make([]string, len(defaults)) // one allocation for all
	for i, p := range defaults {
		if header[p.Name] == nil {
			values[i] = p.Value
			header[p.Name] = values[i : i+1 : i+1]
		}
	}
	if name := r.Journey.DeadlineHeader; name != "" {
		// The time left, never a timestamp: the two machines' clocks need not agree.
		left := max(time.Until(r.Budget.Deadline).Milliseconds(), 1)
		header[name] = []string{strconv.FormatInt(left, 10)}
	}
	if !t.leavesCookies {
		addCookies(r, req.URL, header)
	}
	return header
}
