package statuspage

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/probe/probe/web/internal/public"
)

func TestEveryLinkLeadsSomewhereAndStaysUnderAPrefix(t *testing.T) {
	page := pageOf(shop())
	links := regexp.MustCompile(`(?:href|src)="([^"#]+)`)
	seen := map[string]bool{"/": true}
	for queue := []string{"/"}; len(queue) > 0; queue = queue[1:] {
		from := &url.URL{Path: "/prefix" + queue[0]}
		if strings.HasSuffix(from.Path, ".atom") {
			continue
		}
		for _, match := range links.FindAllStringSubmatch(read(t, page, queue[0]), -1) {
			to, err := from.Parse(match[1])
			if err != nil {
				t.Fatal(err)
			}
			path, isInside := strings.CutPrefix(to.Path, "/prefix")
			if to.Host == "" && !isInside {
				t.Fatalf("%s links to %s", from, to)
			}
			// Operational days are all alike.
			isDull := regexpDate.MatchString(path) && !strings.HasSuffix(path, dateAgo(12)) && !strings.HasSuffix(path, dateAgo(300))
			if to.Host == "" && !seen[path] && !isDull {
				seen[path] = true
				queue = append(queue, path)
			}
		}
	}
	for _, path := range []string{"/incidents/old", "/maintenance/later", "/days/" + dateAgo(300), "/components/eu/" + dateAgo(12)} {
		if !seen[path] {
			t.Errorf("no link leads to %s", path)
		}
	}
}

var regexpDate = regexp.MustCompile(`\d{4}-\d\d-\d\d$`)

func TestBarLeadsToItsDayAndThatDaysIncidents(t *testing.T) {
	page := pageOf(shop())
	front := read(t, page, "/")
	for ago := range public.HistoryDays {
		wantInOrder(t, front, `href="components/eu/`+dateAgo(ago))
	}
	day := read(t, page, "/components/eu/"+dateAgo(12))
	wantInOrder(t, day, daysAgo(12).Format("Monday, 2 January 2006"), dateAgo(13), dateAgo(11), "Major outage", "97.22%", "for 40 min")
	wantInOrder(t, read(t, page, "/components/us/"+dateAgo(12)), "No incidents or maintenance")
	wantInOrder(t, read(t, page, "/days/"+dateAgo(12)), "Worst state of any", "API (Europe)", "On this day", "API (Europe) is unavailable")
}

func TestPageNamesItsZoneAndSaysSinceWhenUptimeCounts(t *testing.T) {
	page := pageOf(shop())
	since := "uptime since " + daysAgo(2).Format(dateLayout)
	wantInOrder(t, read(t, page, "/"),
		"uptime over 90 days", since, daysAgo(12).Format(dateLayout)+", 01:00", "Days are in Asia/Tokyo time")
	wantInOrder(t, read(t, page, "/badges/us/uptime.svg"), since+": 99.96%")
}

func TestMaintenanceIsAtTheTopWhileItMatters(t *testing.T) {
	view := shop()
	view.Maintenance = append(view.Maintenance, window("now", daysAgo(0), public.Scheduled, public.InProgress))
	page := pageOf(view)
	front := read(t, page, "/")
	end := daysAgo(0).Format(dateLayout) + ", 02:00"
	wantInOrder(t, front, `id="overall"`, "expected to end", end, `id="planned"`, `id="now"`, `id="soon"`, `id="pay"`, `id="later"`)
	if strings.Contains(front, `id="off"`) || strings.Contains(front, `id="done"`) {
		t.Error("the front page has maintenance that is over or cancelled")
	}
	wantInOrder(t, read(t, page, "/history"), `id="now"`, `id="explained"`, `id="done"`)
	wantInOrder(t, read(t, page, "/maintenance/off"), "Maintenance cancelled", "It is cancelled.", "It is scheduled.")
}

func TestIncidentPageHasThePostmortemAndMarksEdits(t *testing.T) {
	body := read(t, pageOf(shop()), "/incidents/explained")
	wantInOrder(t, body, "Post-mortem", "<h4>Cause</h4>", `href="https://example.com/disk"`, "It works again.", "Edited", "Requests are")
}

func TestIncidentWithoutImpactIsANotice(t *testing.T) {
	if body := read(t, pageOf(shop()), "/incidents/notice"); strings.Contains(body, "Operational") || !strings.Contains(body, "Notice") {
		t.Error(body)
	}
}

func TestWithdrawnIncidentSaysSoAndCanComeBack(t *testing.T) {
	source := &fixed{shop()}
	source.view.Incidents = nil
	page := New(shopSite, source, nil)
	answer := get(page, "/incidents/explained")
	wantInOrder(t, answer.Body.String(), `href="../assets/status.css"`, "has been withdrawn")
	if answer.Code != http.StatusGone || answer.Header().Get("Cache-Control") != "no-cache" {
		t.Errorf("status %d with %v", answer.Code, answer.Header())
	}
	wantInOrder(t, read(t, page, "/components/eu/"+dateAgo(12)), "No incidents")

	source.view = shop()
	page.refresh()
	read(t, page, "/incidents/explained")
}

func TestOddAddressesAreNotFoundAndAreNotKept(t *testing.T) {
	page := pageOf(shop())
	for n := range 20 {
		for _, start := range []string{
			"/", "/days/", "/days/2026-02-3", "/history/", "/components/", "/components/eu/", "/api/v2/", "/a/b/c/",
		} {
			if code := get(page, fmt.Sprint(start, n)).Code; code != http.StatusNotFound {
				t.Errorf("%s%d gave %d", start, n, code)
			}
		}
	}
	if kept := len(page.current.Load().kept); kept > 4 {
		t.Errorf("%d answers are kept", kept)
	}
}

func TestCalendarPutsEachDayUnderItsWeekday(t *testing.T) {
	view := shop()
	f := newCatalog(shopSite, view, time.Now()).frameAt("/calendar")
	linked := 0
	for _, month := range view.Months {
		for n, cell := range f.monthGrid(month).Cells {
			if !cell.Date.IsZero() && cell.Date.Weekday() != time.Weekday((n+1)%7) {
				t.Errorf("%s is in column %d", cell.Date, n%7)
			}
			if cell.Href != "" {
				linked++
			}
		}
	}
	if linked != 400 {
		t.Errorf("%d days have a link", linked)
	}
}

func TestBadgeOfANameInTwoGroupsNamesItsGroup(t *testing.T) {
	page := pageOf(shop())
	for name, want := range map[string]string{
		"API": "API (Europe)", "America/API": "API (America)", "API%20(America)": "API (America)",
		"us": "API (America)", "Checkout": "Checkout",
	} {
		wantInOrder(t, read(t, page, "/badges/"+name+"/status.svg"), "<title>"+want+": Operational")
	}
}

func TestPageOfFiveHundredComponentsStaysLight(t *testing.T) {
	view := largeShop()
	for _, c := range view.Components {
		ongoing := outage("down-"+c.ID, 0, c)
		ongoing.Updates = ongoing.Updates[1:]
		view.Incidents = slices.Insert(view.Incidents, 0, ongoing)
	}
	front := read(t, pageOf(view), "/")
	if elements := strings.Count(front, "<") - strings.Count(front, "</"); len(front) > 450_000 || elements > 8000 {
		t.Errorf("%d bytes, and %d elements", len(front), elements)
	}
	if unfolded := strings.Count(front, " open>"); unfolded != 1 {
		t.Errorf("%d groups are unfolded, and one has an outage", unfolded)
	}
	wantInOrder(t, front, "498 more ongoing", `id="down-pay"`, `<path class="bad" d="M77 1h1"/>`, "Part 499")
}

func TestAnswerIsDrawnOnlyWhenAskedForAndOnce(t *testing.T) {
	page := pageOf(shop())
	current := page.current.Load()
	if len(current.kept) > 0 {
		t.Error("an answer was drawn with no visitor")
	}
	answers := make([]http.Handler, 20)
	var visitors sync.WaitGroup
	for n := range answers {
		visitors.Go(func() { answers[n], _ = current.answerTo("/") })
	}
	visitors.Wait()
	if len(slices.Compact(answers)) != 1 || len(current.kept) != 1 {
		t.Errorf("visitors got different answers, or %d are kept", len(current.kept))
	}
}

func TestCrawlerCannotMakeASnapshotGrowWithoutBound(t *testing.T) {
	current := pageOf(shop()).current.Load()
	for n := range 100 {
		current.keep(fmt.Sprint(n), answer{bytes: mostKeptBytes / 10})
		if _, found := current.lookUp(fmt.Sprint(n)); !found || len(current.kept) != min(n+1, 10) {
			t.Fatalf("after %d answers, %d are kept", n+1, len(current.kept))
		}
	}
}

func BenchmarkFrontPageOfFiveHundredComponents(b *testing.B) {
	view := largeShop()
	for b.Loop() {
		b.ReportMetric(float64(get(pageOf(view), "/").Body.Len()), "bytes")
	}
}
