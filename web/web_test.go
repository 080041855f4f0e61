package web_test

import (
	"fmt"
	"go/build"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/web"
)

func (s *seeded) admin() http.Handler {
	return web.NewAdmin(web.AdminOptions{Monitor: s, History: seededHistory{s}, Actions: s, Site: s.site})
}

func send(handler http.Handler, method, path, form string, headers ...string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(method, "http://localhost"+path, strings.NewReader(form))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	answer := httptest.NewRecorder()
	handler.ServeHTTP(answer, request)
	return answer
}

func TestStatusPageShowsNothingPrivate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := seed()
		page := web.NewStatusPage(web.StatusOptions{Site: s.site, Monitor: s, History: seededHistory{s}})
		go page.Run(t.Context())
		synctest.Wait()
		for path, want := range map[string]string{
			"/":                                   "Checkout is failing for some requests",
			"/history":                            `id="old2"`,
			"/history.atom":                       "Late mail",
			"/api/v2/summary.json":                "Upgrade",
			"/api/v2/incidents.json":              "Payments fail",
			"/api/v2/scheduled-maintenances.json": "Clean-up",
			"/badges/Checkout/status.svg":         "Partial outage",
		} {
			body := send(page, http.MethodGet, path, "").Body.String()
			if !strings.Contains(body, want) || strings.Contains(body, "private") {
				t.Errorf("%s should have %q and nothing private: %s", path, want, body)
			}
		}
	})
}

func TestRunThatWasHeldBackShowsWhyAndNoTiming(t *testing.T) {
	s := seed()
	held := &s.runs[0]
	held.Duration = 0
	held.Steps = nil
	held.Failure = &checks.Failure{Step: "buy", Class: checks.ClassHeld, Message: "not sent"}
	id := strconv.FormatInt(held.ID, 10)

	page := send(s.admin(), http.MethodGet, "/run?id="+id, "").Body.String()
	if !strings.Contains(page, "not sent") || strings.Contains(page, "Took") || strings.Contains(page, "Steps") {
		t.Errorf("the run's page is %s", page)
	}
	if body := send(s.admin(), http.MethodGet, "/api/v1/runs/"+id, "").Body.String(); !strings.Contains(body, `"steps":[]`) {
		t.Errorf("the API gives %s", body)
	}
}

func TestPagesLeaveTheMonitorsSlicesAsTheyWere(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := seed()
		admin := s.admin()
		for _, path := range []string{
			"/", "/incidents", "/incident?id=recurs", "/incident?id=old1", "/service?name=private-checkout", "/run?id=120",
			"/publish", "/activity", "/api/v1/services", "/api/v1/incidents", "/api/v1/bulletins", "/api/v1/notifiers",
		} {
			if answer := send(admin, http.MethodGet, path, ""); answer.Code != http.StatusOK {
				t.Errorf("%s: %d %s", path, answer.Code, answer.Body)
			}
			if !reflect.DeepEqual(s, seed()) {
				t.Fatalf("%s changed the monitor's state", path)
			}
		}
	})
}

func TestActionsAreRecordedUnderWhoeverTookThem(t *testing.T) {
	s := seed()
	admin := s.admin()
	send(admin, http.MethodPost, "/acknowledge", "subject=a")
	send(admin, http.MethodPost, "/api/v1/incidents/b/acknowledge", "")
	send(admin, http.MethodPost, "/api/v1/bulletins/hand/hide", "", "X-Probe-User", "Ada")
	want := []string{"acknowledge a by the dashboard", "acknowledge b by the API", "hide hand by Ada"}
	if !slices.Equal(s.done, want) {
		t.Errorf("recorded: %q", s.done)
	}
}

func TestDashboardAPIAndStatusPageDoNotImportEachOther(t *testing.T) {
	parts := []string{"dashboard", "api", "statuspage"}
	folders, err := filepath.Glob("internal/*")
	if err != nil || len(folders) < len(parts) {
		t.Fatalf("found %v: %v", folders, err)
	}
	for _, folder := range folders {
		pkg, err := build.ImportDir(folder, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, imported := range pkg.Imports {
			if _, name, _ := strings.Cut(imported, "/web/internal/"); slices.Contains(parts, name) {
				t.Errorf("%s imports %s, which only package web may", folder, name)
			}
		}
	}
}

func wantOnPage(t *testing.T, s *seeded, path string, wanted ...string) {
	t.Helper()
	page := send(s.admin(), http.MethodGet, path, "").Body.String()
	for _, want := range wanted {
		if !strings.Contains(page, want) {
			t.Errorf("%s lacks %q", path, want)
		}
	}
}

func TestOverviewShowsProbesOwnTroubleAmongManyIncidents(t *testing.T) {
	s := &seeded{}
	for i := range 100 {
		s.open = append(s.open, alerting.Incident{ID: strconv.Itoa(i), Kind: alerting.Availability, Severity: alerting.Critical})
	}
	s.open = append(s.open, alerting.Incident{
		ID: "own", Kind: alerting.Monitor, Severity: alerting.Warning, Title: "short of file descriptors", Detail: "Runs are dropped.",
	})
	wantOnPage(t, s, "/", "short of file descriptors", "Runs are dropped.", "101 open incidents", "95 more open incidents")
}

// shownTime is how the dashboard writes a time.
func shownTime(t time.Time) string {
	return fmt.Sprintf(`<time datetime="%s" data-style="second">%s</time>`, t.Format(time.RFC3339), t.Format("2 Jan, 15:04:05 UTC"))
}

func TestOverviewGivesTheTimesOfTheLatestEpisode(t *testing.T) {
	s := seed()
	recurs := &s.open[1]
	latest := &recurs.Episodes[2]
	wantOnPage(t, s, "/", "episode 3, since "+shownTime(latest.Since))

	latest.EndedAt = ago(1)
	recurs.HeldUntil = ago(-9)
	wantOnPage(t, s, "/", "recovered "+shownTime(latest.EndedAt), "resolves "+shownTime(recurs.HeldUntil))
}

func TestIncidentPageLinksTheEarlierIncidentOfAFinding(t *testing.T) {
	wantOnPage(t, seed(), "/incident?id=recurs", `A private precedent · <a href="incident?id=old1">`)
}

func TestIncidentPageTellsItsEpisodesApart(t *testing.T) {
	s := seed()
	wantOnPage(t, s, "/incident?id=recurs",
		`Customers see: <bdi>Checkout is failing for some requests</bdi> <span class="tag">episode 3</span>`,
		`Shown as resolved: <bdi>Checkout is unavailable</bdi> <span class="tag">episode 1</span>`,
	)
	page := send(s.admin(), http.MethodGet, "/incident?id=recurs", "").Body.String()
	if folded := strings.Count(page, `<details class="update ruled">`); folded != 1 {
		t.Errorf("%d forms are folded away, want only that of the resolved episode", folded)
	}
}
