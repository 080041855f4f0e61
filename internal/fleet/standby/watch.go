package standby

import (
	"context"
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
	// stored is the incident in this hub's database, if it had no record of it.
	stored   *alerting.Incident
	isMerged bool
}

// arrival is an entry of the bucket, decoded before the lock is taken.
type arrival struct {
	bus.Entry
	docket *docket
	stored *alerting.Incident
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
		return a
	}
	if d.Incident.ID == "" || !isOffer && entry.Key != docketPrefix+d.Incident.ID {
		return a
	}
	a.docket = d
	if isOffer {
		if i, found := h.lookUp(d.Incident.ID); found && i.Resolved() {
			a.stored = &i
		}
	}
	return a
}

// lookUp takes a database that does not answer for one that lacks the incident.
func (h *Hub) lookUp(id string) (alerting.Incident, bool) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	i, found, err := h.options.Store.Incident(ctx, id)
	return i, found && err == nil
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
	switch {
	case a.Key == leaseKey:
		h.takeClaim(a.Entry)
	case strings.HasPrefix(a.Key, hubPrefix):
		h.takeBeat(a.Entry)
	case strings.HasPrefix(a.Key, docketPrefix):
		h.takeDocket(a)
	case a.docket != nil:
		h.offers[a.Key] = &offer{docket: *a.docket, revision: a.Revision, stored: a.stored}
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
