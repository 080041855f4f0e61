package app

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/cli/check"
	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/testkit/memnet"
	"github.com/probe/probe/internal/testkit/probetest"
)

const (
	sharedCheckout = `
journeys:
  - name: pay
    steps:
      - {url: /}
      - {method: POST, url: /checkout, dry_run: {header: {X-Dry-Run: "true"}, proof: json.dry_run == true}}
`
	sharedCart = `
safety: {allow_undo: true}
journeys:
  - name: cart
    steps: [{name: add, method: POST, url: /cart, undone_by: empty}]
    cleanup: [{name: empty, method: DELETE, url: /cart, proof: json.items == 0}]
`
)

// sharedShop is one production behind every location.
type sharedShop struct {
	ignoresMarker, keepsCart atomic.Bool
	checkouts, orders, items atomic.Int32
}

func (s *sharedShop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	switch {
	case r.URL.Path == "/checkout":
		s.checkouts.Add(1)
		if s.ignoresMarker.Load() {
			s.orders.Add(1)
		}
	case r.Method == http.MethodPost:
		s.items.Add(1)
	case r.Method == http.MethodDelete && !s.keepsCart.Load():
		s.items.Store(0)
	}
	_, _ = fmt.Fprintf(w, `{"dry_run": %t, "items": %d}`, !s.ignoresMarker.Load(), s.items.Load())
}

func (s *sharedShop) agents(f *testFleet, yaml string, locations ...string) (agents []*member) {
	for _, location := range locations {
		agent := f.newAgent(location, location)
		agent.network = s
		agents = append(agents, agent.start(yaml))
	}
	return agents
}

// wantSafetyNews checks what the hub has said of safety since the last look at the news.
func wantSafetyNews(f *testFleet, event alerting.Event, detail string) {
	f.t.Helper()
	news := slices.DeleteFunc(f.news(), func(n toldBy) bool { return n.Incident.Kind != alerting.Safety || n.by != "hub" })
	if len(news) != 1 || news[0].Event != event || !strings.Contains(news[0].Incident.Detail, detail) {
		f.t.Fatalf("the hub said %q, want only %s with %q", news, event, detail)
	}
}

func TestQuarantineStopsTheFleetUntilAnyProbeReleasesIt(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		shop := &sharedShop{}
		hub := f.hub(sharedCheckout)
		agents := shop.agents(f, sharedCheckout, "eu", "us", "ap")
		for round, releaser := range []*member{hub, agents[1]} {
			shop.ignoresMarker.Store(true)
			time.Sleep(30 * time.Second)
			wantSafetyNews(f, alerting.Opened, "at location ")
			shop.ignoresMarker.Store(false)

			f.nats.Cut(releaser.name)
			if err := releaser.Release("pay", "a test"); err == nil || !strings.Contains(err.Error(), "nothing was released") {
				t.Errorf("a release without the fleet came to %v", err)
			}
			f.nats.Mend(releaser.name)
			agents[0].stop()
			probetest.Must(t, releaser.Release("pay", "a test"))
			agents[0].start(sharedCheckout)
			before := shop.checkouts.Load()
			time.Sleep(30 * time.Second)
			wantSafetyNews(f, alerting.Resolved, "")
			if orders, sent := shop.orders.Load(), shop.checkouts.Load()-before; int(orders) != round+1 || sent < 7 {
				t.Errorf("%d orders in round %d, and %d dry runs after the release", orders, round, sent)
			}
		}
	})
}

func TestAgentThatIsCutOffSaysWhyItHoldsItsDryRun(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		shop := &sharedShop{}
		f.hub(sharedCheckout)
		eu := shop.agents(f, sharedCheckout, "eu")[0]
		time.Sleep(15 * time.Second)
		f.nats.Cut("eu")
		before := shop.checkouts.Load()
		time.Sleep(125 * time.Second)
		isReported := func() bool {
			return slices.ContainsFunc(eu.evaluator.Snapshot().OpenIncidents(), func(i alerting.Incident) bool {
				return strings.Contains(i.Detail, "dry runs and writes are not being checked")
			})
		}
		if shop.checkouts.Load() != before || !isReported() || !strings.Contains(eu.log.String(), "cannot take turns with its fleet") {
			t.Errorf("%d more dry runs, reported: %t, log: %s", shop.checkouts.Load()-before, isReported(), eu.log.String())
		}
		f.nats.Mend("eu")
		time.Sleep(2 * time.Minute)
		if shop.checkouts.Load() == before || isReported() {
			t.Error("the dry run is still held")
		}
	})
}

func TestHubPagesOnceForADebtAndKeepsItOverARestart(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		shop := &sharedShop{}
		shop.keepsCart.Store(true)
		hub := f.hub(sharedCart)
		shop.agents(f, sharedCart, "eu", "us")
		time.Sleep(40 * time.Second)
		wantSafetyNews(f, alerting.Opened, "at location ")
		if items := shop.items.Load(); items != 1 {
			t.Errorf("the cart has %d items", items)
		}
		f.nats.Cut("hub")
		hub.restart(0)
		time.Sleep(10 * time.Second)
		f.nats.Mend("hub")
		time.Sleep(5 * time.Second)
		if news := f.news(); slices.ContainsFunc(news, func(n toldBy) bool { return n.Incident.Kind == alerting.Safety }) {
			t.Errorf("the restart has changed the incident: %q", news)
		}
		shop.keepsCart.Store(false)
		time.Sleep(20 * time.Second)
		wantSafetyNews(f, alerting.Resolved, "")
	})
}

func TestCheckTakesTurnsWithItsFleet(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		shop := &sharedShop{}
		hub := f.hub(sharedCheckout)
		runCheck := func(head string) (check.Report, error) {
			c := newStorefront(t).load(head + sharedCheckout)
			ctx := bus.WithOpener(memnet.With(t.Context(), shop), f.nats.Opener("check"))
			return check.Run(ctx, c, c.Journeys, check.Keep{}, func(check.Check) {})
		}
		agentHead := "location: ci\n" + agentKey + "}\n"

		f.nats.Cut("check")
		if _, err := runCheck(agentHead); err == nil || !strings.Contains(err.Error(), "cannot take turns") || shop.checkouts.Load() > 0 {
			t.Errorf("without the fleet: %v, and %d dry runs", err, shop.checkouts.Load())
		}
		f.nats.Mend("check")
		shop.ignoresMarker.Store(true)
		for _, head := range []string{hub.head, agentHead} {
			if report, err := runCheck(head); err != nil || !report.Unproven() || shop.orders.Load() != 1 {
				t.Errorf("%v, %+v, and %d orders", err, report, shop.orders.Load())
			}
		}
		time.Sleep(5 * time.Second)
		wantSafetyNews(f, alerting.Opened, "at location check")
	})
}

func TestFailingDryRunPagesOnlyIfItFailsAtAQuorum(t *testing.T) {
	const verified = `
journeys:
  - name: pay
    steps:
      - method: POST
        url: /checkout
        dry_run: {header: {X-Dry-Run: "true"}, proof: json.dry_run == true, verify: {url: /orders, expect: json.items == 0}}
`
	for name, yaml := range map[string]string{"plain": sharedCheckout, "verified": verified} {
		t.Run(name, func(t *testing.T) {
			withFleet(t, func(t *testing.T, f *testFleet) {
				f.hub(yaml)
				var broken atomic.Int32
				for i, location := range []string{"eu", "us", "ap"} {
					agent := f.newAgent(location, location)
					agent.network = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
						if r.URL.Path == "/checkout" && i < int(broken.Load()) {
							w.WriteHeader(http.StatusInternalServerError)
						}
						new(sharedShop).ServeHTTP(w, r)
					})
					agent.start(yaml)
				}
				pages := func() []toldBy {
					return slices.DeleteFunc(f.news(), func(n toldBy) bool { return n.Incident.Severity != alerting.Critical })
				}
				time.Sleep(30 * time.Second)
				broken.Store(1)
				time.Sleep(90 * time.Second)
				broken.Store(0)
				time.Sleep(2 * time.Minute)
				if told := pages(); len(told) > 0 {
					t.Fatalf("one broken location has paged: %q", told)
				}

				broken.Store(3)
				since := time.Now()
				time.Sleep(time.Minute)
				told := pages()
				if len(told) != 1 {
					t.Fatalf("an outage everywhere came to %q", told)
				}
				t.Logf("paged after %s", told[0].at.Sub(since))
			})
		})
	}
}
