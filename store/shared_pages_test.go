package store

import (
	"testing"
	"time"

	"github.com/probe/probe/alerting"
)

func TestOldIncidentIsLoadedWhileAnOpenOneSharesItsPage(t *testing.T) {
	s := open(t, tempPath(t))
	yesterday := time.Now().Add(-24 * time.Hour)
	s.Save(alerting.Changes{Incidents: []alerting.Incident{
		{ID: "leader", Kind: alerting.Availability, OpenedAt: yesterday, ResolvedAt: yesterday},
		{ID: "other", Kind: alerting.Availability, OpenedAt: yesterday, ResolvedAt: yesterday},
		{ID: "member", Kind: alerting.Availability, Told: []alerting.Told{{Destination: "hook"}, {Destination: "slack", Under: "leader"}}},
	}})
	s.SaveReceipt(alerting.Receipt{NotificationID: "1", IncidentID: "leader", Destination: "slack", At: yesterday, Ref: "thread"})
	settle(t, s)
	state := must(s.Load(t.Context()))(t)
	if len(state.Memory.Resolved) != 1 || state.Memory.Resolved[0].ID != "leader" || len(state.Receipts) != 1 {
		t.Errorf("loaded %+v and %+v", state.Memory.Resolved, state.Receipts)
	}
}
