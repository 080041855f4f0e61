package checks

import (
	"time"
)

// Admit is asked just before a run with these options would start. It returns zero if it may, and otherwise how long to
// wait before asking again. A run that is not on the journey's own schedule is paid for from the budget of its origins,
// so that in any 10 s an origin gets at most twice its scheduled runs, plus 20.
//
// [Journey.Run] does not ask: whoever starts runs does.
func (l *Ledger) Admit(j *Journey, options RunOptions) (wait time.Duration) {
	onSchedule := options.Trigger == Scheduled && options.Pod == nil
	if onSchedule && !options.OffSchedule && len(j.dryRuns) == 0 {
		return 0
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	manual := options.Trigger == Manual || options.Trigger == ""
	if wait := l.dryRunWait(j, manual, now); wait > 0 {
		return wait
	}
	_, ranBefore := l.ranBefore[j.name]
	if onSchedule && (!options.OffSchedule || !ranBefore) {
		return 0 // a journey's very first run is where its schedule begins
	}
	if wait := l.retryWait(j, now); wait > 0 && !manual {
		return wait
	}
	// What stands between a failure and its page goes first.
	urgent := manual || options.Trigger == Confirm && options.Pod != nil || options.Pod == nil && j.lastWasBad.Load()
	return l.spend(j, urgent, now)
}

// dryRunWait spares a run that [Journey.Run] would refuse, and applies a back-off, which an operator may overrule.
func (l *Ledger) dryRunWait(j *Journey, manual bool, now time.Time) time.Duration {
	if len(j.dryRuns) == 0 {
		return 0
	}
	if _, quarantined := l.holding(j); quarantined {
		return 0 // it sends nothing
	}
	until := l.roomFor(j)
	if manual {
		return until.Sub(now)
	}
	until = later(until, l.recordOf(j, now).NotBefore)
	if now.Before(l.ledUntil(j)) && !l.mayResumeTrust(j) {
		until = later(until, now.Add(time.Second)) // a lead can end at any moment
	}
	return until.Sub(now)
}

func (l *Ledger) retryWait(j *Journey, now time.Time) (wait time.Duration) {
	for _, o := range j.origins {
		if b := l.loads[o]; b != nil {
			wait = max(wait, b.retryAt.Sub(now))
		}
	}
	return wait
}

// NextExtraRun says how long the journey must wait before it runs outside its schedule, because one of its servers
// has sent Retry-After. allowed is false until each of its dry runs has been proven at some time.
func (l *Ledger) NextExtraRun(j *Journey, now time.Time) (wait time.Duration, allowed bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.retryWait(j, now), l.wasProven(j)
}
