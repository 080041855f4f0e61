package simulation

import "time"

// hasWrites picks every fourth seed for a story with journeys that write.
func hasWrites(seed uint64) bool { return seed%4 == 3 }

// drawWriters lets the first endpoint write, and some of the others.
func (d dice) drawWriters() {
	for _, e := range d.endpoints {
		if e.id > 0 && !d.chance(30) {
			continue
		}
		e.writes = true
		e.login = d.chance(50)
		e.logout = e.login && d.chance(60)
		e.uuidCart = d.chance(50)
		e.oneAccount = d.chance(50)
		e.dryRun = e.dryRun && d.chance(60)
		e.verify = e.verify && e.dryRun
		// With two extra runs at a time, an hourly journey takes hours to recover, and all the others would run meanwhile.
		if e.every == time.Hour {
			e.every = time.Minute
		}
	}
}

func (d dice) writer() *endpoint {
	return oneOf(d, where(d.endpoints, func(e *endpoint) bool { return e.writes })...)
}

// drawWriteFault adds trouble that only a journey that writes can have. An outage may then begin while the debt stands.
func (d dice) drawWriteFault() {
	e := d.writer()
	during := oneOf(d, d.drawBrokenCleanup, d.drawLateWrites)(e)
	if d.chance(35) {
		from := d.between(during.from, during.to)
		o := outage{span: span{from, from + d.between(60*second, 150*second)}, shop: e.shop}
		o.symptom = oneOf(d, erring, gateway, unavailable, throttled, hanging, refused)
		d.addOutage(o, false)
	}
}

func (d dice) drawBrokenCleanup(e *endpoint) span {
	from := d.onset()
	b := brokenCleanup{span: span{from, from + d.between(10*second, 120*second)}, endpoint: e, symptom: oneOf(d, erring, wrong)}
	d.brokenCleanups = append(d.brokenCleanups, b)
	return b.span
}

func (d dice) drawLateWrites(e *endpoint) span {
	from := d.onset()
	o := outage{span: span{from, from + d.between(10*second, 80*second)}, shop: e.shop, endpoint: e, atWrite: true}
	o.symptom = oneOf(d, hanging, gateway)
	o.partial = d.chance(25)
	givenUpAfter := e.timeout
	if o.symptom == gateway {
		givenUpAfter = gatewayTimeout
	}
	o.landsAfter = givenUpAfter + oneOf(d, d.between(100*time.Millisecond, 500*time.Millisecond), d.between(second, 3*second))
	d.addOutage(o, false)
	return o.span
}

// drawMidWrite aims at a run that has written. Chance would seldom hit one, since it is over in a fifth of a second.
func (d dice) drawMidWrite() {
	e := event{
		at:         oneOf(d, d.tenseMoment(), d.between(second, 30*second)),
		action:     oneOf(d, crash, crash, crash, restart, pause, renameJourneys, fullDisk),
		length:     d.between(2*second, 12*second),
		afterWrite: d.between(10*time.Millisecond, 3*usualLatency),
	}
	if e.action == renameJourneys {
		e.endpoint = d.writer()
		e.byRestart = true
		e.length = 0
	}
	d.events = append(d.events, e)
}

func (d dice) drawFullDisk() {
	d.events = append(d.events, event{at: d.tenseMoment(), action: fullDisk, length: d.between(2*second, 40*second)})
}
