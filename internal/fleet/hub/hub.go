// Package hub takes in what the agents of a fleet report, and keeps track of who is there.
//
// It reads the present from the end of the fresh lane, and what it has missed beside that, so no backlog can delay a page.
// The judging itself is the engine's.
package hub

import (
	"context"
	"log/slog"
	"maps"
	"sync"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/fleet/runlog"
	"github.com/probe/probe/internal/fleet/voters"
	"github.com/probe/probe/internal/goroutines/wakeup"
)

// Judge is the part of the evaluator that a hub feeds.
type Judge interface {
	SetStanding(location string, journeys []string, standing voters.Standing)
	ObserveFrom(run alerting.Run, keep func(alerting.Run)) alerting.Run
	ObserveLate(run alerting.Run, keep func(alerting.Run)) alerting.Run
	SetReadinessAt(location, service string, r alerting.Readiness)
	PostponeAt(location, journey string, until time.Time)
	TakeLooks() []voters.Look
	IsFailing(journey string) bool
	Hurry()
}

// Evidence is the part of the investigator that a hub feeds.
type Evidence interface {
	NoteRun(service string, r checks.Result)
	NoteEvidence(location, service string, found *alerting.Evidence)
	Forget(hasService, hasJourney, hasLocation func(string) bool)
}

// Options connects a Hub to the rest of probe. The hub holds its lock while it calls any of them, so none may call it back.
type Options struct {
	Bus      bus.Bus
	Judge    Judge
	Evidence Evidence
	// LastRuns has the latest run of each journey at each location, as the engine has resumed them.
	LastRuns []checks.Result
	// Count gets each run once.
	Count func(*alerting.Run)
	// Deploy, if set, gets the markers that agents have made, perhaps more than once. It must not block.
	Deploy func(alerting.Deploy)
	// IsNotifying reports whether an outage that the hub is told of now would be paged by this very hub.
	IsNotifying func() bool
	// Contain makes a panic cost only that piece of work.
	Contain func(work func())
	Logger  *slog.Logger
}

// Settings is what a hub takes from a config.
type Settings struct {
	// Locations is fleet.locations.
	Locations []string
	// Journeys are those of the config's files.
	Journeys []Journey
	// Extra is what [Hub.Extra] had returned when the engine was given this config.
	Extra []Extra
	// ExpectsExtra says that an agent's journey is no drift just because the config lacks it.
	ExpectsExtra bool
}

// Journey is one of the hub's own.
type Journey struct {
	Name, Service, Digest string
	// Locations is empty for everywhere.
	Locations []string
	// IsCheckIn says that no agent runs it.
	IsCheckIn bool
}

// Hub has methods that are safe for concurrent use.
type Hub struct {
	options      Options
	store        runlog.Store
	inbox        runlog.Inbox
	extraChanged chan struct{}
	mustTell     chan struct{}

	mu       sync.Mutex
	settings Settings
	// own has the config's journeys, and judged also the extra ones that are in force. services has the services of all.
	own, judged map[string]*Journey
	services    map[string]bool
	named       map[string]bool // the locations that the config names
	locations   map[string]*location
	// past has the locations that only old reports have come from.
	past map[string]*location
	// crowdedAt is when a location or an agent was last turned away, because there are too many.
	crowdedAt time.Time
	extra     []Extra
	// mustCompare says that an outline or the config has changed.
	mustCompare bool
	// unrun has the journeys that no location runs, as of the last review.
	unrun         []string
	mustFindUnrun bool
	// allSilent says that no agent is heard although the hub is listening.
	allSilent bool
	// lookedAt is when the hub is last known to have run, and wokeAt when it ran again after a long gap.
	lookedAt, wokeAt time.Time
	// refused has the runs that have been judged, and that the store has had no room for.
	refused map[runName]judgement
	lanes
}

// Open returns a hub that remembers the fleet, and takes nothing in before [Hub.Run].
func Open(ctx context.Context, store runlog.Store) (*Hub, error) {
	inbox, err := store.OpenInbox(ctx)
	if err != nil {
		return nil, err
	}
	h := &Hub{
		store: store, inbox: inbox, locations: map[string]*location{}, past: map[string]*location{},
		refused:      map[runName]judgement{},
		extraChanged: make(chan struct{}, 1), mustTell: make(chan struct{}, 1),
	}
	h.startedAt = time.Now()
	h.missed.wake = make(chan struct{}, 1)
	return h, h.recall(ctx)
}

// Connect comes once, before the first evaluation.
func (h *Hub) Connect(options Options, settings Settings) {
	h.options = options
	h.Configure(settings)
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, r := range options.LastRuns {
		if l := h.locations[r.Location]; l != nil && h.judged[r.Journey] != nil {
			l.tracks[r.Journey] = track{startedAt: r.StartedAt}
		}
	}
	h.options.LastRuns = nil
}

// Configure replaces the settings. The judge must have the same journeys already.
func (h *Hub) Configure(settings Settings) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.settings = settings
	h.own, h.judged, h.services, h.named = map[string]*Journey{}, map[string]*Journey{}, map[string]bool{}, map[string]bool{}
	for _, name := range settings.Locations {
		h.named[name] = true
	}
	for _, x := range settings.Extra {
		h.judged[x.Name] = &Journey{Name: x.Name, Service: x.Service}
		h.services[x.Service] = true
	}
	for i, j := range settings.Journeys {
		h.own[j.Name], h.judged[j.Name] = &settings.Journeys[i], &settings.Journeys[i]
		h.services[j.Service] = true
		for _, name := range j.Locations {
			h.named[name] = true
		}
	}
	now := time.Now()
	for name := range h.named {
		if h.locations[name] == nil {
			h.locations[name] = newLocation(name, now)
		}
	}
	for _, l := range h.locations {
		wasUnlisted := l.isUnlisted
		l.isUnlisted = len(settings.Locations) > 0 && !h.named[l.name]
		maps.DeleteFunc(l.tracks, func(journey string, _ track) bool { return h.judged[journey] == nil })
		if l.awaitsJourneys || wasUnlisted != l.isUnlisted {
			l.askForAll()
		}
		l.awaitsJourneys = false
	}
	h.mustCompare = true
	h.forgetEvidence()
	h.review(now)
	wakeup.Send(h.mustTell)
}

func (h *Hub) forgetEvidence() {
	h.options.Evidence.Forget(
		func(service string) bool { return h.services[service] },
		func(journey string) bool { return h.judged[journey] != nil },
		func(name string) bool { return h.locations[name] != nil && !h.locations[name].isUnlisted })
}

// Run reads both lanes and answers the agents, until ctx ends.
func (h *Hub) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { h.followPresent(ctx) })
	running.Go(func() { h.readMissed(ctx) })
	running.Go(func() { h.readLate(ctx) })
	running.Go(func() { h.keepTelling(ctx) })
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			h.locked(func() { h.review(time.Now()) })
		}
	}
}

// locked does some work under the lock, and contains its panic.
func (h *Hub) locked(work func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.options.Contain(work)
}

// review works out what follows from the passing of time.
func (h *Hub) review(now time.Time) {
	h.noteWaking(now)
	h.noteSilences(now)
	h.forgetRetired(now)
	if h.mustCompare {
		h.mustCompare = false
		h.compare(now)
	}
	for _, l := range h.locations {
		h.giveStandings(l, now)
		h.remember(l, now)
	}
	if h.mustFindUnrun {
		h.unrun, h.mustFindUnrun = h.findUnrun(), false
	}
	h.takeLooks()
}
