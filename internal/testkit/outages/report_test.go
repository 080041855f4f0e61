package outages

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/probe/probe/internal/notify"
)

// result is one outage as it came out.
type result struct {
	outage
	seen sighting
}

// report has every text first, so that a reader can check the scores, and then a table and its totals.
func report(half string, results []result) string {
	var out strings.Builder
	for _, r := range results {
		out.WriteString(r.details() + "\n")
	}
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "Outage\tScore\tLikely cause")
	for _, r := range results {
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\n", r.name, r.score(r.seen), r.likelyCause())
	}
	_ = table.Flush() // a Builder takes everything
	return out.String() + "\n" + totals(half, results)
}

func (r result) likelyCause() string {
	if r.seen.incident == nil {
		return ""
	}
	cause, _ := r.seen.incident.Evidence.LikelyCause()
	return cause.Text
}

func (r result) details() string {
	label := "none, since the cause cannot be seen from outside"
	if r.isVisible() {
		label = r.cause
	}
	lines := []string{fmt.Sprintf("%s: %s", r.name, r.score(r.seen)), "Modelled on " + r.model, "Label: " + label}
	if incident := r.seen.incident; incident != nil {
		lines = append(lines, fmt.Sprintf("Opened at %s: %s", r.seen.firstOpened, incident.Title))
		for _, trouble := range incident.Journeys {
			if trouble.Failure != nil {
				lines = append(lines, fmt.Sprintf("%d of %d runs were bad: %s", trouble.Bad, trouble.Runs, trouble.Failure.Message))
			}
		}
		if causes := r.seen.causes; len(causes) > 0 {
			lines = append(lines, fmt.Sprintf("First cause, at %s: %s", causes[0].at, causes[0].text))
		}
		if cause, found := r.firstWrong(r.seen); found {
			lines = append(lines, fmt.Sprintf("First wrong cause, at %s: %s", cause.at, cause.text))
		}
		lines = append(lines, notify.Why(incident.Evidence)...)
	}
	return strings.Join(lines, "\n    ") + "\n"
}

func totals(half string, results []result) string {
	counts := map[score]int{}
	everWrong := 0
	for _, r := range results {
		counts[r.score(r.seen)]++
		if _, found := r.firstWrong(r.seen); found || r.score(r.seen) == wrong {
			everWrong++
		}
	}
	var parts []string
	for _, s := range scores {
		parts = append(parts, fmt.Sprintf("%s %d", s, counts[s]))
	}
	const format = "The %s half, %d outages, seed %d: %s. A wrong cause was shown at some time in %d.\n"
	return fmt.Sprintf(format, half, len(results), *seed, strings.Join(parts, ", "), everWrong)
}
