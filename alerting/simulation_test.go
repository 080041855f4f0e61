package alerting_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/scheduler"
)

var (
	trials    = flag.Int("trials", 200, "trials for each row of the detection table")
	noiseDays = flag.Float64("noise-days", 0.1, "length of a trial of background noise")

	defaultRule = alerting.Rule{Tolerate: 0.01, Confirm: true}
	plainRule   = alerting.Rule{Consecutive: 3}
)

const (
	every       = 10 * time.Second
	passingRun  = 100 * time.Millisecond
	month       = 30 * 24 * time.Hour
	neverOpened = 1000 * time.Hour
)

// situation is a stretch of time in which runs fail at random.
type situation struct {
	rate       float64
	lasts      time.Duration
	failingRun time.Duration
	// every defaults to 10 s; after is how long to go on watching.
	every, after time.Duration
}

type trial struct {
	noticed, resolved time.Duration // from the start and from the end of the situation
	firstFailure      time.Duration
	incidents         int
	scheduled, extra  int
}

// simulate runs the real scheduler and engine in virtual time.
func simulate(t *testing.T, rule alerting.Rule, s situation, seed uint64) (result trial) {
	t.Helper()
	if s.every == 0 {
		s.every = every
	}
	synctest.Test(t, func(*testing.T) {
		random := rand.New(rand.NewPCG(seed, 1))
		from := time.Now().Add(3*s.every + time.Duration(random.Int64N(int64(s.every))))
		until := from.Add(s.lasts)
		engine := alerting.NewEngine(alerting.Options{
			Services:     []alerting.Service{{Name: "s", Journeys: []alerting.Journey{{Name: "j", Interval: s.every, Timeout: 6 * time.Second, Rule: rule}}}},
			Destinations: []alerting.Destination{{Name: "d"}},
		}, alerting.Memory{}, time.Now())
		result.firstFailure, result.noticed, result.resolved = neverOpened, neverOpened, neverOpened

		var mu sync.Mutex // only for the race detector: runs never overlap
		sched := scheduler.New(scheduler.Options{Seed: seed})
		sched.Set([]scheduler.Job{{Name: "j", Schedule: scheduler.Every(s.every), Jitter: s.every / 10, Run: func(_ context.Context, start scheduler.Start) {
			mu.Lock()
			defer mu.Unlock()
			r := checks.Result{Journey: "j", StartedAt: time.Now(), Outcome: checks.Pass, Duration: passingRun}
			if during := !r.StartedAt.Before(from) && r.StartedAt.Before(until); during && random.Float64() < s.rate {
				r.Outcome, r.Duration, r.Failure = checks.Fail, s.failingRun, &checks.Failure{Class: checks.ClassStatus}
				result.firstFailure = min(result.firstFailure, time.Since(from))
			}
			if start.Cause == scheduler.Scheduled {
				result.scheduled++
			} else {
				result.extra++
			}
			time.Sleep(r.Duration)
			_, urgent := engine.Observe(r, false, time.Now())
			for _, extra := range engine.ExtraRuns() {
				sched.RunExtra(extra.Journey, extra.Pause)
			}
			if !urgent {
				return
			}
			for _, n := range engine.Evaluate(time.Now()).Notifications {
				if result.resolved = time.Since(until); n.Event == alerting.Opened {
					result.incidents++
					result.noticed, result.resolved = min(result.noticed, time.Since(from)), neverOpened
				}
			}
		}}})
		ctx, cancel := context.WithDeadline(context.Background(), until.Add(s.after))
		defer cancel()
		sched.Run(ctx)
	})
	return result
}

type row []trial

func simulateRow(t *testing.T, rule alerting.Rule, s situation) (r row) {
	t.Helper()
	for seed := range *trials {
		r = append(r, simulate(t, rule, s, uint64(seed+1)))
	}
	return r
}

func (r row) quantile(q float64, of func(trial) time.Duration) time.Duration {
	values := make([]time.Duration, len(r))
	for i, t := range r {
		values[i] = of(t)
	}
	slices.Sort(values)
	return values[int(q*float64(len(values)-1))].Round(100 * time.Millisecond)
}

func (r row) mean(of func(trial) int) float64 {
	sum := 0
	for _, t := range r {
		sum += of(t)
	}
	return float64(sum) / float64(len(r))
}

func (r row) share(of func(trial) bool) float64 {
	return float64(len(slices.DeleteFunc(slices.Clone(r), func(t trial) bool { return !of(t) }))) / float64(len(r))
}

func (r row) extraShare() float64 {
	return r.mean(func(t trial) int { return t.extra }) / r.mean(func(t trial) int { return t.scheduled })
}

func noticed(t trial) time.Duration  { return t.noticed }
func resolved(t trial) time.Duration { return t.resolved }
func incidents(t trial) int          { return t.incidents }
func exactlyOne(t trial) bool        { return t.incidents == 1 }

// compare logs a situation's figures under both rules, and returns the default rule's trials.
func compare(t *testing.T, s situation, figures func(row) string) row {
	t.Helper()
	ours := simulateRow(t, defaultRule, s)
	t.Log("default:        ", figures(ours))
	if testing.Verbose() {
		t.Log("consecutive: 3: ", figures(simulateRow(t, plainRule, s)))
	}
	return ours
}

func TestDetectionWhenEveryRunFails(t *testing.T) {
	for _, lasts := range []time.Duration{35 * time.Second, 5 * time.Minute} {
		r := compare(t, situation{rate: 1, lasts: lasts, failingRun: 5 * time.Second, after: 2 * time.Minute}, func(r row) string {
			return fmt.Sprintf("for %s: noticed in %s (worst %s), resolved in %s (worst %s)", lasts,
				r.quantile(0.5, noticed), r.quantile(1, noticed), r.quantile(0.5, resolved), r.quantile(1, resolved))
		})
		if r.quantile(1, noticed) > 30*time.Second || r.quantile(1, resolved) > 30*time.Second || r.share(exactlyOne) < 1 {
			t.Error("want one incident within 30 s, resolved within 30 s")
		}
	}
}

func TestDetectionOfAPartialOutage(t *testing.T) {
	withinAMinute := func(t trial) bool { return t.noticed <= time.Minute }
	r := compare(t, situation{rate: 0.38, lasts: 23 * time.Minute, failingRun: 5 * time.Second, after: 10 * time.Minute}, func(r row) string {
		return fmt.Sprintf("noticed in %s, %.1f%% within 60 s; one incident in %.1f%%, %.2f on average; resolved in %s; %.0f%% extra runs",
			r.quantile(0.5, noticed), 100*r.share(withinAMinute), 100*r.share(exactlyOne), r.mean(incidents), r.quantile(0.5, resolved), 100*r.extraShare())
	})
	if r.quantile(0.5, noticed) > 45*time.Second || r.share(withinAMinute) < 0.75 || r.share(exactlyOne) < 0.97 {
		t.Error("want a median of 45 s or less, 75% within 60 s, and exactly one incident in 97%")
	}
}

func TestDetectionIgnoresBackgroundNoise(t *testing.T) {
	length := time.Duration(*noiseDays * float64(24*time.Hour))
	months := float64(*trials) * float64(length) / float64(month)
	perMonth := func(r row) float64 { return r.mean(incidents) * float64(month) / float64(length) }
	r := compare(t, situation{rate: 0.005, lasts: length, failingRun: 5 * time.Second}, func(r row) string {
		return fmt.Sprintf("%.3f false incidents a journey-month over %.0f journey-months; %.1f%% extra runs", perMonth(r), months, 100*r.extraShare())
	})
	if perMonth(r) > 0.2 || r.extraShare() > 0.05 {
		t.Error("want at most 0.2 false incidents a month, and at most 5% extra runs")
	}
}

func TestDetectionIgnoresABlip(t *testing.T) {
	r := compare(t, situation{rate: 1, lasts: 3 * time.Second, failingRun: time.Millisecond, after: time.Minute}, func(r row) string {
		return fmt.Sprintf("%.0f incidents in all", r.mean(incidents)*float64(len(r)))
	})
	if r.mean(incidents) > 0 {
		t.Error("want no incident")
	}
}

func TestHourlyJourneyIsConfirmedWithinAMinuteOfItsFirstFailure(t *testing.T) {
	for seed := range uint64(10) {
		r := simulate(t, defaultRule, situation{rate: 1, lasts: 3 * time.Hour, failingRun: 5 * time.Second, every: time.Hour, after: 2 * time.Hour}, seed+1)
		if confirmed := r.noticed - r.firstFailure; confirmed > time.Minute || r.resolved > 68*time.Minute {
			t.Errorf("confirmed after %s, resolved after %s", confirmed, r.resolved)
		}
	}
}

func TestLoadNeverPassesTwiceTheSchedule(t *testing.T) {
	const burst = 20
	for _, rate := range []float64{0.03, 0.1, 0.38, 1} {
		if r := simulate(t, defaultRule, situation{rate: rate, lasts: 6 * time.Hour, failingRun: time.Millisecond}, 1); r.extra > r.scheduled+burst {
			t.Errorf("at %v: %d scheduled and %d extra runs", rate, r.scheduled, r.extra)
		}
	}
}
