package totals

import (
	"context"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/probe/probe/alerting"
)

func TestADayStartsAtItsFirstMomentInEveryZone(t *testing.T) {
	// Santiago and Beirut skip midnight, Havana has it twice, and Apia skipped 30 December 2011.
	names := []string{"UTC", "Europe/Berlin", "America/Santiago", "Asia/Beirut", "America/Havana", "Pacific/Apia", "Asia/Kathmandu"}
	for _, name := range names {
		zone, err := time.LoadLocation(name)
		if err != nil {
			t.Fatal(err)
		}
		edges := Midnights(time.Date(2011, 1, 1, 12, 0, 0, 0, zone), time.Date(2030, 1, 1, 12, 0, 0, 0, zone), zone)
		for i, start := range edges[:len(edges)-1] {
			if start.Add(-1).Day() == start.Day() || edges[i+1].Add(-1).Day() != start.Day() {
				t.Fatalf("%s has a day from %v to %v", name, start, edges[i+1])
			}
		}
	}
}

// hourly is a history in which every hour had 60 runs.
type hourly struct{}

func (hourly) Rollups(_ context.Context, q alerting.RollupQuery) (all []alerting.Rollup, _ error) {
	for at := q.From.Truncate(time.Hour); !at.After(q.To); at = at.Add(time.Hour) {
		all = append(all, alerting.Rollup{Start: at, Counts: alerting.Counts{Runs: 60}})
	}
	return all, nil
}

func TestAHistoryOfRollupsAloneSaysWhichHoursItCovers(t *testing.T) {
	hour := time.Now().Truncate(time.Hour).Add(-5 * time.Hour)
	got, err := Over(t.Context(), ReaderOf(hourly{}), Query{Service: "shop"}, hour.Add(-20*time.Minute), hour.Add(110*time.Minute))
	if err != nil || got.Runs != 120 || got.Exact() || !got.Covered.Equal(Range{hour, hour.Add(2 * time.Hour)}) {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := Over(t.Context(), ReaderOf(hourly{}), Query{}, hour, hour.Add(-1)); err == nil {
		t.Error("a range that runs backwards was accepted")
	}
}
