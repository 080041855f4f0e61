package checks

import (
	"context"
	"errors"
	"net/http"
	"net/http/cookiejar"
	"slices"
	"strconv"
	"time"
)

const (
	// syntheticHeader lets servers keep probe's traffic out of their business figures.
	syntheticHeader = "X-Synthetic"
	mostRedirects   = 10
	// A body that nothing reads gets this long, so that a stream does not fail a step that only asks for a status.
	unneededBodyWait = time.Second
)

var errBodyNotNeeded = errors.New("the body was still arriving")

func isRedirect(status int) bool {
	return slices.Contains([]int{301, 302, 303, 307, 308}, status)
}

// fetch sends a step's request and follows the redirects that the step may follow.
func (r *run) fetch(ctx context.Context, req request, out *StepResult) (*answer, error) {
	for {
		a, err := r.exchange(ctx, req, out)
		if err != nil || !req.step.follows(a.status, a.header) {
			return a, err
		}
		if out.Redirects == mostRedirects {
			return nil, failuref(ClassRedirect, "still redirected after %d redirects", mostRedirects)
		}
		if req, err = redirect(req, a); err != nil {
			return nil, err
		}
		out.Redirects++
	}
}

func (s *httpStep) follows(status int, header http.Header) bool {
	return isRedirect(status) && header.Get("Location") != "" && s.permit != markedDryRun && !s.noRedirects && !s.accepts(status)
}

// redirect returns the request that follows an answer.
func redirect(req request, a *answer) (request, error) {
	next, err := req.url.Parse(escapeIllegal(a.header.Get("Location")))
	if err != nil {
		return req, failuref(ClassRedirect, "status %d has a Location that is not a URL", a.status)
	}
	repeats := a.status == http.StatusTemporaryRedirect || a.status == http.StatusPermanentRedirect
	if repeats && !isSafeMethod(req.method) {
		return req, failuref(ClassRedirect, "status %d asks for the %s to be sent again, which probe never does; point url at %s",
			a.status, req.method, next.EscapedPath())
	}
	from, _ := originOf(req.url)
	to, _ := originOf(next) // the guard reports a bad one
	if from != to {
		req.header = http.Header{} // any of the step's headers could be a credential
	}
	if !repeats || from != to {
		req.json, req.form, req.raw = nil, nil, ""
		req.header.Del("Content-Type")
	}
	if !repeats && req.method != http.MethodHead {
		req.method = http.MethodGet
	}
	next.User, req.url = nil, next
	return req, nil
}

// exchange sends one request, through the guard, and reads its answer.
func (r *run) exchange(ctx context.Context, req request, out *StepResult) (*answer, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	req.header = r.withDefaults(req)
	waiting := ctx
	if req.step.permit == markedDryRun {
		// A dry run that has left must be judged, even during a shutdown.
		var cancel context.CancelFunc
		waiting, cancel = context.WithDeadline(context.WithoutCancel(ctx), r.deadline)
		defer cancel()
	}
	waiting, giveUp := context.WithCancelCause(waiting)
	defer giveUp(nil)
	admitted, to, err := r.guard.admit(waiting, req)
	if err != nil {
		return nil, refusal(err, out.Redirects > 0)
	}
	mayRepeat := isSafeMethod(req.method) && req.step.permit != markedDryRun && admitted.Body == nil
	way := r.routeFor(req.step, to)
	if way.to != to {
		admitted.Header.Set("X-Forwarded-Proto", to.scheme) // as the ingress would, or the pod may redirect to https
	}
	res, conn, err := way.roundTrip(ctx, admitted, mayRepeat, &out.Timings)
	if err != nil {
		return nil, err
	}

	a := &answer{status: res.StatusCode, header: res.Header}
	out.Status = a.status
	step := req.step
	if needed := step.needsBody && (step.accepts(a.status) || step.permit == markedDryRun && mayHaveWritten(a.status)); !needed {
		timer := time.AfterFunc(min(unneededBodyWait, time.Until(r.deadline)/4), func() { giveUp(errBodyNotNeeded) })
		defer timer.Stop()
	}
	a.read(res, r.journey.maxBody)
	if a.cutShort && errors.Is(context.Cause(waiting), errBodyNotNeeded) {
		a.unusable, a.cutShort = errBodyNotNeeded, false
	}
	_ = res.Body.Close()
	if a.unusable == nil {
		way.conns.put(conn)
	} else {
		_ = conn.Close()
	}
	r.keepCookies(res)
	out.ServerTimings = serverTimings(res)
	if pause := a.retryAfter(); pause > 0 {
		r.ledger.pause(to, time.Now().Add(pause))
	}
	return a, nil
}

// roundTrip gives a request that must not be repeated a new connection, which cannot have gone stale. Any other
// tries an idle connection first.
func (r route) roundTrip(ctx context.Context, req *http.Request, mayRepeat bool, timings *Timings) (*http.Response, connection, error) {
	send := func(conn connection) (*http.Response, error) {
		start := time.Now()
		res, err := conn.RoundTrip(req)
		timings.FirstByte += time.Since(start)
		if err != nil {
			_ = conn.Close()
		}
		return res, err
	}
	if mayRepeat {
		if conn, ok := r.conns.take(r.to); ok {
			if res, err := send(conn); err == nil || ctx.Err() != nil {
				return res, conn, err
			}
		}
	}
	client, err := r.dialer.dial(ctx, r.to, timings)
	if err != nil {
		return nil, connection{}, err
	}
	conn := connection{client, r.to, time.Now()}
	res, err := send(conn)
	return res, conn, err
}

func (r *run) withDefaults(req request) http.Header {
	header := req.header.Clone()
	header[syntheticHeader] = []string{"probe"}
	for _, p := range []pair{
		{"User-Agent", r.journey.userAgent}, {"Accept", "*/*"}, {"Accept-Encoding", "gzip"}, {"Traceparent", r.traceID.traceparent(req.step.index)},
	} {
		if header[p.name] == nil {
			header[p.name] = []string{p.value}
		}
	}
	if name := r.journey.deadlineHeader; name != "" {
		// The time left, never a timestamp: the two machines' clocks need not agree.
		header[name] = []string{strconv.FormatInt(max(time.Until(r.deadline).Milliseconds(), 1), 10)}
	}
	if r.jar != nil {
		carrier := http.Request{Header: header}
		for _, cookie := range r.jar.Cookies(req.url) {
			carrier.AddCookie(cookie)
		}
	}
	return header
}

func (r *run) keepCookies(res *http.Response) {
	if len(res.Header["Set-Cookie"]) == 0 {
		return
	}
	if r.jar == nil {
		r.jar, _ = cookiejar.New(nil) // never fails
	}
	const shortestSessionID = 8 // shorter cookies are settings, such as lang=en-GB
	cookies := res.Cookies()
	r.jar.SetCookies(res.Request.URL, cookies)
	for _, cookie := range cookies {
		if len(cookie.Value) >= shortestSessionID {
			r.learnt.add(cookie.Value, hidden)
		}
	}
}
