package evidence

import (
	"slices"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/readiness"
)

func plainInvestigator() *Investigator {
	return New(Options{Services: map[string]Service{"shop": {}}, Plan: func(string) []checks.PlannedStep { return oneOrigin }})
}

func failure(at time.Time, class checks.Class) checks.Result {
	return checks.Result{
		Journey: "pay", StartedAt: at, Duration: 3 * time.Second, Outcome: checks.Fail,
		Failure: &checks.Failure{Class: class}, Steps: []checks.StepResult{{Duration: 3 * time.Second}},
	}
}

func finds(ev *alerting.Evidence, code string) bool {
	return ev != nil && slices.ContainsFunc(ev.Findings, func(f alerting.Finding) bool { return f.Code == code })
}

func TestReadinessIsCalledBlindOnlyIfItAnsweredWhileARunFailed(t *testing.T) {
	in, now := plainInvestigator(), time.Now()
	i := *incident("i", alerting.Trouble{Journey: "pay", Outcome: checks.Fail})
	i.Readiness.State = alerting.Ready
	explain := func() *alerting.Evidence {
		now = now.Add(refreshEvery)
		return in.Explain(i, now)
	}
	in.NotePods("shop", []readiness.Pod{{Name: "a", Ready: true, Answered: 2 * time.Second}})
	in.NoteRun(failure(now, checks.ClassTimeout))
	explain()
	in.NotePods("shop", []readiness.Pod{{Name: "a", Ready: true, Answered: time.Millisecond}})
	if finds(explain(), "readiness_blind") {
		t.Error("an answer from after the failure was held against readiness")
	}
	in.NoteRun(failure(now, checks.ClassTimeout))
	i.Readiness.State = alerting.Unknown
	if finds(explain(), "readiness_blind") {
		t.Error("readiness was not up for the whole of that run")
	}
	in.NoteRun(failure(now, checks.ClassTimeout))
	i.Readiness.State = alerting.Ready
	if !finds(explain(), "readiness_blind") {
		t.Error("a run failed while readiness answered at once, and that was not found")
	}
}

func TestEachEpisodeIsExplainedByItsOwnRuns(t *testing.T) {
	in, now := plainInvestigator(), time.Now()
	i := *incident("i", alerting.Trouble{Journey: "pay", Outcome: checks.Fail})
	for range 9 {
		in.NoteRun(failure(now, checks.ClassDNS))
	}
	if !finds(in.Explain(i, now), "dns") {
		t.Fatal("the first episode has no cause")
	}
	for range 10 {
		in.NoteRun(checks.Result{Journey: "pay", Outcome: checks.Pass})
	}
	now = now.Add(refreshFor + time.Minute)
	i.Recurrences, i.Episodes = 1, []alerting.Episode{{Number: 1}, {Number: 2, Since: now}}
	for range 3 {
		in.NoteRun(failure(now, checks.ClassTLS))
	}
	if ev := in.Explain(i, now); finds(ev, "dns") || !finds(ev, "tls") {
		t.Errorf("the second episode: %+v", ev)
	}
	if facts := in.facts(in.inquiries["i"]); facts.Runs != 3 {
		t.Errorf("%d of %d runs failed, want 3 of 3", len(facts.Bad), facts.Runs)
	}
}

func TestRunThatEndedInAQuarantineDoesNotExplainAnOutage(t *testing.T) {
	in, now := plainInvestigator(), time.Now()
	unproven := failure(now, checks.ClassProof)
	unproven.Steps[0].Checks = []checks.Check{{Proof: true}}
	in.NoteRun(unproven)
	in.NoteRun(failure(now, checks.ClassDNS))
	outage := *incident("outage", alerting.Trouble{Journey: "pay", Outcome: checks.Fail})
	quarantine := alerting.Incident{ID: "quarantine", Kind: alerting.Safety, Subject: "pay", Since: now}
	if ev := in.Explain(outage, now); finds(ev, "dry_run_ignored") || !finds(ev, "dns") {
		t.Errorf("the outage: %+v", ev)
	}
	if ev := in.Explain(quarantine, now); !finds(ev, "dry_run_ignored") || finds(ev, "dns") {
		t.Errorf("the quarantine: %+v", ev)
	}
}
