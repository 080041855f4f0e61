package app

import (
	"context"
	"fmt"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/fleet/shelf"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/planned"
)

// Pauses, windows and deploy markers are for agents too. A pause that is made on an agent stays there.

var pauseKind = shelf.Kind[planned.Pause]{
	Name:    "pauses",
	Expires: func(p planned.Pause) time.Time { return p.Until.Add(sharedFor) },
	// A pause is never made longer, only replaced. So the version that ends first is the later one.
	Merge: func(older, newer planned.Pause) planned.Pause {
		if older.Until.Before(newer.Until) {
			return older
		}
		return newer
	},
}

func (d *documents) openPauses(ctx context.Context) (err error) {
	d.pauses, err = openShelf(ctx, d, bus.Plans, pauseKind, func(_ string, p planned.Pause) {
		d.Store.SavePause(p)
		d.m.plans.AdoptPause(p)
	})
	if err != nil || d.isAgent {
		return err
	}
	stored, err := d.Pauses(ctx, time.Now().Add(-sharedFor))
	for _, p := range stored {
		d.pauses.Offer(p.ID, p, p.Since)
	}
	return err
}

// SavePause shares and stores a pause.
func (d *documents) SavePause(p planned.Pause) <-chan struct{} {
	if !d.isAgent {
		d.pauses.Put(p.ID, p)
	}
	return d.Store.SavePause(p)
}

var windowKind = shelf.Kind[planned.Window]{
	Name:    "windows",
	Expires: func(w planned.Window) time.Time { return w.KeptFrom().Add(sharedFor) },
}

func (d *documents) openWindows(ctx context.Context) (err error) {
	d.windows, err = openShelf(ctx, d, bus.Plans, windowKind, func(_ string, w planned.Window) {
		d.Store.SaveWindow(w)
		d.m.plans.AdoptWindow(w)
	})
	if err != nil || d.isAgent {
		return err
	}
	stored, err := d.Windows(ctx, time.Now().Add(-sharedFor))
	for _, w := range stored {
		d.windows.Offer(w.ID, w, time.Time{})
	}
	return err
}

// SaveWindow shares and stores a window.
func (d *documents) SaveWindow(w planned.Window) <-chan struct{} {
	if !d.isAgent {
		d.windows.Put(w.ID, w)
	}
	return d.Store.SaveWindow(w)
}

// deploysSharedFor is as long as evidence looks back.
const deploysSharedFor = 14 * 24 * time.Hour

var deployKind = shelf.Kind[alerting.Deploy]{
	Name:    "deploys",
	Expires: func(marker alerting.Deploy) time.Time { return marker.At.Add(deploysSharedFor) },
	Limit:   50_000,
}

func deployID(marker alerting.Deploy) string {
	return fmt.Sprint(marker.Service, " ", marker.At.UnixMilli())
}

func (d *documents) openDeploys(ctx context.Context) (err error) {
	d.deploys, err = openShelf(ctx, d, bus.Plans, deployKind, func(_ string, marker alerting.Deploy) {
		if d.m.deploys.Adopt(marker) {
			d.Store.SaveDeploy(marker)
		}
	})
	if err != nil || d.isAgent {
		return err
	}
	stored, err := d.Deploys(ctx, "", time.Now().Add(-deploysSharedFor))
	for _, marker := range stored {
		d.deploys.Offer(deployID(marker), marker, marker.At)
	}
	return err
}

// SaveDeploy shares and stores a marker.
func (d *documents) SaveDeploy(marker alerting.Deploy) <-chan struct{} {
	if d.isAgent {
		d.m.agent.NoteDeploy(marker)
	} else {
		d.deploys.Offer(deployID(marker), marker, marker.At) // a marker never changes
	}
	return d.Store.SaveDeploy(marker)
}

// takeAgentsDeploy marks a deploy that an agent has seen, unless another agent or a pipeline has done so.
func (d *documents) takeAgentsDeploy(marker alerting.Deploy) {
	const longestText = 200
	marker.At = marker.At.UTC().Truncate(time.Millisecond)
	marker.Version = humanize.Printable(humanize.Line(marker.Version, longestText))
	marker.By = humanize.Printable(humanize.Line(marker.By, longestText))
	if _, isKnown := d.m.evaluator.Service(marker.Service); isKnown && d.m.deploys.Adopt(marker) {
		d.SaveDeploy(marker)
	}
}
