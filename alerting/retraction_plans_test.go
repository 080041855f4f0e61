package alerting

import (
	"strings"
	"testing"
	"time"
)

// falseAlarmInWindow has retracted the failures of pay. Then a window begins, which covers ten runs.
func falseAlarmInWindow(t *testing.T) *rig {
	r := newRig(t, Options{Services: []Service{publicService("checkout", "pay", "browse")}})
	r.play("pay=..FFFFFFFFFF", "browse=............")
	r.retract()
	r.SetMaintenance([]Maintenance{{Name: "upgrade", Start: r.now, Duration: 95 * time.Second}})
	r.sent = nil
	return r
}

func TestMaintenanceDoesNotTurnAFalseAlarmIntoAnOutage(t *testing.T) {
	r := falseAlarmInWindow(t)
	r.pods("checkout", Unready)
	r.play("pay=LLLLLLLLL", "browse=FFFFFFFFF")
	r.pods("checkout", Ready)
	r.play("pay=F"+strings.Repeat("F", len(recovery)), "browse=F"+recovery)
	r.expectImpact("")
	r.expect()
	if r.Open()[0].Recurrences != 0 {
		t.Errorf("the episodes are %+v", r.Open()[0].Episodes)
	}
}

func TestAnOutageThatOutlastsAWindowEndsAFalseAlarm(t *testing.T) {
	for name, outage := range map[string]func(r *rig){
		"another journey": func(r *rig) { r.play("pay=FFFFFFFFFFFF", "browse=FFFFFFFFFFFF") },
		"the pods": func(r *rig) {
			r.pods("checkout", Unready)
			r.play("pay=FFFFFFFFFFFF", "browse=............")
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := falseAlarmInWindow(t)
			outage(r)
			if i := r.Open()[0]; i.Impact == "" || i.Recurrences != 1 || len(r.sent) == 0 || r.sent[0].Event != Escalated {
				t.Errorf("the incident is %+v, and on-call got %v", i, r.sent)
			}
		})
	}
}

func TestAPausedFalseAlarmKeepsNoLaterOutageOpen(t *testing.T) {
	r := newRig(t, Options{Services: []Service{publicService("checkout", "pay", "browse")}})
	r.play("pay=..FFFFFFFFFF", "browse=............")
	r.retract()
	r.pause(24*time.Hour, "pay")
	r.sent = nil
	r.play("browse=FFFFFF")
	r.expect("slack escalated checkout ready_but_failing")
	r.play("browse=" + strings.Repeat(".", 250))
	r.expect("slack resolved checkout ready_but_failing")
}
