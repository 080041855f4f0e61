package checks

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/scheduler"
)

var (
	placesOrder   = answerLater{status: 201, body: `{"order":1}`, after: 2 * time.Second, writes: true}
	writesThen504 = answerLater{status: 504, after: 5 * time.Second, writes: true}
	hangs         = answerLater{status: 200, after: 12 * time.Second}
)

func TestMatrixInThePathPlacesOneOrder(t *testing.T) {
	withVirtualShop(t, func(t *testing.T, shop *virtualShop) {
		journeys := matrix(t, "buy", 40, nil)
		ledger := shop.restart(journeys)
		shop.always(placesOrder)
		shop.watch(ledger, journeys, time.Minute, onlySchedule)
		if shop.orderCount() != 1 || len(ledger.Quarantines()) != 1 {
			t.Errorf("%d orders, %d quarantines", shop.orderCount(), len(ledger.Quarantines()))
		}
	})
}

func TestRestartProvesAMatrixOneAtATimeAgain(t *testing.T) {
	withVirtualShop(t, func(t *testing.T, shop *virtualShop) {
		journeys := matrix(t, "buy", 40, nil)
		shop.watch(shop.restart(journeys), journeys, time.Minute, onlySchedule)
		shop.always(placesOrder)
		shop.watch(shop.restart(journeys), journeys, time.Minute, onlySchedule)
		if shop.orderCount() != 1 {
			t.Errorf("%d orders", shop.orderCount())
		}
	})
}

func TestDryRunsInFlightTogetherShareOneQuarantineThatNamesThem(t *testing.T) {
	withVirtualShop(t, func(t *testing.T, shop *virtualShop) {
		journeys := matrix(t, "buy", 3, nil)
		ledger := shop.restart(journeys)
		shop.watch(ledger, journeys, 20*time.Second, onlySchedule)
		shop.always(placesOrder)
		var running sync.WaitGroup
		for _, j := range journeys {
			running.Go(func() { _, _ = j.Run(shop.ctx, RunOptions{Ledger: ledger}) })
		}
		running.Wait()
		all := ledger.Quarantines()
		if len(all) != 1 || strings.Count(all[0].Reason, "may have written too") != 2 {
			t.Errorf("quarantines: %+v", all)
		}
	})
}

func TestQuarantineOfAMatrixOutlivesNewValuesAndARename(t *testing.T) {
	withVirtualShop(t, func(t *testing.T, shop *virtualShop) {
		first := matrix(t, "buy", 2, nil)
		ledger := shop.restart(first)
		shop.always(placesOrder)
		shop.watch(ledger, first, time.Minute, onlySchedule)
		for _, journeys := range [][]*Journey{
			matrix(t, "buy", 10, nil),
			matrix(t, "renamed", 10, nil)[5:],
			matrix(t, "renamed", 20, nil)[15:],
		} {
			ledger = NewLedger(LedgerOptions{Quarantines: ledger.Quarantines()})
			ledger.Follow(journeys)
			shop.watch(ledger, journeys, time.Minute, onlySchedule)
		}
		if shop.orderCount() != 1 {
			t.Errorf("%d orders", shop.orderCount())
		}
	})
}

func TestVerifyBoundsTheOrders(t *testing.T) {
	late := writesThen504
	late.landsAfter = landingTime
	quickAndLate := late
	quickAndLate.after = time.Millisecond
	lies := honoured
	lies.writes = true
	for name, c := range map[string]struct {
		answer answerLater
		most   int
	}{
		"writes, then times out":      {writesThen504, 1},
		"claims a dry run and writes": {lies, 1},
		"the write lands 30 s later":  {late, 4},
		"so, after a quick failure":   {quickAndLate, 4},
	} {
		for _, size := range []int{1, 40} {
			t.Run(fmt.Sprint(name, " for ", size), func(t *testing.T) {
				withVirtualShop(t, func(t *testing.T, shop *virtualShop) {
					journeys := matrix(t, "buy", size, ordersVerify())
					ledger := shop.restart(journeys)
					shop.watch(ledger, journeys, time.Minute, onlySchedule)
					shop.always(c.answer)
					shop.watch(ledger, journeys, 5*time.Minute, confirmFailures)
					if got := shop.orderCount(); got < 1 || got > c.most || len(ledger.Quarantines()) != 1 {
						t.Errorf("%d orders, want at most %d; quarantines: %+v", got, c.most, ledger.Quarantines())
					}
				})
			})
		}
	}
}

func TestMatrixWhoseVerifiesEachSeeOnlyTheirOwnWritePlacesOneOrder(t *testing.T) {
	lies := honoured
	lies.writes = true
	for _, answer := range []answerLater{writesThen504, lies} {
		withVirtualShop(t, func(t *testing.T, shop *virtualShop) {
			var journeys []*Journey
			for i := range 20 {
				step := checkout("/checkout")
				step.DryRun.Group, step.DryRun.Verify = "buy", &Step{URL: "/orders", Expect: []Text{"json.count == 0"}}
				base := Text(fmt.Sprint("http://shop.test/accounts/", i))
				journeys = append(journeys, compile(t, Spec{Name: fmt.Sprint(i), BaseURL: base, Proxy: NoProxy, Steps: []Step{step}}))
			}
			shop.always(answer)
			shop.watch(shop.restart(journeys), journeys, time.Minute, onlySchedule)
			if shop.orderCount() != 1 {
				t.Errorf("%d orders at status %d", shop.orderCount(), answer.status)
			}
		})
	}
}

func TestCrashesWithADryRunInFlightKeepToTheBoundOfVerify(t *testing.T) {
	withVirtualShop(t, func(t *testing.T, shop *virtualShop) {
		journeys := matrix(t, "buy", 20, ordersVerify())
		late := placesOrder
		late.landsAfter = 25 * time.Second
		var atCrash map[string]DryRunRecord
		shop.set(func(string) answerLater {
			atCrash = maps.Clone(shop.records)
			return late
		})
		for _, j := range journeys {
			_, _ = j.Run(shop.ctx, RunOptions{Ledger: shop.restart(journeys), Trigger: Scheduled})
			shop.records = maps.Clone(atCrash) // all that came after the request is lost, the quarantine too
		}
		if shop.orderCount() != 4 {
			t.Errorf("%d orders", shop.orderCount())
		}
	})
}

func TestJourneysThatStayBrokenLeaveRoomForTheRestOfTheirMatrix(t *testing.T) {
	withVirtualShop(t, func(t *testing.T, shop *virtualShop) {
		journeys := matrix(t, "buy", 6, ordersVerify())
		shop.set(func(path string) answerLater {
			if path < "/products/3" {
				return answerLater{status: 404}
			}
			return honoured
		})
		ledger := shop.restart(journeys)
		shop.watch(ledger, journeys, 5*time.Minute, onlySchedule)
		shop.results = nil
		shop.watch(ledger, journeys, 5*time.Minute, onlySchedule)
		passes := slices.DeleteFunc(shop.results, func(r Result) bool { return r.Outcome != Pass })
		if len(passes) < 3*29 {
			t.Errorf("the healthy journeys ran %d times of 90", len(passes))
		}
	})
}

func TestDryRunThatHangsPagesAsSoonWithOthersAndAfterARestart(t *testing.T) {
	const alone = 3*10*time.Second + 2*time.Second + 10*time.Second // three timeouts, two pauses and one interval
	for name, verify := range map[string]*Step{"without verify": nil, "with verify": ordersVerify()} {
		t.Run(name, func(t *testing.T) {
			withVirtualShop(t, func(t *testing.T, shop *virtualShop) {
				journeys := matrix(t, "buy", 20, verify)
				shop.watch(shop.restart(journeys), journeys, time.Minute, onlySchedule)
				shop.always(hangs)
				since := time.Now()
				shop.watch(shop.restart(journeys), journeys, 2*time.Minute, confirmFailures)
				if took := shop.thirdFailure(since, "buy"); took > alone {
					t.Errorf("the third failure came after %s", took)
				}
				for _, j := range journeys {
					if took := shop.thirdFailure(since, j.Name()); verify == nil && took > alone+j.compiled.Timeout {
						t.Errorf("%s had its third failure after %s", j.Name(), took)
					}
				}
			})
		})
	}
}

func TestLeadOfAMatrixSpreadsItsThreeFailuresOverMoreThanABlip(t *testing.T) {
	withVirtualShop(t, func(t *testing.T, shop *virtualShop) {
		journeys := matrix(t, "buy", 6, ordersVerify())
		ledger := shop.restart(journeys)
		shop.watch(ledger, journeys, time.Minute, onlySchedule)
		shop.always(answerLater{status: 500})
		shop.watch(ledger, journeys, 20*time.Second, confirmFailures)
		failed := slices.DeleteFunc(shop.results, func(r Result) bool { return r.Outcome != Fail })
		first, third := failed[0], failed[2]
		if span := third.StartedAt.Sub(first.StartedAt); third.Journey != first.Journey || span != 3*time.Second {
			t.Errorf("%s failed first, and %s third after %s", first.Journey, third.Journey, span)
		}
	})
}

func TestMatrixThatWasNeverProvenAndHangsStillPages(t *testing.T) {
	withVirtualShop(t, func(t *testing.T, shop *virtualShop) {
		journeys := matrix(t, "buy", 20, nil)
		shop.always(hangs)
		since := time.Now()
		shop.watch(shop.restart(journeys), journeys, 2*time.Minute, onlySchedule)
		if took := shop.thirdFailure(since, "buy"); took > time.Minute {
			t.Errorf("the third failure came after %s", took)
		}
	})
}

func TestDryRunThatWasNeverProvenBacksOffOnceItHasPaged(t *testing.T) {
	withVirtualShop(t, func(t *testing.T, shop *virtualShop) {
		journeys := matrix(t, "buy", 1, nil)
		shop.always(writesThen504)
		for range 12 {
			ledger := shop.restart(journeys)
			shop.watch(ledger, journeys, 5*time.Minute, func(_ *scheduler.Scheduler, j *Journey, _ Result) {
				if shop.orderCount() >= 3 {
					ledger.BackOff(j)
				}
			})
		}
		if got := shop.orderCount(); got < 8 || got > 12 {
			t.Errorf("%d orders in an hour, where the schedule has 360 runs", got)
		}

		shop.always(honoured)
		ledger := shop.restart(journeys)
		if ledger.Admit(journeys[0], RunOptions{Trigger: Scheduled}) == 0 {
			t.Error("a restart ended the back-off")
		}
		shop.watch(ledger, journeys, longestBackOff, onlySchedule)
		shop.results = nil
		shop.watch(ledger, journeys, time.Minute, onlySchedule)
		if len(shop.results) < 5 {
			t.Errorf("%d runs in the minute after it was proven", len(shop.results))
		}
	})
}

func TestDryRunThatCouldNotConnectIsNotUnconfirmed(t *testing.T) {
	s := serve(t, hangUp)
	s.Close()
	r := runSteps(t, checkout(s.url("/")))
	wantFailure(t, r, ClassConnect, "cannot connect")
	if r.Failure.Unconfirmed {
		t.Error("a dry run that never left is called unconfirmed")
	}
}

func TestFifthUnconfirmedDryRunIsHeld(t *testing.T) {
	withVirtualShop(t, func(t *testing.T, shop *virtualShop) {
		j := matrix(t, "buy", 1, ordersVerify())[0]
		shop.always(answerLater{status: 504})
		for i := range 5 {
			if _, err := j.Run(shop.ctx, RunOptions{}); errors.Is(err, ErrHeld) != (i == 4) {
				t.Errorf("run %d: %v", i+1, err)
			}
		}
	})
}

func TestRenamedMatrixKeepsToTheBoundOfVerify(t *testing.T) {
	for _, restarts := range []bool{false, true} {
		withVirtualShop(t, func(t *testing.T, shop *virtualShop) {
			before := matrix(t, "buy", 8, ordersVerify())
			ledger := shop.restart(before)
			shop.always(answerLater{status: 504, writes: true, landsAfter: 25 * time.Second})
			runEach := func(journeys []*Journey) {
				for _, j := range journeys {
					_, _ = j.Run(shop.ctx, RunOptions{Ledger: ledger, Trigger: Manual})
				}
			}
			runEach(before)

			after := matrix(t, "renamed", 8, ordersVerify())
			if restarts {
				ledger = shop.restart(after)
			}
			ledger.Follow(after)
			runEach(after)
			if shop.orderCount() != 4 {
				t.Errorf("%d orders, with restarts %v", shop.orderCount(), restarts)
			}
		})
	}
}

func TestRenamedMatrixWaitsForItsDryRunInFlight(t *testing.T) {
	withVirtualShop(t, func(t *testing.T, shop *virtualShop) {
		before := matrix(t, "buy", 2, nil)
		ledger := shop.restart(before)
		shop.always(placesOrder)
		var running sync.WaitGroup
		running.Go(func() { _, _ = before[0].Run(shop.ctx, RunOptions{Ledger: ledger}) })
		synctest.Wait()

		after := matrix(t, "renamed", 2, nil)
		ledger.Follow(after)
		_, _ = after[1].Run(shop.ctx, RunOptions{Ledger: ledger})
		running.Wait()
		if shop.orderCount() != 1 {
			t.Errorf("%d orders", shop.orderCount())
		}
	})
}
