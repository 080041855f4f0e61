package standby

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/fleet/lease"
)

// refillPatience is how long a standby leaves it to the holder to put back a docket that the bucket lacks.
const refillPatience = 5 * time.Second

// offer is another copy of a docket, for the holder to merge.
type offer struct {
	docket   docket
	revision uint64
	isMerged bool
}

// arrival is an entry of the bucket, decoded before the lock is taken.
type arrival struct {
	bus.Entry
	docket *docket
	// stored is the incident in this hub's database, if it has ended there.
	stored *docket
	// isSpoiled says that no release of probe could read the value.
	isSpoiled bool
}

func (h *Hub) read(entry bus.Entry) arrival {
	a := arrival{Entry: entry}
	isOffer := strings.HasPrefix(entry.Key, offerPrefix)
	if entry.Deleted || !isOffer && !strings.HasPrefix(entry.Key, docketPrefix) {
		return a
	}
	d, err := decode(entry.Value)
	if err != nil {
		h.options.Logger.Error("an incident from another hub cannot be read", "key", entry.Key, "error", err)
		a.isSpoiled = !errors.Is(err, errNewer)
		return a
	}
	if key := docketPrefix + d.Incident.ID; bus.CheckKey(key) != nil || !isOffer && entry.Key != key {
		a.isSpoiled = true
		return a
	}
	a.docket = d
	if isOffer || !d.Incident.Resolved() && !h.knows(d.Incident.ID) {
		a.stored = h.lookUpEnded(d.Incident.ID)
	}
	return a
}

func (h *Hub) knows(id string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.records[id] != nil
}

// lookUp takes a database that does not answer for one that lacks the incident.
func (h *Hub) lookUp(id string) (alerting.Incident, bool) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	i, found, err := h.options.Store.Incident(ctx, id)
	return i, found && err == nil
}

// lookUpEnded is nil unless the database has the incident's end.
func (h *Hub) lookUpEnded(id string) *docket {
	i, found := h.lookUp(id)
	if !found || !i.Resolved() {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	receipts, _ := h.options.Store.Deliveries(ctx, id) // the end counts without them
	d := &docket{Incident: i}
	for _, r := range receipts {
		d.noteReceipt(r)
	}
	return d
}

func (h *Hub) takeAll(bucket string, entries []bus.Entry) {
	arrivals := make([]arrival, len(entries))
	listed := map[string]bool{}
	for at, entry := range entries {
		arrivals[at] = h.read(entry)
		listed[entry.Key] = true
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	isSameBucket := bucket == h.bucket
	h.bucket = bucket
	h.listings++
	clear(h.offers)
	clear(h.spoiled)
	if isSameBucket {
		h.roster.keepOnly(listed)
	}
	for id, r := range h.records {
		wasPruned := isSameBucket && r.revision != 0 && r.ours.Incident.Resolved() && h.tenure == ""
		r.revision = 0
		switch {
		case listed[docketPrefix+id]:
			if !isSameBucket && r.shared != nil && r.ours.addsTo(*r.shared) {
				h.touch(r, time.Time{}) // its offer is lost
			}
		case wasPruned:
			h.forget(id)
		case r.ours.Incident.ID == "":
		case h.tenure != "", r.shared == nil && !r.ours.Incident.Resolved():
			h.touch(r, time.Time{})
		default:
			h.touch(r, time.Now().Add(refillPatience))
		}
	}
	for _, a := range arrivals {
		h.take(a)
	}
	h.parts.Hurry()
	h.lease.Nudge()
}

func (h *Hub) takeChange(entry bus.Entry) {
	a := h.read(entry)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.take(a)
}

func (h *Hub) take(a arrival) {
	delete(h.spoiled, a.Key)
	if a.isSpoiled {
		h.spoiled[a.Key] = a.Revision
	}
	if a.stored != nil && h.records[a.stored.Incident.ID] == nil {
		r := h.recordOf(a.stored.Incident.ID) // it ended so long ago that only the database has it
		r.ours = *a.stored
		h.touch(r, time.Time{})
	}
	switch {
	case a.Key == leaseKey:
		h.takeClaim(a.Entry)
	case strings.HasPrefix(a.Key, hubPrefix):
		h.takeBeat(a.Entry)
	case strings.HasPrefix(a.Key, docketPrefix):
		h.takeDocket(a)
	case a.docket != nil:
		h.offers[a.Key] = &offer{docket: *a.docket, revision: a.Revision}
		if h.tenure != "" {
			h.parts.Hurry()
		}
	default:
		delete(h.offers, a.Key)
	}
}

func (h *Hub) takeClaim(entry bus.Entry) {
	if entry.Deleted {
		return
	}
	was := h.claim
	h.claim = lease.Read(entry.Value)
	if h.claim.Tenure != was.Tenure {
		h.parts.Hurry()
	}
	if h.claim.Released && h.claim.Holder != h.boot {
		h.lease.Nudge()
	}
}

func (h *Hub) takeDocket(a arrival) {
	id := strings.TrimPrefix(a.Key, docketPrefix)
	r := h.records[id]
	switch {
	case r != nil && a.Revision < r.revision:
		return // it is older than a write that has been confirmed
	case r != nil && a.Deleted && r.ours.Incident.Resolved() && h.unwritten[id] == nil:
		h.forget(id)
	case r != nil && a.Deleted:
		r.revision = 0
		if r.ours.Incident.ID != "" {
			h.touch(r, time.Time{})
		}
	case r != nil && a.docket == nil:
		r.revision = a.Revision
		if a.isSpoiled && h.tenure != "" && r.ours.Incident.ID != "" {
			h.touch(r, time.Time{})
		}
	case a.docket != nil:
		r = h.recordOf(id)
		isKnown := r.shared != nil && r.shared.Writer == a.docket.Writer && r.shared.Change == a.docket.Change
		r.shared, r.revision, r.size = a.docket, a.Revision, len(a.Value)
		isOurs := a.docket.Writer == h.boot && h.tenure != "" && r.ours.Incident.ID != ""
		if !isKnown && !isOurs {
			h.news[id] = r
			h.parts.Hurry()
		}
	}
}

func (h *Hub) forget(id string) {
	delete(h.records, id)
	delete(h.news, id)
	delete(h.unwritten, id)
}
