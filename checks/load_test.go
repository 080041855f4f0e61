package checks

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"testing"
	"time"

	"github.com/probe/probe/scheduler"
)

func readers(t *testing.T, count int, origin string) (journeys []*Journey) {
	t.Helper()
	for i := range count {
		journeys = append(journeys, compile(t, Spec{Name: fmt.Sprint(origin, i), Proxy: NoProxy, Steps: []Step{{URL: Text(origin)}}}))
	}
	return journeys
}

func alwaysAskForMore(schedule *scheduler.Scheduler, j *Journey, _ Result) {
	schedule.RunExtra(j.Name(), 0)
}

// worstExcess is the most by which extra runs outnumbered scheduled ones in any 10 s.
func worstExcess(results []Result) (worst, extras int) {
	for _, first := range results {
		excess := 0
		for _, r := range results {
			since := r.StartedAt.Sub(first.StartedAt)
			switch {
			case since < 0 || since > 10*time.Second:
			case r.Trigger == Scheduled:
				excess--
			default:
				excess++
			}
		}
		worst = max(worst, excess)
		if first.Trigger != Scheduled {
			extras++
		}
	}
	return worst, extras
}

func TestOriginGetsAtMostTwiceItsScheduleAndABurstOfTwenty(t *testing.T) {
	for _, count := range []int{1, 7, 100} {
		for _, rate := range []float64{0, 0.4, 1} {
			withVirtualShop(t, func(t *testing.T, shop *virtualShop) {
				random := rand.New(rand.NewPCG(1, 1))
				shop.set(func(string) answerLater {
					if random.Float64() < rate {
						return answerLater{status: 500, after: time.Millisecond}
					}
					return honoured
				})
				journeys := readers(t, count, "http://shop.test")
				shop.watch(shop.restart(journeys), journeys, time.Minute, alwaysAskForMore)
				for range 20 { // a crash loop
					shop.watch(shop.restart(journeys), journeys, time.Second, alwaysAskForMore)
				}
				if worst, extras := worstExcess(shop.results); worst > 20 || extras < 20 {
					t.Errorf("%d journeys, %v failing: %d extra runs, and %d more than scheduled ones in 10 s", count, rate, extras, worst)
				}
			})
		}
	}
}

func TestServerThatShedsLoadGetsFewerExtraRuns(t *testing.T) {
	extrasAt := func(status int) (extras int) {
		withVirtualShop(t, func(t *testing.T, shop *virtualShop) {
			shop.always(answerLater{status: status, after: time.Millisecond})
			journeys := readers(t, 50, "http://shop.test")
			shop.watch(shop.restart(journeys), journeys, time.Minute, confirmFailures)
			_, extras = worstExcess(shop.results)
		})
		return extras
	}
	broken := extrasAt(http.StatusInternalServerError)
	for _, status := range []int{http.StatusTooManyRequests, http.StatusServiceUnavailable} {
		if got := extrasAt(status); got < 2 || got > 20 || got*5 > broken {
			t.Errorf("%d extra runs at %d, and %d at 500", got, status, broken)
		}
	}
}

func TestFailureIsConfirmedWhileOthersUseUpTheBudget(t *testing.T) {
	withVirtualShop(t, func(t *testing.T, shop *virtualShop) {
		journeys := readers(t, 100, "http://shop.test")
		ledger := shop.restart(journeys)
		rare := compile(t, Spec{Name: "rare", Proxy: NoProxy, Steps: []Step{{URL: "http://shop.test", Status: []int{204}}}})
		elsewhere := readers(t, 1, "http://other.test")[0]
		watched := make(chan struct{})
		go func() {
			defer close(watched)
			shop.watch(ledger, journeys, time.Minute, alwaysAskForMore)
		}()
		time.Sleep(20 * time.Second)
		if wait := ledger.Admit(elsewhere, RunOptions{Trigger: Confirm}); wait > 0 {
			t.Errorf("a run at another origin must wait %s", wait)
		}
		_, _ = rare.Run(shop.ctx, RunOptions{Ledger: ledger, Trigger: Scheduled})
		failedAt := time.Now()
		for wait := time.Nanosecond; wait > 0; wait = ledger.Admit(rare, RunOptions{Trigger: Confirm}) {
			time.Sleep(wait)
		}
		if waited := time.Since(failedAt); waited > 3*time.Second {
			t.Errorf("the confirming run waited %s", waited)
		}
		<-watched
	})
}

func TestEarlyRunsAfterAChangeOfScheduleArePaidFor(t *testing.T) {
	withVirtualShop(t, func(t *testing.T, shop *virtualShop) {
		journeys := readers(t, 100, "http://shop.test")
		ledger := shop.restart(journeys)
		shop.watch(ledger, journeys, 20*time.Second, onlySchedule)
		ledger.Follow(journeys)
		admitted := 0
		for _, j := range journeys {
			if ledger.Admit(j, RunOptions{Trigger: Scheduled, OffSchedule: true}) == 0 {
				admitted++
			}
		}
		if admitted != mostCredit {
			t.Errorf("%d early runs at once", admitted)
		}
	})
}

func TestRunsThatWereHeldBackDoNotPileOntoTheNextOnes(t *testing.T) {
	const size = 60
	for outage := 20 * time.Second; outage < 30*time.Second; outage += 3 * time.Second {
		withVirtualShop(t, func(t *testing.T, shop *virtualShop) {
			mended := time.Now().Add(time.Minute + outage)
			shop.set(func(string) answerLater {
				if until := time.Until(mended); until > 0 && until < outage {
					return answerLater{status: 500, after: time.Millisecond}
				}
				return answerLater{status: 200, body: honoured.body, after: time.Millisecond}
			})
			journeys := matrix(t, "buy", size, ordersVerify())
			shop.watch(shop.restart(journeys), journeys, 3*time.Minute, alwaysAskForMore)
			const onSchedule = size * 11 / 10 // jitter can bring a tenth more into a window
			for i, first := range shop.results[:len(shop.results)-2*onSchedule-20] {
				if span := shop.results[i+2*onSchedule+20].StartedAt.Sub(first.StartedAt); span < 10*time.Second {
					t.Fatalf("%d runs within %s", 2*onSchedule+21, span)
				}
			}
		})
	}
}
