package reports

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/planned"
	"github.com/probe/probe/internal/record"
	"github.com/probe/probe/internal/retractions"
	"github.com/probe/probe/internal/totals"
)

// Store is what a report reads of the past. The internal side of the store is one.
type Store interface {
	totals.Reader
	ServicesWithRuns() []string
	TimesWithRuns(ctx context.Context, service string, within totals.Range) ([]totals.Range, error)
	OutagesDuring(ctx context.Context, service string, within totals.Range, limit int) ([]alerting.Incident, error)
	Retractions(ctx context.Context, q retractions.Query) ([]retractions.Counted, error)
	Pauses(ctx context.Context, from time.Time) ([]planned.Pause, error)
	Windows(ctx context.Context, from time.Time) ([]planned.Window, error)
}

// Sources is all that a report is made from.
type Sources struct {
	Store Store
	// Services has those of the config, by name.
	Services map[string]alerting.ServiceStatus
	// Entries is the public record.
	Entries []record.Entry
	// Zone is for a request that names none. Nil is UTC.
	Zone *time.Location
}

// builder fills in a report whose range is settled.
type builder struct {
	Sources
	report Report
	zone   *time.Location
}

// Build makes a report. What the request got wrong comes back as a [refusal.Error].
func Build(ctx context.Context, sources Sources, request Request, now time.Time) (Report, error) {
	zone, err := request.zone(sources.Zone)
	if err != nil {
		return Report{}, err
	}
	b := builder{Sources: sources, zone: zone}
	if b.report, err = request.begin(now.Truncate(time.Millisecond).In(zone)); err != nil {
		return Report{}, err
	}
	b.report.Services, b.report.Incidents, b.report.Exclusions = []Service{}, []Incident{}, []Exclusion{}
	for _, add := range []func(context.Context) error{b.addIncidents, b.addServices, b.addPlans, b.addRetractions} {
		if err := add(ctx); err != nil {
			return Report{}, err
		}
	}
	slices.SortStableFunc(b.report.Exclusions, func(x, y Exclusion) int { return x.From.Compare(y.From) })
	b.noteMovedEdges("counts", func(s Service) (Span, bool) { return s.Covered, true })
	b.noteMovedEdges("latencies", func(s Service) (Span, bool) {
		if s.Latency == nil {
			return Span{}, false
		}
		return s.Latency.Covered, true
	})
	return b.report, nil
}

func (b *builder) covered() totals.Range {
	return totals.Range{From: b.report.Covered.From, To: b.report.Covered.Until}
}

// concerns reports whether something about these services belongs in the report. An empty list means all services.
func (b *builder) concerns(services []string) bool {
	return b.report.Service == "" || len(services) == 0 || slices.Contains(services, b.report.Service)
}

func (b *builder) notef(format string, args ...any) {
	b.report.Notes = append(b.report.Notes, fmt.Sprintf(format, args...))
}

func (b *builder) serviceNames() ([]string, error) {
	names := slices.AppendSeq(b.Store.ServicesWithRuns(), maps.Keys(b.Services))
	slices.Sort(names)
	names = slices.Compact(names)
	switch asked := b.report.Service; {
	case asked == "":
		return names, nil
	case slices.Contains(names, asked):
		return []string{asked}, nil
	default:
		hint := humanize.DidYouMean(asked, names, "; leave it out to see them all")
		return nil, refusal.NotFound(fmt.Sprintf("service %q is not known%s", humanize.Cut(asked, 60), hint))
	}
}

// addServices needs the incidents.
func (b *builder) addServices(ctx context.Context) error {
	// Reading single runs makes an edge exact, but is slow. The services share this many.
	const mostRuns = 50_000
	names, err := b.serviceNames()
	if err != nil {
		return err
	}
	incidents := map[string][]Incident{}
	for _, i := range b.report.Incidents {
		if !i.Posted && !i.Retracted {
			incidents[i.Services[0]] = append(incidents[i.Services[0]], i)
		}
	}
	allIdle := []Span{b.report.Covered}
	shortest := unknownInterval
	for _, name := range names {
		// Both reads take about as long, so they share the wait. That leaves the store connections for others.
		var reading sync.WaitGroup
		var busy []totals.Range
		var busyErr error
		reading.Go(func() { busy, busyErr = b.Store.TimesWithRuns(ctx, name, b.covered()) })
		s, err := b.figures(ctx, totals.Query{Service: name, Measure: true, MostRuns: max(1, mostRuns/len(names))})
		reading.Wait()
		if err := cmp.Or(err, busyErr); err != nil {
			return err
		}
		for _, i := range incidents[name] {
			s.Incidents++
			s.IncidentSeconds += i.SecondsInRange
		}
		if s.Former && b.report.Service == "" && s.Runs == 0 && s.LeftOut == nil && s.Incidents == 0 {
			continue
		}
		idle, interval := gapsBetween(busy, b.report.Covered), intervalOf(b.Services[name])
		for _, gap := range longerThan(interval, idle) {
			s.NoRunsSeconds += gap.length().Seconds()
		}
		allIdle, shortest = overlaps(allIdle, idle), min(shortest, interval)
		b.report.Services = append(b.report.Services, s)
	}
	for _, gap := range longerThan(shortest, allIdle) {
		b.exclude(Exclusion{Kind: NothingRan, Span: gap})
	}
	return nil
}

func (b *builder) figures(ctx context.Context, q totals.Query) (Service, error) {
	covered, now := b.report.Covered, b.report.MadeAt
	if covered.Until.Equal(now) {
		covered.Until = now.Add(time.Hour) // an edge that no run lies beyond needs no single runs
	}
	t, err := totals.Over(ctx, b.Store, q, covered.From, covered.Until)
	if err != nil {
		return Service{}, err
	}
	soFar := func(r totals.Range) Span { return Span{r.From, r.To}.within(Span{Until: now}) }
	status, isConfigured := b.Services[q.Service]
	s := Service{
		Name: q.Service, Former: !isConfigured, Covered: soFar(t.Covered), Runs: t.Runs, Failed: t.Failed, Slow: t.Slow, LeftOut: t.LeftOut,
	}
	if uptime, known := t.Uptime(); known {
		s.Uptime = &uptime
	}
	if status.Budget != nil {
		s.SLO = judge(status.Budget.Target, t.Runs, t.Failed)
	}
	if m := t.Measures; m.P99 > 0 {
		s.Latency = &Latency{soFar(m.Covered), apijson.Milliseconds(m.P50), apijson.Milliseconds(m.P95), apijson.Milliseconds(m.P99)}
	}
	return s, nil
}

// noteMovedEdges adds a note for each range, other than the report's, that some services' figures are of.
func (b *builder) noteMovedEdges(figures string, spanOf func(Service) (span Span, has bool)) {
	const named = 3
	services := map[string][]string{}
	for _, s := range b.report.Services {
		if span, has := spanOf(s); has && !span.equal(b.report.Covered) {
			services[span.String()] = append(services[span.String()], s.Name)
		}
	}
	for _, span := range slices.Sorted(maps.Keys(services)) {
		b.notef("The %s of %s are from %s, since they come from sums that cannot be split at the range's edges.",
			figures, humanize.List(services[span], named), span)
	}
}
