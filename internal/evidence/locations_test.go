package evidence

import (
	"cmp"
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

func TestAFirstPageWaitsForEvidenceOfItsOwnEpisode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := NewLocations(New(Options{Plan: func(string) []checks.PlannedStep { return nil }}))
		says := func(text string) {
			l.NoteEvidence("eu", "shop", &alerting.Evidence{
				At: time.Now(), Journey: "shop", Findings: []alerting.Finding{{Code: "server_says", Text: text, Cause: true}},
			})
		}
		says("of the earlier episode")
		l.NoteRun("shop", checks.Result{Journey: "shop", Location: "eu", Outcome: checks.Pass, StartedAt: time.Now()})
		time.Sleep(time.Minute)

		i := alerting.Incident{
			ID: "i", Kind: alerting.Availability, Service: "shop", Since: time.Now(),
			Journeys:  []alerting.Trouble{{Journey: "shop", Outcome: checks.Fail}},
			Locations: []alerting.LocationVerdict{{Name: "eu", Verdict: alerting.Failing}},
		}
		time.AfterFunc(200*time.Millisecond, func() { says("of this episode") })
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		l.Await(ctx, []alerting.Incident{i})
		if cause, _ := l.Explain(i, time.Now()).LikelyCause(); cause.Text != "of this episode" || ctx.Err() != nil {
			t.Errorf("after %s, the cause is %q", time.Since(i.Since), cause.Text)
		}
	})
}

func TestEvidenceIsCompleteOnceEveryTroubledLocationHasReportedOrHadItsTime(t *testing.T) {
	for _, reports := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			l := NewLocations(New(Options{Plan: func(string) []checks.PlannedStep { return nil }}))
			i := alerting.Incident{
				ID: "i", Kind: alerting.Availability, Service: "shop", Since: time.Now(),
				Journeys:  []alerting.Trouble{{Journey: "shop", Outcome: checks.Fail}},
				Locations: []alerting.LocationVerdict{{Name: "eu", Verdict: alerting.Failing}, {Name: "us", Verdict: alerting.Failing}},
			}
			isGatheringAfter := func(wait time.Duration) bool {
				time.Sleep(wait)
				i.Evidence = cmp.Or(l.Explain(i, time.Now()), i.Evidence)
				return i.Evidence.Gathering
			}
			l.NoteEvidence("eu", "shop", &alerting.Evidence{At: time.Now(), Journey: "shop"})
			if !isGatheringAfter(0) || !isGatheringAfter(awaitedFor/2) {
				t.Error("the evidence is complete without that of us")
			}
			wait := awaitedFor / 2
			if reports {
				l.NoteEvidence("us", "shop", &alerting.Evidence{At: time.Now(), Journey: "shop"})
				wait = 0
			}
			if isGatheringAfter(wait) {
				t.Errorf("the evidence is still being gathered; us has reported: %t", reports)
			}
		})
	}
}
