package store

import (
	"context"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

func TestShorteningRetentionPrunesADatabaseInUseAndLosesNothingElse(t *testing.T) {
	const days, runsADay = 6, 2000 // more than two batches in all
	began := time.Now()
	before := paused(t)
	// These end two hours ago, so that none is near a limit.
	first := began.Add(-days*day - 2*time.Hour).Truncate(time.Second)
	for d := range days {
		addDay(t, before, first.Add(time.Duration(d)*day), runsADay)
	}
	before.Save(alerting.Changes{Incidents: []alerting.Incident{{ID: "old", OpenedAt: first, ResolvedAt: first}}})
	closeCleanly(t, before)

	shorter := Retention{Runs: time.Hour, Failures: 2*day + 2*time.Hour + 7*time.Minute}
	s := must(Open(t.Context(), Options{Path: before.path, Retention: shorter}))(t)
	t.Cleanup(func() { _ = s.Close(context.Background()) })
	const failuresKept = 2 * runsADay / 100
	added := 0
	for old := days * runsADay; old != failuresKept; {
		if old < failuresKept || time.Since(began) > 5*time.Minute {
			t.Fatalf("%d old runs are left, want %d", old, failuresKept)
		}
		s.AddRun(sampleRun("b", time.Now(), checks.Pass))
		added++
		settle(t, s)
		old = len(must(s.Runs(t.Context(), alerting.RunQuery{Journey: "a", Limit: days * runsADay}))(t))
	}

	for _, run := range must(s.Runs(t.Context(), alerting.RunQuery{Journey: "a", Limit: 2 * failuresKept}))(t) {
		if run.Outcome != checks.Fail || run.StartedAt.Before(began.Add(-shorter.Failures)) {
			t.Errorf("a run of %s that ended in %s was kept", run.StartedAt, run.Outcome)
		}
	}
	if kept := must(s.Runs(t.Context(), alerting.RunQuery{Journey: "b", Limit: added + 1}))(t); len(kept) != added {
		t.Errorf("%d of the %d runs that came meanwhile were kept", len(kept), added)
	}
	counted := 0
	daily := alerting.RollupQuery{Journey: "a", Daily: true, From: first, To: began}
	for _, rollup := range must(s.Rollups(t.Context(), daily))(t) {
		counted += int(rollup.Runs)
	}
	if counted != days*runsADay {
		t.Errorf("uptime counts %d runs, want %d", counted, days*runsADay)
	}
	if incidents := count(t, s, `SELECT count(*) FROM incidents`); incidents != 1 || s.Health().Errors+s.Health().Dropped > 0 {
		t.Errorf("%d incidents are left, and the writer's health is %+v", incidents, s.Health())
	}
}

func TestTheLastDryRunOfAJourneyThatIsLongGoneIsPruned(t *testing.T) {
	s := paused(t)
	must(s.writer.ExecContext(t.Context(), `INSERT INTO dry_runs VALUES ('gone', ?, '{}'), ('yearly', ?, '{}')`,
		noon.AddDate(-2, 0, 0).UnixMilli(), noon.AddDate(-1, 0, 0).UnixMilli()))(t)
	pruneAll(t, s, &pruner{}, noon)
	all := count(t, s, `SELECT count(*) FROM dry_runs`)
	yearly := count(t, s, `SELECT count(*) FROM dry_runs WHERE journey = 'yearly'`)
	if all != 1 || yearly != 1 {
		t.Errorf("%d dry runs are left, %d of them the yearly one", all, yearly)
	}
}
