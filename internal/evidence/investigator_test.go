package evidence

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/evidence/diagnosis"
	"github.com/probe/probe/internal/readiness"
)

// scene has a service of forty pods, all of which pass.
type scene struct {
	*Investigator
	log   sync.Mutex
	asked []checks.Pod
}

func play(t *testing.T, steps []string, plan []checks.PlannedStep, test func(*testing.T, *scene)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		pods := PodOptions{Sample: 3, Steps: steps}
		for i := range 40 {
			pods.Listed = append(pods.Listed, readiness.Pod{Name: strings.Repeat("p", i+1), Address: "pod:80", Version: "stable"})
		}
		pods.Listed[17].Version = "canary"
		s := &scene{}
		s.Investigator = New(Options{
			Services: map[string]Service{"shop": {Pods: pods}}, Plan: func(string) []checks.PlannedStep { return plan },
			RunAt: func(_ context.Context, _ string, pod checks.Pod) (checks.Result, error) {
				s.log.Lock()
				defer s.log.Unlock()
				s.asked = append(s.asked, pod)
				return checks.Result{Outcome: checks.Pass}, nil
			},
		})
		go s.Run(t.Context())
		test(t, s)
	})
}

func (s *scene) fail(journey string, class checks.Class) alerting.Trouble {
	s.NoteRun(checks.Result{
		Journey: journey, StartedAt: time.Now(), Outcome: checks.Fail,
		Failure: &checks.Failure{Class: class}, Steps: []checks.StepResult{{Status: 200}},
	})
	return alerting.Trouble{Journey: journey, Outcome: checks.Fail}
}

// settle explains an incident as the engine would, for half a minute.
func (s *scene) settle(i *alerting.Incident) []checks.Pod {
	for range 30 {
		if fresh := s.Explain(*i, time.Now()); fresh != nil {
			i.Evidence = fresh
		}
		time.Sleep(time.Second)
	}
	s.log.Lock()
	defer s.log.Unlock()
	return s.asked
}

func incident(id string, troubles ...alerting.Trouble) *alerting.Incident {
	return &alerting.Incident{ID: id, Kind: alerting.Availability, Service: "shop", Since: time.Now(), Journeys: troubles}
}

var (
	oneOrigin  = []checks.PlannedStep{{Name: "pay", Origin: "https://shop:443"}}
	twoOrigins = []checks.PlannedStep{{Name: "login", Origin: "https://idp:443"}, oneOrigin[0]}
)

func TestSurveyIsBoundedAndIncludesTheOddVersion(t *testing.T) {
	play(t, nil, oneOrigin, func(t *testing.T, s *scene) {
		s.settle(incident("first", s.fail("a", checks.ClassStatus)))
		asked := s.settle(incident("flapped", s.fail("a", checks.ClassStatus)))
		if len(asked) != 9 || !slices.ContainsFunc(asked, func(p checks.Pod) bool { return len(p.Name) == 18 }) {
			t.Errorf("asked %v", asked)
		}
	})
}

func TestAnotherOriginsRequestNeverGoesToAPod(t *testing.T) {
	play(t, nil, twoOrigins, func(t *testing.T, s *scene) {
		i := incident("i", s.fail("a", checks.ClassStatus))
		if asked := s.settle(i); len(asked) > 0 || !strings.Contains(strings.Join(i.Evidence.Gaps, ""), "set pods.steps") {
			t.Errorf("asked %v; evidence %+v", asked, i.Evidence)
		}
	})
	play(t, []string{"pay"}, twoOrigins, func(t *testing.T, s *scene) {
		if asked := s.settle(incident("i", s.fail("a", checks.ClassStatus))); !slices.Equal(asked[0].Steps, []string{"pay"}) {
			t.Errorf("asked %v", asked)
		}
	})
}

func TestEvidenceMovesOnToAJourneyThatStillFails(t *testing.T) {
	play(t, nil, twoOrigins, func(t *testing.T, s *scene) {
		i := incident("i", s.fail("a", checks.ClassExpect), s.fail("b", checks.ClassDNS))
		for _, want := range []string{"wrong_answer", "dns", "dns"} {
			s.settle(i)
			if len(i.Evidence.Findings) == 0 || i.Evidence.Findings[0].Code != want {
				t.Fatalf("evidence is %+v, want %s", i.Evidence, want)
			}
			if at := slices.IndexFunc(i.Journeys, func(j alerting.Trouble) bool { return j.Outcome == checks.Fail }); at >= 0 {
				i.Journeys[at].Outcome = checks.Pass
				for range 30 {
					s.NoteRun(checks.Result{Journey: i.Journeys[at].Journey, Outcome: checks.Pass})
				}
			}
		}
	})
}

func TestARunIsNotedWhileAnIncidentIsBeingExplained(t *testing.T) {
	var in *Investigator
	noted := false
	in = New(Options{Deploys: func(string, string) diagnosis.Deploys {
		if noted = in.mu.TryLock(); noted {
			in.mu.Unlock()
		}
		return diagnosis.Deploys{}
	}})
	in.NoteRun(failure(time.Now(), checks.ClassStatus))
	i := *incident("i", alerting.Trouble{Journey: "pay", Outcome: checks.Fail})
	wasNews := in.IsNews(i)
	if in.Explain(i, time.Now()) == nil || !noted {
		t.Error("the rules hold the lock")
	}
	again := i
	again.Recurrences++
	if !wasNews || in.IsNews(i) || !in.IsNews(again) {
		t.Error("only a new incident or episode is news")
	}

	// The race detector sees to it that the rules read nothing that a run writes.
	var running sync.WaitGroup
	in.Configure(Options{Plan: func(string) []checks.PlannedStep { return oneOrigin }})
	running.Go(func() {
		for turn := range 300 {
			r := failure(time.Now(), checks.ClassStatus)
			if turn%7 > 2 {
				r.Outcome, r.Failure = checks.Pass, nil
			}
			r.Steps[0].Answer = &checks.Answer{Headers: map[string]string{"x-pod": string(r.Outcome)}}
			in.NoteRun(r)
		}
	})
	for minutes := range 100 {
		in.Explain(i, time.Now().Add(time.Duration(minutes)*time.Minute))
	}
	running.Wait()
}
