// Package evidence gathers the facts about an incident, within bounds and without holding up its page.
//
// The rules that read those facts are in the folder diagnosis, and do no I/O.
package evidence

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/evidence/diagnosis"
	"github.com/probe/probe/internal/evidence/signals"
	"github.com/probe/probe/internal/goroutines/panics"
	"github.com/probe/probe/internal/readiness"
	"github.com/probe/probe/internal/readiness/kubernetes"
)

// Service is what there is to look at for one service. The zero value leaves only its runs.
type Service struct {
	Signals    []signals.Source
	Pods       PodOptions
	Kubernetes *kubernetes.Source
	// IsFenced says that its owners choose its pods' addresses and paths, and may not reach all that probe can. So only its
	// journeys, which keep to their fence, go there unasked.
	IsFenced bool
}

// Options connects an Investigator to the rest of probe.
type Options struct {
	Services map[string]Service
	// TraceURL has {trace_id} where the id goes.
	TraceURL string
	// Plan describes a journey's steps, and is empty for one that does not exist.
	Plan func(journey string) []checks.PlannedStep
	// RunAt runs a journey at a pod, or says why it may not.
	RunAt func(ctx context.Context, journey string, pod checks.Pod) (checks.Result, error)
	// Deploys, if set, gives the markers that bear on a journey of a service.
	Deploys func(service, journey string) diagnosis.Deploys
	// Archive, if set, is read once for each episode.
	Archive Archive
}

// mostSurveys is how many incidents can have their pods asked at once. In a wider outage, the cause is hardly one pod.
const mostSurveys = 8

// Investigator remembers the recent past. Its methods are safe for concurrent use, and only Run does I/O.
type Investigator struct {
	surveys, lookUps chan *inquiry

	mu         sync.Mutex
	options    Options
	collectors map[string]*signals.Collector // by service
	usual      map[string]*usualRun          // by journey
	journeys   map[string]*journeyPast
	services   map[string]*servicePast
	inquiries  map[string]*inquiry // by incident
	// inTrouble has the journeys that are failing or slow in an open incident.
	inTrouble map[string]bool
	held      holdings
}

// New returns an investigator that knows nothing yet.
func New(options Options) *Investigator {
	in := &Investigator{
		surveys: make(chan *inquiry, mostSurveys), lookUps: make(chan *inquiry, mostLookUps),
		usual: map[string]*usualRun{}, journeys: map[string]*journeyPast{}, inquiries: map[string]*inquiry{},
	}
	in.Configure(options)
	return in
}

// Configure replaces the options. What is known of the journeys and services that remain is kept, and the work on open
// incidents goes on. Only the runs at pods stop, for a service whose pods are now to be reached in another way.
func (in *Investigator) Configure(options Options) {
	in.mu.Lock()
	defer in.mu.Unlock()
	services := make(map[string]*servicePast, len(options.Services))
	collectors := map[string]*signals.Collector{}
	for name, s := range options.Services {
		services[name] = in.services[name]
		if services[name] == nil {
			services[name] = &servicePast{}
		}
		switch {
		case len(s.Signals) == 0:
		case reflect.DeepEqual(s.Signals, in.options.Services[name].Signals):
			collectors[name] = in.collectors[name]
		default:
			collectors[name] = signals.NewCollector(s.Signals, func() []string { return in.podHosts(name) })
		}
	}
	maps.DeleteFunc(in.usual, func(name string, _ *usualRun) bool { return len(options.Plan(name)) == 0 })
	for name, j := range in.journeys {
		if len(options.Plan(name)) == 0 {
			in.held.release(j)
			delete(in.journeys, name)
		}
	}
	former := in.options.Services
	in.options = options
	in.services = services
	in.collectors = collectors
	for _, q := range in.inquiries {
		if q.gathering && q.stopSurvey != nil && !in.reachesPodsAlike(q, former[q.service]) {
			q.stopSurvey(errConfigChanged)
		}
	}
}

// reachesPodsAlike reports whether the config in force would make the runs of a survey that began under another.
func (in *Investigator) reachesPodsAlike(q *inquiry, former Service) bool {
	service := in.options.Services[q.service]
	if !reflect.DeepEqual(former.Kubernetes, service.Kubernetes) {
		return false
	}
	was, is := former.Pods, service.Pods
	isListed := func(p readiness.Pod) bool {
		return slices.ContainsFunc(is.Listed, func(now readiness.Pod) bool { return now.Name == p.Name && now.Address == p.Address })
	}
	keepsListed := (len(was.Listed) == 0) == (len(is.Listed) == 0) &&
		!slices.ContainsFunc(was.Listed, func(p readiness.Pod) bool { return !isListed(p) })
	return keepsListed && is.Sample >= was.Sample && is.Port == was.Port && is.Scheme == was.Scheme
}

// Run asks the pods of services with a new incident, and reads what came before it, until ctx ends.
func (in *Investigator) Run(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	working := panics.Group{Cancel: cancel}
	defer working.Wait()
	working.Go(func() { in.readArchive(ctx) })
	for range mostSurveys {
		working.Go(func() {
			for {
				select {
				case q := <-in.surveys:
					in.gather(ctx, q)
				case <-ctx.Done():
					return
				}
			}
		})
	}
}

// Collectors returns the collector of each service that has signals. The caller runs them.
// A service keeps its collector until Configure changes its signals.
func (in *Investigator) Collectors() map[string]*signals.Collector {
	in.mu.Lock()
	defer in.mu.Unlock()
	return maps.Clone(in.collectors)
}

// Signals returns a service's recent signals.
func (in *Investigator) Signals(service string) signals.Snapshot {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.signals(service)
}

func (in *Investigator) signals(service string) signals.Snapshot {
	collector := in.collectors[service]
	if collector == nil {
		return signals.Snapshot{}
	}
	return collector.Snapshot()
}

// TraceURL links to a trace, or is empty.
func (in *Investigator) TraceURL(id checks.TraceID) string {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.traceURL(id)
}

func (in *Investigator) traceURL(id checks.TraceID) string {
	if id == (checks.TraceID{}) {
		return ""
	}
	return strings.ReplaceAll(in.options.TraceURL, "{trace_id}", id.String())
}
