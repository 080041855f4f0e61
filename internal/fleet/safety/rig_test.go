package safety

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/testkit/membus"
	"github.com/probe/probe/internal/testkit/memnet"
	"github.com/probe/probe/internal/testkit/probetest"
)

// shop is one production, which all locations reach.
type shop struct {
	mu sync.Mutex
	// ignoresMarker makes each checkout an order. status, if set, is its answer, and takes is how long that needs.
	ignoresMarker bool
	status        int
	takes         time.Duration
	// landsAfter is how long an order takes to show.
	landsAfter time.Duration
	// brokenAt is a location whose checkouts alone fail.
	brokenAt                  string
	loginDown, cleanupRefused bool

	orders                 []time.Time
	checkouts              map[string]int // by location
	inFlight, mostInFlight int
	items, mostItems, adds int
}

func (s *shop) with(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func (s *shop) count(of func() int) (n int) {
	s.with(func() { n = of() })
	return n
}

func (s *shop) orderCount() int { return s.count(func() int { return len(s.orders) }) }

func (s *shop) sent() (n int) {
	s.with(func() {
		for _, each := range s.checkouts {
			n += each
		}
	})
	return n
}

func (s *shop) serve(location string, w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	pause := func(length time.Duration) {
		s.mu.Unlock()
		defer s.mu.Lock()
		select {
		case <-time.After(length):
		case <-r.Context().Done():
		}
	}
	_, _ = io.Copy(io.Discard, r.Body)
	switch {
	case strings.HasSuffix(r.URL.Path, "/checkout"):
		s.checkouts[location]++
		s.inFlight++
		s.mostInFlight = max(s.mostInFlight, s.inFlight)
		isOrder := s.ignoresMarker
		if isOrder {
			s.orders = append(s.orders, time.Now().Add(s.landsAfter))
		}
		pause(s.takes)
		s.inFlight--
		if s.brokenAt == location {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		w.WriteHeader(cmp.Or(s.status, http.StatusOK))
		_, _ = fmt.Fprintf(w, `{"dry_run": %t}`, !isOrder)
	case r.URL.Path == "/orders":
		landed := slices.DeleteFunc(slices.Clone(s.orders), time.Now().Before)
		_, _ = fmt.Fprintf(w, `{"count": %d}`, len(landed))
	case r.URL.Path == "/login" && s.loginDown, r.Method == http.MethodDelete && s.cleanupRefused:
		w.WriteHeader(http.StatusInternalServerError)
	case r.URL.Path == "/login":
		http.SetCookie(w, &http.Cookie{Name: "session", Value: "a-session-cookie"})
		_, _ = io.WriteString(w, `{"token": "a-captured-token"}`)
	case r.Method == http.MethodPost:
		s.adds++
		s.items++
		s.mostItems = max(s.mostItems, s.items)
		pause(s.takes)
	case r.Method == http.MethodDelete:
		s.items = 0
		_, _ = io.WriteString(w, `{"items": 0}`)
	}
}

type rig struct {
	t    *testing.T
	nats *membus.Fleet
	shop *shop
	all  []*probe
}

func withFleet(t *testing.T, test func(*testing.T, *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, nats: membus.New(), shop: &shop{takes: 200 * time.Millisecond, checkouts: map[string]int{}}}
		defer r.nats.Hub("hub").Close()
		defer func() {
			for _, p := range r.all {
				p.kill()
			}
			for _, p := range r.all {
				p.running.Wait()
			}
			time.Sleep(time.Minute) // for the requests that hang
		}()
		test(t, r)
	})
}

// probe is one life of a location's process.
type probe struct {
	*Share
	rig      *rig
	name     string
	specs    []checks.Spec
	journeys []*checks.Journey
	ctx      context.Context
	cancel   context.CancelFunc
	running  sync.WaitGroup

	mu      sync.Mutex
	results []checks.Result
	// disk is what it had stored when it was killed.
	disk   checks.LedgerOptions
	debts  map[string]checks.Debt
	isDead bool
}

func (r *rig) start(location string, specs ...checks.Spec) *probe {
	return r.startFrom(location, checks.LedgerOptions{}, specs)
}

func (r *rig) startAll(specs ...checks.Spec) []*probe {
	return []*probe{r.start("eu", specs...), r.start("us", specs...), r.start("ap", specs...)}
}

func (r *rig) startFrom(location string, disk checks.LedgerOptions, specs []checks.Spec, earlierStarts ...string) *probe {
	p := &probe{rig: r, name: fmt.Sprint(location, len(r.all)), specs: specs, debts: map[string]checks.Debt{}}
	r.all = append(r.all, p)
	p.ctx, p.cancel = context.WithCancel(memnet.With(context.Background(), http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if p.ctx.Err() != nil {
			w.WriteHeader(http.StatusBadGateway) // a dead process reaches nobody
			return
		}
		r.shop.serve(location, w, req)
	})))
	for _, spec := range specs {
		j, err := checks.Compile(spec)
		probetest.Must(r.t, err)
		p.journeys = append(p.journeys, j)
	}
	for _, d := range disk.Debts {
		p.debts[d.ID] = d
	}
	p.Share = New(r.nats.Agent(p.name, location), location)
	p.Succeed(earlierStarts)
	disk.DebtStore = p
	p.NewLedger(disk).Follow(p.journeys)
	p.running.Go(func() { p.Run(p.ctx) })
	return p
}

func (p *probe) DebtsReady() error               { return nil }
func (p *probe) TakeTurn(string) (func(), error) { return func() {}, nil }

func (p *probe) SaveDebt(d checks.Debt) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.debts[d.ID] = d
	stored := make(chan struct{})
	close(stored)
	return stored
}

func (p *probe) EndDebt(id string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.debts, id)
}

// kill keeps only what was stored by now.
func (p *probe) kill() {
	if p.isDead {
		return
	}
	p.isDead = true
	p.rig.nats.Cut(p.name)
	p.disk.Quarantines = p.ledger.Quarantines()
	p.mu.Lock()
	p.disk.Debts = slices.Collect(maps.Values(p.debts))
	p.mu.Unlock()
	p.cancel()
	p.bus.Close()
}

func (p *probe) restart() *probe {
	p.kill()
	return p.rig.startFrom(p.location, p.disk, p.specs, p.start)
}

func (p *probe) run(journey int) (checks.Result, error) {
	p.Lift()
	result, err := p.journeys[journey].Run(p.ctx, checks.RunOptions{Ledger: p.ledger, Trigger: checks.Scheduled})
	if err == nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.results = append(p.results, result)
	}
	return result, err
}

func (p *probe) runOnce() (checks.Result, error) { return p.run(0) }

func (p *probe) mustPass() {
	p.rig.t.Helper()
	if result, err := p.runOnce(); err != nil || result.Outcome != checks.Pass {
		p.rig.t.Fatalf("at %s: %v, %+v", p.location, err, result.Failure)
	}
	synctest.Wait()
}

// monitor runs each journey every 10 s, at the same moment as the other locations, and confirms failures as a runner does.
func (p *probe) monitor() *probe {
	for i, j := range p.journeys {
		p.running.Go(func() {
			ticker := time.NewTicker(10 * time.Second)
			defer ticker.Stop()
			failures := 0
			for p.ctx.Err() == nil {
				var confirm <-chan time.Time
				if p.ledger.Admit(j, checks.RunOptions{Trigger: checks.Scheduled}) > 0 {
					confirm = time.After(time.Second)
				} else if result, err := p.run(i); err == nil && result.Outcome != checks.Fail {
					failures = 0
				} else if err == nil {
					failures++
					if _, allowed := p.ledger.NextExtraRun(j, time.Now()); failures >= 3 {
						p.ledger.BackOff(j)
					} else if allowed {
						confirm = time.After(time.Second)
					}
				}
				select {
				case <-p.ctx.Done():
				case <-ticker.C:
				case <-confirm:
				}
			}
		})
	}
	return p
}

func monitorAll(probes []*probe) []*probe {
	for _, p := range probes {
		p.monitor()
	}
	return probes
}

// ends has, by journey, when each run with this outcome ended, of those that began after since.
func (p *probe) ends(outcome checks.Outcome, since time.Time) map[string][]time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	ends := map[string][]time.Time{}
	for _, r := range p.results {
		if r.Outcome == outcome && !r.StartedAt.Before(since) {
			ends[r.Journey] = append(ends[r.Journey], r.StartedAt.Add(r.Duration))
		}
	}
	return ends
}

func dryRun(url, group string, hasVerify bool) checks.Step {
	d := &checks.DryRun{Header: []checks.Field{{Name: "X-Dry-Run", Value: "true"}}, Proof: "json.dry_run == true", Group: group}
	if hasVerify {
		d.Verify = &checks.Step{URL: "/orders", Expect: []checks.Text{"json.count == 0"}}
	}
	return checks.Step{Method: "POST", URL: checks.Text(url), JSON: `{}`, DryRun: d}
}

func journey(name string, steps ...checks.Step) checks.Spec {
	return checks.Spec{Name: name, BaseURL: "http://shop.test", Proxy: checks.NoProxy, Timeout: 5 * time.Second, Steps: steps}
}

func checkouts(size int, hasVerify bool) (specs []checks.Spec) {
	for i := range size {
		pay := dryRun(fmt.Sprintf("/%d/checkout", i), "pay", hasVerify)
		specs = append(specs, journey(fmt.Sprint("pay", i), checks.Step{URL: "/login"}, pay))
	}
	return specs
}

// cart signs in with the variable of that name.
func cart(variable string) checks.Spec {
	spec := journey("cart",
		checks.Step{
			Method: "POST", URL: "/login", ReadOnly: "signs in", Capture: []checks.Field{{Name: "token", Value: "json.token"}},
			Form: []checks.Field{{Name: "user", Value: "probe"}, {Name: "secret", Value: checks.Insert(variable, "a-configured-secret")}},
		},
		checks.Step{Name: "add", Method: "POST", URL: "/cart", UndoneBy: "empty"})
	spec.AllowUndo = true
	spec.Cleanup = []checks.Step{{
		Name: "empty", Method: "DELETE", URL: "/cart", Proof: "json.items == 0",
		Headers: []checks.Field{{Name: "Authorization", Value: "Bearer {{ vars.token }}"}},
	}}
	return spec
}
