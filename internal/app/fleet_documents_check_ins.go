package app

import (
	"context"
	"time"

	"github.com/probe/probe/internal/app/checkins"
	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/fleet/shelf"
	"github.com/probe/probe/internal/record"
)

// checkInKind has each job's latest check-ins. Each hub works out for itself which are missed.
var checkInKind = shelf.Kind[[]checkins.Arrival]{
	Name:  "check-ins",
	Merge: checkins.MergeArrivals,
	Expires: func(arrivals []checkins.Arrival) time.Time {
		if len(arrivals) == 0 {
			return time.Time{}
		}
		return arrivals[len(arrivals)-1].At.Add(record.KeptFor)
	},
}

func (d *documents) openCheckIns(ctx context.Context) (err error) {
	d.checkIns, err = openShelf(ctx, d, bus.Hubs, checkInKind, func(journey string, arrivals []checkins.Arrival) {
		d.m.checkIns.Adopt(journey, arrivals)
	})
	return err
}

// checkInPeers is nil unless there may be other hubs. d may be nil.
func (d *documents) checkInPeers() checkins.Peers {
	if !d.hasPeers() {
		return nil
	}
	return d
}

// ShareCheckIn is as in [checkins.Peers].
func (d *documents) ShareCheckIn(journey string, a checkins.Arrival) <-chan struct{} {
	known, _ := d.checkIns.Get(journey)
	shared := d.checkIns.Put(journey, checkins.MergeArrivals(known, []checkins.Arrival{a}))
	if d.m.isNotifying() {
		return nil
	}
	return shared
}

// MayLackCheckIns is as in [checkins.Peers].
func (d *documents) MayLackCheckIns() bool {
	if d.m.peers.hub.IsAlone() {
		return false // no other hub may be left to find the job late
	}
	return !d.m.isNotifying() && (d.m.fleet.bus.Problem() != nil || !isClosed(d.checkIns.CaughtUp()))
}
