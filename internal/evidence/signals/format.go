package signals

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/probe/probe/internal/humanize"
)

// Format writes a reading, such as "200/200", "12 s" or "41%".
func (s Signal) Format(p Point) string {
	switch s.Unit {
	case OutOf:
		return number(p.Used) + "/" + number(p.Limit)
	case Seconds:
		return humanize.Duration(time.Duration(p.Value * float64(time.Second)))
	case Percent:
		return fmt.Sprintf("%.0f%%", p.Value*100)
	case Open:
		if p.Value > 0 {
			return "open"
		}
		return "closed"
	default:
		return number(p.Value)
	}
}

// Change writes a reading beside an earlier one: "200/200 (was 12)".
func (s Signal) Change(now, before Point) string {
	was := s.Format(before)
	if s.Unit == OutOf && now.Limit == before.Limit {
		was = number(before.Used)
	}
	return s.Format(now) + " (was " + was + ")"
}

func number(n float64) string {
	if math.Abs(n) >= 100 {
		return strconv.FormatFloat(n, 'f', 0, 64)
	}
	return strconv.FormatFloat(n, 'g', 3, 64)
}

// Problem says why the series has no current reading, and what its last one was. It is empty if it has one.
func (s Series) Problem(now time.Time) string {
	if !s.Stale {
		return ""
	}
	last := s.Points[len(s.Points)-1]
	problem := "no new reading"
	if s.Unreadable {
		problem = "reads fail"
	}
	return fmt.Sprintf("%s; it was %s, %s ago", problem, s.Format(last), humanize.Duration(now.Sub(last.At).Round(time.Second)))
}
