package humanize

import (
	"errors"
	"strings"
	"time"
)

// The errors of [ParseTime].
var (
	ErrNotATime = errors.New("write a date and time such as 2027-01-31 22:00")
	ErrNoZone   = errors.New("it has no time zone")
)

// ParseTime reads a date, with or without a time. One that has no offset of its own is in zone, which may be nil.
func ParseTime(text string, zone *time.Location) (time.Time, error) {
	text = strings.Replace(strings.ToUpper(strings.TrimSpace(text)), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04Z0700"} {
		if t, err := time.Parse(layout, strings.ReplaceAll(text, " ", "")); err == nil {
			return t, nil
		}
	}
	for _, layout := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if _, err := time.Parse(layout, text); err != nil {
			continue
		}
		if zone == nil {
			return time.Time{}, ErrNoZone
		}
		return time.ParseInLocation(layout, text, zone)
	}
	return time.Time{}, ErrNotATime
}
