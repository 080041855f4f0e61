package scheduler

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // minimal images have no zone files

	"github.com/robfig/cron/v3"

	"github.com/probe/probe/internal/insider"
	"github.com/probe/probe/internal/lazyregexp"
)

// Schedule says when a job is due. Make one with [Every] or [Cron].
type Schedule struct {
	interval time.Duration
	calendar *calendar // nil for a plain interval
}

// Every returns a schedule with a fixed interval, which must be positive.
func Every(interval time.Duration) Schedule { return Schedule{interval: interval} }

// Interval is the time between runs; for a cron schedule, the shortest.
func (s Schedule) Interval() time.Duration { return s.interval }

// Next returns when the job is next due, at the latest, if it was last due at the given time.
func (s Schedule) Next(after time.Time) time.Time {
	if s.calendar == nil {
		return after.Add(s.interval)
	}
	return s.calendar.next(after)
}

// IsCron reports whether the schedule follows the calendar.
func (s Schedule) IsCron() bool { return s.calendar != nil }

// String describes the schedule, as "every 10s" or "cron 0 9 * * * (UTC)".
func (s Schedule) String() string {
	if s.calendar == nil {
		return "every " + s.interval.String()
	}
	return fmt.Sprintf("cron %s (%s)", s.calendar.source, s.calendar.zone)
}

// Spec is for probe itself. It is the text from which [Cron] makes the same schedule, or empty for a plain interval.
func (s Schedule) Spec(insider.Key) string {
	switch {
	case s.calendar == nil:
		return ""
	case s.calendar.zone == time.UTC:
		return s.calendar.source
	}
	return "TZ=" + s.calendar.zone.String() + " " + s.calendar.source
}

type calendar struct {
	source string
	spec   cron.SpecSchedule
	zone   *time.Location
}

var (
	cronParser = cron.NewParser(cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor)
	upToSunday = lazyregexp.New(`(?i)^(\w+)-(7|sun)$`)
)

// Cron returns a schedule for a five-field cron spec, or six fields with seconds first. A nil zone means UTC.
// A job at fixed hours runs exactly once on the days when the clocks change.
func Cron(spec string, zone *time.Location) (Schedule, error) {
	fields := strings.Fields(spec)
	if len(fields) > 0 && (strings.HasPrefix(fields[0], "TZ=") || strings.HasPrefix(fields[0], "CRON_TZ=")) {
		_, name, _ := strings.Cut(fields[0], "=")
		if zone != nil {
			return Schedule{}, errors.New("the time zone is given twice; keep one")
		}
		var err error
		if zone, err = time.LoadLocation(name); err != nil {
			return Schedule{}, fmt.Errorf("unknown time zone %q", name)
		}
		fields = fields[1:]
	}
	if zone == nil {
		zone = time.UTC
	}
	source := strings.Join(fields, " ")
	if len(fields) >= 5 {
		fields[len(fields)-1] = sundayAsZero(fields[len(fields)-1])
	} else if !strings.HasPrefix(source, "@") {
		return Schedule{}, fmt.Errorf("it has %d fields; write five: minute, hour, day, month and weekday", len(fields))
	}
	if strings.Contains(source, "=") {
		return Schedule{}, errors.New("it holds a stray =")
	}
	parsed, err := cronParser.Parse(strings.Join(fields, " "))
	if err != nil {
		return Schedule{}, err
	}
	fixed, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return Schedule{}, errors.New("@every is not a calendar; use an interval")
	}
	c := &calendar{source: source, spec: *fixed, zone: zone}
	interval := c.shortestGap()
	if interval == 0 {
		return Schedule{}, errors.New("no date ever matches it")
	}
	return Schedule{interval: interval, calendar: c}, nil
}

// sundayAsZero accepts 7 and MON-SUN, as crontab does and the parser does not.
func sundayAsZero(weekdays string) string {
	items := strings.Split(weekdays, ",")
	for i, item := range items {
		m := upToSunday.FindStringSubmatch(item)
		if item == "7" || m != nil && (m[1] == "7" || strings.EqualFold(m[1], m[2])) {
			items[i] = "0"
		} else if m != nil {
			items[i] = m[1] + "-6,0"
		}
	}
	return strings.Join(items, ",")
}

// shortestGap is zero for a spec that never matches.
func (c *calendar) shortestGap() time.Duration {
	const samples = 64
	spec := c.spec
	spec.Location = time.UTC
	var shortest time.Duration
	last := spec.Next(time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC))
	for i := 0; i < samples && !last.IsZero(); i++ {
		next := spec.Next(last)
		if gap := next.Sub(last); !next.IsZero() && (shortest == 0 || gap < shortest) {
			shortest = gap
		}
		last = next
	}
	return shortest
}

func (c *calendar) next(after time.Time) time.Time {
	const everyHour = 1<<24 - 1
	spec := c.spec
	if spec.Hour&everyHour == everyHour {
		spec.Location = c.zone
		return spec.Next(after) // carries on through an hour that repeats
	}
	// The library skips a time that the clocks jump over and doubles one that repeats. So ask it in a zone without
	// changes, and place each wall-clock reading once. Starting early finds a reading that a jump has just pushed on.
	spec.Location = time.UTC
	wall := wallClock(after.In(c.zone))
	if earlier := wallClock(after.Add(-2 * time.Hour).In(c.zone)).Add(2 * time.Hour); earlier.Before(wall) {
		wall = earlier
	}
	for {
		wall = spec.Next(wall)
		if wall.IsZero() {
			return wall
		}
		if at := firstInstant(wall, c.zone); at.After(after) {
			return at
		}
	}
}

// wallClock is t's local reading, as a time in UTC.
func wallClock(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// firstInstant is when the zone's clocks first read wall, or would have if they had not jumped over it.
func firstInstant(wall time.Time, zone *time.Location) time.Time {
	atOffsetOf := func(reference time.Time) time.Time {
		_, offset := reference.In(zone).Zone()
		return wall.Add(-time.Duration(offset) * time.Second).In(zone)
	}
	before := atOffsetOf(wall.Add(-24 * time.Hour))
	after := atOffsetOf(wall.Add(24 * time.Hour))
	if !wallClock(before).Equal(wall) && wallClock(after).Equal(wall) {
		return after
	}
	return before
}
