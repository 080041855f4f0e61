package publish

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/internal/pick"
	"github.com/probe/probe/internal/record"
	"github.com/probe/probe/internal/totals"
	"github.com/probe/probe/web/internal/public"
)

type run struct {
	at     time.Time
	failed bool
}

// runLog sums up single runs exactly.
type runLog []run

func (log runLog) Totals(_ context.Context, _ totals.Query, edges []time.Time) ([]totals.Totals, error) {
	all, err := totals.Begin(edges)
	for at := range all {
		part := &all[at]
		part.Covered = part.Asked
		for _, r := range log {
			if r.at.Before(part.Asked.From) || !r.at.Before(part.Asked.To) {
				continue
			}
			part.Runs++
			if r.failed {
				part.Failed++
			}
		}
	}
	return all, err
}

func TestAFailureNeverRaisesUptimeAndAZoneNeverChangesIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for seed := range uint64(60) {
			random := rand.New(rand.NewPCG(seed, 0))
			time.Sleep(time.Duration(random.Int64N(int64(24 * time.Hour))))
			age := []time.Duration{time.Minute, 5 * time.Hour, 92 * 24 * time.Hour}[seed%3]
			sometime := func() time.Time { return time.Now().Add(-time.Duration(1 + random.Int64N(int64(age)))) }
			var log runLog
			for range 100 {
				log = append(log, run{sometime(), random.IntN(10) == 0})
			}
			var outages declared
			for range random.IntN(4) {
				state := []public.State{public.PartialOutage, public.MajorOutage}[random.IntN(2)]
				a, b := sometime(), sometime()
				outages = append(outages, stretch{pick.Earlier(b, a), pick.Later(b, a), state})
			}
			uptimeOf := func(log runLog, zone *time.Location) float64 {
				r := reading{listing: record.Listing{Spans: []record.Span{{}}}, cal: newCalendar(time.Now(), zone), declared: outages}
				read, err := readTally(t.Context(), log, r)
				if err != nil {
					t.Fatal(err)
				}
				return 1 - read.total().failed/read.total().runs
			}

			const rounding = 1e-12
			want := uptimeOf(log, time.UTC)
			for _, minutes := range []int{-210, 345, 840} {
				if got := uptimeOf(log, time.FixedZone("", minutes*60)); math.Abs(got-want) > rounding {
					t.Errorf("seed %d: %v in UTC, and %v at an offset of %d min", seed, want, got, minutes)
				}
			}
			oneFails := slices.Clone(log)
			oneFails[0].failed = true
			for _, worse := range []runLog{oneFails, append(log, run{sometime(), true})} {
				if got := uptimeOf(worse, time.UTC); got > want+rounding {
					t.Errorf("seed %d: a failure raises %v to %v", seed, want, got)
				}
			}
		}
	})
}

func TestAnOutageBetweenTwoRunsStillKeepsUptimeBelowAHundred(t *testing.T) {
	now := time.Now()
	r := reading{
		listing: record.Listing{Spans: []record.Span{{}}}, cal: newCalendar(now, time.UTC),
		declared: declared{{now.Add(-time.Hour), now.Add(-time.Hour), public.MajorOutage}},
	}
	read, err := readTally(t.Context(), runLog{{at: now.Add(-5 * time.Hour)}}, r)
	if err != nil {
		t.Fatal(err)
	}
	if got := read.total().String(); got != "99.999%" {
		t.Errorf("uptime is %s", got)
	}
}
