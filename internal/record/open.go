package record

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
)

// History reads stored incidents.
type History interface {
	Incidents(ctx context.Context, q alerting.IncidentQuery) ([]alerting.Incident, error)
}

// Store keeps a record, and what came before it.
type Store interface {
	History
	Bulletins(ctx context.Context, since time.Time) ([]alerting.Bulletin, error)
	PublicRecord(ctx context.Context) (Documents, error)
	SavePublicRecord(Documents) <-chan struct{}
}

// Open carries on from a store. If that has no record yet, the record takes over the history of the public services.
// Otherwise it catches up with their latest incidents, since a crash can come between an incident's write and its own.
func Open(ctx context.Context, db Store, components []Component, windows []alerting.Maintenance) (*Record, error) {
	stored, err := db.PublicRecord(ctx)
	if err != nil {
		return nil, err
	}
	r := New(stored, db.SavePublicRecord)
	now := time.Now()
	if stored.Listings != nil {
		incidents, err := r.ReadIncidents(ctx, db, now)
		if err != nil {
			return nil, err
		}
		r.CatchUp(incidents, now)
		r.List(components, now)
		return r, nil
	}

	r.List(components, now)
	if err := r.takeOverStore(ctx, db, windows, now); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Record) takeOverStore(ctx context.Context, db Store, windows []alerting.Maintenance, now time.Time) error {
	incidents, err := r.ReadIncidents(ctx, db, now.Add(-KeptFor))
	if err != nil {
		return err
	}
	bulletins, err := db.Bulletins(ctx, time.Time{})
	if err != nil {
		return fmt.Errorf("read what operators have told customers: %w", err)
	}
	r.TakeOver(Observation{Past: incidents, Maintenance: windows}, bulletins, now)
	return nil
}

// ReadIncidents reads each public service's incidents since a time, and always its latest few. They come oldest first.
func (r *Record) ReadIncidents(ctx context.Context, history History, since time.Time) ([]alerting.Incident, error) {
	const latestFew, pageSize = 3, 200
	r.mu.Lock()
	listings := r.listings
	r.mu.Unlock()

	var all []alerting.Incident
	for _, l := range listings {
		q := alerting.IncidentQuery{Service: l.Service, Kind: alerting.Availability, Limit: latestFew}
		for l.isPublic() {
			page, err := history.Incidents(ctx, q)
			if err != nil {
				return nil, fmt.Errorf("read the incidents of %s: %w", l.Service, err)
			}
			for _, i := range page {
				i.Evidence, i.Timeline, i.Told = nil, nil, nil // they are most of its size
				all = append(all, i)
			}
			if len(page) < q.Limit {
				break
			}
			oldest := page[len(page)-1]
			if oldest.OpenedAt.Before(since) || oldest.ID == q.BeforeID {
				break
			}
			q.BeforeTime, q.BeforeID, q.Limit = oldest.OpenedAt, oldest.ID, pageSize
		}
	}
	slices.SortStableFunc(all, func(a, b alerting.Incident) int { return a.OpenedAt.Compare(b.OpenedAt) })
	return all, nil
}
