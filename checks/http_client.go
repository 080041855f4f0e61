package checks

import (
	"context"
	"errors"
	"net/http"
	"net/http/cookiejar"
	"slices"
	"strconv"
	"strings"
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
	for out.Redirects = 0; ; {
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
	const everyStatus = 400 // a step that takes them all has not asked for the redirect itself
	listed := s.accepts(status) && len(s.status) < everyStatus
	return isRedirect(status) && header.Get("Location") != "" && s.permit != markedDryRun && !s.noRedirects && !listed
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

// admit completes a request, passes it through the guard, and finds its way.
func (r *run) admit(ctx context.Context, req request) (admitted, route, error) {
	req.header = r.withDefaults(req)
	passed, to, err := r.guard.admit(ctx, req)
	if err != nil {
		return passed, route{}, err
	}
	way := r.routeFor(req.step, to)
	if way.to != to {
		passed.Header.Set("X-Forwarded-Proto", to.scheme) // as the ingress would, or the pod may redirect to https
	}
	if r.transcript != nil {
		if address := way.dialer.addressOf(to.address); address != to.address {
			r.remark(to.address + " is reached at " + address + ".")
		}
		r.noteSent(req.method+" "+passed.URL.String(), passed.Header, passed.readable)
	}
	return passed, way, nil
}

func (r *run) previewRequest(ctx context.Context, req request) error {
	if req.step.target.link { // there is no URL yet for the guard to judge
		r.noteSent(req.method+" "+req.step.shownURL, r.withDefaults(req), nil)
		return nil
	}
	_, _, err := r.admit(ctx, req)
	return err
}

// exchange sends one request, through the guard, and reads its answer.
func (r *run) exchange(ctx context.Context, req request, out *StepResult) (*answer, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	step, waiting := req.step, ctx
	if step.permit == markedDryRun {
		r.proofClock = r.awaitProof(ctx)
		waiting = r.proofClock
		defer func() {
			r.proofClock.stop()
			r.proofClock = nil
		}()
	}
	passed, way, err := r.admit(waiting, req)
	if err != nil {
		return nil, refusal(err, out.Redirects > 0)
	}
	r.leaveFor(step.step)
	res, conn, err := way.roundTrip(ctx, passed, req.isRead(), &out.Timings) //nolint:bodyclose // readFrom closes it
	if err != nil {
		return nil, err
	}

	a := &answer{run: r, isOfDryRun: step.permit == markedDryRun, status: res.StatusCode, header: res.Header, security: conn.security}
	out.Status = a.status
	before := r.ownTime()
	needed := step.needsBody && (step.accepts(a.status) || a.isOfDryRun && mayHaveWritten(a.status))
	whole := a.readFrom(conn, res, needed)
	r.excuseSince(before, a, out)
	if whole {
		way.conns.put(conn)
	} else {
		conn.close()
	}
	r.keepCookies(res)
	r.noteCertificate(a.security)
	out.ServerTimings = serverTimings(res)
	if pause := a.retryAfter(); pause > 0 {
		r.ledger.pause(origin{strings.ToLower(req.url.Scheme), way.to.address}, time.Now().Add(pause))
	}
	if r.transcript != nil && !step.isGRPC {
		r.noteAnswer(res.Proto+" "+statusText(a.status), a)
	}
	return a, nil
}

// readFrom reports whether it has read the body to its end.
func (a *answer) readFrom(conn *connection, res *http.Response, needed bool) (whole bool) {
	defer func() { _ = res.Body.Close() }()
	if res.Body == http.NoBody {
		return true
	}
	if needed {
		return a.read(res)
	}
	patience := time.AfterFunc(min(unneededBodyWait, time.Until(a.run.deadline)/4), conn.close)
	if a.run.transcript != nil {
		whole = a.read(res)
	} else {
		whole = a.skim(res)
	}
	if !patience.Stop() {
		a.unusable, a.cutShort = errBodyNotNeeded, false
		return false
	}
	return whole
}

// roundTrip gives a request that must not be repeated a new connection, which cannot have gone stale. Any other
// tries an idle connection first.
func (w route) roundTrip(ctx context.Context, req admitted, mayRepeat bool, timings *Timings) (*http.Response, *connection, error) {
	send := func(conn *connection) (*http.Response, error) {
		start := time.Now()
		res, err := conn.roundTrip(req.fresh())
		timings.FirstByte += time.Since(start)
		if err != nil {
			conn.close()
		}
		return res, err
	}
	if mayRepeat {
		if conn := w.conns.take(w.connectionKey); conn != nil {
			res, err := send(conn)
			if err != nil {
				w.conns.discard(w.connectionKey)
			}
			if err == nil || ctx.Err() != nil {
				return res, conn, err
			}
		}
	}
	conn, err := w.connectHTTP(ctx, timings)
	if err != nil {
		return nil, nil, err
	}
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
		r.scope.cookies = map[string]string{}
	}
	const shortestSessionID = 8 // shorter cookies are settings, such as lang=en-GB
	cookies := res.Cookies()
	r.jar.SetCookies(res.Request.URL, cookies)
	for _, cookie := range cookies {
		if r.scope.cookies[cookie.Name] = cookie.Value; cookie.MaxAge < 0 || !cookie.Expires.IsZero() && cookie.Expires.Before(time.Now()) {
			delete(r.scope.cookies, cookie.Name)
		}
		if len(cookie.Value) >= shortestSessionID {
			r.scope.learnt.add(cookie.Value, hidden)
		}
	}
}
