package notify

import (
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

func TestAStorySaysWhoseRunsItCountsAndHowEachLocationDoes(t *testing.T) {
	locations := []alerting.LocationVerdict{
		{Name: "ap-south", Verdict: alerting.NoData},
		{Name: "eu-west", Verdict: alerting.ReadyButFailing},
		{Name: "us-east", Verdict: alerting.ReadyButFailing},
	}
	votes := &alerting.Votes{Locations: []alerting.Vote{
		{LocationVerdict: locations[0], Outcome: checks.Fail},
		{LocationVerdict: alerting.LocationVerdict{Name: "eu-west", Verdict: alerting.Healthy}},
	}}
	since := time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)
	i := alerting.Incident{Locations: locations, Journeys: []alerting.Trouble{
		{
			Journey: "pay", Outcome: checks.Fail, Bad: 3, Runs: 4, Since: since,
			Location: "eu-west", Failure: &checks.Failure{Message: "504"},
		},
		{Journey: "browse", Outcome: checks.Pass, Votes: votes},
	}}
	want := "pay: 504\n3 of 4 runs from eu-west failed since 2027-01-04 12:00:00 UTC.\nbrowse passes from eu-west.\n" +
		"By location: ready but failing from eu-west, us-east; no data from ap-south."
	if got := Story(i); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
