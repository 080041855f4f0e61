package record

import (
	"context"
	"fmt"
	"reflect"
	"time"

	"github.com/probe/probe/internal/record/publicid"
)

// OpenShared is [Open] for a hub that shares its record with another. It appends nothing to a record that has begun, since
// its copy may be behind. The hub that notifies calls [Record.CatchUp] once it has the other's.
func OpenShared(ctx context.Context, db Store, components []Component) (*Record, error) {
	stored, err := db.PublicRecord(ctx)
	if err != nil {
		return nil, err
	}
	r := New(stored, db.SavePublicRecord)
	r.isShared = true
	r.List(components, time.Now())
	if stored.Listings != nil {
		return r, nil
	}
	return r, r.takeOverStore(ctx, db, nil, time.Now())
}

// Adopt merges another hub's entries and listings into the record. What that changes goes to journal, and not to the record's own.
func (r *Record) Adopt(theirs Documents, journal Journal) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var changes Documents
	for _, e := range theirs.Entries {
		ours, isKnown := r.entries[e.ID]
		if isKnown {
			e = MergeEntries(ours, e)
		}
		if !reflect.DeepEqual(ours, e) {
			r.put(e)
			changes.Entries = append(changes.Entries, e)
		}
	}
	if theirs.Listings != nil {
		// This hub's own config still says what is public here.
		listings := relist(MergeListings(r.listings, theirs.Listings), r.components, moment(time.Now()))
		if !reflect.DeepEqual(listings, r.listings) {
			r.setListings(listings)
			changes.Listings = listings
		}
	}
	if changes.Entries != nil || changes.Listings != nil {
		r.signalChange()
		journal(changes)
	}
}

// Forbid makes [Record.Change] fail with an error from now on.
func (r *Record) Forbid(refusal error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refusal = refusal
}

// newUpdateID names an update that is to follow the first ones of an entry.
//
// In a shared record a position will not do, since both hubs may fill it. There an operator's update is named by its
// serial, and probe's own by what it says, so that it counts once if both hubs add it during a takeover.
func (r *Record) newUpdateID(entryID string, first []Update, u Update) string {
	if !r.isShared {
		return updateID(entryID, len(first))
	}
	if !u.Automatic {
		return publicid.Of("update", fmt.Sprint(entryID, " ", u.Serial, " ", u.By, " ", u.Body))
	}
	earlier := 0
	for _, other := range first {
		if other.Automatic {
			earlier++
		}
	}
	return publicid.Of("update", fmt.Sprint(entryID, " ", earlier, " ", u.Stage, " ", u.Impact))
}
