package app

import (
	"context"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/fleet/shelf"
	"github.com/probe/probe/internal/record"
)

var entryKind = shelf.Kind[record.Entry]{
	Name:  "entries",
	Merge: record.MergeEntries,
	Limit: 50_000,
	Expires: func(e record.Entry) time.Time {
		if e.KeptFrom().IsZero() {
			return time.Time{}
		}
		return e.KeptFrom().Add(record.KeptFor)
	},
}

// listingKind has one document.
var listingKind = shelf.Kind[[]record.Listing]{Name: "listings", Merge: record.MergeListings}

const listingsID = "all"

func (d *documents) openRecord(ctx context.Context) (err error) {
	d.entries, err = openShelf(ctx, d, bus.Hubs, entryKind, func(_ string, e record.Entry) {
		d.m.record.Adopt(record.Documents{Entries: []record.Entry{e}}, d.Store.SavePublicRecord)
	})
	if err != nil {
		return err
	}
	d.listings, err = openShelf(ctx, d, bus.Hubs, listingKind, func(_ string, listings []record.Listing) {
		d.m.record.Adopt(record.Documents{Listings: listings}, d.Store.SavePublicRecord)
	})
	if err != nil {
		return err
	}
	stored, err := d.PublicRecord(ctx)
	for _, e := range stored.Entries {
		d.entries.Offer(e.ID, e, e.ChangedAt)
	}
	if stored.Listings != nil {
		d.listings.Offer(listingsID, stored.Listings, time.Time{})
	}
	d.followers = append(d.followers, d.catchUpAtTakeovers)
	return err
}

// SavePublicRecord shares and stores changes to the record.
func (d *documents) SavePublicRecord(changes record.Documents) <-chan struct{} {
	if !d.hasPeers() {
		return d.Store.SavePublicRecord(changes)
	}
	var shared <-chan struct{}
	for _, e := range changes.Entries {
		shared = d.entries.Put(e.ID, e)
	}
	if changes.Listings != nil {
		d.listings.Put(listingsID, changes.Listings)
	}
	if changes.Action == nil {
		return d.Store.SavePublicRecord(changes)
	}
	d.shareAction(*changes.Action)
	return d.afterBriefWait(d.Store.SavePublicRecord(changes), shared)
}

// tellsCustomers reports whether this probe adds to the record by itself, and mails. d may be nil.
func (d *documents) tellsCustomers() bool {
	if !d.hasPeers() {
		return true
	}
	tells := d.m.isNotifying() && isClosed(d.entries.CaughtUp()) && isClosed(d.listings.CaughtUp())
	if !tells {
		d.owesCatchUp.Store(true)
	}
	return tells
}

// catchUpAtTakeovers tells customers of what opened or ended while no hub did, as [record.Open] does after a crash.
// It also finishes what a crash has left of a retraction.
func (d *documents) catchUpAtTakeovers(ctx context.Context) {
	d.owesCatchUp.Store(true)
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if !d.tellsCustomers() {
			continue
		}
		d.finishRetractions()
		if !d.owesCatchUp.Swap(false) {
			continue
		}
		if err := d.catchUpWithIncidents(ctx); err != nil && ctx.Err() == nil {
			d.m.logger.Error("the status page may lack what happened during the takeover", "error", err)
		}
	}
}

func (d *documents) catchUpWithIncidents(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	select {
	case <-d.Flushed():
	case <-ctx.Done():
		return ctx.Err()
	}
	incidents, err := d.m.record.ReadIncidents(ctx, d.Store, time.Now())
	if err != nil {
		return err
	}
	// Evaluations follow the open ones, of which the database may have an older copy by now.
	incidents = slices.DeleteFunc(incidents, func(i alerting.Incident) bool { return !i.Resolved() })
	if d.tellsCustomers() {
		d.m.record.CatchUp(incidents, time.Now())
	}
	return nil
}
