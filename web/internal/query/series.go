package query

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/api/refusal"
)

// Signal is a service's own metric over time, oldest first.
type Signal struct {
	Name   string
	Points []Point
	// Limit is the most that the value can be, or 0.
	Limit float64
	// Problem, if set, says why there is no current reading.
	Problem string
	// Format writes a value with its unit.
	Format func(float64) string
}

// Point is a value at a time.
type Point struct {
	At    time.Time
	Value float64
}

// Span is a length of time that can be looked at. Step is the width of its buckets.
type Span struct {
	Name         string
	Length, Step time.Duration
}

const day = 24 * time.Hour

// Spans lists the values of the parameter range. The first is the default.
var Spans = []Span{
	{"15m", 15 * time.Minute, 15 * time.Second},
	{"1h", time.Hour, time.Minute},
	{"6h", 6 * time.Hour, 5 * time.Minute},
	{"24h", day, time.Hour},
	{"7d", 7 * day, time.Hour},
	{"30d", 30 * day, day},
	{"90d", 90 * day, day},
}

// usesRollups reports whether the buckets are wide enough to come from the store's hourly or daily rollups.
func (s Span) usesRollups() bool { return s.Step >= time.Hour }

func (p *Params) span() Span {
	var names []string
	for _, s := range Spans {
		names = append(names, s.Name)
	}
	if at := slices.Index(names, oneOf(p, "range", names...)); at >= 0 {
		return Spans[at]
	}
	return Spans[0]
}

// Series is what happened to a service, or to one of its journeys, over a span.
type Series struct {
	Span
	From, To  time.Time
	Buckets   []alerting.Rollup
	Signals   []Signal
	Incidents []alerting.Incident
	Deploys   []alerting.Deploy
	// Partial says what was left out, if anything.
	Partial string
}

// Series returns a service's recent history. It reads the parameters range and journey.
// If there are too many runs to read, those of the service's first journeys are kept.
func (r *Reader) Series(ctx context.Context, p *Params, service alerting.ServiceStatus) (Series, error) {
	span := p.span()
	if p.err != nil {
		return Series{}, p.err
	}
	journey := p.Text("journey")
	journeys := service.Journeys
	if journey != "" {
		at := slices.IndexFunc(journeys, func(j alerting.JourneyStatus) bool { return j.Name == journey })
		if at < 0 {
			return Series{}, refusal.NotFound(fmt.Sprintf("service %q has no journey named %q", service.Name, journey))
		}
		journeys = journeys[at : at+1]
	}

	to := time.Now().Truncate(span.Step).Add(span.Step)
	s := Series{Span: span, From: to.Add(-span.Length), To: to}
	var err error
	if span.usesRollups() {
		q := alerting.RollupQuery{Service: service.Name, Journey: journey, Daily: span.Step == day, From: s.From, To: to.Add(-1)}
		s.Buckets, err = r.history.Rollups(ctx, q)
	} else {
		err = r.bucketRuns(ctx, &s, journeys)
	}
	if err != nil {
		return Series{}, err
	}
	if s.Signals, err = r.signals(ctx, service.Name, s.From, span.usesRollups()); err != nil {
		return Series{}, err
	}
	if s.Deploys, err = r.deploysAround(ctx, service.Name, s.From, to); err != nil {
		return Series{}, err
	}
	s.Incidents, err = r.incidentsSince(ctx, service.Name, s.From)
	return s, err
}

func (r *Reader) incidentsSince(ctx context.Context, service string, from time.Time) ([]alerting.Incident, error) {
	const mostIncidents = 100
	incidents, err := r.history.Incidents(ctx, alerting.IncidentQuery{Service: service, Limit: mostIncidents})
	endedEarlier := func(i alerting.Incident) bool { return i.Resolved() && i.ResolvedAt.Before(from) }
	return slices.DeleteFunc(incidents, endedEarlier), err
}

// bucketRuns fills in the buckets of a short span from a bounded number of runs.
func (r *Reader) bucketRuns(ctx context.Context, s *Series, journeys []alerting.JourneyStatus) error {
	const (
		mostRuns     = 5000
		mostJourneys = 100
	)
	buckets := make([]bucket, s.Length/s.Step)
	room := mostRuns
	for read, j := range journeys {
		if room == 0 || read == mostJourneys {
			s.Partial = fmt.Sprintf("This covers %d of %d journeys. Choose one, or 24h or more.", read, len(journeys))
			break
		}
		runs, err := r.history.Runs(ctx, alerting.RunQuery{Journey: j.Name, Since: s.From, Limit: room})
		if err != nil {
			return err
		}
		room -= len(runs)
		if room == 0 {
			s.Partial = fmt.Sprintf("This covers only the latest %d runs. Choose 24h or more for all of them.", mostRuns)
		}
		for _, run := range runs {
			i := int(run.StartedAt.Sub(s.From) / s.Step)
			if run.Counts() && i >= 0 && i < len(buckets) {
				buckets[i].add(run)
			}
		}
	}
	for i, b := range buckets {
		s.Buckets = append(s.Buckets, b.rollup(s.From.Add(time.Duration(i)*s.Step)))
	}
	return nil
}

// bucket sums up runs, as the store does for an hour.
type bucket struct {
	sum       alerting.Rollup
	durations []time.Duration
}

func (b *bucket) add(run alerting.Run) {
	b.sum.Add(run.Tally())
	if run.Outcome == checks.Slow {
		b.sum.Slow++
	}
	b.sum.Readiness = b.sum.Readiness.Lower(run.Readiness)
	if run.IsTimed() {
		b.durations = append(b.durations, run.Duration)
	}
}

func (b *bucket) rollup(start time.Time) alerting.Rollup {
	rollup := b.sum
	rollup.Start = start
	if len(b.durations) > 0 {
		slices.Sort(b.durations)
		rollup.P50 = percentile(b.durations, 0.50)
		rollup.P95 = percentile(b.durations, 0.95)
		rollup.P99 = percentile(b.durations, 0.99)
	}
	return rollup
}

func percentile(sorted []time.Duration, share float64) time.Duration {
	rank := int(math.Ceil(share * float64(len(sorted))))
	return sorted[rank-1]
}
