package store

import (
	"slices"
	"testing"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

func TestARunKeepsWhatSetsItApartFromTheRunBefore(t *testing.T) {
	s := open(t, tempPath(t))
	r := sampleRun("pay", noon, checks.Pass)
	var want []alerting.Run
	for _, edit := range []func(){
		func() {},
		func() { r.Service = "shop" },
		func() { r.Location = "us" },
		func() { r.Target = "pod-1" },
		func() { r.Steps[0].Name = "sign in" },
		func() { r.Steps[1].Method = "PUT" },
		func() { r.Steps[1].URL += "/now" },
		func() { r.Steps = r.Steps[:1] },
		func() { r.Steps = append(r.Steps, r.Steps[0], r.Steps[0]) },
	} {
		r.Steps = slices.Clone(r.Steps)
		edit()
		s.AddRun(r)
		want = slices.Insert(want, 0, r)
	}
	settle(t, s)

	got := must(s.Runs(t.Context(), alerting.RunQuery{Journey: "pay", Limit: 100}))(t)
	if !slices.EqualFunc(got, want, func(a, b alerting.Run) bool { return document(outlineOf(&a)) == document(outlineOf(&b)) }) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}

func TestARestartHasTheLastRunOfEachOfManyJourneys(t *testing.T) {
	const journeys = 777
	path := tempPath(t)
	s := open(t, path)
	runs := passingRuns(journeys, journeys)
	for _, r := range runs {
		s.AddRun(r)
	}
	closeCleanly(t, s)

	last := must(open(t, path).Load(t.Context()))(t).Memory.LastRuns
	if !slices.EqualFunc(last, runs, func(a checks.Result, b alerting.Run) bool { return a.Journey == b.Journey }) {
		t.Errorf("%d of %d last runs came back, or not in their order", len(last), journeys)
	}
}
