package web_test

import (
	"encoding/csv"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/store"
	"github.com/probe/probe/web"
)

const checkoutPage = "/service?name=private-checkout"

func pageWith(t *testing.T, admin http.Handler, path string, status int, texts ...string) string {
	t.Helper()
	answer := send(admin, http.MethodGet, path, "")
	for _, text := range texts {
		if answer.Code != status || !strings.Contains(answer.Body.String(), text) {
			t.Fatalf("%s should be %d with %q: %d %s", path, status, text, answer.Code, answer.Body)
		}
	}
	return answer.Body.String()
}

func TestADownServiceListsItsFailingJourneyFirstAndTheRunsStayWithIt(t *testing.T) {
	s := seed()
	journeys := s.services[3].Journeys
	journeys[0].Verdict, journeys[1].Verdict = alerting.AtRisk, alerting.Down
	page := pageWith(t, s.admin(), checkoutPage, http.StatusOK, "Runs of private-buy")
	if strings.Index(page, `id="j-private-buy"`) > strings.Index(page, `id="j-private-browse"`) {
		t.Error("the journey that passes comes first")
	}
	older := groupsIn(t, page, `<a href="\.(.*?)#runs">Older`)[0]
	journeys[0].Verdict, journeys[1].Verdict = alerting.Down, alerting.Healthy
	pageWith(t, s.admin(), older, http.StatusOK, "Runs of private-buy", `id="r-105"`)
}

func TestTheCSVHasTheRunsThatThePageLists(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := seed()
		s.runs[10].Excuse = alerting.InMaintenance
		// The present is 09:00 in Tokyo, and a run starts each minute. Those of even minutes are bad.
		narrowed := checkoutPage + "&only=bad&from=2000-01-01T08:50&until=2000-01-01T08:56&zone=Asia/Tokyo"
		page := pageWith(t, s.admin(), narrowed, http.StatusOK, "31 Dec, 23:50 to 23:56")
		answer := send(s.admin(), http.MethodGet, "/"+groupsIn(t, page, `href="([^"]*)">CSV`)[0]+"&unknown=ignored", "")
		rows, err := csv.NewReader(answer.Body).ReadAll()
		probetest.Must(t, err)
		var got []string
		for _, row := range rows {
			got = append(got, row[0]+" "+row[16])
		}
		if strings.Join(got, ",") != "id excuse,114 ,112 ,110 maintenance" || strings.Count(page, `id="r-`) != 3 {
			t.Errorf("the file has %q, and the page %d runs", got, strings.Count(page, `id="r-`))
		}
		const name = "attachment; filename=private-buy-bad-runs-from-19991231T235000Z-until-19991231T235600Z.csv"
		if got := answer.Header().Get("Content-Disposition"); got != name {
			t.Errorf("the file is sent as %s", got)
		}
	})
}

func TestARangeThatCannotBeShownIsRefusedWithTheReason(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for parameters, reason := range map[string]string{
			"from=yesterday":                      "must be a time such as",
			"from=1999-12-30&until=1999-12-29":    "must be later than from",
			"from=2000-01-02":                     "must start in the past",
			"from=1990-01-01&until=1990-01-02":    "400 days",
			"from=1999-12-30&zone=Middle/Nowhere": "the name of a time zone",
		} {
			typed, _, _ := strings.Cut(strings.TrimPrefix(parameters, "from="), "&")
			pageWith(t, seed().admin(), checkoutPage+"&"+parameters, http.StatusBadRequest, reason, `name="from" value="`+typed+`"`)
			pageWith(t, seed().admin(), "/api/v1/services/private-checkout/history?"+parameters, http.StatusBadRequest, reason)
		}
	})
}

// planned is a monitor that knows its journeys' steps.
type planned struct{ *seeded }

func (planned) Plan(string) []checks.PlannedStep {
	return []checks.PlannedStep{{Name: "private-step"}, {Name: "confirm"}, {Name: "tidy", Cleanup: true}}
}

func TestARunShowsItsPausesTheStepThatFailedAndThoseNotReached(t *testing.T) {
	s := seed()
	run := &s.runs[0]
	run.Failure = &checks.Failure{Step: "private-step", Class: checks.ClassStatus, Message: "status 503"}
	run.Steps[0].Checks, run.Steps[0].Duration, run.Steps[0].Paused = nil, 2090*time.Millisecond, 2*time.Second
	admin := web.NewAdmin(web.AdminOptions{Monitor: planned{s}, History: seededHistory{s}, Actions: s})
	page := pageWith(t, admin, "/run?id=120", http.StatusOK,
		"Body 39 ms", "Between tries 2.0 s", "Failed</span> status 503", "<h3>confirm</h3>")
	if strings.Count(page, "Not reached") != 1 {
		t.Errorf("one step was not reached: %s", page)
	}
	run.Steps[0].Name, run.Failure.Step = "renamed since", "renamed since"
	if page := pageWith(t, admin, "/run?id=120", http.StatusOK); strings.Contains(page, "Not reached") {
		t.Errorf("the run is shown with the steps of another edition: %s", page)
	}
}

func TestTheLinkToARenamedJourneyShowsItsHistory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(110 * day)
		path := t.TempDir() + "/probe.db"
		db, err := store.Open(t.Context(), store.Options{Path: path})
		probetest.Must(t, err)
		defer func() { _ = db.Close(t.Context()) }()
		s := seed()
		for _, names := range [][2]string{{"old-name", "private-checkout"}, {"own-service", "own-service"}} {
			run := s.runs[1]
			run.Journey, run.Service = names[0], names[1]
			db.AddRun(run)
		}
		time.Sleep(time.Second)
		admin := web.NewAdmin(web.AdminOptions{Monitor: s, History: db, Actions: s})
		for _, id := range []string{"1", "2"} {
			link := groupsIn(t, pageWith(t, admin, "/run?id="+id, http.StatusOK), `A run of <a href="(.*?)"`)[0]
			pageWith(t, admin, "/"+link, http.StatusOK, "is no longer in the config", "<dd>100%</dd>", `id="r-`+id+`"`)
		}
		pageWith(t, admin, "/api/v1/services/own-service/history", http.StatusNotFound, "own-service")
		pageWith(t, admin, "/api/v1/services/own-service/history?from=2000-01-01", http.StatusOK, "buckets")
		pageWith(t, admin, "/service?name=never", http.StatusNotFound, "never")
		pageWith(t, admin, checkoutPage+"&journey=own-service", http.StatusNotFound, "has no journey")
	})
}
