package alerting_test

import (
	"cmp"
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

	defaultRule = alerting.Rule{Tolerate: 0.01, Confirm: true, MergeRecurrences: true}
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
	// With gap, the outage lasts only for episode, and comes back after each gap.
	episode time.Duration
	gap     func(*rand.Rand) time.Duration
	// long situations go through drive instead of the scheduler.
	long bool
}

type trial struct {
	noticed, resolved time.Duration // from the start and from the end of the situation
	firstFailure      time.Duration
	// incidents counts pages, so an incident that opens again counts again.
	incidents        int
	scheduled, extra int
}

// watcher plays a situation to an engine, and keeps the score.
type watcher struct {
	trial
	situation
	engine      *alerting.Engine
	random      *rand.Rand
	from, until time.Time
	episodeFrom time.Time
	recurs      bool // so time alone can resolve the incident
}

func newWatcher(rule alerting.Rule, s situation, random *rand.Rand, now time.Time) *watcher {
	s.every = cmp.Or(s.every, every)
	journey := alerting.Journey{Name: "j", Interval: s.every, Timeout: 6 * time.Second, Rule: rule}
	options := alerting.Options{
		Services:     []alerting.Service{{Name: "s", Journeys: []alerting.Journey{journey}}},
		Destinations: []alerting.Destination{{Name: "d", Events: []alerting.Event{alerting.Escalated}}},
	}
	from := now.Add(3*s.every + time.Duration(random.Int64N(int64(s.every))))
	return &watcher{
		trial:     trial{firstFailure: neverOpened, noticed: neverOpened, resolved: neverOpened},
		situation: s, engine: alerting.NewEngine(options, alerting.Memory{}, now), random: random,
		from: from, until: from.Add(s.lasts), episodeFrom: from,
	}
}

func (w *watcher) inOutage(at time.Time) bool {
	for w.gap != nil && !at.Before(w.episodeFrom.Add(w.episode)) {
		w.episodeFrom = w.episodeFrom.Add(w.episode + w.gap(w.random))
	}
	return !at.Before(w.episodeFrom) && at.Before(w.until)
}

func (w *watcher) run(at time.Time, trigger checks.Trigger) checks.Result {
	r := checks.Result{Journey: "j", StartedAt: at, Trigger: trigger, Outcome: checks.Pass, Duration: passingRun}
	if w.inOutage(at) && w.random.Float64() < w.rate {
		r.Outcome = checks.Fail
		r.Duration = w.failingRun
		r.Failure = &checks.Failure{Class: checks.ClassStatus}
		w.firstFailure = min(w.firstFailure, at.Sub(w.from))
	}
	if trigger == checks.Scheduled {
		w.scheduled++
	} else {
		w.extra++
	}
	return r
}

func (w *watcher) observe(r checks.Result, now time.Time) []alerting.ExtraRun {
	_, urgent := w.engine.Observe(r, false, now)
	extraRuns := w.engine.ExtraRuns()
	if !urgent && !w.recurs {
		return extraRuns
	}
	for _, n := range w.engine.Evaluate(now).Notifications {
		w.recurs = n.Event != alerting.Resolved && n.Incident.Recurrences > 0
		if n.Event != alerting.Resolved {
			w.incidents++
			w.noticed = min(w.noticed, now.Sub(w.from))
			w.resolved = neverOpened
		} else {
			w.resolved = now.Sub(w.until)
		}
	}
	return extraRuns
}

// simulate runs the real scheduler and engine in virtual time.
func simulate(t *testing.T, rule alerting.Rule, s situation, seed uint64) (result trial) {
	t.Helper()
	if s.long {
		return drive(rule, s, seed)
	}
	synctest.Test(t, func(*testing.T) {
		w := newWatcher(rule, s, rand.New(rand.NewPCG(seed, 1)), time.Now())
		var mu sync.Mutex // only for the race detector: runs never overlap
		sched := scheduler.New(scheduler.Options{Seed: seed})
		run := func(_ context.Context, start scheduler.Start) {
			mu.Lock()
			defer mu.Unlock()
			trigger := checks.Confirm
			if start.Cause == scheduler.Scheduled {
				trigger = checks.Scheduled
			}
			r := w.run(time.Now(), trigger)
			time.Sleep(r.Duration)
			for _, extra := range w.observe(r, time.Now()) {
				sched.RunExtra(extra.Journey, extra.Pause)
			}
		}
		sched.Set([]scheduler.Job{{Name: "j", Schedule: scheduler.Every(w.every), Jitter: w.every / 10, Run: run}})
		ctx, cancel := context.WithDeadline(context.Background(), w.until.Add(s.after))
		defer cancel()
		sched.Run(ctx)
		result = w.trial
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

// pages lists each trial's pages, the fewest first.
func (r row) pages() []int {
	pages := make([]int, len(r))
	for i, t := range r {
		pages[i] = t.incidents
	}
	slices.Sort(pages)
	return pages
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
	s := situation{rate: 0.38, lasts: 23 * time.Minute, failingRun: 5 * time.Second, after: 10 * time.Minute}
	r := compare(t, s, func(r row) string {
		return fmt.Sprintf("noticed in %s, %.1f%% within 60 s; one incident in %.1f%%, %.2f on average; resolved in %s; %.0f%% extra runs",
			r.quantile(0.5, noticed), 100*r.share(withinAMinute), 100*r.share(exactlyOne), r.mean(incidents),
			r.quantile(0.5, resolved), 100*r.extraShare())
	})
	if r.quantile(0.5, noticed) > 45*time.Second || r.share(withinAMinute) < 0.75 || r.share(exactlyOne) < 0.97 {
		t.Error("want a median of 45 s or less, 75% within 60 s, and exactly one incident in 97%")
	}
}

func TestDetectionIgnoresBackgroundNoise(t *testing.T) {
	length := time.Duration(*noiseDays * float64(24*time.Hour))
	months := float64(*trials) * float64(length) / float64(month)
	perMonth := func(r row) float64 { return r.mean(incidents) * float64(month) / float64(length) }
	r := compare(t, situation{rate: 0.005, lasts: length, failingRun: 5 * time.Second, long: true}, func(r row) string {
		return fmt.Sprintf("%.3f false incidents a journey-month over %.0f journey-months; %.1f%% extra runs",
			perMonth(r), months, 100*r.extraShare())
	})
	if perMonth(r) > 0.2 || r.extraShare() > 0.05 {
		t.Error("want at most 0.2 false incidents a month, and at most 5% extra runs")
	}
}

// The figures of drive mean something only while it runs a journey as the scheduler does.
func TestDriverAddsAsManyExtraRunsAsTheScheduler(t *testing.T) {
	for _, rate := range []float64{0.005, 0.1} {
		var scheduled, driven row
		for seed := range uint64(10) {
			s := situation{rate: rate, lasts: 3 * time.Hour, failingRun: 5 * time.Second}
			scheduled = append(scheduled, simulate(t, defaultRule, s, seed+1))
			driven = append(driven, drive(defaultRule, s, seed+1))
		}
		if ratio := driven.extraShare() / scheduled.extraShare(); ratio < 0.75 || ratio > 1.33 {
			t.Errorf("at %v: %.3f extra runs, against the scheduler's %.3f", rate, driven.extraShare(), scheduled.extraShare())
		}
	}
}

func TestDetectionOfALowFailureRate(t *testing.T) {
	withinTwoHours := func(t trial) bool { return t.noticed <= 2*time.Hour }
	for _, rate := range []float64{0.1, 0.05} {
		s := situation{rate: rate, lasts: 2 * time.Hour, failingRun: 5 * time.Second, after: 40 * time.Minute}
		r := compare(t, s, func(r row) string {
			return fmt.Sprintf("%.0f%% fail: noticed in %s, %.1f%% within 2 h; one incident in %.1f%%; resolved in %s", 100*rate,
				r.quantile(0.5, noticed), 100*r.share(withinTwoHours), 100*r.share(exactlyOne), r.quantile(0.5, resolved))
		})
		if r.quantile(0.5, noticed) > 30*time.Minute || r.share(withinTwoHours) < 0.95 || r.share(exactlyOne) < 0.95 {
			t.Errorf("at %v, want a median of 30 min or less, 95%% within 2 h, and exactly one incident in 95%%", rate)
		}
	}
}

// This always takes 2,000 trials, because the median of 200 strays by a tenth. They are quick, since each stops at the limit.
func TestMedianTimeToNoticeOneFailureInTenIsSixMinutesAtMost(t *testing.T) {
	const limit = 6 * time.Minute
	var r row
	for seed := range uint64(2000) {
		r = append(r, simulate(t, defaultRule, situation{rate: 0.1, lasts: limit, failingRun: 5 * time.Second}, seed+1))
	}
	if median := r.quantile(0.5, noticed); median > limit {
		t.Errorf("the median is over %s", limit)
	}
}

func TestDetectionOfARecurringOutage(t *testing.T) {
	const episode = 90 * time.Second
	fixed := func(period time.Duration) func(*rand.Rand) time.Duration {
		return func(*rand.Rand) time.Duration { return period - episode }
	}
	random := func(r *rand.Rand) time.Duration {
		return 2*time.Minute + time.Duration(r.Int64N(int64(18*time.Minute)))
	}
	for _, c := range []struct {
		name         string
		gap          func(*rand.Rand) time.Duration
		median, most int
	}{
		{"in every 5 min", fixed(5 * time.Minute), 2, 2},
		{"in every 15 min", fixed(15 * time.Minute), 2, 2},
		{"at gaps of 2 to 20 min", random, 3, 4},
	} {
		s := situation{rate: 1, lasts: 2 * time.Hour, failingRun: 5 * time.Second, after: 35 * time.Minute}
		s.episode = episode
		s.gap = c.gap
		r := compare(t, s, func(r row) string {
			pages := r.pages()
			return fmt.Sprintf("90 s %s: a median of %d pages, %d at most", c.name, pages[len(pages)/2], slices.Max(pages))
		})
		if pages := r.pages(); pages[len(pages)/2] > c.median || slices.Max(pages) > c.most || r.quantile(1, resolved) > s.after {
			t.Errorf("%s: want a median of %d pages, %d at most, and a resolution", c.name, c.median, c.most)
		}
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
		s := situation{rate: 1, lasts: 3 * time.Hour, failingRun: 5 * time.Second, every: time.Hour, after: 2 * time.Hour}
		r := simulate(t, defaultRule, s, seed+1)
		if confirmed := r.noticed - r.firstFailure; confirmed > time.Minute || r.resolved > 68*time.Minute {
			t.Errorf("confirmed after %s, resolved after %s", confirmed, r.resolved)
		}
	}
}

func TestLoadNeverPassesTwiceTheSchedule(t *testing.T) {
	const burst = 20
	for _, rate := range []float64{0.03, 0.1, 0.38, 1} {
		r := simulate(t, defaultRule, situation{rate: rate, lasts: 6 * time.Hour, failingRun: time.Millisecond}, 1)
		if r.extra > r.scheduled+burst {
			t.Errorf("at %v: %d scheduled and %d extra runs", rate, r.scheduled, r.extra)
		}
	}
}
