package slack

import (
	"strings"
	"testing"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/testkit/slacktest"
)

func TestPageLinksAnEarlierIncidentAndALaterCauseGoesInItsThread(t *testing.T) {
	s := slacktest.Start(t)
	options := app(s)
	options.AdminURL = "https://probe.test"
	to := options.Destination("").Notifier
	page := event(alerting.Opened, "")
	page.Incident.Evidence = &alerting.Evidence{Findings: []alerting.Finding{{Text: "it failed so before", IncidentID: "old"}}}
	later := event(alerting.Explained, send(t, to, page))
	later.Incident.Evidence = &alerting.Evidence{Findings: []alerting.Finding{{Text: "x-pod: <!here>", Cause: true}}}
	send(t, to, later)

	m := s.Messages()
	if !strings.Contains(m[0].Text, "<https://probe.test/incident?id=old|Earlier incident>") {
		t.Errorf("the page: %s", m[0].Text)
	}
	if m[1].ThreadTS != m[0].TS || m[1].Broadcast || !strings.Contains(m[1].Text, "Likely cause: x-pod: &lt;!here&gt;") {
		t.Errorf("the reply: %+v", m[1])
	}
}

func TestACauseThatComesWithAnEscalationOrAReminderIsTold(t *testing.T) {
	for _, kind := range []alerting.Event{alerting.Escalated, alerting.Reminder} {
		s := slacktest.Start(t)
		to := app(s).Destination("").Notifier
		later := event(kind, send(t, to, event(alerting.Opened, "")))
		later.Incident.Evidence = &alerting.Evidence{Findings: []alerting.Finding{{Text: "the database is gone", Cause: true}}}
		send(t, to, later)
		if reply := s.Messages()[1].Text; !strings.Contains(reply, "Likely cause: the database is gone") {
			t.Errorf("%s says %q", kind, reply)
		}
	}
}
