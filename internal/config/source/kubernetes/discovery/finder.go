package discovery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/probe/probe/internal/cluster"
)

// Options are those of a [Finder].
type Options struct {
	// Namespaces is empty for all.
	Namespaces []string
	// Annotations is not set if only the hosts are wanted.
	Annotations   bool
	ClusterDomain string
	// Changed is called when [Finder.Survey] may have something new. It must not block.
	Changed func()
}

// Finder follows the routes of some namespaces, and the Gateways that they name. Its methods are safe for concurrent use.
type Finder struct {
	options   Options
	ingresses *cluster.Follower[ingress]
	routes    *cluster.Follower[httpRoute]
	gateways  *cluster.Follower[gateway]
	events    *events
	// namespaces begins as that of the options.
	namespaces atomic.Pointer[[]string]
}

// New returns a finder that sends nothing before Run.
func New(c *cluster.Cluster, o Options) *Finder {
	if len(o.Namespaces) == 0 {
		o.Namespaces = []string{cluster.AllNamespaces}
	}
	f := &Finder{
		options:   o,
		ingresses: follow[ingress](c, Ingresses, o.Changed),
		routes:    follow[httpRoute](c, httpRoutes, o.Changed),
		gateways:  follow[gateway](c, gateways, o.Changed),
		events:    newEvents(c),
	}
	f.SetNamespaces(o.Namespaces)
	return f
}

// SetNamespaces replaces the namespaces, of which there must be one at least. The watches of those that stay go on.
func (f *Finder) SetNamespaces(namespaces []string) {
	f.ingresses.SetNamespaces(namespaces...)
	f.routes.SetNamespaces(namespaces...)
	f.namespaces.Store(&namespaces)
}

func follow[T any](c *cluster.Cluster, kind cluster.Kind, changed func()) *cluster.Follower[T] {
	return cluster.NewFollower(c, cluster.Following[T]{Query: cluster.Query{Kind: kind}, Changed: func(cluster.Change[T]) { changed() }})
}

// Run follows the cluster and writes events, until ctx ends. It is called once.
func (f *Finder) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, run := range []func(context.Context){f.ingresses.Run, f.routes.Run, f.gateways.Run, f.events.run} {
		running.Go(func() { run(ctx) })
	}
	running.Wait()
}

// Survey is what a finder knew at one moment.
type Survey struct {
	found map[string]Found
	// states are by the namespaces that are followed, which may be all as one.
	states map[string]cluster.State
}

// Namespaces lists those that have a route, in order.
func (s Survey) Namespaces() []string { return slices.Sorted(maps.Keys(s.found)) }

// In returns what any namespace exposes.
func (s Survey) In(namespace string) Found {
	state, isFollowed := s.states[namespace]
	if !isFollowed {
		state, isFollowed = s.states[cluster.AllNamespaces]
	}
	found, hasRoutes := s.found[namespace]
	found.Whole = (state.Whole || !isFollowed) && (found.Whole || !hasRoutes)
	found.Err = state.Err
	return found
}

// Survey works out the hosts and the journeys of every namespace. It has the Gateways followed that routes now name, so call
// it after each change.
func (f *Finder) Survey() Survey {
	s := Survey{states: map[string]cluster.State{}}
	var routes []route
	reading := &gatewayReading{finder: f, views: map[string]cluster.View[gateway]{}}
	for _, namespace := range *f.namespaces.Load() {
		ins, https := f.ingresses.In(namespace), f.routes.In(namespace)
		if errors.Is(https.Err, cluster.ErrNotInstalled) {
			https.Err = nil // most clusters have no Gateway API
		}
		reading.failure = nil
		routes = append(routes, routesOf(ins.Objects, https.Objects, reading.find)...)
		s.states[namespace] = cluster.State{Whole: ins.Whole && https.Whole, Err: cmp.Or(ins.Err, https.Err, reading.failure)}
	}
	f.gateways.SetNamespaces(slices.Collect(maps.Keys(reading.views))...)
	s.found = newAtlas(routes).byNamespace(f.options)
	return s
}

// gatewayReading notes which namespaces a survey has asked for Gateways.
type gatewayReading struct {
	finder *Finder
	views  map[string]cluster.View[gateway]
	// failure is why some are still not read.
	failure error
}

func (r *gatewayReading) find(namespace, name string) (gateway, error) {
	followed := namespace
	if (*r.finder.namespaces.Load())[0] == cluster.AllNamespaces {
		followed = cluster.AllNamespaces
	}
	view, isKnown := r.views[followed]
	if !isKnown {
		view = r.finder.gateways.In(followed)
		r.views[followed] = view
	}
	switch {
	case !view.Whole && errors.Is(view.Err, cluster.ErrForbidden):
		return gateway{}, view.Err
	case !view.Whole:
		r.failure = cmp.Or(r.failure, view.Err)
		return gateway{}, errPending
	}
	return gatewayAmong(view.Objects, namespace, name)
}

func gatewayAmong(all []gateway, namespace, name string) (gateway, error) {
	for _, g := range all {
		if g.Metadata.Namespace == namespace && g.Metadata.Name == name {
			return g, nil
		}
	}
	return gateway{}, errNoGateway
}

// Tell gives each annotated route an event that says what became of it, unless it has had that one. It does not wait.
// refusalOf returns why a journey of the survey does not run, or "".
func (f *Finder) Tell(s Survey, refusalOf func(Journey) string) {
	wanted := map[notice]bool{}
	for _, found := range s.found {
		for _, r := range found.Refusals {
			wanted[notice{r.Of, true, r.Reason}] = true
		}
		for _, j := range found.Journeys {
			wanted[j.notice(refusalOf(j))] = true
		}
	}
	f.events.want(wanted)
}

func (j Journey) notice(refusal string) notice {
	if refusal != "" {
		return notice{j.From, true, fmt.Sprintf("probe does not get %s: %s", j.URL, refusal)}
	}
	readiness := "beside the readiness of the Service " + j.Service
	if j.Service == "" {
		readiness = "without readiness, since no Service of this namespace serves it"
	}
	return notice{j.From, false, fmt.Sprintf("the journey %s/%s gets %s, %s", j.From.Namespace, j.Name, j.URL, readiness)}
}
