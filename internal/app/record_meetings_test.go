package app

import (
	"strings"
	"testing"
	"time"
)

const threeComponents = `
services: [{name: shop, public: {name: Shop}}, {name: blog, public: {name: Blog}}, {name: help, public: {name: Help}}]
journeys:
  - {name: pay, service: shop, steps: [{url: /pay}]}
  - {name: browse, service: shop, steps: [{url: /browse}]}
  - {name: blog, service: blog, steps: [{url: /blog}]}
  - {name: help, service: help, steps: [{url: /help}]}
`

func withThreeComponents(t *testing.T, test func(*testing.T, *storefront)) {
	t.Helper()
	withStorefront(t, func(t *testing.T, s *storefront) {
		s.start(threeComponents)
		time.Sleep(30 * time.Second)
		test(t, s)
	})
}

func TestAMajorOutagePostedForOneComponentIsInTheBannerTheBadgeAndTheAPI(t *testing.T) {
	withThreeComponents(t, func(_ *testing.T, s *storefront) {
		s.post("/bulletins", `{"title": "Cards fail", "body": "Sorry.", "impact": "major_outage", "services": ["shop"]}`)
		s.openPage()
		s.wantText("/", "Major outage</title>")
		s.wantText("/badge.svg", "Major outage")
		s.wantText("/api/v2/status.json", `"indicator":"critical"`)
	})
}

func TestThePartialOutageInTheBannerNamesTheComponentThatIsDown(t *testing.T) {
	withThreeComponents(t, func(_ *testing.T, s *storefront) {
		s.set("/blog", "down", 3*time.Minute)
		s.openPage()
		s.wantText("/", "<h2>Partial outage</h2>", "<p>The major outage is limited to <bdi>Blog</bdi>.</p>")
	})
}

func TestAStateSetByHandLeavesNoAllClearAboveAnOngoingOutage(t *testing.T) {
	withThreeComponents(t, func(_ *testing.T, s *storefront) {
		s.post("/states", `{"service": "blog", "state": "operational", "duration": "2h", "reason": "it works"}`)
		s.set("/blog", "down", 3*time.Minute)
		s.onlyIncident("investigating")
		s.wantText("/", "Partial outage</title>")
	})
}

func TestAnOutageEasesThoughOneOfItsJourneysIsPaused(t *testing.T) {
	withThreeComponents(t, func(t *testing.T, s *storefront) {
		s.set("/pay", "down", 0)
		s.set("/browse", "down", 3*time.Minute)
		s.post("/journeys/pay/pause", `{"duration": "24h", "reason": "it is broken"}`)
		time.Sleep(3 * time.Minute)
		if got := s.onlyIncident("investigating"); got.Impact != "critical" {
			t.Errorf("while browse fails: %+v", got)
		}
		s.set("/browse", "", 5*time.Minute)
		if got := s.onlyIncident("investigating"); got.Impact != "major" || !strings.Contains(got.Name, "some requests") {
			t.Errorf("once browse passes: %+v", got)
		}
	})
}

func TestARemarkAfterTheEndMakesAnIncidentNoLongerForOperatorsEither(t *testing.T) {
	withPublicShop(t, func(t *testing.T, s *storefront) {
		s.set("/pay", "down", 2*time.Minute)
		s.set("/pay", "", time.Hour)
		id := s.onlyIncident("resolved").ID
		s.post("/bulletins/"+id+"/updates", `{"status": "resolved", "body": "A disk was full."}`)
		entry, _ := s.record.Entry(id)
		if onPage := *s.onlyIncident("resolved").ResolvedAt; entry.EndedAt().Sub(onPage).Abs() > time.Second {
			t.Errorf("it ended at %s for customers, and at %s for operators", onPage, entry.EndedAt())
		}
	})
}
