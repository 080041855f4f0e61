package app

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/probe/probe/internal/app/supervise"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/fleet/shard"
	"github.com/probe/probe/internal/host/heap"
)

// applyFunc puts a valid config in force, or says why it cannot.
type applyFunc func(context.Context, *config.Config) error

// reloader loads the config when it is asked to, and when its files have changed.
type reloader struct {
	shard   shard.Shard
	running config.Running
	apply   applyFunc
	logger  *slog.Logger
	team    *supervise.Team
	refusal atomic.Pointer[string]

	// mu is held for a whole reload.
	mu     sync.Mutex
	origin config.Origin // of the last load, refused or not
	// waiting is a valid config that a passing fault, such as one of the database, has kept from being applied.
	waiting *config.Config
}

func newReloader(ctx context.Context, first *config.Config, running config.Running, apply applyFunc, logger *slog.Logger) *reloader {
	r := &reloader{shard: first.Shard, running: running, apply: apply, logger: logger, team: supervise.NewTeam(ctx), origin: first.Origin}
	r.refusal.Store(new(""))
	return r
}

// problem says why the last reload was refused, or is empty.
func (r *reloader) problem() string { return *r.refusal.Load() }

func (r *reloader) start() {
	if r.origin.Path != "" {
		r.team.Go(r.followFiles)
	}
}

// stop cuts a reload short, waits for it, and refuses any other.
func (r *reloader) stop() {
	r.team.Cancel()
	r.mu.Lock()
	r.waiting = nil
	r.mu.Unlock()
	r.team.StopSoon()
}

// reload loads the config now. The error says why it is not in force.
func (r *reloader) reload() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.team.Context().Err() != nil {
		return errors.New("probe is shutting down")
	}
	return r.note(r.load(), false)
}

// followFiles reloads once the files have changed and then stayed still, so that half a saved file is not taken for all.
// A refused config is not loaded again until its files change, since loading a large one takes seconds.
func (r *reloader) followFiles(ctx context.Context) {
	const ticksToRetry = 5
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	var previous string
	for ticks := 1; ; ticks++ {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		previous = r.look(previous, ticks%ticksToRetry == 0)
	}
}

// look reloads if that is due, and returns the fingerprint of the files. previous is that of the last look.
func (r *reloader) look(previous string, mayRetry bool) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	current := r.origin.Fingerprint()
	stillChanging := current != previous
	if stillChanging || r.team.Context().Err() != nil {
		return current
	}
	// A load that a passing fault interrupted, such as a lack of descriptors, leaves no fingerprint.
	interrupted := r.origin.Loaded == ""
	switch {
	case !interrupted && current != r.origin.Loaded:
		_ = r.note(r.load(), false)
	case interrupted && mayRetry:
		_ = r.note(r.load(), true)
	case r.waiting != nil && mayRetry:
		_ = r.note(r.put(r.waiting), true)
	}
	return current
}

func (r *reloader) load() (err error) {
	heap.Sparing(func() { err = r.loadAndPut() })
	return err
}

func (r *reloader) loadAndPut() error {
	r.waiting = nil
	c, origin, err := r.origin.Reload(r.running)
	r.origin = origin
	if err != nil {
		return err
	}
	return r.put(c.ForShard(r.shard))
}

// put applies a valid config.
func (r *reloader) put(c *config.Config) error {
	r.waiting = nil
	if err := r.apply(r.team.Context(), c); err != nil {
		if _, lasting := errors.AsType[restartError](err); !lasting {
			r.waiting = c
		}
		return err
	}
	r.logger.Info("the config was reloaded", "journeys", len(c.Journeys))
	for _, warning := range c.Warnings {
		r.logger.Warn(warning.String())
	}
	for _, warning := range c.ShardWarnings {
		r.logger.Warn(warning)
	}
	return nil
}

// note keeps the outcome of a reload, and returns it. A retry does not log the same refusal again.
func (r *reloader) note(err error, isRetry bool) error {
	if err == nil {
		r.refusal.Store(new(""))
		return nil
	}
	if !isRetry || err.Error() != r.problem() {
		r.logger.Error("the config was not reloaded; the old one stays in force", "error", err)
	}
	r.refusal.Store(new(err.Error()))
	return err
}
