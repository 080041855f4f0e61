package simulation

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// moment is the time since the story began.
type moment = time.Duration

const forever moment = 1000 * time.Hour

// span includes from, and leaves out to.
type span struct{ from, to moment }

func (s span) has(at moment) bool       { return s.from <= at && at < s.to }
func (s span) overlaps(other span) bool { return s.from < other.to && other.from < s.to }
func (s span) length() time.Duration    { return s.to - s.from }
func (s span) String() string           { return clock(s.from) + " to " + clock(s.to) }

func clock(at moment) string { return fmt.Sprintf("%.2fs", at.Seconds()) }

// plan is all that a seed decides. It does not change once it is drawn.
type plan struct {
	seed uint64
	// offset moves the story along the clock, and with it each journey's place within its interval.
	offset      time.Duration
	shops       []*shop
	endpoints   []*endpoint
	notifiers   int
	controls    bool
	reminders   bool
	descriptors int

	outages        []outage
	markers        []ignoredMarker
	brokenCleanups []brokenCleanup
	shortages      []shortage
	// blackouts are the times when probe's own network delivers nothing.
	blackouts []span
	refusals  []refusal
	// events are in order, and each waits for the one before.
	events []event
}

// shop is an origin.
type shop struct {
	id int
	// headroom is how many runs it can take in ten seconds beyond what probe promises to keep to.
	headroom int
}

// endpoint is one written step, and the journeys that a matrix or shared steps make of it.
type endpoint struct {
	id             int
	shop           *shop
	journeys       int
	every, timeout time.Duration
	// serviceEach gives every journey a service of its own. Otherwise they share one.
	serviceEach    bool
	sharedSteps    bool
	dryRun, verify bool
	// verifyEach lets each journey's verify see only that journey's orders.
	verifyEach bool
	// pods is how many report readiness. With askPods, probe may also run journeys straight at them.
	pods      int
	askPods   bool
	dependsOn *endpoint
	// With writes, a journey puts an item in a cart before its step, and empties the cart in its cleanup.
	writes, login, logout bool
	// uuidCart gives each run a new cart, in place of its account's. With oneAccount, the journeys share their account.
	uuidCart, oneAccount bool
}

// longestRun counts a timeout each for an earlier run's cleanup, for the steps, and for the run's own cleanup.
func (e *endpoint) longestRun() time.Duration {
	if e.writes {
		return 3 * e.timeout
	}
	return e.timeout
}

func (e *endpoint) jitter() time.Duration { return e.every / 10 }

func (e *endpoint) String() string { return fmt.Sprint("endpoint ", e.id) }

// symptom is what a request meets.
type symptom string

const (
	served      symptom = "served"
	sluggish    symptom = "slow"
	erring      symptom = "500"
	gateway     symptom = "504"
	unavailable symptom = "503"
	throttled   symptom = "429"
	hanging     symptom = "no answer"
	wrong       symptom = "wrong answer"
	refused     symptom = "refused"
	// wrote is a 201 for a dry run.
	wrote symptom = "201"
	// overloaded is a 503 that no outage accounts for: probe's own load caused it.
	overloaded symptom = "overloaded"
	// unreached is a connection that probe's own network lost.
	unreached symptom = "unreached"
	// blocked is a run that stopped at the cleanup of an earlier write, in a way that says nothing about customers.
	blocked symptom = "blocked"
)

func (s symptom) fails() bool { return s != served && s != sluggish }
func (s symptom) sheds() bool { return s == unavailable || s == throttled }

// outage is trouble at a whole shop, or at one endpoint's own step.
type outage struct {
	span
	shop *shop
	// endpoint is nil for the whole shop.
	endpoint   *endpoint
	symptom    symptom
	retryAfter time.Duration
	// atWrite moves an endpoint's trouble from its step to its write, which takes effect landsAfter it has arrived.
	atWrite    bool
	landsAfter time.Duration
	// locations, unless empty, are the only ones of a fleet that meet it.
	locations []string
	// partial hits half of the requests.
	partial bool
	// With unready, the pods say so, but only after readinessLag, and go on saying so for recoveryLag.
	unready                   bool
	readinessLag, recoveryLag time.Duration
}

const longestBlip = 3 * time.Second

func (o outage) isBlip() bool { return o.length() <= longestBlip }

func (o outage) hits(e *endpoint) bool {
	return o.shop == e.shop && (o.endpoint == nil || o.endpoint == e)
}

func (o outage) isSeenBy(p *probe) bool {
	return len(o.locations) == 0 || slices.Contains(o.locations, p.location)
}

// reaches takes the last part of a request's path.
func (o outage) reaches(what string) bool {
	if o.atWrite {
		return what == "add"
	}
	return o.endpoint == nil || what == "step"
}

func (o outage) String() string {
	text := fmt.Sprintf("%s: shop %d", o.span, o.shop.id)
	if o.endpoint != nil {
		text = fmt.Sprintf("%s: %s", o.span, o.endpoint)
	}
	text += ", " + string(o.symptom)
	if o.atWrite {
		text += fmt.Sprint(" for writes, which land after ", o.landsAfter)
	}
	if len(o.locations) > 0 {
		text += " from " + strings.Join(o.locations, ", ")
	}
	if o.partial {
		text += " for half of the requests"
	}
	if o.retryAfter > 0 {
		text += fmt.Sprint(", Retry-After ", o.retryAfter)
	}
	if o.unready {
		text += fmt.Sprintf(", unready %s later and ready %s later", o.readinessLag, o.recoveryLag)
	}
	return text
}

// ignoredMarker is a time when an endpoint takes dry runs for orders.
type ignoredMarker struct {
	span
	endpoint *endpoint
	// lag is how long an order takes to show.
	lag time.Duration
	// denies means that the answer claims a dry run all the same.
	denies bool
}

// brokenCleanup is a time when an endpoint empties no cart, and answers with an error or with the item still there.
type brokenCleanup struct {
	span
	endpoint *endpoint
	symptom  symptom
}

// shortage is a time when probe's host cannot open sockets, or only half of them.
type shortage struct {
	span
	err     error
	partial bool
}

// refusal is a time when a notifier does not take messages. Without a status, it does not answer.
type refusal struct {
	span
	notifier int
	status   int
	// keeps means that it has the message all the same.
	keeps bool
}

// action is something that happens to the process.
type action string

const (
	restart        action = "restart"
	crash          action = "crash"
	pause          action = "pause"
	fullDisk       action = "fill the disk"
	reload         action = "reload"
	renameJourneys action = "rename the journeys of"
	renameServices action = "rename the services of"
	renameNotifier action = "rename the notifiers"
	runByHand      action = "run by hand the journeys of"
)

type event struct {
	at     moment
	action action
	// length is that of a pause or a full disk, or the time until probe starts again.
	length   time.Duration
	endpoint *endpoint
	// byRestart brings a rename in by a restart, not by a reload.
	byRestart bool
	// afterWrite puts it off until so long after the next write, if one comes soon.
	afterWrite time.Duration
}

func (e event) String() string {
	text := clock(e.at) + ": " + string(e.action)
	if e.endpoint != nil {
		text += " " + e.endpoint.String()
	}
	if e.byRestart {
		text += ", by a restart"
	}
	if e.afterWrite > 0 {
		text += fmt.Sprintf(", %s after the next write", e.afterWrite)
	}
	if e.length > 0 {
		text += fmt.Sprint(", for ", e.length)
	}
	return text
}

// end is when the last fault is over.
func (p *plan) end() (end moment) {
	for _, o := range p.outages {
		end = max(end, o.to+o.recoveryLag)
	}
	for _, m := range p.markers {
		end = max(end, m.to+m.lag)
	}
	for _, b := range p.brokenCleanups {
		end = max(end, b.to)
	}
	for _, s := range p.shortages {
		end = max(end, s.to)
	}
	for _, b := range p.blackouts {
		end = max(end, b.to)
	}
	for _, r := range p.refusals {
		end = max(end, r.to)
	}
	for _, e := range p.events {
		end = max(end, e.at+e.length)
	}
	return end
}

func (p *plan) endpointsAt(s *shop) []*endpoint {
	return where(p.endpoints, func(e *endpoint) bool { return e.shop == s })
}

func (p *plan) markerOf(e *endpoint) (ignoredMarker, bool) {
	return find(p.markers, func(m ignoredMarker) bool { return m.endpoint == e })
}

// faults lists the story for a reader.
func (p *plan) faults() string {
	var text strings.Builder
	for _, o := range p.outages {
		fmt.Fprintln(&text, o)
	}
	for _, m := range p.markers {
		fmt.Fprintf(&text, "%s: %s ignores the marker; orders show after %s; denies it: %t\n", m.span, m.endpoint, m.lag, m.denies)
	}
	for _, b := range p.brokenCleanups {
		fmt.Fprintf(&text, "%s: the cleanup of %s is broken: %s\n", b.span, b.endpoint, b.symptom)
	}
	for _, s := range p.shortages {
		fmt.Fprintf(&text, "%s: probe's host fails with %q; only half of the time: %t\n", s.span, s.err, s.partial)
	}
	for _, b := range p.blackouts {
		fmt.Fprintf(&text, "%s: probe's network is down\n", b)
	}
	for _, r := range p.refusals {
		fmt.Fprintf(&text, "%s: notifier %d answers %d; keeps the message: %t\n", r.span, r.notifier, r.status, r.keeps)
	}
	for _, e := range p.events {
		fmt.Fprintln(&text, e)
	}
	fmt.Fprintln(&text, "limit on descriptors:", p.descriptors)
	return text.String()
}

func where[T any](all []T, keep func(T) bool) (kept []T) {
	for _, one := range all {
		if keep(one) {
			kept = append(kept, one)
		}
	}
	return kept
}

func find[T any](all []T, matches func(T) bool) (found T, ok bool) {
	if at := slices.IndexFunc(all, matches); at >= 0 {
		return all[at], true
	}
	return found, false
}
