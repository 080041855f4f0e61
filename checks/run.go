package checks

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/probe/probe/checks/internal/kept"
	"github.com/probe/probe/checks/internal/ledger"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/checks/internal/transcript"
	"github.com/probe/probe/internal/host"
)

var errWritesAtPod = errors.New("a journey that writes is never run at a pod")

// ErrCalledOff is returned in place of a result by a run that [RunOptions.Veto] or [RunOptions.OnlyCleanup] has ended.
var ErrCalledOff = errors.New("the run was called off")

// run is one run of a journey: what its steps share, and what is needed to make a result of them.
type run struct {
	step.Run
	journey *Journey
	browser *lentBrowser // nil without a browser step
	// noNextRun is RunOptions.VerifyAfter: no later run will verify this one.
	noNextRun bool
	// onlyCleanup is RunOptions.OnlyCleanup.
	onlyCleanup bool
	// keepsAll is RunOptions.KeepAnswers.
	keepsAll bool
	// wantsScreenshot is RunOptions.Screenshot.
	wantsScreenshot bool
	// freezing is the wait for a failed page to stand still. It is no part of the run's time, by which a run can be dropped.
	freezing time.Duration
	// recorded is the record of the step that is being taken.
	recorded report.Step
	// taken has one for each of the result's steps, but for a cleanup step that has stopped the run.
	taken    []takenStep
	lastPass *kept.LastPass
	// unverified is a dry run that failed, and whose write is still to be looked for.
	unverified *sentDryRun

	// debt is nil until the first write.
	debt *ownDebt
	// cleanedUpTo counts the cleanup steps that have failed to pay an earlier debt, and are not taken again at the end.
	cleanedUpTo int
	// attempts has the cleanup steps that were taken, and blocker the one that stopped the run, if any.
	attempts []*attempt
	blocker  *attempt
}

// Run walks the journey once. A journey that fails is a Result. An error means that the run says nothing about the
// service: ctx ended, the journey is quarantined ([ErrQuarantined]), its dry run is held back ([ErrHeld]), its debt
// could not be stored ([ErrDebtNotStored]), or this machine was short of sockets, memory or CPU time, or forbids ping
// ([ErrPingForbidden]), or its browser is not working ([ErrBrowser]).
//
// Once a dry run or a write has been sent, Run waits for its answer even if ctx ends, up to the journey's timeout. The
// cleanup is taken then too, and has as long again.
func (j *Journey) Run(ctx context.Context, options RunOptions) (result Result, err error) {
	if options.Pod != nil && j.writes != nil {
		return Result{}, errWritesAtPod
	}
	if options.Pod != nil && j.Browses() {
		return Result{}, errBrowserAtPod
	}
	if len(j.compiled.Steps) == 0 {
		return Result{}, errAwaitsCheckIns
	}
	if options.Trigger == Gate && options.Pod == nil {
		options.Pod = &Pod{Name: "the gate"} // it has no steps, so all take their usual way
	}
	if err := j.checkMachine(); err != nil {
		return Result{}, host.From(ctx).Blame(err)
	}
	waiting := cmp.Or(options.Begin, ctx)
	turn, err := j.ledgerFor(&options).Begin(waiting, &j.tracked, options.occasion())
	if err != nil {
		return Result{}, err
	}
	defer turn.End()
	browser, err := j.openBrowser(waiting, options.Browsers)
	if err != nil {
		return Result{}, host.From(ctx).Blame(err)
	}
	defer browser.close()
	lease, err := host.Admit(ctx, waiting, j.claimant(&options))
	if err != nil {
		return Result{}, err
	}
	hung := false
	defer func() { lease.End(hung) }()
	if err := turn.AwaitFleet(waiting); err != nil {
		return Result{}, err
	}
	if options.Veto != nil && options.Veto.CallsOff() {
		return Result{}, ErrCalledOff
	}
	turn.Start()

	r := j.newRun(turn, &options)
	r.useBrowser(browser)
	r.beginResult(&result, &options)
	limited := r.Begin(lease.In(ctx), result.StartedAt)
	defer r.End()
	if err := r.walk(limited, &result); err != nil {
		browser.noteError(err)
		r.cleanUp("")
		return Result{}, r.Budget.Host.Blame(err)
	}
	r.measure(&result)
	hung = result.Failure != nil && result.Duration >= host.Hang && r.Pod == nil
	turn.Passed = result.Failure == nil
	dropped := r.whyDropped(ctx, &result)
	foundWrite := r.verifyAfterFailure(&result)
	r.cleanUp(customersOutcome(result.Failure, dropped))
	if dropped != nil && !foundWrite {
		return Result{}, dropped
	}
	turn.Failed = result.Failure != nil
	turn.NoteOutcome(result.Outcome != Pass)
	r.explain(&result)
	r.keepBrowserLog(ctx, &result)
	j.noteRefusal(&result)
	return result, nil
}

// customersOutcome is Pass or Fail, or empty if the run says nothing of what customers meet.
func customersOutcome(failure *Failure, dropped error) Outcome {
	switch {
	case failure == nil:
		return Pass
	case dropped != nil || failure.Class == ClassProof:
		return ""
	}
	return Fail
}

// ledgerFor gives a run without a ledger the journey's own, or one that remembers nothing.
func (j *Journey) ledgerFor(options *RunOptions) *ledger.Ledger {
	if l := cmp.Or(options.Ledger, j.ownLedger); l != nil {
		return &l.state
	}
	return ledger.ForOneRun()
}

// claimant tells a journey's own runs from those at a pod, which must not take their place.
func (j *Journey) claimant(options *RunOptions) string {
	if options.Pod != nil {
		return j.Name() + " at a pod"
	}
	return j.Name()
}

func (j *Journey) newRun(turn *ledger.Turn, options *RunOptions) *run {
	r := &run{journey: j, noNextRun: options.VerifyAfter, keepsAll: options.KeepAnswers, lastPass: j.lastPassFor(*options)}
	r.taken = make([]takenStep, 0, len(j.compiled.Steps))
	r.Journey = &j.compiled
	r.Turn = turn
	r.onlyCleanup = options.OnlyCleanup
	r.wantsScreenshot = options.Screenshot
	r.TraceID = report.NewTraceID()
	r.Trace = options.Trace
	r.Pod = (*step.Pod)(options.Pod)
	r.Pin = j.pinFor(*options)
	if options.Transcript {
		r.Transcript = &transcript.Transcript{}
	}
	return r
}

func (r *run) beginResult(result *Result, options *RunOptions) {
	*result = Result{
		Journey:   r.journey.Name(),
		StartedAt: time.Now(),
		Outcome:   Pass,
		Trigger:   cmp.Or(options.Trigger, Manual),
		Location:  options.Location,
		TraceID:   TraceID(r.TraceID),
		Steps:     make([]StepResult, 0, len(r.Journey.Steps)),
	}
	if r.Pod != nil {
		result.Target = r.Pod.Name
	}
}

// measure completes the result of the walk with its duration and certificates.
func (r *run) measure(result *Result) {
	r.Budget.CountWork()
	r.noteAddress(result)
	result.Duration = time.Since(result.StartedAt) - r.Budget.OwnTime() - r.freezing
	if r.blocker != nil {
		result.Duration += r.blocker.shown.Duration
	}
	result.Certificates = convertAll(r.Certificates, func(c report.Certificate) Certificate { return Certificate(c) })
	slow := r.journey.slow
	if result.Outcome == Pass && slow > 0 && result.Duration >= slow {
		result.Outcome = Slow
	}
}

// whyDropped returns nil if the result says something about the service.
func (r *run) whyDropped(ctx context.Context, result *Result) error {
	if result.Failure != nil && result.Failure.Class != ClassProof && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return r.ownTrouble(result)
}

// explain adds the transcripts, the answers and, if the run has gone wrong, what each step that passed saw.
func (r *run) explain(result *Result) {
	r.Budget.Explaining = true
	if result.Outcome != Pass && !r.Trace {
		for i, t := range r.taken {
			if t.judged != nil {
				result.Steps[i].Checks = publicChecks(r.Recheck(t.step, t.judged))
			}
		}
	}
	writeTranscripts(&r.Run, result.Steps)
	r.keepAnswers(result)
	r.hidePages(result)
	r.explainCleanup(result)
}
