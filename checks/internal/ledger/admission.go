package ledger

import (
	"time"

	"github.com/probe/probe/internal/pick"
)

// Admit returns zero if the run may start, and otherwise how long to wait before asking again. A run that is not on
// the journey's own schedule is paid for from the budget of its servers.
func (l *Ledger) Admit(j *Journey, occasion Occasion) (wait time.Duration) {
	onSchedule := occasion.Trigger == Scheduled && !occasion.AtPod
	if onSchedule && !occasion.OffSchedule && !j.TakesTurns() {
		return 0
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	manual := occasion.Trigger == Manual
	if wait := l.dryRunWait(j, manual, now); wait > 0 {
		return wait
	}
	if onSchedule && l.hasQueue(j) {
		return time.Second // a long queue would reach the server all at once when its outage ends, outside any budget
	}
	_, ranBefore := l.ranBefore[j.Name]
	if onSchedule && (!occasion.OffSchedule || !ranBefore) {
		return 0 // a journey's very first run is where its schedule begins
	}
	if wait := l.retryWait(j, now); wait > 0 && !manual {
		return wait
	}
	if occasion.Trigger == Gate && !l.hasCreditToSpare(j, now) {
		return time.Second
	}
	// A run that is needed before a failure can page goes first.
	urgent := manual || occasion.Trigger == Confirm && occasion.AtPod || !occasion.AtPod && j.lastWasBad.Load()
	return l.spend(j, urgent, now)
}

// dryRunWait spares a run that [Ledger.Begin] would refuse, and applies a back-off, which an operator may overrule.
func (l *Ledger) dryRunWait(j *Journey, manual bool, now time.Time) time.Duration {
	if len(j.DryRuns) == 0 {
		return 0
	}
	if _, quarantined := l.holding(j); quarantined {
		return 0 // it sends nothing
	}
	until := l.roomFor(j)
	if manual {
		return until.Sub(now)
	}
	until = pick.Later(until, l.recordOf(j, now).NotBefore)
	until = pick.Later(until, l.decisiveAt(j))
	if now.Before(l.ledUntil(j)) && !l.mayResumeTrust(j) {
		until = pick.Later(until, now.Add(time.Second)) // a lead can end at any moment
	}
	return until.Sub(now)
}

func (l *Ledger) retryWait(j *Journey, now time.Time) (wait time.Duration) {
	for _, o := range j.Origins {
		if b := l.loads[loadKey{j.Owner, o}]; b != nil {
			wait = max(wait, b.retryAt.Sub(now))
		}
	}
	return wait
}

// NextExtraRun says how long the journey must wait before it runs outside its schedule, because one of its servers
// has sent Retry-After. allowed is false until each of its dry runs has been proven at some time, and once a journey that
// writes has had all its extra runs.
func (l *Ledger) NextExtraRun(j *Journey, now time.Time) (wait time.Duration, allowed bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.retryWait(j, now), l.wasProven(j) && l.hasExtraRunLeft(j)
}
