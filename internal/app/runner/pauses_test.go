package runner_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/internal/testkit/apprig"
	"github.com/probe/probe/internal/testkit/carttest"
)

func TestAPausedJourneyPaysItsDebtAndSendsNothingElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shop := carttest.New()
		rig := apprig.Start(t, cartEvery("10s"), shop)
		shop.Set(carttest.Answer(500, ""), "empty")
		time.Sleep(15 * time.Second)
		rig.Evaluator.SetPauses(map[string]time.Time{"cart": time.Now().Add(time.Hour)})
		shop.TakeLog()

		time.Sleep(time.Minute)
		if log := shop.TakeLog(); log == "" || strings.Trim(strings.ReplaceAll(log, "empty", ""), " ") != "" || shop.Items() != 1 {
			t.Fatalf("while its cleanup fails, the shop has %d items and got: %s", shop.Items(), log)
		}
		shop.Set(nil, "empty")
		time.Sleep(5 * time.Minute)
		if log := shop.TakeLog(); log != "empty" || shop.Items() != 0 {
			t.Errorf("once its cleanup works, the shop has %d items and got: %s", shop.Items(), log)
		}
		wantOpen(t, rig)
	})
}
