package checks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/textproto"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
)

// httpStep is an HTTP request: a step of its own, or what carries another protocol.
type httpStep struct {
	*step
	target      *target
	headers     []field
	auth        authorizer
	json        *jsonValue
	form        []field
	parts       []textproto.MIMEHeader // one for each field, if the form is multipart
	raw         *template
	status      []int
	marker      marker
	noRedirects bool

	isGRPC, isWebSocket bool
}

type field struct {
	name  string
	value *template
}

func (s *httpStep) httpMethod() string {
	switch {
	case s.isGRPC:
		return http.MethodPost
	case s.isWebSocket:
		return http.MethodGet
	}
	return s.method
}

func (s *httpStep) preview(ctx context.Context, r *run) error {
	req, err := s.request(ctx, r)
	if err != nil {
		return err
	}
	return r.previewRequest(ctx, req)
}

func (s *httpStep) send(ctx context.Context, r *run, out *StepResult) (*Failure, error) {
	req, err := s.request(ctx, r)
	if err != nil {
		return r.failedTo(s.name, err)
	}
	start := time.Now()
	a, err := r.fetch(ctx, req, out)
	if err != nil {
		return r.unanswered(s.step, err, start, out)
	}
	r.answered(a, start, out)

	if s.permit == markedDryRun && mayHaveWritten(a.status) {
		if failure := s.checkProof(r, statusText(a.status), out); failure != nil {
			return failure, nil
		}
	}
	if !s.accepts(a.status) {
		if a.status == http.StatusUnauthorized {
			s.rejectToken(r)
		}
		failure := s.wrongStatus(r, a)
		failure.Unconfirmed = s.permit == markedDryRun && !mayHaveWritten(a.status)
		return failure, nil
	}
	if a.cutShort {
		class, message := r.describeCut(a)
		return r.fail(s.name, class, message), nil
	}
	return nil, nil
}

func (s *httpStep) rejectToken(r *run) {
	if source, ok := s.auth.(*tokenSource); ok {
		source.reject(r.tokens[source])
	}
}

// request fills in the step's templates, and gets a token if it needs one.
func (s *httpStep) request(ctx context.Context, r *run) (request, error) {
	req := request{step: s, method: s.httpMethod(), header: make(http.Header, len(s.headers)+4)}
	var err error
	if req.url, err = s.target.fill(&r.scope); err != nil {
		return req, err
	}
	if s.auth != nil {
		value, err := s.auth.authorization(ctx, r)
		if err != nil {
			return req, err
		}
		if r.scope.learnt.addField("Authorization", value); !httpguts.ValidHeaderFieldValue(value) {
			return req, failuref(ClassTemplate, "the credentials hold a line break or another control character")
		}
		req.header.Set("Authorization", value)
	}
	for _, f := range s.headers {
		value, err := f.value.fill(&r.scope)
		if err != nil {
			return req, err
		}
		// A secret read from a file or a YAML block often ends in a line break.
		if value = strings.TrimSpace(value); !httpguts.ValidHeaderFieldValue(value) {
			return req, failuref(ClassTemplate, "the value for header %s holds a line break or another control character", f.name)
		}
		req.header[f.name] = append(req.header[f.name], value)
		if slices.ContainsFunc(f.value.parts, func(p part) bool { return p.expr != nil }) {
			r.scope.learnt.addField(f.name, value)
		}
	}
	for _, f := range s.form {
		value, err := f.value.fill(&r.scope)
		if err != nil {
			return req, err
		}
		req.form = append(req.form, pair{f.name, value})
		if s.parts != nil { // elsewhere, a name shows beside its value, which is enough to hide it
			r.scope.learnt.addField(f.name, value)
		}
	}
	if s.json != nil {
		filled, err := s.json.fill(&r.scope)
		req.json = &filled
		return req, err
	}
	if s.raw != nil {
		req.raw, err = s.raw.fill(&r.scope)
	}
	return req, err
}

func (s *httpStep) accepts(status int) bool {
	if len(s.status) == 0 {
		return status/100 == 2
	}
	return slices.Contains(s.status, status)
}

func (s *httpStep) wrongStatus(r *run, a *answer) *Failure {
	message := fmt.Sprintf("status is %s, expected %s", statusText(a.status), describeStatuses(s.status))
	if isRedirect(a.status) && s.permit == markedDryRun {
		return r.fail(s.name, ClassStatus, message+"; a dry run follows no redirect")
	}
	return r.fail(s.name, ClassStatus, withExcerpt(message, a.excerpt(r.secrets())))
}

// describeStatuses writes a whole class as 3xx.
func describeStatuses(statuses []int) string {
	var wanted []string
	for len(statuses) > 0 {
		if first := statuses[0]; first%100 == 0 && len(statuses) >= 100 && statuses[99] == first+99 {
			wanted, statuses = append(wanted, fmt.Sprint(first/100, "xx")), statuses[100:]
		} else {
			wanted, statuses = append(wanted, strconv.Itoa(first)), statuses[1:]
		}
	}
	return cmp.Or(strings.Join(wanted, " or "), "2xx")
}

// checkProof comes before every other check of a status that a real write could have: only it can tell that one
// has happened.
func (s *step) checkProof(r *run, status string, out *StepResult) *Failure {
	a := r.scope.answer
	proven, err := s.proof.holds(&r.scope)
	if err != nil && a.cutShort && s.proof.readsBody() {
		class, message := r.describeCut(a)
		failure := r.fail(s.name, class, message)
		failure.Unconfirmed = true
		return failure
	}
	if proven {
		r.guard.unproven = nil
		r.ledger.prove(s)
		if !r.trace {
			return nil
		}
	}
	r.learnCaptures(s.captures)
	check, _ := r.check(s.proof)
	check.Proof = true
	if out.Checks = append(out.Checks, check); proven {
		return nil
	}
	failure := r.fail(s.name, ClassProof, fmt.Sprintf("the server answered %s without proof of a dry run, so this may have been a real write: %s failed: %s",
		status, check.Expression, check.Seen))
	r.ledger.quarantine(r.journey, s, failure.Message)
	return failure
}

// refusal keeps a quarantine recognisable and gives any other refusal its class.
func refusal(err error, redirected bool) error {
	switch {
	case errors.Is(err, ErrQuarantined):
		return err
	case redirected:
		return failuref(ClassRedirect, "a redirect was not followed: %v", err)
	}
	return failuref(ClassGuard, "the request was not sent: %v", err)
}
