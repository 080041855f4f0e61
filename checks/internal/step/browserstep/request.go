package browserstep

import (
	"cmp"
	"context"
	"encoding/json"
	"mime"
	"net/http"
	"net/url"
	"strings"

	"github.com/probe/probe/checks/internal/answer"
	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/jsondoc"
	"github.com/probe/probe/checks/internal/pageproxy"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/checks/internal/step/graphqlstep"
	"github.com/probe/probe/checks/internal/step/httpstep"
)

// Request is the kind of a request that a page may make. It is compiled after its browser step, and all else about it
// is in its own spec.
type Request struct {
	Operation string
	Form      []guard.Pair
	Stop      bool
}

// declared is a compiled Request.
type declared struct {
	pageproxy.Declaration
	template *httpstep.Template
	// isAwaited says that the browser step fails if the page never makes it.
	isAwaited bool
}

// formStatuses is 2xx, and the redirects that a browser follows after a form has been posted.
func formStatuses() (statuses []int) {
	for status := http.StatusOK; status < http.StatusMultipleChoices; status++ {
		statuses = append(statuses, status)
	}
	return append(statuses, http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther)
}

// Compile implements [step.Kind].
func (k Request) Compile(c *step.Compiler, at step.Path, s *step.Step, spec step.Spec) step.Sender {
	c.RefuseOtherKeys(at, "a page's request", spec, "method", "url", "read_only", "dry_run", "undone_by", "status")
	spec.Method = httpstep.MethodOf(cmp.Or(spec.Method, http.MethodPost))
	d := &declared{Declaration: pageproxy.Declaration{Method: spec.Method, Operation: k.Operation, Form: k.Form, Stop: k.Stop}}
	d.ReadOnly = spec.ReadOnly != ""
	d.DryRun = spec.DryRun != nil
	d.isAwaited = !d.ReadOnly || len(spec.Expect)+len(spec.Capture) > 0
	if spec.URL.HasTemplate() {
		c.Problemf(at.To("url"), "the url of a page's request cannot hold a template; write * for a part of the path that varies")
		spec.URL = "https://shop.example.com/"
	}
	for _, field := range k.Form {
		if strings.Contains(field.Value, "{{") {
			c.Problemf(at.To("form", field.Name), "a field of a page's request cannot hold a template; write * for a value that varies")
		}
	}
	switch {
	case spec.Method == pageproxy.WebSocket:
		d.compileSocket(c, at, s, spec)
	case k.Stop:
		d.compileStop(c, at, s, spec)
	default:
		d.compileSent(c, at, s, spec)
	}
	if u := d.template.URL; u != nil {
		escaped, _, _ := strings.Cut(u.FixedRest(), "?")
		path, _ := url.PathUnescape(escaped) // the template has escaped it
		d.Origin = u.Origin
		d.SetTarget(path, guard.QueryPairs(u.FixedQuery()))
	}
	page := latestIn(c.Journey)
	page.requests = append(page.requests, d)
	s.Within = page.page.Step
	return d
}

func (d *declared) compileSocket(c *step.Compiler, at step.Path, s *step.Step, spec step.Spec) {
	s.Method = pageproxy.WebSocket
	if d.Stop || d.Operation != "" || spec.UndoneBy != "" || spec.Status != nil || len(d.Form)+len(spec.Expect)+len(spec.Capture) > 0 {
		c.Problemf(at, "a WebSocket takes only url and read_only, since probe cannot judge its messages")
	}
	d.template = httpstep.NewTemplate(s, httpstep.Options{Method: http.MethodGet, RewriteURL: func(address string) string {
		return strings.NewReplacer("ws://", "http://", "wss://", "https://").Replace(address)
	}})
	d.template.CompileURL(c, at, spec.URL, nil)
	c.PermitMessages(at, at.To("method"), s, spec, true)
}

// compileStop grants nothing, so the guard would refuse the request.
func (d *declared) compileStop(c *step.Compiler, at step.Path, s *step.Step, spec step.Spec) {
	s.Method = spec.Method
	s.NeedsBody = true
	if d.ReadOnly || spec.DryRun != nil || spec.UndoneBy != "" || spec.Status != nil {
		c.Problemf(at.To("stop"), "a request that is stopped is never sent, so it has no read_only, dry_run, undone_by or status; keep one")
	}
	if !httpstep.IsMethod(s.Method) {
		c.Problemf(at.To("method"), "unknown method %q; use one such as POST", s.Method)
	}
	s.IsStopped = true
	d.template = httpstep.NewTemplate(s, httpstep.Options{})
	d.template.CompileURL(c, at, spec.URL, nil)
}

// compileSent applies the rules of plain HTTP.
func (d *declared) compileSent(c *step.Compiler, at step.Path, s *step.Step, spec step.Spec) {
	isDeclared := spec.DryRun != nil || spec.UndoneBy != "" || d.ReadOnly
	switch {
	case guard.IsSafeMethod(spec.Method) && spec.DryRun == nil && spec.UndoneBy == "":
		c.Problemf(at, "a page's %s needs no declaration; remove it, or add stop, dry_run or undone_by if it writes", spec.Method)
	case !isDeclared:
		c.Problemf(at, "say what becomes of this request: stop: true never sends it; read_only, dry_run and undone_by are as for any step")
		spec.Method = http.MethodGet // one error will do
	}
	if spec.Status == nil && spec.DryRun == nil {
		spec.Status = formStatuses()
	}
	headers, auth := c.Headers, c.Auth
	c.Headers, c.Auth = nil, nil // the proxy adds those of the browser step, where they belong
	d.template, _ = httpstep.Kind{}.Compile(c, at, s, spec).(*httpstep.Template)
	c.Headers, c.Auth = headers, auth
	d.template.LeaveCookies()
	s.NeedsBody = true // for the page
}

// Send implements [step.Sender]. It sends what the page has asked for, and leaves any redirect to the page.
func (d *declared) Send(ctx context.Context, r *step.Run, out *report.Step) (step.Reply, error) {
	claim := sessionOf(r).visit.claim
	req := claim.Request
	httpstep.LearnSecretsIn(r, req.URL)
	r.Scope.Secrets.AddField("Authorization", req.Header.Get("Authorization"))
	if d.Stop {
		return step.Reply{Answer: stopped(r, d.template.Step, claim)}, nil
	}
	r.StartTimer()
	a, err := d.template.Exchange(ctx, r, new(withReadableBody(req, d.template.Step.Permit.Marker)), out)
	if err != nil {
		return step.Reply{}, err
	}
	sessionOf(r).visit.answer = a
	return d.template.ReplyOf(a), nil
}

// stopped gives the request itself in an answer's place, to be judged.
func stopped(r *step.Run, s *step.Step, claim *pageproxy.Claim) *answer.Answer {
	a := r.NewAnswer(s)
	a.URL = claim.Request.URL
	a.Header = claim.PageHeader.Clone()
	a.Header.Del("Cookie")
	a.Header.Del("Authorization")
	a.Body = []byte(claim.Request.Raw)
	// The body is not shown, since it may hold a card's number under any name.
	r.Transcript.Remark(s.Method + " " + a.URL.String() + " was stopped, and not sent.")
	return a
}

// withReadableBody parses the body if the guard must put a marker into it, or see that it does not contradict one.
// Any other body is sent byte for byte.
func withReadableBody(req guard.Request, marker guard.Marker) guard.Request {
	mediaType, _, _ := mime.ParseMediaType(req.Header.Get("Content-Type"))
	readsJSON := marker.JSON != nil || len(marker.Query) > 0
	switch {
	case readsJSON && strings.HasSuffix(mediaType, "json") && json.Valid([]byte(req.Raw)):
		document, _ := jsondoc.Parse(req.Raw, func(_ []string, text string) jsondoc.Value { return jsondoc.String(text) })
		req.JSON, req.Raw = &document, ""
	case marker.JSON != nil:
		req.Raw = cmp.Or(req.Raw, " ") // so that the guard refuses it: the server would not look for JSON
	case len(marker.Form) > 0 && mediaType == "application/x-www-form-urlencoded":
		req.Form, req.Raw = guard.QueryPairs(req.Raw), ""
	case len(marker.Form) > 0:
		req.Raw = cmp.Or(req.Raw, " ")
	}
	return req
}

// CheckReply implements [step.Sender].
func (d *declared) CheckReply(r *step.Run, a *answer.Answer) error {
	if d.Stop {
		return nil
	}
	if a.Status == http.StatusTemporaryRedirect || a.Status == http.StatusPermanentRedirect {
		return report.Errorf(report.Redirect, "status %d asks for the %s to be sent again, which probe never does", a.Status, d.Method)
	}
	check := d.template.CheckReply
	if d.Operation != "" && !sessionOf(r).visit.claim.IsBatch {
		check = func(r *step.Run, a *answer.Answer) error { return graphqlstep.CheckAnswer(d.template, r, a) }
	}
	if err := check(r, a); err != nil {
		return err
	}
	if a.Unusable != nil {
		return report.Errorf(report.Body, "%v", a.Unusable)
	}
	return nil
}

// answerPage gives the page an answer that has passed. Its body has been decoded.
func (d *declared) answerPage(claim *pageproxy.Claim, a *answer.Answer) {
	if d.template.Step.IsDryRun() && a.Status/100 == 3 {
		claim.Answer(http.StatusNoContent, nil, nil) // a dry run follows no redirect
		return
	}
	header := a.Header.Clone()
	header.Del("Content-Encoding")
	header.Del("Content-Length")
	mediaType, parameters, _ := mime.ParseMediaType(header.Get("Content-Type"))
	if parameters["charset"] != "" || mediaType == "text/html" {
		header.Set("Content-Type", mediaType+"; charset=utf-8")
	}
	claim.Answer(a.Status, header, a.Body)
}

// Preview implements [step.Sender].
func (d *declared) Preview(_ context.Context, r *step.Run) error {
	marker := d.template.Step.Permit.Marker
	if d.Operation != "" {
		r.Transcript.Remark("Only for the GraphQL operation " + d.Operation + ".")
	}
	for _, field := range d.Form {
		r.Transcript.Remark("Only with the field " + field.Name + "=" + field.Value + ".")
	}
	switch {
	case d.Stop:
		r.Transcript.Remark("Awaited and judged, but never sent.")
	case d.Method == pageproxy.WebSocket:
		r.Transcript.Remark("The page may send messages here.")
	default:
		r.Transcript.Remark("Sent as the page writes it, at most once.")
	}
	for _, marks := range []struct {
		place string
		pairs []guard.Pair
	}{{"header", marker.Header}, {"query", marker.Query}, {"form", marker.Form}} {
		for _, p := range marks.pairs {
			r.Transcript.Remark("probe adds to its " + marks.place + ": " + p.Name + "=" + p.Value)
		}
	}
	if marker.JSON != nil {
		r.Transcript.Remark("probe adds to its body: " + string(marker.JSON.AppendTo(nil)))
	}
	return nil
}

func (d *declared) String() string {
	return strings.TrimSpace(d.Method + " " + d.template.Step.ShownURL + " " + d.Operation)
}
