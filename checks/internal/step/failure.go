package step

import (
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/probe/probe/checks/internal/answer"
	"github.com/probe/probe/checks/internal/expr"
	"github.com/probe/probe/checks/internal/guard"
	"github.com/probe/probe/checks/internal/ledger"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/transport"
	"github.com/probe/probe/internal/host"
)

// Fail returns a failure whose message is one line and holds no secrets.
func (r *Run) Fail(class report.Class, message string) *report.Failure {
	return &report.Failure{Class: class, Message: r.QuotedSecrets().Quote(message, report.LongestMessage)}
}

// failureOf turns the error of a step into a failure, or passes it on if the service is not at fault.
func (r *Run) failureOf(err error) (*report.Failure, error) {
	if errors.Is(err, guard.ErrQuarantined) || errors.Is(err, transport.ErrPingForbidden) || host.IsLack(err) ||
		errors.Is(err, report.ErrBrowser) || errors.Is(err, ledger.ErrHeld) {
		return nil, err
	}
	if unfilled, ok := errors.AsType[*expr.TemplateError](err); ok {
		seen := unfilled.Expr.Seen(&r.Scope, r.QuotedSecrets(), unfilled.Cause)
		return r.Fail(report.Template, "{{ "+unfilled.Expr.Shown+" }} failed: "+seen), nil
	}
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		err = quoting.Err // without the URL, whose query may hold a secret
	}
	return r.Fail(r.Describe(err)), nil
}

// Describe puts a network error into an operator's words.
func (r *Run) Describe(err error) (report.Class, string) {
	r.Budget.NoteLack(err)
	if settled, ok := errors.AsType[*report.Error](err); ok {
		return settled.Class, settled.Message
	}
	if dial, ok := errors.AsType[*transport.DialError](err); ok {
		return dial.Class, r.Journey.Dialer.Describe(dial, r.Within)
	}
	if report.IsTimeout(err) {
		return report.Timeout, fmt.Sprintf("no answer within the journey's timeout of %s", r.Journey.Timeout)
	}
	return transport.DescribeBreak(err)
}

// Within names the limit that ran out: that of a phase, or the journey's.
func (r *Run) Within(limit time.Duration) string {
	if time.Now().Before(r.Budget.Deadline) {
		return "within " + limit.String()
	}
	return "within the journey's timeout of " + r.Journey.Timeout.String()
}

// CutShort returns the error for an answer whose body stopped arriving.
func (r *Run) CutShort(a *answer.Answer) error {
	r.Budget.NoteLack(a.Unusable)
	if report.IsTimeout(a.Unusable) && a.IsEventStream() {
		message := fmt.Sprintf("status %d, but no event settled the step, and the stream did not end within the journey's timeout of %s",
			a.Status, r.Journey.Timeout)
		return report.Errorf(report.Timeout, "%s", r.WithExcerpt(message, a))
	}
	if report.IsTimeout(a.Unusable) {
		return report.Errorf(report.Timeout,
			"status %d, but the body was not complete within the journey's timeout of %s", a.Status, r.Journey.Timeout)
	}
	return report.Errorf(report.Connection, "status %d, but the body was cut short: %s", a.Status, report.RootCause(a.Unusable))
}

// WithExcerpt adds the start of the answer's body to a message.
func (r *Run) WithExcerpt(message string, a *answer.Answer) string {
	return report.WithExcerpt(message, a.Excerpt(r.QuotedSecrets()))
}
