package runner

import (
	"context"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/telemetry/metrics"
	"github.com/probe/probe/scheduler"
)

// schedule gives the scheduler a job for each journey, and one more if its pods are asked in turn.
func (r *Runner) schedule(c *config.Config, isNew func(*config.Journey) bool) {
	services := make(map[string]*config.Service, len(c.Services))
	for i, s := range c.Services {
		services[s.Name] = &c.Services[i]
	}
	jobs := make([]scheduler.Job, 0, len(c.Journeys))
	names := make([]string, 0, len(c.Journeys))
	for i := range c.Journeys {
		j := &c.Journeys[i]
		service := services[j.Service]
		names = append(names, j.Name())
		if j.CheckIn != nil || c.IsHub() {
			continue
		}
		jobs = append(jobs, r.journeyJob(j, service))
		// A cron journey is left out, since its pods would be asked outside its hours. So is one that writes.
		if service.Pods.Every > 0 && !j.Schedule.IsCron() && !j.Writes() {
			jobs = append(jobs, r.podJob(j, service))
		}
		if isNew(j) && r.evaluator.IsFailing(j.Name()) {
			r.backOff(j)
		}
	}
	r.metrics.Keep(names)
	r.scheduler.Set(jobs)
}

func (r *Runner) journeyJob(j *config.Journey, service *config.Service) scheduler.Job {
	return scheduler.Job{
		Name:       j.Name(),
		Group:      service.Name,
		GroupLimit: service.MaxConcurrent,
		Schedule:   j.Schedule,
		Jitter:     j.Jitter,
		LastRun:    r.ledger.LastDryRun(j.Journey),
		Admit:      func(start scheduler.Start) time.Duration { return r.admit(j, start) },
		Run: func(_ context.Context, start scheduler.Start) {
			err := r.faults.Contain(metrics.Run, func() { r.runJob(j, start) })
			if err != nil {
				r.metrics.Dropped(j.Name(), "error", 1)
			}
		},
	}
}

var triggers = [...]checks.Trigger{
	scheduler.Scheduled: checks.Scheduled,
	scheduler.Extra:     checks.Confirm,
	scheduler.Manual:    checks.Manual,
}

func optionsFor(start scheduler.Start) checks.RunOptions {
	return checks.RunOptions{Trigger: triggers[start.Cause], OffSchedule: start.OffSchedule, Trace: start.Cause == scheduler.Manual}
}

// admit returns how long a run must wait before it may start, or zero.
func (r *Runner) admit(j *config.Journey, start scheduler.Start) (wait time.Duration) {
	if r.rests(j) {
		return 0 // it will send nothing, so it must spend none of its origins' budget
	}
	if start.Cause == scheduler.Extra {
		// While probe's network is down the run would only be excused, and a rare journey has few extra runs to spend.
		if _, down := r.settings.Load().Controls.Down(); down {
			return 5 * time.Second
		}
	}
	return r.ledger.Admit(j.Journey, optionsFor(start))
}

// RunNow starts a journey outside its schedule, as soon as its origins allow.
func (r *Runner) RunNow(journey string) { r.scheduler.RunNow(journey) }

// askForExtraRuns leaves it to the ledger to put each run off for as long as its origins need.
func (r *Runner) askForExtraRuns(wanted []alerting.ExtraRun) {
	for _, extra := range wanted {
		j := r.Journey(extra.Journey) // nil if a reload has just removed it
		if j != nil && r.mayRunExtra(j) {
			r.scheduler.RunExtra(extra.Journey, extra.Pause)
		}
	}
}

// mayRunExtra is false for a journey with a dry run that was never proven, and after a writer's last extra run in a row.
func (r *Runner) mayRunExtra(j *config.Journey) bool {
	_, allowed := r.ledger.NextExtraRun(j.Journey, time.Now())
	return allowed
}

// makeUpFor repeats a rare journey's run that said nothing. The journey would otherwise go unchecked for hours.
func (r *Runner) makeUpFor(j *config.Journey, pause time.Duration) {
	const rare, leastPause, longestPause = 30 * time.Second, 10 * time.Second, 10 * time.Minute
	if j.Rule.Confirm && j.Schedule.Interval() > rare && r.mayRunExtra(j) {
		r.scheduler.RunExtra(j.Name(), min(max(pause, leastPause), longestPause))
	}
}

// backOff lets the ledger space out the dry runs of a failing journey, which keeps its verdict meanwhile.
func (r *Runner) backOff(j *config.Journey) {
	until := r.ledger.BackOff(j.Journey)
	if until.IsZero() {
		return
	}
	r.evaluator.Postpone(j.Name(), until)
	r.liveness.noteRun(j, until)
}
