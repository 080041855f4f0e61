package checks

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/probe/probe/checks/internal/answer"
)

// accounts has a journey for each account. Its verify sees only that account's orders.
func accounts(t *testing.T, count int, before ...Step) (journeys []*Journey, ledger *Ledger) {
	t.Helper()
	for i := range count {
		step := checkout("/checkout")
		step.DryRun.Group = "buy"
		step.DryRun.Verify = &Step{URL: "/orders", Expect: []Text{"json.count == 0"}}
		if len(before) > 0 {
			step.DryRun.Verify.Headers = []Field{{"X-Cart", "{{ json.id }}"}}
		}
		base := Text(fmt.Sprint("http://shop.test/", i))
		spec := Spec{Name: fmt.Sprint(i), BaseURL: base, Proxy: NoProxy, Steps: append(slices.Clone(before), step)}
		journeys = append(journeys, compile(t, spec))
	}
	ledger = NewLedger(LedgerOptions{})
	ledger.Follow(journeys)
	return journeys, ledger
}

func TestVerifyAfterKeepsTheVarsOfItsRun(t *testing.T) {
	s := shopWith(t, reply(200, `{"orders":[]}`), reply(200, `{"dry_run":true}`))
	ref := []Field{{"ref", "{{ vars.ref }}"}}
	steps := []Step{verified(s, Step{Query: ref}), {URL: s.url("/done"), Query: ref}}
	j := compile(t, Spec{Vars: []Field{{"ref", `"{{ uuid() }}"`}}, Steps: steps})
	wantPass(t, mustRun(t, j, RunOptions{VerifyAfter: true}))

	first := s.uris()[0]
	want := []string{first, "/checkout", first, strings.Replace(first, "/orders", "/done", 1)}
	if !slices.Equal(s.uris(), want) {
		t.Errorf("the shop saw %q", s.uris())
	}
}

func TestVerifyThatAsksAboutItsOwnRunPlacesOneOrder(t *testing.T) {
	lies := honoured
	lies.writes = true
	for _, answer := range []answerLater{writesThen504, lies} {
		withVirtualShop(t, func(t *testing.T, shop *virtualShop) {
			step := checkout("http://shop.test/carts/{{ vars.cart }}/checkout")
			step.DryRun.Verify = &Step{URL: "http://shop.test/carts/{{ vars.cart }}/orders", Expect: []Text{"json.count == 0"}}
			journeys := []*Journey{compile(t, Spec{Vars: []Field{{"cart", `"{{ uuid() }}"`}}, Proxy: NoProxy, Steps: []Step{step}})}
			shop.always(answer)
			shop.watch(shop.restart(journeys), journeys, time.Minute, onlySchedule)
			if shop.orderCount() != 1 {
				t.Errorf("%d orders at status %d", shop.orderCount(), answer.status)
			}
		})
	}
}

func TestVerifyAfterCanReadALargeEarlierAnswer(t *testing.T) {
	onSmallMachine(t, func(m *smallMachine, mux *http.ServeMux) {
		mux.Handle("/0/cart", reply(200, `{"id":"c1","filler":"`+strings.Repeat("x", 2*answer.SmallBody)+`"}`))
		mux.Handle("/0/orders", reply(200, `{"count":0}`))
		mux.Handle("/0/checkout", reply(200, `{"dry_run":true}`))
		journeys, ledger := accounts(m.t, 2, Step{URL: "/cart", Expect: []Text{`json.id != ""`}})
		result, err := journeys[0].Run(m.ctx, RunOptions{Ledger: ledger})
		if err != nil {
			m.t.Fatal(err)
		}
		wantPass(m.t, result)
	})
}

func TestDryRunThatNoVerifyCouldLookForCountsAsUnconfirmed(t *testing.T) {
	onSmallMachine(t, func(m *smallMachine, mux *http.ServeMux) {
		var orders sync.Map
		var count atomic.Int32
		mux.HandleFunc("/{account}/checkout", func(w http.ResponseWriter, r *http.Request) {
			orders.Store(r.PathValue("account"), true)
			count.Add(1)
			reply(200, `{"dry_run":true}`)(w, r)
		})
		mux.HandleFunc("/{account}/orders", func(w http.ResponseWriter, r *http.Request) {
			if _, written := orders.Load(r.PathValue("account")); written {
				w.WriteHeader(http.StatusInternalServerError)
				return
			}
			reply(200, `{"count":0}`)(w, r)
		})
		journeys, ledger := accounts(m.t, 20)
		for _, j := range journeys {
			_, _ = j.Run(m.ctx, RunOptions{Ledger: ledger})
		}
		if count.Load() != mostUnconfirmed {
			m.t.Errorf("%d orders at once", count.Load())
		}
	})
}

func TestVerifyAfterAFailureNeitherLengthensNorExcusesIt(t *testing.T) {
	for name, secondLook := range map[string]func(*smallMachine) http.HandlerFunc{
		"it hangs":        func(*smallMachine) http.HandlerFunc { return neverAnswer },
		"probe is paused": func(m *smallMachine) http.HandlerFunc { return m.pausing(time.Minute, neverAnswer) },
	} {
		t.Run(name, func(t *testing.T) {
			onSmallMachine(t, func(m *smallMachine, mux *http.ServeMux) {
				var looks atomic.Int32
				mux.HandleFunc("/0/checkout", func(http.ResponseWriter, *http.Request) { time.Sleep(time.Minute) })
				mux.HandleFunc("/0/orders", func(w http.ResponseWriter, r *http.Request) {
					if looks.Add(1) == 2 {
						secondLook(m)(w, r)
						return
					}
					reply(200, `{"count":0}`)(w, r)
				})
				journeys, ledger := accounts(m.t, 2)
				result, err := journeys[0].Run(m.ctx, RunOptions{Ledger: ledger})
				if err != nil {
					m.t.Fatalf("the run was dropped: %v", err)
				}
				wantFailure(m.t, result, ClassTimeout, "no answer")
				if result.Duration != journeys[0].compiled.Timeout {
					m.t.Errorf("it took %s", result.Duration)
				}
			})
		})
	}
}

func TestRunThatNoOtherWillFollowWaitsOutALongQueue(t *testing.T) {
	withVirtualShop(t, func(t *testing.T, shop *virtualShop) {
		slowly := honoured
		slowly.after = 9 * time.Second
		shop.always(slowly)
		journeys := matrix(t, "buy", 20, ordersVerify())
		ledger := shop.restart(journeys)
		var running sync.WaitGroup
		for _, j := range journeys {
			running.Go(func() {
				if _, err := j.Run(shop.ctx, RunOptions{Ledger: ledger, VerifyAfter: true}); errors.Is(err, ErrHeld) {
					t.Errorf("%s: %v", j.Name(), err)
				}
			})
		}
		running.Wait()
	})
}

func TestRareJourneyFindsItsOwnWriteAtOnce(t *testing.T) {
	withVirtualShop(t, func(t *testing.T, shop *virtualShop) {
		journeys := matrix(t, "buy", 1, ordersVerify())
		options := RunOptions{Ledger: shop.restart(journeys), Trigger: Scheduled}
		_, _ = journeys[0].Run(shop.ctx, options)
		time.Sleep(time.Hour)
		lies := honoured
		lies.writes = true
		shop.always(lies)
		result, err := journeys[0].Run(shop.ctx, options)
		if err != nil {
			t.Fatal(err)
		}
		wantFailure(t, result, ClassProof, "verify found a write")
	})
}

func TestQuarantineByVerifySaysWhoSentWhatAndWhen(t *testing.T) {
	late := writesThen504
	late.landsAfter = 5 * time.Second
	lies := honoured
	lies.writes, lies.landsAfter = true, 5*time.Second
	for want, answer := range map[string]answerLater{
		"may have written, or may still: buy0 at 2000-01-01T00:00:00Z": late,
		"the latest dry run was sent by buy0 at 2000-01-01T00:00:00Z":  lies,
	} {
		withVirtualShop(t, func(t *testing.T, shop *virtualShop) {
			journeys := matrix(t, "buy", 2, ordersVerify())
			shop.always(answer)
			_, _ = journeys[0].Run(shop.ctx, RunOptions{Ledger: shop.restart(journeys)})
			time.Sleep(10 * time.Second)
			ledger := shop.restart(journeys)
			_, _ = journeys[1].Run(shop.ctx, RunOptions{Ledger: ledger})
			if all := ledger.Quarantines(); len(all) != 1 || !strings.HasSuffix(all[0].Reason, want) {
				t.Errorf("want %q in %+v", want, all)
			}
		})
	}
}

func TestVerifyThatIsFalseBeforeAnyDryRunDoesNotBlameOne(t *testing.T) {
	withVirtualShop(t, func(t *testing.T, shop *virtualShop) {
		shop.orders = []order{{path: "/by-a-customer"}}
		journeys := matrix(t, "buy", 1, ordersVerify())
		for range 2 {
			result, _ := journeys[0].Run(shop.ctx, RunOptions{Ledger: shop.restart(journeys)})
			wantFailure(t, result, ClassProof, "no record of sending")
		}
	})
}

func TestRunsThatNoOtherWillFollowStopAtTheFirstUnconfirmedDryRun(t *testing.T) {
	withVirtualShop(t, func(t *testing.T, shop *virtualShop) {
		late := writesThen504
		late.landsAfter = 28 * time.Second
		shop.always(late)
		journeys := matrix(t, "buy", 5, ordersVerify())
		ledger := shop.restart(journeys)
		for _, j := range journeys {
			_, _ = j.Run(shop.ctx, RunOptions{Ledger: ledger, VerifyAfter: true})
		}
		if shop.orderCount() != 1 {
			t.Errorf("%d orders", shop.orderCount())
		}
	})
}
