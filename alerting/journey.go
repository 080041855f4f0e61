package alerting

import (
	"time"

	"github.com/probe/probe/checks"
)

const (
	// Evidence that no run has added to for this long, beyond the schedule, is forgotten.
	evidenceWindow = 10 * time.Minute
	// A journey that has had no data for this long is probe's problem.
	stuckAfter = 2 * time.Minute
	// A journey with a longer interval than this is rare.
	rareAfter = time.Minute
	// Bad runs that all begin within this time are no outage.
	longestBlip = 3 * time.Second
)

// journeyState is kept for every journey, and on a hub for each location too. So what a healthy one lacks takes little room.
type journeyState struct {
	Name string
	*terms
	service *serviceState
	// origin is nil if it is not known. ownCounts is this journey's share of its counts.
	origin    *origin
	ownCounts runCounts

	// failing weighs failed runs; slowness weighs slow and failed runs alike.
	failing, slowness sparse[detector]
	hasPassed         bool // until a run has not failed, the verdict is NoData rather than Healthy
	quarantined       bool
	blocked           bool // its latest run stopped at the cleanup of an earlier write
	heldBack          bool // a run has been held back since its last pass, which therefore says nothing of the present
	badInMaintenance  bool // its latest bad run touched a maintenance window
	awaitsReadiness   bool // the source of readiness had not reported by the time of lastBad
	freshUntil        time.Time
	postponedUntil    sparse[time.Time] // zero unless it is in trouble
	pausedUntil       sparse[time.Time] // zero unless it is paused
	owedPasses        int               // how many passes it still needs, if it was paused while in trouble
	last              LastRun
	lastBad           sparse[LastRun]
	lastBadReadiness  sparse[Readiness] // during lastBad
	checkIn           *CheckIn          // nil for a journey with steps
	// addresses is nil unless it takes its host's addresses in turn.
	addresses *addressWatch
	refusals  *refusalLog
	signs     *signLog // nil unless it has failed lately
	seat      *seat    // nil without locations
}

// LastRun is a summary of a journey's latest run.
type LastRun struct {
	StartedAt time.Time
	Duration  time.Duration
	Outcome   checks.Outcome
	Failure   *checks.Failure
}

// expiry is when a run that began at start stops being recent: once two more should have finished.
func (j *journeyState) expiry(start time.Time) time.Time {
	if j.CheckIn {
		return forever
	}
	due := start.Add(2 * j.Interval)
	if j.Next != nil {
		due = j.Next(j.Next(start))
	}
	return due.Add(2*j.Timeout + min(j.Interval, time.Minute))
}

// observe and its helpers take a pointer, since their copies of a result would double the stack of every run that fails.
func (j *journeyState) observe(r *checks.Result) {
	if r.StartedAt.After(j.freshUntil.Add(evidenceWindow)) {
		j.hasPassed = false
		for _, e := range []*sparse[detector]{&j.failing, &j.slowness} {
			if !e.get().active {
				e.clear()
			}
		}
	}
	defer j.reportAddresses()
	notForFailing, notForSlowness := j.noteAddress(r)
	if notForFailing && notForSlowness {
		j.noteSetAside(r)
		return
	}
	j.watchForBlip(r)
	followsBad := r.Trigger != checks.Scheduled && j.last.Outcome != checks.Pass
	before := j.failing.get()
	failures, passes, wasFailing := before.bad, before.passes, before.active
	blip := j.blipLength(r)
	if !notForFailing {
		failed := sample{bad: r.Outcome == checks.Fail, at: r.StartedAt, followsBad: followsBad, blip: blip}
		j.failing.set(before.after(j.weights, failed))
		j.followRefusals(r, wasFailing, failed)
	}
	if !notForSlowness {
		didNotPass := sample{bad: r.Outcome != checks.Pass, at: r.StartedAt, followsBad: followsBad, blip: blip}
		j.slowness.set(j.slowness.get().after(j.weights, didNotPass))
	}
	j.countAtOrigin(r.Outcome == checks.Fail)
	// The slowness detector counts failures too, and may need more passes. If hardly a run was slow, it ends with the failures.
	slowness := j.slowness.get()
	hardlySlow := slowness.passes > passes && slowness.bad-failures <= fewestStrays
	if wasFailing && !j.isFailing() && hardlySlow {
		j.slowness.clear()
	}
	if r.Failure != nil && r.Failure.Unconfirmed {
		j.noteUnconfirmed()
	}
	j.payOwedPass(r)
	j.record(r)
}

// record notes a run as the latest, without weighing it.
func (j *journeyState) record(r *checks.Result) {
	j.blocked = false
	j.heldBack = j.heldBack && r.Outcome == checks.Fail
	j.last = LastRun{r.StartedAt, r.Duration, r.Outcome, r.Failure}
	if !j.inTrouble() {
		j.postponedUntil.clear()
	}
	j.setFreshUntil(j.expiry(r.StartedAt))
	j.hasPassed = j.hasPassed || r.Outcome != checks.Fail
	if isQuarantining(*r) {
		return
	}
	j.noteSigns(r)
	if r.Outcome == checks.Fail || r.Outcome == checks.Slow && !j.isFailing() {
		j.lastBad.set(j.last)
		j.pair(r)
	}
}

// isQuarantining reports a run whose dry run may have been a real write. That is a safety matter, and no sign of an outage.
func isQuarantining(r checks.Result) bool {
	return r.Failure != nil && r.Failure.Class == checks.ClassProof
}

// wasHeldBack reports a stand-in for a run that was not sent, because dry runs like its own are failing.
func wasHeldBack(r checks.Result) bool {
	return r.Failure != nil && r.Failure.Class == checks.ClassHeld
}

// noteHeldBack keeps a failing journey's verdict, and takes away a healthy one's. It adds nothing to the evidence.
func (j *journeyState) noteHeldBack(r checks.Result) {
	j.heldBack = true
	if j.last.Outcome == "" {
		j.last = LastRun{StartedAt: r.StartedAt, Outcome: r.Outcome, Failure: r.Failure}
	}
	j.setFreshUntil(j.expiry(r.StartedAt))
}

func (j *journeyState) verdict(now time.Time) Verdict {
	switch {
	case j.isPaused():
		return Paused
	case j.quarantined || j.blocked || j.lacksVote() || j.last.Outcome == "" && !j.isPostponed() || now.After(j.freshUntil):
		return NoData
	case j.isFailing():
		return failingVerdict(j.readinessWhenBad().State)
	case j.isSlow():
		return Degraded
	case !j.hasPassed || j.heldBack || j.owedPasses > 0:
		return NoData
	case j.service.readiness.State == Unready:
		return AtRisk
	}
	return Healthy
}

func (j *journeyState) inTrouble() bool { return j.isFailing() || j.isSlow() }
func (j *journeyState) isFailing() bool { return !j.failing.isZero() && j.failing.get().active }
func (j *journeyState) isSlow() bool    { return !j.slowness.isZero() && j.slowness.get().active }

func (j *journeyState) suspect() bool {
	return !j.failing.isZero() && j.failing.get().suspect() || !j.slowness.isZero() && j.slowness.get().suspect()
}

// forgetEvidence resets both detectors.
func (j *journeyState) forgetEvidence() {
	j.failing.clear()
	j.slowness.clear()
}

// isStillBad reports whether the journey is in trouble, and its latest run was bad too.
func (j *journeyState) isStillBad() bool { return j.inTrouble() && j.last.Outcome != checks.Pass }

// leadingDetector is the detector that decides the verdict of a journey in trouble.
func (j *journeyState) leadingDetector() detector {
	if j.isFailing() {
		return j.failing.get()
	}
	return j.slowness.get()
}

func (j *journeyState) trouble() Trouble {
	e, lastBad := j.leadingDetector(), j.lastBad.get()
	outcome := checks.Slow
	if j.isFailing() {
		outcome = checks.Fail
	}
	return Trouble{
		Journey: j.Name, Outcome: outcome, Bad: e.bad, Runs: e.runs - e.passes, Since: e.since.UTC(),
		Failure: lastBad.Failure, Duration: lastBad.Duration, Addresses: j.addressReport(),
		CheckIn: j.CheckIn, Message: j.slowMessage(), InMaintenance: j.badInMaintenance, Location: j.place(),
	}
}

// usualPause is the time between extra runs.
func (j *journeyState) usualPause() time.Duration {
	return min(max(j.Interval/10, min(j.Interval/2, time.Second)), 5*time.Second)
}

// blipLength is how long trouble must have lasted before this run can make an outage of it. Extra runs are spaced to
// take longer than that, but a scheduled run or an early run for a dependency may come between them.
func (j *journeyState) blipLength(r *checks.Result) time.Duration {
	if !j.Rule.Confirm || r.Trigger == checks.Manual {
		return 0
	}
	return min(3*j.usualPause(), longestBlip)
}

// extraPause says whether an extra run would settle something, and how long to wait before it.
func (j *journeyState) extraPause(now time.Time) (time.Duration, bool) {
	if !j.Rule.Confirm || j.isPaused() {
		return 0, false
	}
	pause := j.usualPause()
	rare := j.Interval > rareAfter
	switch {
	case j.addressesWantRun(now):
		return min(pause, time.Second), true
	case j.suspect() && j.last.Outcome != checks.Pass:
		// Bad runs that come back at once are spaced out, so that they cannot all fall within one short blip.
		return max(pause, 2*pause-j.last.Duration), true
	case j.suspect(), j.mayBeChangingKind(), j.failing.get().recovering(), j.slowness.get().recovering():
		return pause, true
	case j.owedPasses > 0 && j.last.Outcome == checks.Pass:
		return pause, true
	case rare && j.inTrouble() && j.last.Outcome == checks.Pass:
		return pause, true
	case rare && j.inTrouble():
		// An outage gets no extra load, except that a rare journey looks again, less and less often.
		pause = max(time.Minute, now.Sub(j.trouble().Since))
		return pause, pause < j.Interval
	}
	return 0, false
}
