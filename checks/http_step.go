package checks

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
)

// httpStep is a compiled HTTP step.
type httpStep struct {
	index        int
	name, method string
	target       *target
	shownURL     string
	headers      []field
	json         *jsonValue
	form         []field
	raw          *template
	noRedirects  bool
	status       []int
	judgement

	permit   permit
	readOnly string
	marker   marker
	proof    *expression
	// endpoint identifies where a dry run goes; digest adds its marker and proof.
	endpoint, digest string
}

type field struct {
	name  string
	value *template
}

func (s *httpStep) run(ctx context.Context, r *run, out *StepResult) (*Failure, error) {
	req, err := s.request(r)
	if err != nil {
		return r.failedTo(s.name, err)
	}
	start := time.Now()
	a, err := r.fetch(ctx, req, out)
	out.Duration = time.Since(start)
	if err != nil {
		failure, err := r.failedTo(s.name, err)
		if failure != nil && failure.Class != ClassGuard {
			failure.Unconfirmed = s.permit == markedDryRun
		}
		return failure, err
	}
	a.duration = out.Duration
	r.scope.answer = a

	if s.permit == markedDryRun {
		if failure := s.checkProof(r, a, out); failure != nil {
			return failure, nil
		}
	}
	if !s.accepts(a.status) {
		return s.wrongStatus(r, a), nil
	}
	if a.cutShort {
		class, message := r.describeCut(a)
		return r.fail(s.name, class, message), nil
	}
	return s.judge(r, out), nil
}

// request fills in the step's templates.
func (s *httpStep) request(r *run) (request, error) {
	req := request{step: s, method: s.method, header: make(http.Header, len(s.headers)+4)}
	var err error
	if req.url, err = s.target.fill(&r.scope); err != nil {
		return req, err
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
			r.learnt.addField(f.name, value)
		}
	}
	for _, f := range s.form {
		value, err := f.value.fill(&r.scope)
		if err != nil {
			return req, err
		}
		req.form = append(req.form, pair{f.name, value})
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
	wanted := []string{"2xx"}
	if len(s.status) > 0 {
		wanted = wanted[:0]
		for _, status := range s.status {
			wanted = append(wanted, strconv.Itoa(status))
		}
	}
	message := fmt.Sprintf("status is %s, expected %s", statusText(a.status), strings.Join(wanted, " or "))
	if isRedirect(a.status) && s.permit == markedDryRun {
		return r.fail(s.name, ClassStatus, message+"; a dry run follows no redirect")
	}
	return r.fail(s.name, ClassStatus, withExcerpt(message, a.excerpt(r.secrets())))
}

// checkProof comes before every other check: only it can tell that a real write has happened.
func (s *httpStep) checkProof(r *run, a *answer, out *StepResult) *Failure {
	if !mayHaveWritten(a.status) {
		failure := s.wrongStatus(r, a)
		failure.Unconfirmed = true
		return failure
	}
	proven, err := s.proof.holds(&r.scope)
	if err != nil && a.cutShort && s.proof.readsBody() {
		class, message := r.describeCut(a)
		failure := r.fail(s.name, class, message)
		failure.Unconfirmed = true
		return failure
	}
	if proven {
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
		statusText(a.status), check.Expression, check.Seen))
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
