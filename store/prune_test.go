package store

import (
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

// paused returns a store whose writer has stopped, so that the test can take its place and choose the time.
func paused(t *testing.T) *Store {
	t.Helper()
	s := open(t, tempPath(t))
	s.stop()
	<-s.stopped
	return s
}

// addDay stores a day of runs, of which one in a hundred fails.
func addDay(t *testing.T, s *Store, start time.Time, runs int) {
	t.Helper()
	for i := range runs {
		outcome := map[bool]checks.Outcome{true: checks.Fail, false: checks.Pass}[i%100 == 0]
		s.AddRun(sampleRun("a", start.Add(day/time.Duration(runs)*time.Duration(i)), outcome))
	}
	if err := s.flush(t.Context(), true); err != nil {
		t.Fatal(err)
	}
}

func count(t *testing.T, s *Store, query string) (n int64) {
	t.Helper()
	if err := s.writer.QueryRowContext(t.Context(), query).Scan(&n); err != nil {
		t.Fatal(err)
	}
	return n
}

func pruneAll(t *testing.T, s *Store, p *pruner, now time.Time) {
	t.Helper()
	for !now.Before(p.restUntil) {
		before := count(t, s, `SELECT count(*) FROM runs`)
		if err := p.step(t.Context(), s.writer, now); err != nil {
			t.Fatal(err)
		}
		if deleted := before - count(t, s, `SELECT count(*) FROM runs`); deleted > pruneBatch {
			t.Fatalf("one step deleted %d runs", deleted)
		}
	}
}

func TestFileStopsGrowingWhileFailuresAndUptimeStay(t *testing.T) {
	s := paused(t)
	p := &pruner{Retention: Retention{Runs: 2 * day, Failures: 5 * day}}
	var pages []int64
	for d := range 12 {
		addDay(t, s, noon.AddDate(0, 0, d), 1000)
		pruneAll(t, s, p, noon.AddDate(0, 0, d+1))
		pages = append(pages, count(t, s, `PRAGMA page_count`))
	}
	if pages[11] > pages[6]+pages[6]/5 {
		t.Errorf("pages by day: %v", pages)
	}
	runs := must(s.Runs(t.Context(), alerting.RunQuery{Journey: "a", Limit: 10_000}))(t)
	oldest := runs[len(runs)-1]
	if len(runs) != 2000+3*10 || oldest.Outcome != checks.Fail || !oldest.StartedAt.Equal(noon.AddDate(0, 0, 7)) {
		t.Errorf("%d runs are left, the oldest %+v", len(runs), oldest)
	}
	firstDay := alerting.RollupQuery{Journey: "a", Daily: true, From: noon, To: noon}
	if got := must(s.Rollups(t.Context(), firstDay))(t)[0].Runs; got != 500 {
		t.Errorf("the first day's rollup has %d runs", got)
	}

	s.Save(alerting.Changes{Incidents: []alerting.Incident{{ID: "over", OpenedAt: noon, ResolvedAt: noon}, {ID: "open", OpenedAt: noon}}})
	addDay(t, s, noon.AddDate(2, 0, 0), 1)
	pruneAll(t, s, p, noon.AddDate(2, 0, 0))
	left := count(t, s, `SELECT (SELECT count(*) FROM runs) + (SELECT count(*) FROM incidents)`)
	if left != 2 || must(s.Rollups(t.Context(), firstDay))(t)[0].Runs != 0 {
		t.Errorf("after two years, %d rows are left; want the new run and the open incident", left)
	}
}

func TestSizeCapTakesPassingRunsFirst(t *testing.T) {
	const limit = 700_000
	s := paused(t)
	addDay(t, s, noon, 12_000)
	pruneAll(t, s, &pruner{Retention: Retention{MaxSize: limit}}, noon.Add(day))
	used := count(t, s, `SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size`)
	failed := count(t, s, `SELECT count(*) FROM runs WHERE outcome = 2`)
	all := count(t, s, `SELECT count(*) FROM runs`)
	if used > limit || failed != 120 || all < 1000 || all == 12_000 {
		t.Errorf("%d bytes hold %d runs, %d of them failed", used, all, failed)
	}
}
