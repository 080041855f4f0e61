package app

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/evidence"
	"github.com/probe/probe/internal/readiness"
	"github.com/probe/probe/internal/telemetry/metrics"
	"github.com/probe/probe/scheduler"
)

func (m *Monitor) newInvestigator(g *generation) *evidence.Investigator {
	services := map[string]evidence.Service{}
	for _, s := range g.Services {
		if s.HasReadiness || len(s.Signals) > 0 || len(s.Pods.Listed) > 0 {
			services[s.Name] = s.Evidence
		}
	}
	return evidence.New(evidence.Options{
		Services: services, TraceURL: g.TraceURL,
		Plan: func(journey string) []checks.PlannedStep {
			if j := g.journeys[journey]; j != nil {
				return j.Plan()
			}
			return nil
		},
		RunAt: func(ctx context.Context, journey string, pod checks.Pod) (checks.Result, error) {
			options := checks.RunOptions{Trigger: checks.Confirm, Pod: &pod}
			if err := m.awaitAdmission(ctx, g.journeys[journey], options); err != nil {
				return checks.Result{}, err
			}
			return m.runAt(g.journeys[journey], options)
		},
	})
}

var (
	errNoExtraRuns = errors.New("the journey's dry run has never been proven, or its server has sent Retry-After")
	errNoBudget    = errors.New("its server has had all the extra runs that probe allows itself")
)

// awaitAdmission is for a run that the scheduler does not start. Like any extra run, it is not for a journey that is
// unproven or has been asked to wait.
func (m *Monitor) awaitAdmission(ctx context.Context, j *config.Journey, options checks.RunOptions) error {
	const patience = 10 * time.Second
	if wait, allowed := m.ledger.NextExtraRun(j.Journey, time.Now()); !allowed || wait > 0 {
		return errNoExtraRuns
	}
	deadline := time.Now().Add(patience)
	for {
		wait := m.ledger.Admit(j.Journey, options)
		switch {
		case wait == 0:
			return nil
		case wait > time.Until(deadline):
			return errNoBudget
		case !readiness.Pause(ctx, wait):
			return ctx.Err()
		}
	}
}

// runAt runs a journey at a pod, once the ledger has admitted that.
func (m *Monitor) runAt(j *config.Journey, options checks.RunOptions) (result checks.Result, err error) {
	m.podRuns.RLock()
	defer m.podRuns.RUnlock()
	if err := m.scheduling.ctx.Err(); err != nil {
		return checks.Result{}, err
	}
	panicked := m.contain(metrics.Run, func() {
		if result, err = m.walk(j, options); err == nil {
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
		LastRun: m.ledger.LastDryRun(j.Journey),
		Run: func(context.Context, scheduler.Start) {
			pod, found := g.investigator.NextPod(s.Name, j.Name(), turn)
			options := checks.RunOptions{Trigger: checks.Scheduled, Pod: &pod}
			if found && m.mayRunExtra(j) && m.ledger.Admit(j.Journey, options) == 0 {
				turn++
				_, _ = m.runAt(j, options) // the journey's own runs report whatever stops this one
			}
		},
	}
}
