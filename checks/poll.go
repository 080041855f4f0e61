package checks

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"time"
)

// Poll repeats a step that cannot write until a condition holds, within the journey's timeout. Whatever would fail
// the step ends the polling too, so it is no retry.
type Poll struct {
	// Until is a CEL condition on the step's answer.
	Until Text
	// Every is the pause between tries. The default is 1 s, and the least 100 ms.
	Every time.Duration
}

type poll struct {
	until *expression
	every time.Duration
}

func (c *compiler) compilePoll(at path, s *step, spec *Poll, compiled bool) {
	const shortestPause = 100 * time.Millisecond
	if spec == nil {
		return
	}
	s.poll = &poll{every: cmp.Or(spec.Every, time.Second)}
	switch {
	case compiled && (s.permit == declaredReadOnly || s.permit == markedDryRun):
		c.problemf(at, "a step with read_only or dry_run is sent once a run, so it cannot poll; poll a GET in the next step")
	case s.poll.every < shortestPause || s.poll.every >= c.journey.timeout:
		c.problemf(at.to("every"), "poll's every (%s) must be at least %s and less than the journey's timeout (%s)", s.poll.every, shortestPause, c.journey.timeout)
	case spec.Until == "":
		c.problemf(at, `poll has no until; add one, such as until: json.state == "done"`)
	default:
		s.poll.until = c.conditionOn(s, at.to("until"), spec.Until)
	}
}

// wait says whether the step is to be sent again, once it is time to.
func (p *poll) wait(ctx context.Context, r *run, out *StepResult, tries int) (again bool, failure *Failure) {
	if p.until.isTrue(&r.scope) {
		return false, nil
	}
	a := r.scope.answer
	pause := max(p.every, a.retryAfter())
	pause += rand.N(pause / 10)
	// A try that the timeout cut off would hide what the last whole one saw.
	if pause+2*a.latency() < time.Until(r.deadline) {
		r.rest()
		a.discard()
		timer := time.NewTimer(pause)
		defer timer.Stop()
		select {
		case <-timer.C:
			out.Duration += pause
			return true, nil
		case <-ctx.Done():
		}
	}
	r.gaveUpPolling = true
	check, class := r.check(p.until)
	out.Checks = append(out.Checks, check)
	return false, r.fail(out.Name, class, fmt.Sprintf("%s was still false at try %d, the last within the journey's timeout of %s: %s",
		check.Expression, tries, r.journey.timeout, check.Seen))
}
