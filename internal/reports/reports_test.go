package reports

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/insider"
	"github.com/probe/probe/internal/planned"
	"github.com/probe/probe/internal/record"
)

func TestRoundingNeverDecidesAnSLO(t *testing.T) {
	for _, c := range []struct {
		percent      float64
		runs, failed int64
		want         string
	}{
		{99.9, 1000, 1, "99.900 met"},
		{99.9, 999, 1, "99.899 missed"},
		{99.9, 100_000_000, 100_001, "99.899 missed"},
		{99.9995, 200_000, 1, "99.9995 met"},
		{99.9995, 199_999, 1, "99.9994 missed"},
		{90, 10, 1, "90.000 met"},
		{99, 20_000_000_000, 1, "99.999 met"},
		{99, 5, 0, "100 met"},
		{99, 0, 0, " "},
	} {
		s := Service{Runs: c.runs, Failed: c.failed, SLO: judge(c.percent/100, c.runs, c.failed)}
		if got := s.UptimePercent() + " " + s.Verdict(); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestARangeIsCutToWhatIsKeptOrRefusedWithAReason(t *testing.T) {
	now := at("2027-02-10T12:00:00Z")
	for request, want := range map[Request]string{
		{}:                                        "1 Feb 2027, 00:00 until 10 Feb 2027, 12:00 [The range is not over",
		{From: "2020-01-01"}:                      "6 Jan 2026, 00:00 until 10 Feb 2027, 12:00 [probe keeps 400 days",
		{From: "2027-02-01T03:00:00 02:00"}:       "1 Feb 2027, 01:00 until 10 Feb 2027, 12:00 []",
		{Month: "January"}:                        "month must be a year and a month",
		{Month: "2027-03"}:                        "has not begun yet",
		{Month: "2025-12"}:                        "too long ago",
		{Month: "2027-01", From: "2027-01-01"}:    "cannot be combined",
		{Until: "2027-01-01"}:                     "from is missing",
		{From: "yesterday"}:                       "from must be a date",
		{From: "2027-01-01", Until: "2027-01-01"}: "until must be later",
	} {
		report, err := request.begin(now)
		if got := fmt.Sprint(report.Covered, report.Notes, err); !strings.Contains(got, want) {
			t.Errorf("%+v: got %q, want %q", request, got, want)
		}
	}
}

func rowsOf(table Table) (rows []string) {
	for _, row := range table.Rows {
		var cells []string
		for _, cell := range row {
			cells = append(cells, strings.TrimSuffix(cell.Text+" / "+cell.Remark, " / "))
		}
		rows = append(rows, strings.Join(cells, " | "))
	}
	return rows
}

func expectRows(t *testing.T, table Table, want ...string) {
	t.Helper()
	if got := rowsOf(table); !slices.Equal(got, want) {
		t.Errorf("%s:\n%s\nwant:\n%s", table.Title, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// hour counts from the start of 10 December 1999, the day that the tests below report on.
func hour(n float64) time.Time {
	return at("1999-12-10T00:00:00Z").Add(time.Duration(n * float64(time.Hour)))
}

func outage(id string, since, opened, resolved float64) alerting.Incident {
	return alerting.Incident{
		ID: id, Kind: alerting.Availability, Service: "shop", Title: "down", Severity: alerting.Critical,
		Since: hour(since), OpenedAt: hour(opened), ResolvedAt: hour(resolved),
	}
}

func TestIncidentsAreListedByEpisodeAndCutAtTheEdges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, closeIt := openStore(t, filepath.Join(t.TempDir(), "probe.db"), day)
		defer closeIt()
		recurring := outage("again", 3, 3, 8)
		recurring.Recurrences = 2
		for n, since := range []float64{3, 5, 7} {
			episode := outage("", since, since+0.25, since+1).LatestEpisode()
			episode.Number = n + 1
			recurring.Episodes = append(recurring.Episodes, episode)
		}
		recurring.Timeline = []alerting.Entry{{At: hour(5.5), Text: "acknowledged by Ada"}, {At: hour(5.75), Text: "acknowledged by Bo"}}
		open, certificate := outage("open", 23, 25, 0), outage("certificate", 1, 1, 2)
		open.ResolvedAt, open.AcknowledgedAt, open.AcknowledgedBy = time.Time{}, hour(26), "Cy"
		certificate.Kind = alerting.Certificate
		<-db.Save(alerting.Changes{
			Incidents: []alerting.Incident{
				outage("before", -2, -2, 0), outage("early", -1, -1, 2), recurring, open, certificate, outage("after", 24, 24, 25),
			},
			Retractions: []alerting.Retraction{{Incident: "again", Episode: 3, Service: "shop", From: hour(7), Until: hour(8), By: "Di"}},
		})
		posted := record.Entry{ID: "post", Kind: record.Posted, Title: "Mail is late", Updates: []record.Update{
			{At: hour(10), Stage: alerting.Investigating}, {At: hour(12), Stage: alerting.Over},
		}}
		sources := Sources{Store: db.Internal(insider.Key{}), Services: configured("shop", "search"), Entries: []record.Entry{posted}}
		request := Request{From: "1999-12-10", Until: "1999-12-11"}
		report, err := Build(t.Context(), sources, request, hour(27))
		check(t, err)
		const postedRow = "Mail is late / post, posted by hand | all services | 10 Dec 1999, 10:00 | 2 h | –"
		expectRows(t, report.incidentTable(),
			"down / early, critical | shop | 9 Dec 1999, 23:00 | 3 h / 2 h in the range | –",
			"down / again, episode 1, critical | shop | 10 Dec 1999, 03:00 | 1 h | –",
			"down / again-2, episode 2, critical | shop | 10 Dec 1999, 05:00 | 1 h | 15 min / by Ada",
			"down / again-3, episode 3, critical, retracted | shop | 10 Dec 1999, 07:00 | 1 h | –",
			postedRow,
			"down / open, critical | shop | 10 Dec 1999, 23:00 | 4 h, still open / 1 h in the range | 1 h / by Cy")
		if shop := report.Services[1]; shop.Incidents != 4 || shop.IncidentSeconds != 5*3600 {
			t.Errorf("shop has %d incidents of %v s", shop.Incidents, shop.IncidentSeconds)
		}
		request.Service = "search"
		report, err = Build(t.Context(), sources, request, hour(27))
		check(t, err)
		expectRows(t, report.incidentTable(), postedRow)
	})
}

func TestTimesThatWereLeftOutAreListedWithWhoAndWhy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, closeIt := openStore(t, filepath.Join(t.TempDir(), "probe.db"), day)
		defer closeIt()
		// probe is off from 6:00 to 9:00, and search is paused from 20:00.
		for h := 0.0; h < 24; h += 0.25 {
			for service, until := range map[string]float64{"shop": 24, "search": 20} {
				if (h < 6 || h >= 9) && h < until {
					db.AddRun(run(service, hour(h), checks.Pass))
				}
			}
		}
		internal := db.Internal(insider.Key{})
		internal.SavePause(planned.Pause{
			ID: "p", Journey: "find", Services: []string{"search"}, Since: hour(20), Until: hour(30), By: "Ada", Reason: "broken",
		})
		internal.SaveWindow(planned.Window{ID: "w", Name: "Upgrade", Start: hour(1), End: hour(2), By: "Bo", Reason: "new disks"})
		<-internal.SaveWindow(planned.Window{ID: "x", Name: "Called off", Start: hour(3), End: hour(4), Cancelled: true})
		sources := Sources{Store: internal, Services: configured("shop", "search"), Entries: []record.Entry{
			{Kind: record.Maintenance, Title: "Upgrade", Start: hour(1), End: hour(2)},
			{Kind: record.Maintenance, Title: "Weekly", Start: hour(12), End: hour(13), Components: []record.Component{{Service: "shop"}}},
		}}
		report, err := Build(t.Context(), sources, Request{From: "1999-12-10", Until: "1999-12-11"}, time.Now())
		check(t, err)
		expectRows(t, report.exclusionTable(),
			"Maintenance / Upgrade | all services | 10 Dec 1999, 01:00 | 1 h | new disks / by Bo",
			"Nothing ran | all services | 10 Dec 1999, 06:00 | 3 h | –",
			"Maintenance / Weekly | shop | 10 Dec 1999, 12:00 | 1 h | –",
			"Pause / find | search | 10 Dec 1999, 20:00 | 4 h | broken / by Ada")
		expectRows(t, report.leftOutTable(), "search | 0 | 0 | 0 | 0 | 0 | 0 | 7 h", "shop | 0 | 0 | 0 | 0 | 0 | 0 | 3 h")
	})
}

func TestARetractedPostHasEndedAndAStateSetByHandIsListed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, closeIt := openStore(t, filepath.Join(t.TempDir(), "probe.db"), day)
		defer closeIt()
		entries := []record.Entry{
			{
				ID: "post", Kind: record.Posted, Title: "Wrong", Retraction: &record.Retraction{At: hour(2)},
				Updates: []record.Update{{At: hour(1), Stage: alerting.Investigating}},
			},
			{ID: "state", Kind: record.Override, State: "major_outage", Start: hour(3), End: hour(5)},
		}
		sources := Sources{Store: db.Internal(insider.Key{}), Entries: entries}
		report, err := Build(t.Context(), sources, Request{Month: "1999-12"}, time.Now())
		if err != nil {
			t.Fatal(err)
		}
		got := report.Incidents
		if len(got) != 2 || got[0].Seconds != 3600 || got[1].Title != "State set to major outage" || got[1].Seconds != 7200 {
			t.Errorf("incidents: %+v", got)
		}
	})
}
