package checks

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/probe/probe/internal/host"
	"github.com/probe/probe/internal/humanize"
)

// run is the state that the steps of one run share.
type run struct {
	journey  *Journey
	ledger   *Ledger
	turn     *turn
	guard    guard
	scope    scope
	conns    *connections
	jar      http.CookieJar // made when the first cookie arrives
	deadline time.Time
	trace    bool
	traceID  TraceID

	passed       []passedStep
	tokens       map[*tokenSource]string
	certificates []Certificate
	transcript   *transcript // nil unless one is wanted
	// unverified is a dry run that failed, and whose write is still to be looked for.
	unverified *sentDryRun

	pod       *Pod
	podDialer *dialer
	podConns  connections

	host  *host.Host
	watch host.Watch
	answerMemory
	// clock ends at deadline. proofClock stands in for it while a dry run is out.
	clock, proofClock *clock
	sentAt            time.Time // of the latest step
	gaveUpPolling     bool
	// lack is set once probe has been short of something that the run needed. What fails after that proves nothing.
	lack error
	// explaining is set once the outcome is settled.
	explaining bool
}

// Run walks the journey once. A journey that fails is a Result. An error means that the run says nothing about the
// service: ctx ended, the journey is quarantined ([ErrQuarantined]), or this machine was short of sockets, memory or
// CPU time.
//
// Once a dry run has been sent, Run waits for its answer even if ctx ends, up to the journey's timeout.
func (j *Journey) Run(ctx context.Context, options RunOptions) (Result, error) {
	ledger := j.ledgerFor(options)
	turn, err := ledger.begin(cmp.Or(options.Begin, ctx), j, options)
	if err != nil {
		return Result{}, err
	}
	defer turn.end()
	lease, err := host.Admit(ctx, cmp.Or(options.Begin, ctx), j.claimant(options))
	if err != nil {
		return Result{}, err
	}
	hung := false
	defer func() { lease.End(hung) }()
	turn.start(options)

	result := Result{
		Journey: j.name, StartedAt: time.Now(), Outcome: Pass, Trigger: cmp.Or(options.Trigger, Manual),
		Location: options.Location, TraceID: newTraceID(), Steps: make([]StepResult, 0, len(j.steps)),
	}
	r := &run{
		journey: j, ledger: ledger, turn: turn, guard: guard{journey: j, ledger: ledger},
		deadline: result.StartedAt.Add(j.timeout), trace: options.Trace, traceID: result.TraceID, pod: options.Pod,
	}
	if options.Transcript {
		r.transcript = &transcript{}
	}
	if r.pod != nil {
		result.Target, r.podDialer = r.pod.Name, j.dialer.pinnedTo(r.pod.Address)
		r.podConns.join()
		defer r.podConns.leave()
	}
	if j.kept != nil {
		r.conns = j.kept.use()
	} else {
		r.conns = &connections{users: 1}
		defer r.conns.leave()
	}
	r.begin(lease.In(ctx))
	defer r.end()
	if err := r.walk(r.clock, &result); err != nil {
		return Result{}, r.host.Blame(err)
	}
	r.countWork()
	result.Duration = time.Since(result.StartedAt) - r.ownTime()
	result.Certificates = r.certificates
	if result.Outcome == Pass && j.slow > 0 && result.Duration >= j.slow {
		result.Outcome = Slow
	}
	hung = result.Failure != nil && result.Duration >= host.Hang && r.pod == nil
	turn.passed = result.Failure == nil
	dropped := r.whyDropped(ctx, &result)
	foundWrite := r.verifyAfterFailure(&result)
	if dropped != nil && !foundWrite {
		return Result{}, dropped
	}
	turn.failed = result.Failure != nil
	if r.pod == nil {
		ledger.noteOutcome(j, result.Outcome != Pass)
	}
	r.explaining = true
	if result.Outcome != Pass && !r.trace {
		r.recheckPassed(result.Steps)
	}
	r.writeTranscripts(result.Steps)
	return result, nil
}

// whyDropped returns nil if the result says something about the service.
func (r *run) whyDropped(ctx context.Context, result *Result) error {
	if result.Failure != nil && result.Failure.Class != ClassProof && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return r.ownTrouble(result)
}

// claimant tells a journey's own runs from those at a pod, which must not take their place.
func (j *Journey) claimant(options RunOptions) string {
	if options.Pod != nil {
		return j.name + " at a pod"
	}
	return j.name
}

// begin starts the run's clock on the host of ctx.
func (r *run) begin(ctx context.Context) {
	r.host = host.From(ctx)
	r.watch = r.host.Watch()
	r.bodyHold = r.host.Hold(host.Body)
	r.workHold = r.host.Hold(host.Work)
	r.clock = newClock(ctx, r.deadline, nil)
}

func (r *run) end() {
	r.clock.stop()
	r.rest()
	r.watch.End()
}

func (r *run) secrets() secrets { return slices.Concat(r.journey.secrets, r.scope.learnt) }

const longestMessage = 500

func (r *run) fail(step string, class Class, message string) *Failure {
	return &Failure{Step: step, Class: class, Message: humanize.Line(r.secrets().hide(message), longestMessage)}
}

// failedTo turns the error of a step's request into a failure, or passes it on if the fault is probe's own.
func (r *run) failedTo(step string, err error) (*Failure, error) {
	if errors.Is(err, ErrQuarantined) || host.IsLack(err) {
		return nil, err
	}
	if unfilled, ok := errors.AsType[*templateError](err); ok {
		seen := unfilled.expr.seen(&r.scope, r.secrets(), unfilled.cause)
		return r.fail(step, ClassTemplate, "{{ "+unfilled.expr.shown+" }} failed: "+seen), nil
	}
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		err = quoting.Err // without the URL, whose query may hold a secret
	}
	class, message := r.describe(err)
	return r.fail(step, class, message), nil
}
