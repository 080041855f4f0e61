package scheduler

import (
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/internal/insider"
)

func mustCron(t *testing.T, spec string, zone *time.Location) Schedule {
	t.Helper()
	s, err := Cron(spec, zone)
	if err != nil {
		t.Fatalf("%s: %v", spec, err)
	}
	return s
}

func TestDailyJobRunsOnceADayAcrossClockChanges(t *testing.T) {
	for _, zoneName := range []string{"America/New_York", "Europe/Berlin", "Australia/Lord_Howe"} {
		zone, err := time.LoadLocation(zoneName)
		if err != nil {
			t.Fatal(err)
		}
		for _, spec := range []string{"30 2 * * *", "30 1 * * *", "15 2 * * *"} {
			s := mustCron(t, spec, zone)
			at := time.Date(2026, 1, 1, 0, 0, 0, 0, zone)
			for day := 1; day <= 365; day++ {
				next := s.Next(at)
				if next.In(zone).YearDay() != day || !s.Next(next.Add(-10*time.Minute)).Equal(next) {
					t.Fatalf("%s in %s: after %s comes %s", spec, zone, at, next)
				}
				at = next
			}
		}
	}
}

func TestFrequentJobKeepsRunningThroughARepeatedHour(t *testing.T) {
	s := mustCron(t, "CRON_TZ=America/New_York\t*/15 * * * *", nil)
	at := time.Date(2026, 11, 1, 3, 0, 0, 0, time.UTC)
	for range 24 {
		next := s.Next(at)
		if next.Sub(at) != 15*time.Minute {
			t.Fatalf("after %s comes %s", at, next)
		}
		at = next
	}
}

func TestSundayMayBeSeven(t *testing.T) {
	saturday := time.Date(2026, 1, 3, 12, 0, 0, 0, time.UTC)
	for _, weekdays := range []string{"7", "0", "MON-SUN", "5-7", "3,7"} {
		if got := mustCron(t, "0 9 * * "+weekdays, nil).Next(saturday); got.Weekday() != time.Sunday {
			t.Errorf("%s: next is %s", weekdays, got)
		}
	}
}

func TestCronIntervalIsItsShortestGap(t *testing.T) {
	if got := mustCron(t, "*/5 9-17 * * MON-FRI", nil).Interval(); got != 5*time.Minute {
		t.Errorf("interval is %s", got)
	}
}

func TestSpecMakesTheSameScheduleElsewhere(t *testing.T) {
	for written, want := range map[string]string{
		"0  9 * * 7":                   "0 9 * * 7",
		"TZ=UTC @daily":                "@daily",
		"CRON_TZ=Asia/Tokyo 0 9 * * *": "TZ=Asia/Tokyo 0 9 * * *",
	} {
		schedule, err := Cron(written, nil)
		spec := schedule.Spec(insider.Key{})
		again, errAgain := Cron(spec, nil)
		if err != nil || errAgain != nil || spec != want || again.String() != schedule.String() {
			t.Errorf("%q has the spec %q, which makes %v: %v, %v", written, spec, again, err, errAgain)
		}
	}
	if spec := Every(time.Minute).Spec(insider.Key{}); spec != "" {
		t.Errorf("an interval has the spec %q", spec)
	}
}

func TestBadCronSpecsAreErrors(t *testing.T) {
	for spec, message := range map[string]string{
		"0 0 30 2 *": "no date", ", * * * *": "no date", "CRON_TZ=UTC": "0 fields", "": "0 fields", "* * *": "3 fields",
		"@every 5s": "interval", "61 * * * *": "above maximum", "TZ=Mars/Base * * * * *": "unknown time zone", "TZ=UTC TZ=UTC": "fields",
	} {
		if _, err := Cron(spec, nil); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("%q: got %v, want %q", spec, err, message)
		}
	}
}
