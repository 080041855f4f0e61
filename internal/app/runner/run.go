package runner

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/evidence"
	"github.com/probe/probe/internal/fleet/turns"
	"github.com/probe/probe/internal/host"
	"github.com/probe/probe/scheduler"
)

// runJob makes a run that the scheduler has started.
func (r *Runner) runJob(j *config.Journey, start scheduler.Start) {
	if start.Cause == scheduler.Extra && !r.mayRunExtra(j) {
		return // the journey has been edited since this run was asked for
	}
	if r.rests(j) {
		return
	}
	if start.Cause == scheduler.Scheduled {
		r.metrics.Started(start.Late)
	}
	result, err := r.run(j, optionsFor(start))
	if err != nil {
		r.noteDropped(j, start, err)
		return
	}
	r.conclude(j, result)
}

// conclude reports a run, and makes up for one that probe's own network has spoilt.
func (r *Runner) conclude(j *config.Journey, result *checks.Result) {
	ownNetwork := r.settings.Load().Controls.Excuses(r.runs.Context(), *result)
	r.report(j, *result, ownNetwork)
	if ownNetwork {
		r.makeUpFor(j, 0)
	}
}

// pauseVeto calls off a run whose journey was paused while it waited for its turn.
type pauseVeto struct {
	runner  *Runner
	journey *config.Journey
}

func (v pauseVeto) CallsOff() bool { return v.runner.IsPaused(v.journey) }

// run is the one way to start a run, whatever asked for it. An error means that the run says nothing about the service.
func (r *Runner) run(j *config.Journey, options checks.RunOptions) (*checks.Result, error) {
	r.complete(&options, j)
	if j.Writes() {
		defer r.followUpWrites(j)
	}
	return onHeap(j.Run(r.onBehalfOf(j), options))
}

// onHeap keeps copies of the result out of the frames in which a run waits, so that those fit in a stack of 8 kB.
//
//go:noinline
func onHeap(result checks.Result, err error) (*checks.Result, error) { return &result, err }

func (r *Runner) complete(options *checks.RunOptions, j *config.Journey) {
	options.OnlyCleanup = r.IsPaused(j) && !r.rests(j)
	if !options.OnlyCleanup {
		options.Veto = pauseVeto{r, j}
	}
	options.Ledger = r.ledger
	options.Location = r.Config().Location
	options.Browsers = r.settings.Load().Browsers
	options.Screenshot = j.Browses() && r.Config().Storage.Retention.Answers >= 0
	options.Begin = cmp.Or(options.Begin, r.scheduling.Context())
	options.KeepAnswers = options.Pod == nil && r.evidence.InDoubt(j.Name())
	if j.TakesEachAddress() && options.Trigger != checks.Gate {
		options.Address = r.evaluator.NextAddress(j.Name(), options.Trigger)
	}
}

func (r *Runner) onBehalfOf(j *config.Journey) context.Context {
	return host.OnBehalfOf(r.runs.Context(), host.Claim{
		Service:  j.Service,
		Reported: func() bool { return r.evaluator.Snapshot().IsOpen(alerting.Availability, j.Service) },
	})
}

// report hands a result to everything that wants it.
func (r *Runner) report(j *config.Journey, result checks.Result, ownNetwork bool) {
	// The evidence comes first, so that it is there for an incident that this very run opens.
	if !ownNetwork && !r.IsPaused(j) {
		r.evidence.NoteRun(result)
		r.held.noteOutcome(result)
	}
	result = evidence.Trimmed(result)
	if result.Failure != nil && result.Failure.Class == checks.ClassProof {
		r.publishQuarantines()
	}
	observed := r.evaluator.Observe(result, ownNetwork)
	r.liveness.noteRun(j, result.StartedAt)
	if observed.Failing {
		r.backOff(j)
	}
	r.askForExtraRuns(observed.ExtraRuns)

	r.metrics.Run(&observed.Run)
	if traces := r.settings.Load().Traces; traces != nil {
		traces.Export(result)
	}
	if f := result.Failure; f != nil {
		r.logger.Debug("run failed", "journey", result.Journey, "step", f.Step, "class", f.Class, "error", f.Message)
	}
}

// noteDropped counts a run that ended with an error.
func (r *Runner) noteDropped(j *config.Journey, start scheduler.Start, err error) {
	count := func(reason string) { r.metrics.Dropped(j.Name(), reason, 1) }
	lack, isLack := errors.AsType[*host.Lack](err)
	switch {
	case errors.Is(err, checks.ErrQuarantined): // it has an incident and a metric of its own
	case errors.Is(err, checks.ErrCalledOff): // it is paused
	case r.scheduling.Context().Err() != nil:
		count("cancelled")
	case turns.InDoubt.Is(err):
		count("fleet")
		r.noteHeldInDoubt(j, err)
	case errors.Is(err, checks.ErrHeld):
		count(string(scheduler.Held))
		r.accountForHeld(j, start.Cause == scheduler.Scheduled, turns.FailingElsewhere.Is(err))
	case errors.Is(err, checks.ErrDebtNotStored):
		count("storage")
		r.faults.Log("a run was dropped", slog.String("journey", j.Name()), slog.String("error", err.Error()))
		r.makeUpFor(j, time.Minute)
	case errors.Is(err, checks.ErrPingForbidden):
		count("forbidden")
		r.faults.Log("a run was dropped", slog.String("journey", j.Name()), slog.String("error", err.Error()))
	case errors.Is(err, checks.ErrBrowser):
		count("browser")
		r.faults.Log("a run was dropped", slog.String("journey", j.Name()), slog.String("error", err.Error()))
		r.makeUpFor(j, 10*time.Second)
	case isLack:
		count(string(lack.Of))
		r.faults.Log("a run was dropped", slog.String("journey", j.Name()), slog.String("error", lack.Error()))
		// The longer the shortage, the longer the pause, since the journey's few extra runs must last to confirm a failure.
		r.makeUpFor(j, time.Since(lack.Since))
	default:
		count("error")
		r.faults.Log("probe could not run a journey", slog.String("journey", j.Name()), slog.String("error", err.Error()))
	}
}
