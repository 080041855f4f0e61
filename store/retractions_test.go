package store

import (
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/retractions"
	"github.com/probe/probe/internal/totals"
)

// midnight lies within the runs of these tests, so that they span two days.
var midnight = noon.Add(-day / 2)

func minute(n int) time.Time { return midnight.Add(time.Duration(n) * time.Minute) }

func retraction(incident string, from, until int) alerting.Retraction {
	return alerting.Retraction{
		Incident: incident, Episode: 1, Service: "checkout", Journeys: []string{"pay"}, From: minute(from), Until: minute(until), By: "ada",
	}
}

func retract(t *testing.T, s *Store, r alerting.Retraction) {
	t.Helper()
	await(t, s.Save(alerting.Changes{Retractions: []alerting.Retraction{r}}))
}

func undo(t *testing.T, s *Store, r alerting.Retraction) {
	t.Helper()
	r.Undone = true
	retract(t, s, r)
}

// everyTotal reads the totals in each of the ways that they are kept: as runs, quarters, hours and days.
func everyTotal(t *testing.T, s *Store) (all []totals.Totals) {
	t.Helper()
	for _, q := range []totals.Query{{Service: "checkout"}, {Journey: "pay"}, {Journey: "browse"}} {
		for _, q.Measure = range []bool{false, true} {
			for _, edges := range [][]time.Time{
				{minute(-97), minute(-7), minute(38), minute(100)}, {minute(-105), minute(-15), minute(45)},
				{minute(-120), minute(-60), minute(60)}, {midnight.Add(-day), midnight, midnight.Add(day)},
			} {
				all = append(all, must(s.internal().Totals(t.Context(), q, edges))(t)...)
			}
		}
	}
	return all
}

func checkoutCounts(t *testing.T, s *Store) totals.Totals {
	t.Helper()
	return must(totals.Over(t.Context(), s.internal(), totals.Query{Service: "checkout"}, midnight.Add(-day), midnight.Add(day)))(t)
}

// The model is a second store, which gets the covered runs with their excuse and knows of no retraction.
func TestTotalsFollowAnyRetractionsUndoingsAndCrashes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var runs []alerting.Run
	for n := -120; n < 120; n += 2 {
		for _, journey := range []string{"pay", "browse"} {
			r := sampleRun(journey, minute(n), outcomes[random.IntN(3)])
			r.Duration = time.Duration(random.IntN(5000)) * time.Millisecond
			r.InIncident = random.IntN(2) == 0
			r.Trigger = triggers[random.IntN(7)/6]
			r.Excuse = excuses[random.IntN(9)/8]
			runs = append(runs, r)
		}
	}
	path := tempPath(t)
	s := must(Open(t.Context(), Options{Path: path}))(t)
	for _, r := range runs {
		s.AddRun(r)
	}
	inForce := map[string]alerting.Retraction{}
	for step := range 12 {
		from := random.IntN(200) - 120
		r := retraction(string(rune('a'+random.IntN(3))), from, from+random.IntN(120))
		if former, found := inForce[r.Incident]; found && random.IntN(3) > 0 {
			undo(t, s, former)
			delete(inForce, r.Incident)
		} else {
			retract(t, s, r)
			inForce[r.Incident] = r
		}
		if step%3 == 0 {
			crash(t, s)
			s = must(Open(t.Context(), Options{Path: path}))(t)
		}

		model := must(Open(t.Context(), Options{Path: tempPath(t)}))(t)
		for _, run := range runs {
			for _, r := range inForce {
				within := !run.StartedAt.Before(r.From) && run.StartedAt.Before(r.Until)
				if within && run.Counts() && run.Journey == "pay" && run.Outcome != checks.Pass {
					run.Excuse = alerting.Retracted
				}
			}
			model.AddRun(run)
		}
		await(t, model.journal())
		if got, want := everyTotal(t, s), everyTotal(t, model); !reflect.DeepEqual(got, want) {
			t.Fatalf("step %d, with %v:\n got %+v\nwant %+v", step, inForce, got, want)
		}
		closeCleanly(t, model)
	}
	closeCleanly(t, s)
}

// addOutage stores a run of pay for each minute of two hours. Those from minute 5 to 49 fail, the first two outside an incident.
func addOutage(t *testing.T, s *Store) {
	for n := range 120 {
		r := sampleRun("pay", minute(n), checks.Pass)
		if 5 <= n && n < 50 {
			r = sampleRun("pay", minute(n), checks.Fail)
			r.InIncident = n >= 7
		}
		s.AddRun(r)
	}
	settle(t, s)
}

func pruneAllRuns(t *testing.T, s *Store, path string) *Store {
	closeCleanly(t, s)
	db := must(connect(path, "rw", 1))(t)
	must(db.ExecContext(t.Context(), `DELETE FROM runs`))(t)
	_ = db.Close()
	return open(t, path)
}

func amended(s *Store) (sum alerting.Counts) {
	s.TakeAmendments(func(_ string, _ time.Time, c alerting.Counts) { sum.Add(c) })
	return sum
}

func TestARetractionIsUndoneExactlyAfterItsRunsArePruned(t *testing.T) {
	path := tempPath(t)
	s := must(Open(t.Context(), Options{Path: path}))(t)
	addOutage(t, s)
	days := alerting.RollupQuery{Service: "checkout", Daily: true, From: midnight, To: midnight}
	before := must(s.Rollups(t.Context(), days))(t)
	r := retraction("a", 5, 52)
	retract(t, s, r)
	retract(t, s, r)
	if got := amended(s); got != (alerting.Counts{Runs: -45, Failed: -45, Leaked: -2}) {
		t.Errorf("the budget is amended by %+v", got)
	}
	kept := must(s.Runs(t.Context(), alerting.RunQuery{Journey: "pay", OnlyBad: true, Limit: 100}))(t)
	if len(kept) != 45 || kept[44].Excuse != alerting.Retracted || kept[44].Failure == nil {
		t.Errorf("%d bad runs are kept, the first as %+v", len(kept), kept[len(kept)-1])
	}

	s = pruneAllRuns(t, s, path)
	listed := must(s.internal().Retractions(t.Context(), retractions.Query{From: minute(10)}))(t)
	if len(listed) != 1 || listed[0].Runs != 40 {
		t.Errorf("from minute 10, the retractions are %+v", listed)
	}
	undo(t, s, r)
	if after := must(s.Rollups(t.Context(), days))(t); !reflect.DeepEqual(after, before) {
		t.Errorf("the day is %+v, and was %+v", after, before)
	}
	if got := amended(s); got != (alerting.Counts{Runs: 45, Failed: 45, Leaked: 2}) {
		t.Errorf("the budget is amended by %+v", got)
	}
}

func TestPrunedRunsAreRetractedAsFarAsTheirTotalsAreSure(t *testing.T) {
	path := tempPath(t)
	s := must(Open(t.Context(), Options{Path: path}))(t)
	addOutage(t, s)
	s = pruneAllRuns(t, s, path)
	before, r := checkoutCounts(t, s), retraction("a", 5, 52)
	expect := func(runs, uncertain int64) {
		t.Helper()
		retract(t, s, r)
		listed := must(s.internal().Retractions(t.Context(), retractions.Query{Incident: "a"}))(t)[0]
		if got := checkoutCounts(t, s); listed.Runs != runs || listed.Uncertain != uncertain || got.Failed != uncertain {
			t.Errorf("%d runs are retracted and %d uncertain, and %d failures count", listed.Runs, listed.Uncertain, got.Failed)
		}
		undo(t, s, r)
		if after := checkoutCounts(t, s); !reflect.DeepEqual(after, before) {
			t.Errorf("the totals are %+v, and were %+v", after, before)
		}
	}
	expect(43, 2)

	other := alerting.Incident{ID: "b", Kind: alerting.Availability, Service: "checkout", Since: minute(55), OpenedAt: minute(56)}
	await(t, s.Save(alerting.Changes{Incidents: []alerting.Incident{other}}))
	expect(38, 7)
}

func TestOpeningFinishesWhatACrashCutOff(t *testing.T) {
	path := tempPath(t)
	s := must(Open(t.Context(), Options{Path: path}))(t)
	addOutage(t, s)
	// One retraction was stored but not applied. Another was lost after the engine had excused a run for it.
	unapplied := saveRetraction(retraction("a", 5, 52))
	unapplied.recounts = false
	orphan := sampleRun("pay", minute(130), checks.Fail)
	orphan.Excuse = alerting.Retracted
	s.AddRun(orphan)
	await(t, s.journal(unapplied))
	crash(t, s)

	s = open(t, path)
	if got := checkoutCounts(t, s); got.Failed != 1 || got.LeftOut[alerting.Retracted] != 45 || amended(s) != (alerting.Counts{}) {
		t.Errorf("the totals are %+v", got)
	}
}
