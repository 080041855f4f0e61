// Package kubernetes reads readiness from EndpointSlices. It needs list and watch on them, in the namespaces named.
package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"github.com/probe/probe/internal/goroutines/panics"
	"github.com/probe/probe/internal/goroutines/sleep"
	"github.com/probe/probe/internal/host"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/outbound"
	"github.com/probe/probe/internal/readiness"
)

// Source ties one of probe's services to a Kubernetes Service.
type Source struct {
	Service string
	Place
	Name     string
	MinReady readiness.Threshold
}

const noAnswer = "no answer from the API server"

// timing is a parameter so that tests can shorten it: real sockets cannot run in virtual time.
type timing struct{ relist, retry, stale time.Duration }

var usualTiming = timing{relist: 10 * time.Second, retry: 2 * time.Second, stale: readiness.StaleAfter}

// Watch reports on the sources until ctx ends.
//
// An informer would go on serving its cache through an outage of the API server, with no sign of it. So this lists
// every ten seconds, which confirms contact, and watches in between, which makes changes prompt.
func Watch(ctx context.Context, sources []Source, report readiness.Report) {
	watchAll(ctx, sources, report, usualTiming)
}

func watchAll(ctx context.Context, sources []Source, report readiness.Report, t timing) {
	watchers := map[Place]*watcher{}
	for _, s := range sources {
		if watchers[s.Place] == nil {
			watchers[s.Place] = &watcher{place: s.Place, timing: t, report: report, sources: map[string][]Source{}, problem: noAnswer}
		}
		w := watchers[s.Place]
		w.sources[s.Name] = append(w.sources[s.Name], s)
	}
	var running sync.WaitGroup
	for _, w := range watchers {
		running.Go(func() { w.run(ctx) })
	}
	running.Wait()
}

// watcher follows the slices of one namespace.
type watcher struct {
	place Place
	timing
	report  readiness.Report
	sources map[string][]Source // by Kubernetes Service

	client    *rest.RESTClient
	namespace string
	slices    map[string]map[string]*discoveryv1.EndpointSlice // by Service, then by name

	mu          sync.Mutex // orders the reports of run and of the expiry timer
	confirmedAt time.Time
	problem     string
}

func (w *watcher) run(ctx context.Context) {
	// Staleness has a timer of its own, because a credential plugin can hang beyond the request's deadline.
	expiry := time.AfterFunc(w.stale, func() { w.lose(ctx, nil) })
	defer expiry.Stop()
	for {
		began := time.Now()
		caught := panics.Call(func() {
			version, err := w.list(ctx)
			if err != nil {
				w.lose(ctx, err)
				return
			}
			expiry.Reset(w.stale - time.Since(began))
			w.confirm(began)
			w.follow(ctx, version)
		})
		if caught != nil {
			w.abandon(caught)
		}
		if !sleep.Jittered(ctx, max(0, w.retry-time.Since(began))) {
			return
		}
	}
}

func (w *watcher) request() *rest.Request {
	const longestList = 50 // with more Services than this, it asks for the slices of all
	selector := discoveryv1.LabelServiceName
	names := slices.Sorted(maps.Keys(w.sources))
	if len(names) == 1 {
		selector += "=" + names[0]
	} else if len(names) <= longestList {
		selector += " in (" + strings.Join(names, ",") + ")"
	}
	return w.client.Get().Namespace(w.namespace).Resource("endpointslices").Param("labelSelector", selector).MaxRetries(0)
}

func (w *watcher) list(ctx context.Context) (version string, err error) {
	if w.client == nil {
		w.client, w.namespace, err = w.place.connect("/apis", discoveryv1.SchemeGroupVersion)
		if err != nil {
			return "", err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, w.relist)
	defer cancel()
	var list discoveryv1.EndpointSliceList
	if err := w.request().Do(ctx).Into(&list); err != nil {
		w.client = nil // the credentials or the address may have been replaced
		if host.IsLack(err) {
			return "", host.From(ctx).Blame(err)
		}
		return "", w.explain(err)
	}
	w.slices = map[string]map[string]*discoveryv1.EndpointSlice{}
	for i := range list.Items {
		w.apply(watch.Added, &list.Items[i])
	}
	return list.ResourceVersion, nil
}

func (w *watcher) explain(err error) error {
	switch {
	case apierrors.IsForbidden(err):
		return fmt.Errorf("probe may not list endpointslices in namespace %s; "+
			"grant it list and watch on endpointslices.discovery.k8s.io", w.namespace)
	case apierrors.IsUnauthorized(err):
		return errors.New("the API server does not accept probe's credentials")
	}
	return fmt.Errorf("cannot reach the API server: %w", outbound.WithoutURL(err))
}

// follow applies changes until it is time to list again. If the watch fails, the next list makes up for it.
func (w *watcher) follow(ctx context.Context, version string) {
	ctx, cancel := context.WithTimeout(ctx, w.relist)
	defer cancel()
	changes, err := w.request().Param("watch", "true").Param("resourceVersion", version).Watch(ctx)
	if err != nil {
		return
	}
	defer changes.Stop()
	for event := range changes.ResultChan() {
		slice, ok := event.Object.(*discoveryv1.EndpointSlice)
		if !ok {
			return
		}
		if service := w.apply(event.Type, slice); service != "" {
			w.announce(service)
		}
	}
}

func (w *watcher) announce(service string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.publish(service)
}

// abandon reports unknown at once, since what a panic has left of the slices cannot be trusted.
func (w *watcher) abandon(caught *panics.Panic) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.client = nil
	o := readiness.Panicked(caught)
	for _, sources := range w.sources {
		for _, s := range sources {
			w.report(s.Service, o)
			o.Panic = nil // so that the panic is logged and counted once
		}
	}
}

// apply returns the Service that the slice belongs to, if it is one of those watched.
func (w *watcher) apply(change watch.EventType, slice *discoveryv1.EndpointSlice) string {
	service := slice.Labels[discoveryv1.LabelServiceName]
	if w.sources[service] == nil {
		return ""
	}
	if w.slices[service] == nil {
		w.slices[service] = map[string]*discoveryv1.EndpointSlice{}
	}
	if change == watch.Deleted {
		delete(w.slices[service], slice.Name)
	} else {
		w.slices[service][slice.Name] = slice
	}
	return service
}

// confirm notes a successful list, and reports on every Service.
func (w *watcher) confirm(at time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.confirmedAt = at
	w.problem = noAnswer
	for service := range w.sources {
		w.publish(service)
	}
}

// publish reports on one Service. The caller holds mu.
func (w *watcher) publish(service string) {
	pods := podsOf(w.slices[service])
	for _, s := range w.sources[service] {
		o := s.MinReady.Judge(pods)
		if len(w.slices[service]) == 0 {
			o.Detail = fmt.Sprintf("namespace %s has no EndpointSlice for a Service named %s", w.namespace, service)
		}
		w.report(s.Service, o)
	}
}

// lose reports unknown once the last confirmed contact is too old. err is nil when the timer calls.
func (w *watcher) lose(ctx context.Context, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil {
		w.problem = humanize.Line(err.Error(), 300)
	}
	if ctx.Err() != nil || time.Since(w.confirmedAt) < w.stale {
		return
	}
	for _, sources := range w.sources {
		for _, s := range sources {
			w.report(s.Service, readiness.Unknown(w.problem))
		}
	}
}
