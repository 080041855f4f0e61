package dashboard

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/totals"
	"github.com/probe/probe/web/internal/query"
)

// figures are the numbers above a service's chart.
type figures struct {
	totals.Totals
	// Over ends a label, as in "Uptime over 6h". It does not name a range that the figure does not cover.
	Over, CountsOver, LatencyOver string
	Uptime                        string
	// When is the range that was asked for, and LeftOutText says what they leave out.
	When, LeftOutText string
	Incidents         int
	IncidentsDetail   string
}

func newFigures(series query.Series) figures {
	total := series.Total
	over := func(covered totals.Range) string {
		switch {
		case !covered.Equal(total.Asked) && !covered.From.IsZero():
			return "for " + describeRange(covered, series.Zone)
		case series.Name != "":
			return "over " + series.Name
		}
		return "in this range"
	}
	f := figures{
		Totals:      total,
		Over:        over(total.Asked),
		CountsOver:  over(upToAsked(total.Covered, total.Asked)),
		LatencyOver: over(upToAsked(total.Measures.Covered, total.Asked)),
		When:        describeRange(total.Asked, series.Zone),
		LeftOutText: describeLeftOut(total.LeftOut),
		Incidents:   len(series.Incidents),
	}
	if share, ok := total.Uptime(); ok {
		f.Uptime = humanize.Uptime(share)
	}
	return f
}

// describeUncounted names the incidents that a report does not count, as in "Includes 1 retracted and 2 other than outages".
func describeUncounted(incidents []incidentRow) string {
	var retracted, others int
	for _, i := range incidents {
		if i.Retracted == apijson.RetractedInWords(1, 1) {
			retracted++
		} else if i.Kind != alerting.Availability {
			others++
		}
	}
	var parts []string
	if retracted > 0 {
		parts = append(parts, fmt.Sprint(retracted, " retracted"))
	}
	if others > 0 {
		parts = append(parts, fmt.Sprint(others, " other than outages"))
	}
	if parts == nil {
		return ""
	}
	return "Includes " + strings.Join(parts, " and ")
}

// upToAsked takes two ends that have not come to be the same.
func upToAsked(covered, asked totals.Range) totals.Range {
	if now := time.Now(); covered.To.After(now) && asked.To.After(now) {
		covered.To = asked.To
	}
	return covered
}

// budgetLeft rounds down, as uptime does, so that a single failure never shows as 100%.
func budgetLeft(b *alerting.Budget) string {
	const roundingError = 1e-9
	percent := math.Floor(b.Left*100 + roundingError)
	switch {
	case b.Left < roundingError:
		return "None"
	case percent < 1:
		return "Under 1%"
	case b.Failed > 0:
		percent = min(percent, 99)
	}
	return fmt.Sprintf("%.0f%%", percent)
}

// budgetSpent sets the failures against the whole window's budget, which counts on runs that may be still to come.
func budgetSpent(b *alerting.Budget) string {
	if b.Failed == 0 {
		return "No run has failed"
	}
	failed := humanize.Count(b.Failed, "run") + " failed"
	if b.Left >= 1 {
		return failed
	}
	return fmt.Sprintf("%s, of about %.0f allowed", failed, float64(b.Failed)/(1-b.Left))
}
