package slack

import (
	"strings"
	"testing"

	"github.com/probe/probe/alerting"
)

func TestDigestCountsUnconfirmedDryRunsHoweverLongTheLine(t *testing.T) {
	incident := alerting.Incident{Title: strings.Repeat("long ", 100), Journeys: []alerting.Trouble{{Unconfirmed: 4}}}
	if line := digestLine(alerting.Notification{Incident: incident}); !strings.Contains(line, "4 unconfirmed dry runs") {
		t.Errorf("not told: %s", line)
	}
}

// The message above a reply may be a digest, which is never edited.
func TestReplyCountsUnconfirmedDryRuns(t *testing.T) {
	incident := alerting.Incident{Title: "shop is down", Journeys: []alerting.Trouble{{Unconfirmed: 4}}}
	reply := layout{}.brief(alerting.Notification{Event: alerting.Reminder, Incident: incident})
	if !strings.Contains(reply.text, "4 unconfirmed dry runs") {
		t.Errorf("not told: %s", reply.text)
	}
}
