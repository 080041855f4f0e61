// Package kubernetes takes journeys from a cluster, and puts them beside those of the config's files.
//
// A link follows the cluster and says what it has seen. From that, each resource's entry works out which of its versions
// may run. A reporter writes the outcome back, as status and events.
package kubernetes

import (
	"context"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/cluster"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/config/source/kubernetes/lastgood"
	"github.com/probe/probe/internal/goroutines/wakeup"
)

// Options connects a Source to the rest of probe.
type Options struct {
	// Stored is what Save was given before the restart. Save must only queue.
	Stored []lastgood.Version
	Save   func(changed []lastgood.Version, gone []string)
	// InTrouble reports whether an incident is open for the service, or one of the journeys is failing or owes a cleanup.
	InTrouble func(lastgood.Outline) bool
	// Service is asked how a resource stood when it stops.
	Service func(name string) alerting.ServiceStatus
	// Services is asked for the verdicts that go into the status.
	Services func() []alerting.ServiceStatus
	Connect  func(cluster.Address) *cluster.Cluster
	// Go runs work in a goroutine that ends with probe.
	Go     func(work func(context.Context))
	Logger *slog.Logger
}

// Source has the resources of one probe. Only Changed, Report and IsInContact are safe for concurrent use.
type Source struct {
	options Options
	changed chan struct{}
	link    *link // nil while the config takes nothing from a cluster
	entries map[string]*entry
	secrets secrets
	cache   secretCache
	last    Merged
	parts   []part // of last
	central *config.Config

	outcomes atomic.Pointer[outcomes]
	// judged has the outcomes of the last merge, until they are in force.
	judged *outcomes
}

// Merged is a config with the resources in it.
type Merged struct {
	*config.Config
	// Leaving has the journeys that must only take the cleanups that they owe.
	Leaving map[string]bool
	// IsPending says that another merge may give another result, even if nothing changes in the cluster.
	IsPending bool
}

// New returns a source that follows nothing yet.
func New(options Options) *Source {
	s := &Source{options: options, changed: make(chan struct{}, 1), entries: map[string]*entry{}}
	for _, stored := range options.Stored {
		s.entries[stored.Key()] = resumeEntry(stored)
	}
	return s
}

// Changed receives a value when it is time for another merge.
func (s *Source) Changed() <-chan struct{} { return s.changed }

func (s *Source) noteChange() { wakeup.Send(s.changed) }

// Follow makes the source follow what the settings ask for. They may be nil.
func (s *Source) Follow(settings *config.Cluster) {
	if s.link != nil && !s.link.suits(settings) {
		s.link.stop()
		s.link = nil
	}
	if !settings.IsOn() {
		return
	}
	if s.link == nil {
		s.link = s.startLink(settings)
	}
	s.setNamespaces(settings.Namespaces)
	s.followSecrets(s.namespacesWithSecrets())
	s.noteChange()
}

// AwaitFirstSight gives the cluster a moment after a start, so that what was deleted meanwhile does not run once more.
func (s *Source) AwaitFirstSight(ctx context.Context) {
	if s.link == nil || len(s.entries) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	for !s.link.look().isSettled() {
		select {
		case <-s.changed:
		case <-ctx.Done():
			return
		}
	}
}

// Merge adds the resources to one shard's config. It compiles only those that have changed, or all for another config.
// If no journey has changed, the result has the same Config as the last one. Call [Source.NoteInForce] once it is in force.
func (s *Source) Merge(central *config.Config) Merged {
	settings := central.Cluster
	seen := s.link.look()
	now := time.Now()
	s.takeObjects(settings, seen)
	for _, e := range s.entries {
		e.admit(now)
	}
	s.takeSecrets(settings, seen)

	whole := central.Whole()
	for _, e := range s.entries {
		e.compile(whole, s.secrets, seen)
	}
	s.chooseVersions(whole)
	isPending := false
	for _, e := range s.entries {
		e.settle(now, s.options)
		isPending = isPending || e.isPending()
	}
	s.cache.keep(s.secretsInUse(), s.options.Logger)
	s.save()
	maps.DeleteFunc(s.entries, func(_ string, e *entry) bool { return e.isForgettable(now) })

	parts := s.partsInForce()
	if central != s.central || !slices.Equal(parts, s.parts) {
		s.last = assemble(central, parts)
		s.central, s.parts = central, parts
	}
	s.last.IsPending = isPending
	s.judged = s.judge(seen)
	s.tellRoutes(seen)
	return s.last
}

// takeObjects notes what the cluster asks for. A resource is gone only if a whole list lacks it, or the config rules it out.
func (s *Source) takeObjects(settings *config.Cluster, seen *sight) {
	var gone []string
	for key, e := range s.entries {
		_, exists := seen.objects[key]
		switch {
		case !takes(settings, e.namespace, e.isDiscovered):
			delete(s.entries, key)
			gone = append(gone, key)
		case !exists && seen.provesGone(e):
			e.noteDeleted()
		}
	}
	if len(gone) > 0 {
		s.options.Save(nil, gone)
	}
	for key, object := range seen.objects {
		if !takes(settings, object.Namespace, object.Discovered) {
			continue
		}
		if s.entries[key] == nil {
			s.entries[key] = newEntry(object.Version)
		}
		s.entries[key].noteSeen(object)
	}
}

func takes(settings *config.Cluster, namespace string, isDiscovered bool) bool {
	return settings.Follows(namespace) && (isDiscovered && settings.Discover || !isDiscovered && settings.Journeys)
}

// save queues the last good versions that have changed.
func (s *Source) save() {
	var changed []lastgood.Version
	var gone []string
	for key, e := range s.entries {
		current := e.stored()
		switch {
		case reflect.DeepEqual(current, e.saved):
		case current == nil:
			gone = append(gone, key)
		default:
			changed = append(changed, *current)
		}
		e.saved = current
	}
	if len(changed)+len(gone) > 0 {
		s.options.Save(changed, gone)
	}
}

func (s *Source) keys() []string { return slices.Sorted(maps.Keys(s.entries)) }
