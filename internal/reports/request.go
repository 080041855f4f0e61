package reports

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/record"
	"github.com/probe/probe/internal/totals"
)

// MonthLayout is how a month is written.
const MonthLayout = "2006-01"

// Request asks for a report, in the words that a person typed. With no month and no range, it asks for this month.
type Request struct{ Month, From, Until, Timezone, Service string }

// RequestFrom reads a query string.
func RequestFrom(v url.Values) Request {
	return Request{
		Month: v.Get("month"), From: v.Get("from"), Until: v.Get("until"),
		Timezone: v.Get("timezone"), Service: v.Get("service"),
	}
}

// Query writes the query string that [RequestFrom] reads.
func (r Request) Query() string {
	values := url.Values{}
	all := map[string]string{"month": r.Month, "from": r.From, "until": r.Until, "timezone": r.Timezone, "service": r.Service}
	for name, value := range all {
		if value != "" {
			values.Set(name, value)
		}
	}
	return values.Encode()
}

func mustBe(name, want, got string) error {
	return refusal.Invalid(fmt.Sprintf("%s must be %s, not %q", name, want, humanize.Cut(got, 60)))
}

func (r Request) zone(fallback *time.Location) (*time.Location, error) {
	if r.Timezone == "" {
		return cmp.Or(fallback, time.UTC), nil
	}
	zone, err := time.LoadLocation(r.Timezone)
	if err != nil || zone == time.Local { // a report must name its zone
		return nil, mustBe("timezone", "a zone such as Europe/Berlin or UTC", r.Timezone)
	}
	return zone, nil
}

// begin returns a report that has only its range. now is in the report's zone.
func (r Request) begin(now time.Time) (report Report, err error) {
	zone := now.Location()
	report = Report{Month: r.Month, Service: r.Service, Timezone: zone.String(), MadeAt: now, Method: method}
	switch {
	case r.From == "" && r.Until == "":
		report.Month = cmp.Or(r.Month, now.Format(MonthLayout))
		report.Asked, err = monthIn(report.Month, zone)
	case r.Month != "":
		err = refusal.Invalid("month cannot be combined with from or until; give one or the other")
	default:
		report.Asked, err = r.span(now)
	}
	if err != nil {
		return Report{}, err
	}

	kept := Span{now.Add(-record.KeptFor).Truncate(24 * time.Hour), now}
	report.Covered = report.Asked.within(kept)
	switch {
	case report.Asked.From.After(now):
		return Report{}, refusal.Invalid("the range has not begun yet; it is now " + clock(now) + " in " + report.Timezone)
	case !report.Asked.Until.After(kept.From):
		return Report{}, refusal.Invalid("the range is too long ago; probe keeps 400 days, which began on " + clock(kept.From))
	}
	report.Notes = []string{}
	if report.Asked.From.Before(kept.From) {
		report.Notes = append(report.Notes, "probe keeps 400 days, so the report begins on "+clock(kept.From)+".")
	}
	if report.Asked.Until.After(now) {
		report.Notes = append(report.Notes, "The range is not over, so its figures and verdicts can still change.")
	}
	return report, nil
}

func monthIn(text string, zone *time.Location) (Span, error) {
	first, err := time.Parse(MonthLayout, text)
	if err != nil {
		return Span{}, mustBe("month", "a year and a month such as 2027-01", text)
	}
	year, month, _ := first.Date()
	return Span{totals.StartOfDay(year, month, 1, zone), totals.StartOfDay(year, month+1, 1, zone)}, nil
}

func (r Request) span(now time.Time) (span Span, err error) {
	if r.From == "" {
		return span, refusal.Invalid("from is missing; give it with until, or give a month")
	}
	if span.From, err = timeIn("from", r.From, now.Location()); err != nil {
		return span, err
	}
	if r.Until == "" {
		span.Until = now
		return span, nil
	}
	if span.Until, err = timeIn("until", r.Until, now.Location()); err == nil && span.length() == 0 {
		err = refusal.Invalid("until must be later than from; a date alone means the start of that day")
	}
	return span, err
}

func timeIn(name, text string, zone *time.Location) (time.Time, error) {
	if date, err := time.Parse(time.DateOnly, text); err == nil {
		return totals.StartOfDay(date.Year(), date.Month(), date.Day(), zone), nil
	}
	// A + that was not escaped in a query string arrives as a space.
	t, err := time.Parse(time.RFC3339, strings.ReplaceAll(text, " ", "+"))
	if err != nil {
		t, err = humanize.ParseTime(text, zone)
	}
	const lastYear = 9999 // that JSON can write
	if t = t.In(zone); err != nil || t.Year() < 0 || t.Year() > lastYear {
		return t, mustBe(name, "a date or a time such as 2027-01-31 or 2027-01-31T22:00", text)
	}
	return t, nil
}
