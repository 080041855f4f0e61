package app

import (
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/internal/record"
)

func (s *storefront) wantNoText(path string, unwanted ...string) {
	s.t.Helper()
	for _, text := range unwanted {
		if page := s.get(path); strings.Contains(page, text) {
			s.t.Errorf("%s has %q:\n%s", path, text, page)
		}
	}
}

func (s *storefront) blogToday() string {
	listing, _ := s.record.Listing("blog")
	return "/components/" + listing.ID + "/" + time.Now().UTC().Format(time.DateOnly)
}

func TestAMistakenStateCountsForItsLengthIsExplainedAndCanBeRetracted(t *testing.T) {
	withThreeComponents(t, func(_ *testing.T, s *storefront) {
		id := s.post("/states", `{"service": "blog", "state": "major_outage", "duration": "1h"}`)
		time.Sleep(2 * time.Second)
		s.post("/states/clear", `{"service": "blog"}`)
		s.openPage()
		s.wantText("/badges/Blog/uptime.svg", "99.7")
		s.wantText(s.blogToday(), "Reported by our team")
		s.wantNoText(s.blogToday(), "No incidents")

		s.post("/incidents/"+id+"/retract", `{"reason": "a slip"}`)
		time.Sleep(20 * time.Second)
		s.wantText("/badges/Blog/uptime.svg", "100%")
		s.wantNoText(s.blogToday(), "Reported by our team", "Major outage")
	})
}

func TestMaintenanceThatBeganInPrivateStaysPrivate(t *testing.T) {
	withStorefront(t, func(_ *testing.T, s *storefront) {
		s.start(strings.Replace(threeComponents, "{name: Blog}", "false", 1))
		s.post("/maintenance", `{"name": "Secret work", "duration": "1h", "services": ["blog"]}`)
		time.Sleep(time.Minute)
		s.reload(threeComponents)
		time.Sleep(time.Minute)
		s.openPage()
		s.wantNoText("/", "Secret")
		s.wantNoText("/api/v2/scheduled-maintenances.json", "Secret")
		s.wantText("/badges/Blog/status.svg", "Under maintenance")
	})
}

func TestMaintenanceByItsPublicNamesBeginsAndEndsWithOneUpdateEach(t *testing.T) {
	withThreeComponents(t, func(t *testing.T, s *storefront) {
		time.Sleep(500 * time.Microsecond) // the record keeps only milliseconds
		s.post("/maintenance", `{"name": "Upgrade", "duration": "1h", "services": ["Blog"]}`)
		time.Sleep(time.Minute)
		s.post("/maintenance/"+s.record.Entries()[0].ID+"/end", "")
		time.Sleep(time.Minute)
		got := s.record.Entries()[0].Updates
		if len(got) != 2 || got[0].Stage != record.InProgress || got[1].Stage != record.Completed {
			t.Errorf("updates: %+v", got)
		}
	})
}

func TestAnIncidentsPageHasItsTitleItsEndAndItsTablesRight(t *testing.T) {
	withStorefront(t, func(_ *testing.T, s *storefront) {
		s.start(strings.Replace(threeComponents, "Blog", "البحث", 1))
		s.set("/blog", "down", 3*time.Minute)
		s.set("/blog", "", 5*time.Minute)
		id := s.onlyIncident("resolved").ID
		s.post("/record/"+id+"/postmortem", `{"body": "| When | What |\n|--:|---|\n| 1 | <b>[x](javascript:1) |"}`)
		s.openPage()
		s.wantText("/incidents/"+id+"-1", "\u200e\u2068البحث\u2069 is unavailable", "<b>Resolved</b>", ". Began ",
			`<th align="right">When</th>`, "<td>&lt;b&gt;x</td>")
	})
}

func TestAPostThatNamesNoComponentIsOnEachComponentsDay(t *testing.T) {
	withThreeComponents(t, func(_ *testing.T, s *storefront) {
		s.post("/bulletins", `{"title": "Emails are late", "body": "Sorry.", "impact": "slow"}`)
		s.openPage()
		s.wantNoText(s.blogToday(), "No incidents")
	})
}
