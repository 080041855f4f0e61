package httpstep

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/probe/probe/checks/internal/answer"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/step"
)

// CompileStatus sets the statuses that the step accepts. Without any, it accepts every 2xx.
func (t *Template) CompileStatus(c *step.Compiler, at step.Path, statuses []int) {
	for i, status := range statuses {
		if status < 200 || status > 599 {
			c.Problemf(at.To("status", strconv.Itoa(i)), "%d is not a final HTTP status; use 200 to 599", status)
		}
	}
	t.status = slices.Clone(statuses)
}

// everyStatus is how many final statuses there are, from 200 to 599.
const everyStatus = 400

func (t *Template) acceptEveryStatus() {
	for i := range everyStatus {
		t.status = append(t.status, http.StatusOK+i)
	}
}

func (t *Template) accepts(status int) bool {
	if len(t.status) == 0 {
		return status/100 == 2
	}
	return slices.Contains(t.status, status)
}

// mayHaveWritten reports whether a server could answer a real write with this status.
func mayHaveWritten(status int) bool {
	return status/100 == 2 || status == http.StatusFound || status == http.StatusSeeOther
}

// NoteStatus records the HTTP status of a step, and whether it says that the server has too much to do.
func NoteStatus(out *report.Step, status int) {
	out.Status = status
	out.Overloaded = status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable
	out.Abandoned = status == http.StatusBadGateway || status == http.StatusGatewayTimeout
	out.Refused = status/100 == 4 || out.Overloaded || asksToRepeat(status)
}

func (t *Template) wrongStatus(r *step.Run, a *answer.Answer) error {
	message := fmt.Sprintf("status is %s, expected %s", report.StatusText(a.Status), describeStatuses(t.status))
	if isRedirect(a.Status) && t.Step.IsDryRun() {
		return report.Errorf(report.Status, "%s; a dry run follows no redirect", message)
	}
	return report.Errorf(report.Status, "%s", r.WithExcerpt(message+t.whyUnanswered(r, a), a))
}

// describeStatuses writes a whole class as 3xx.
func describeStatuses(statuses []int) string {
	var wanted []string
	for len(statuses) > 0 {
		first := statuses[0]
		isWholeClass := first%100 == 0 && len(statuses) >= 100 && statuses[99] == first+99
		if isWholeClass {
			wanted = append(wanted, fmt.Sprint(first/100, "xx"))
			statuses = statuses[100:]
		} else {
			wanted = append(wanted, strconv.Itoa(first))
			statuses = statuses[1:]
		}
	}
	if last := len(wanted) - 1; last > 1 {
		wanted = []string{strings.Join(wanted[:last], ", "), wanted[last]}
	}
	return cmp.Or(strings.Join(wanted, " or "), "2xx")
}
