package operator

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/refusal"
)

const (
	// Within repeatWindow, the version that a service was last marked with is the same deploy, reported again.
	repeatWindow = 15 * time.Minute
	// Evidence is worked out from memory, which has each service's mostRecentDeploys of the last deploysRemembered.
	mostRecentDeploys = 50
	deploysRemembered = 14 * 24 * time.Hour
)

// Deploys is the recent deploy markers. Its methods are safe for concurrent use.
type Deploys struct {
	store Store

	mu        sync.Mutex
	byService map[string][]alerting.Deploy
	// matched has the time of each service's latest marker for which a rollout has been seen.
	matched map[string]time.Time
}

// LoadDeploys carries on from the markers in the store.
func LoadDeploys(ctx context.Context, db Store) (*Deploys, error) {
	stored, err := db.Deploys(ctx, "", time.Now().Add(-deploysRemembered))
	if err != nil {
		return nil, fmt.Errorf("read the deploy markers: %w", err)
	}
	d := &Deploys{store: db, byService: map[string][]alerting.Deploy{}, matched: map[string]time.Time{}}
	for _, marker := range stored {
		d.remember(marker)
	}
	return d, nil
}

// Recent returns a service's latest markers, oldest first. The caller must not change them.
func (d *Deploys) Recent(service string) []alerting.Deploy {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.byService[service]
}

func (d *Deploys) remember(marker alerting.Deploy) {
	known := d.byService[marker.Service]
	kept := known[max(0, len(known)-mostRecentDeploys+1):]
	d.byService[marker.Service] = append(slices.Clip(kept), marker)
}

// mark returns the marker as it is kept: for a repeat, the first. A repeat is saved too, so that it also waits for the disk.
func (d *Deploys) mark(marker alerting.Deploy) (kept alerting.Deploy, stored <-chan struct{}) {
	d.mu.Lock()
	defer d.mu.Unlock()
	marker.At = time.Now().UTC().Truncate(time.Millisecond)
	if known := d.byService[marker.Service]; len(known) > 0 {
		latest := known[len(known)-1]
		if latest.Version == marker.Version && marker.At.Sub(latest.At) < repeatWindow {
			return latest, d.store.SaveDeploy(latest)
		}
		// A service's markers are told apart, and put in order, by their times.
		if !marker.At.After(latest.At) {
			marker.At = latest.At.Add(time.Millisecond)
		}
	}
	d.remember(marker)
	return marker, d.store.SaveDeploy(marker)
}

// MarkDeploy notes that a version of a service is being deployed now. It succeeds only once the marker is on disk.
func (a *Actions) MarkDeploy(ctx context.Context, service, version, by string) (alerting.Deploy, error) {
	c := a.options.Runner.Config()
	known := make([]string, len(c.Services))
	for i, s := range c.Services {
		known[i] = s.Name
	}
	if !slices.Contains(known, service) {
		if j := a.options.Runner.Journey(service); j != nil {
			return alerting.Deploy{}, refusal.NotFound(fmt.Sprintf("%q is a journey; name its service, %q", service, j.Service))
		}
		return alerting.Deploy{}, noSuchService(c, service, known)
	}
	marker, stored := a.options.Deploys.mark(alerting.Deploy{Service: service, Version: version, By: by})
	a.options.Logger.Info("deploy marked", "service", service, "version", version, "by", by)
	if !reachesDisk(ctx, stored) {
		return marker, refusal.Unavailable("the marker counts for now, but cannot be stored, so a restart would lose it; send it again")
	}
	return marker, nil
}
