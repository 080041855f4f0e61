package alerting

import (
	"maps"
	"slices"
	"time"

	"github.com/probe/probe/checks"
)

// A journey that takes its host's addresses in turn is as healthy as its worst address. Two rules make that so:
//
//   - A good run at one address says nothing of another that is in doubt, so it is not weighed. If its own address
//     turns bad soon after, the run counts towards the outage's failure rate after all.
//   - While the evidence is unclear, runs go to the address in doubt. Otherwise scheduled runs take their turns, so that
//     uptime shows the share of addresses that work.

const (
	// Once an address has been bad twice in a row, the others are tried, so that the page can say how they do. That may
	// use only so many of the journey's extra runs, and put the page off only so long.
	surveyAfter   = 2
	mostSurveyed  = 8
	longestSurvey = 30 * time.Second
	// shortRecovery is more passes than an address that was dead ever needs. One that only fails now and then may need many more.
	shortRecovery = 15
	// mostRemembered bounds the memory of a name whose addresses keep changing.
	mostRemembered = 256
)

// addressWatch is what runs have shown of a journey's addresses.
type addressWatch struct {
	// offered has the addresses of the latest lookup.
	offered []string
	states  map[string]addressState
	// setAside says that the latest run was not weighed, and mended that its address had been bad until then.
	setAside, mended bool
	// lastSetAside is the latest run that was not weighed.
	lastSetAside LastRun
	// failedEarly counts the latest runs in a row that failed before they chose an address.
	failedEarly int
	// failedInARow counts the latest runs that failed, at whatever address.
	failedInARow int
	// sparedSome says that an address has been reported as passing during the present trouble.
	sparedSome bool
	report     *Addresses
}

// addressState is the runs at one address, as each of the journey's two detectors sees them.
type addressState struct {
	// startedAt and endedAt are those of the latest run.
	startedAt, endedAt time.Time
	failing, slowness  streak
}

// streak is the latest runs in a row that were bad, or else that were good.
type streak struct {
	bad, good int
	since     time.Time
	lastBadAt time.Time
	// relapsed says that the latest bad runs came soon after others, with passes between.
	relapsed bool
}

func (s *streak) add(bad bool, at time.Time) {
	switch {
	case bad && s.bad == 0:
		*s = streak{bad: 1, since: at, lastBadAt: at, relapsed: !s.lastBadAt.IsZero() && s.good <= longestLull}
	case bad:
		s.bad++
		s.lastBadAt = at
	default:
		s.bad = 0
		s.good++
	}
}

// addressView is the addresses as one of the journey's detectors sees them.
type addressView struct {
	*addressWatch
	detector detector
	// onlyFailures says that a slow run is a good one.
	onlyFailures bool
}

func (j *journeyState) addressesFor(d *sparse[detector]) addressView {
	return addressView{j.addresses, d.get(), d == &j.failing}
}

// leadingAddresses is the addresses as [journeyState.leadingDetector] sees them.
func (j *journeyState) leadingAddresses() addressView {
	return addressView{j.addresses, j.leadingDetector(), j.isFailing()}
}

func (v addressView) streakAt(address string) streak {
	if v.onlyFailures {
		return v.states[address].failing
	}
	return v.states[address].slowness
}

// hasPart reports whether an address has had one of the bad runs that the detector is weighing. A stray one is forgotten
// at the next pass, or else passes at a healthy address could end the outage of another.
func (v addressView) hasPart(address string) bool {
	s := v.streakAt(address)
	isForgotten := s.good > 0 && v.detector.byAddress.hasOnlyStrays(address)
	return v.detector.runs > 0 && !s.lastBadAt.Before(v.detector.since) && !isForgotten
}

// stillBad returns the offered address whose latest run was bad, or "". Of several, it is the one tried longest ago.
func (v addressView) stillBad() (found string) {
	for _, address := range v.offered {
		if v.streakAt(address).bad > 0 && (found == "" || v.states[address].startedAt.Before(v.states[found].startedAt)) {
			found = address
		}
	}
	return found
}

// inDoubt returns the address at which a run would settle most, or "". One that the latest lookup lacked comes last, but
// is still asked for: some resolvers give only a few addresses each time.
func (v addressView) inDoubt() string {
	found := v.stillBad()
	if found == "" {
		found = v.lastBadOf(v.offered)
	}
	if found == "" {
		found = v.lastBadOf(slices.Sorted(maps.Keys(v.states)))
	}
	return found
}

func (v addressView) lastBadOf(addresses []string) (found string) {
	for _, address := range addresses {
		if v.hasPart(address) && v.streakAt(address).lastBadAt.After(v.streakAt(found).lastBadAt) {
			found = address
		}
	}
	return found
}

// saysNothing reports whether the latest run, at this address, was good and leaves the doubt about another as it was.
func (v addressView) saysNothing(address string) bool {
	if v.streakAt(address).bad > 0 {
		return false
	}
	return v.stillBad() != "" || v.detector.active && !v.hasPart(address) && slices.ContainsFunc(v.offered, v.hasPart)
}

// leavesOut takes in the latest run, at this address, and reports whether the detector is to leave it out.
func (j *journeyState) leavesOut(d *sparse[detector], address string) bool {
	v := j.addressesFor(d)
	if v.saysNothing(address) {
		d.change(func(d *detector) { d.tallyOfAddresses().setAside[address]++ })
		return true
	}
	if v.streakAt(address).bad > 0 {
		d.change(func(d *detector) { d.noteBadAt(address) })
	}
	return false
}

// noteAddress takes in a run before it is weighed, and says which detectors are to leave it out.
func (j *journeyState) noteAddress(r *checks.Result) (notForFailing, notForSlowness bool) {
	if r.Address == "" {
		j.noteNoAddress(*r)
		return false, false
	}
	if j.addresses == nil {
		j.addresses = &addressWatch{states: map[string]addressState{}}
	}
	w := j.addresses
	w.offered = r.Addresses
	if len(w.offered) == 0 { // a stored run has only its own
		w.offered = []string{r.Address}
	}
	if j.slowness.get().runs == 0 || len(w.states) > mostRemembered {
		maps.DeleteFunc(w.states, func(address string, _ addressState) bool { return !slices.Contains(w.offered, address) })
	}
	leading := j.leadingAddresses()
	wasBad := leading.streakAt(r.Address).bad > 0

	state := w.states[r.Address]
	state.startedAt = r.StartedAt
	state.endedAt = r.StartedAt.Add(r.Duration)
	state.failing.add(r.Outcome == checks.Fail, r.StartedAt)
	state.slowness.add(r.Outcome != checks.Pass, r.StartedAt)
	w.states[r.Address] = state

	w.failedEarly = 0
	w.failedInARow++
	if r.Outcome != checks.Fail {
		w.failedInARow = 0
	}
	w.setAside = leading.saysNothing(r.Address)
	w.mended = w.setAside && wasBad
	return j.leavesOut(&j.failing, r.Address), j.leavesOut(&j.slowness, r.Address)
}

func (j *journeyState) noteNoAddress(r checks.Result) {
	if j.addresses == nil || r.Outcome != checks.Fail {
		j.addresses = nil // an edit has ended the turns
		return
	}
	j.addresses.failedEarly++
	j.addresses.failedInARow++
	j.addresses.setAside = false
	j.addresses.mended = false
}

// noteSetAside is for a pass that no detector weighs. The run at the address in doubt stays the one that the verdict rests on.
func (j *journeyState) noteSetAside(r *checks.Result) {
	j.countAtOrigin(false)
	j.blocked = false
	j.setFreshUntil(j.expiry(r.StartedAt))
	j.addresses.lastSetAside = LastRun{r.StartedAt, r.Duration, r.Outcome, r.Failure}
	if j.last.Outcome == "" { // after a restart
		j.last = j.addresses.lastSetAside
	}
}

// addressToSurvey returns an address that should be tried before a doubt about another becomes a page, or "".
func (j *journeyState) addressToSurvey(now time.Time) string {
	v := j.addressesFor(&j.slowness)
	doubted := v.stillBad()
	streak := v.streakAt(doubted)
	hasRunsToSpare := j.Rule.Confirm && !j.Writes // one that writes gets only the extra runs that a page needs
	if !hasRunsToSpare || j.inTrouble() || streak.bad != surveyAfter || now.Sub(v.states[doubted].endedAt) > longestSurvey {
		return ""
	}
	untried := slices.DeleteFunc(slices.Clone(v.offered), func(a string) bool { return !v.states[a].startedAt.Before(streak.since) })
	if len(untried) == 0 || len(v.offered)-len(untried) > mostSurveyed {
		return ""
	}
	return untried[0]
}

// addressesWantRun reports whether an extra run would settle something that the detectors cannot know of.
func (j *journeyState) addressesWantRun(now time.Time) bool {
	w := j.addresses
	if w == nil {
		return false
	}
	// A rare journey would need days to come round to the address in doubt.
	return j.addressToSurvey(now) != "" || w.mended || w.setAside && (j.weights.rare || !j.inTrouble())
}

// awaitsRound reports whether some of the journey's addresses may not have had their turn since then.
func (j *journeyState) awaitsRound(since time.Time) bool {
	if j.addresses == nil || len(j.addresses.offered) < 2 {
		return false
	}
	due := since
	for range j.addresses.offered {
		if j.Next != nil {
			due = j.Next(due)
		} else {
			due = due.Add(j.Interval)
		}
	}
	return j.last.StartedAt.Before(due)
}

// NextAddress returns the address that the next run of a journey should go to, for [checks.RunOptions]. It is empty if the
// run should take the next in turn.
func (e *Engine) NextAddress(journey string, trigger checks.Trigger, now time.Time) string {
	j := e.journeys[journey]
	if j == nil || j.addresses == nil {
		return ""
	}
	if j.blocked {
		return "" // another address may take the cleanup that this one refuses
	}
	if address := j.addressToSurvey(now); address != "" {
		return address
	}
	for _, d := range []*sparse[detector]{&j.failing, &j.slowness} {
		if address := j.addressesFor(d).stillBad(); address != "" && !d.get().active {
			return address
		}
	}
	// Scheduled runs see a short recovery through, since a journey may get no extra runs. A long one must not starve the others.
	d := j.leadingDetector()
	isRecovering := d.active && 0 < d.passes && d.passes < shortRecovery
	if trigger == checks.Scheduled && !isRecovering {
		return ""
	}
	return j.leadingAddresses().inDoubt()
}
