package publish

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/record"
)

// Monitor reports the current state of services, incidents and bulletins. probe's own is a [record.Keeper] too.
type Monitor interface {
	Service(name string) (alerting.ServiceStatus, bool)
	OpenIncidents() []alerting.Incident
	Bulletins() []alerting.Bulletin
}

// History reads stored uptime and incidents.
type History interface {
	Rollups(ctx context.Context, q alerting.RollupQuery) ([]alerting.Rollup, error)
	Incidents(ctx context.Context, q alerting.IncidentQuery) ([]alerting.Incident, error)
}

// Publisher keeps a bulletin. what says how it changed.
type Publisher interface {
	Publish(b alerting.Bulletin, what, by string) alerting.Bulletin
}

// Records gives the pages the public record.
//
// That is the monitor's own, if it keeps one. For any other monitor it is a record in memory, which takes over the
// monitor's incidents and bulletins whenever it is asked for, and hands operators' changes back as bulletins.
type Records struct {
	record   *record.Record
	isStored bool

	catalog Catalog
	monitor Monitor
	history History
	// readAt is when a record in memory last read the history, or nil.
	readAt atomic.Pointer[time.Time]
}

// NewRecords reads nothing yet. publisher may be nil if nobody changes the record.
func NewRecords(catalog Catalog, monitor Monitor, history History, publisher Publisher) *Records {
	r := &Records{catalog: catalog, monitor: monitor, history: history}
	if keeper, keeps := monitor.(record.Keeper); keeps {
		r.record, r.isStored = keeper.PublicRecord(), true
		return r
	}
	r.record = record.New(record.Documents{}, func(changes record.Documents) <-chan struct{} {
		if a := changes.Action; a != nil {
			publisher.Publish(changes.Entries[0].Bulletin(), a.What, a.By)
		}
		return nil
	})
	r.record.List(catalog.listed(), time.Now())
	return r
}

// IsStored reports whether the monitor keeps the record. If not, only what a bulletin can say outlasts the handler:
// posts, updates, titles and hides.
func (r *Records) IsStored() bool { return r.isStored }

// Record returns the record, up to date. Only one that is not stored reads the history, and so can fail.
func (r *Records) Record(ctx context.Context) (*record.Record, error) {
	if r.isStored {
		return r.record, nil
	}
	now := time.Now()
	since := now.Add(-record.KeptFor)
	if readAt := r.readAt.Load(); readAt != nil {
		since = readAt.Add(-time.Minute) // an incident may be stored a little after it opens
	}
	past, err := r.record.ReadIncidents(ctx, r.history, since)
	if err != nil {
		return nil, err
	}
	r.takeOver(past, time.Now())
	r.readAt.Store(&now)
	return r.record, nil
}

// present returns the record without reading the history.
func (r *Records) present(now time.Time) *record.Record {
	if !r.isStored {
		r.takeOver(nil, now)
	}
	return r.record
}

func (r *Records) takeOver(past []alerting.Incident, now time.Time) {
	o := record.Observation{Open: r.monitor.OpenIncidents(), Past: past, Service: r.monitor.Service, Maintenance: r.catalog.Maintenance}
	r.record.TakeOver(o, r.monitor.Bulletins(), now)
}
