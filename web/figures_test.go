package web_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"html"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/store"
	"github.com/probe/probe/web"
)

const day = 24 * time.Hour

// shopRuns has 100 days of a service of 120 journeys. In the last six hours, j0 to j2 run often, and j119 is down for an hour.
func shopRuns(random *rand.Rand) (runs []alerting.Run) {
	add := func(journey int, age time.Duration, outcome checks.Outcome) {
		run := alerting.Run{Service: "shop", Result: checks.Result{
			Journey:   fmt.Sprint("j", journey),
			StartedAt: time.Now().Add(-age).Truncate(time.Millisecond),
			Duration:  time.Duration(20+random.ExpFloat64()*150) * time.Millisecond,
			Outcome:   outcome,
			Trigger:   checks.Scheduled,
		}}
		pods := 3 + random.IntN(500)
		run.Readiness = alerting.Readiness{State: alerting.Ready, Ready: pods, Total: pods + 1}
		switch random.IntN(40) {
		case 0:
			run.Excuse = alerting.InMaintenance
		case 1:
			run.Trigger = checks.Confirm
		case 2:
			run.Target = "a pod"
		case 3:
			run.Journey, run.Service = "elsewhere", "other"
		}
		runs = append(runs, run)
	}
	outcomes := append(slices.Repeat([]checks.Outcome{checks.Pass}, 20), checks.Slow, checks.Fail)
	for age := 100 * day; age > 0; age -= time.Duration(random.Int64N(int64(2 * time.Hour))) {
		add(random.IntN(120), age, outcomes[random.IntN(len(outcomes))])
	}
	for i := range 5500 {
		add(i%3, time.Duration(i+1)*6*time.Hour/5500, outcomes[random.IntN(len(outcomes))])
	}
	for i := range 60 {
		add(119, 4*time.Hour+time.Duration(i)*time.Minute, checks.Fail)
	}
	slices.SortFunc(runs, func(a, b alerting.Run) int { return a.StartedAt.Compare(b.StartedAt) })
	return runs
}

// openShop returns a dashboard over a real store that has been pruned, and a copy of the database from before that.
func openShop(t *testing.T) (http.Handler, *sql.DB) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "probe.db")
	db, err := store.Open(t.Context(), store.Options{Path: path, Retention: store.Retention{Runs: 400 * day}})
	probetest.Must(t, err)
	for _, run := range shopRuns(rand.New(rand.NewPCG(7, 8))) {
		db.AddRun(run)
	}
	for i := range 130 {
		since := time.Now().Add(-time.Duration(i+1) * 11 * time.Hour)
		incident := alerting.Incident{ID: fmt.Sprint(i), Service: "shop", Since: since, OpenedAt: since, ResolvedAt: since.Add(time.Hour)}
		db.Save(alerting.Changes{Incidents: []alerting.Incident{incident}})
	}
	probetest.Must(t, db.Close(t.Context()))
	content, err := os.ReadFile(path)
	probetest.Must(t, err)
	probetest.Must(t, os.WriteFile(path+".whole", content, 0o600))
	whole, err := sql.Open("sqlite", path+".whole")
	probetest.Must(t, err)
	_, err = whole.ExecContext(t.Context(), `CREATE TABLE plain AS SELECT runs.*, name FROM runs JOIN subjects ON subjects.id = journey
		JOIN outlines ON outlines.id = outline WHERE document ->> 'service' = 'shop' AND document ->> 'target' IS NULL AND cause = 0;
		CREATE INDEX plain_by_time ON plain (started_at)`)
	probetest.Must(t, err)

	db, err = store.Open(t.Context(), store.Options{Path: path})
	probetest.Must(t, err)
	t.Cleanup(func() { _, _ = db.Close(t.Context()), whole.Close() })
	time.Sleep(2 * time.Second) // it prunes

	s := seed()
	s.services = []alerting.ServiceStatus{{Name: "shop", Verdict: alerting.Healthy}}
	for i := range 120 {
		s.services[0].Journeys = append(s.services[0].Journeys, alerting.JourneyStatus{Name: fmt.Sprint("j", i), Verdict: alerting.Healthy})
	}
	return web.NewAdmin(web.AdminOptions{Monitor: s, History: db, Actions: s}), whole
}

// plainFigures are what plain SQL says of a range.
type plainFigures struct {
	runs, failed, slow, maintenance int64
	pods                            string
	percentiles                     [3]time.Duration
}

func figuresBySQL(t *testing.T, db *sql.DB, journey string, from, to time.Time) (f plainFigures) {
	t.Helper()
	const rows = ` FROM plain WHERE ?1 IN ('', name) AND started_at >= ?2 AND started_at < ?3`
	ask := func(query string, offset int64, into ...any) {
		row := db.QueryRowContext(t.Context(), query+` LIMIT 1 OFFSET ?4`, journey, from.UnixMilli(), to.UnixMilli(), offset)
		probetest.Must(t, row.Scan(into...))
	}
	ask(`SELECT count(*), total(outcome = 2), total(outcome = 1)`+rows+` AND excuse = 0`, 0, &f.runs, &f.failed, &f.slow)
	ask(`SELECT count(*)`+rows+` AND excuse = 1`, 0, &f.maintenance)
	if f.runs == 0 {
		return f
	}
	ask(`SELECT format('lowest %d of %d', pods_ready, pods_total)`+rows+` AND excuse = 0 ORDER BY pods_ready`, 0, &f.pods)
	for i, percent := range []int64{50, 95, 99} {
		ask(`SELECT duration_us * 1000`+rows+` AND excuse = 0 ORDER BY duration_us`, (f.runs*percent+99)/100-1, &f.percentiles[i])
	}
	return f
}

// groupsIn returns the groups of a pattern's first match, as text.
func groupsIn(t *testing.T, page, pattern string) []string {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(page)
	if match == nil {
		t.Fatalf("nothing matches %s in %.3000s", pattern, page)
	}
	return apijson.Each(match[1:], html.UnescapeString)
}

// rangeOfLabel reads the end of a figure's label, which may name a range of its own: "for 2 Nov, 10:00 to 5 Nov, 11:00".
func rangeOfLabel(t *testing.T, label string, zone *time.Location, from, to time.Time) (time.Time, time.Time) {
	t.Helper()
	_, own, hasOwn := strings.Cut(label, " for ")
	if !hasOwn {
		return from, to
	}
	ends := apijson.Each(strings.Split(own, " to "), func(end string) time.Time {
		at, err := time.ParseInLocation("2006 2 Jan, 15:04", "2000 "+end, zone)
		probetest.Must(t, err)
		return at
	})
	return ends[0], ends[1]
}

func checkLatencies(t *testing.T, shown []string, want [3]time.Duration) {
	t.Helper()
	for i, text := range shown {
		got, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
		if err != nil || (got-want[i]).Abs() > want[i]/20+time.Millisecond {
			t.Errorf("the percentiles are shown as %v, want %v", shown, want)
		}
	}
}

// checkServicePage compares the page and the API with plain SQL, and returns the range that the chart spans.
func checkServicePage(t *testing.T, admin http.Handler, db *sql.DB, journey, parameters string, zone *time.Location) (from, to time.Time) {
	t.Helper()
	parameters += "&journey=" + journey
	page := send(admin, http.MethodGet, "/service?name=shop&"+parameters, "", "Cookie", "probe_zone="+zone.String()).Body.String()
	var chart struct {
		From, To int64
		Buckets  []struct {
			From, To int64
			Rows     [][2]string
		}
	}
	probetest.Must(t, json.Unmarshal([]byte(groupsIn(t, page, `data-readouts="(.*?)"`)[0]), &chart))
	from, to = time.UnixMilli(chart.From), time.UnixMilli(chart.To)

	uptime := groupsIn(t, page, `<dt>(Uptime.*?)</dt><dd>(.*?)</dd>`)
	countedFrom, countedTo := rangeOfLabel(t, uptime[0], zone, from, to)
	want := figuresBySQL(t, db, journey, countedFrom, countedTo)
	var incidents int
	const incidentsBySQL = `SELECT count(*) FROM incidents WHERE opened_at < ? AND resolved_at >= ?`
	probetest.Must(t, db.QueryRowContext(t.Context(), incidentsBySQL, chart.To, chart.From).Scan(&incidents))
	texts := []string{"Times are in " + zone.String()}
	if got := groupsIn(t, page, `<dt>Incidents.*?</dt><dd>(\d+)`)[0]; got != fmt.Sprint(incidents) {
		t.Errorf("%s: %s incidents, want %d", parameters, got, incidents)
	}
	if want.runs == 0 {
		texts = append(texts, "<dd>No data</dd>")
	} else {
		runs := humanize.Count(want.runs, "run")
		share := humanize.Uptime(1 - float64(want.failed)/float64(want.runs))
		texts = append(texts,
			fmt.Sprintf(`<dd>%s</dd><dd class="detail">%d failed and %d slow, of %s<`, share, want.failed, want.slow, runs),
			fmt.Sprintf(">%d of %s failed<", want.failed, runs))
		latency := groupsIn(t, page, `<dt>(Latency.*?)</dt><dd>p95 (.*?)</dd><dd class="detail">p50 (.*?), p99 (.*?)<`)
		measuredFrom, measuredTo := rangeOfLabel(t, latency[0], zone, from, to)
		measured := figuresBySQL(t, db, journey, measuredFrom, measuredTo)
		checkLatencies(t, []string{latency[2], latency[1], latency[3]}, measured.percentiles)
		texts = append(texts, ">"+measured.pods+"<")
	}
	if want.maintenance > 0 {
		texts = append(texts, ": "+humanize.Count(want.maintenance, "run")+" in maintenance.")
	}
	for _, text := range texts {
		if !strings.Contains(page, text) {
			t.Errorf("%s: the page lacks %q", parameters, text)
		}
	}
	for i := 0; i < len(chart.Buckets); i += 1 + len(chart.Buckets)/6 {
		b := chart.Buckets[i]
		f := figuresBySQL(t, db, journey, time.UnixMilli(b.From), time.UnixMilli(b.To))
		want := "none"
		if f.runs > 0 {
			want = fmt.Sprintf("%d (%d failed, %d slow)", f.runs, f.failed, f.slow)
		}
		if b.Rows[0][1] != want {
			t.Errorf("%s: a readout has %v, want %s", parameters, b.Rows, want)
		}
	}

	ends := "from=" + from.UTC().Format(time.RFC3339) + "&until=" + to.UTC().Format(time.RFC3339)
	history := historyOfShop(t, admin, ends+"&journey="+journey+"&zone="+zone.String())
	var inBuckets int64
	for _, b := range history.Buckets {
		inBuckets += b.Runs
	}
	total := history.Total
	if !history.From.Equal(countedFrom) || total.Runs != want.runs || total.Failed != want.failed || inBuckets != want.runs ||
		history.IncidentCount != incidents {
		t.Errorf("%s: the API has %+v, and %d runs in its buckets; want %+v from %s", parameters, total, inBuckets, want, countedFrom)
	}
	return from, to
}

func historyOfShop(t *testing.T, admin http.Handler, parameters string) (history apijson.History) {
	t.Helper()
	answer := send(admin, http.MethodGet, "/api/v1/services/shop/history?"+parameters, "")
	probetest.Must(t, json.Unmarshal(answer.Body.Bytes(), &history))
	return history
}

// checkWholeSteps holds the API to its release, whose callers may find a bucket's time by counting steps.
func checkWholeSteps(t *testing.T, admin http.Handler, db *sql.DB, name string, length time.Duration) {
	t.Helper()
	history := historyOfShop(t, admin, "range="+name+"&journey=j119")
	step := time.Duration(history.StepSeconds) * time.Second
	want := figuresBySQL(t, db, "j119", history.From, history.To)
	if history.To.Sub(history.From) != length || len(history.Buckets) != int(length/step) || history.Total.Runs != want.runs {
		t.Errorf("%s has %d buckets and %+v, want %+v", name, len(history.Buckets), history.Total, want)
	}
}

func TestEveryFigureOnTheServicePageAgreesWithPlainSQL(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(110*day + 13*time.Hour + 37*time.Minute + 21*time.Second) // after Berlin's clocks have changed
		admin, db := openShop(t)
		var zones []*time.Location
		for _, name := range []string{"UTC", "Asia/Kathmandu", "Europe/Berlin"} {
			zone, err := time.LoadLocation(name)
			probetest.Must(t, err)
			zones = append(zones, zone)
		}
		for i, name := range []string{"15m", "1h", "6h", "24h", "7d", "30d", "90d"} {
			length, err := humanize.ParseDuration(name)
			probetest.Must(t, err)
			checkWholeSteps(t, admin, db, name, length)
			for j, journey := range []string{"", "j119"} {
				from, to := checkServicePage(t, admin, db, journey, "range="+name, zones[(i+j)%len(zones)])
				if more := time.Since(from) - length; more < 0 || more > length/50 || !to.After(time.Now()) {
					t.Errorf("%s runs from %s to %s", name, from, to)
				}
			}
		}
		for _, ages := range [][2]time.Duration{
			{5 * time.Hour, 270 * time.Minute}, {40*day + 1234*time.Second, 37 * day}, {99 * day, 96 * day},
		} {
			from, to := time.Now().Add(-ages[0]).UTC(), time.Now().Add(-ages[1]).UTC()
			checkServicePage(t, admin, db, "", "from="+from.Format(time.RFC3339)+"&until="+to.Format(time.RFC3339), zones[1])
		}
	})
}
