package publish

import (
	"sort"
	"time"

	"github.com/probe/probe/internal/record"
	"github.com/probe/probe/internal/totals"
)

// calendar has the days that are kept, in the page's zone. The last is today. It never changes.
type calendar struct {
	// edges has the start of each day, and the end of the last.
	edges []time.Time
	// numbers counts each date from 1970, so that it is the same in tomorrow's calendar.
	numbers []int
	dates   []string
}

func newCalendar(now time.Time, zone *time.Location) *calendar {
	const day = 24 * time.Hour
	c := &calendar{edges: totals.Midnights(now.Add(day-record.KeptFor), now, zone)}
	for _, start := range c.edges[:len(c.edges)-1] {
		year, month, date := start.Date()
		c.numbers = append(c.numbers, int(time.Date(year, month, date, 0, 0, 0, 0, time.UTC).Unix()/int64(day.Seconds())))
		c.dates = append(c.dates, start.Format("2 Jan 2006"))
	}
	return c
}

func (c *calendar) days() int { return len(c.numbers) }

func (c *calendar) isToday(t time.Time) bool {
	return !t.Before(c.edges[c.days()-1]) && t.Before(c.edges[c.days()])
}

// indexOf returns the position of the day that holds a time, or else of the nearest day.
func (c *calendar) indexOf(t time.Time) int {
	return max(0, sort.Search(c.days(), func(at int) bool { return c.edges[at].After(t) })-1)
}
