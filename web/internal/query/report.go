package query

import (
	"context"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/internal/record"
	"github.com/probe/probe/internal/reports"
)

// Records gives the public record.
type Records interface {
	Record(ctx context.Context) (*record.Record, error)
}

// HasReports reports whether the history keeps all that a report needs.
func (r *Reader) HasReports() bool {
	_, has := r.history.(reports.Store)
	return has
}

// Report makes a report. zone is for a request that names none.
func (r *Reader) Report(ctx context.Context, request reports.Request, records Records, zone *time.Location) (reports.Report, error) {
	store, has := r.history.(reports.Store)
	if !has {
		return reports.Report{}, refusal.NotFound("this program's history does not keep what a report needs")
	}
	public, err := records.Record(ctx)
	if err != nil {
		return reports.Report{}, err
	}
	sources := reports.Sources{Store: store, Services: map[string]alerting.ServiceStatus{}, Entries: public.Entries(), Zone: zone}
	for _, listed := range r.monitor.Survey("") {
		if status, ok := r.monitor.Service(listed.Name); ok {
			sources.Services[status.Name] = status
		}
	}
	return reports.Build(ctx, sources, request, time.Now())
}
