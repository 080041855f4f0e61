package simulation

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	usualLatency = 40 * time.Millisecond
	// Three slow requests, a dry run between two verifies, must fit in the shortest timeout.
	slowLatency    = 900 * time.Millisecond
	gatewayTimeout = 2 * time.Second
	// A shop that gets more than it can take sheds everything for this long.
	overloadTime = 5 * time.Second
)

// visit is one run, as a shop saw it. Its requests share a trace id.
type visit struct {
	// span lasts from its first request to the last answer, or to the journey's timeout.
	span
	shop *shop
	// subject is zero for a connection that never carried a request. It has no sku if it sent only requests that journeys share.
	subject subject
	atPod   bool
	// by is set in a fleet.
	by *probe
	// symptom is the worst that it met. lasting says that this was an outage, and no blip.
	symptom symptom
	lasting bool
	// continues marks a refused connection that was for the next request of a run that writes, and so is no run of its own.
	continues bool
	// dryRun says that it sent one. verifiedAfter says that a verify was answered after that.
	dryRun, verifiedAfter bool
	// sawOrder says that its verify was shown an order.
	sawOrder bool
	// tookStep says that it got as far as the endpoint's own step.
	tookStep bool
	// mayBeBlocked says that probe may have put its failure down to the cleanup of an earlier write.
	mayBeBlocked bool
	// session is the token that it is signed in with.
	session string
}

func (v *visit) meet(trouble outage) {
	if trouble.symptom.fails() || trouble.symptom != served && !failed(v) {
		v.symptom = trouble.symptom
		v.lasting = !trouble.isBlip()
	}
}

func (v *visit) isOfWriter() bool { return v.subject.endpoint != nil && v.subject.writes }

// mayBe reports whether the visit could have been a run of s on the customer's path.
func (v *visit) mayBe(s subject) bool {
	if v.subject.endpoint == nil {
		return v.shop == s.shop
	}
	return !v.atPod && v.subject.overlaps(s)
}

// order is a dry run that was taken for real.
type order struct {
	subject
	visit   *visit
	at      moment
	showsAt moment
	// admittedAt is when a 201 went back, and is zero if the answer hid the order.
	admittedAt moment
	undone     bool
}

// readinessAnswer is what a pod told probe.
type readinessAnswer struct {
	endpoint *endpoint
	at       moment
	ready    bool
}

func (w *world) openShops() {
	for _, s := range w.shops {
		w.servers[w.host("shop", s.id)+":80"] = server{shop: s, handle: func(req *http.Request, _ []byte) reply {
			return w.serve(s, req, false)
		}}
	}
	for _, e := range w.endpoints {
		for pod := range e.pods {
			address := w.podHost(e, pod)
			w.servers[address+":80"] = server{isPod: true, handle: func(req *http.Request, _ []byte) reply {
				return w.serve(e.shop, req, true)
			}}
			w.servers[address+":9091"] = server{handle: func(*http.Request, []byte) reply { return w.serveReadiness(e) }}
		}
	}
	w.servers[w.host("control", 0)+":80"] = server{handle: func(*http.Request, []byte) reply {
		return reply{after: usualLatency, status: http.StatusOK}
	}}
}

func (w *world) serveReadiness(e *endpoint) reply {
	now := w.now()
	ready := !slices.ContainsFunc(w.outages, func(o outage) bool {
		return o.unready && o.hits(e) && span{o.from + o.readinessLag, o.to + o.recoveryLag}.has(now)
	})
	w.readiness = append(w.readiness, readinessAnswer{e, now, ready})
	if ready {
		return reply{status: http.StatusOK, body: `{"status":"UP"}`}
	}
	return reply{status: http.StatusServiceUnavailable, body: `{"status":"DOWN"}`}
}

// noteUnreached records a connection that a blackout swallowed.
func (w *world) noteUnreached(s *shop) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if s != nil {
		w.visits = append(w.visits, &visit{span: span{w.now(), w.now()}, shop: s, symptom: unreached})
	}
}

func (w *world) refuses(s *shop) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := w.now()
	o, found := find(w.outages, func(o outage) bool {
		return o.shop == s && o.symptom == refused && o.has(now) && (!o.partial || w.coin())
	})
	if found {
		continues := slices.ContainsFunc(w.visits, func(v *visit) bool { return v.shop == s && v.isOfWriter() && v.to+connectTime == now })
		w.visits = append(w.visits, &visit{span: span{now, now}, shop: s, symptom: refused, lasting: !o.isBlip(), continues: continues})
	}
	return found
}

// serve answers /ENDPOINT/SKU/WHAT.
func (w *world) serve(s *shop, req *http.Request, atPod bool) (r reply) {
	path := strings.Split(req.URL.Path, "/")
	id, _ := strconv.Atoi(path[1])
	sku, _ := strconv.Atoi(path[2])
	e, what := w.endpoints[id], path[3]
	trace := strings.Split(req.Header.Get("Traceparent"), "-")[1]
	v := w.visitsByTrace[trace]
	if v == nil {
		v = &visit{span: span{from: w.now()}, shop: s, subject: subject{e, sku}, atPod: atPod, by: w.caller, symptom: served}
		w.visitsByTrace[trace] = v
		w.visits = append(w.visits, v)
		w.noteLoad(s)
	}
	if sku != everySKU {
		v.subject.sku = sku
	}

	if what == "step" || what == "orders" {
		r = w.serveStep(v, what, subject{e, sku}, req)
	} else {
		r = w.serveAccount(v, what, req)
	}
	switch {
	case r.status != 0:
		v.to = w.now() + r.after
	case e.writes:
		v.to = w.now() + e.timeout
	default:
		v.to = v.from + e.timeout
	}
	return r
}

// serveStep answers the endpoint's own step, or its verify.
func (w *world) serveStep(v *visit, what string, of subject, req *http.Request) reply {
	trouble := w.troubleAt(of.endpoint, what)
	v.meet(trouble)
	v.tookStep = v.tookStep || what == "step"
	r := trouble.reply()
	if what == "orders" && r.status == http.StatusOK {
		shown := w.shownOrders(of)
		r.body = fmt.Sprintf(`{"orders":[%s]}`, strings.Join(shown, ","))
		v.sawOrder = v.sawOrder || len(shown) > 0
		v.verifiedAfter = v.dryRun
	}
	if req.Method == http.MethodPost {
		v.dryRun = true
		r = w.takeDryRun(v, req, trouble.symptom, r)
	}
	return r
}

// noteLoad overloads a shop that has had more runs than it can take.
func (w *world) noteLoad(s *shop) {
	now := w.now()
	lately := slices.DeleteFunc(append(w.arrivals[s], now), func(at moment) bool { return at <= now-loadWindow })
	w.arrivals[s] = lately
	if len(lately) > w.loadBound(s, span{now - loadWindow, now})+s.headroom {
		w.overloadedUntil[s] = now + overloadTime
	}
}

// troubleAt returns the outage that a request meets. Slowness gives way to anything worse.
func (w *world) troubleAt(e *endpoint, what string) outage {
	now, worst := w.now(), outage{symptom: served}
	if now < w.overloadedUntil[e.shop] {
		worst.symptom = overloaded
	}
	for _, o := range w.outages {
		meets := o.has(now) && o.hits(e) && o.reaches(what) && o.isSeenBy(w.caller) && o.symptom != refused
		if meets && (o.symptom.fails() || worst.symptom == served) && (!o.partial || w.coin()) {
			worst = o
		}
	}
	return worst
}

func (o outage) reply() reply {
	r := reply{after: usualLatency, status: http.StatusOK, retryAfter: o.retryAfter, body: `{"dry_run":true,"total":5}`}
	switch o.symptom {
	case sluggish:
		r.after = slowLatency
	case wrong:
		r.body = `{"total":0}`
	case hanging:
		r.status = 0
	case gateway:
		r.after = gatewayTimeout
		r.status = http.StatusGatewayTimeout
	case erring:
		r.status = http.StatusInternalServerError
	case throttled:
		r.status = http.StatusTooManyRequests
	case unavailable, overloaded:
		r.status = http.StatusServiceUnavailable
	default:
	}
	if r.status != http.StatusOK {
		r.body = `{}`
	}
	return r
}

// takeDryRun places an order if the marker is missing or ignored, and the request gets as far as the code that writes.
func (w *world) takeDryRun(v *visit, req *http.Request, met symptom, r reply) reply {
	now := w.now()
	m, _ := w.markerOf(v.subject.endpoint)
	honoured := req.Header.Get("X-Dry-Run") == "true" && !m.has(now)
	turnedAway := met.fails() && met != gateway && met != hanging
	if honoured || turnedAway {
		return r
	}
	placed := &order{subject: v.subject, visit: v, at: now, showsAt: now + m.lag}
	w.orders = append(w.orders, placed)
	if r.status == http.StatusOK && !m.denies {
		placed.admittedAt = now + r.after
		v.symptom = wrote
		r.status = http.StatusCreated
		r.body = `{"dry_run":false,"total":5}`
	}
	return r
}

// shownOrders returns the ids of the orders that a verify would see.
func (w *world) shownOrders(of subject) (ids []string) {
	for id, o := range w.orders {
		if o.overlaps(of) && o.showsAt <= w.now() && !o.undone {
			ids = append(ids, strconv.Itoa(id))
		}
	}
	return ids
}
