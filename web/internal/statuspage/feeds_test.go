package statuspage

import (
	"encoding/xml"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/probe/probe/web/internal/public"
)

func readFeed(t *testing.T, view public.View, path string) []atomEntry {
	t.Helper()
	var feed atomFeed
	if err := xml.Unmarshal([]byte(read(t, pageOf(view), path)), &feed); err != nil {
		t.Fatal(err)
	}
	return feed.Entries
}

func TestFeedMarksAnEntryAsUpdatedAndKeepsItsID(t *testing.T) {
	view := shop()
	view.Incidents[2].EditedAt = daysAgo(0)
	entries := readFeed(t, view, "/history.atom")
	first := entries[0]
	if first.ID != "urn:probe:incident:old" || !first.Updated.Equal(daysAgo(0)) || !first.Published.Equal(view.Incidents[2].StartedAt()) {
		t.Errorf("the first entry is %+v", first)
	}
	if first.Link.Href != "https://status.example.com/shop/incidents/old" {
		t.Errorf("it links to %s", first.Link.Href)
	}
	if len(entries) != 7 || entries[1].Title != "Maintenance cancelled: Database upgrade off" {
		t.Errorf("the entries are %+v", entries)
	}
}

func TestFeedOfUpdatesHasThemInOrderAndNoTwoInOneSecond(t *testing.T) {
	entries := readFeed(t, shop(), "/updates.atom")
	ids := map[string]bool{}
	for n, entry := range entries {
		ids[entry.ID] = true
		if n > 0 && entries[n-1].Published.Sub(entry.Published) < time.Second {
			t.Errorf("%s is not before %s", entry.ID, entries[n-1].ID)
		}
	}
	hasPostmortem := slices.ContainsFunc(entries, func(e atomEntry) bool { return e.Title == "Post-mortem: API (Europe) is unavailable" })
	if len(ids) != 14 || !hasPostmortem {
		t.Errorf("the entries are %+v", entries)
	}
}

func TestCalendarFeedKeepsAUIDThroughACancellation(t *testing.T) {
	view := shop()
	view.Maintenance = []public.Maintenance{window("m", daysAgo(-4), public.Scheduled)}
	start := "DTSTART:" + daysAgo(-3).Format("20060102") + "T150000Z"
	wantInOrder(t, read(t, pageOf(view), "/maintenance.ics"), "UID:m@probe\r\nSEQUENCE:0\r\n", start, "STATUS:CONFIRMED")
	view.Maintenance = []public.Maintenance{window("m", daysAgo(-4), public.Scheduled, public.Cancelled)}
	wantInOrder(t, read(t, pageOf(view), "/maintenance.ics"), "UID:m@probe\r\nSEQUENCE:1\r\n", start, "STATUS:CANCELLED")
}

func TestCalendarFeedEscapesTextAndFoldsBetweenCharacters(t *testing.T) {
	view := shop()
	long := strings.Repeat("صيانة 保守🛠", 30)
	view.Maintenance[0].Description = "a;b,c\\d\r\nEND:VEVENT\x00" + long
	body := read(t, pageOf(view), "/maintenance.ics")
	for line := range strings.SplitSeq(body, "\r\n") {
		if len(line) > 75 || !utf8.ValidString(line) || strings.ContainsAny(line, "\r\n\x00") {
			t.Errorf("bad line %q", line)
		}
	}
	wantInOrder(t, strings.ReplaceAll(body, "\r\n ", ""), `DESCRIPTION:a\;b\,c\\d\nEND:VEVENT`+long+`\n\nAffects Checkout.`)
}

func TestAPIHasTheZoneGroupsPostmortemsAndAffectedComponents(t *testing.T) {
	page := pageOf(shop())
	wantInOrder(t, read(t, page, "/api/v2/components.json"),
		`"time_zone":"Asia/Tokyo"`, `"name":"Europe"`, `"group":true`, `"components":["pay","eu"]`, `"start_date":"`+dateAgo(2))
	wantInOrder(t, read(t, page, "/api/v2/incidents.json"),
		`"id":"notice"`, `"impact":"none"`,
		`"id":"explained"`, `"status":"postmortem"`, `"shortlink":"https://status.example.com/shop/incidents/explained"`,
		`"resolved_at":"`+dateAgo(13)+`T16:40:00.000Z"`, `"status":"postmortem","body":"## Cause`,
		`{"code":"eu","name":"API (Europe)","old_status":"major_outage","new_status":"operational"}`,
		`"id":"explaineda"`, `"updated_at":"`+dateAgo(12)+`T15:00:00.000Z"`, `"old_status":"operational","new_status":"major_outage"`)
	windows := read(t, page, "/api/v2/scheduled-maintenances.json")
	wantInOrder(t, windows, `"id":"later"`, "Orders may pause.", `"id":"soon"`, `"id":"done"`, `"new_status":"under_maintenance"`)
	if strings.Contains(windows, "cancelled") {
		t.Error("the API has a status that its format lacks")
	}
}

func TestAPIAndBadgeFollowABannerThatNoComponentExplains(t *testing.T) {
	view := shop()
	view.State = public.MajorOutage
	wantInOrder(t, read(t, pageOf(view), "/api/v2/status.json"), `{"indicator":"critical","description":"Major outage"}`)
	wantInOrder(t, read(t, pageOf(view), "/badge.svg"), "Major outage")
}
