package notify_test

import (
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/notify"
)

func TestAnIncidentThatMovesDoesNotReadAsARecovery(t *testing.T) {
	moved := alerting.Notification{Event: alerting.Resolved}
	moved.Incident = alerting.Incident{ResolvedAt: time.Now(), Resolution: "it goes on in another incident", Superseded: true}
	shared := moved
	shared.Members = []alerting.Member{{Service: "cart", Verdict: alerting.Failing}}
	for _, batch := range [][]alerting.Notification{{moved}, {shared}, {moved, moved}} {
		m := notify.Describe(batch, "")
		text := strings.ToLower(m.Title + strings.Join(m.Lines, "\n"))
		if m.State == notify.Resolved || strings.Contains(text, "resolved") || !strings.Contains(text, "moved") {
			t.Errorf("%+v", m)
		}
	}
}

func TestAHubsPageCountsAtLeastAndIsNotAffectedThroughItsMembers(t *testing.T) {
	n := alerting.Notification{Members: []alerting.Member{{Service: "pay", Unconfirmed: 2, Affected: []string{"cart", "shop"}}}}
	n.Incident = alerting.Incident{Service: "shop", Journeys: []alerting.Trouble{{Journey: "buy", Location: "eu", Unconfirmed: 3}}}
	story := notify.PageStory(n, 1000)
	for _, want := range []string{"At least 2 unconfirmed", "buy sent at least 3 unconfirmed", "through those: cart."} {
		if !strings.Contains(story, want) {
			t.Errorf("%q is not in %q", want, story)
		}
	}
}
