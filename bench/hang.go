package main

import "context"

// onTime is how late a run may be at the 99th percentile, in milliseconds.
const onTime = 20

func (b *bench) hangingServices(ctx context.Context) error {
	c := comparison{bench: b, load: b.standardLoad()}
	c.load.Hanging = true
	c.load.Punctual = true
	c.add(ctx, floor)
	ours := c.add(ctx, b.ours(nil))
	var rows [][]string
	for _, r := range c.results {
		rows = append(rows, []string{
			r.name, formatMilliseconds(percentile(r.lateness, 0.5)), formatMilliseconds(percentile(r.lateness, 0.99)),
			formatMilliseconds(percentile(r.lateness, 1)), formatMilliseconds(r.early),
			percent(r.doneShare()), inMegabytes.format(r.peakBytes()),
		})
	}
	b.report.table("A tenth of the services hanging",
		c.load.String()+". Lateness runs from a healthy journey's due time until the target has its request.",
		[]string{"", "Late, median", "Late, p99", "Latest", "Added for early runs", "Due runs done", "Peak memory"}, rows)
	c.printNotes()
	b.report.judgePunctuality("beside hanging services", ours.traffic)
	return c.err
}

// judgePunctuality also wants every due run to be done, since a run that was dropped has no lateness.
func (r *report) judgePunctuality(when string, t traffic) {
	late := unknown
	if len(t.lateness) > 0 {
		late = milliseconds(percentile(t.lateness, 0.99))
	}
	r.atMost("Lateness at p99 "+when, late, onTime, inMilliseconds)
	r.allDone("Due runs done "+when, t)
}
