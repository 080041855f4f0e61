package timeline

import (
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/record"
)

var began = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func TestOnlyPausesOfTheIncidentsJourneysInItsTimeAreListed(t *testing.T) {
	i := alerting.Incident{Since: began, ResolvedAt: began.Add(time.Hour), Journeys: []alerting.Trouble{{Journey: "price (eu)"}}}
	got := Actions(i, nil, []alerting.Action{
		{At: began.Add(-time.Minute), By: "Ada", What: "pause", Subject: "price"},
		{At: began, By: "Bo", What: "pause", Subject: "price", Reason: "moving"},
		{At: began, By: "Cy", What: "pause", Subject: "pri"},
		{At: began.Add(2 * time.Hour), By: "Di", What: "resume", Subject: "price"},
	})
	if len(got) != 1 || got[0].Text != "Bo paused price: moving" {
		t.Errorf("got %v", got)
	}
}

func TestAnOutageThatWaitedWasToldWhenItWasPublished(t *testing.T) {
	published := began.Add(time.Hour)
	i := alerting.Incident{
		ID: "a", Since: began, OpenedAt: began.Add(time.Minute),
		Timeline: []alerting.Entry{{At: published, Text: "published to customers by Bo"}},
	}
	entry := record.Entry{Updates: []record.Update{{At: began}}, Sources: []record.Source{{Incident: "a", Episode: 1}}}
	if got := FirstTold(i, entry); !got.Equal(published) {
		t.Errorf("got %s", got)
	}
}
