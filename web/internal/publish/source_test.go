package publish

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/web/internal/public"
)

// shop is the monitor and the history of a service that has a partial outage.
type shop struct {
	open        []alerting.Incident
	bulletins   []alerting.Bulletin
	diskError   error
	quarantined bool
}

var shopCatalog = Catalog{Components: []Component{{Service: "shop", Name: "Shop"}}}

func (s *shop) OpenIncidents() []alerting.Incident { return s.open }
func (s *shop) Bulletins() []alerting.Bulletin     { return s.bulletins }

func (s *shop) Service(string) (alerting.ServiceStatus, bool) {
	if s.quarantined {
		return alerting.ServiceStatus{Verdict: alerting.NoData}, true
	}
	journeys := []alerting.JourneyStatus{{Verdict: alerting.Failing}}
	return alerting.ServiceStatus{Verdict: alerting.Failing, Impact: alerting.PartialOutage, Journeys: journeys}, true
}

func (s *shop) Rollups(context.Context, alerting.RollupQuery) ([]alerting.Rollup, error) {
	return []alerting.Rollup{{Start: time.Now().Truncate(24 * time.Hour), Counts: alerting.Counts{Runs: 10}}}, s.diskError
}

func (s *shop) Incidents(context.Context, alerting.IncidentQuery) ([]alerting.Incident, error) {
	return s.open, nil
}

func TestBrokenDiskKeepsTheLastHistoryAndIsLoggedOnce(t *testing.T) {
	var log strings.Builder
	s := &shop{}
	source := NewSource(shopCatalog, s, s, slog.New(slog.NewTextHandler(&log, nil)))
	source.RefreshHistory(t.Context())
	s.diskError = errors.New("the disk is broken")
	source.View(time.Now()) // it shows a new state, so the runs are read again
	source.RefreshHistory(t.Context())
	source.RefreshHistory(t.Context())

	if got := source.View(time.Now()).Components[0]; got.Uptime != "100%" || len(got.Days) != public.HistoryDays {
		t.Errorf("component: %+v", got)
	}
	if strings.Count(log.String(), "the disk is broken") != 1 {
		t.Errorf("log: %s", &log)
	}
}

func TestOngoingIncidentIsShownOnceWithItsCurrentImpact(t *testing.T) {
	s := &shop{open: []alerting.Incident{
		{ID: "a", Service: "shop", Impact: alerting.MajorOutage},
		{ID: "b", Service: "database", Impact: alerting.MajorOutage},
	}}
	source := NewSource(shopCatalog, s, s, slog.Default())
	source.RefreshHistory(t.Context())
	if got := source.View(time.Now()).Incidents; len(got) != 1 || got[0].ID != "a" || got[0].State != public.PartialOutage {
		t.Errorf("incidents: %+v", got)
	}
}

func TestHiddenIncidentIsInTheRecordAlone(t *testing.T) {
	s := &shop{bulletins: []alerting.Bulletin{{
		ID: "a", Manual: true, Hidden: true, Impact: alerting.MajorOutage, Services: []string{"shop"},
		Updates: []alerting.Update{{Stage: alerting.Identified}},
	}}}
	kept, err := NewRecords(shopCatalog, s, s, nil).Record(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if got := kept.Entries(); len(got) != 1 || !got[0].Hidden {
		t.Errorf("record: %+v", got)
	}
	if got := NewSource(shopCatalog, s, s, slog.Default()).View(time.Now()); len(got.Incidents) > 0 || got.State != public.PartialOutage {
		t.Errorf("view: %+v", got)
	}
}

func TestComponentWithoutDataAgreesWithItsOngoingIncident(t *testing.T) {
	s := &shop{quarantined: true, open: []alerting.Incident{{ID: "a", Service: "shop", Impact: alerting.PartialOutage}}}
	source := NewSource(shopCatalog, s, s, slog.Default())
	if got := source.View(time.Now()); got.State != public.PartialOutage || got.Components[0].State != public.PartialOutage {
		t.Errorf("with the incident ongoing: %+v", got)
	}
	s.bulletins = []alerting.Bulletin{{ID: "a", Updates: []alerting.Update{{At: time.Now(), Stage: alerting.Over}}}}
	if got := source.View(time.Now()); got.State != public.NoData {
		t.Errorf("once an operator has resolved it: %+v", got)
	}
}
