package evidence

import (
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

func TestThePageOfARealOutageNoLongerBlamesProbesCredentials(t *testing.T) {
	for _, other := range []string{"", "b"} { // as when readiness drops, and when another journey fails
		play(t, nil, twoOrigins, func(t *testing.T, s *scene) {
			refused := &checks.Failure{Class: checks.ClassStatus, Refusal: checks.RefusedCredentials}
			i := incident("i", alerting.Trouble{Journey: "a", Outcome: checks.Fail, Failure: refused})
			i.Refusal = refused.Refusal
			for range 20 {
				s.NoteRun(checks.Result{
					Journey: "a", StartedAt: time.Now(), Outcome: checks.Fail, Failure: refused, Steps: []checks.StepResult{{Status: 401}},
				})
				s.settle(i)
			}
			if cause, _ := i.Evidence.LikelyCause(); cause.Code != "probe_credentials" {
				t.Fatalf("the cause is %+v", cause)
			}

			i.Refusal = ""
			if other != "" {
				trouble := s.fail(other, checks.ClassTimeout)
				trouble.Failure = &checks.Failure{Class: checks.ClassTimeout}
				i.Journeys = append(i.Journeys, trouble)
			}
			fresh := s.Explain(*i, time.Now())
			if cause, _ := fresh.LikelyCause(); fresh == nil || cause.Code == "probe_credentials" || other != "" && fresh.Journey != other {
				t.Errorf("with the journey %q, the evidence is %+v", other, fresh)
			}
		})
	}
}
