package evidence

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/evidence/diagnosis"
)

// storedRuns is an archive of runs alone, oldest first.
type storedRuns []checks.Result

func (s storedRuns) Runs(_ context.Context, q alerting.RunQuery) (page []alerting.Run, _ error) {
	for at, r := range slices.Backward(s) {
		if id := int64(at + 1); (q.Before == 0 || id < q.Before) && len(page) < q.Limit {
			page = append(page, alerting.Run{ID: id, Result: r})
		}
	}
	return page, nil
}

func (storedRuns) Rollups(context.Context, alerting.RollupQuery) ([]alerting.Rollup, error) {
	return nil, nil
}

func (storedRuns) Incidents(context.Context, alerting.IncidentQuery) ([]alerting.Incident, error) {
	return nil, nil
}

func failureWith(at time.Time, status int) checks.Result {
	r := failure(at, checks.ClassStatus)
	r.Steps = []checks.StepResult{{Method: "GET", Status: status, Duration: time.Millisecond}}
	return r
}

func investigatorWithDeploys(archive Archive, times ...time.Time) *Investigator {
	in := plainInvestigator()
	in.options.Archive = archive
	in.options.Deploys = func(string, string) diagnosis.Deploys {
		d := diagnosis.Deploys{Service: "shop", Every: time.Second}
		for n, at := range times {
			d.Markers = append(d.Markers, alerting.Deploy{Service: "shop", Version: fmt.Sprint("v", n+1), At: at})
		}
		return d
	}
	return in
}

func said(ev *alerting.Evidence) string {
	var lines []string
	for _, f := range ev.Findings {
		lines = append(lines, map[bool]string{true: "cause: "}[f.Cause]+f.Text)
	}
	return strings.Join(lines, "\n")
}

func TestAfterARestartADeployIsWeighedAgainstStoredPasses(t *testing.T) {
	began := time.Now()
	passed := func(ago time.Duration) storedRuns {
		return storedRuns{{StartedAt: began.Add(-ago), Outcome: checks.Pass}}
	}
	failures := slices.Repeat(storedRuns{failureWith(began, 500)}, 2*runsLookedAt)
	const lead = "shop v1 was deployed 1 min before the first failure"
	for want, stored := range map[string]storedRuns{
		"cause: " + lead: passed(time.Second),
		lead + ", but the last pass was 2 h before it, so the trouble may be older": passed(121 * time.Minute),
		lead + ", but probe has no earlier pass to show that the trouble is new":    nil,
	} {
		in := investigatorWithDeploys(slices.Concat(stored, failures), began.Add(-time.Minute))
		i := *incident("i", alerting.Trouble{Journey: "pay", Outcome: checks.Fail})
		i.Since = began
		in.NoteRun(failureWith(began, 500))
		if got := said(in.Explain(i, began)); got != lead {
			t.Errorf("before the archive is read: %s", got)
		}
		in.readFor(t.Context(), <-in.lookUps)
		if got := said(in.Explain(i, began.Add(refreshEvery))); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestADeployIsWeighedAgainstTheEpisodeThatFollowsIt(t *testing.T) {
	began := time.Now()
	ended, returned := began.Add(2*time.Minute), began.Add(4*time.Minute)
	beforeFirst, between := began.Add(-time.Minute), began.Add(3*time.Minute)
	const lead = "was deployed 1 min before the trouble came back"
	for _, c := range []struct {
		deploys []time.Time
		status  int
		want    string
	}{
		{[]time.Time{between}, 404, "cause: shop v1 " + lead + " in another form"},
		{[]time.Time{between}, 500, "shop v1 " + lead + ", but it had first begun 3 min before that deploy"},
		{[]time.Time{beforeFirst, between}, 500, "cause: shop v1 was deployed 1 min before the first failure; shop v2 " + lead},
		{[]time.Time{began.Add(time.Minute)}, 404, "shop v1 was marked as deployed 1 min after the first failure; if that was the end " +
			"of its rollout, the rollout may be the cause"},
	} {
		in := investigatorWithDeploys(nil, c.deploys...)
		i := *incident("i", alerting.Trouble{Journey: "pay", Outcome: checks.Fail})
		i.Since = began
		in.NoteRun(checks.Result{Journey: "pay", StartedAt: began.Add(-time.Second), Outcome: checks.Pass})
		in.NoteRun(failureWith(began, 500))
		in.Explain(i, began)
		i.Recurrences, i.Episodes = 1, []alerting.Episode{{Number: 1, Since: began, EndedAt: ended}, {Number: 2, Since: returned}}
		in.NoteRun(failureWith(returned, c.status))
		if got := said(in.Explain(i, returned)); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestACountFromBeforeARestartGivesWayToTheRunsSince(t *testing.T) {
	now := time.Now()
	i := *incident("i", alerting.Trouble{Journey: "pay", Outcome: checks.Fail})
	explainAfter := func(statuses ...int) string {
		restarted := plainInvestigator()
		for _, status := range statuses {
			restarted.NoteRun(failureWith(now, status))
		}
		i.Evidence = restarted.Explain(i, now)
		return said(i.Evidence)
	}
	explainAfter(500, 500, 503, 503)
	if got := explainAfter(503); !strings.Contains(got, "(2 of 4 failures)") {
		t.Errorf("after one run: %s", got)
	}
	if got := explainAfter(503, 503, 503, 503, 503); !strings.Contains(got, "(5 of 5 failures)") || strings.Contains(got, "of 4") {
		t.Errorf("after five runs: %s", got)
	}
}
