package checks

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"time"
)

// RunOptions are the circumstances of one run.
type RunOptions struct {
	// Ledger should be shared by all journeys and outlive them. Without one, the journey remembers for itself.
	Ledger *Ledger
	// Trigger defaults to Manual. It and Location are copied to the result.
	Trigger  Trigger
	Location string
	// Trace records the values that passing checks saw, too.
	Trace bool
	// Pod, if set, takes the place of the service's own address.
	Pod *Pod
	// Begin, if set, takes the place of ctx while the run waits for other journeys' first dry runs. A shutdown can end
	// it before it ends the runs that have begun.
	Begin context.Context
	// Transcript records what each step sent and received, without secrets.
	Transcript bool
}

// run is the state that the steps of one run share.
type run struct {
	journey  *Journey
	ledger   *Ledger
	guard    guard
	scope    scope
	conns    *connections
	jar      http.CookieJar // made when the first cookie arrives
	deadline time.Time
	trace    bool
	traceID  TraceID

	tokens       map[*tokenSource]string
	certificates []Certificate
	transcript   *transcript // nil unless one is wanted

	pod       *Pod
	podDialer *dialer
	podConns  connections
}

// Run walks the journey once. A journey that fails is a Result. An error means that the run says nothing about the
// service: ctx ended, the journey is quarantined ([ErrQuarantined]), or this machine ran out of sockets.
//
// Once a dry run has been sent, Run waits for its answer even if ctx ends, up to the journey's timeout.
func (j *Journey) Run(ctx context.Context, options RunOptions) (Result, error) {
	ledger := cmp.Or(options.Ledger, j.ownLedger)
	if ledger == nil {
		ledger = &Ledger{pausedUntil: map[origin]time.Time{}}
	}
	if len(j.dryRuns) > 0 {
		done, err := ledger.awaitTurn(cmp.Or(options.Begin, ctx), j)
		defer done()
		if err != nil {
			return Result{}, err
		}
	}
	if _, held := ledger.Holding(j); held {
		return Result{}, ErrQuarantined
	}

	result := Result{
		Journey: j.name, StartedAt: time.Now(), Outcome: Pass, Trigger: cmp.Or(options.Trigger, Manual),
		Location: options.Location, TraceID: newTraceID(), Steps: make([]StepResult, 0, len(j.steps)),
	}
	r := &run{
		journey: j, ledger: ledger, guard: guard{journey: j, ledger: ledger},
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
	timed, cancel := context.WithDeadline(ctx, r.deadline)
	defer cancel()
	passed := make([]*answer, 0, 4)
	for _, step := range j.steps {
		result.Steps = append(result.Steps, StepResult{Name: step.name, Method: step.method, URL: step.shownURL})
		failure, err := r.runStep(timed, step, &result.Steps[len(result.Steps)-1])
		if err != nil {
			return Result{}, err
		}
		if failure == nil {
			passed = append(passed, r.scope.answer)
			continue
		}
		if ctx.Err() != nil && failure.Class != ClassProof {
			return Result{}, context.Cause(ctx)
		}
		result.Outcome, result.Failure = Fail, failure
		break
	}
	result.Duration, result.Certificates = time.Since(result.StartedAt), r.certificates
	if result.Outcome == Pass && j.slow > 0 && result.Duration >= j.slow {
		result.Outcome = Slow
	}
	if result.Outcome != Pass && !r.trace {
		for i, a := range passed {
			result.Steps[i].Checks = r.recheck(j.steps[i], a)
		}
	}
	r.writeTranscripts(result.Steps)
	return result, nil
}

func (r *run) runStep(ctx context.Context, s *step, out *StepResult) (*Failure, error) {
	r.transcript.beginStep()
	if s.index == 0 {
		if err := r.setFirstVars(); err != nil {
			return r.failedTo(s.name, err)
		}
	}
	return s.run(ctx, r, out)
}

// recheck says what a step that passed saw. That is worth its cost only once the run has gone wrong.
func (r *run) recheck(step *step, a *answer) (all []Check) {
	r.scope.answer = a
	for _, e := range slices.Concat([]*expression{step.proof}, step.expect) {
		if e != nil {
			check, _ := r.check(e)
			check.Proof = len(all) == 0 && step.proof != nil
			all = append(all, check)
		}
	}
	return all
}

func (r *run) secrets() secrets { return slices.Concat(r.journey.secrets, r.scope.learnt) }

const longestMessage = 500

func (r *run) fail(step string, class Class, message string) *Failure {
	return &Failure{Step: step, Class: class, Message: oneLine(r.secrets().hide(message), longestMessage)}
}

// failedTo turns the error of a step's request into a failure, or passes it on if the fault is probe's own.
func (r *run) failedTo(step string, err error) (*Failure, error) {
	if errors.Is(err, ErrQuarantined) || isOwnFault(err) {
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
