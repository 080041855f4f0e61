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
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/evidence"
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

	namespaces    *supervise.Set[kubernetes.Place, namespaceWatch]
	endpoints     *supervise.Set[string, actuator.Source] // by service
	endpointCount atomic.Int64

	mu sync.Mutex
	// states has each watched service's last state, which is "" before its first report.
	states      map[string]alerting.ReadinessState
	unreported  int
	allReported chan struct{} // holds a value once unreported has fallen to zero
}

// namespaceWatch is all that a watch of one namespace depends on.
type namespaceWatch struct {
	sources []kubernetes.Source
	// kubeconfig is here so that a reload also takes up a kubeconfig that has been edited.
	kubeconfig string
}

func newReadinessSources(
	team *supervise.Team, e *evaluator.Evaluator, in *evidence.Investigator, faults *supervise.Faults, logger *slog.Logger,
) *readinessSources {
	s := &readinessSources{evaluator: e, investigator: in, faults: faults, logger: logger, allReported: make(chan struct{}, 1)}
	s.namespaces = supervise.NewSet[kubernetes.Place](team, deeplyEqual, func(ctx context.Context, w namespaceWatch) {
		kubernetes.Watch(ctx, w.sources, s.reporter(ctx))
	})
	s.endpoints = supervise.NewSet[string](team, deeplyEqual, func(ctx context.Context, source actuator.Source) {
		source.Watch(ctx, int(s.endpointCount.Load()), s.reporter(ctx))
	})
	return s
}

// stopOutdated stops the watches that the config changes or removes.
func (s *readinessSources) stopOutdated(c *config.Config) {
	s.namespaces.StopOutdated(namespacesOf(c))
	s.endpoints.StopOutdated(endpointsOf(c))
}

// sync makes the watches follow the config.
func (s *readinessSources) sync(c *config.Config) {
	s.expect(c.Services)
	s.endpointCount.Store(int64(len(c.Actuators)))
	s.namespaces.Sync(namespacesOf(c))
	s.endpoints.Sync(endpointsOf(c))
}

func namespacesOf(c *config.Config) map[kubernetes.Place]namespaceWatch {
	watches := map[kubernetes.Place]namespaceWatch{}
	for _, source := range c.Kubernetes {
		w, known := watches[source.Place]
		if !known {
			w.kubeconfig = source.KubeconfigVersion()
		}
		w.sources = append(w.sources, source)
		watches[source.Place] = w
	}
	return watches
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
