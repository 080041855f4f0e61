package runner

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/goroutines/sleep"
	"github.com/probe/probe/internal/telemetry/metrics"
	"github.com/probe/probe/scheduler"
)

var (
	errRemoved     = errors.New("the journey is no longer in the config")
	errNoExtraRuns = errors.New("the journey's dry run has never been proven, or its server has sent Retry-After")
	errNoBudget    = errors.New("its server has had all the extra runs that probe allows itself")
)

// Plan describes a journey's steps. It is empty for a journey that does not exist.
func (r *Runner) Plan(journey string) []checks.PlannedStep {
	j := r.Journey(journey)
	if j == nil {
		return nil
	}
	return j.Plan()
}

// RunAt runs a journey straight at a pod, or says why it may not. ctx limits only the wait for the load budget.
func (r *Runner) RunAt(ctx context.Context, journey string, pod checks.Pod) (checks.Result, error) {
	j := r.Journey(journey)
	if j == nil {
		return checks.Result{}, errRemoved
	}
	if r.IsPaused(j) {
		return checks.Result{}, errPaused
	}
	options := checks.RunOptions{Trigger: checks.Confirm, Pod: &pod}
	if err := r.awaitAdmission(ctx, j, options); err != nil {
		return checks.Result{}, err
	}
	return r.runAdmittedAt(j, options)
}

// awaitAdmission is for a run that the scheduler does not start. Like any extra run, it is not for a journey that is
// unproven or has been asked to wait.
func (r *Runner) awaitAdmission(ctx context.Context, j *config.Journey, options checks.RunOptions) error {
	const patience = 10 * time.Second
	if wait, allowed := r.ledger.NextExtraRun(j.Journey, time.Now()); !allowed || wait > 0 {
		return errNoExtraRuns
	}
	deadline := time.Now().Add(patience)
	for {
		wait := r.ledger.Admit(j.Journey, options)
		switch {
		case wait == 0:
			return nil
		case wait > time.Until(deadline):
			return errNoBudget
		case !sleep.Jittered(ctx, wait):
			return context.Cause(ctx)
		}
	}
}

// runAdmittedAt makes a run at a pod, or for the gate, that the ledger has admitted.
func (r *Runner) runAdmittedAt(j *config.Journey, options checks.RunOptions) (result checks.Result, err error) {
	r.podRuns.RLock()
	defer r.podRuns.RUnlock()
	if err := r.scheduling.Context().Err(); err != nil {
		return checks.Result{}, err
	}
	panicked := r.faults.Contain(metrics.Run, func() {
		var made *checks.Result
		if made, err = r.run(j, options); err != nil {
			return
		}
		result = *made
		ownNetwork := options.Trigger == checks.Gate && r.settings.Load().Controls.Excuses(r.runs.Context(), result)
		r.report(j, result, ownNetwork)
		if ownNetwork {
			err = errOwnNetwork
		}
	})
	return result, cmp.Or(panicked, err)
}

// podJob asks the service's pods in turn. It shares the service's bulkhead, and never runs more often than the journey.
func (r *Runner) podJob(j *config.Journey, service *config.Service) scheduler.Job {
	every := max(service.Pods.Every, j.Schedule.Interval())
	turn := 0
	return scheduler.Job{
		Name:       j.Name() + "\x00pods", // no journey can have this name
		Group:      service.Name,
		GroupLimit: service.MaxConcurrent,
		Schedule:   scheduler.Every(every),
		Jitter:     every / 10,
		LastRun:    r.ledger.LastDryRun(j.Journey),
		Run: func(context.Context, scheduler.Start) {
			pod, found := r.evidence.NextPod(service.Name, j.Name(), turn)
			options := checks.RunOptions{Trigger: checks.Scheduled, Pod: &pod}
			if !found || r.IsPaused(j) || !r.mayRunExtra(j) || r.ledger.Admit(j.Journey, options) > 0 {
				return
			}
			turn++
			_, _ = r.runAdmittedAt(j, options) // the journey's own runs report whatever stops this one
		},
	}
}
