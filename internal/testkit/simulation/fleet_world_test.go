package simulation

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/planned"
	"github.com/probe/probe/internal/testkit/membus"
	"github.com/probe/probe/internal/testkit/slacktest"
)

// fleetWorld plays a fleet's plan in the world of a single probe.
type fleetWorld struct {
	*world
	fleet  *fleetPlan
	nats   *membus.Fleet
	slack  *slacktest.Server
	probes []*probe
	// natsStops counts the reasons for which NATS is down.
	natsStops int
	reloads   int

	// befell has the mishaps as they came about. One that goes on lasts forever.
	befell []mishap
	// dryRuns has the time for which each was in flight.
	dryRuns []flight
}

type flight struct {
	span
	visit *visit
}

// The secrets of a fleet's config. The shops repeat the first in their errors.
const (
	shopKey    = "key-of-the-shops-7f3a9c"
	fleetToken = "token-of-the-fleet-5d1e8b-5d1e8b"
)

// longestAftermath covers a hold of a recurring outage, and a turn that is taken over before it.
const longestAftermath = 40 * time.Minute

// playFleet must be called inside a bubble.
func playFleet(t *testing.T, p *fleetPlan, folder string) *fleetWorld {
	f := &fleetWorld{world: newWorld(t, p.plan, folder), fleet: p, nats: membus.New(), slack: slacktest.New()}
	f.servers[f.host("slack", 0)+":80"] = server{handle: f.serveSlack}
	for _, s := range f.shops {
		f.watchShop(s)
	}
	for _, r := range p.roles {
		f.probes = append(f.probes, &probe{role: r, folder: filepath.Join(folder, r.name)})
		f.startProbe(f.probes[len(f.probes)-1])
		time.Sleep(300 * time.Millisecond)
	}
	for _, s := range f.steps() {
		f.passTime(s.at)
		s.do()
	}
	f.passTime(max(f.end(), f.now()) + calmTime)
	for limit := f.now() + longestAftermath; f.now() < limit && !f.isCalm(); {
		f.passTime(f.now() + 2*operatorsRound)
	}
	// What ended last must reach the other hub, and Slack.
	f.passTime(f.now() + 15*second)
	f.ended = f.now()
	for _, p := range f.probes {
		p.page = statusPage(p)
	}
	for _, p := range slices.Backward(f.probes) {
		f.stopProbe(p)
		f.readRuns(p)
	}
	// Goroutines that a process has left behind must end before the bubble does.
	time.Sleep(time.Minute)
	return f
}

// calmTime lets a hub miss runs, ask for them and get them.
const calmTime = 70 * second

type step struct {
	at moment
	do func()
}

func (f *fleetWorld) steps() (steps []step) {
	for _, m := range f.fleet.mishaps {
		var at int
		begin := func() {
			at = len(f.befell)
			f.befell = append(f.befell, m)
			f.befell[at].span = span{f.now(), forever}
			if !f.begin(m) {
				f.befell[at].action = "fail to " + m.action
			}
		}
		end := func() {
			f.finish(m)
			f.befell[at].to = f.now()
			if m.endpoint != nil {
				f.befell[at].to = m.to // it ends by itself
			}
		}
		steps = append(steps, step{m.from, begin}, step{m.to, end})
	}
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(a.at, b.at) })
	return steps
}

func (f *fleetWorld) probeNamed(name string) *probe {
	p, _ := find(f.probes, func(p *probe) bool { return p.name == name })
	return p
}

// begin reports false if the operator could not act.
func (f *fleetWorld) begin(m mishap) bool {
	p := f.probeNamed(m.probe)
	switch {
	case m.isCut():
		p.cut = m.action
		f.connect(p)
	case m.action == restart:
		f.stopProbe(p)
	case m.action == crash:
		f.killProbe(p)
	case m.action == stopNATS:
		f.changeNATS(1)
	case m.action == wipeNATS:
		f.nats.Wipe()
	case m.action == skewNATS:
		f.nats.SkewClock(m.skew)
	case m.action == reload:
		f.reloads++
		for _, p := range f.probes {
			f.writeConfigOf(p)
		}
	default:
		return p.process != nil && m.to > f.now() && f.operateOn(p, m) == nil
	}
	return true
}

func (f *fleetWorld) finish(m mishap) {
	p := f.probeNamed(m.probe)
	switch {
	case m.isCut():
		p.cut = ""
		f.connect(p)
	case m.isAbsence():
		f.startProbe(p)
	case m.action == stopNATS:
		f.changeNATS(-1)
	case m.action == skewNATS:
		f.nats.SkewClock(0)
	}
}

func (f *fleetWorld) changeNATS(stops int) {
	if f.natsStops += stops; f.natsStops > 0 {
		f.nats.Down()
	} else {
		f.nats.Up()
	}
}

func (f *fleetWorld) operateOn(hub *probe, m mishap) (err error) {
	until, service := f.began.Add(m.to), f.names.service(m.endpoint, "")
	switch m.action {
	case silence:
		_, err = hub.process.Silence(alerting.Silence{Service: service, Until: until, By: "operator"})
	case maintain:
		_, err = hub.process.ScheduleMaintenance(planned.Window{Name: "work", Services: []string{service}, End: until, By: "operator"})
	default:
		for _, sku := range m.endpoint.skus() {
			_, err = hub.process.Pause(planned.Pause{Journey: f.names.journey(m.endpoint, sku), Until: until, By: "operator"})
		}
	}
	if err != nil {
		f.t.Errorf("%s: %v", m, err)
	}
	return err
}

func (f *fleetWorld) passTime(until moment) {
	for f.now() < until {
		f.sleepUntil(min(until, f.now()+operatorsRound))
		f.releaseQuarantines()
	}
}

// releaseQuarantines does as a page for an order says, once the server is fixed, on any hub that shows the incident.
func (f *fleetWorld) releaseQuarantines() {
	f.mu.Lock()
	pages := where(f.inboxes[0].openAt(f.now()), message.isOfOrders)
	hub := oneOf(dice{random: f.random}, f.hubs()...)
	f.mu.Unlock()
	for _, m := range pages {
		journey := f.named(m.Incident.Subject)
		if marker, _ := f.markerOf(journey.endpoint); f.now() < marker.to || hub.process == nil {
			continue
		}
		f.mu.Lock()
		for _, o := range f.ordersAt(journey.endpoint) {
			o.undone = true
		}
		f.mu.Unlock()
		isShown := slices.ContainsFunc(hub.process.OpenIncidents(), func(i alerting.Incident) bool { return i.QuarantineID != "" })
		if isShown && hub.process.Release(m.Incident.Subject, "operator") == nil {
			f.releases = append(f.releases, event{at: f.now(), endpoint: journey.endpoint})
		}
	}
}

func (f *fleetWorld) hubs() []*probe { return where(f.probes, func(p *probe) bool { return p.isHub }) }

// isCalm only decides when a story may end.
func (f *fleetWorld) isCalm() bool {
	for _, p := range f.probes {
		queued := slices.ContainsFunc(p.process.Notifiers(), func(d alerting.DestinationStatus) bool { return d.Queued > 0 })
		if queued || p.isHub && len(p.process.OpenIncidents()) > 0 {
			return false
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	isOwed := slices.ContainsFunc(f.writes, func(wr *write) bool { return wr.isOwedAt(f.now()) && wr.at < f.now()-second })
	return !isOwed && len(f.inboxes[0].openAt(f.now())) == 0
}

// watchShop notes the dry runs in flight, and lets the shop's errors repeat a secret.
func (f *fleetWorld) watchShop(s *shop) {
	address := f.host("shop", s.id) + ":80"
	serve := f.servers[address].handle
	f.servers[address] = server{shop: s, handle: func(req *http.Request, body []byte) reply {
		r := serve(req, body)
		if req.Header.Get("X-Dry-Run") != "" {
			v := f.visitsByTrace[strings.Split(req.Header.Get("Traceparent"), "-")[1]]
			f.dryRuns = append(f.dryRuns, flight{span{f.now(), v.to}, v})
		}
		// Evidence takes its time over a body, so few stories have one.
		if r.status >= http.StatusInternalServerError && f.seed%5 == 0 {
			r.body = fmt.Sprintf(`{"error":"no use for %s"}`, req.Header.Get("X-Api-Key"))
		}
		return r
	}}
}

func (f *fleetWorld) serveSlack(req *http.Request, body []byte) reply {
	r, refusing := find(f.refusals, func(r refusal) bool { return r.notifier == f.slackID() && r.has(f.now()) })
	answer := httptest.NewRecorder()
	if !refusing || r.keeps {
		req.Body = io.NopCloser(bytes.NewReader(body))
		f.slack.ServeHTTP(answer, req.WithContext(context.Background()))
	}
	if refusing {
		return reply{after: usualLatency, status: r.status}
	}
	if answer.Code == http.StatusTooManyRequests {
		return reply{after: usualLatency, status: answer.Code, retryAfter: second}
	}
	return reply{after: usualLatency, status: answer.Code, body: answer.Body.String()}
}

// writeConfigOf changes a runbook at each reload, and with it the file's length.
func (f *fleetWorld) writeConfigOf(p *probe) {
	f.must(os.MkdirAll(p.folder, 0o700))
	f.must(os.WriteFile(filepath.Join(p.folder, "api-key"), []byte(shopKey), 0o600))
	f.must(os.WriteFile(p.configPath(), []byte(f.configOf(p.role)), 0o600))
}

func (f *fleetWorld) configOf(r role) string {
	var y yaml
	y.line("listen: {admin: off, public: off, admin_url: 'https://probe.test'}")
	y.line("storage: {path: data/probe.db}")
	y.line("safety: {allow_undo: true}")
	y.line("defaults: {headers: {X-Api-Key: '${file:api-key}'}}")
	if r.location != "" {
		y.line("location: " + r.location)
	}
	switch {
	case !r.isHub:
		y.line("fleet:\n  role: agent\n  url: 127.0.0.1")
	case f.fleet.embedded:
		y.line("fleet:\n  role: hub\n  listen: 127.0.0.1:4222")
	default:
		y.line("fleet:\n  role: hub\n  url: 127.0.0.1")
	}
	y.line(fmt.Sprintf("  token: %s\n  quorum: %s", fleetToken, f.fleet.quorum))
	if f.fleet.listed {
		y.line("  locations: [" + strings.Join(f.fleet.locations, ", ") + "]")
	}
	y.line("notifiers:")
	y.line(fmt.Sprintf("  - {name: hook, webhook: {url: 'http://%s/'}}", f.host("inbox", 0)))
	y.line(fmt.Sprintf("  - {name: pager, pagerduty: {url: 'http://%s/', routing_key: %s}}", f.host("pager", 0), routingKey))
	y.line(fmt.Sprintf("  - {name: slack, grouping: off, slack: {api_url: 'http://%s/api', token: %s, channel: '%s'}}",
		f.host("slack", 0), slacktest.Token, slacktest.Channel))
	if f.reminders {
		y.line("routes: [{notifiers: [hook, pager, slack], remind: 1m}]")
	}
	for _, e := range f.endpoints {
		y.line("---")
		f.writeServices(&y, e, f.names)
		y.line(fmt.Sprintf("    public: {name: Part %d}", e.id))
		y.line("    runbook: https://wiki.test/" + strings.Repeat("x", f.reloads))
		if quorum, ok := f.fleet.ownQuorums[e]; ok {
			y.line("    quorum: " + string(quorum))
		}
		f.writeJourneys(&y, e, f.names)
	}
	return y.String()
}
