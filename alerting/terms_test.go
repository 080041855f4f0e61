package alerting

import (
	"slices"
	"testing"
)

func TestJourneysThatAreNearlyAlikeAreEachJudgedByTheirOwnRule(t *testing.T) {
	r := newRig(t, Options{Services: []Service{service("checkout", "browse", "pay", "ship")}})
	for _, strict := range []string{"pay", "browse", "ship"} {
		s := service("checkout", "browse", "pay", "ship")
		at := slices.IndexFunc(s.Journeys, func(j Journey) bool { return j.Name == strict })
		s.Journeys[at].Rule.Consecutive = 1
		r.Configure(Options{Services: []Service{s}}, r.now)

		r.play("browse=.F", "pay=.F", "ship=.F")
		for _, j := range s.Journeys {
			if isFailing := r.IsFailing(j.Name); isFailing != (j.Name == strict) {
				t.Errorf("only %s fails at its first bad run, but %s is failing: %t", strict, j.Name, isFailing)
			}
		}
		r.play("browse="+recovery, "pay="+recovery, "ship="+recovery)
	}
}
