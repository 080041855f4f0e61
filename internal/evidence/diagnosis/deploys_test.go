package diagnosis

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

// withMarkers is a minute of failures of checkout, with markers such as "checkout -90s". Versions count from v1.
func withMarkers(t *testing.T, markers ...string) Facts {
	t.Helper()
	f := Facts{Since: began, Bad: answered(500, 5, 5), Runs: 2, Deploys: Deploys{Service: "checkout", Every: 10 * time.Second}}
	f.Usual = checks.Result{StartedAt: began.Add(-10 * time.Second)}
	f.Bad[1].StartedAt = began.Add(time.Minute)
	for i, marker := range markers {
		service, offset, _ := strings.Cut(marker, " ")
		after, err := time.ParseDuration(offset)
		if err != nil {
			t.Fatal(err)
		}
		deploy := alerting.Deploy{Service: service, Version: fmt.Sprint("v", i+1), At: began.Add(after)}
		f.Deploys.Markers = append(f.Deploys.Markers, deploy)
	}
	return f
}

func TestADeployIsBlamedOnlyWhenItsTimingMeansSomething(t *testing.T) {
	hourly := func(f *Facts) { f.Deploys.Every, f.Usual.StartedAt = time.Hour, began.Add(-time.Hour) }
	failedAlike := func(f *Facts) {
		f.Course = Course{Signature: "same", Earlier: []EarlierIncident{{Signature: "same", Since: began.Add(-3 * time.Hour)}}}
	}
	for name, c := range map[string]struct {
		markers string
		change  func(*Facts)
		want    string
	}{
		"shortly before": {"checkout -40s", nil, "cause deploy: checkout v1 was deployed 40"},
		"a dependency":   {"db -2m", nil, "cause deploy: db v1, which checkout depends on, was deployed 2 min before the first failure"},
		"its own first":  {"checkout -2m,db -1m", nil, "cause deploy: checkout v1 was deployed 2 min before the first failure; also"},
		"one release":    {"a -30m,b -30m,c -30m,a -1m", nil, "cause deploy: a v4"},
		"others' habits": {"db -30m,db -20m,db -10m,checkout -1m", nil, "cause deploy: checkout v4"},
		"a second try":   {"checkout -181m,checkout -1m", failedAlike, "cause deploy: checkout v2"},
		"the next run":   {"checkout -40m", hourly, "cause deploy: checkout v1 was deployed 40 min before"},

		"passes since":  {"checkout -12m", nil, "12 min before the first failure, and a run still passed"},
		"long before":   {"checkout -3h", nil, "ruled out: no deploy was marked in the 3 h"},
		"a habit":       {"checkout -19m,checkout -13m,checkout -7m,checkout -1m", nil, "may be chance: there were 3 other deploys"},
		"never passed":  {"checkout -1m", func(f *Facts) { f.Usual = checks.Result{} }, "no earlier pass"},
		"nothing new":   {"checkout -1m", failedAlike, "but it failed in the same way 3 h"},
		"a new error":   {"checkout 20m", func(f *Facts) { f.Course.Change.At = began.Add(22 * time.Minute) }, "the failure changed"},
		"marked late":   {"checkout -3h,checkout 30s", nil, "deploy_marked_late: checkout v2 was marked as deployed 30"},
		"well after":    {"checkout 20m", nil, "deploy_since: checkout v1 was deployed 20 min after the first failure"},
		"it recurs":     {"checkout -1m", func(f *Facts) { f.Deploys.FirstEpisode = began.Add(-time.Hour) }, "deploy_since"},
		"no help":       {"checkout 10m", func(f *Facts) { f.Bad[1].StartedAt = began.Add(time.Hour) }, "has not ended the trouble"},
		"recovery":      {"checkout 65s", func(f *Facts) { f.Deploys.PassesSince = 2 }, "deploy_then_recovery"},
		"a lull":        {"checkout 65s", func(f *Facts) { f.Deploys.PassesSince, f.Runs = 2, 7 }, "deploy_marked_late"},
		"passed anyway": {"checkout 20m", func(f *Facts) { f.Deploys.PassesSince = 99 }, "deploy_since"},
	} {
		f := withMarkers(t, strings.Split(c.markers, ",")...)
		if c.change != nil {
			c.change(&f)
		}
		var said []string
		evidence := Explain(f)
		for _, finding := range evidence.Findings {
			if strings.HasPrefix(finding.Code, "deploy") {
				said = append(said, map[bool]string{true: "cause "}[finding.Cause]+finding.Code+": "+finding.Text)
			}
		}
		for _, finding := range evidence.RuledOut {
			if finding.Code == "deploy" {
				said = append(said, "ruled out: "+finding.Text)
			}
		}
		wantsCause := strings.HasPrefix(c.want, "cause")
		if len(said) != 1 || !strings.Contains(said[0], c.want) || strings.HasPrefix(said[0], "cause") != wantsCause {
			t.Errorf("%s: got %q, want only %q", name, said, c.want)
		}
	}
}

func TestARollbackIsNotTakenForALateMarker(t *testing.T) {
	if said := deployAfter(withMarkers(t, "checkout -1m", "checkout 2m")); len(said) != 1 || said[0].code != "deploy_since" {
		t.Errorf("got %v", said)
	}
}

func TestWithoutMarkersNothingIsSaidOfDeploys(t *testing.T) {
	if said := append(deployBefore(withMarkers(t)), deployAfter(withMarkers(t))...); len(said) > 0 {
		t.Errorf("got %v", said)
	}
}
