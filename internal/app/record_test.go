package app

import (
	"encoding/json"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/insider"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/store"
)

const publicShop = `
services: [{name: shop, public: {name: Shop}}]
journeys:
  - {name: pay, service: shop, steps: [{url: /pay}]}
`

var privateShop = strings.Replace(publicShop, ", public: {name: Shop}", "", 1)

func withPublicShop(t *testing.T, test func(*testing.T, *storefront)) {
	t.Helper()
	withStorefront(t, func(t *testing.T, s *storefront) {
		s.start(publicShop)
		time.Sleep(30 * time.Second)
		test(t, s)
	})
}

func TestAnOutagePostedWithoutAServiceIsInTheBannerTheBadgeAndTheAPI(t *testing.T) {
	withPublicShop(t, func(_ *testing.T, s *storefront) {
		id := s.post("/bulletins", `{"title": "Nothing works", "body": "Sorry.", "impact": "major_outage"}`)
		s.openPage()
		s.wantText("/", "Major outage</title>")
		s.wantText("/badge.svg", "Major outage")
		s.wantText("/api/v2/status.json", `"indicator":"critical"`)

		s.post("/bulletins/"+id+"/updates", `{"status": "resolved", "body": "It works."}`)
		s.openPage()
		s.wantText("/", "All systems operational</title>")
	})
}

func TestAPostedOutageColoursItsDayAndCountsAsDowntime(t *testing.T) {
	withPublicShop(t, func(t *testing.T, s *storefront) {
		id := s.post("/bulletins", `{"title": "Cards fail", "body": "Sorry.", "impact": "major_outage", "services": ["shop"]}`)
		if got := s.onlyDrawn(); got.tone != "bad" || got.todayTone != "bad" || strings.Contains(got.todayTip, "100%") {
			t.Errorf("at once: %+v", got)
		}
		sleepUntil("00:02:30")
		s.post("/bulletins/"+id+"/updates", `{"status": "resolved", "body": "It works."}`)
		sleepUntil("00:08:05")
		if got := s.onlyDrawn(); got.tone != "ok" || got.todayTone != "bad" || !strings.Contains(got.todayTip, " 86.66%") {
			t.Errorf("two minutes of outage take 2/15 of their quarter of an hour: %+v", got)
		}

		s.post("/bulletins/"+id+"/hide", "")
		if got := s.onlyDrawn(); got.todayTone != "ok" || !strings.Contains(got.todayTip, "100%") {
			t.Errorf("once it is hidden: %+v", got)
		}
	})
}

func TestWhatWasPublishedAsSlowStandsWhenTheServiceFails(t *testing.T) {
	withPublicShop(t, func(t *testing.T, s *storefront) {
		s.set("/pay", "slow", 2*time.Minute)
		slow := s.onlyIncident("investigating")
		s.set("/pay", "down", 5*time.Minute)
		failing := s.onlyIncident("investigating")
		if slow.Impact != "minor" || failing.Impact != "critical" || failing.Name != "Shop is unavailable" {
			t.Errorf("%+v became %+v", slow, failing)
		}
		if !failing.stands(slow) || len(failing.Updates) == len(slow.Updates) || !failing.UpdatedAt.After(slow.UpdatedAt) {
			t.Errorf("no new update follows %+v: %+v", slow, failing)
		}
		s.wantText("/history.atom", "<updated>"+failing.UpdatedAt.Format("2006-01-02T15:04:05"))
	})
}

func TestAnOutageIsRecordedThoughNobodyLooks(t *testing.T) {
	withPublicShop(t, func(_ *testing.T, s *storefront) {
		s.set("/pay", "down", time.Minute)
		s.set("/pay", "", 2*time.Minute)
		s.stop()
		s.sql(`DELETE FROM incidents`)
		s.start(publicShop)
		s.onlyIncident("resolved")
	})
}

func TestAnUpdateAfterProbeHasResolvedIsOngoingInEveryView(t *testing.T) {
	withPublicShop(t, func(t *testing.T, s *storefront) {
		s.set("/pay", "down", 2*time.Minute)
		s.set("/pay", "", 3*time.Minute)
		id := s.onlyIncident("resolved").ID

		s.post("/bulletins/"+id+"/updates", `{"status": "monitoring", "body": "We are watching."}`)
		if got := s.onlyIncident("monitoring"); got.Impact != "none" || s.onlyDrawn().tone != "ok" {
			t.Errorf("watching brought the outage back: %+v", got)
		}
		s.post("/bulletins/"+id+"/updates", `{"status": "identified", "body": "Some cards still fail."}`)
		if got := s.onlyIncident("identified"); got.Impact == "none" || s.onlyDrawn().tone == "ok" {
			t.Errorf("the component is operational above %+v", got)
		}
		if entry, _ := s.record.Entry(id); !entry.IsOngoing() || entry.IsDetecting() {
			t.Errorf("the record does not show that probe and the operator differ: %+v", entry)
		}
	})
}

func TestRenamingDuringAnOutageKeepsItsPublicIncident(t *testing.T) {
	journey := strings.Replace(publicShop, "name: pay", "name: purchase", 1)
	for name, rename := range map[string]func(*storefront){
		"the journey":            func(s *storefront) { s.reload(journey) },
		"the journey, restarted": func(s *storefront) { s.stop(); s.start(journey) },
		"the service":            func(s *storefront) { s.reload(strings.ReplaceAll(publicShop, "shop", "store")) },
		"the component":          func(s *storefront) { s.reload(strings.Replace(publicShop, "Shop", "Store", 1)) },
	} {
		t.Run(name, func(t *testing.T) {
			withPublicShop(t, func(t *testing.T, s *storefront) {
				s.set("/pay", "down", 2*time.Minute)
				before := s.onlyIncident("investigating")
				rename(s)
				for range 10 {
					time.Sleep(5 * time.Second)
					got := s.onlyIncident("investigating")
					if !got.stands(before) || got.Name != before.Name || s.onlyDrawn().tone == "ok" {
						t.Fatalf("%+v became %+v", before, got)
					}
				}
				s.set("/pay", "", 3*time.Minute)
				if got := s.onlyIncident("resolved"); !got.stands(before) || s.onlyDrawn().tone != "ok" {
					t.Errorf("%+v became %+v", before, got)
				}
			})
		})
	}
}

func TestRemovingAFailingJourneyResolvesItsIncidentOnceTheOthersAreSeenToPass(t *testing.T) {
	withStorefront(t, func(_ *testing.T, s *storefront) {
		s.start(publicShop + "  - {name: wrong, service: shop, steps: [{url: /wrong}]}")
		s.set("/wrong", "down", time.Minute)
		s.reload(publicShop)
		s.onlyIncident("investigating")
		time.Sleep(65 * time.Second)
		s.onlyIncident("resolved")
	})
}

func TestNothingIsPublishedOfTheTimesWhenAServiceWasPrivate(t *testing.T) {
	withStorefront(t, func(t *testing.T, s *storefront) {
		s.start(privateShop)
		s.set("/pay", "down", time.Minute)
		s.set("/pay", "", 2*time.Minute)
		s.stop()
		s.start(publicShop)
		time.Sleep(30 * time.Second)
		if got := s.onlyDrawn(); len(s.incidents()) > 0 || got.todayTone != "ok" || !strings.Contains(got.todayTip, "100%") {
			t.Errorf("its private outage shows: %+v, %+v", s.incidents(), got)
		}

		s.set("/pay", "down", time.Minute)
		before := s.onlyIncident("investigating")
		s.reload(privateShop)
		after := s.onlyIncident("resolved")
		if !after.stands(before) || after.Updates[0].Body != "This page no longer reports on Shop." {
			t.Errorf("%+v became %+v", before, after)
		}
		s.set("/pay", "", 2*time.Minute)
		s.set("/pay", "slow", 2*time.Minute)
		s.set("/pay", "", 3*time.Minute)
		s.reload(publicShop)
		s.stop()
		s.start(publicShop)
		if got := s.onlyIncident("resolved"); len(got.Updates) != len(after.Updates) {
			t.Errorf("%+v became %+v", after, got)
		}
	})
}

func TestACrashBeforeTheRecordIsWrittenLosesAndRepeatsNothing(t *testing.T) {
	withPublicShop(t, func(t *testing.T, s *storefront) {
		s.set("/pay", "down", 2*time.Minute)
		s.stop()
		s.sql(`DELETE FROM public_entries`)
		s.start(publicShop)
		opened := s.onlyIncident("investigating")
		ongoing, _ := s.record.Entry(opened.ID)
		if news := s.record.NewsAfter(0); len(news) != 1 {
			t.Errorf("after the opening was lost, the news is %+v", news)
		}

		s.set("/pay", "", 3*time.Minute)
		resolved := s.onlyIncident("resolved")
		document, err := json.Marshal(ongoing)
		probetest.Must(t, err)
		s.stop()
		s.sql(`UPDATE public_entries SET document = ?`, string(document))
		for range 2 {
			s.start(publicShop)
			got := s.onlyIncident("resolved")
			news := s.record.NewsAfter(ongoing.Latest().Serial)
			if !got.stands(opened) || got.Updates[0] != resolved.Updates[0] || len(news) != 1 {
				t.Errorf("after the end was lost, %+v became %+v, with the news %+v", resolved, got, news)
			}
			s.stop()
		}
	})
}

func TestADatabaseOfFormatOneOpensWithItsPublicHistoryAndNoNews(t *testing.T) {
	withStorefront(t, func(t *testing.T, s *storefront) {
		fixture, err := os.ReadFile("../../store/testdata/format-1.db")
		probetest.Must(t, err)
		probetest.Must(t, os.WriteFile(s.path, fixture, 0o600))
		time.Sleep(time.Until(time.Date(2026, 12, 26, 0, 0, 0, 0, time.UTC)))
		s.start("services: [{name: checkout, public: {name: Checkout}}]\njourneys: [{name: pay, service: checkout, steps: [{url: /pay}]}]")
		if news := s.record.NewsAfter(0); len(news) > 0 {
			t.Errorf("history counts as news: %+v", news)
		}
		var got []string
		for _, i := range s.incidents() {
			got = append(got, i.Name+": "+i.Status)
		}
		const want = "Checkout is unavailable: investigating, Delays: investigating, Checkout is unavailable: resolved"
		if strings.Join(got, ", ") != want {
			t.Errorf("the history is %q", got)
		}
		s.wantText("/", "25 Dec 2026: Major outage")
	})
}

func TestOldOutagesAndTheirHidesOutlastAnyNumberOfPrivateWarnings(t *testing.T) {
	withStorefront(t, func(t *testing.T, s *storefront) {
		db, err := store.Open(t.Context(), store.Options{Path: s.path})
		probetest.Must(t, err)
		incident := func(id string, daysAgo int, impact alerting.Impact) {
			at := time.Now().AddDate(0, 0, -daysAgo)
			db.Save(alerting.Changes{Incidents: []alerting.Incident{{
				ID: id, Kind: alerting.Availability, Service: "shop", Impact: impact, ImpactSince: at,
				OpenedAt: at, ResolvedAt: at.Add(time.Hour),
			}}})
		}
		incident("real", 390, alerting.MajorOutage)
		incident("hidden", 380, alerting.MajorOutage)
		db.SaveBulletin(alerting.Bulletin{ID: "hidden", Hidden: true, ChangedAt: time.Now().AddDate(0, 0, -380)})
		for n := range 260 {
			incident("warning"+strconv.Itoa(n), 1+n, "")
		}
		probetest.Must(t, db.Close(t.Context()))

		s.start(publicShop)
		s.onlyIncident("resolved")
		s.wantText("/history/1998-12", `id="real"`)

		s.stop()
		time.Sleep(15 * 24 * time.Hour)
		s.start(publicShop)
		if got, kept := s.incidents(), s.record.Entries(); len(got) > 0 || len(kept) != 1 || !kept[0].Hidden {
			t.Errorf("after 400 days the page has %+v, and the record %+v", got, kept)
		}
		stored, err := s.store.Internal(insider.Key{}).PublicRecord(t.Context())
		if err != nil || len(stored.Entries) != 1 {
			t.Errorf("the store has %+v: %v", stored.Entries, err)
		}
	})
}

func TestANightlyJourneyThatHasYetToRunLeavesAServiceOperational(t *testing.T) {
	withStorefront(t, func(t *testing.T, s *storefront) {
		s.start(publicShop + "  - {name: nightly, service: shop, cron: 0 3 * * *, steps: [{url: /nightly}]}")
		time.Sleep(30 * time.Second)
		if got := s.onlyDrawn(); got.tone != "ok" {
			t.Errorf("the shop is %+v", got)
		}
	})
}

func TestAReloadNeverBlanksTheHistory(t *testing.T) {
	withPublicShop(t, func(t *testing.T, s *storefront) {
		s.set("/pay", "down", time.Minute)
		s.set("/pay", "", 2*time.Minute)
		s.openPage()
		uptime := s.get("/badges/Shop/uptime.svg")
		s.reload(publicShop + "status_page: {title: Another}")
		s.wantText("/", "Another", "Our monitoring no longer shows")
		if got := s.get("/badges/Shop/uptime.svg"); got != uptime || !strings.Contains(got, "%") {
			t.Errorf("%s became %s", uptime, got)
		}
	})
}

func TestDaysBeginInThePagesZoneAndUptimeSaysSinceWhen(t *testing.T) {
	withStorefront(t, func(t *testing.T, s *storefront) {
		sleepUntil("18:24:00") // midnight in India is at 18:30
		s.start(publicShop + "status_page: {timezone: Asia/Kolkata}")
		s.set("/pay", "down", time.Minute)
		s.set("/pay", "", 0)
		s.openPage()
		sleepUntil("18:31:00")
		if got := s.onlyDrawn(); got.todayTip != "2 Jan 2000: Operational, 100% uptime" {
			t.Errorf("today is %+v", got)
		}
		s.wantText("/", "1 Jan 2000: Major outage", "uptime since")
	})
}

func TestEachOccurrenceOfMaintenanceStaysInTheHistory(t *testing.T) {
	withStorefront(t, func(t *testing.T, s *storefront) {
		s.start(publicShop + `maintenance: [{name: Upgrade, cron: "*/2 * * * *", duration: 1m}]`)
		sleepUntil("00:02:30")
		if got := s.onlyDrawn(); got.tone != "planned" {
			t.Errorf("during a window: %+v", got)
		}
		sleepUntil("00:03:30")
		s.reload(publicShop)
		s.stop()
		s.start(publicShop)
		s.openPage()
		var got []string
		for _, e := range s.record.Entries() {
			got = append(got, e.Start.Format("15:04 ")+string(e.MaintenanceStage()))
		}
		if want := "00:04 cancelled, 00:02 completed, 00:00 completed"; strings.Join(got, ", ") != want {
			t.Errorf("the record has %q, want %s", got, want)
		}
		if windows := s.api("scheduled-maintenances").Windows; len(windows) != 2 {
			t.Errorf("the API has %+v", windows)
		}
	})
}

func TestAnIncidentNamesTheGroupOfAComponentThatHasANamesake(t *testing.T) {
	withStorefront(t, func(t *testing.T, s *storefront) {
		s.start(`
services: [{name: us, public: {name: API, group: America}}, {name: eu, public: {name: API, group: Europe}}]
journeys: [{name: us, steps: [{url: /us}]}, {name: eu, steps: [{url: /eu}]}]`)
		s.set("/eu", "down", 2*time.Minute)
		if got := s.onlyIncident("investigating").Name; got != "API (Europe) is unavailable" {
			t.Errorf("the title is %q", got)
		}
	})
}
