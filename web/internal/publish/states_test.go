package publish

import (
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/web/internal/public"
)

func TestDaysAndUptime(t *testing.T) {
	days := []alerting.Rollup{
		{Counts: alerting.Counts{Runs: 100_000, Failed: 1, Leaked: 1}},
		{},
		{Maintenance: 50},
		{Counts: alerting.Counts{Runs: 8640, Failed: 9, Leaked: 1}},
		{Counts: alerting.Counts{Runs: 100, Failed: 38}},
		{Counts: alerting.Counts{Runs: 100}, Slow: 20},
	}
	states := []public.State{
		public.Operational, public.NoData, public.UnderMaintenance, public.PartialOutage, public.MajorOutage, public.Degraded,
	}
	cal := newCalendar(time.Now(), time.UTC)
	for i, want := range states {
		runs := dayRuns{Counts: days[i].Counts, slow: days[i].Slow, maintenance: days[i].Maintenance}
		tallied := &tally{days: []dayRuns{runs}, first: cal.numbers[0]}
		if got, _ := (past{cal: cal, tally: tallied}).judge(0); got != want {
			t.Errorf("day %d is %+v, want %s", i, got, want)
		}
	}
	if with, without := (uptime{100_000, 1}).String(), (uptime{}).String(); with != "99.999%" || without != "" {
		t.Errorf("uptime is %q, and %q without runs", with, without)
	}
}
