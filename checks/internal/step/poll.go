package step

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/probe/probe/checks/internal/expr"
	"github.com/probe/probe/checks/internal/report"
)

type poll struct {
	until *expr.Expression
	every time.Duration
}

func (c *Compiler) compilePoll(at Path, s *Step, spec *Poll, compiled bool) {
	const shortestPause = 100 * time.Millisecond
	if spec == nil {
		return
	}
	s.poll = &poll{every: cmp.Or(spec.Every, time.Second)}
	switch {
	case compiled && s.Permit.IsForOneUse():
		c.Problemf(at, "a step that could write is sent once a run, so it cannot poll; poll a GET in the next step")
	case s.poll.every < shortestPause || s.poll.every >= c.Journey.Timeout:
		c.Problemf(at.To("every"), "poll's every (%s) must be at least %s and less than the journey's timeout (%s)",
			s.poll.every, shortestPause, c.Journey.Timeout)
	case spec.Until == "":
		c.Problemf(at, `poll has no until; add one, such as until: json.state == "done"`)
	default:
		s.poll.until = c.ConditionOn(s, at.To("until"), spec.Until)
	}
}

// wait says whether the step is to be sent again, once it is time to.
func (p *poll) wait(ctx context.Context, r *Run, out *report.Step, tries int) (again bool, failure *report.Failure) {
	if p.until.IsTrue(&r.Scope) {
		return false, nil
	}
	a := r.Scope.Answer
	pause := max(p.every, a.RetryAfter())
	pause += rand.N(pause / 10)
	// A try that the timeout cut off would hide what the last whole one saw.
	if pause+2*a.Latency < time.Until(r.Budget.Deadline) {
		r.ReleaseMemory()
		a.Discard()
		timer := time.NewTimer(pause)
		defer timer.Stop()
		select {
		case <-timer.C:
			out.Duration += pause
			out.Paused += pause
			return true, nil
		case <-ctx.Done():
		}
	}
	r.GaveUpPolling = true
	check, class := r.Check(p.until)
	out.Checks = append(out.Checks, check)
	return false, r.Fail(class, fmt.Sprintf("%s was still false at try %d, the last within the journey's timeout of %s: %s",
		check.Expression, tries, r.Journey.Timeout, check.Seen))
}
