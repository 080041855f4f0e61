package publish

import (
	"context"
	"log/slog"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/record"
	"github.com/probe/probe/web/internal/public"
)

// keeper is a monitor with a record whose writes never end, and a history with a thousand runs a day.
type keeper struct {
	shop
	catalog Catalog
	kept    *record.Record
	stuck   bool
	// daysRead counts the days that the history has been asked for.
	daysRead int
}

func newKeeper(components int) *keeper {
	k := &keeper{kept: record.New(record.Documents{}, func(record.Documents) <-chan struct{} { return make(chan struct{}) })}
	for n := range components {
		k.catalog.Components = append(k.catalog.Components, Component{Service: strconv.Itoa(n), Name: "Part " + strconv.Itoa(n)})
	}
	k.kept.List(k.catalog.listed(), time.Now())
	return k
}

func (k *keeper) PublicRecord() *record.Record { return k.kept }

func (k *keeper) Rollups(ctx context.Context, q alerting.RollupQuery) (days []alerting.Rollup, _ error) {
	if k.stuck {
		<-ctx.Done()
	}
	for day := q.From; day.Before(q.To); day = day.Add(24 * time.Hour) {
		days = append(days, alerting.Rollup{Start: day, Counts: alerting.Counts{Runs: 1000}})
	}
	k.daysRead += len(days)
	return days, ctx.Err()
}

// fail records an outage of a service. It is still open if end is zero.
func (k *keeper) fail(id string, service int, start, end time.Time) {
	k.kept.CatchUp([]alerting.Incident{{
		ID: id, Service: strconv.Itoa(service), Impact: alerting.MajorOutage, ImpactSince: start, ResolvedAt: end,
	}}, time.Now())
}

func TestAnOutageAndItsEndShowWhileTheDiskIsStuck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := newKeeper(1)
		source := NewSource(k.catalog, k, k, slog.Default())
		source.RefreshHistory(t.Context())
		time.Sleep(time.Minute)
		k.stuck = true
		go source.RefreshHistory(t.Context())
		synctest.Wait()

		start := time.Now()
		k.fail("a", 0, start, time.Time{})
		view := source.View(time.Now())
		if today := view.Components[0].Days[public.HistoryDays-1]; view.State != public.MajorOutage || today.State != public.MajorOutage {
			t.Errorf("the banner is %s, and today %+v", view.State, today)
		}
		k.fail("a", 0, start, start.Add(time.Second))
		if got := source.View(time.Now()).Incidents; len(got) != 1 || !got[0].Resolved() {
			t.Errorf("incidents: %+v", got)
		}
	})
}

func TestOnlyTodayIsReadAgainUnlessAnOperatorHasCorrectedThePast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(12 * time.Hour)
		k := newKeeper(10)
		k.fail("a", 3, time.Now().AddDate(0, 0, -200), time.Now().AddDate(0, 0, -199))
		source := NewSource(k.catalog, k, k, slog.Default())
		wantRead := func(when string, after time.Duration, days int) {
			t.Helper()
			time.Sleep(after)
			k.daysRead = 0
			source.RefreshHistory(t.Context())
			if k.daysRead != days {
				t.Errorf("%s, %d days were read, want %d", when, k.daysRead, days)
			}
		}
		wantRead("at first", 0, 10*400)
		wantRead("a second later", time.Second, 0)
		wantRead("in the next round", 15*time.Second, 10)
		_, err := k.kept.Change("a", record.Act{}, func(e *record.Entry, _ time.Time) error {
			e.Retraction = &record.Retraction{}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		wantRead("after a retraction", 0, 400)
	})
}

func TestDeclaredOutagesCountOnceAndForTheirOwnLength(t *testing.T) {
	hour := func(n int) time.Time { return time.Date(2027, 1, 4, n, 0, 0, 0, time.UTC) }
	posted := func(from, to int, state public.State) stretch { return stretch{hour(from), hour(to), state} }
	for name, c := range map[string]struct {
		outages declared
		want    time.Duration
	}{
		"partial":          {declared{posted(0, 10, public.PartialOutage)}, 3 * time.Hour},
		"posted twice":     {declared{posted(1, 3, public.MajorOutage), posted(2, 4, public.MajorOutage)}, 3 * time.Hour},
		"over midnight":    {declared{posted(22, 30, public.MajorOutage)}, 2 * time.Hour},
		"posted when over": {declared{posted(5, 5, public.MajorOutage)}, 0},
		"two seconds":      {declared{{hour(5), hour(5).Add(2 * time.Second), public.MajorOutage}}, 2 * time.Second},
	} {
		if got := time.Duration(c.outages.share(hour(0), hour(24)) * float64(24*time.Hour)).Round(time.Millisecond); got != c.want {
			t.Errorf("%s: %v, want %v", name, got, c.want)
		}
	}
}

// BenchmarkViewOfFiveHundredComponents has 400 days of runs and 5,000 past incidents.
func BenchmarkViewOfFiveHundredComponents(b *testing.B) {
	const components, incidents = 500, 5000
	k := newKeeper(components)
	for n := range incidents {
		start := time.Now().Add(-time.Duration(n+1) * 100 * time.Minute)
		k.fail(strconv.Itoa(n), n%components, start, start.Add(10*time.Minute))
	}
	source := NewSource(k.catalog, k, k, slog.Default())
	source.RefreshHistory(b.Context())
	source.View(time.Now())
	b.Run("unchanged", func(b *testing.B) {
		for b.Loop() {
			source.View(time.Now())
		}
	})
	b.Run("after an outage", func(b *testing.B) {
		for n := 0; b.Loop(); n++ {
			k.fail("new"+strconv.Itoa(n), n%components, time.Now(), time.Now())
			source.View(time.Now())
		}
	})
}
