package alerting

import (
	"cmp"
	"slices"
	"time"

	"github.com/probe/probe/checks"
)

// Services that begin to fail together with one sign share a page, at each destination that takes [Joined]. The page is
// that of one incident, the leader. The others are its members: their Told for that destination names the leader, and the
// destination gets no notification of theirs. This file forms pages; group_members.go keeps and ends them.

// Member is a service that shares, or has shared, the page of another service's incident.
type Member struct {
	Service string `json:"service"`
	// Shared says how it fails like the page's own service, and where.
	Shared string `json:"shared"`
	// Verdict is the service's present one.
	Verdict Verdict `json:"verdict"`
	// Left says that the page no longer stands for it, although it may still be in trouble.
	Left bool `json:"left,omitempty"`
	// Withheld says that its outage is kept off the status page, as in [Incident.Withheld].
	Withheld bool `json:"withheld,omitempty"`
	// Unconfirmed counts its unconfirmed dry runs, and Affected is its [Incident.Affected].
	Unconfirmed int      `json:"unconfirmed,omitempty"`
	Affected    []string `json:"affected,omitempty"`
}

const (
	// groupWait leaves a second, of the five that a page may be late, for the next evaluation to come.
	groupWait = 4 * time.Second
	// longestJoinWait does the same for the 30 s within which a destination hears that a service has joined a page.
	longestJoinWait = 29 * time.Second
	// togetherWithin is how far apart two services may begin to fail, beyond what their schedules account for.
	togetherWithin = 2 * time.Minute
)

func (d Destination) groups() bool { return d.takes(Joined) }

// sharing is what the engine knows of an incident's place on the pages of one destination, beyond its Told.
type sharing struct {
	// waits says that the incident's first notification waits for other services.
	waits bool
	// alone says that a shared page was given up, so that this incident shares none again.
	alone bool
	// doubtSince is when a member's page ceased to explain its failures.
	doubtSince time.Time
	// joinedAt is when a leader's destination last heard of new members, and members is what their routes ask for.
	joinedAt time.Time
	members  recipient
}

func (t *tracked) sharingAt(d Destination) *sharing {
	if t.sharing == nil {
		t.sharing = map[string]*sharing{}
	}
	if t.sharing[d.Name] == nil {
		t.sharing[d.Name] = &sharing{}
	}
	return t.sharing[d.Name]
}

// toldAt returns what a destination knows. Use editTold to change that.
func (t *tracked) toldAt(d Destination) (told Told, found bool) {
	if at := t.toldIndex(d); at >= 0 {
		return t.Told[at], true
	}
	return Told{}, false
}

func (t *tracked) editTold(d Destination) *Told {
	t.Told = slices.Clone(t.Told) // copies of the incident share the slice
	return &t.Told[t.toldIndex(d)]
}

// page is a leader's page at one destination, during one evaluation.
type page struct {
	leader *tracked
	// signs are those of the leader's failing journeys, and pastSigns those of all its journeys.
	signs, pastSigns signSet
	members, joiners []*tracked
}

func (e *Engine) newPage(leader *tracked) *page {
	p := &page{leader: leader}
	if s := e.byName[leader.Service]; s != nil && !leader.Resolved() {
		p.signs = s.recentSigns((*journeyState).isFailing)
		p.pastSigns = s.recentSigns(func(*journeyState) bool { return true })
	}
	return p
}

// sharePages decides, before the open incidents are announced, which of them share a page and which wait to.
func (e *Engine) sharePages(open []*tracked, now time.Time) {
	outages := slices.DeleteFunc(slices.Clone(open), func(t *tracked) bool { return t.Kind != Availability })
	if len(outages) == 0 && len(e.closing) == 0 {
		return
	}
	for _, t := range outages {
		for _, s := range t.sharing {
			s.waits, s.members = false, recipient{}
		}
	}
	for _, d := range e.destinations {
		e.followMembers(d, outages, now)
		if d.groups() {
			e.formPages(d, outages, now)
		}
	}
}

// mayShare reports whether an incident is an outage of journeys with steps, and of nothing that needs a page to itself.
func (e *Engine) mayShare(t *tracked, d Destination, now time.Time) bool {
	fails := t.Verdict.Severity() == Critical && slices.ContainsFunc(t.Journeys, Trouble.failsWithSteps)
	return fails && !t.needsOwnPage() && !t.sharingAt(d).alone && e.mayNotify(t, now)
}

func (t *tracked) needsOwnPage() bool {
	return t.hasUnpaged() || slices.ContainsFunc(t.Journeys, Trouble.isBadJob)
}

// formPages puts each outage that the destination has yet to hear of on a page: one that was sent, or a new one.
func (e *Engine) formPages(d Destination, outages []*tracked, now time.Time) {
	var untold []*tracked
	for _, t := range outages {
		if t.toldIndex(d) < 0 && e.mayShare(t, d, now) && e.isRouted(t, d) {
			untold = append(untold, t)
		}
	}
	if len(untold) == 0 {
		return
	}
	var pages []*page
	bySign := map[sign][]*page{}
	lead := func(t *tracked) {
		p := e.newPage(t)
		pages = append(pages, p)
		for s := range p.signs {
			bySign[s] = append(bySign[s], p)
		}
	}
	for _, t := range outages {
		// An episode that paged nobody has no page for a newcomer to join.
		told, found := t.toldAt(d)
		if found && told.Under == "" && told.Severity == Critical && !t.missedEpisode(told) && e.mayShare(t, d, now) {
			lead(t)
		}
	}
	slices.SortStableFunc(untold, func(a, b *tracked) int { return slices.Index(verdicts, a.Verdict) - slices.Index(verdicts, b.Verdict) })
	for _, t := range untold {
		if p := e.pageFor(t, d, bySign); p != nil {
			p.joiners = append(p.joiners, t)
		} else {
			lead(t)
		}
	}
	var coming signSet
	for _, p := range pages {
		if p.leader.toldIndex(d) >= 0 {
			e.admitLate(p, d, now)
			continue
		}
		if coming == nil && p.mayWait(now) {
			coming = e.comingSigns(d, now)
		}
		e.sendFirst(p, d, coming, now)
	}
}

func (e *Engine) isRouted(t *tracked, d Destination) bool {
	_, routed := e.audience(t)[d.Name]
	return routed
}

// pageFor finds a page that explains all of an incident's failures.
func (e *Engine) pageFor(t *tracked, d Destination, bySign map[sign][]*page) *page {
	s := e.byName[t.Service]
	at := slices.IndexFunc(s.journeys, (*journeyState).isFailing)
	if at < 0 {
		return nil
	}
	for _, own := range s.journeys[at].latestSigns() {
		for _, p := range bySign[own] {
			_, all := p.signs.explains(s)
			// A page says of all its services or of none that it may be only probe.
			if all && t.Refusal == p.leader.Refusal && beganTogether(s, e.byName[p.leader.Service]) && !e.wouldMissReminders(t, p, d) {
				return p
			}
		}
	}
	return nil
}

// wouldMissReminders reports an incident whose people are new to a page that somebody else has acknowledged.
func (e *Engine) wouldMissReminders(t *tracked, p *page, d Destination) bool {
	if p.leader.AcknowledgedAt.IsZero() || !d.takes(Reminder) {
		return false
	}
	asked := e.recipientOf([]*tracked{t}, d)
	return asked.remind > 0 && len(e.newTo(p, d, asked.mentions)) > 0
}

// newTo returns those of the mentions that a page does not have.
func (e *Engine) newTo(p *page, d Destination, mentions []string) []string {
	mentioned := e.audience(p.leader)[d.Name].and(p.leader.sharingAt(d).members).mentions
	return slices.DeleteFunc(slices.Clone(mentions), func(who string) bool { return slices.Contains(mentioned, who) })
}

// onset returns the times between which a service began to fail: that of its first failed run, and an interval before.
func (s *serviceState) onset() (earliest, latest time.Time) {
	for _, j := range s.journeys {
		if j.isFailing() && (latest.IsZero() || j.failing.get().since.Before(latest)) {
			earliest, latest = j.failing.get().since.Add(-j.Interval), j.failing.get().since
		}
	}
	return earliest, latest
}

func beganTogether(a, b *serviceState) bool {
	earliestA, latestA := a.onset()
	earliestB, latestB := b.onset()
	return earliestA.Sub(latestB) <= togetherWithin && earliestB.Sub(latestA) <= togetherWithin
}

// comingSigns has the signs of the services that fail, have no verdict yet, and would page the destination.
func (e *Engine) comingSigns(d Destination, now time.Time) signSet {
	coming := signSet{}
	for _, s := range e.services {
		for _, j := range s.journeys {
			if j.signs == nil || j.isFailing() || j.last.Outcome != checks.Fail || now.After(j.freshUntil) {
				continue
			}
			outage := &tracked{Incident: Incident{Kind: Availability, Service: s.Name, Labels: s.Labels, Severity: Critical}}
			isTold := s.incident != nil && s.incident.toldIndex(d) >= 0
			if isTold || e.serviceMutedBy(s.Name, now) != "" || !e.isRouted(outage, d) {
				continue
			}
			for _, own := range j.latestSigns() {
				coming[own] = true
			}
		}
	}
	return coming
}

// mayWait counts from the opening of the oldest incident. So neither a restart nor a wait for a dependency adds to the wait.
func (p *page) mayWait(now time.Time) bool {
	overdue := func(t *tracked) bool { return now.Sub(t.LatestEpisode().OpenedAt).Abs() >= groupWait }
	return !overdue(p.leader) && !slices.ContainsFunc(p.joiners, overdue)
}

// sendFirst sends a new page with its members, unless more may come. A page without members is left to announce.
func (e *Engine) sendFirst(p *page, d Destination, coming signSet, now time.Time) {
	moreMayCome := false
	for s := range p.signs {
		moreMayCome = moreMayCome || coming[s]
	}
	if moreMayCome && p.mayWait(now) {
		keepWaiting(d, append(p.joiners, p.leader))
		return
	}
	if len(p.joiners) == 0 {
		return
	}
	p.leader.recordTold(d, Opened, now)
	e.admit(p, d, now)
	e.notify(p.leader, d, Opened, e.audience(p.leader)[d.Name].and(e.recipientOf(p.joiners, d)).mentions, now)
}

// admitLate adds to a page that was sent. The notices of that come further and further apart, so that a long trickle of
// services is no flood. Only people who have not been mentioned yet are pinged, and they wait no longer than for a page.
func (e *Engine) admitLate(p *page, d Destination, now time.Time) {
	if len(p.joiners) == 0 {
		return
	}
	told, _ := p.leader.toldAt(d)
	own := p.leader.sharingAt(d)
	mentions := e.recipientOf(p.joiners, d).mentions
	unmentioned := e.newTo(p, d, mentions)
	isWorse := p.joiners[0].Verdict.Worse(told.Worst)

	own.joinedAt = cmp.Or(own.joinedAt, told.PagedAt)
	age := own.joinedAt.Sub(p.leader.LatestEpisode().OpenedAt)
	spacing := min(max(age, groupWait), longestJoinWait)
	if len(unmentioned) > 0 || isWorse {
		spacing = groupWait
	}
	if now.Sub(own.joinedAt).Abs() < spacing && !slices.ContainsFunc(p.joiners, e.isRecovering) {
		keepWaiting(d, p.joiners)
		return
	}
	own.joinedAt = now
	e.admit(p, d, now)
	if isWorse && slices.ContainsFunc(p.joiners, func(t *tracked) bool { return t.worsens(told) }) {
		e.escalatePage(p.leader, p.joiners[0], d, mentions, now)
		return
	}
	if isWorse {
		p.leader.editTold(d).Worst = p.joiners[0].Verdict
	}
	e.notify(p.leader, d, Joined, unmentioned, now)
}

// worsens is false for an outage that is older than the page it joins, and was only held back. One that is down always does.
func (t *tracked) worsens(told Told) bool {
	isOldNews := t.wasSuppressed && t.LatestEpisode().OpenedAt.Before(told.PagedAt) && t.Verdict != Down
	return t.Verdict.Worse(told.Worst) && !isOldNews
}

// isRecovering reports whether an incident may be over before a wait is.
func (e *Engine) isRecovering(t *tracked) bool {
	const passes = 2
	stillFails := func(j *journeyState) bool { return j.isFailing() && j.failing.get().passes < passes }
	return !slices.ContainsFunc(e.byName[t.Service].journeys, stillFails)
}

func keepWaiting(d Destination, incidents []*tracked) {
	for _, t := range incidents {
		t.sharingAt(d).waits = true
	}
}

// endWait pages for an incident that has recovered while it waited, so that its outage does not go untold.
func (e *Engine) endWait(t *tracked, now time.Time) {
	for _, d := range e.destinations {
		if own := t.sharing[d.Name]; own != nil && own.waits && t.toldIndex(d) < 0 {
			own.waits = false
			t.recordTold(d, Opened, now)
			e.notify(t, d, Opened, e.audience(t)[d.Name].mentions, now)
		}
	}
}

// admit makes members of a page's joiners. They are listed first, since a message names only so many.
func (e *Engine) admit(p *page, d Destination, now time.Time) {
	var members []Member
	var names []string
	isNew := map[string]bool{}
	for _, t := range p.joiners {
		shared, _ := p.signs.explains(e.byName[t.Service])
		t.recordTold(d, Opened, now)
		told := t.editTold(d)
		told.Under, told.Sign = p.leader.ID, string(shared)
		t.sharingAt(d).doubtSince = time.Time{}
		t.noteAt(d, now, "shares the page of "+p.leader.Service, ": "+shared.text())
		members = append(members, e.asMember(t, *told, now))
		names = append(names, t.Service)
		isNew[t.Service] = true
	}
	told := p.leader.editTold(d)
	for _, earlier := range told.Members {
		if !isNew[earlier.Service] {
			members = append(members, earlier)
		}
	}
	told.Members = members
	p.leader.changed = true
	p.leader.noteAt(d, now, listNames(names)+" joined its page", "")
}

// escalatePage tells of a member whose verdict is worse than any that its page has had.
func (e *Engine) escalatePage(leader, member *tracked, d Destination, mentions []string, now time.Time) {
	leader.editTold(d).Worst = member.Verdict
	leader.changed = true
	e.notify(leader, d, Escalated, e.audience(leader)[d.Name].and(recipient{mentions: mentions}).mentions, now)
}

// recipientOf sums up what the routes of some incidents ask for one destination.
// One that is acknowledged or between episodes asks for no reminder, and one that is suppressed asks for nothing.
func (e *Engine) recipientOf(incidents []*tracked, d Destination) (all recipient) {
	for _, t := range incidents {
		if t.SuppressedBy != "" {
			continue
		}
		r := e.audience(t)[d.Name]
		if !t.AcknowledgedAt.IsZero() || t.Held() {
			r.remind = 0
		}
		all = all.and(r)
	}
	return all
}

// and asks for the mentions of both, and for the more frequent reminders.
func (r recipient) and(other recipient) recipient {
	r.remind = min(cmp.Or(r.remind, other.remind), cmp.Or(other.remind, r.remind))
	if len(other.mentions) > 0 {
		r.mentions = slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.mentions, other.mentions))))
	}
	return r
}
