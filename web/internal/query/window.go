package query

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/internal/totals"
)

const (
	day = 24 * time.Hour
	// kept is how far back the store's totals go.
	kept = 400 * day
)

// Span is a length of time up to the present. Step is the width of its buckets.
type Span struct {
	Name         string
	Length, Step time.Duration
	// grain is what its start is rounded down to, so that it covers at least its length.
	grain time.Duration
}

// Spans lists the values of the parameter range. The first is the default.
var Spans = []Span{
	{"15m", 15 * time.Minute, 15 * time.Second, 15 * time.Second},
	{"1h", time.Hour, time.Minute, time.Minute},
	{"6h", 6 * time.Hour, 5 * time.Minute, time.Minute},
	{"24h", day, time.Hour, time.Minute},
	{"7d", 7 * day, time.Hour, time.Hour},
	{"30d", 30 * day, day, time.Hour},
	{"90d", 90 * day, day, time.Hour},
}

// Window is the time that is looked at.
type Window struct {
	// Name is that of a span, or empty for a range that was given by its ends.
	Name     string
	From, To time.Time
	// Step is the width of the buckets. The first and the last may be narrower, and a day is a calendar day in Zone.
	Step time.Duration
	Zone *time.Location
}

// Window reads the parameters from and until. One that is missing follows from range, or else until is the present.
func (p *Params) Window(zone *time.Location) Window {
	now := time.Now().In(zone)
	span := p.span()
	from, until := p.ends()
	if from.IsZero() && until.IsZero() {
		to := now.Truncate(span.Step).Add(span.Step)
		if span.Step == day {
			to = totals.Midnights(now, now, zone)[1]
		}
		return Window{Name: span.Name, From: now.Add(-span.Length).Truncate(span.grain), To: to, Step: span.Step, Zone: zone}
	}
	if from.IsZero() {
		from = until.Add(-span.Length)
	} else if until.IsZero() && p.Text("range") != "" {
		until = from.Add(span.Length)
	}
	if soon := now.Truncate(time.Minute).Add(time.Minute); until.IsZero() || until.After(soon.Add(day)) {
		until = soon
	}
	oldest := now.Add(-kept).Truncate(day)
	if from.After(now) {
		p.fail(refusal.Invalid("the range must start in the past"))
	} else if !until.After(oldest) {
		p.fail(refusal.Invalid("the range must end within the 400 days that are kept"))
	}
	if from.Before(oldest) {
		from = oldest
	}
	return Window{From: from.In(zone), To: until.In(zone), Step: stepFor(until.Sub(from)), Zone: zone}
}

// InWholeSteps drops the part of a step with which a span begins, so that 24h has 24 buckets. It leaves any other window alone.
func (w Window) InWholeSteps() Window {
	if at := slices.IndexFunc(Spans, func(s Span) bool { return s.Name == w.Name }); at >= 0 {
		edges, steps := w.edges(), int(Spans[at].Length/w.Step)
		w.From = edges[max(0, len(edges)-1-steps)]
	}
	return w
}

func (p *Params) span() Span {
	var names []string
	for _, s := range Spans {
		names = append(names, s.Name)
	}
	return Spans[max(0, slices.Index(names, oneOf(p, "range", names...)))]
}

func stepFor(length time.Duration) time.Duration {
	const mostBuckets = 170
	for _, step := range []time.Duration{
		time.Second, 5 * time.Second, 15 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour, 6 * time.Hour,
	} {
		if length <= mostBuckets*step {
			return step
		}
	}
	return day
}

// edges returns the start of each bucket, and the end of the last.
func (w Window) edges() []time.Time {
	var inside []time.Time
	if w.Step == day {
		midnights := totals.Midnights(w.From, w.To.Add(-1), w.Zone)
		inside = midnights[1 : len(midnights)-1]
	} else {
		for at := w.From.Truncate(w.Step).Add(w.Step); at.Before(w.To); at = at.Add(w.Step) {
			inside = append(inside, at)
		}
	}
	return slices.Concat([]time.Time{w.From}, inside, []time.Time{w.To})
}

// ends reads the parameters from and until. Each is zero if it is missing.
func (p *Params) ends() (from, until time.Time) {
	if p.Text("from") == "" && p.Text("until") == "" {
		return from, until
	}
	zone := p.Zone()
	from, until = p.timeIn("from", zone), p.timeIn("until", zone)
	if !from.IsZero() && !until.IsZero() && !until.After(from) {
		p.refuse("until", "later than from")
	}
	return from, until
}

// Zone reads the parameter zone. The default is UTC.
func (p *Params) Zone() *time.Location {
	zone, known := ZoneNamed(p.Text("zone"))
	if !known {
		p.refuse("zone", "the name of a time zone, such as Europe/Berlin")
	}
	return zone
}

// ZoneNamed returns a zone, or UTC if there is none of that name.
func ZoneNamed(name string) (zone *time.Location, known bool) {
	zone, err := time.LoadLocation(cmp.Or(name, "UTC"))
	if err != nil || zone == time.Local { // "Local" would not tell a reader which zone it is
		return time.UTC, false
	}
	return zone, true
}

// LocalTime is the layout of a time without its zone, as a form's field has it.
const LocalTime = "2006-01-02T15:04:05"

// timeIn reads a time or a date, to the millisecond as runs are stored. One that names no zone is in the given one.
func (p *Params) timeIn(name string, zone *time.Location) time.Time {
	text := strings.ReplaceAll(p.Text(name), " ", "+") // a + that was not escaped arrives as a space
	if date, err := time.Parse(time.DateOnly, text); err == nil {
		return totals.StartOfDay(date.Year(), date.Month(), date.Day(), zone)
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", LocalTime, "2006-01-02T15:04"} {
		if t, err := time.ParseInLocation(layout, text, zone); err == nil {
			return t.Truncate(time.Millisecond)
		}
	}
	if text != "" {
		p.refuse(name, "a time such as 2027-01-31T22:00:00Z")
	}
	return time.Time{}
}
