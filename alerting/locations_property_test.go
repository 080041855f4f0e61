package alerting

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/fleet/voters"
	"github.com/probe/probe/internal/insider"
)

// randomRuns is a script of stretches, each of one or two kinds of run.
func randomRuns(random *rand.Rand, length int) string {
	stretches := []string{".", ".", ".", "F", "F", "F.", "F..", "S", "SF", "U", "R", "L.", " "}
	var runs []byte
	for len(runs) < length {
		kinds := stretches[random.IntN(len(stretches))]
		for range 1 + random.IntN(30) {
			runs = append(runs, kinds[random.IntN(len(kinds))])
		}
	}
	return string(runs[:length])
}

func onStatusPage(quorum Quorum) Options {
	s := merging("checkout", "pay")
	s.OnStatusPage, s.Quorum = true, quorum
	return Options{Services: []Service{s}}
}

func TestOneLocationGivesASingleProbesIncidents(t *testing.T) {
	for seed := range uint64(20) {
		runs := randomRuns(rand.New(rand.NewPCG(seed, 1)), 300)
		quorum := []Quorum{Majority, AllLocations, AnyLocation, "2"}[seed%4]
		single, hub := newRig(t, onStatusPage("")), newFleetRig(t, onStatusPage(quorum), "eu")
		for at := range runs {
			if runs[at] != ' ' {
				single.observe("pay", runs[at])
				single.wait(0)
			}
			single.wait(5 * time.Second)
			single.wait(5 * time.Second)
			hub.play("eu=" + runs[at:at+1])
		}
		excuses := func(a, b Run) bool { return a.Excuse == b.Excuse && a.InIncident == b.InIncident }
		if !slices.EqualFunc(single.runs, hub.runs, excuses) {
			t.Fatalf("seed %d: the runs count differently", seed)
		}
		if len(hub.sent) != len(single.sent) {
			t.Fatalf("seed %d: the hub sent %d notifications, and a single probe %d", seed, len(hub.sent), len(single.sent))
		}
		for at, n := range hub.sent {
			if n.Event == Resolved && n.Incident.Kind == Monitor {
				single.sent[at].Incident.Detail = "" // a fleet does not repeat its fault
			}
			if got, want := asJSON(t, withoutLocations(n)), asJSON(t, single.sent[at]); got != want {
				t.Fatalf("seed %d: the hub sent\n%s\nand a single probe\n%s", seed, got, want)
			}
		}
	}
}

func withoutLocations(n Notification) Notification {
	n.Incident.Quorum = ""
	t := tracked{Incident: n.Incident}
	t.dropDetail(locationDetail(t.Journeys))
	t.Locations, t.Journeys = nil, slices.Clone(t.Journeys)
	for at := range t.Journeys {
		t.Journeys[at].Location, t.Journeys[at].Votes = "", nil
	}
	n.Incident = t.Incident
	return n
}

func TestTheNamesOfLocationsDoNotMatter(t *testing.T) {
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 2))
		runs := []string{randomRuns(random, 200), randomRuns(random, 200), randomRuns(random, 200)}
		play := func(names ...string) (events []string) {
			r := newFleetRig(t, onStatusPage([]Quorum{Majority, AllLocations}[seed%2]), names...)
			r.play(names[0]+"="+runs[0], names[1]+"="+runs[1], names[2]+"="+runs[2])
			for _, n := range r.sent {
				events = append(events, fmt.Sprint(n.At, n.Event, n.Incident.Severity, n.Incident.Verdict))
			}
			return append(events, fmt.Sprint(r.uptime()))
		}
		if a, b := play("a", "b", "c"), play("c", "a", "b"); !slices.Equal(a, b) {
			t.Fatalf("seed %d:\n%s\nor\n%s", seed, strings.Join(a, "\n"), strings.Join(b, "\n"))
		}
	}
}

// Whatever came before, a minority pages nobody, an outage everywhere is critical, and a recovery everywhere ends it all.
func TestAnyPastEndsInWhatTheLocationsSee(t *testing.T) {
	for seed := range uint64(18) {
		random := rand.New(rand.NewPCG(seed, 3))
		r := newFleetRig(t, onStatusPage(Majority), threeLocations...)
		for range 12 {
			switch random.IntN(6) {
			case 0:
				r.restart()
			case 1:
				r.SetPauses(map[string]time.Time{"pay": r.now.Add(time.Minute)}, r.now)
			case 2:
				r.Configure(r.options, r.now)
			default:
				r.stand(voters.Standing(random.IntN(4)), threeLocations[random.IntN(3)])
			}
			r.play("ap="+randomRuns(random, 10), "eu="+randomRuns(random, 10), "us="+randomRuns(random, 10))
		}
		r.stand(voters.Voting, threeLocations...)
		runs := []string{"FFF", ".F.", "..."}[seed%3]
		r.repeat(300, runs)
		var got string
		for _, i := range r.Open() {
			got += string(i.Severity)
		}
		if want := []string{"critical", "warning", ""}[seed%3]; got != want {
			t.Fatalf("seed %d: after %q, open is %+v", seed, runs, r.Open())
		}
	}
}

func TestASteadyFailureRateEverywhereShowsInUptimeAndBurnsTheBudget(t *testing.T) {
	for _, quorum := range []Quorum{Majority, AllLocations, AnyLocation} {
		options := withQuorum(quorum)
		options.Services[0].SLO = &SLO{Target: 0.999, Window: 30 * 24 * time.Hour}
		r := newFleetRig(t, options, threeLocations...)
		random := rand.New(rand.NewPCG(1, 4))
		for range 8640 {
			for _, location := range threeLocations {
				kind := byte('.')
				if random.Float64() < 0.02 {
					kind = 'F'
				}
				run, _ := r.Internal(insider.Key{}).ObserveFrom(r.runAt(location, "pay", kind, r.now), r.now)
				r.runs = append(r.runs, run)
			}
			r.wait(10 * time.Second)
		}
		burns := slices.ContainsFunc(r.sent, func(n Notification) bool { return n.Incident.Kind == BudgetBurn })
		t.Logf("%s: uptime %.4f", quorum, r.uptime())
		if failed := 1 - r.uptime(); failed < 0.017 || failed > 0.023 || !burns {
			t.Errorf("%s: %.2f%% failed, burn alert %t", quorum, 100*failed, burns)
		}
	}
}

// BenchmarkObserveFrom has 10,000 journeys at three locations, and evaluates after each 10,000 runs.
func BenchmarkObserveFrom(b *testing.B) {
	options := Options{ByLocation: true}
	var names []string
	for i := range 10_000 {
		names = append(names, fmt.Sprint("j", i))
		options.Services = append(options.Services, service(names[i], names[i]))
	}
	now := time.Now()
	e := NewEngine(options, Memory{}, now)
	for _, location := range threeLocations {
		e.Internal(insider.Key{}).SetStanding(location, names, voters.Voting, now)
	}
	for i := 0; b.Loop(); i++ {
		r := checks.Result{Journey: names[i/3%len(names)], Location: threeLocations[i%3], StartedAt: now, Outcome: checks.Pass}
		e.Internal(insider.Key{}).ObserveFrom(Run{Result: r}, now)
		if i%10_000 == 0 {
			now = now.Add(time.Second)
			e.Evaluate(now)
		}
	}
}

// The locations are cut off and come back in any order, some seconds apart, with or without a restart of the hub.
func TestABusThatFailsAndReturnsChangesNoIncident(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 5))
		runs := []string{"FFF", "FF.", "F..", "SS.", "S..", "FS."}[seed%6]
		r := calmFleet(t, onStatusPage(Majority))
		r.repeat(8, runs)
		if len(r.sent) != 1 {
			t.Fatalf("seed %d: %q sent %+v", seed, runs, r.sent)
		}
		r.sent = nil
		for range 4 {
			r.wait(10 * time.Second)
			for _, i := range random.Perm(3) {
				r.stand(voters.Silent, threeLocations[i])
				r.wait(time.Duration(random.IntN(3)) * time.Second)
			}
			r.repeat(random.IntN(14), "   ")
			if random.IntN(2) == 0 {
				r.restart()
			}
			for _, i := range random.Perm(3) {
				location := threeLocations[i]
				r.stand(voters.Voting, location)
				r.podsAt(location, r.readiness[location])
				r.Internal(insider.Key{}).ObserveFrom(r.runAt(location, "pay", runs[i], r.now), r.now)
				r.wait(time.Duration(random.IntN(8)) * time.Second)
			}
			r.repeat(1+random.IntN(8), runs)
		}
		for _, n := range r.sent {
			t.Fatalf("seed %d: %q sent %s: %s", seed, runs, n.Event, n.Incident.Title)
		}
	}
}
