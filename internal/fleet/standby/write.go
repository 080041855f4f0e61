package standby

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/fleet/lease"
)

const (
	// At most writesAtOnce are made in each writeSpacing.
	writesAtOnce, writeSpacing = 25, 50 * time.Millisecond
	retryAfter                 = 250 * time.Millisecond

	// The bucket keeps the dockets of resolved incidents within all of these.
	keepResolvedFor = 7 * 24 * time.Hour
	mostResolved    = 2000
	roomForResolved = 16 << 20
)

// task is one call to the bucket.
type task func(context.Context) error

// write shares records until ctx ends.
func (h *Hub) write(ctx context.Context) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	var prunedAt time.Time
	for ctx.Err() == nil {
		tasks := h.dueWrites()
		if len(tasks) == 0 && time.Since(prunedAt) > time.Minute {
			if tasks = h.dueDeletions(); len(tasks) == 0 {
				prunedAt = time.Now()
			}
		}
		if len(tasks) == 0 {
			select {
			case <-ctx.Done():
			case <-ticker.C:
			case <-h.wake:
			}
			continue
		}
		pause := writeSpacing
		if err := h.perform(ctx, tasks); err != nil {
			pause = retryAfter
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

func (h *Hub) perform(ctx context.Context, tasks []task) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	errs := make([]error, len(tasks))
	var running sync.WaitGroup
	for at, do := range tasks {
		running.Go(func() { errs[at] = do(ctx) })
	}
	running.Wait()
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.writeProblem == nil {
		h.writeFailsSince = time.Now()
	}
	h.writeProblem = cmp.Or(errs...)
	return h.writeProblem
}

// dueWrites puts first what a notification waits for, and then what has waited longest.
func (h *Hub) dueWrites() (tasks []task) {
	h.mu.Lock()
	defer h.mu.Unlock()
	isHolder := h.tenure != ""
	isCutOff := h.lease.CutFor() >= lease.HoldFor // each try would compress the dockets again, for nothing
	if h.listings == 0 || isCutOff || isHolder && h.claim.Tenure != h.tenure {
		return nil
	}
	now := time.Now()
	due := slices.DeleteFunc(slices.Collect(maps.Values(h.unwritten)), func(r *record) bool {
		return now.Before(r.notBefore) || h.news[r.ours.Incident.ID] != nil
	})
	rank := func(r *record) uint64 {
		if r.written != nil {
			return 0
		}
		return r.firstChange
	}
	slices.SortFunc(due, func(a, b *record) int { return cmp.Compare(rank(a), rank(b)) })
	for _, r := range due[:min(len(due), writesAtOnce)] {
		tasks = append(tasks, h.writeOf(r, isHolder))
	}
	for key, o := range h.offers {
		if isHolder && o.isMerged && h.unwritten[o.docket.Incident.ID] == nil && len(tasks) < writesAtOnce {
			tasks = append(tasks, h.deletionOf(key, o.revision, func() {
				if h.offers[key] == o {
					delete(h.offers, key)
				}
			}))
		}
	}
	for key, revision := range h.spoiled {
		if isHolder && len(tasks) == 0 { // a docket that is written takes the value's place anyway
			tasks = append(tasks, h.deletionOf(key, revision, func() { delete(h.spoiled, key) }))
		}
	}
	return tasks
}

// writeOf takes the revision now, while no other tenure has been seen. So however late the write comes, it cannot replace
// anything that a later holder has written.
func (h *Hub) writeOf(r *record, isHolder bool) task {
	d, revision, listings := r.ours, r.revision, h.listings
	d.Writer, d.Change = h.boot, r.change
	id := d.Incident.ID
	return func(ctx context.Context) error {
		data, err := d.encode()
		switch {
		case err != nil:
		case isHolder:
			revision, err = h.options.Bucket.Swap(ctx, docketPrefix+id, data, revision)
		default:
			_, err = h.options.Bucket.Put(ctx, offerPrefix+id+"."+h.boot, data)
		}
		h.mu.Lock()
		defer h.mu.Unlock()
		if err != nil {
			r.firstChange = h.changes + 1 // others go first, in case the fault is in this one
			return err
		}
		if isHolder && listings == h.listings && revision >= r.revision {
			r.shared, r.revision, r.size = &d, revision, len(data)
		}
		r.writtenAt = time.Now()
		r.firstChange = r.change
		if r.change == d.Change && isHolder == (h.tenure != "") {
			delete(h.unwritten, id)
		}
		if r.written != nil && len(r.ours.since(d)) == 0 {
			close(r.written)
			r.written = nil
		}
		return nil
	}
}

// deletionOf calls done, with the lock held, once the key is gone or has been written again.
func (h *Hub) deletionOf(key string, revision uint64, done func()) task {
	return func(ctx context.Context) error {
		err := h.options.Bucket.Delete(ctx, key, revision)
		if err != nil && !errors.Is(err, bus.ErrConflict) && !errors.Is(err, bus.ErrNoKey) {
			return err
		}
		h.mu.Lock()
		defer h.mu.Unlock()
		done()
		return nil
	}
}

// dueDeletions has the dockets of the resolved incidents that are beyond what is kept.
func (h *Hub) dueDeletions() (tasks []task) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.IsNotifying() {
		return nil
	}
	resolved := slices.DeleteFunc(slices.Collect(maps.Values(h.records)), func(r *record) bool {
		return !r.ours.Incident.Resolved() || r.revision == 0 || h.unwritten[r.ours.Incident.ID] != nil
	})
	slices.SortFunc(resolved, func(a, b *record) int { return b.ours.Incident.ResolvedAt.Compare(a.ours.Incident.ResolvedAt) })
	size := 0
	for at, r := range resolved {
		size += r.size
		i := r.ours.Incident
		waiting, _ := split(r.ours.Deliveries)
		isFinished := len(waiting) == 0 && len(r.ours.unended().Told) == 0
		isOld := time.Since(i.ResolvedAt) > keepResolvedFor
		if (isOld || isFinished && (at >= mostResolved || size > roomForResolved)) && len(tasks) < writesAtOnce {
			tasks = append(tasks, h.deletionOf(docketPrefix+i.ID, r.revision, func() {
				if h.unwritten[i.ID] == nil {
					h.forget(i.ID)
				}
			}))
		}
	}
	return tasks
}
