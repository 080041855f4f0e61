package simulation

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/fleet/shard"
)

// fleetPlan is all that a seed decides about a fleet. The shops and their faults are those of a single probe's plan.
type fleetPlan struct {
	*plan
	locations []string
	roles     []role
	// embedded says that NATS lives and dies with the only hub.
	embedded bool
	// listed says that the config names the locations.
	listed bool
	quorum alerting.Quorum
	// ownQuorums has the services that differ from the fleet.
	ownQuorums map[*endpoint]alerting.Quorum
	mishaps    []mishap
}

// role is a probe's part in the fleet. A hub with a location is an agent too.
type role struct {
	name, location string
	isHub          bool
	shard          shard.Shard
}

// What can happen to a probe of a fleet, beside a restart, a crash and a reload.
const (
	cutOff      action = "cut off"
	hang        action = "hang the connection of"
	loseAnswers action = "lose the answers to"
)

// What can happen to NATS, and what an operator can do beside pauses and maintenance.
const (
	stopNATS action = "stop NATS"
	wipeNATS action = "wipe NATS"
	skewNATS action = "set the clock of NATS"
	silence  action = "silence"
)

// mishap is something that happens to the fleet. Unlike a single probe's events, mishaps overlap.
type mishap struct {
	span
	action action
	// probe names the one that it happens to, or the hub on which the operator acts.
	probe    string
	endpoint *endpoint
	skew     time.Duration
}

func (m mishap) String() string {
	text := fmt.Sprintf("%s: %s", m.span, m.action)
	if m.endpoint != nil {
		text += fmt.Sprintf(" %s, on", m.endpoint)
	}
	if m.skew != 0 {
		text += fmt.Sprint(" ahead by ", m.skew)
	}
	return strings.TrimSpace(text + " " + m.probe)
}

func (m mishap) isAbsence() bool { return m.action == restart || m.action == crash }
func (m mishap) isCut() bool {
	return m.action == cutOff || m.action == hang || m.action == loseAnswers
}

// slackID comes after the pager's.
func (p *plan) slackID() int { return p.pagerID() + 1 }

// needed is how many of some voters make an endpoint's quorum.
func (p *fleetPlan) needed(e *endpoint, voters int) int {
	switch quorum := cmp.Or(p.ownQuorums[e], p.quorum); quorum {
	case alerting.Majority:
		return voters/2 + 1
	case alerting.AllLocations:
		return max(voters, 1)
	case alerting.AnyLocation:
		return 1
	default:
		count, _ := strconv.Atoi(string(quorum))
		return max(min(count, voters), 1)
	}
}

func (e *endpoint) isUnsafe() bool { return e.dryRun || e.writes }

func (p *fleetPlan) story() string {
	text := p.faults()
	for _, m := range p.mishaps {
		text += m.String() + "\n"
	}
	return fmt.Sprintf("%sprobes: %+v\n", text, p.roles)
}

// fleetDice draws a fleet's plan.
type fleetDice struct {
	dice
	fleet *fleetPlan
}

// warmUp is when every probe has been heard, and has run each journey.
const warmUp = 40 * second

func drawFleet(seed uint64) *fleetPlan {
	// The seed is also a part of the hosts' names, which a single probe's story must not share.
	const apart = 1 << 32
	p := &fleetPlan{ownQuorums: map[*endpoint]alerting.Quorum{}}
	p.plan = &plan{seed: seed + apart, notifiers: 1, descriptors: ampleDescriptors}
	d := fleetDice{dice{p.plan, rand.New(rand.NewPCG(seed, 3))}, p}
	d.offset = d.between(0, time.Hour)
	d.reminders = d.chance(20)
	d.drawRoles()
	for range 2 {
		d.drawService()
	}
	oneOf(d.dice, d.drawOutageEverywhere, d.drawOutageEverywhere, d.drawLocalOutage, d.drawSpreadingOutage, d.drawIgnoredMarker)()
	if d.chance(30) {
		oneOf(d.dice, d.drawOutageEverywhere, d.drawLocalOutage)()
	}
	for range d.count(0, 3) {
		oneOf(d.dice, d.drawAbsence, d.drawAbsence, d.drawCut, d.drawCut,
			d.drawNATSFault, d.drawNATSFault, d.drawSlackFault, d.drawOperator)()
	}
	return p
}

func (d fleetDice) drawRoles() {
	p := d.fleet
	p.locations = []string{"eu", "us", "ap", "sa"}[:oneOf(d.dice, 2, 3, 3, 3, 4)]
	p.embedded, p.listed = d.chance(35), d.chance(50)
	p.quorum = oneOf(d.dice, alerting.Majority, alerting.Majority, alerting.Majority, alerting.AllLocations, alerting.AnyLocation, "2")
	p.roles = []role{{name: "hub1", isHub: true}}
	if !p.embedded {
		p.roles = append(p.roles, role{name: "hub2", isHub: true})
	}
	for i, location := range p.locations {
		switch {
		case i == 0 && d.chance(20):
			p.roles[0].location = location
		case i == 1 && d.chance(20):
			for _, part := range []string{"0/2", "1/2"} {
				own, _ := shard.Parse(part)
				p.roles = append(p.roles, role{name: location + part[:1], location: location, shard: own})
			}
		default:
			p.roles = append(p.roles, role{name: location, location: location})
		}
	}
}

func (d fleetDice) drawService() {
	// A shop for each, whose load is no concern here.
	s := &shop{id: len(d.shops), headroom: 1000}
	e := &endpoint{id: s.id, shop: s, journeys: oneOf(d.dice, 1, 1, 2), timeout: 3 * second}
	e.every = oneOf(d.dice, 10*second, 15*second, 30*second)
	switch {
	case d.chance(25):
		e.dryRun, e.verify = true, d.chance(40)
	case d.chance(20):
		e.writes, e.login, e.uuidCart = true, d.chance(50), d.chance(30)
	}
	if e.id > 0 && d.chance(30) {
		e.dependsOn = d.endpoints[0]
	}
	if d.chance(15) {
		d.fleet.ownQuorums[e] = oneOf(d.dice, alerting.Majority, alerting.AllLocations, alerting.AnyLocation)
	}
	d.shops, d.endpoints = append(d.shops, s), append(d.endpoints, e)
}

func (d fleetDice) newFleetOutage() outage {
	e, from := d.victim(), warmUp+d.between(0, 60*second)
	length := oneOf(d.dice, d.between(10*second, 60*second), d.between(90*second, 150*second), d.between(220*second, 320*second))
	return outage{
		span: span{from, from + length}, shop: e.shop, endpoint: oneOf(d.dice, e, e, nil),
		symptom: oneOf(d.dice, erring, erring, gateway, unavailable, hanging), partial: d.chance(12),
	}
}

func (d fleetDice) drawOutageEverywhere() { d.addOutage(d.newFleetOutage(), d.chance(60)) }

func (d fleetDice) drawLocalOutage() {
	o, all := d.newFleetOutage(), d.fleet.locations
	for _, at := range d.random.Perm(len(all))[:d.count(1, len(all)-1)] {
		o.locations = append(o.locations, all[at])
	}
	d.outages = append(d.outages, o)
}

// drawSpreadingOutage reaches the locations, and leaves them, at different times.
func (d fleetDice) drawSpreadingOutage() {
	o := d.newFleetOutage()
	for _, location := range d.fleet.locations {
		o.locations = []string{location}
		d.outages = append(d.outages, o)
		later := d.between(0, 40*second)
		o.span = span{o.from + later, o.to + d.between(0, later+20*second)}
		o.to = max(o.to, o.from+10*second)
	}
}

func (d fleetDice) drawIgnoredMarker() {
	e, from := d.victim(), oneOf(d.dice, 0, warmUp+d.between(0, 60*second), warmUp+d.between(0, 60*second))
	e.dryRun = true
	m := ignoredMarker{span: span{from, from + d.between(60*second, 200*second)}, endpoint: e}
	m.denies = e.verify && d.chance(50)
	d.markers = append(d.markers, m)
}

func (d fleetDice) newMishap(a action) mishap {
	from := max(d.tenseMoment(), 15*second)
	length := oneOf(d.dice, d.between(0, 15*second), d.between(20*second, 90*second), d.between(150*second, 260*second))
	return mishap{span: span{from, from + length}, action: a}
}

// add leaves out a mishap that would come in the middle of another of its sort.
func (d fleetDice) add(m mishap) {
	clashes := func(other mishap) bool {
		isAlike := other.isAbsence() && m.isAbsence() || other.isCut() && m.isCut() || other.action == m.action
		return isAlike && other.probe == m.probe && other.overlaps(span{m.from - 15*second, m.to + 15*second})
	}
	if !slices.ContainsFunc(d.fleet.mishaps, clashes) {
		d.fleet.mishaps = append(d.fleet.mishaps, m)
	}
}

// someRole prefers the first hub, which notifies unless something happens to it.
func (d fleetDice) someRole() role {
	if d.chance(40) {
		return d.fleet.roles[0]
	}
	return oneOf(d.dice, d.fleet.roles...)
}

func (d fleetDice) drawAbsence() {
	m := d.newMishap(oneOf(d.dice, restart, crash, crash))
	m.probe = d.someRole().name
	d.add(m)
}

func (d fleetDice) drawCut() {
	m, r := d.newMishap(oneOf(d.dice, cutOff, hang, loseAnswers)), d.someRole()
	m.probe = r.name
	if r.isHub && d.fleet.embedded {
		m.action, m.probe = stopNATS, ""
	}
	d.add(m)
}

func (d fleetDice) drawNATSFault() {
	m := d.newMishap(oneOf(d.dice, stopNATS, stopNATS, wipeNATS, wipeNATS, skewNATS, hang))
	switch m.action {
	case wipeNATS:
		if d.chance(50) {
			d.add(mishap{span: m.span, action: stopNATS})
			m.from += min(second, m.length())
		}
		m.to = m.from
	case skewNATS:
		m.from, m.skew = oneOf(d.dice, 0, m.from), oneOf(d.dice, -time.Hour, -45*second, 10*second, 45*second, time.Hour)
	case hang:
		for _, r := range d.fleet.roles {
			m.probe = r.name
			d.add(m)
		}
		return
	default:
	}
	d.add(m)
}

func (d fleetDice) drawSlackFault() {
	r := refusal{span: d.tenseSpan(20*second, 120*second), notifier: d.slackID(), status: oneOf(d.dice, 0, http.StatusInternalServerError)}
	r.keeps = r.status == 0 && d.chance(50)
	d.refusals = append(d.refusals, r)
}

func (d fleetDice) drawOperator() {
	m := d.newMishap(oneOf(d.dice, silence, pauseJourneys, maintain, reload))
	m.probe = oneOf(d.dice, where(d.fleet.roles, func(r role) bool { return r.isHub })...).name
	if m.action == reload {
		m.probe, m.to = "", m.from
	} else {
		m.endpoint, m.to = d.victim(), m.to+10*second
	}
	d.add(m)
}
