package alerting

import (
	"strings"
	"testing"
	"time"
)

// explainedRig has an incident whose likely cause is what cause points to.
func explainedRig(t *testing.T, d Destination, cause *Finding) *rig {
	s := service("checkout", "pay")
	s.Journeys[0].Rule.MergeRecurrences = true
	d.Name, d.Events = "slack", []Event{Explained}
	r := newRig(t, Options{
		Services: []Service{s}, Destinations: []Destination{d},
		Explain: func(Incident, time.Time) *Evidence { return &Evidence{Findings: []Finding{*cause}} },
	})
	r.play("pay=FFF")
	r.expect(opened)
	return r
}

const explained = "slack explained checkout ready_but_failing"

func says(text string) Finding { return Finding{Code: "server_says", Text: text, Cause: true} }

func TestAChangedCauseIsToldOnceAndChangedFiguresAreNot(t *testing.T) {
	refused := says("the server says: connection refused after 900 ms, request 7f3a-11 (3 of 4 failures)")
	cause := refused
	r := explainedRig(t, Destination{}, &cause)
	for _, step := range []struct {
		cause Finding
		told  bool
	}{
		{says("the server says: connection refused after 1.2 s, request 90bc-42"), false},
		{says("the server says: connection refused after 2 min, request 1; also seen in 2 pods"), false},
		{says("the server says: too many clients"), true},
		{refused, false},
		{says("the server says: too many clients (9 of 9 failures)"), false},
		{Finding{Code: "changed_at_onset", Text: "it changed", Subject: "x-version 2.4.1", Cause: true}, true},
		{Finding{Code: "failures_share", Text: "9 of 9 have it", Subject: "x-version 2.4.1", Cause: true}, false},
		{Finding{Code: "failures_share", Text: "9 of 9 have it", Subject: "x-version 2.4.2", Cause: true}, true},
	} {
		t.Log(step.cause.Text)
		cause = step.cause
		r.play("pay=FFFFFF")
		if step.told {
			r.expect(explained)
		}
		r.restart()
		r.play("pay=FFFFFF")
		r.expect()
	}
	if timeline := r.Open()[0].Timeline; len(timeline) > 6 {
		t.Errorf("the timeline repeats itself: %v", timeline)
	}
}

func TestErrorsThatTakeTurnsAreNoNews(t *testing.T) {
	cause := says("cart apple is locked")
	r := explainedRig(t, Destination{}, &cause)
	for _, name := range strings.Fields("pear plum fig lime kiwi date") {
		cause = says("cart " + name + " is locked")
		r.play("pay=FF")
	}
	r.expect()
}

func TestARecurrenceIsToldOnlyIfItHasAnotherCause(t *testing.T) {
	cause := says("connection refused")
	r := explainedRig(t, Destination{}, &cause)
	r.play("pay=" + recovery + "FFFFFF")
	r.sent = nil // the first recurrence pages again, and later ones do not
	r.play("pay=" + recovery + "FFFFFF")
	r.expect()
	r.play("pay=" + recovery)
	cause = says("disk full")
	r.play("pay=FFFFFFFF")
	r.expect(explained)
}

func TestAnEditSufficesOnlyForAFirstCauseSoonAfterThePage(t *testing.T) {
	for wait, want := range map[string][]string{"F": nil, strings.Repeat("F", 20): {explained}} {
		cause := Finding{Code: "hanging"}
		r := explainedRig(t, Destination{EditsFirstCause: true}, &cause)
		r.play("pay=" + wait)
		cause = says("connection refused")
		r.play("pay=F")
		r.expect(want...)
		cause = Finding{Code: "one_pod", Cause: true}
		r.play("pay=F")
		r.expect(explained)
	}
}
