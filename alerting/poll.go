package alerting

import (
	"cmp"
	"slices"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/fleet/voters"
	"github.com/probe/probe/internal/pick"
)

// poll decides what one journey's locations say together.
type poll struct {
	view *journeyState
	// members is in the order of the locations' names. The view is a copy of leader, which may be nil.
	members []*journeyState
	leader  *journeyState
	// level is that of the quorum. It stays as it was while the poll is not decided.
	level     level
	isDecided bool
	// keptReadiness is the view's from before a leader took over in a recovery, so that the verdict does not change then.
	keptReadiness sparse[Readiness]
	// troubleAt is since when some member has been in trouble, or zero.
	troubleAt        time.Time
	heardAt, askedAt time.Time
	past             past
	// resumedAt is when the first run came after a time without any.
	resumedAt time.Time
	// outvoted counts the runs whose place no other has taken yet.
	outvoted    int
	unconfirmed unconfirmedLog
}

// level is how bad a journey's trouble is.
type level uint8

const (
	well level = iota
	slow
	failing
)

func (j *journeyState) level() level {
	switch {
	case j.isFailing():
		return failing
	case j.isSlow():
		return slow
	}
	return well
}

// count is the outcome of asking every member.
type count struct {
	quorum         Quorum
	voters, waited int
	// waitedBad counts those waited for that were last known to be in trouble, or that are in doubt.
	waitedBad int
	// atLeast counts the voters by level, each with those that are worse.
	atLeast [failing + 1]int
}

func (c count) needed() int { return c.quorum.of(c.voters + c.waited) }

func (p *poll) count(now time.Time) count {
	c := count{quorum: p.view.service.Quorum}
	for _, m := range p.members {
		m.seat.say = m.sayAt(now)
		switch m.seat.say {
		case votes:
			c.voters++
			for l := range m.level() + 1 {
				c.atLeast[l]++
			}
		case waited:
			c.waited++
			if m.looksBad() || m.owedPasses > 0 {
				c.waitedBad++
			}
		default:
		}
	}
	return c
}

// hasTrouble reports whether the journey is in trouble at any location.
func (p *poll) hasTrouble() bool { return !p.troubleAt.IsZero() }

func (p *poll) noteTroubles(now time.Time) {
	p.troubleAt = time.Time{}
	for _, m := range p.members {
		s := m.seat
		if !m.inTrouble() {
			s.troubleAt.clear()
			continue
		}
		s.troubleAt.set(cmp.Or(s.troubleAt.get(), now))
		if p.troubleAt.IsZero() || s.troubleAt.get().Before(p.troubleAt) {
			p.troubleAt = s.troubleAt.get()
		}
	}
}

// elect brings the view up to date. Time alone changes nothing in it that matters while no member is in trouble.
func (p *poll) elect(now time.Time) {
	p.noteTroubles(now)
	if p.hasTrouble() {
		p.corroborate(now)
	}
	if p.view.isPaused() {
		p.level = well
	}
	c := p.count(now)
	reached := p.levelReached(c)
	wasBad := p.level != well || p.view.owedPasses > 0
	mayStillBeBad := wasBad && c.waitedBad > 0 && c.atLeast[max(p.level, slow)]+c.waitedBad >= c.quorum.of(c.voters+c.waitedBad)
	switch {
	case reached != well && (reached >= p.level || !mayStillBeBad):
		p.show(p.leaderAt(reached, c), reached)
	case c.voters > c.atLeast[slow] && !mayStillBeBad:
		p.show(p.wellLeader(c), well)
		if p.hasTrouble() {
			p.noteMinority(c, now)
		}
	default:
		p.showUndecided()
	}
	for _, m := range p.members {
		switch {
		case !p.isDecided: // its next run is not overdue before it has had the time for one
			p.view.freshUntil = pick.Later(p.view.freshUntil, pick.Later(m.freshUntil, m.expiry(m.seat.since)))
		case m.seat.say == votes:
			p.view.freshUntil = pick.Later(p.view.freshUntil, m.freshUntil)
		}
	}
	p.past.follow(p)
}

// levelReached counts the locations that are waited for against new trouble, but not against trouble that stands.
func (p *poll) levelReached(c count) level {
	for l := failing; l > well; l-- {
		if c.atLeast[l] >= c.needed() || l <= p.level && c.atLeast[l] >= c.quorum.of(c.voters) {
			return l
		}
	}
	return well
}

// corroborate takes an outage that one location has just confirmed as the last piece of evidence at the others.
// They were asked to look only after its first failure, and so are always one run behind.
func (p *poll) corroborate(now time.Time) {
	const together = 5 * time.Second
	for _, m := range p.members {
		d := m.failing.get()
		isOneShort := !d.active && d.bad > 1 && d.bad == d.runs && d.score+m.weights.bad >= alarmScore
		if !isOneShort || m.weights.consecutive > 0 || m.seat.standing == voters.Silent {
			continue
		}
		confirms := func(other *journeyState) bool {
			since, troubleAt := other.failing.get().since, other.seat.troubleAt.get()
			beganTogether := d.since.Sub(since) >= -m.Interval && d.since.Before(troubleAt.Add(together))
			return other.isFailing() && other.last.Outcome == checks.Fail && beganTogether && other.hasVote(now)
		}
		if slices.ContainsFunc(p.members, confirms) {
			m.beginFailing()
			m.seat.troubleAt.set(cmp.Or(m.seat.troubleAt.get(), now))
		}
	}
}

// beginFailing does what one more failure like the latest would, without counting one.
func (j *journeyState) beginFailing() {
	j.failing.change((*detector).openOnBurst)
	if !j.isSlow() {
		j.slowness.change((*detector).openOnBurst)
	}
	if log := j.refusals; log != nil && j.lastBad.get().Failure != nil && log.failedOtherwiseAt.Before(j.failing.get().since) {
		log.kind, log.others = j.lastBad.get().Failure.Refusal, detector{}
	}
	j.reportAddresses()
}

// gravity orders the members that are in trouble by what the engine would do about it.
func (j *journeyState) gravity() (gravity int) {
	t := j.service.incident
	// Whether a page that was held back is still due goes by the latest run.
	passesUntold := t != nil && len(t.Told) == 0 && !j.isStillBad()
	for _, isGrave := range [...]bool{j.isFailing(), !j.awaitsBadRun(), j.failsOtherwise(), !passesUntold} {
		gravity *= 2
		if isGrave {
			gravity++
		}
	}
	return gravity
}

// leaderAt sorts the voters worst first, and returns the one that completes the quorum. Among equals the leader stays.
func (p *poll) leaderAt(l level, c count) *journeyState {
	var room [8]*journeyState
	bad := room[:0]
	for _, m := range p.members {
		if m.seat.say == votes && m.level() >= l {
			bad = append(bad, m)
		}
	}
	slices.SortStableFunc(bad, func(a, b *journeyState) int {
		return cmp.Or(b.gravity()-a.gravity(), a.leadingDetector().since.Compare(b.leadingDetector().since))
	})
	found := bad[min(c.needed(), len(bad))-1]
	if l == slow && found.isFailing() { // the failures are a quorum only without the locations that are waited for
		return nil
	}
	if p.level == l && slices.Contains(bad, p.leader) && p.leader.gravity() == found.gravity() {
		return p.leader
	}
	return found
}

// wellLeader returns a member that is in doubt if a quorum may be forming, and otherwise the voter that ran last.
func (p *poll) wellLeader(c count) *journeyState {
	var latest, doubtful *journeyState
	doubts := c.atLeast[slow]
	for _, m := range p.members {
		if m.seat.say == noSay || m.inTrouble() {
			continue
		}
		if m.suspect() {
			doubts++
			if doubtful == nil || m.lastBad.get().StartedAt.After(doubtful.lastBad.get().StartedAt) {
				doubtful = m
			}
		}
		if m.seat.say == votes && (latest == nil || m.last.StartedAt.After(latest.last.StartedAt)) {
			latest = m
		}
	}
	if doubtful != nil && doubts >= c.needed() {
		return doubtful
	}
	return latest
}

func (p *poll) show(leader *journeyState, l level) {
	if leader == nil {
		p.showUndecided()
		return
	}
	switch {
	case l == well || leader.last.Outcome != checks.Pass:
		p.keptReadiness.clear()
	case leader != p.leader && l == p.level:
		p.keptReadiness = p.view.lastBadReadiness
	}
	p.level, p.isDecided = l, true
	p.copyFrom(leader)
}

// showUndecided leaves the view's trouble as it was, with no data. That neither opens an incident nor ends one.
func (p *poll) showUndecided() {
	p.isDecided = false
	owes := p.view.owedPasses > 0
	var found *journeyState
	for _, m := range p.members {
		fits := m.level() == p.level && (m.owedPasses > 0) == owes
		if fits && (found == nil || m == p.leader && p.level != well || p.level == well && m.last.StartedAt.After(found.last.StartedAt)) {
			found = m
		}
	}
	if found == nil && len(p.members) == 1 {
		found = p.members[0] // nobody else has a say
		p.level = found.level()
	}
	if found != nil {
		p.copyFrom(found)
	}
}

func (p *poll) copyFrom(leader *journeyState) {
	own := p.view.seat
	*p.view = *leader
	p.view.seat = own
	p.view.lastBadReadiness = cmp.Or(p.keptReadiness, leader.lastBadReadiness)
	p.leader = leader
}

// place names the location whose runs the journey's state comes from. It is empty without locations.
func (j *journeyState) place() string {
	switch {
	case j.seat == nil:
		return ""
	case j.seat.isView && j.seat.poll.leader != nil:
		return j.seat.poll.leader.seat.location
	}
	return j.seat.location
}

// electAll brings the views of a service up to date.
func (s *serviceState) electAll(now time.Time) {
	for _, j := range s.journeys {
		if j.seat != nil {
			j.seat.poll.elect(now)
		}
	}
}

// forgetLostTroubles is for when no incident waits for the locations that lost their votes while in trouble.
// Otherwise their first pass after they come back would be a vote for an outage.
func (p *poll) forgetLostTroubles() {
	for _, m := range p.members {
		if m.seat.say == noSay && m.inTrouble() && p.level == well {
			m.forgetEvidence()
			m.hasPassed, m.seat.isHeard = false, false
		}
	}
}
