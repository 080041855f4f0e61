package alerting

import (
	"cmp"
	"slices"
	"time"

	"github.com/probe/probe/checks"
)

// A member stays on its page while the leader's failures explain its own, and otherwise leaves to be paged for anew.
// A page stays open while it has members, even after the leader's incident has resolved. So an open page stands for
// each of them at all times, and services that recover one by one give one resolution.

// followMembers lets go of the members that need another page, and brings the destination's pages up to date.
func (e *Engine) followMembers(d Destination, outages []*tracked, now time.Time) {
	var leaders []*page
	type place struct{ leader, service string }
	pages := map[place]*page{}
	for _, t := range slices.Concat(outages, e.closing) {
		told, _ := t.toldAt(d)
		if len(told.Members) == 0 {
			continue
		}
		p := e.newPage(t)
		leaders = append(leaders, p)
		for _, m := range told.Members {
			pages[place{t.ID, m.Service}] = p
		}
	}
	for _, t := range outages {
		told, _ := t.toldAt(d)
		if told.Under == "" {
			continue
		}
		p := pages[place{told.Under, t.Service}]
		if why := e.whyLeave(t, p, d, now); why != "" {
			t.leavePage(d, why, now)
		} else if p != nil {
			p.members = append(p.members, t)
		}
	}
	for _, p := range leaders {
		e.updatePage(p, d, now)
	}
}

// whyLeave returns why a member must leave its page, or "". p is nil if the destination has no page that lists it.
func (e *Engine) whyLeave(t *tracked, p *page, d Destination, now time.Time) string {
	s := e.byName[t.Service]
	told, _ := t.toldAt(d)
	hasEnded := p == nil || p.leader.Resolved()
	switch {
	case t.SuppressedBy != "" && hasEnded:
		return "that page has ended"
	case t.SuppressedBy != "", t.Held():
		return ""
	case t.sharingAt(d).alone:
		return "that page could not be delivered"
	case !d.groups():
		return "grouping is off"
	case t.needsOwnPage(), t.owesPage(told):
		return "it has got worse"
	case !slices.ContainsFunc(s.journeys, (*journeyState).isStillBad):
		return ""
	case p == nil, p.leader.Resolved() && !p.leader.endedInRecovery():
		return "that page has ended"
	case p.leader.SuppressedBy != "":
		return "the notifications of " + p.leader.Service + " are held back"
	case p.leader.Refusal != "" && t.Refusal == "" && t.Verdict.Severity() == Critical && len(p.signs) > 0:
		return "that page says that it may be only probe"
	}
	return e.whyUnexplained(t, p, d, now)
}

func (t *tracked) endedInRecovery() bool {
	return len(t.Journeys) > 0 && !slices.ContainsFunc(t.Journeys, func(trouble Trouble) bool { return trouble.Outcome != checks.Pass })
}

// whyUnexplained is whyLeave for a member whose latest run was bad. It gives the two services time for a run each,
// since one of them is always the first to meet a change.
func (e *Engine) whyUnexplained(t *tracked, p *page, d Destination, now time.Time) string {
	s := e.byName[t.Service]
	own := t.sharingAt(d)
	told, _ := t.toldAt(d)
	leaderTold, _ := p.leader.toldAt(d)
	shared, explained := p.signs.explains(s)
	_, wasExplained := p.pastSigns.explains(s)
	// Its outage recurs, which pages nobody unless the episode turns out to be unusual.
	recurs := wasExplained && t.missedEpisode(told) && !p.leader.Resolved() && !t.Verdict.Worse(leaderTold.Worst)
	if explained && len(p.signs) > 0 || recurs {
		own.doubtSince = time.Time{}
		if shared != "" && string(shared) != told.Sign {
			t.editTold(d).Sign = string(shared)
		}
		return ""
	}
	causeHasEnded := wasExplained || p.leader.Resolved()
	if own.doubtSince.IsZero() {
		own.doubtSince = now
		if causeHasEnded {
			e.lookAgain(s, time.Second, (*journeyState).isStillBad)
		}
	}
	ranSince := func(j *journeyState) bool { return j.last.StartedAt.After(own.doubtSince) }
	badSince := func(j *journeyState) bool { return j.isStillBad() && ranSince(j) }
	switch {
	case causeHasEnded && slices.ContainsFunc(s.journeys, badSince):
		return "it is still in trouble, although " + p.leader.Service + " no longer fails in that way"
	case causeHasEnded:
		return ""
	}
	yetToRun := func(j *journeyState) bool { return j.isFailing() && !ranSince(j) }
	bothRan := !slices.ContainsFunc(s.journeys, yetToRun) && !slices.ContainsFunc(e.byName[p.leader.Service].journeys, yetToRun)
	if bothRan || now.Sub(own.doubtSince) >= longestPageDelay {
		return "it no longer fails like " + p.leader.Service
	}
	return ""
}

// leavePage makes the incident one that the destination has yet to hear of.
func (t *tracked) leavePage(d Destination, why string, now time.Time) {
	at := t.toldIndex(d)
	t.Told = slices.Delete(slices.Clone(t.Told), at, at+1)
	t.changed = true
	t.noteAt(d, now, "no longer shares a page", ": "+why)
}

func (e *Engine) asMember(t *tracked, told Told, now time.Time) Member {
	m := Member{Service: t.Service, Shared: sign(told.Sign).text(), Verdict: e.byName[t.Service].verdict(now), Affected: t.Affected}
	m.Withheld = t.Withheld != ""
	for _, trouble := range t.Journeys {
		m.Unconfirmed += trouble.Unconfirmed
	}
	for _, runs := range t.AlsoUnconfirmed {
		m.Unconfirmed += runs.Count
	}
	return m
}

// updatePage refreshes what a page says of its members, and escalates it if one of them has got worse than the page.
func (e *Engine) updatePage(p *page, d Destination, now time.Time) {
	leader := p.leader
	told, _ := leader.toldAt(d)
	present := make(map[string]Member, len(p.members))
	var worse *tracked
	for _, t := range p.members {
		own, _ := t.toldAt(d)
		present[t.Service] = e.asMember(t, own, now)
		if t.SuppressedBy == "" && t.Verdict.Worse(told.Worst) {
			worse, told.Worst = t, t.Verdict
		}
	}
	members := slices.Clone(told.Members)
	for i, was := range members {
		m, isPresent := present[was.Service]
		if !isPresent {
			m = e.asFormerMember(was, now)
		}
		// Counts that merely grow wait for a refresh.
		leader.changed = leader.changed || m.Verdict != was.Verdict || m.Left != was.Left
		members[i] = m
	}
	leader.editTold(d).Members = members
	asked := e.recipientOf(p.members, d)
	leader.sharingAt(d).members = asked
	if worse != nil && len(p.signs) > 0 && leader.SuppressedBy == "" {
		e.escalatePage(leader, worse, d, asked.mentions, now)
	}
}

func (e *Engine) asFormerMember(m Member, now time.Time) Member {
	m.Verdict, m.Left, m.Withheld = NoData, true, false
	if s := e.byName[m.Service]; s != nil {
		m.Verdict = s.verdict(now)
	}
	return m
}

// closePages resolves the pages of resolved incidents once they have no members.
func (e *Engine) closePages(now time.Time) {
	if len(e.closing) == 0 {
		return
	}
	inUse := e.pagesInUse()
	e.closing = slices.DeleteFunc(e.closing, func(t *tracked) bool {
		e.closePagesOf(t, func(d Destination) bool { return !inUse[pageKey{t.ID, d.identity()}] }, now)
		return len(t.Told) == 0
	})
}

func (e *Engine) closePagesOf(t *tracked, chosen func(Destination) bool, now time.Time) {
	if s := e.byName[t.Service]; s != nil && s.hasTrouble() && t.endedInRecovery() {
		defer func(resolution string) { t.Resolution = resolution }(t.Resolution)
		t.Resolution += ", but is in trouble again"
	}
	for _, d := range e.toldDestinations(t) {
		if !chosen(d) {
			continue
		}
		told := t.editTold(d)
		told.Members = slices.Clone(told.Members)
		for i, m := range told.Members {
			told.Members[i] = e.asFormerMember(m, now)
		}
		e.notify(t, d, Resolved, nil, now)
		e.notify(t, d, Updated, nil, now)
		at := t.toldIndex(d)
		t.Told = slices.Delete(t.Told, at, at+1)
	}
}

// closePagesNow is for an incident that opens again: its destinations must hear of its end before its return.
func (e *Engine) closePagesNow(id string, now time.Time) {
	if at := slices.IndexFunc(e.closing, func(t *tracked) bool { return t.ID == id }); at >= 0 {
		e.closePagesOf(e.closing[at], func(Destination) bool { return true }, now)
		e.closing = slices.Delete(e.closing, at, at+1)
	}
}

// keepPagesOpen notes the pages of a resolved incident that closePages is to resolve.
func (e *Engine) keepPagesOpen(i Incident, chosen func(Told) bool) {
	i.Told = slices.DeleteFunc(slices.Clone(i.Told), func(told Told) bool { return len(told.Members) == 0 || !chosen(told) })
	if len(i.Told) > 0 {
		e.closing = append(e.closing, &tracked{Incident: i})
	}
}

type pageKey struct {
	leader      string
	destination identity
}

func (e *Engine) pagesInUse() map[pageKey]bool {
	inUse := map[pageKey]bool{}
	for _, t := range e.open {
		for _, told := range t.Told {
			if told.Under != "" {
				inUse[pageKey{told.Under, told.identity()}] = true
			}
		}
	}
	return inUse
}

// resumePages carries on with the shared pages from before a restart.
func (e *Engine) resumePages(resolved []Incident) {
	inUse := e.pagesInUse()
	for _, i := range resolved {
		former := &tracked{Incident: i}
		former.followDestinations(nil, e.destinations)
		e.keepPagesOpen(former.Incident, func(told Told) bool { return inUse[pageKey{i.ID, told.identity()}] })
	}
	byID := map[string]*tracked{}
	for _, t := range e.open {
		byID[t.ID] = t
	}
	for _, t := range e.open {
		for _, told := range t.Told {
			if told.Under != "" {
				e.resumeSign(t, sign(told.Sign))
				e.resumeSign(byID[told.Under], sign(told.Sign))
			}
		}
	}
}

// resumeSign gives the journeys of an incident a sign that their stored runs may lack. Their next failure replaces it.
func (e *Engine) resumeSign(t *tracked, shared sign) {
	if t == nil {
		return
	}
	for _, trouble := range t.Journeys {
		j := e.journeys[trouble.Journey]
		if j == nil || trouble.CheckIn || trouble.Outcome != checks.Fail && !t.Held() {
			continue
		}
		j.each(func(j *journeyState) {
			j.signs = cmp.Or(j.signs, &signLog{})
			if !slices.Contains(j.signs.latest, shared) {
				j.signs.note(append([]sign{shared}, j.signs.latest...), e.startedAt)
			}
		})
	}
}

// NoteGivenUp takes in what [Outbox.TakeGivenUp] returned. The services that counted on such a notification are then paged
// one by one, in case the fault lay in the list of them.
func (e *Engine) NoteGivenUp(lost []Notification, now time.Time) {
	for _, n := range lost {
		d, found := n.identity().successor(nil, e.destinations)
		if !found {
			continue
		}
		for _, t := range e.open {
			told, isTold := t.toldAt(d)
			isLeader := isTold && t.ID == n.Incident.ID && told.Under == ""
			if isLeader || told.Under == n.Incident.ID {
				t.sharingAt(d).alone = true
			}
			if !isLeader {
				continue
			}
			t.editTold(d).Members = nil
			t.changed = true
			if n.Event != Joined && len(n.Members) > 0 {
				e.notify(t, d, n.Event, e.audience(t)[d.Name].mentions, now)
			}
		}
	}
}
