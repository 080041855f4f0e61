package standby

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/fleet/lease"
	"github.com/probe/probe/internal/fleet/wire"
)

// Another hub's silence is counted in this hub's own beats, as the watch shows them. So it does not grow while this one is
// frozen or cut off.
const (
	liveWithin     = 3
	replacedAfter  = 5
	silentAfter    = int(30 * time.Second / wire.BeatEvery)
	forgottenAfter = int(24 * time.Hour / wire.BeatEvery)
)

// beat is what a hub says of itself.
type beat struct {
	Name       string                        `json:"name"`
	Path       string                        `json:"path"`
	Number     uint64                        `json:"number"`
	Fitness    Fitness                       `json:"fitness"`
	Conditions map[string]alerting.Condition `json:"conditions,omitempty"`
	// IsCutOff says that it gets no answers from the bucket, although its beats may arrive. It then cannot take the lease.
	IsCutOff bool `json:"cut_off,omitempty"`
}

func (b beat) isSameHubAs(other beat) bool { return b.Name == other.Name && b.Path == other.Path }

// peer is another hub.
type peer struct {
	beat
	revision uint64
	heardAt  time.Time // zero until it has been seen to beat
	missed   int
}

func (p *peer) isLive() bool { return p.missed <= liveWithin && time.Since(p.heardAt) < lease.HoldFor }

// roster is what a hub knows of itself and the others.
type roster struct {
	others map[string]*peer // by key
	own    beat
	// measuredAt is when the fitness in own was measured.
	measuredAt time.Time
	// isNew says that the hub's database is new, so that it may stand in for a hub of another name.
	isNew, hasReplaced bool
	// deliveredAt is when a notification last arrived, and unreachableAt when none could.
	deliveredAt, unreachableAt time.Time
	// failedAt is when any notifier was last failing. hasSentAll says that the hub notifies, and has nothing left to send.
	failedAt   time.Time
	hasSentAll bool
	// heldSince is since when the hub has had the lease without taking over.
	heldSince time.Time
	// keptUpAt is when it was last not behind, or had a cut to blame.
	keptUpAt time.Time
	// cutAt is when it was last known to be cut off.
	cutAt time.Time
}

func (r *roster) keepOnly(listed map[string]bool) {
	maps.DeleteFunc(r.others, func(key string, _ *peer) bool { return !listed[key] })
}

func (h *Hub) takeBeat(entry bus.Entry) {
	others := h.roster.others
	var b beat
	switch known := others[entry.Key]; {
	case entry.Key == hubPrefix+h.boot:
		for _, p := range others {
			p.missed++
		}
	case entry.Deleted || json.Unmarshal(entry.Value, &b) != nil:
		delete(others, entry.Key)
	case known == nil:
		others[entry.Key] = &peer{beat: b, revision: entry.Revision}
	case known.Number != b.Number:
		*known = peer{beat: b, revision: entry.Revision, heardAt: time.Now()}
	}
}

// beat says that the hub is there until ctx ends, and then that it has left on purpose.
func (h *Hub) beat(ctx context.Context) {
	ticker := time.NewTicker(wire.BeatEvery)
	defer ticker.Stop()
	call := func(do task) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
		defer cancel()
		_ = do(ctx) // the next beat tries again, and the lease notices a cut
	}
	for ctx.Err() == nil {
		value, replace := h.nextBeat()
		call(func(ctx context.Context) error {
			_, err := h.options.Bucket.Put(ctx, hubPrefix+h.boot, value)
			return err
		})
		if replace != nil {
			call(replace)
		}
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
	call(func(ctx context.Context) error { return h.options.Bucket.Delete(ctx, hubPrefix+h.boot, 0) })
}

// nextBeat also returns the removal of a hub that is gone for good, if there is one.
func (h *Hub) nextBeat() (value []byte, removal task) {
	fitness := h.measureFitness()
	h.mu.Lock()
	defer h.mu.Unlock()
	r := &h.roster
	r.own.Fitness, r.own.IsCutOff = fitness, h.lease.CutFor() > 0
	r.own.Number++
	value, _ = json.Marshal(r.own) // it has nothing that could fail

	for key, p := range r.others {
		hasDiedBefore := p.heardAt.IsZero() && p.missed >= replacedAfter
		isReplaced := hasDiedBefore && (p.isSameHubAs(r.own) || r.isNew && !r.hasReplaced && !r.hasSuccessor(p))
		if isReplaced || p.missed >= forgottenAfter {
			return value, h.deletionOf(key, p.revision, func() {
				r.hasReplaced = true
				delete(r.others, key)
			})
		}
	}
	return value, nil
}

// hasSuccessor reports whether a hub has started again.
func (r *roster) hasSuccessor(gone *peer) bool {
	for _, p := range r.others {
		if p.isLive() && p.isSameHubAs(gone.beat) {
			return true
		}
	}
	return false
}

// Status is what a hub knows of all the hubs.
type Status struct {
	// Hubs has this one too, and is sorted by name.
	Hubs []Member
	// CutOffSince is zero unless this hub cannot reach NATS. Its incidents, and what it says of the others, are as of then.
	CutOffSince time.Time
}

// Member is one hub.
type Member struct {
	Name                          string
	IsThis, IsNotifying, IsSilent bool
	// HeardAt is zero for this hub, and for one that it has not heard since it started.
	HeardAt time.Time
	Fitness Fitness
}

// Status reports on the hubs.
func (h *Hub) Status() Status {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := Status{Hubs: []Member{{Name: h.options.Name, IsThis: true, IsNotifying: h.IsNotifying(), Fitness: h.roster.own.Fitness}}}
	if cutFor := h.lease.CutFor(); cutFor >= lease.HoldFor {
		s.CutOffSince = time.Now().Add(-cutFor)
	}
	for _, key := range slices.Sorted(maps.Keys(h.roster.others)) {
		p := h.roster.others[key]
		holds := strings.TrimPrefix(key, hubPrefix) == h.claim.Holder && !h.claim.Released
		s.Hubs = append(s.Hubs, Member{
			Name: p.Name, HeardAt: p.heardAt, Fitness: p.Fitness, IsSilent: p.missed >= silentAfter,
			IsNotifying: holds && p.missed <= liveWithin && s.CutOffSince.IsZero(),
		})
	}
	slices.SortStableFunc(s.Hubs, func(a, b Member) int { return cmp.Compare(a.Name, b.Name) })
	return s
}
