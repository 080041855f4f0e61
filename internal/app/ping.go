package app

import (
	"errors"
	"fmt"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/app/evaluator"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/humanize"
)

func pingingJourneys(c *config.Config) (names []string) {
	for _, j := range c.Journeys {
		if j.Pings() {
			names = append(names, j.Name())
		}
	}
	return names
}

// checkPing asks the machine itself, so that neither the warning nor its end waits for a rare journey's next run.
func (m *Monitor) checkPing(found conditions, latest *evaluator.Snapshot) {
	const subject, shown = "ping", 3
	journeys := m.current.Load().pinging
	if len(journeys) == 0 {
		return
	}
	err := checks.MayPing()
	// A shortage of sockets hides the answer, which must not make the fault look mended.
	if errors.Is(err, checks.ErrPingForbidden) || err != nil && latest.IsOpen(alerting.Monitor, subject) {
		found[subject] = alerting.Condition{
			Severity: alerting.Warning,
			NoPing:   true,
			Title:    "probe: its host forbids ping, so it cannot check " + humanize.List(journeys, shown),
			Detail:   fmt.Sprintf("%v. Until then a journey with a ping step takes none of its steps, and counts against no service.", err),
		}
	}
}
