package hub

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/fleet/runlog"
	"github.com/probe/probe/internal/pick"
)

const locationKind = "location"

// storedSeat is what a hub remembers of a seat over a restart. A location's document is a list of them.
type storedSeat struct {
	Shard    string    `json:"shard,omitempty"`
	HeardAt  time.Time `json:"heard_at,omitzero"`
	KnownAt  time.Time `json:"known_at"`
	IsSilent bool      `json:"silent,omitempty"`
	// Extra keeps the incidents of those journeys open until an outline has come.
	Extra []Extra `json:"extra,omitempty"`
}

func (h *Hub) recall(ctx context.Context) error {
	documents, err := h.store.Documents(ctx, locationKind)
	for _, d := range documents {
		var seats []storedSeat
		if json.Unmarshal(d.JSON, &seats) != nil || len(seats) == 0 {
			continue // the location will be known again as soon as it is heard
		}
		l := newLocation(d.ID, h.startedAt)
		clear(l.seats)
		for _, s := range seats {
			l.seats[s.Shard] = &seat{shard: s.Shard, heardAt: s.HeardAt, knownAt: s.KnownAt, isSilent: s.IsSilent, extra: s.Extra}
			// A clock that has been set back must not keep it from ever falling silent.
			if pick.Later(s.HeardAt, s.KnownAt).After(h.startedAt) {
				l.seats[s.Shard].heardAt, l.seats[s.Shard].knownAt = h.startedAt, h.startedAt
			}
		}
		l.savedAt = h.startedAt
		h.locations[d.ID] = l
	}
	h.extra = h.gatherExtra()
	return err
}

// remember stores a location when something has changed, and now and then for the time at which it was heard.
func (h *Hub) remember(l *location, now time.Time) {
	const every = 10 * time.Minute
	if !l.mustSave && now.Sub(l.savedAt) < every {
		return
	}
	var seats []storedSeat
	for _, s := range inOrder(l.seats) {
		seats = append(seats, storedSeat{s.shard, s.heardAt, s.knownAt, s.isSilent, s.extra})
	}
	if document, err := json.Marshal(seats); err == nil {
		h.store.SaveDocuments(runlog.Document{Kind: locationKind, ID: l.name, JSON: document})
	}
	l.mustSave, l.savedAt = false, now
}

// ExpectSilent takes on a location that another hub has reported as silent, and that this one has never heard.
// Otherwise this hub would end the warning as soon as it took over.
func (h *Hub) ExpectSilent(i *alerting.Incident) {
	name, isAboutSilence := strings.CutPrefix(i.Subject, silentPrefix)
	wasHeard := i.Since.Before(i.OpenedAt)
	if i.Kind != alerting.Monitor || !isAboutSilence || !wasHeard || time.Since(i.Since) >= retiredAfter-time.Minute {
		return
	}
	h.locked(func() {
		if h.locations[name] != nil || len(h.settings.Locations) > 0 {
			return
		}
		if l := h.locationOf(name, i.Since); l != nil {
			l.seats[""].heardAt, l.seats[""].isSilent, l.mustSave = i.Since, true, true
		}
	})
}

func (h *Hub) forget(location string) {
	h.options.Logger.Info("a location is no longer expected", "location", location)
	h.store.SaveDocuments(runlog.Document{Kind: locationKind, ID: location})
}
