package web

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/apijson"
	"github.com/probe/probe/web/internal/public"
)

// Signal is a service's own metric over time, oldest first.
type Signal struct {
	Name   string
	Points []SignalPoint
	// Limit is the most that the value can be, or 0. Format writes a value with its unit.
	Limit  float64
	Format func(float64) string
}

// SignalPoint is a reading.
type SignalPoint struct {
	At    time.Time
	Value float64
}

// span is a stretch of time that can be looked at, and the width of its buckets. Buckets of an hour or more are rollups.
type span struct {
	Name         string
	length, step time.Duration
}

const day = 24 * time.Hour

var spans = []span{
	{"15m", 15 * time.Minute, 15 * time.Second}, {"1h", time.Hour, time.Minute}, {"6h", 6 * time.Hour, 5 * time.Minute},
	{"24h", day, time.Hour}, {"7d", 7 * day, time.Hour}, {"30d", 30 * day, day}, {"90d", public.HistoryDays * day, day},
}

func (p *params) span() span {
	name := cmp.Or(oneOf(p, "range", apijson.Each(spans, func(s span) string { return s.Name })...), spans[0].Name)
	return spans[max(0, slices.IndexFunc(spans, func(s span) bool { return s.Name == name }))]
}

// series is what happened to a service, or to one of its journeys, over a span.
type series struct {
	span
	from, to  time.Time
	buckets   []alerting.Rollup
	signals   []Signal
	incidents []alerting.Incident
	// partial says what was left out, if anything.
	partial string
}

func (a *admin) series(ctx context.Context, s alerting.ServiceStatus, journey string, over span) (series, error) {
	const mostIncidents = 100
	to := time.Now().Truncate(over.step).Add(over.step)
	out := series{span: over, from: to.Add(-over.length), to: to}
	journeys := s.Journeys
	if journey != "" {
		if journeys = slices.DeleteFunc(slices.Clone(journeys), func(j alerting.JourneyStatus) bool { return j.Name != journey }); len(journeys) == 0 {
			return out, NotFound(fmt.Sprintf("service %q has no journey named %q", s.Name, journey))
		}
	}
	var err error
	if over.step >= time.Hour {
		out.buckets, err = a.History.Rollups(ctx, alerting.RollupQuery{Service: s.Name, Journey: journey, Daily: over.step == day, From: out.from, To: to.Add(-1)})
	} else {
		err = a.bucketRuns(ctx, &out, journeys)
	}
	if err != nil {
		return out, err
	}
	if out.signals, err = a.Monitor.Signals(ctx, s.Name, out.from, over.step >= time.Hour); err != nil {
		return out, err
	}
	out.incidents, err = a.History.Incidents(ctx, alerting.IncidentQuery{Service: s.Name, Limit: mostIncidents})
	out.incidents = slices.DeleteFunc(out.incidents, func(i alerting.Incident) bool { return i.Resolved() && i.ResolvedAt.Before(out.from) })
	return out, err
}

// bucketRuns does for short spans what the store does for hours, from a bounded number of runs.
func (a *admin) bucketRuns(ctx context.Context, out *series, journeys []alerting.JourneyStatus) error {
	const mostRuns, mostJourneys = 5000, 100
	out.buckets = make([]alerting.Rollup, out.length/out.step)
	durations := make([][]time.Duration, len(out.buckets))
	left := mostRuns
	for read, j := range journeys {
		if left == 0 || read == mostJourneys {
			out.partial = fmt.Sprintf("This covers %d of %d journeys. Choose one, or 24h or more.", read, len(journeys))
			break
		}
		runs, err := a.History.Runs(ctx, alerting.RunQuery{Journey: j.Name, Since: out.from, Limit: left})
		if err != nil {
			return err
		}
		if left -= len(runs); left == 0 {
			out.partial = fmt.Sprintf("This covers only the latest %d runs. Choose 24h or more for all of them.", mostRuns)
		}
		for _, r := range runs {
			if i := int(r.StartedAt.Sub(out.from) / out.step); r.Counts() && i >= 0 && i < len(out.buckets) {
				addRun(&out.buckets[i], r)
				durations[i] = append(durations[i], r.Duration)
			}
		}
	}
	for i, all := range durations {
		b := &out.buckets[i]
		if b.Start = out.from.Add(time.Duration(i) * out.step); len(all) > 0 {
			slices.Sort(all)
			percentile := func(share float64) time.Duration { return all[int(math.Ceil(share*float64(len(all))))-1] }
			b.P50, b.P95, b.P99 = percentile(0.50), percentile(0.95), percentile(0.99)
		}
	}
	return nil
}

func addRun(b *alerting.Rollup, r alerting.Run) {
	if b.Add(r.Tally()); r.Outcome == checks.Slow {
		b.Slow++
	}
	b.Readiness = b.Readiness.Lower(r.Readiness)
}

func (s series) wire() apijson.History {
	var total alerting.Counts
	history := apijson.History{
		From: apijson.Time(s.from), To: apijson.Time(s.to), StepSeconds: int64(s.step / time.Second), Partial: s.partial,
		Incidents: apijson.Each(s.incidents, apijson.FromIncident),
		Buckets:   apijson.Each(s.buckets, func(r alerting.Rollup) apijson.Bucket { total.Add(r.Counts); return apijson.FromRollup(r) }),
		Signals: apijson.Each(s.signals, func(signal Signal) apijson.Signal {
			return apijson.Signal{Name: signal.Name, Points: apijson.Each(signal.Points, func(p SignalPoint) apijson.Point { return apijson.Point{At: apijson.Time(p.At), Value: p.Value} })}
		}),
	}
	if share, ok := total.Uptime(); ok {
		history.Uptime = &share
	}
	return history
}
