package store

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/fleet/runlog"
	"github.com/probe/probe/internal/totals"
)

var locations = []string{"eu", "us", "asia"}

func runFrom(location string, at time.Time, outcome checks.Outcome) alerting.Run {
	run := sampleRun("pay", at, outcome)
	run.Location = location
	return run
}

// fleetRuns is four hours of runs in the order of time. Some start within seconds of each other, and no two together.
func fleetRuns(random *rand.Rand) (all []runlog.Run) {
	numbers := map[string]int64{}
	for at := minute(-120); at.Before(minute(120)); at = at.Add(time.Duration(1+random.IntN(100_000)) * time.Millisecond) {
		run := runFrom(locations[random.IntN(3)], at, outcomes[random.IntN(3)])
		run.Journey = []string{"pay", "pay", "browse"}[random.IntN(3)]
		run.Duration = time.Duration(random.IntN(5000)) * time.Millisecond
		run.Excuse = []alerting.Excuse{"", "", "", "", alerting.Outvoted, alerting.InMaintenance}[random.IntN(6)]
		if run.Excuse == "" {
			run.StandsFor = len(all) % 3
		}
		numbers[run.Location]++
		all = append(all, runlog.Run{Journal: "j", Number: numbers[run.Location], Run: run})
	}
	return all
}

// jumbled has neighbours change places, stretches come hours late, and some runs come twice.
func jumbled(random *rand.Rand, runs []runlog.Run) []runlog.Run {
	stream := slices.Clone(runs)
	for i := 1; i < len(stream); i++ {
		if random.IntN(2) == 0 {
			stream[i-1], stream[i] = stream[i], stream[i-1]
		}
	}
	for range 8 {
		from := random.IntN(len(stream) - 20)
		stretch := slices.Clone(stream[from : from+20])
		if random.IntN(3) > 0 {
			stream = slices.Delete(stream, from, from+20)
		}
		stream = slices.Insert(stream, from+random.IntN(len(stream)-from+1), stretch...)
	}
	return stream
}

// readThroughFaults reads a lane as a hub does. Half way through, it saves the changes.
func readThroughFaults(r *fleetRig, random *rand.Rand, stream []runlog.Run, changes alerting.Changes) *fleetRig {
	for next := 0; next < len(stream); {
		take := func() {
			r.inbox.Add(runlog.Arrival{Run: stream[next], Lane: bus.Fresh, IsLate: random.IntN(4) == 0})
			next++
			r.inbox.Advance(bus.Fresh, bus.Position{Stream: "s", Sequence: uint64(next)})
		}
		if next == len(stream)/2 {
			r.Save(changes)
			r.commit()
		}
		switch fault := random.IntN(100); {
		case fault < 2:
			r = hubAt(r.t, r.kill())
			next = int(r.inbox.Resume(bus.Fresh).Sequence)
		case fault < 4 && next+1 < len(stream):
			r.whileFull(take)
			take()
			next = int(r.inbox.Resume(bus.Fresh).Sequence)
		case fault < 7 && len(r.waiting.runs) > 0:
			r.failToCommit()
		case fault < 10:
			r.commitAndCheckpoint()
		case fault < 18:
			r.commit()
		default:
			take()
		}
	}
	r.Save(changes)
	r.commit()
	return r
}

// pagedRuns leaves out the ids, which depend on the order of arrival.
func pagedRuns(t *testing.T, s *Store, q alerting.RunQuery) (all []alerting.Run) {
	t.Helper()
	for {
		page := must(s.Runs(t.Context(), q))(t)
		for _, run := range page {
			q.Before, run.ID = run.ID, 0
			all = append(all, run)
		}
		if len(page) < q.Limit {
			return all
		}
	}
}

// The model is a single probe that gets each run once, in the order of time.
func TestAnyOrderRepeatsAndCrashesGiveTheSameHistory(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 2))
			runs := fleetRuns(random)
			changes := alerting.Changes{Retractions: []alerting.Retraction{retraction("a", -80, 50)}}
			model, modelOfUS := idleAt(t, tempPath(t)), idleAt(t, tempPath(t))
			for _, named := range runs {
				model.AddRun(named.Run)
				if run := named.Run; run.Location == "us" {
					if run.Excuse == alerting.Outvoted {
						run.Excuse = ""
					}
					run.StandsFor = 0
					modelOfUS.AddRun(run)
				}
			}
			model.Save(changes)
			model.commit()
			modelOfUS.commit()

			hub := readThroughFaults(hubAt(t, tempPath(t)), random, jumbled(random, runs), changes)
			if strays := count(t, hub.Store, `SELECT count(*) FROM runs WHERE `+strayRows); strays < 20 || int(strays) > len(runs)*3/4 {
				t.Fatalf("%d of %d runs are strays, which tests too little", strays, len(runs))
			}
			same := func(what string, got, want string) {
				t.Helper()
				if got != want {
					t.Errorf("%s: %s", what, missing("", []byte(want), []byte(got)))
				}
			}
			same("totals", document(everyTotal(t, hub.Store)), document(everyTotal(t, model.Store)))
			same("gaps", document(hub.gaps("eu")), "null")
			edges := []time.Time{minute(-97), minute(-7), minute(38), minute(100)}
			same("totals of a location",
				document(must(hub.internal().Totals(t.Context(), totals.Query{Journey: "pay", Location: "us", Measure: true}, edges))(t)),
				document(must(modelOfUS.internal().Totals(t.Context(), totals.Query{Journey: "pay", Measure: true}, edges))(t)))
			for _, q := range []alerting.RunQuery{
				{Limit: 17}, {Limit: 1000}, {Limit: 19, OnlyBad: true},
				{Limit: 7, Location: "us"}, {Limit: 9, Location: "eu", OnlyBad: true},
				{Limit: 3, Since: minute(-33), Until: minute(21)}, {Limit: 1000, Since: minute(41)}, {Limit: 5, Location: "nowhere"},
			} {
				q.Journey = "pay"
				same(document(q), document(pagedRuns(t, hub.Store, q)), document(pagedRuns(t, model.Store, q)))
			}

			for _, r := range []*fleetRig{hub, model} {
				r.Save(alerting.Changes{Retractions: []alerting.Retraction{{Incident: "a", Episode: 1, Undone: true}}})
				r.commit()
			}
			same("totals after an undoing", document(everyTotal(t, hub.Store)), document(everyTotal(t, model.Store)))
			if checkoutCounts(t, hub.Store).LeftOut[alerting.Outvoted] == 0 {
				t.Error("no run was left out as outvoted")
			}
		})
	}
}

func TestARestartedHubHasEachLocationsLatestRunThatWasNotLate(t *testing.T) {
	for _, end := range []func(*fleetRig){(*fleetRig).commit, (*fleetRig).commitAndCheckpoint} {
		r := hubAt(t, tempPath(t))
		eu, us := runFrom("eu", minute(10), checks.Pass), runFrom("us", minute(5), checks.Fail) // a stray, since it took minutes
		r.receive(eu, false)
		r.receive(us, false)
		r.receive(runFrom("eu", minute(1), checks.Fail), true)
		r.receive(runFrom("us", minute(11), checks.Pass), true)
		r.receive(runFrom("asia", minute(11), checks.Fail), true)
		end(r)
		got := must(idleAt(t, r.kill()).Load(t.Context()))(t).Memory.LastRuns
		if !reflect.DeepEqual(got, []checks.Result{eu.Result, us.Result}) {
			t.Errorf("got %+v", got)
		}
	}
}

func TestADroppedRunIsAGapAndHoldsItsLaneBack(t *testing.T) {
	r := hubAt(t, tempPath(t))
	take := func(number int64) bool {
		run := runlog.Run{Journal: "j", Number: number, Run: runFrom("eu", noon, checks.Pass)}
		had := r.inbox.Add(runlog.Arrival{Run: run, Lane: bus.Late})
		r.inbox.Advance(bus.Late, bus.Position{Stream: "s", Sequence: uint64(number)})
		return had
	}
	take(1)
	r.whileFull(func() {
		if take(2) || !r.inbox.IsCrowded() {
			t.Error("a full queue had room")
		}
	})
	take(3)
	r.commit()
	r = hubAt(t, r.kill())
	if gaps, at := r.gaps("eu"), r.inbox.Resume(bus.Late); !slices.Equal(gaps, []runlog.Range{{First: 2, Last: 2}}) || at.Sequence != 1 {
		t.Errorf("gaps %v, position %v", gaps, at)
	}
}

func TestWhatAHubRemembersOfNamesIsBounded(t *testing.T) {
	r := hubAt(t, tempPath(t))
	add := func(location, journal string, number int) {
		r.inbox.Add(runlog.Arrival{Run: runlog.Run{Journal: journal, Number: int64(number), Run: runFrom(location, noon, checks.Pass)}})
	}
	for i := range mostRanges + 10 {
		add("eu", "j", 2*i+1)
	}
	for i := range mostJournals + 10 {
		add("us", fmt.Sprint(i), 1)
	}
	r.commit()
	r = hubAt(t, r.kill())
	if gaps := r.gaps("eu"); len(gaps) != mostRanges-1 || !r.inbox.Has("eu", "j", 1) {
		t.Errorf("%d gaps", len(gaps))
	}
	if rows := count(t, r.Store, `SELECT count(*) FROM journals`); rows != mostJournals+1 {
		t.Errorf("%d journals", rows)
	}
}

func TestALateRunInARetractedEpisodeAmendsTheBudgetOnce(t *testing.T) {
	r := hubAt(t, tempPath(t))
	r.Save(alerting.Changes{Retractions: []alerting.Retraction{retraction("a", 0, 10)}})
	r.receive(runFrom("eu", minute(60), checks.Pass), false)
	r.commit()
	r.receive(runFrom("us", minute(5), checks.Fail), true)
	r.failToCommit()
	r.commit()
	var amended alerting.Counts
	r.TakeAmendments(func(_ string, _ time.Time, c alerting.Counts) { amended.Add(c) })
	if got := checkoutCounts(t, r.Store); got.Failed != 0 || got.LeftOut[alerting.Retracted] != 1 || amended.Failed != -1 {
		t.Errorf("totals %+v, amended by %+v", got, amended)
	}
	if got := must(r.internal().TroubledJourneys(t.Context(), "checkout", minute(0)))(t); !slices.Equal(got, []string{"pay"}) {
		t.Errorf("troubled: %v", got)
	}
}

func TestARunOlderThanRetentionCountsAndKeepsNoOtherFromBeingPruned(t *testing.T) {
	r := hubAt(t, tempPath(t))
	r.receive(runFrom("eu", noon, checks.Pass), false)
	r.receive(runFrom("us", noon.Add(-30*day), checks.Pass), true)
	r.receive(runFrom("eu", noon.Add(time.Minute), checks.Pass), false)
	r.commitAndCheckpoint()
	p := &pruner{}
	pruneAll(t, r.Store, p, noon.Add(day))
	pruneAll(t, r.Store, p, noon.Add(8*day))
	all := must(totals.Over(t.Context(), r.internal(), totals.Query{Journey: "pay"}, midnight.Add(-40*day), noon.Add(day)))(t)
	if left := count(t, r.Store, `SELECT count(*) FROM runs`); left != 0 || all.Runs != 3 {
		t.Errorf("%d runs are left, and %d count", left, all.Runs)
	}
}

func TestARunFromTheFutureMakesNoStraysOfTheOthers(t *testing.T) {
	r := hubAt(t, tempPath(t))
	r.receive(runFrom("us", time.Now().Add(day), checks.Pass), false)
	r.receive(runFrom("eu", time.Now(), checks.Pass), false)
	r.commit()
	if stray := count(t, r.Store, `SELECT sum(id) FROM runs WHERE `+strayRows); stray != 1 {
		t.Errorf("the strays' ids add up to %d", stray)
	}
}

func TestAPassElsewhereDoesNotEndALocationsSpellOfBadRuns(t *testing.T) {
	r := hubAt(t, tempPath(t))
	for i, location := range []string{"eu", "us", "eu"} {
		run := runFrom(location, minute(i), checks.Fail)
		run.Steps[0].Answer = &checks.Answer{Status: 500}
		r.receive(run, false)
		r.receive(runFrom("asia", minute(i), checks.Pass), false)
		if isFirst := r.waiting.answers[0].queued.isFirst; isFirst != (i < 2) {
			t.Errorf("failure %d, at %s: first is %t", i, location, isFirst)
		}
		r.commit()
		must(0, r.answers.work(t.Context(), r.writer, func() bool { return true }))(t)
	}
}
