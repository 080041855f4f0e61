package audit

import (
	"cmp"
	"fmt"
	"time"

	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/humanize"
)

func dependencyOutlastsCaller(s *subject) []Finding {
	var findings []Finding
	for _, d := range s.DependencyTimeouts {
		if s.Deadline > 0 && d.Timeout >= s.Deadline {
			findings = append(findings, Finding{
				Code: "timeout_outlasts_deadline", Service: s.Name,
				Reason: fmt.Sprintf("It waits %s for %s, but its own callers give up after %s. "+
					"When %[2]s is slow, threads stay blocked for customers who have left.",
					humanize.Duration(d.Timeout), d.Name, humanize.Duration(s.Deadline)),
				Fix: fmt.Sprintf("cut that timeout to about 1.5 times the p99 of %s, well under %s, and put a bulkhead around the call",
					d.Name, humanize.Duration(s.Deadline)),
			})
		}
	}
	return findings
}

func timeoutHidesDeadline(s *subject, j config.Journey) (Finding, bool) {
	return Finding{
		Code: "timeout_hides_deadline",
		Reason: fmt.Sprintf("Its timeout of %s ends a run before the ingress's deadline of %s, "+
			"so probe never sees the answer that customers get.",
			humanize.Duration(j.Timeout), humanize.Duration(s.Deadline)),
		Fix: fmt.Sprintf("set timeout: %s", s.Deadline+time.Second),
	}, j.Timeout <= s.Deadline
}

func slowNearTimeout(_ *subject, j config.Journey) (Finding, bool) {
	return Finding{
		Code: "slow_near_timeout",
		Reason: fmt.Sprintf("slow (%s) is so close to timeout (%s) that runs will fail before any is reported slow.",
			humanize.Duration(j.Slow), humanize.Duration(j.Timeout)),
		Fix: fmt.Sprintf("set slow: %s or less", j.Timeout/2),
	}, j.Slow*5 >= j.Timeout*4
}

// timeoutFarFromLatency suggests at least a second, because a lost packet can take that long. It also suggests more than
// the deadline, or timeoutHidesDeadline would object.
func timeoutFarFromLatency(s *subject, j config.Journey) (Finding, bool) {
	p99, known := s.p99[j.Name()]
	ideal := max(p99*3/2, time.Second).Round(100 * time.Millisecond)
	if s.Deadline > 0 {
		ideal = max(ideal, s.Deadline+time.Second)
	}
	f := Finding{Code: "timeout_far_from_latency", Fix: fmt.Sprintf("set timeout: %s", ideal)}
	figures := fmt.Sprintf("Its timeout is %s, and 99%% of its passing runs take %s or less. ",
		humanize.Duration(j.Timeout), humanize.Duration(p99))
	if j.Timeout < p99*6/5 {
		f.Reason = figures + "Ordinary slowness will count as failure."
		return f, known
	}
	f.Reason = figures + "A hang takes that much longer to be noticed."
	return f, known && j.Timeout > 3*ideal
}

// alertsLate assumes the worst case: an outage begins just after a run, and each run fails only at the deadline, if any.
func alertsLate(s *subject, j config.Journey) (Finding, bool) {
	const runsToOpen = 3
	interval := j.Schedule.Interval()
	between := interval
	if j.Rule.Confirm {
		between = min(interval, max(2*time.Second, interval/5), 10*time.Second)
	}
	failingRun := min(s.Deadline, j.Timeout)
	worst := interval + j.Jitter + time.Duration(cmp.Or(j.Rule.Consecutive, runsToOpen)-1)*max(between, failingRun) + failingRun
	return Finding{
		Code:   "alerts_late",
		Reason: fmt.Sprintf("Running %s, it can take %s to alert on a total outage.", j.Schedule, humanize.Duration(worst)),
		Fix:    "set every: 30s or less, with the default alert rule, if this journey should page within a minute",
	}, worst > time.Minute
}
