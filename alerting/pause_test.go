package alerting

import (
	"strings"
	"testing"
	"time"
)

func (r *rig) pause(length time.Duration, journeys ...string) {
	until := map[string]time.Time{}
	for _, j := range journeys {
		until[j] = r.now.Add(length)
	}
	r.SetPauses(until, r.now)
	r.wait(0)
}

// pausedOutage has paged for pay, which is then paused for an hour. Its route reminds every ten minutes.
func pausedOutage(t *testing.T) *rig {
	r := newRig(t, Options{
		Services: []Service{service("checkout", "pay", "browse")},
		Routes:   []Route{{Destinations: []string{"slack"}, Remind: 10 * time.Minute}},
	})
	r.play("pay=.FFFF", "browse=.....")
	r.expect("slack opened checkout ready_but_failing")
	r.pause(time.Hour, "pay")
	return r
}

func TestAPausedOutageIsNeitherRemindedOfNorCalledRecovered(t *testing.T) {
	r := pausedOutage(t)
	r.play("pay=......", "browse="+strings.Repeat(".", 350)) // runs that were under way count for nothing
	r.expect()
	r.expectVerdict(Paused)
	open := r.Open()
	const title = "checkout: pay was paused, and has not been seen to recover"
	if len(open) != 1 || open[0].Title != title || open[0].SuppressedBy != "pause:pay" {
		t.Fatalf("open: %+v", open)
	}
	if run := r.runs[10]; run.Journey != "pay" || run.Excuse != InPause {
		t.Errorf("a run of %s in the pause has the excuse %q", run.Journey, run.Excuse)
	}
}

func TestAfterAPauseOnlySeveralPassesResolveItsIncident(t *testing.T) {
	for _, restarts := range []bool{false, true} {
		r := pausedOutage(t)
		r.play("browse=" + strings.Repeat(".", 361))
		if restarts {
			r.restart()
			r.pods("checkout", Ready)
		}
		r.play("pay=..F....", "browse=.......")
		r.expect()
		r.expectVerdict(NoData)
		r.play("pay=.", "browse=.")
		if title := r.expect("slack resolved checkout ready_but_failing")[0].Incident.Title; !strings.HasSuffix(title, "pay is failing") {
			t.Errorf("it was: %s", title)
		}
	}
}

func TestAJourneyThatStillFailsAfterItsPausePagesAnew(t *testing.T) {
	r := pausedOutage(t)
	r.Acknowledge(r.Open()[0].ID, "ada", r.now)
	r.pause(0)
	r.sent = nil
	r.play("pay=FFFF", "browse=....")
	if page := r.expect("slack escalated checkout ready_but_failing")[0]; page.Raises != 1 || page.Incident.AcknowledgedBy != "" {
		t.Errorf("the page is %+v", page)
	}
}

func TestAPauseDoesNotSwallowThePageOfAnotherJourney(t *testing.T) {
	r := pausedOutage(t)
	r.play("browse=FFFF")
	page := r.expect("slack escalated checkout ready_but_failing")[0]
	if page.Raises != 1 || !strings.HasSuffix(page.Incident.Title, "but browse is failing") ||
		!strings.Contains(page.Incident.Detail, "pay was paused") {
		t.Errorf("the page is %+v", page)
	}
	r.play("browse=" + recovery)
	r.expect()
}

func TestPausingAJourneyThatHasRecoveredKeepsNoIncidentOpen(t *testing.T) {
	r := newRig(t, Options{Services: []Service{service("checkout", "pay", "browse")}})
	r.play("pay=.FFFF"+recovery, "browse="+strings.Repeat("F", 35))
	r.sent = nil
	r.pause(time.Hour, "pay")
	r.play("browse=" + recovery)
	r.expect("slack resolved checkout ready_but_failing")
}

func TestAPausedDependencyHoldsBackNoPage(t *testing.T) {
	options := Options{Services: []Service{service("checkout", "pay"), service("pricing", "price")}}
	options.Services[0].DependsOn = []string{"pricing"}
	r := newRig(t, options)
	r.play("pay=.....", "price=.FFFF")
	r.sent = nil
	r.pause(time.Hour, "price")
	r.play("pay=FFF")
	r.expect("slack opened checkout ready_but_failing")
}

func TestRareJourneysRunSoonAfterAPauseButNotTogether(t *testing.T) {
	s := service("checkout", "a", "b", "often", "nightly")
	for _, at := range []int{0, 1, 3} {
		s.Journeys[at].Interval = time.Hour
	}
	s.Journeys[3].Next = func(t time.Time) time.Time { return t.Add(time.Hour) }
	r := newRig(t, Options{Services: []Service{s}})
	r.pause(time.Minute, "a", "b", "often", "nightly")
	r.wait(time.Minute)
	if runs := r.ExtraRuns(); len(runs) != 2 || runs[0].Journey != "a" || runs[1].Pause <= runs[0].Pause {
		t.Errorf("the extra runs are %v", runs)
	}
}

func TestTheResolutionAfterAPauseNoLongerSpeaksOfIt(t *testing.T) {
	r := pausedOutage(t)
	open := r.byName["checkout"].incident
	r.pause(0)
	r.play("pay=......", "browse=......")
	if detail := r.expect("slack resolved checkout ready_but_failing")[0].Incident.Detail; detail != "" {
		t.Errorf("the resolution says %q", detail)
	}
	var notes []string
	for _, entry := range open.Timeline {
		notes = append(notes, entry.Text)
	}
	if got := strings.Join(notes, "; "); !strings.Contains(got, "the pause of pay ended; "+noLongerHeldBack) {
		t.Errorf("the timeline has %s", got)
	}
}
