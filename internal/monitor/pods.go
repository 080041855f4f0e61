package monitor

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/investigate"
	"github.com/probe/probe/internal/metrics"
	"github.com/probe/probe/scheduler"
)

func (m *Monitor) newInvestigator(g *generation) *investigate.Investigator {
	services := map[string]investigate.Service{}
	for _, s := range g.Services {
		if s.HasReadiness || len(s.Signals) > 0 || len(s.Pods.Listed) > 0 {
			services[s.Name] = s.Evidence
		}
	}
	return investigate.New(investigate.Options{
		Services: services, TraceURL: g.TraceURL,
		Plan: func(journey string) []checks.PlannedStep {
			if j := g.journeys[journey]; j != nil {
				return j.Plan()
			}
			return nil
		},
		RunAt: func(_ context.Context, journey string, pod checks.Pod) (checks.Result, error) {
			return m.runAt(g.journeys[journey], pod, checks.Confirm)
		},
	})
}

var errNoExtraRuns = errors.New("the journey's dry run has never been proven, or its server has sent Retry-After")

// runAt runs a journey at a pod. Like any extra run, it is not for a journey that is unproven or has been asked to wait.
func (m *Monitor) runAt(j *config.Journey, pod checks.Pod, trigger checks.Trigger) (result checks.Result, err error) {
	m.podRuns.RLock()
	defer m.podRuns.RUnlock()
	if err := m.scheduling.ctx.Err(); err != nil {
		return checks.Result{}, err
	}
	if wait, allowed := m.ledger.NextExtraRun(j.Journey, time.Now()); !allowed || wait > 0 {
		return checks.Result{}, errNoExtraRuns
	}
	panicked := m.contain(metrics.Run, func() {
		if result, err = m.walk(j, checks.RunOptions{Trigger: trigger, Pod: &pod}); err == nil {
			m.observe(j, result, false)
		}
	})
	return result, cmp.Or(panicked, err)
}

// podJob asks the service's pods in turn. It shares the service's bulkhead, and never runs more often than the journey.
func (m *Monitor) podJob(g *generation, j *config.Journey, s *config.Service) scheduler.Job {
	every, turn := max(s.Pods.Every, j.Schedule.Interval()), 0
	return scheduler.Job{
		Name: j.Name() + "\x00pods", Group: s.Name, GroupLimit: s.MaxConcurrent, Schedule: scheduler.Every(every), Jitter: every / 10,
		Run: func(context.Context, scheduler.Start) {
			if pod, ok := g.investigator.NextPod(s.Name, j.Name(), turn); ok {
				turn++
				_, _ = m.runAt(j, pod, checks.Scheduled) // the journey's own runs report whatever stops this one
			}
		},
	}
}
