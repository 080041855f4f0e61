package app

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/app/evaluator"
	"github.com/probe/probe/internal/app/supervise"
	"github.com/probe/probe/internal/cluster"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/evidence"
	"github.com/probe/probe/internal/goroutines/panics"
	"github.com/probe/probe/internal/readiness"
	"github.com/probe/probe/internal/readiness/actuator"
	"github.com/probe/probe/internal/readiness/kubernetes"
	"github.com/probe/probe/internal/telemetry/metrics"
)

// readinessSources watches the readiness of services, and gives it to the evaluator and the investigator.
type readinessSources struct {
	evaluator    *evaluator.Evaluator
	investigator *evidence.Investigator
	faults       *supervise.Faults
	logger       *slog.Logger
	clusterAt    func(cluster.Address) *cluster.Cluster
	markRollout  kubernetes.MarkRollout

	watchers      map[cluster.Address]*kubernetes.Watcher
	clusters      *supervise.Set[cluster.Address, *kubernetes.Watcher]
	endpoints     *supervise.Set[string, actuator.Source] // by service
	endpointCount atomic.Int64

	mu sync.Mutex
	// states has each watched service's last state, which is "" before its first report.
	states      map[string]alerting.ReadinessState
	unreported  int
	allReported chan struct{} // holds a value once unreported has fallen to zero
}

func (m *Monitor) newReadinessSources(team *supervise.Team) *readinessSources {
	s := &readinessSources{
		evaluator: m.evaluator, investigator: m.investigator, faults: m.faults, logger: m.logger, markRollout: m.MarkRollout,
		clusterAt: m.clusterAt, allReported: make(chan struct{}, 1),
	}
	s.clusters = supervise.NewSet[cluster.Address](team, identical, func(ctx context.Context, w *kubernetes.Watcher) {
		w.Run(ctx, s.reporter(ctx), s.markRollout, func(caught *panics.Panic) { s.faults.NotePanic(metrics.Readiness, caught) })
	})
	s.endpoints = supervise.NewSet[string](team, deeplyEqual, func(ctx context.Context, source actuator.Source) {
		source.Watch(ctx, int(s.endpointCount.Load()), s.reporter(ctx))
	})
	return s
}

// stopOutdated stops the watches that the config changes or removes.
func (s *readinessSources) stopOutdated(c *config.Config) {
	sources := byCluster(c.Kubernetes)
	for address, w := range s.watchers {
		w.DropOutdated(sources[address])
	}
	s.endpoints.StopOutdated(endpointsOf(c))
}

// sync makes the watches follow the config.
func (s *readinessSources) sync(c *config.Config) {
	s.expect(c.Services)
	s.endpointCount.Store(int64(len(c.Actuators)))
	s.syncClusters(c.Kubernetes)
	s.endpoints.Sync(endpointsOf(c))
}

func (s *readinessSources) syncClusters(all []kubernetes.Source) {
	former := s.watchers
	s.watchers = map[cluster.Address]*kubernetes.Watcher{}
	for address, sources := range byCluster(all) {
		w := former[address]
		if w == nil {
			w = kubernetes.NewWatcher(s.clusterAt(address))
		}
		w.Sync(sources)
		s.watchers[address] = w
	}
	s.clusters.Sync(s.watchers)
}

func byCluster(all []kubernetes.Source) map[cluster.Address][]kubernetes.Source {
	sources := map[cluster.Address][]kubernetes.Source{}
	for _, source := range all {
		sources[source.Address()] = append(sources[source.Address()], source)
	}
	return sources
}

func endpointsOf(c *config.Config) map[string]actuator.Source {
	sources := make(map[string]actuator.Source, len(c.Actuators))
	for _, source := range c.Actuators {
		sources[source.Service] = source
	}
	return sources
}

// expect notes which services will be reported on, and keeps the states that are known.
func (s *readinessSources) expect(services []config.Service) {
	s.mu.Lock()
	defer s.mu.Unlock()
	former := s.states
	s.states = map[string]alerting.ReadinessState{}
	for _, service := range services {
		if service.HasReadiness {
			s.states[service.Name] = former[service.Name]
		}
	}
	s.unreported = 0
	for _, state := range s.states {
		if state == "" {
			s.unreported++
		}
	}
	s.noteIfAllReported()
}

func (s *readinessSources) noteIfAllReported() {
	if s.unreported == 0 && len(s.allReported) == 0 {
		s.allReported <- struct{}{}
	}
}

// awaitFirstReports gives the sources a moment to report after a start.
func (s *readinessSources) awaitFirstReports(ctx context.Context) {
	select {
	case <-s.allReported:
	case <-time.After(time.Second):
	case <-ctx.Done():
	}
}

// reporter returns the report function of a watch that runs until ctx ends.
func (s *readinessSources) reporter(ctx context.Context) readiness.Report {
	return func(service string, o readiness.Observation) {
		if o.Panic != nil {
			s.faults.NotePanic(metrics.Readiness, o.Panic)
		}
		if ctx.Err() != nil {
			return // a watch that was left behind must not contradict its successor
		}
		s.investigator.NotePods(service, o.Pods)
		s.evaluator.SetReadiness(service, o.Readiness)
		if before := s.swapState(service, o.State); before != o.State {
			s.evaluator.Hurry()
			s.logChange(service, before, o.Readiness)
		}
	}
}

func (s *readinessSources) swapState(service string, state alerting.ReadinessState) (before alerting.ReadinessState) {
	s.mu.Lock()
	defer s.mu.Unlock()
	before = s.states[service]
	s.states[service] = state
	if before == "" {
		s.unreported--
		s.noteIfAllReported()
	}
	return before
}

func (s *readinessSources) logChange(service string, before alerting.ReadinessState, r alerting.Readiness) {
	switch {
	case r.State != alerting.Ready:
		s.logger.Warn("readiness is "+string(r.State), "service", service, "ready", r.Ready, "total", r.Total, "detail", r.Detail)
	case before != "":
		s.logger.Info("readiness is ready", "service", service, "ready", r.Ready, "total", r.Total)
	}
}
