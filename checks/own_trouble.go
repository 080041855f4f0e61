package checks

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/probe/probe/internal/host"
)

// ownTrouble returns why a run that did not pass says nothing about the service, or nil if it does.
func (r *run) ownTrouble(result *Result) error {
	lost := r.watch.Lost(host.WakesPerRequest * len(result.Steps))
	switch {
	case result.Outcome == Pass:
		r.host.NotePassed(r.journey.name, result.Duration-lost)
		return nil
	case result.Failure != nil && result.Failure.Class == ClassProof:
		return nil // whatever else went wrong, the server may have written
	case r.lack != nil:
		return r.lack
	}
	if result.Outcome == Slow {
		if result.Duration-lost < r.journey.slow {
			return r.watch.Stalled(lost)
		}
		r.host.NotePassed(r.journey.name, result.Duration-lost)
		return nil
	}
	if r.worked >= host.LeastStall {
		lost += r.worked
	}
	if lost > 0 && r.explainsFailure(lost, result) {
		return r.watch.Stalled(lost)
	}
	return nil
}

// explainsFailure reports whether losing so much time could have failed a run against a healthy service.
func (r *run) explainsFailure(lost time.Duration, result *Result) bool {
	j := r.journey
	elapsed := result.Duration + r.worked
	outOfTime := r.gaveUpPolling || elapsed >= j.timeout*9/10
	if outOfTime && elapsed-lost < min(r.host.Usual(j.name)*5/4, j.timeout*19/20) {
		r.host.NoteExcused(j.name)
		return true
	}
	limit := j.timeout
	switch result.Failure.Class {
	case ClassDNS, ClassConnect, ClassTLS, ClassAuth:
		limit = min(limit, j.dialer.connectTimeout, j.dialer.tlsTimeout)
	case ClassTimeout, ClassConnection: // a server hangs up on a client that has fallen silent
	case ClassStatus: // a server that was told of the deadline reports it as a status
		if !outOfTime && result.Steps[len(result.Steps)-1].Status != http.StatusRequestTimeout {
			return false
		}
	default:
		if !r.gaveUpPolling {
			return false
		}
	}
	return lost >= limit/2
}

// noteLack keeps an error that is about to be put into words, if it is probe's own.
func (r *run) noteLack(err error) {
	if r.lack == nil && host.IsLack(err) {
		r.lack = r.host.Blame(err)
	}
}

// stalledThrough reports whether stalls have taken half of a wait of this length, which began at since.
func (r *run) stalledThrough(since time.Time, wait time.Duration) (lost time.Duration, stalled bool) {
	lost = r.watch.LostSince(since, host.WakesPerRequest)
	return lost, lost > 0 && lost >= wait/2
}

// dropStalledTimings keeps a stall from being told as a slow lookup, connection or server. It could be in any phase.
func (r *run) dropStalledTimings(start time.Time, out *StepResult) {
	if out.Duration < host.LeastStall {
		return
	}
	if r.watch.LostSince(start, host.WakesPerRequest) >= out.Duration/4 {
		out.Timings = Timings{}
	}
}

// excuseDuration spots expectations that fail only by the time that was lost to stalls.
func (r *run) excuseDuration(expect []*expression) {
	a := r.scope.answer
	if !slices.ContainsFunc(expect, func(e *expression) bool { return e.reads("duration") }) {
		return
	}
	lost := r.watch.LostSince(cmp.Or(r.sentAt, time.Now()), host.WakesPerRequest)
	if lost == 0 {
		return
	}
	excused := min(lost, a.latency())
	a.ownTime += excused
	defer func() { a.ownTime -= excused }()
	if !slices.ContainsFunc(expect, func(e *expression) bool { return !e.isTrue(&r.scope) }) {
		r.noteLack(r.watch.Stalled(lost))
	}
}

// What has arrived by the deadline gets this long to be judged and explained.
const workGrace = time.Second

var errNoTimeToWork = errors.New("the work on an answer did not end within the journey's timeout")

// workDeadline is when work on the answer must stop. There is none for a dry run's, which could be its proof.
func (a *answer) workDeadline() (time.Time, bool) {
	if a == nil || a.run == nil || a.isOfDryRun {
		return time.Time{}, false
	}
	return a.run.deadline.Add(workGrace), true
}

// checkTime is for long work to call now and then.
func (a *answer) checkTime() error {
	if deadline, ok := a.workDeadline(); !ok || time.Now().Before(deadline) {
		return nil
	}
	return a.run.giveUp(host.CPU, errNoTimeToWork)
}

// giveUp marks the run as one that cannot be judged.
func (r *run) giveUp(of host.Resource, cause error) error {
	if r.explaining {
		return cause
	}
	if r.lack == nil {
		r.lack = r.host.Lack(of, cause)
	}
	return r.lack
}
