package checks

import (
	"fmt"
	"net/http"
	"time"

	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/internal/host"
)

// ownTrouble returns why a run that did not pass says nothing about the service, or nil if it does.
func (r *run) ownTrouble(result *Result) error {
	lost := r.Budget.Watch.Lost(host.WakesPerRequest * len(result.Steps))
	if result.Outcome == Slow && r.BrowserWaited >= host.LeastStall {
		lost = max(lost, r.BrowserWaited)
	}
	switch {
	case result.Outcome == Pass:
		r.Budget.Host.NotePassed(r.journey.Name(), result.Duration-lost)
		return nil
	case result.Failure != nil && result.Failure.Class == ClassProof:
		return nil // whatever else went wrong, the server may have written
	case r.Budget.Lack() != nil:
		return r.Budget.Lack()
	}
	if result.Outcome == Slow {
		if result.Duration-lost < r.journey.slow {
			return r.Budget.Watch.Stalled(lost)
		}
		r.Budget.Host.NotePassed(r.journey.Name(), result.Duration-lost)
		return nil
	}
	if r.Budget.Worked() >= host.LeastStall {
		lost += r.Budget.Worked()
	}
	if lost > 0 && r.explainsFailure(lost, result) {
		return r.Budget.Watch.Stalled(lost)
	}
	r.admitLostTime(lost, result.Failure)
	return r.starvedBrowser(result)
}

// starvedBrowser asks more than explainsFailure does. A browser that looks in vain for an element waits for the CPU at
// each look, so on a busy machine half of the time would excuse every missing button.
func (r *run) starvedBrowser(result *Result) error {
	waited, nearlyAll := r.BrowserWaited, r.Journey.Timeout*9/10
	if waited < r.Journey.Timeout/10 || result.Duration < nearlyAll {
		return nil
	}
	hadTooLittle := result.Duration-waited < r.Budget.Host.Usual(r.journey.Name())*5/4
	if hadTooLittle {
		r.Budget.Host.NoteExcused(r.journey.Name())
	}
	if hadTooLittle || waited >= nearlyAll {
		return r.Budget.Host.Lack(host.CPU, fmt.Errorf("its browser was held up for %s", waited.Round(time.Millisecond)))
	}
	if waited >= r.Journey.Timeout/2 {
		result.Failure.Message += "; probe's browser was held up for " + waited.Round(time.Millisecond).String() + " of that time"
	}
	return nil
}

// admitLostTime is for a timeout that stands although the service did not get all of the time. It might have answered.
func (r *run) admitLostTime(lost time.Duration, failure *Failure) {
	if failure.Class == ClassTimeout && lost >= r.Journey.Timeout/10 {
		failure.Message += "; probe itself was held up for " + lost.Round(time.Millisecond).String() + " of that time"
	}
}

// explainsFailure reports whether losing so much time could have failed a run against a healthy service.
func (r *run) explainsFailure(lost time.Duration, result *Result) bool {
	j := r.Journey
	elapsed := result.Duration + r.Budget.Worked()
	outOfTime := r.GaveUpPolling || elapsed >= j.Timeout*9/10
	if outOfTime && elapsed-lost < min(r.Budget.Host.Usual(r.journey.Name())*5/4, j.Timeout*19/20) {
		r.Budget.Host.NoteExcused(r.journey.Name())
		return true
	}
	limit := j.Timeout
	switch result.Failure.Class {
	case ClassDNS, ClassConnect, ClassTLS, ClassAuth:
		limit = min(limit, j.Dialer.ConnectTimeout, j.Dialer.TLSTimeout)
	case ClassTimeout, ClassConnection: // a server hangs up on a client that has fallen silent
	case ClassStatus: // a server that was told of the deadline reports it as a status
		if !outOfTime && result.Steps[len(result.Steps)-1].Status != http.StatusRequestTimeout {
			return false
		}
	default:
		if !r.GaveUpPolling {
			return false
		}
	}
	return lost >= limit/2
}

// dropStalledTimings keeps a stall from being told as a slow lookup, connection or server. It could be in any phase.
func (r *run) dropStalledTimings(start time.Time, out *report.Step) {
	if out.Duration < host.LeastStall {
		return
	}
	if r.Budget.Watch.LostSince(start, host.WakesPerRequest) >= out.Duration/4 {
		out.Timings = report.Timings{}
	}
}
