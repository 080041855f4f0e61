package runner_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/testkit/apprig"
	"github.com/probe/probe/internal/testkit/carttest"
)

func cartEvery(interval string) string {
	return fmt.Sprintf(`
safety: {allow_undo: true}
journeys:
  - name: cart
    every: %s
    base_url: http://shop.test
    proxy: off
    steps:
      - {name: add, method: POST, url: /carts/mine, undone_by: empty}
      - {name: quote, url: /quote}
    cleanup:
      - {name: empty, method: DELETE, url: /carts/mine, proof: json.items == 0}
`, interval)
}

func wantOpen(t *testing.T, rig *apprig.Rig, kinds ...alerting.Kind) {
	t.Helper()
	var open []alerting.Kind
	for _, i := range rig.Evaluator.Snapshot().OpenIncidents() {
		open = append(open, i.Kind)
	}
	if fmt.Sprint(open) != fmt.Sprint(kinds) {
		t.Fatalf("the open incidents are %+v, want %s", rig.Evaluator.Snapshot().OpenIncidents(), kinds)
	}
}

func TestAnOutageThatLeavesADebtPagesAsAnOutageAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shop := carttest.New()
		rig := apprig.Start(t, cartEvery("10s"), shop)
		time.Sleep(time.Minute)
		shop.Set(carttest.Answer(503, ""), "add", "quote", "empty")
		time.Sleep(20 * time.Second)
		wantOpen(t, rig, alerting.Availability)
		time.Sleep(10 * time.Minute)
		wantOpen(t, rig, alerting.Availability)
		if detail := rig.Evaluator.Snapshot().OpenIncidents()[0].Detail; !strings.Contains(detail, "not undone yet") {
			t.Errorf("the outage does not mention the debt: %q", detail)
		}
		shop.Set(nil, "add", "quote", "empty")
		time.Sleep(2 * time.Minute)
		wantOpen(t, rig)
	})
}

func TestARareJourneyPagesAndResolvesWithTwoExtraRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shop := carttest.New()
		shop.Set(carttest.Answer(500, ""), "quote")
		rig := apprig.Start(t, cartEvery("1h"), shop)
		time.Sleep(2 * time.Minute)
		wantOpen(t, rig, alerting.Availability)
		if writes := strings.Count(shop.TakeLog(), "add"); writes != 3 {
			t.Errorf("%d writes, want 3", writes)
		}
		shop.Set(nil, "quote")
		time.Sleep(130 * time.Minute)
		wantOpen(t, rig)
	})
}

func TestARareJourneyDoesNotLeaveItsDebtForItsNextRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shop := carttest.New()
		shop.Set(carttest.Answer(500, ""), "empty")
		rig := apprig.Start(t, cartEvery("24h"), shop)
		time.Sleep(3 * time.Minute)
		wantOpen(t, rig, alerting.Safety)
		if got := shop.TakeLog(); got != "add quote empty empty empty" {
			t.Errorf("the shop got %q", got)
		}
		if !rig.Runner.Forgive("cart") {
			t.Error("there was no debt")
		}
		time.Sleep(2 * time.Second)
		wantOpen(t, rig)
	})
}

func TestADebtThatNoJourneyCanPayPagesAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shop := carttest.New()
		shop.Set(carttest.Answer(503, ""), "quote", "empty")
		rig := apprig.Start(t, cartEvery("10s"), shop)
		time.Sleep(time.Minute)
		rig.Configure("journeys: [{name: home, proxy: off, steps: [{url: 'http://shop.test/'}]}]")
		time.Sleep(2 * time.Second)
		wantOpen(t, rig, alerting.Safety)
	})
}
