package reports

import (
	"database/sql"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"
	_ "time/tzdata"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/insider"
	"github.com/probe/probe/store"
)

const day = 24 * time.Hour

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func at(text string) time.Time {
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		panic(err)
	}
	return t
}

// openStore keeps runs for the given time. Closing it twice does no harm.
func openStore(t testing.TB, path string, keep time.Duration) (db *store.Store, closeIt func()) {
	t.Helper()
	db, err := store.Open(t.Context(), store.Options{Path: path, Retention: store.Retention{Runs: keep, Failures: keep}})
	check(t, err)
	closed := false
	return db, func() {
		if !closed {
			closed = true
			check(t, db.Close(t.Context()))
		}
	}
}

func openSQL(t testing.TB, path string) *sql.DB {
	t.Helper()
	db, err := sql.Open("sqlite", "file:"+path+"?_pragma=busy_timeout(5000)")
	check(t, err)
	return db
}

func run(service string, start time.Time, outcome checks.Outcome) alerting.Run {
	return alerting.Run{Service: service, Result: checks.Result{
		Journey: service, StartedAt: start, Duration: 80 * time.Millisecond, Outcome: outcome, Trigger: checks.Scheduled,
	}}
}

func configured(names ...string) map[string]alerting.ServiceStatus {
	services := map[string]alerting.ServiceStatus{}
	for _, name := range names {
		services[name] = alerting.ServiceStatus{
			Name: name, Journeys: []alerting.JourneyStatus{{Interval: time.Minute}},
			Budget: &alerting.Budget{SLO: alerting.SLO{Target: 0.9}},
		}
	}
	return services
}

// seed stores runs around the edges of October 1999 and its change of clocks, and copies them to a plain table.
func seed(t *testing.T, db *store.Store, plain *sql.DB) {
	random := rand.New(rand.NewPCG(1, 7))
	_, err := plain.ExecContext(t.Context(), `CREATE TABLE runs (service, at, ms, outcome, cause, excuse)`)
	check(t, err)
	for _, first := range []string{"1999-09-30T12:00:00Z", "1999-10-30T12:00:00Z", "1999-10-31T12:00:00Z"} {
		gap := func() time.Duration { return time.Duration(random.IntN(300_000)) * time.Millisecond }
		for start := at(first); start.Before(at(first).Add(day)); start = start.Add(gap()) {
			outcome := []checks.Outcome{checks.Pass, checks.Slow, checks.Fail}[max(0, random.IntN(10)-7)]
			r := run([]string{"shop", "gone"}[random.IntN(2)], start, outcome)
			r.Duration = time.Duration(20+random.IntN(900)) * time.Millisecond
			if n := random.IntN(40); n < len(Reasons()) && Reasons()[n].Excuse != alerting.Retracted {
				r.Excuse = Reasons()[n].Excuse
			} else if n == 39 {
				r.Trigger = checks.Manual
			}
			db.AddRun(r)
			_, err := plain.ExecContext(t.Context(), `INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?)`,
				r.Service, start.UnixMilli(), r.Duration.Milliseconds(), string(outcome), string(r.Trigger), string(r.Excuse))
			check(t, err)
		}
	}
	<-db.Flushed()
}

func compareWithSQL(t *testing.T, plain *sql.DB, s Service, want Span) {
	t.Helper()
	const scheduled = ` FROM runs WHERE service = ? AND at >= ? AND at < ? AND cause = ? `
	scan := func(query string, span Span, into ...any) {
		row := plain.QueryRowContext(t.Context(), query, s.Name, span.From.UnixMilli(), span.Until.UnixMilli(), string(checks.Scheduled))
		check(t, row.Scan(into...))
	}
	var runs, failed, slow int64
	scan(`SELECT count(*), sum(outcome = 'fail'), sum(outcome = 'slow')`+scheduled+`AND excuse = ''`, want, &runs, &failed, &slow)
	leftOut := map[alerting.Excuse]int64{}
	for _, reason := range Reasons() {
		var n int64
		if scan(`SELECT count(*)`+scheduled+`AND excuse = '`+string(reason.Excuse)+`'`, want, &n); n > 0 {
			leftOut[reason.Excuse] = n
		}
	}
	if !s.Covered.equal(want) || s.Runs != runs || s.Failed != failed || s.Slow != slow || !maps.Equal(s.LeftOut, leftOut) {
		t.Errorf("got %+v; want %d runs, %d failed, %d slow and %v in %v", s, runs, failed, slow, leftOut, want)
	}
	if s.SLO != nil && *s.SLO.Met != (failed*10 <= runs) {
		t.Errorf("%d of %d failed, and the SLO of 90%% is %s", failed, runs, s.Verdict())
	}
	scan(`SELECT count(*)`+scheduled+`AND excuse = ''`, s.Latency.Covered, &runs)
	for share, got := range map[float64]float64{0.5: s.Latency.P50, 0.95: s.Latency.P95, 0.99: s.Latency.P99} {
		var ms float64
		rank := int(math.Ceil(share*float64(runs))) - 1
		scan(`SELECT ms`+scheduled+fmt.Sprint(`AND excuse = '' ORDER BY ms LIMIT 1 OFFSET `, rank), s.Latency.Covered, &ms)
		if math.Abs(got-ms) > ms/20 {
			t.Errorf("the percentile %v of %s is %v, want %v", share, s.Name, got, ms)
		}
	}
}

func TestAReportAgreesWithPlainSQL(t *testing.T) {
	// Virtual time begins on 1 January 2000. On 31 October 1999, Berlin had 25 hours and Lord Howe Island 23 and a half.
	lordHowe := Request{From: "1999-10-31", Until: "1999-11-01", Timezone: "Australia/Lord_Howe"}
	ranges := map[Request]Span{
		{Month: "1999-10"}:                           {at("1999-10-01T00:00:00+02:00"), at("1999-11-01T00:00:00+01:00")},
		{Month: "1999-10", Timezone: "Asia/Kolkata"}: {at("1999-10-01T00:00:00+05:30"), at("1999-11-01T00:00:00+05:30")},
		{From: "1999-10-31", Until: "1999-11-01"}:    {at("1999-10-31T00:00:00+02:00"), at("1999-11-01T00:00:00+01:00")},
		lordHowe: {at("1999-10-31T00:00:00+10:30"), at("1999-11-01T00:00:00+11:00")},
	}
	synctest.Test(t, func(t *testing.T) {
		berlin, err := time.LoadLocation("Europe/Berlin")
		check(t, err)
		path := filepath.Join(t.TempDir(), "probe.db")
		db, closeIt := openStore(t, path, 400*day)
		defer func() { closeIt() }()
		plain := openSQL(t, ":memory:")
		plain.SetMaxOpenConns(1)
		defer func() { _ = plain.Close() }()
		seed(t, db, plain)
		compare := func(request Request, want Span) Report {
			t.Helper()
			sources := Sources{Store: db.Internal(insider.Key{}), Services: configured("shop"), Zone: berlin}
			report, err := Build(t.Context(), sources, request, time.Now())
			check(t, err)
			if len(report.Services) != 2 || !report.Services[0].Former || report.Services[1].Former {
				t.Fatalf("%+v: services %+v", request, report.Services)
			}
			for _, s := range report.Services {
				compareWithSQL(t, plain, s, want)
			}
			return report
		}
		for request, want := range ranges {
			if notes := compare(request, want).Notes; len(notes) > 0 {
				t.Errorf("an exact report has the notes %q", notes)
			}
		}

		// The false alarm crosses the end of October in Berlin.
		alarm := alerting.Retraction{
			Incident: "a", Episode: 1, Service: "shop", Journeys: []string{"shop"}, By: "Ada", Reason: "our password had expired",
			From: at("1999-10-31T17:07:00Z"), Until: at("1999-11-01T03:00:00Z"),
		}
		<-db.Save(alerting.Changes{Retractions: []alerting.Retraction{alarm}})
		_, err = plain.ExecContext(t.Context(), `UPDATE runs SET excuse = 'retracted'
			WHERE service = 'shop' AND outcome != 'pass' AND excuse = '' AND at >= ? AND at < ?`,
			alarm.From.UnixMilli(), alarm.Until.UnixMilli())
		check(t, err)
		compareRetracted := func() {
			t.Helper()
			for request, want := range ranges {
				compare(request, want)
			}
			report := compare(Request{Month: "1999-10"}, ranges[Request{Month: "1999-10"}])
			i := slices.IndexFunc(report.Exclusions, func(e Exclusion) bool { return e.Kind == Retraction })
			e := report.Exclusions[i]
			if e.Runs == 0 || e.Runs != report.Services[1].LeftOut[alerting.Retracted] || e.Reason != alarm.Reason {
				t.Errorf("the retraction is listed as %+v", e)
			}
		}
		compareRetracted()

		closeIt()
		db, closeIt = openStore(t, path, day)
		time.Sleep(time.Minute)
		if runs, err := db.Runs(t.Context(), alerting.RunQuery{Journey: "shop", Limit: 1}); err != nil || len(runs) > 0 {
			t.Fatalf("runs have not been pruned: %v, %v", runs, err)
		}
		compareRetracted()
		moved := Span{at("1999-10-31T10:00:00Z"), at("1999-11-01T00:00:00Z")}
		if notes := compare(Request{From: "1999-10-31T10:04Z", Until: "1999-11-01T00:00Z"}, moved).Notes; len(notes) != 2 {
			t.Errorf("an edge has moved, and the notes are %q", notes)
		}
	})
}

// BenchmarkReport has 500 services, each with a run in every quarter of an hour that is kept.
func BenchmarkReport(b *testing.B) {
	path, now := filepath.Join(b.TempDir(), "probe.db"), time.Now()
	db, closeIt := openStore(b, path, day)
	for n := 400 * 96; n > 0; n-- {
		r := run("shop", now.Add(-time.Duration(n)*15*time.Minute), checks.Pass)
		r.Duration = time.Duration(20+n*37%900) * time.Millisecond
		db.AddRun(r)
	}
	closeIt()
	file := openSQL(b, path)
	_, err := file.ExecContext(b.Context(), `
		WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 499) `+
		`INSERT INTO subjects (kind, name) SELECT 1, 's' || i FROM n;
		CREATE TEMP TABLE model AS SELECT * FROM rollups
			WHERE subject = (SELECT id FROM subjects WHERE kind = 1 AND name = 'shop') `+
		`AND (span = 24 OR slot > unixepoch() / 3600 - 95 * 24);
		INSERT INTO rollups SELECT span, slot, s.id, runs, slow, failed, leaked, maintenance, readiness, pods_ready, pods_total,
			latencies, left_out, quarters FROM model CROSS JOIN subjects s WHERE s.kind = 1 AND s.name != 'shop'`)
	check(b, err)
	check(b, file.Close())
	db, closeIt = openStore(b, path, day)
	defer closeIt()
	sources := Sources{Store: db.Internal(insider.Key{}), Services: configured(db.Internal(insider.Key{}).ServicesWithRuns()...)}
	for name, request := range map[string]Request{
		"month":    {Month: now.Add(-40 * day).Format(MonthLayout), Timezone: "Asia/Kolkata"},
		"400 days": {From: "2000-01-01"},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if report, err := Build(b.Context(), sources, request, now); err != nil || len(report.Services) != 500 {
					b.Fatal(len(report.Services), err)
				}
			}
		})
	}
}
