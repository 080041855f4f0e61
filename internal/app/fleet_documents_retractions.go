package app

import (
	"context"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/fleet/shelf"
	"github.com/probe/probe/internal/retractions"
)

// sharedRetraction is the latest that an operator has said of an episode.
type sharedRetraction struct {
	Retraction alerting.Retraction `json:"retraction"`
	Undone     bool                `json:"undone,omitempty"`
	// Act is higher for each later word of an operator. It stays when the notifying hub adds the episode's end.
	Act int64 `json:"act"`
}

var retractionKind = shelf.Kind[sharedRetraction]{
	Name:    "retractions",
	Expires: func(s sharedRetraction) time.Time { return s.Retraction.At.Add(sharedFor) },
	Merge: func(older, newer sharedRetraction) sharedRetraction {
		if older.Act > newer.Act || older.Act == newer.Act && !older.Retraction.Until.IsZero() && newer.Retraction.Until.IsZero() {
			return older
		}
		return newer
	},
}

func (d *documents) openRetractions(ctx context.Context) (err error) {
	d.unfinished = map[string]time.Time{}
	d.retractions, err = openShelf(ctx, d, bus.Hubs, retractionKind, func(id string, s sharedRetraction) {
		s.Retraction.Undone = s.Undone
		ctx, cancel := context.WithTimeout(d.m.fleet.team.Context(), time.Minute)
		defer cancel()
		if err := d.m.AdoptRetraction(ctx, s.Retraction); err != nil {
			d.m.logger.Error("this hub's uptime has not followed a retraction; restart it", "episode", id, "error", err)
		}
		d.mu.Lock()
		defer d.mu.Unlock()
		d.unfinished[id] = time.Now()
	})
	if err != nil {
		return err
	}
	stored, err := d.Retractions(ctx, retractions.Query{WithoutRuns: true})
	for _, r := range stored {
		if _, isKnown := d.retractions.Get(r.ID()); !isKnown && time.Since(r.At) < sharedFor {
			d.retractions.Offer(r.ID(), sharedRetraction{Retraction: r.Retraction, Act: r.At.UnixMicro()}, r.At)
		}
	}
	return err
}

// finishRetractions has the record follow the retractions that this hub has adopted or found at its start, in case a crash
// came between the two. Usually the record's half is only on its way, so it is given some time.
func (d *documents) finishRetractions() {
	const patience = 10 * time.Second
	d.mu.Lock()
	defer d.mu.Unlock()
	for id, adoptedAt := range d.unfinished {
		if time.Since(adoptedAt) < patience {
			continue
		}
		delete(d.unfinished, id)
		s, _ := d.retractions.Get(id)
		s.Retraction.Undone = s.Undone
		if err := d.m.FinishRetraction(s.Retraction); err != nil {
			d.m.logger.Error("the status page may not agree with a retraction; make it again", "episode", id, "error", err)
		}
	}
}

// shareRetractions passes on what an operator has retracted or undone. d may be nil.
func (d *documents) shareRetractions(changes []alerting.Retraction) {
	if !d.hasPeers() {
		return
	}
	for _, r := range changes {
		former, _ := d.retractions.Get(r.ID())
		d.retractions.Put(r.ID(), sharedRetraction{Retraction: r, Undone: r.Undone, Act: max(r.At.UnixMicro(), former.Act+1)})
	}
}

// shareEndsOfRetractions passes on the ends that the engine has given to retractions, so that both hubs leave out the same runs.
func (d *documents) shareEndsOfRetractions(changes []alerting.Retraction) {
	if !d.hasPeers() || !d.m.isNotifying() {
		return
	}
	for _, r := range changes {
		s, found := d.retractions.Get(r.ID())
		isSameAct := found && !s.Undone && !r.Undone && s.Retraction.At.Equal(r.At)
		if isSameAct && s.Retraction.Until.IsZero() && !r.Until.IsZero() {
			s.Retraction = r
			d.retractions.Put(r.ID(), s)
		}
	}
}
