//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/testkit/probetest"
)

const (
	arabicName = "بوابة الدفع"
	hebrewName = "שדרוג מסד הנתונים, שלב א; והמשך עבודות התחזוקה בכל מרכזי הנתונים"
	longName   = "Rindfleischetikettierungsüberwachungsaufgabenübertragungsgesetz"
	wideLogo   = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 600 60"><text y="48" font-size="54">A WIDE, DARK LOGO</text></svg>`
)

// awkwardSite has a wide logo, long and right-to-left names, one name in two groups, and maintenance in progress.
func awkwardSite(target *probetest.Target, began time.Time, moreMaintenance string) string {
	return fmt.Sprintf(`
status_page: {title: %[2]s, logo: logo.svg, timezone: America/New_York}
defaults: {base_url: %[1]q, every: 500ms, timeout: 3s}
maintenance:
  - {name: New indexes, services: search, start: %[4]q, duration: 1h}
%[5]s
services:
  - {name: checkout, public: {name: %[3]s, group: Europe, description: الدفع بالبطاقة عبر Visa.}}
  - {name: pricing, public: {name: %[2]s, group: Europe}}
  - {name: search, public: {name: %[2]s, group: אמריקה}}
journeys:
  - {name: dry-run-checkout, service: checkout, steps: [{url: /cart}]}
  - {name: price-lookup, service: pricing, steps: [{url: /price}]}
  - {name: search, steps: [{url: /search}]}
`, target.URL, longName, arabicName, began.Format(time.RFC3339), moreMaintenance)
}

func startAwkwardSite(t *testing.T, config string) *probetest.Probe {
	t.Helper()
	p := probetest.New(t, config)
	probetest.Must(t, os.WriteFile(filepath.Join(p.Folder, "logo.svg"), []byte(wideLogo), 0o600))
	makeUpHistory(t, filepath.Join(p.Folder, "probe.db"))
	p.Start().AwaitVerdict("checkout", alerting.Healthy)
	return p
}

func postArabicIncident(t *testing.T, p *probetest.Probe) (id string) {
	t.Helper()
	const post = `{"title": "تعطل الدفع!", "body": "انظر https://example.com/a.", "impact": "slow", "services": ["checkout"]}`
	var posted struct{ ID string }
	probetest.Must(t, json.Unmarshal([]byte(p.Call(http.MethodPost, "/api/v1/bulletins", post, http.StatusCreated)), &posted))
	return posted.ID
}

func TestEveryPublicPageWithAwkwardNamesBehindAPathPrefix(t *testing.T) {
	t.Parallel()
	p := startAwkwardSite(t, awkwardSite(probetest.NewTarget(t), time.Now(), ""))
	id := postArabicIncident(t, p)
	public, customer := behindProxy(t, p.Public), openTab(t)
	customer.visit(public)
	customer.await("تعطل الدفع!")
	customer.await("Maintenance is expected to end")
	customer.await("Days are in America/New York time")
	customer.inspect("public-front")
	if direction := customer.text(`getComputedStyle(document.querySelector(".component h3")).direction`); direction != "rtl" {
		t.Errorf("an Arabic name runs %s", direction)
	}

	for _, page := range []struct{ name, link string }{
		{"maintenance", "New indexes"}, {"component", longName + " ("}, {"calendar", "Calendar"}, {"history", "Incident history"},
	} {
		customer.visit(customer.text(fmt.Sprintf(`[...document.links].findLast(a => a.text.startsWith(%q)).href`, page.link)))
		customer.inspect("public-" + page.name)
	}
	customer.press("Subscribe")
	customer.await("/feed subscribe " + public + "updates.atom")
	customer.inspect("public-subscribe")

	// An open page says so when its incident is withdrawn.
	customer.visit(public + "incidents/" + id)
	customer.inspect("public-incident")
	p.Call(http.MethodPost, "/api/v1/bulletins/"+id+"/hide", "", http.StatusOK)
	customer.await("no longer listed")
}

func TestTapOnAPhoneReachesEveryDayWithoutJavaScript(t *testing.T) {
	t.Parallel()
	p := startAwkwardSite(t, awkwardSite(probetest.NewTarget(t), time.Now(), ""))
	postArabicIncident(t, p)
	public := behindProxy(t, p.Public)
	phone := openTab(t, chromedp.Flag("blink-settings", "scriptEnabled=false"))
	phone.do(chromedp.EmulateViewport(375, 700))
	probetest.Eventually(t, "the incident to reach its bar", func() bool {
		_, body := probetest.Fetch(t, http.MethodGet, public, "")
		return strings.Contains(body, "\nتعطل الدفع!\"")
	})
	for bar, want := range map[string]string{"first": "No incidents or maintenance", "last": "تعطل الدفع!"} {
		phone.visit(public)
		_, err := chromedp.RunResponse(phone.ctx, chromedp.Click(chromedp.CSS(".days a:"+bar+"-child")))
		probetest.Must(t, err)
		phone.await("On this day")
		phone.await(want)
	}

	customer := openTab(t)
	customer.visit(phone.text(`location.href`))
	customer.inspect("public-day")
	customer.press("Calendar")
	customer.visit(customer.text(`document.querySelector(".month h3 a").href`))
	customer.inspect("public-month")
}

func TestCalendarParserFollowsMaintenanceUntilItIsCancelled(t *testing.T) {
	t.Parallel()
	target := probetest.NewTarget(t)
	began := time.Now()
	start := began.AddDate(0, 0, 3).UTC().Truncate(time.Hour)
	planned := func(length string) string {
		return fmt.Sprintf(`  - {name: %q, start: %q, duration: %s}`, hebrewName, start.Format(time.RFC3339), length)
	}
	p := startAwkwardSite(t, awkwardSite(target, began, planned("1h")))
	const parser = `
import sys, icalendar
for event in icalendar.Calendar.from_ical(sys.stdin.buffer.read()).walk("VEVENT"):
    if sys.argv[1] in event["SUMMARY"] and not event.errors:
        start, end = event.decoded("DTSTART"), event.decoded("DTEND")
        print(event["UID"], int(start.timestamp()), end - start, int(event["SEQUENCE"]), event["STATUS"], end="")`

	var firstUID string
	for _, step := range []struct{ maintenance, want string }{
		{planned("1h"), "1:00:00 0 CONFIRMED"}, {planned("2h"), "2:00:00 1 CONFIRMED"}, {"", "2:00:00 2 CANCELLED"},
	} {
		p.Configure(awkwardSite(target, began, step.maintenance))
		p.Call(http.MethodPost, "/api/v1/reload", "", http.StatusOK)
		var uid string
		probetest.Eventually(t, "the calendar to say "+step.want, func() bool {
			_, body := probetest.Fetch(t, http.MethodGet, p.Public+"/maintenance.ics", "")
			command := exec.Command("/usr/bin/python3", "-c", parser, hebrewName)
			command.Stdin = strings.NewReader(body)
			output, err := command.CombinedOutput()
			if err != nil {
				t.Fatalf("%v: %s", err, output)
			}
			var rest string
			uid, rest, _ = strings.Cut(string(output), " ")
			return rest == fmt.Sprint(start.Unix(), " ", step.want)
		})
		if firstUID == "" {
			firstUID = uid
		} else if uid != firstUID {
			t.Errorf("the UID changed from %s to %s", firstUID, uid)
		}
	}
}
