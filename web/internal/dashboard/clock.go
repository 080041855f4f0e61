package dashboard

import (
	"net/http"
	"time"

	"github.com/probe/probe/internal/totals"
	"github.com/probe/probe/web/internal/query"
)

const day = 24 * time.Hour

// readersZone is the zone that assets/chart.js has found the browser to be in, or else UTC.
func readersZone(r *http.Request) *time.Location {
	cookie, err := r.Cookie("probe_zone")
	if err != nil {
		return time.UTC
	}
	zone, _ := query.ZoneNamed(cookie.Value)
	return zone
}

// describeRange writes a range in a zone, such as "4 Jan, 12:00 to 12:05". A range that has not ended runs "to now".
func describeRange(r totals.Range, zone *time.Location) string {
	from, to := r.From.In(zone), r.To.In(zone)
	date, clock := "2 Jan", "15:04"
	if time.Since(from) > 300*day {
		date = "2 Jan 2006"
	}
	if from.Second() != 0 || to.Second() != 0 {
		clock = "15:04:05"
	}
	start := from.Format(date + ", " + clock)
	switch {
	case to.After(time.Now()) && from.Before(time.Now()):
		return start + " to now"
	case isMidnight(from) && isMidnight(to) && isSameDay(from, to.Add(-1)):
		return from.Format("Mon " + date)
	case isSameDay(from, to):
		return start + " to " + to.Format(clock)
	}
	return start + " to " + to.Format(date+", "+clock)
}

func isMidnight(t time.Time) bool { return !isSameDay(t.Add(-1), t) }

func isSameDay(a, b time.Time) bool { return a.Year() == b.Year() && a.YearDay() == b.YearDay() }

// tick is a round time on the axis. Minor ones are left out where there is little room.
type tick struct {
	Percent float64
	Label   string
	Minor   bool
}

const mostTicks = 7

// ticksOf returns the ticks of a window, at round times on its zone's clock.
func ticksOf(w query.Window) []tick {
	const margin = 2.5 // percent, within which a label would be cut off
	times, layout := roundTimes(w)
	var ticks []tick
	for _, at := range times {
		t := tick{Percent: 100 * float64(at.Sub(w.From)) / float64(w.To.Sub(w.From)), Label: at.Format(layout), Minor: len(ticks)%2 == 1}
		if isMidnight(at) && layout != monthLayout {
			t.Label = at.Format(dayLayout)
		}
		if t.Percent > margin && t.Percent < 100-margin {
			ticks = append(ticks, t)
		}
	}
	return ticks
}

const dayLayout, monthLayout = "2 Jan", "Jan 2006"

func roundTimes(w query.Window) (times []time.Time, layout string) {
	length := w.To.Sub(w.From)
	for _, unit := range []time.Duration{time.Second, time.Minute, time.Hour} {
		multiples, layout := []int{1, 2, 5, 10, 15, 30}, "15:04"
		if unit == time.Second {
			layout = "15:04:05"
		}
		if unit == time.Hour {
			multiples = []int{1, 2, 3, 6, 12}
		}
		for _, n := range multiples {
			if step := time.Duration(n) * unit; length <= mostTicks*step {
				return clockTimes(w, step), layout
			}
		}
	}
	isRound, layout := roundDays(length)
	for _, midnight := range totals.Midnights(w.From, w.To, w.Zone) {
		if isRound(midnight) {
			times = append(times, midnight)
		}
	}
	return times, layout
}

// clockTimes returns the times at which the zone's clock shows a multiple of step.
func clockTimes(w query.Window, step time.Duration) (times []time.Time) {
	// Every zone's offset is a multiple of a quarter of an hour, and so of five minutes.
	stride := min(step, 5*time.Minute)
	for at := w.From.Truncate(stride).In(w.Zone); at.Before(w.To); at = at.Add(stride) {
		_, offset := at.Zone()
		if (at.Unix()+int64(offset))%int64(step/time.Second) == 0 {
			times = append(times, at)
		}
	}
	return times
}

// roundDays chooses which midnights get a tick.
func roundDays(length time.Duration) (isRound func(time.Time) bool, layout string) {
	switch days := length / day; {
	case days <= 9:
		return func(time.Time) bool { return true }, dayLayout
	case days <= 18:
		return func(t time.Time) bool { return t.YearDay()%2 == 0 }, dayLayout
	case days <= 56:
		return func(t time.Time) bool { return t.Weekday() == time.Monday }, dayLayout
	case days <= 120:
		return func(t time.Time) bool { return t.Day() == 1 || t.Day() == 15 }, dayLayout
	case days <= 240:
		return func(t time.Time) bool { return t.Day() == 1 }, monthLayout
	}
	return func(t time.Time) bool { return t.Day() == 1 && t.Month()%3 == time.January }, monthLayout
}
