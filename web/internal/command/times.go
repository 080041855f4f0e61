package command

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/internal/humanize"
)

// readZone returns nil for an empty name. It refuses Local, since the server's own zone means nothing to the caller.
func readZone(name string) (zone *time.Location, err error) {
	name = strings.TrimSpace(name)
	if strings.EqualFold(name, "UTC") {
		return time.UTC, nil
	}
	if name != "" {
		zone, err = time.LoadLocation(name)
	}
	if err != nil || name == "Local" {
		return nil, refusal.Invalid(fmt.Sprintf("timezone %q is not known; use a name such as UTC or Europe/Berlin", name))
	}
	return zone, nil
}

// readMoment reads a date and time. A time of day alone, such as 22:00, is the first such time after from.
func readMoment(field, text string, zone *time.Location, from time.Time) (time.Time, error) {
	text = strings.TrimSpace(text)
	if _, err := time.Parse("15:04", text); err == nil {
		text = withNextDate(text, zone, from)
	}
	t, err := humanize.ParseTime(text, zone)
	if errors.Is(err, humanize.ErrNoZone) {
		return t, refusal.Invalid("timezone is missing, and " + field + " has none of its own; name one, such as UTC or Europe/Berlin")
	}
	if err != nil {
		return t, refusal.Invalid(fmt.Sprintf("%s %q is not usable: %v", field, text, err))
	}
	// Read in UTC, the same text has the same figures, unless the zone's clocks jump over that time.
	if written, _ := humanize.ParseTime(text, time.UTC); written.Hour() != t.Hour() || written.Minute() != t.Minute() {
		return t, refusal.Invalid(fmt.Sprintf("%s %q does not exist in %s, where the clocks go forward then", field, text, zone))
	}
	return t, nil
}

func withNextDate(timeOfDay string, zone *time.Location, from time.Time) string {
	if zone != nil {
		from = from.In(zone)
	}
	today := from.Format(time.DateOnly) + " " + timeOfDay
	if t, _ := humanize.ParseTime(today, zone); t.After(from) {
		return today
	}
	return from.AddDate(0, 0, 1).Format(time.DateOnly) + " " + timeOfDay
}

// readStart reads when a window begins, which is now for an empty text.
func readStart(text string, zone *time.Location) (time.Time, error) {
	now := time.Now()
	if text = strings.TrimSpace(text); text == "" || text == "now" {
		return now, nil
	}
	start, err := readMoment("start", text, zone, now.Add(-latestStart))
	switch {
	case err != nil:
		return start, err
	case now.Sub(start) > latestStart:
		ago := humanize.Duration(now.Sub(start).Round(time.Minute))
		return start, refusal.Invalid("start was " + ago + " ago; check its time zone, or leave it out to begin now")
	case start.Sub(now) > furthestStart:
		return start, refusal.Invalid("start is more than a year away; check its date")
	}
	return start, nil
}

// ending is an end as a request gives it: as a moment in the named field, or as a duration.
type ending struct {
	field, moment, duration string
	zone                    *time.Location
}

// after returns the end of something that begins at start. That end is in the future, and at most longestPlan after start.
func (e ending) after(start time.Time) (end time.Time, err error) {
	now := time.Now()
	field := e.field
	switch {
	case e.moment == "" && e.duration == "":
		return end, refusal.Invalid(field + " is missing; give a time or a duration, since this must end by itself")
	case e.moment != "" && e.duration != "":
		return end, refusal.Invalid(field + " and duration are both given; leave one out")
	case e.moment != "" && start.After(now):
		end, err = readMoment(field, e.moment, e.zone, start)
	case e.moment != "":
		end, err = readMoment(field, e.moment, e.zone, now)
	default:
		field = "duration"
		length, problem := humanize.ParseDuration(e.duration)
		if problem != nil {
			return end, refusal.Invalid(fmt.Sprintf("duration %q is not usable: %v", e.duration, problem))
		}
		end = start.Add(length)
	}
	switch {
	case err != nil:
		return end, err
	case !end.After(start):
		return end, refusal.Invalid(field + " must reach beyond the start")
	case !end.After(now):
		return end, refusal.Invalid(field + " must reach into the future; this gives " + end.UTC().Format("2006-01-02 15:04 UTC"))
	case end.Sub(start) > longestPlan:
		return end, refusal.Invalid(field + " must reach no further than 30d from the start")
	}
	return end, nil
}
