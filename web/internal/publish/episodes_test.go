package publish

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/web/internal/public"
)

func TestEpisodeThatWasPublishedStandsWhenTheOutageReturns(t *testing.T) {
	minute := func(n int) time.Time { return time.Date(2027, 1, 4, 12, n, 0, 0, time.UTC) }
	incident := alerting.Incident{ID: "i", Service: "shop", Impact: alerting.Slowness}
	incident.ImpactSince = minute(0)
	incident.ResolvedAt = minute(2)
	before := shopCatalog.incidents([]outage{outageOf(incident)}, nil)[0]

	incident.Episodes = []alerting.Episode{
		incident.LatestEpisode(),
		{Number: 2, Impact: alerting.MajorOutage, ImpactSince: minute(5), EndedAt: minute(7)},
		{Number: 3, Impact: alerting.MajorOutage, ImpactSince: minute(10)},
	}
	incident.ResolvedAt = time.Time{}
	incident.Impact = alerting.MajorOutage
	watching := []alerting.Bulletin{{ID: "i-2", Updates: []alerting.Update{{At: minute(8), Stage: alerting.Monitoring}}}}
	view := public.View{Incidents: shopCatalog.incidents([]outage{outageOf(incident)}, watching)}
	first := view.Incidents[2]
	if first.ID != before.ID || first.Title != before.Title || !reflect.DeepEqual(first.Updates, before.Updates) {
		t.Errorf("%+v became %+v", before, first)
	}
	if ongoing := view.Ongoing(); len(ongoing) != 2 || ongoing[0].ID != "i-3" || !ongoing[0].StartedAt().Equal(minute(10)) {
		t.Errorf("ongoing: %+v", ongoing)
	}

	incident.Episodes[2].EndedAt = minute(12)
	view.Incidents = shopCatalog.incidents([]outage{outageOf(incident)}, watching)
	if ongoing := view.Ongoing(); len(ongoing) > 0 {
		t.Errorf("still ongoing between episodes: %+v", ongoing)
	}
}

func TestAJobIsNotPublishedAsFailingRequests(t *testing.T) {
	job := alerting.Trouble{CheckIn: true, Outcome: checks.Fail}
	for name, c := range map[string]struct {
		incident alerting.Incident
		want     string
	}{
		"a job":                {alerting.Incident{Journeys: []alerting.Trouble{job}}, "shows a problem"},
		"a job and slow steps": {alerting.Incident{Journeys: []alerting.Trouble{job, {Outcome: checks.Slow}}}, "shows a problem"},
		"the steps recovered":  {alerting.Incident{Journeys: []alerting.Trouble{job, {Outcome: checks.Pass}}}, "shows a problem"},
		"the job was removed":  {alerting.Incident{Resolution: "backup is no longer in the config"}, "shows a problem"},
		"the steps fail too":   {alerting.Incident{Journeys: []alerting.Trouble{job, {Outcome: checks.Fail}}}, "some requests"},
	} {
		c.incident.Service = "shop"
		c.incident.Impact = alerting.PartialOutage
		entry := shopCatalog.incidents([]outage{outageOf(c.incident)}, nil)[0]
		if body := entry.Latest().Body; !strings.Contains(body, c.want) {
			t.Errorf("%s: %s", name, body)
		}
	}
}
