package notify_test

import (
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/notify"
)

func TestHeadlineSaysThatAnOutageRecurs(t *testing.T) {
	again := alerting.Incident{Title: "shop is down", Since: openedAt, Recurrences: 2}
	held, over := again, again
	held.Title = "shop has recovered for now"
	held.HeldUntil = openedAt
	over.Resolution = "shop recovered"
	over.ResolvedAt = openedAt.Add(time.Hour)
	unusual := again
	unusual.Episodes = []alerting.Episode{{Unusual: "it lasts much longer this time"}}
	for want, incident := range map[string]alerting.Incident{
		"episode 3, and it lasts much longer this time)": unusual,
		"shop is down (the outage recurs: episode 3)":    again,
		"shop has recovered for now":                     held,
		" on and off: shop recovered":                    over,
	} {
		if got := notify.Headline(incident); !strings.HasSuffix(got, want) {
			t.Errorf("%q, want %q", got, want)
		}
	}
}

func TestUnconfirmedDryRunsAreToldEvenOfAJourneyThatPassesAgain(t *testing.T) {
	incident := alerting.Incident{Title: "shop is down", Since: openedAt, Journeys: []alerting.Trouble{
		{Journey: "browse", Outcome: checks.Fail}, {Journey: "pay", Outcome: checks.Pass, Unconfirmed: 14},
	}}
	for _, text := range []string{notify.Unconfirmed(incident), notify.Story(incident)} {
		if !strings.Contains(text, "14 unconfirmed dry runs, each of which may have been a real write") {
			t.Errorf("not told: %s", text)
		}
	}
	incident.Journeys[1].Unconfirmed = 0
	if text := notify.Unconfirmed(incident) + notify.Story(incident); strings.Contains(text, "unconfirmed") {
		t.Errorf("told of none: %s", text)
	}
}

func TestStoryMakesOneStatementAboutTheCause(t *testing.T) {
	for _, dependency := range []string{"", "database"} {
		incident := alerting.Incident{Service: "pricing", Cause: dependency, Affected: []string{"shop"}, Evidence: &alerting.Evidence{}}
		story := notify.Story(incident)
		if strings.Count(story, "cause") != 1 || !strings.Contains(story, "shop") || !strings.Contains(story, dependency) {
			t.Errorf("the story is %q", story)
		}
	}
}
