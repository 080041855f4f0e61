package alerting_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/scheduler"
)

const busyJourneys = 20

// simulateBusyOrigin runs services that share an origin, and returns when each page came, counted from the start of
// failing. Its load budget is harsher than the real one: once five journeys have failed, it pays for no run after a pass.
func simulateBusyOrigin(t *testing.T, rule alerting.Rule, lasts time.Duration, rateAt func(time.Duration) float64, seed uint64) (
	pages []time.Duration,
) {
	synctest.Test(t, func(*testing.T) {
		random := rand.New(rand.NewPCG(seed, 1))
		from := time.Now().Add(2*every + time.Duration(random.Int64N(int64(every))))
		options := alerting.Options{Destinations: []alerting.Destination{{Name: "d"}}}
		for i := range busyJourneys {
			j := alerting.Journey{Name: fmt.Sprint(i), Interval: every, Timeout: 6 * time.Second, Rule: rule, Origin: "https://shop:443"}
			options.Services = append(options.Services, alerting.Service{Name: j.Name, Journeys: []alerting.Journey{j}})
		}
		engine := alerting.NewEngine(options, alerting.Memory{}, time.Now())
		sched := scheduler.New(scheduler.Options{Seed: seed})

		var mu sync.Mutex
		failed := map[string]bool{}
		run := func(journey string, start scheduler.Start) {
			mu.Lock()
			defer mu.Unlock()
			now := time.Now()
			r := checks.Result{Journey: journey, StartedAt: now, Trigger: checks.Confirm, Outcome: checks.Pass}
			if start.Cause == scheduler.Scheduled {
				r.Trigger = checks.Scheduled
			}
			if !now.Before(from) && random.Float64() < rateAt(now.Sub(from)) {
				r.Outcome = checks.Fail
				failed[journey] = true
			}
			_, urgent := engine.Observe(r, false, now)
			for _, extra := range engine.ExtraRuns() {
				if r.Outcome == checks.Fail || len(failed) < 5 {
					sched.RunExtra(extra.Journey, extra.Pause)
				}
			}
			if !urgent {
				return
			}
			for _, n := range engine.Evaluate(now).Notifications {
				if n.Event == alerting.Opened {
					pages = append(pages, now.Sub(from))
				}
			}
		}
		var jobs []scheduler.Job
		for _, s := range options.Services {
			jobs = append(jobs, scheduler.Job{
				Name: s.Name, Schedule: scheduler.Every(every), Jitter: every / 10,
				Run: func(_ context.Context, start scheduler.Start) { run(s.Name, start) },
			})
		}
		sched.Set(jobs)
		ctx, cancel := context.WithDeadline(context.Background(), from.Add(lasts))
		defer cancel()
		sched.Run(ctx)
	})
	return pages
}

// A rolling deploy looks like this: each pod that is replaced fails for a moment.
func TestDetectionIgnoresRepeatedBlipsAtABusyOrigin(t *testing.T) {
	const blip, blips = 3 * time.Second, 3
	seeds := *trials / 4 // each trial has many journeys
	for _, period := range []time.Duration{30 * time.Second, 50 * time.Second} {
		rateAt := func(at time.Duration) float64 {
			if at%period < blip {
				return 1
			}
			return 0
		}
		pagesUnder := func(rule alerting.Rule) (pages int) {
			for seed := range uint64(seeds) {
				pages += len(simulateBusyOrigin(t, rule, blips*period, rateAt, seed+1))
			}
			return pages
		}
		pages := pagesUnder(defaultRule)
		t.Logf("default:         %d blips, %s apart: %d incidents in %d trials", blips, period, pages, seeds)
		if testing.Verbose() {
			t.Logf("consecutive: 3:  %d incidents in all", pagesUnder(plainRule))
		}
		if 100*pages > seeds {
			t.Error("want at most one incident in 100 trials")
		}
	}
}

func TestDetectionOfAPartialOutageAtABusyOrigin(t *testing.T) {
	for rate, limit := range map[float64]time.Duration{0.38: 2 * time.Minute, 0.1: 12 * time.Minute} {
		var r row
		for seed := range uint64(*trials / 10) {
			pages := simulateBusyOrigin(t, defaultRule, limit, func(time.Duration) float64 { return rate }, seed+1)
			for i := range busyJourneys {
				paged := trial{noticed: neverOpened}
				if i < len(pages) {
					paged.noticed = pages[i]
				}
				r = append(r, paged)
			}
		}
		median := r.quantile(0.5, noticed)
		t.Logf("default:         %.0f%% fail: a service's incident opens in %s", 100*rate, median)
		if median > limit {
			t.Errorf("at %v, want a median of %s or less", rate, limit)
		}
	}
}
