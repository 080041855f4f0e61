package simulation

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/fleet/voters"
	"github.com/probe/probe/internal/testkit/slacktest"
)

const (
	// aloneAfter is how long an agent waits for a hub, and leaseTime how long a hub waits for another.
	aloneAfter, leaseTime = 2 * time.Minute, 20 * second
	// freshFor is how old a run may be when it pages.
	freshFor = 30 * second
)

func (m message) isFromLoneAgent() bool { return m.Incident.Labels["alone"] == "true" }

func (m message) isCriticalOutage() bool {
	return m.Incident.Kind == alerting.Availability && m.Incident.Severity == alerting.Critical
}

func (m message) pages() bool { return m.Event == alerting.Opened || m.Event == alerting.Escalated }

func (f *fleetWorld) endpointOf(m message) *endpoint { return f.named(m.Incident.Service).endpoint }

// hasPage reports whether a page for an endpoint, or for the one that it depends on, had arrived and was open.
// When that one recovers, the endpoint's own page waits for a fresh run.
func (f *fleetWorld) hasPage(e *endpoint, at moment, from func(message) bool) bool {
	return f.hadPageAt(e, at, from) || e.dependsOn != nil && f.hadPageAt(e.dependsOn, at-e.every-leaseTime, from)
}

func (f *fleetWorld) hadPageAt(e *endpoint, at moment, from func(message) bool) bool {
	arrived := inbox(where(f.inboxes[0], func(m message) bool { return m.arrived <= at }))
	return slices.ContainsFunc(arrived.openAt(at), func(m message) bool {
		of := f.endpointOf(m)
		if m.isOfDebt() {
			return f.named(m.Incident.Subject).endpoint == e && from(m) // see the accepted outcomes for debts
		}
		return m.isCriticalOutage() && (of == e || of == e.dependsOn) && from(m)
	})
}

// timeToFleetPage allows for a first run and for those that confirm it. Dry runs and writes take turns.
func timeToFleetPage(e *endpoint) time.Duration {
	wait := e.every + e.jitter() + 40*second
	if e.isUnsafe() {
		wait += 60 * second
	}
	if e.dependsOn != nil {
		wait += 30 * second
	}
	return wait
}

// eachMoment goes through the story for each endpoint.
func (f *fleetWorld) eachMoment(look func(e *endpoint, at moment)) {
	for _, e := range f.endpoints {
		for at := warmUp; at <= f.end(); at += 5 * second {
			look(e, at)
		}
	}
}

// checkQuorumsPage wants a hub's page for a total outage at a quorum of the locations that it hears.
func (f *fleetWorld) checkQuorumsPage(complain complaint) {
	f.eachMoment(func(e *endpoint, at moment) {
		during, settled := before(at, timeToFleetPage(e)), before(at, timeToFleetPage(e)+leaseTime)
		if !f.isSteady(settled) || !f.hadConnectedHub(settled) || f.wasMuted(e, settled) || f.mayHaveBeenHeld(e, settled) {
			return
		}
		voters := where(f.agentsOf(e), func(p *probe) bool { return f.wasConnected(p, settled) })
		down := where(voters, func(p *probe) bool { return f.isDownFor(p, e, during) })
		if len(down) >= f.fleet.needed(e, len(voters)) && !f.hasPage(e, at, func(m message) bool { return !m.isFromLoneAgent() }) {
			complain(fmt.Sprintf("at %s no hub has paged for %s, which fails at %v of %v", clock(at), e, down, voters))
		}
	})
}

// checkOutagesReachSomebody wants a page for an outage everywhere whatever else happens, and for one that a lone agent sees.
func (f *fleetWorld) checkOutagesReachSomebody(complain complaint) {
	f.eachMoment(func(e *endpoint, at moment) {
		during, waited := before(at, timeToFleetPage(e)), before(at, aloneAfter+leaseTime)
		whole := before(at, timeToFleetPage(e)+aloneAfter)
		if f.wasMuted(e, whole) || f.mayHaveBeenHeld(e, whole) {
			return
		}
		agents := f.agentsOf(e)
		isEverywhere := !slices.ContainsFunc(agents, func(p *probe) bool { return !f.isDownFor(p, e, whole) })
		for _, p := range agents {
			hubsAreGone := !slices.ContainsFunc(f.hubs(), func(hub *probe) bool { return !f.wasApart(hub, waited) })
			isAlone := (f.wasApart(p, waited) || hubsAreGone) && f.wasUp(p, waited) && f.wasUp(p, during)
			if isAlone && f.isDownFor(p, e, during) && !f.hasPage(e, at, func(m message) bool { return m.by == p }) {
				complain(fmt.Sprintf("at %s %s is alone, and has not paged for %s", clock(at), p, e))
			}
			if isEverywhere && f.wasUp(p, whole) && !f.hasPage(e, at, func(message) bool { return true }) {
				complain(fmt.Sprintf("at %s nobody has paged for %s, which %s sees fail", clock(at), e, p))
			}
		}
	})
}

// checkOrdersReachSomebody leaves out an order whose probe was stopped before it could tell anybody.
func (f *fleetWorld) checkOrdersReachSomebody(complain complaint) {
	for _, o := range f.orders {
		wait := span{o.at, o.at + 15*second}
		if f.befellIn(span{o.at - aloneAfter, o.at + aloneAfter}, mishap.disturbs) {
			wait.to = f.ended
		}
		isPaged := slices.ContainsFunc(f.inboxes[0], func(m message) bool {
			return m.isOfOrders() && f.named(m.Incident.Subject).endpoint == o.endpoint && m.arrived <= wait.to
		})
		if !isPaged && f.wasUp(o.visit.by, span{o.at, o.at + second}) {
			complain(fmt.Sprintf("nobody was told of the order that %s placed at %s", o.visit.by, clock(o.at)))
		}
	}
}

// checkPagesHaveQuorum counts a location against a page only if the hub must have heard it pass.
func (f *fleetWorld) checkPagesHaveQuorum(complain complaint) {
	for _, m := range where(f.inboxes[0], func(m message) bool { return m.pages() && m.isCriticalOutage() }) {
		e := f.endpointOf(m)
		// A location stays in trouble until it has passed five times, and longer after a partial outage.
		memory := e.every + freshFor + 30*second
		if e.isUnsafe() || slices.ContainsFunc(f.outages, func(o outage) bool { return o.hits(e) && o.partial }) {
			memory += 2 * time.Minute
		}
		lately := before(m.at, memory)
		if m.isFromLoneAgent() {
			if !f.sawFailure(m.by, e, lately) || !f.mayBeAlone(m.by, m.at) {
				complain(fmt.Sprintf("%s had no cause to send %q", m.by, m))
			}
			continue
		}
		var failing, passing []*probe
		heard := before(m.at, e.every+e.jitter()+leaseTime)
		for _, p := range f.agentsOf(e) {
			switch {
			case f.sawFailure(p, e, lately):
				failing = append(failing, p)
			case e.writes && f.hadDebt(e, heard): // it may not write, so it cannot know
			case f.wasConnected(p, before(m.at, 15*second)) && (f.wasConnected(p, heard) || !f.mayHaveBeenHeld(e, heard)):
				passing = append(passing, p)
			}
		}
		if len(failing) < f.fleet.needed(e, len(failing)+len(passing)) {
			complain(fmt.Sprintf("%q came when %v had failed and %v had not", m, failing, passing))
		}
	}
}

func (f *fleetWorld) hadDebt(e *endpoint, during span) bool {
	return slices.ContainsFunc(f.cleanups, func(c *cleanup) bool { return c.account.endpoint == e && c.met.fails() && during.has(c.from) })
}

// mayBeAlone is false if a hub must have answered the agent in the last two minutes. One that restarts alone stays so.
func (f *fleetWorld) mayBeAlone(p *probe, at moment) bool {
	const contact = leaseTime + 15*second
	for end := at - 3*second; end > max(at-aloneAfter+10*second, contact); end -= second {
		if f.wasConnected(p, before(end, contact)) && f.hadConnectedHub(before(end, contact)) {
			return false
		}
	}
	return at >= aloneAfter
}

// checkWarningsHaveCause is for all but critical outages.
func (f *fleetWorld) checkWarningsHaveCause(complain complaint) {
	for _, m := range where(f.inboxes[0], func(m message) bool { return m.Event == alerting.Opened && !m.isCriticalOutage() }) {
		if !f.hasFleetCause(m) {
			complain(fmt.Sprintf("%s had no cause to send %q", m.by, m))
		}
	}
}

func (f *fleetWorld) hasFleetCause(m message) bool {
	subject := m.Incident.Subject
	lately := before(m.at, time.Minute)
	troubled := func(e *endpoint) bool {
		return slices.ContainsFunc(f.probes, func(p *probe) bool { return f.sawFailure(p, e, before(m.at, 5*time.Minute)) })
	}
	location, isOfLocation := strings.CutPrefix(subject, "location:")
	switch {
	case m.Incident.Kind == alerting.Availability:
		return troubled(f.endpointOf(m))
	case m.isOfOrders():
		return len(f.ordersAt(f.named(subject).endpoint)) > 0
	case m.isOfDebt():
		e := f.named(subject).endpoint
		return troubled(e) || f.mayHaveBeenHeld(e, before(m.at, 10*time.Minute))
	case subject == voters.AloneSubject:
		return f.mayBeAlone(m.by, m.at)
	case isOfLocation:
		wasUnheard := func(p *probe) bool { return p.location == location && !f.wasConnected(p, before(m.at, 15*second)) }
		return slices.ContainsFunc(f.probes, wasUnheard)
	case strings.Contains(subject, "slack"):
		return slices.ContainsFunc(f.refusals, func(r refusal) bool { return r.overlaps(before(m.at, 2*time.Minute)) })
	case strings.HasSuffix(subject, "held"), strings.HasSuffix(subject, "no-data"):
		mayBeHeld := func(e *endpoint) bool { return f.mayHaveBeenHeld(e, lately) || e.writes && troubled(e) }
		return slices.ContainsFunc(f.endpoints, mayBeHeld) || f.befellIn(lately, mishap.disturbs)
	}
	return f.befellIn(lately, func(m mishap) bool { return m.disturbs() && m.action != skewNATS })
}

// checkRecoveries wants no word of recovery while an endpoint fails at every location, or at the lone agent that says so.
func (f *fleetWorld) checkRecoveries(complain complaint) {
	for _, m := range where(f.inboxes[0], message.claimsRecovery) {
		e := f.endpointOf(m)
		agents := f.agentsOf(e)
		if m.isFromLoneAgent() {
			agents = []*probe{m.by}
		}
		if !slices.ContainsFunc(agents, func(p *probe) bool { return !f.isDownFor(p, e, before(m.at, e.every+freshFor)) }) {
			complain(fmt.Sprintf("%q came in the middle of an outage", m))
		}
	}
}

// couldShare reports whether a hub had the time to tell the other of what it sent.
func (f *fleetWorld) couldShare(m message) bool {
	around := span{m.at - 2*second, m.arrived + 2*second}
	isWiped := f.befellIn(span{m.at, forever}, func(m mishap) bool { return m.action == wipeNATS })
	mayBeLost := isWiped && !f.wasConnected(m.by, span{m.at, forever})
	return f.wasUp(m.by, around) && (f.fleet.embedded || f.wasConnected(m.by, around) && !mayBeLost)
}

// checkOneIncident wants one incident at a time for a subject from the hubs, and one from each lone agent. Each opens once.
func (f *fleetWorld) checkOneIncident(complain complaint) {
	in := f.inboxes[0]
	for i, m := range in {
		if m.Event != alerting.Opened {
			continue
		}
		for _, open := range in[:i].openAt(m.at) {
			isSame := open.Incident.Kind == m.Incident.Kind && open.Incident.Subject == m.Incident.Subject
			sameVoice := open.isFromLoneAgent() == m.isFromLoneAgent() && (!m.isFromLoneAgent() || open.by == m.by)
			wereShared := !slices.ContainsFunc(in[:i+1], func(e message) bool {
				return (e.Incident.ID == open.Incident.ID || e.Incident.ID == m.Incident.ID) && !f.couldShare(e)
			})
			if isSame && sameVoice && wereShared {
				complain(fmt.Sprintf("%q came after %q", m, open))
			}
		}
	}
}

// checkThreads wants each incident that the webhook was told of in one thread.
func (f *fleetWorld) checkThreads(complain complaint) {
	posts := f.slack.Messages()
	for _, m := range where(f.inboxes[0], func(m message) bool { return m.Event == alerting.Opened }) {
		threads := where(posts, func(p slacktest.Message) bool {
			return p.ThreadTS == "" && strings.Contains(p.FirstText, "?id="+m.Incident.ID)
		})
		slackWasUp := !slices.ContainsFunc(f.refusals, func(r refusal) bool { return r.to > m.at-2*time.Minute })
		// While Slack answers nothing, probe cannot ask whether a post has arrived.
		wasInDoubt := slices.ContainsFunc(f.refusals, func(r refusal) bool { return r.keeps && r.to > m.at })
		if len(threads) > 1 && f.couldShare(m) && !wasInDoubt || len(threads) == 0 && slackWasUp && f.couldShare(m) {
			complain(fmt.Sprintf("%q has %d threads in Slack", m, len(threads)))
		}
	}
}

// checkAllEnds goes by the order of arrival, as the person who was paged does.
func (f *fleetWorld) checkAllEnds(complain complaint) {
	for _, m := range f.inboxes[0].openAt(forever) {
		complain(fmt.Sprintf("%q from %s was never resolved", m, m.by))
	}
	for _, a := range where(f.alerts(), func(a *alert) bool { return a.to == forever }) {
		complain(fmt.Sprintf("the pager's alert %q was never resolved", a.events[0]))
	}
}
