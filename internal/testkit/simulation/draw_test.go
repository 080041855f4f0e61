package simulation

import (
	"cmp"
	"math/rand/v2"
	"net/http"
	"slices"
	"syscall"
	"time"
)

const (
	second = time.Second

	ampleDescriptors = 4096
	fewDescriptors   = 64
)

// dice draws a plan.
type dice struct {
	*plan
	random *rand.Rand
}

func (d dice) chance(percent int) bool { return d.random.IntN(100) < percent }
func (d dice) count(low, high int) int { return low + d.random.IntN(high-low+1) }

func (d dice) between(low, high time.Duration) time.Duration {
	return (low + time.Duration(d.random.Int64N(int64(high-low)+1))).Truncate(10 * time.Millisecond)
}

func oneOf[T any](d dice, choices ...T) T { return choices[d.random.IntN(len(choices))] }

func draw(seed uint64) *plan {
	d := dice{&plan{seed: seed}, rand.New(rand.NewPCG(seed, 0))}
	d.drawConfig()
	// A seed has only a few kinds of fault, since all at once would hide each other.
	shopFaults := d.count(1, 2)
	if hasWrites(seed) {
		d.drawWriters()
		if d.chance(60) {
			d.drawWriteFault()
			shopFaults--
		}
	}
	if hasSharedCause(seed) {
		d.drawSharedCause()
		shopFaults = 0
	}
	for range shopFaults {
		oneOf(d, d.drawBlip, d.drawOutage, d.drawOutage, d.drawOutage, d.drawRecurringOutage, d.drawMarker, d.drawMarker)()
	}
	for range d.count(0, 3) {
		oneOf(d, d.drawRestart, d.drawCrashLoop, d.drawPauses, d.drawShortage, d.drawBlackout, d.drawRefusal,
			d.drawRename, d.drawRename, d.drawRunsByHand)()
	}
	if hasWrites(seed) && d.chance(60) {
		oneOf(d, d.drawMidWrite, d.drawMidWrite, d.drawFullDisk)()
	}
	slices.SortStableFunc(d.events, func(a, b event) int { return cmp.Compare(a.at, b.at) })
	return d.plan
}

func (d dice) drawConfig() {
	d.offset = d.between(0, time.Hour)
	d.notifiers = d.count(1, 2)
	d.controls = d.chance(35)
	d.reminders = d.chance(25)
	d.descriptors = ampleDescriptors
	for id := range d.count(1, 2) {
		d.shops = append(d.shops, &shop{id: id, headroom: d.count(0, 10)})
	}
	for range d.count(2, 3) {
		d.drawEndpoint()
	}
	// Only a crowd can overload a shop, or use up descriptors. It is rare, because it costs the most.
	if crowd := d.endpoints[0]; d.chance(12) {
		crowd.journeys = d.count(20, 36)
		crowd.every = 10 * second
		if d.chance(30) {
			d.descriptors = fewDescriptors
		}
	}
}

func (d dice) drawEndpoint() {
	e := &endpoint{
		id:          len(d.endpoints),
		shop:        oneOf(d, d.shops...),
		journeys:    oneOf(d, 1, 1, 1, 2, 3, 5),
		every:       oneOf(d, 5*second, 10*second, 10*second, 10*second, 15*second, 30*second, 2*time.Minute, time.Hour),
		timeout:     oneOf(d, 3*second, 4*second),
		sharedSteps: d.chance(40),
		dryRun:      d.chance(45),
		serviceEach: d.chance(30),
		verifyEach:  d.chance(25),
	}
	e.verify = e.dryRun && d.chance(50)
	if !e.serviceEach && d.chance(40) {
		e.pods = d.count(1, 2)
		e.askPods = d.chance(40)
	}
	if e.id > 0 && !d.endpoints[e.id-1].serviceEach && d.chance(30) {
		e.dependsOn = d.endpoints[e.id-1]
	}
	d.endpoints = append(d.endpoints, e)
}

// victim prefers the first endpoint, so that faults meet, and so that a crowd is not drawn in vain.
func (d dice) victim() *endpoint {
	if d.chance(50) {
		return d.endpoints[0]
	}
	return oneOf(d, d.endpoints...)
}

// onset is when a shop's trouble begins: at times before probe has ever seen it well.
func (d dice) onset() moment {
	if d.chance(15) {
		return 0
	}
	return d.between(5*second, 45*second)
}

// tenseMoment is close to the beginning or the end of an outage, or within one.
func (d dice) tenseMoment() moment {
	var spans []span
	for _, o := range d.outages {
		spans = append(spans, o.span)
	}
	for _, m := range d.markers {
		spans = append(spans, m.span)
	}
	for _, b := range d.brokenCleanups {
		spans = append(spans, b.span)
	}
	s := oneOf(d, spans...)
	near := oneOf(d, s.from, s.from+15*second, d.between(s.from, s.to), s.to)
	return max(second, near+d.between(-10*second, 20*second))
}

func (d dice) tenseSpan(shortest, longest time.Duration) span {
	from := d.tenseMoment()
	return span{from, from + d.between(shortest, longest)}
}

func (d dice) drawBlip() {
	target := d.victim().shop
	// Two blips close together are an outage, if a poor one.
	if slices.ContainsFunc(d.outages, func(o outage) bool { return o.shop == target && o.isBlip() }) {
		return
	}
	from := d.between(10*second, 45*second)
	d.outages = append(d.outages, outage{
		span: span{from, from + d.between(second, longestBlip)}, shop: target, symptom: oneOf(d, erring, unavailable, refused),
	})
}

func (d dice) newOutage(length time.Duration) outage {
	e, from := d.victim(), d.onset()
	o := outage{span: span{from, from + length}, shop: e.shop, endpoint: e}
	o.symptom = oneOf(d, erring, gateway, unavailable, throttled, hanging, hanging, refused, sluggish, wrong)
	if o.symptom == wrong && e.dryRun {
		o.symptom = erring
	}
	if o.symptom == refused || o.symptom != wrong && d.chance(25) {
		o.endpoint = nil
	}
	if o.symptom.sheds() && d.chance(50) {
		o.retryAfter = oneOf(d, 2*second, 20*second)
	}
	if o.symptom.fails() && d.chance(60) {
		o.unready = true
		o.readinessLag = oneOf(d, 0, d.between(0, 40*second))
		o.recoveryLag = oneOf(d, 0, 0, d.between(0, 20*second))
	}
	return o
}

// addOutage also lets it spread to the services that depend on its victim.
func (d dice) addOutage(o outage, spreads bool) {
	d.outages = append(d.outages, o)
	for _, e := range d.endpoints {
		if spreads && o.symptom.fails() && e.dependsOn != nil && o.hits(e.dependsOn) && !o.hits(e) {
			d.outages = append(d.outages, outage{span: o.span, shop: e.shop, endpoint: e, symptom: erring, partial: o.partial})
		}
	}
}

func (d dice) drawOutage() {
	o := d.newOutage(oneOf(d, d.between(10*second, 50*second), d.between(60*second, 100*second), d.between(100*second, 180*second)))
	o.partial = d.chance(12)
	d.addOutage(o, d.chance(60))
}

func (d dice) drawRecurringOutage() {
	o := d.newOutage(d.between(45*second, 70*second))
	spreads := d.chance(60)
	for range oneOf(d, 2, 2, 3) {
		d.addOutage(o, spreads)
		next := o.to + d.between(25*second, 60*second)
		o.span = span{next, next + o.length()}
	}
}

func (d dice) drawMarker() {
	e, from := d.victim(), oneOf(d, 0, d.onset())
	if _, taken := d.markerOf(e); taken {
		return
	}
	e.dryRun = true
	for i, o := range d.outages {
		if o.endpoint == e && o.symptom == wrong {
			d.outages[i].symptom = erring
		}
	}
	m := ignoredMarker{span: span{from, from + d.between(30*second, 100*second)}, endpoint: e}
	switch {
	case d.chance(45):
		e.verify = d.chance(65)
		m.lag = oneOf(d, 0, d.between(0, 30*second), 30*second)
		// Late orders that only their own journey can see are a documented limit.
		e.verifyEach = e.verifyEach && m.lag == 0
		d.outages = append(d.outages, outage{span: m.span, shop: e.shop, endpoint: e, symptom: oneOf(d, gateway, hanging)})
	case e.verify:
		m.denies = d.chance(50)
	}
	d.markers = append(d.markers, m)
}

func (d dice) drawRestart() {
	d.events = append(d.events, event{at: d.tenseMoment(), action: oneOf(d, restart, crash), length: d.between(0, 20*second)})
}

func (d dice) drawCrashLoop() {
	at := d.tenseMoment()
	for range d.count(3, 6) {
		down := d.between(0, 2*second)
		d.events = append(d.events, event{at: at, action: crash, length: down})
		at += down + d.between(second, 10*second)
	}
}

func (d dice) drawPauses() {
	at := d.tenseMoment()
	for range d.count(1, 6) {
		length := d.between(2*second, 12*second)
		d.events = append(d.events, event{at: at, action: pause, length: length})
		at += length + d.between(100*time.Millisecond, 3*second)
	}
}

func (d dice) drawShortage() {
	d.shortages = append(d.shortages, shortage{
		span: d.tenseSpan(5*second, 80*second), partial: d.chance(30),
		err: oneOf(d, syscall.EMFILE, syscall.ENFILE, syscall.ENOBUFS, syscall.ENOMEM),
	})
}

func (d dice) drawBlackout() {
	// Without controls, probe cannot tell this from an outage.
	d.controls = true
	d.blackouts = append(d.blackouts, d.tenseSpan(10*second, 60*second))
}

func (d dice) drawRefusal() {
	r := refusal{
		span: d.tenseSpan(20*second, 140*second), notifier: d.random.IntN(d.notifiers),
		status: oneOf(d, 0, http.StatusInternalServerError, http.StatusTooManyRequests, http.StatusUnauthorized),
	}
	r.keeps = r.status == 0 && d.chance(50)
	d.refusals = append(d.refusals, r)
	if d.chance(40) {
		d.events = append(d.events, event{at: d.between(r.from, r.to), action: renameNotifier, byRestart: d.chance(30)})
	}
}

func (d dice) drawRename() {
	e := event{at: d.tenseMoment(), action: oneOf(d, renameJourneys, renameServices, renameNotifier, reload)}
	if e.action == renameJourneys || e.action == renameServices {
		e.endpoint = d.victim()
	}
	e.byRestart = e.action != reload && d.chance(30)
	d.events = append(d.events, e)
}

func (d dice) drawRunsByHand() {
	at, target := d.tenseMoment(), d.victim()
	for i := range d.count(1, 8) {
		d.events = append(d.events, event{at: at + time.Duration(i)*second, action: runByHand, endpoint: target})
	}
}
