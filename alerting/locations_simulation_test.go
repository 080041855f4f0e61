package alerting

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/fleet/voters"
	"github.com/probe/probe/internal/insider"
	"github.com/probe/probe/internal/pick"
)

var fleetTrials = flag.Int("fleet-trials", 3, "trials for each row of the simulation of locations")

// fleetOutage reaches three locations at once. A failing run takes failingRun.
type fleetOutage struct {
	every, failingRun time.Duration
	rate              float64
}

// busDelay is that of a run on its way to the hub, and of a look on its way back.
const busDelay = 100 * time.Millisecond

// simulatedAgent has the scheduler's rules for one job, and an engine of its own that asks for extra runs.
type simulatedAgent struct {
	name             string
	engine           *Engine
	random           *rand.Rand
	due, extraAt     time.Time
	budget           float64
	running          *checks.Result
	pagedAt, endedAt time.Time
}

func (a *simulatedAgent) ask(at time.Time) {
	if a.running == nil && (a.extraAt.IsZero() || at.Before(a.extraAt)) {
		a.extraAt = at
	}
}

// next is when it starts or ends a run.
func (a *simulatedAgent) next() time.Time {
	switch {
	case a.running != nil:
		return a.running.StartedAt.Add(a.running.Duration)
	case !a.extraAt.IsZero() && a.extraAt.Before(a.due) && a.budget >= 1:
		return a.extraAt
	}
	return pick.Later(a.due, a.endedAt)
}

func (a *simulatedAgent) start(o fleetOutage, inOutage bool, now time.Time) {
	r := checks.Result{Journey: "pay", Location: a.name, StartedAt: now, Trigger: checks.Confirm, Outcome: checks.Pass}
	r.Duration = 100 * time.Millisecond
	a.budget--
	if !now.Before(a.due) {
		r.Trigger = checks.Scheduled
		a.budget = min(20, a.budget+2)
		a.due = a.due.Add(now.Sub(a.due).Truncate(o.every) + o.every)
	}
	if inOutage && a.random.Float64() < o.rate {
		r.Outcome, r.Duration, r.Failure = checks.Fail, o.failingRun, &checks.Failure{Class: checks.ClassStatus}
	}
	a.running, a.extraAt = &r, time.Time{}
}

func (a *simulatedAgent) finish(now time.Time) checks.Result {
	r := *a.running
	a.running, a.endedAt = nil, now
	a.engine.Observe(r, false, now)
	for _, extra := range a.engine.ExtraRuns() {
		a.ask(now.Add(extra.Pause - time.Duration(a.random.Int64N(int64(extra.Pause/5)))))
	}
	if a.pagedAt.IsZero() && a.engine.IsFailing("pay") {
		a.pagedAt = now
	}
	return r
}

// play returns what the hub sent, and when each agent would have paged. Without a hub, the agents are single probes.
func (o fleetOutage) play(seed uint64, withHub bool) (sent []Notification, agents []*simulatedAgent) {
	epoch := time.Date(2027, 1, 4, 0, 0, 0, 0, time.UTC)
	s := service("checkout", "pay")
	s.Journeys[0].Interval, s.HasReadiness = o.every, false
	options := Options{Services: []Service{s}, Destinations: []Destination{{Name: "slack", Events: allEvents}}}
	for i, name := range threeLocations {
		random := rand.New(rand.NewPCG(seed, uint64(i)))
		a := &simulatedAgent{name: name, engine: NewEngine(options, Memory{}, epoch), random: random, budget: 20}
		a.due = epoch.Add(time.Duration(a.random.Int64N(int64(o.every))))
		agents = append(agents, a)
	}
	options.ByLocation = true
	hub := NewEngine(options, Memory{}, epoch)
	for _, name := range threeLocations {
		hub.Internal(insider.Key{}).SetStanding(name, []string{"pay"}, voters.Voting, epoch)
	}
	evaluate := func(now time.Time) {
		sent = append(sent, hub.Evaluate(now).Notifications...)
		for _, look := range hub.Internal(insider.Key{}).Looks() {
			agents[slices.Index(threeLocations, look.Location)].ask(now.Add(busDelay))
		}
	}
	from, tick := epoch.Add(2*o.every), epoch
	until := from.Add(max(5*time.Minute, 3*o.every))
	if o.rate < 1 {
		until = from.Add(100 * o.every)
	}
	for end := until.Add(max(60*o.every, 5*time.Minute)); ; {
		a := slices.MinFunc(agents, func(a, b *simulatedAgent) int { return a.next().Compare(b.next()) })
		now := a.next()
		switch {
		case now.After(end):
			return sent, agents
		case withHub && tick.Before(now) && now.Sub(hub.pollOf("pay").troubleAt) < 2*longestDoubt:
			evaluate(tick)
			tick = tick.Add(time.Second)
		case a.running == nil:
			a.start(o, !now.Before(from) && now.Before(until), now)
		default:
			r := a.finish(now)
			if tick = now.Add(time.Second).Truncate(time.Second); withHub {
				hub.Internal(insider.Key{}).ObserveFrom(Run{Result: r}, now.Add(busDelay))
				evaluate(now.Add(busDelay))
			}
		}
	}
}

// The delay is against the same location as a single probe, and against the luckiest of three single probes.
func TestAnOutageEverywhereGivesOnePageAboutAsSoonAsASingleProbe(t *testing.T) {
	for _, rate := range []float64{1, 0.38} {
		for _, every := range []time.Duration{time.Second, 10 * time.Second, time.Minute, time.Hour} {
			for _, failingRun := range []time.Duration{50 * time.Millisecond, 6 * time.Second} {
				o := fleetOutage{every, failingRun, rate}
				var behindOne, behindFirst []time.Duration
				noisy, warnedFirst := 0, 0
				for seed := range uint64(*fleetTrials) {
					sent, _ := o.play(seed, true)
					_, singles := o.play(seed, false)
					page := slices.IndexFunc(sent, func(n Notification) bool { return n.Incident.Severity == Critical })
					if page < 0 {
						t.Fatalf("%+v, seed %d: no page", o, seed)
					}
					if len(sent) != 2 || page != 0 || sent[1].Event != Resolved {
						noisy++
					}
					if page > 0 {
						warnedFirst++
					}
					singles = slices.DeleteFunc(singles, func(a *simulatedAgent) bool { return a.pagedAt.IsZero() })
					first := slices.MinFunc(singles, func(a, b *simulatedAgent) int { return a.pagedAt.Compare(b.pagedAt) })
					behindOne = append(behindOne, sent[page].At.Sub(singles[0].pagedAt))
					behindFirst = append(behindFirst, sent[page].At.Sub(first.pagedAt))
				}
				t.Logf("%3.0f%% fail, every %6s, in %4s: behind one %s; behind the first %s; a warning first in %d of %d",
					100*rate, every, failingRun, spread(behindOne), spread(behindFirst), warnedFirst, *fleetTrials)
				if rate == 1 && (noisy > 0 || slices.Max(behindFirst) > 5*time.Second) {
					t.Errorf("%+v: %d trials were noisy, and the latest page was %s behind", o, noisy, slices.Max(behindFirst))
				}
			}
		}
	}
}

func spread(delays []time.Duration) string {
	slices.Sort(delays)
	at := func(percent int) float64 { return delays[(len(delays)-1)*percent/100].Seconds() }
	return fmt.Sprintf("p50 %.1f p95 %.1f max %.1f s", at(50), at(95), at(100))
}
