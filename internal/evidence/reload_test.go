package evidence

import (
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/readiness"
)

// reloadDuringASurvey returns how many runs went to pods in all, and the gaps in the final evidence.
func reloadDuringASurvey(t *testing.T, edit func(*Options)) (runs int, gaps string) {
	t.Helper()
	play(t, nil, oneOrigin, func(t *testing.T, s *scene) {
		i := incident("i", s.fail("a", checks.ClassStatus))
		i.Evidence = s.Explain(*i, time.Now())
		time.Sleep(betweenRuns * 3 / 2)

		options := s.options
		edit(&options)
		s.Configure(options)
		runs = len(s.settle(i))
		gaps = strings.Join(i.Evidence.Gaps, "; ")
		if i.Evidence.Gathering {
			t.Error("the evidence is still being gathered")
		}
	})
	return runs, gaps
}

func TestASurveyGoesOnThroughAReloadThatChangesSomethingElse(t *testing.T) {
	runs, gaps := reloadDuringASurvey(t, func(o *Options) { o.TraceURL = "http://traces.test/{trace_id}" })
	if runs != 9 || gaps != "" {
		t.Errorf("%d runs at pods, and the gaps %q", runs, gaps)
	}
}

func TestASurveyStopsWhenAReloadChangesWhatMayGoToPods(t *testing.T) {
	for name, edit := range map[string]func(*Options){
		"pods are turned off":    func(o *Options) { o.Services = map[string]Service{"shop": {}} },
		"the service is removed": func(o *Options) { o.Services = nil },
		"a step goes elsewhere":  func(o *Options) { o.Plan = func(string) []checks.PlannedStep { return twoOrigins } },
	} {
		runs, gaps := reloadDuringASurvey(t, edit)
		if runs != 1 || !strings.Contains(gaps, "the config has changed") {
			t.Errorf("when %s: %d runs at pods, and the gaps %q", name, runs, gaps)
		}
	}
}

func TestASurveyGoesOnThroughAReloadThatLeavesItsRunsAsTheyWere(t *testing.T) {
	runs, gaps := reloadDuringASurvey(t, func(o *Options) {
		pods := o.Services["shop"].Pods
		pods.Every = time.Minute
		pods.Listed = append([]readiness.Pod{{Name: "new", Address: "new:80"}}, pods.Listed...)
		o.Services = map[string]Service{"shop": {Pods: pods}}
	})
	if runs != 9 || gaps != "" {
		t.Errorf("%d runs at pods, and the gaps %q", runs, gaps)
	}
}

func TestEvidenceThatARestartCutOffImprovesWithoutAskingThePodsAgain(t *testing.T) {
	play(t, nil, oneOrigin, func(t *testing.T, s *scene) {
		i := incident("i", s.fail("a", checks.ClassDNS))
		i.Evidence = &alerting.Evidence{Gathering: true}
		asked := s.settle(i)
		if len(asked) > 0 || i.Evidence.Gathering || !finds(i.Evidence, "dns") || len(i.Evidence.Gaps) != 1 {
			t.Errorf("asked %v; evidence %+v", asked, i.Evidence)
		}
	})
}
