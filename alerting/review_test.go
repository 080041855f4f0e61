package alerting

import (
	"strings"
	"testing"
	"time"
)

func reviewRig(t *testing.T, others ...Service) *rig {
	s := publicService("checkout", "pay")
	s.Journeys[0].Rule.MergeRecurrences = true
	return newRig(t, Options{Services: append(others, s), Review: true})
}

func TestUnderReviewAnIncidentPagesAtOnceAndWaitsForApproval(t *testing.T) {
	for runs, impact := range map[string]Impact{"SSSS": Slowness, "FFFF": PartialOutage, "FFFFFFFF": MajorOutage} {
		r := reviewRig(t)
		r.play("pay=." + runs)
		page := r.sent[0].Incident
		if !strings.Contains(page.Detail, "waits for approval") || !strings.Contains(page.Detail, "probe incident publish "+page.ID) {
			t.Errorf("the page says: %s", page.Detail)
		}
		r.restart()
		r.pods("checkout", Ready)
		r.expectPublic("", true)
		if status, _ := r.Service("checkout", r.now); !status.InReview || r.downtime() != int64(strings.Count(runs, "F")) {
			t.Errorf("in review: %t, with %d failed runs in its uptime", status.InReview, r.downtime())
		}

		if !r.Publish(page.ID, "ada", r.now) || r.Publish(page.ID, "ada", r.now) {
			t.Fatal("it must be published once")
		}
		r.wait(0)
		r.expectPublic(impact, false)
		if i := r.Open()[0]; !i.ImpactSince.Equal(i.Since) || i.Detail != "" {
			t.Errorf("it is published from %s and began at %s: %s", i.ImpactSince, i.Since, i.Detail)
		}
	}
}

func TestUnderReviewEachEpisodeWaitsAnew(t *testing.T) {
	r := reviewRig(t)
	r.play("pay=.FFFF")
	id := r.Open()[0].ID
	r.Publish(id, "ada", r.now)
	r.play("pay=" + recovery + "FFFF")
	r.expectPublic("", true)

	r.play("pay=" + recovery[:15])
	if status, _ := r.Service("checkout", r.now); status.Withheld || !r.Open()[0].Held() {
		t.Fatalf("between episodes, the service is %+v", status)
	}
	r.Publish(id, "ada", r.now)
	if episode := r.Open()[0].LatestEpisode(); episode.Impact != PartialOutage || episode.Verdict != ReadyButFailing {
		t.Errorf("the episode that was published after its end is %+v", episode)
	}
	r.play("pay=FFFF")
	r.expectPublic("", true)
}

func TestAnIncidentThatEndsUnapprovedCanBePublishedAfterwards(t *testing.T) {
	r := reviewRig(t)
	r.play("pay=.FFFF" + recovery)
	ended := r.expect("slack opened checkout ready_but_failing", "slack resolved checkout ready_but_failing")[1].Incident
	if ended.Impact != "" || !strings.Contains(ended.Detail, "Customers were not told") {
		t.Fatalf("it ended as %+v", ended)
	}
	if !r.PublishResolved(r.stored[ended.ID], "ada", r.now) {
		t.Fatal("it was not published")
	}
	r.wait(0)
	r.expect()
	r.play("pay=FFFF") // its return must not undo that
	if first := r.Open()[0].Episodes[0]; first.Impact != PartialOutage || !first.ImpactSince.Equal(ended.Since) {
		t.Errorf("its first episode is %+v", first)
	}
}

func TestReviewLeavesOutPrivateServicesAndMaintenance(t *testing.T) {
	r := reviewRig(t, service("private", "inside"))
	r.SetMaintenance([]Maintenance{{Name: "upgrade", Services: []string{"checkout"}, Start: r.now, Duration: 55 * time.Second}})
	r.play("pay=.FFFF..", "inside=.FFFFFF")
	for _, i := range r.Open() {
		if i.Withheld != "" {
			t.Errorf("%s waits for approval", i.Service)
		}
	}
}
