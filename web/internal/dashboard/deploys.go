package dashboard

import (
	"context"
	"fmt"
	"slices"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/record"
)

// deployMark is a line across the chart. It stands for the deploys that are too close to draw apart.
type deployMark struct {
	X, Length float64
	Label     string
}

func (p plotter) deployMarks() []deployMark {
	const (
		leastApart = 5
		mostLines  = 15
	)
	var marks []deployMark
	merged := 0
	for _, d := range p.Deploys {
		label := fmt.Sprintf("%s %s was deployed", d.Service, d.Version)
		last := len(marks) - 1
		if last >= 0 && p.x(d.At)-marks[last].X < leastApart {
			merged++
			marks[last].Label = fmt.Sprintf("%s, and %d more just before", label, merged)
			continue
		}
		merged = 0
		marks = append(marks, deployMark{X: p.x(d.At), Length: chartHeight, Label: label})
	}
	// Many lines would hide what they are drawn over, so they become ticks along the upper edge.
	if len(marks) > mostLines {
		for i := range marks {
			marks[i].Length = chartHeight / 8
		}
	}
	return marks
}

// timelineEntry is something that happened in an incident, or a deploy about that time.
type timelineEntry struct {
	alerting.Entry
	IsDeploy bool
}

// timeline sets the deploys from shortly before an incident, up to its end, and what went on around it,
// among the incident's own entries.
func (d *Dashboard) timeline(ctx context.Context, i alerting.Incident, published []record.Entry) ([]timelineEntry, error) {
	around, err := d.Reader.Around(ctx, i, published)
	if err != nil {
		return nil, err
	}
	deploys, err := d.Reader.DeploysOf(ctx, i)
	var entries []timelineEntry
	for _, deploy := range deploys {
		entries = append(entries, timelineEntry{Entry: apijson.DeployEntry(deploy), IsDeploy: true})
	}
	for _, entry := range slices.Concat(i.Timeline, around) {
		entries = append(entries, timelineEntry{Entry: entry})
	}
	slices.SortStableFunc(entries, func(a, b timelineEntry) int { return a.At.Compare(b.At) })
	return entries, err
}
