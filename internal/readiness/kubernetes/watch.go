package kubernetes

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/probe/probe/internal/cluster"
	"github.com/probe/probe/internal/goroutines/panics"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/readiness"
)

// Watcher reports the readiness of sources in one cluster. Its methods are safe for concurrent use.
//
// It follows the slices of all the Services in a namespace, so that a source can come or go without a new watch.
type Watcher struct {
	cluster  *cluster.Cluster
	slices   *cluster.Follower[endpointSlice]
	rollouts *rollouts

	mu      sync.Mutex           // also orders the reports
	sources map[string]byService // by namespace
	// These are nil until Run.
	report    readiness.Report
	notePanic func(*panics.Panic)
	// notedPanics has each namespace's latest, which is logged and counted once.
	notedPanics map[string]*panics.Panic
}

// byService has a namespace's sources by the name of their Kubernetes Service.
type byService map[string][]Source

// NewWatcher returns a watcher without sources.
func NewWatcher(c *cluster.Cluster) *Watcher {
	w := &Watcher{cluster: c, rollouts: newRollouts(c), notedPanics: map[string]*panics.Panic{}}
	w.slices = cluster.NewFollower(c, cluster.Following[endpointSlice]{
		Query:      cluster.Query{Kind: endpointSlices, Labels: serviceLabel},
		StaleAfter: readiness.StaleAfter,
		Eager:      true,
		Changed:    w.changed,
	})
	return w
}

// Run reports until ctx ends. It is called once.
func (w *Watcher) Run(ctx context.Context, report readiness.Report, mark MarkRollout, notePanic func(*panics.Panic)) {
	w.mu.Lock()
	w.report, w.notePanic = report, notePanic
	w.mu.Unlock()
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { w.rollouts.run(ctx, mark, notePanic) })
	w.slices.Run(ctx)
}

// DropOutdated is the first half of Sync: once it returns, only the sources that are wanted unchanged are reported on.
func (w *Watcher) DropOutdated(wanted []Source) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.setSources(slices.DeleteFunc(slices.Clone(wanted), func(s Source) bool { return !w.has(s) }))
}

// Sync makes these the sources. A new one in a namespace that is followed already is reported on at once.
func (w *Watcher) Sync(wanted []Source) {
	w.mu.Lock()
	defer w.mu.Unlock()
	added := group(slices.DeleteFunc(slices.Clone(wanted), w.has))
	w.setSources(wanted)
	for namespace, sources := range added {
		w.publish(namespace, sources)
	}
	// This comes last, or a new namespace that is listed at once would be reported on twice.
	w.slices.SetNamespaces(slices.Collect(maps.Keys(w.sources))...)
}

func (w *Watcher) has(s Source) bool { return slices.Contains(w.sources[s.Namespace][s.Name], s) }

func (w *Watcher) setSources(sources []Source) {
	w.sources = group(sources)
	w.rollouts.keepOnly(sources)
}

func group(sources []Source) map[string]byService {
	groups := map[string]byService{}
	for _, s := range sources {
		if groups[s.Namespace] == nil {
			groups[s.Namespace] = byService{}
		}
		groups[s.Namespace][s.Name] = append(groups[s.Namespace][s.Name], s)
	}
	return groups
}

func (w *Watcher) changed(c cluster.Change[endpointSlice]) {
	w.mu.Lock()
	defer w.mu.Unlock()
	all := w.sources[c.Namespace]
	if c.Before == nil && c.After == nil {
		w.publish(c.Namespace, all)
		return
	}
	touched := byService{}
	for _, slice := range []*endpointSlice{c.Before, c.After} {
		if slice != nil && all[slice.service()] != nil {
			touched[slice.service()] = all[slice.service()]
		}
	}
	w.publish(c.Namespace, touched)
}

// publish reports on some of a namespace's sources. The caller holds mu.
func (w *Watcher) publish(namespace string, sources byService) {
	if len(sources) == 0 {
		return
	}
	view := w.slices.In(namespace)
	if view.Err != nil {
		w.publishUnknown(namespace, sources, view.State)
		return
	}
	if !view.Whole {
		return
	}
	slicesOf := map[string][]endpointSlice{}
	for _, slice := range view.Objects {
		if sources[slice.service()] != nil {
			slicesOf[slice.service()] = append(slicesOf[slice.service()], slice)
		}
	}
	for name, sharing := range sources {
		pods := podsOf(slicesOf[name])
		for _, s := range sharing {
			o := s.MinReady.Judge(pods)
			if len(slicesOf[name]) == 0 {
				o.Detail = fmt.Sprintf("namespace %s %s %s", w.nameOf(namespace), lacksService, name)
				if s.IsImplied {
					o = readiness.Unknown(o.Detail)
				}
			}
			w.report(s.Service, o)
			w.rollouts.notePods(s, pods)
		}
	}
}

func (w *Watcher) publishUnknown(namespace string, sources byService, state cluster.State) {
	if state.Panic != nil && state.Panic != w.notedPanics[namespace] {
		w.notedPanics[namespace] = state.Panic
		w.notePanic(state.Panic)
	}
	o := readiness.Unknown(humanize.Line(state.Err.Error(), 300))
	for _, sharing := range sources {
		for _, s := range sharing {
			w.report(s.Service, o)
			w.rollouts.forget(s)
		}
	}
}

func (w *Watcher) nameOf(namespace string) string {
	if namespace == cluster.OwnNamespace {
		namespace, _ = w.cluster.Namespace() // if the kubeconfig has just gone, the next request says so
	}
	return namespace
}

const lacksService = "has no EndpointSlice for a Service named"

// SaysNoService reports whether the detail of a readiness is that its Service was not found.
func SaysNoService(detail string) bool { return strings.Contains(detail, lacksService) }
