package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/internal/totals"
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

// Series is what happened to a service, or to one of its journeys, in a window.
type Series struct {
	Window
	// Total is of the whole window. It does not depend on the buckets.
	Total totals.Totals
	// Buckets cover the window. Where only sums are kept, some cover more than a step, and others nothing.
	Buckets []totals.Totals
	Signals []Signal
	// Hourly says that the signals' points are not readings, but each hour's highest, in the middle of the hour.
	Hourly bool
	// Incidents has all of the service's that reach into the window, newest first.
	Incidents []alerting.Incident
	Deploys   []alerting.Deploy
}

// mostRuns bounds how many single runs one question reads, since a page asks again every few seconds.
const mostRuns = 20_000

// Series returns a service's history. It reads the parameter journey, and fails if p had a mistake in the window.
func (r *Reader) Series(ctx context.Context, p *Params, service alerting.ServiceStatus, w Window) (Series, error) {
	s := Series{Window: w}
	if p.err != nil {
		return Series{}, p.err
	}
	q := totals.Query{Service: service.Name, Journey: p.Text("journey"), Measure: true, MostRuns: mostRuns}
	if err := r.checkJourney(ctx, service, q.Journey); err != nil {
		return Series{}, err
	}
	reader := r.totalsFor(s.Window, service)
	var err error
	if s.Buckets, err = reader.Totals(ctx, q, s.edges()); err != nil {
		return Series{}, err
	}
	if s.Total, err = totals.Over(ctx, reader, q, s.From, s.To); err != nil {
		return Series{}, err
	}
	if err = r.addSignals(ctx, &s, service.Name); err != nil {
		return Series{}, err
	}
	if s.Deploys, err = r.deploysAround(ctx, service.Name, s.From, s.To); err != nil {
		return Series{}, err
	}
	s.Incidents, err = r.incidentsIn(ctx, service.Name, s.Window)
	return s, err
}

// checkJourney accepts no journey, one of the service's, and one that was the service's before it was renamed, moved or removed.
func (r *Reader) checkJourney(ctx context.Context, service alerting.ServiceStatus, journey string) error {
	if journey == "" || HasJourney(service, journey) {
		return nil
	}
	last, err := r.history.Runs(ctx, alerting.RunQuery{Journey: journey, Limit: 1})
	if err != nil || len(last) > 0 && last[0].Service == service.Name {
		return err
	}
	return refusal.NotFound(fmt.Sprintf("service %q has no journey named %q", service.Name, journey))
}

// HasJourney reports whether a journey belongs to a service in the present config.
func HasJourney(service alerting.ServiceStatus, journey string) bool {
	return slices.ContainsFunc(service.Journeys, func(j alerting.JourneyStatus) bool { return j.Name == journey })
}

// ServiceOrFormer is as [Reader.Service], but also finds one that has left the config, for as long as it has totals.
// Such a service has only its name.
func (r *Reader) ServiceOrFormer(ctx context.Context, name string) (service alerting.ServiceStatus, isFormer bool, err error) {
	service, notFound := r.Service(name)
	reader, hasTotals := r.history.(totals.Reader)
	if notFound == nil || !hasTotals {
		return service, false, notFound
	}
	today := time.Now().Truncate(day)
	past, err := totals.Over(ctx, reader, totals.Query{Service: name}, today.Add(-kept), today.Add(day))
	if err != nil || past.Runs == 0 && past.LeftOut == nil {
		return service, false, cmp.Or(err, notFound)
	}
	return alerting.ServiceStatus{Name: name}, true, nil
}

// ServiceShowing names the service on whose page a journey is found: its own, or the one that it had when it last ran.
func (r *Reader) ServiceShowing(ctx context.Context, journey string) (service string, found bool) {
	if service, found = r.monitor.ServiceOf(journey); found {
		return service, true
	}
	last, err := r.history.Runs(ctx, alerting.RunQuery{Journey: journey, Limit: 1})
	if err != nil || len(last) == 0 {
		return "", false
	}
	_, _, err = r.ServiceOrFormer(ctx, last[0].Service)
	return last[0].Service, err == nil
}

func (r *Reader) addSignals(ctx context.Context, s *Series, service string) (err error) {
	const readingsReach = 6*time.Hour + 5*time.Minute
	s.Hourly = s.Step >= time.Hour || time.Since(s.From) > readingsReach
	s.Signals, err = r.signals(ctx, service, s.From, s.Hourly)
	for i, signal := range s.Signals {
		s.Signals[i].Points = slices.DeleteFunc(signal.Points, func(p Point) bool {
			if s.Hourly {
				return !p.At.Truncate(time.Hour).Before(s.To)
			}
			return !p.At.Before(s.To)
		})
	}
	return err
}

// incidentsIn reads back until a whole page of incidents has ended before the window.
func (r *Reader) incidentsIn(ctx context.Context, service string, w Window) (found []alerting.Incident, err error) {
	// An incident opens some time after it began.
	q := alerting.IncidentQuery{Service: service, Limit: 100, BeforeTime: w.To.Add(day), BeforeID: "~"}
	for {
		page, err := r.history.Incidents(ctx, q)
		if err != nil {
			return nil, err
		}
		allEnded := true
		for _, i := range page {
			ended := i.Resolved() && i.ResolvedAt.Before(w.From)
			allEnded = allEnded && ended
			if !ended && i.Since.Before(w.To) {
				found = append(found, i)
			}
		}
		if len(page) < q.Limit || allEnded || page[len(page)-1].ID == q.BeforeID {
			return found, nil
		}
		q.BeforeTime, q.BeforeID = page[len(page)-1].OpenedAt, page[len(page)-1].ID
	}
}
