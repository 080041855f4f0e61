package app

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/insider"
	"github.com/probe/probe/internal/record"
	"github.com/probe/probe/internal/testkit/probetest"
)

// send posts JSON below /api/v1/, and expects a status and some texts in the answer.
func (j *jobs) send(path, body string, status int, texts ...string) string {
	j.t.Helper()
	answer := httptest.NewRecorder()
	j.pages.Load().admin.ServeHTTP(answer, httptest.NewRequest(http.MethodPost, "http://localhost/api/v1/"+path, strings.NewReader(body)))
	isMissing := func(text string) bool { return !strings.Contains(answer.Body.String(), text) }
	if answer.Code != status || slices.ContainsFunc(texts, isMissing) {
		j.t.Fatalf("%s %s: got %d %s, want %d and %q", path, body, answer.Code, answer.Body, status, texts)
	}
	return answer.Body.String()
}

func (j *jobs) scheduleWindow(body string) (w apijson.Window) {
	j.t.Helper()
	probetest.Must(j.t, json.Unmarshal([]byte(j.send("maintenance", body, http.StatusCreated)), &w))
	return w
}

// expectActions takes each as "what: reason", oldest first.
func (j *jobs) expectActions(want ...string) {
	j.t.Helper()
	actions, err := j.store.Actions(j.t.Context(), 100, 0)
	probetest.Must(j.t, err)
	slices.Reverse(actions)
	if got := apijson.Each(actions, func(a alerting.Action) string { return a.What + ": " + a.Reason }); !slices.Equal(got, want) {
		j.t.Fatalf("recorded %q, want %q", got, want)
	}
}

// callsDuring counts the requests to each host for a while.
func (j *jobs) callsDuring(d time.Duration) map[string]int {
	time.Sleep(time.Second) // for runs that are under way
	before := len(j.called())
	time.Sleep(d)
	counts := map[string]int{}
	for _, host := range j.called()[before:] {
		counts[host]++
	}
	return counts
}

const shopOnly = `
services: [{name: shop, public: true}]
journeys: [{name: shop, every: 10s, proxy: off, steps: [{url: "http://shop.test/"}]}]
`

func TestAPausedJourneySendsNothingAndPagesNobodyThroughRestartsAndReloads(t *testing.T) {
	const yaml = "heartbeat: http://beat.test/\n" + shopOnly
	watchJobs(t, yaml, func(t *testing.T, j *jobs) {
		time.Sleep(time.Minute)
		for range 2 {
			j.send("journeys/shop/pause", `{"duration": "30m", "reason": "the card has expired"}`, http.StatusOK)
		}
		j.send("journeys/shop/run", "", http.StatusConflict, "is paused")
		for _, disturb := range []func(){func() {}, func() { j.reload(yaml) }, func() { j.restart(time.Second, yaml) }} {
			disturb()
			if calls := j.callsDuring(5 * time.Minute); calls["shop.test"] > 0 || calls["beat.test"] < 4 {
				t.Fatalf("in five minutes of the pause, probe called %v", calls)
			}
		}
		if status, _ := j.Service("shop"); status.Verdict != alerting.Paused || !record.LacksData(status) {
			t.Errorf("the service is %+v", status)
		}
		sleepUntil("00:31:00")
		if calls := j.callsDuring(time.Minute); calls["shop.test"] < 5 || calls["shop.test"] > 7 || len(j.Pauses()) > 0 {
			t.Errorf("in the minute after the pause, probe called %v", calls)
		}
		j.expectNews()
		j.expectActions("pause: the card has expired")
		past, err := j.store.Internal(insider.Key{}).Pauses(t.Context(), time.Time{})
		if err != nil || len(past) != 1 || past[0].Services[0] != "shop" || past[0].Until.Sub(past[0].Since) != 30*time.Minute {
			t.Errorf("kept %+v, %v", past, err)
		}
	})
}

func TestAPauseOfAMatrixCoversItsNewJourneysAndEndsWithoutABurst(t *testing.T) {
	matrix := func(values int) string {
		skus := "s0"
		for i := 1; i < values; i++ {
			skus += fmt.Sprint(", s", i)
		}
		return `journeys: [{name: item, every: 30s, proxy: off, matrix: {sku: [` + skus + `]}, steps: [{url: "http://shop.test/"}]}]`
	}
	watchJobs(t, matrix(30), func(t *testing.T, j *jobs) {
		j.send("journeys/item/pause", `{"duration": "1h", "reason": "test"}`, http.StatusOK)
		j.reload(matrix(60))
		if calls := j.callsDuring(2 * time.Minute); len(calls) > 0 {
			t.Fatalf("probe called %v", calls)
		}
		err := j.Resume(j.runner.Config().Journeys[0].Name(), "ada", "")
		if err == nil || !strings.Contains(err.Error(), "probe resume item") {
			t.Errorf("resuming one journey of the matrix: %v", err)
		}
		for range 2 {
			j.send("journeys/item/resume", `{"reason": "mended"}`, http.StatusOK)
		}
		before := len(j.called())
		time.Sleep(3 * time.Second)
		if soon := len(j.called()) - before; soon > 15 {
			t.Errorf("%d of 60 journeys ran in the first tenth of their interval", soon)
		}
		if calls := j.callsDuring(time.Minute); calls["shop.test"] < 110 {
			t.Errorf("afterwards probe called %v", calls)
		}
		j.expectActions("pause: test", "resume: mended")
	})
}

func TestAPauseStaysWithItsName(t *testing.T) {
	watchJobs(t, shopOnly, func(t *testing.T, j *jobs) {
		j.send("journeys/shop/pause", `{"duration": "1h", "reason": "test"}`, http.StatusOK)
		renamed := strings.Replace(shopOnly, "name: shop, every", "name: store, service: shop, every", 1)
		j.reload(renamed)
		if calls := j.callsDuring(time.Minute); calls["shop.test"] == 0 {
			t.Error("the journey does not run under its new name")
		}
		j.reload(shopOnly)
		if calls := j.callsDuring(time.Minute); len(calls) > 0 {
			t.Errorf("under its old name, it called %v", calls)
		}
		j.reload(renamed)
		j.send("journeys/shop/resume", "", http.StatusOK)
		j.send("journeys/shop/resume", "", http.StatusNotFound)
	})
}

func TestAPausedJobIsNeverLateAndHasAFullPeriodAfterwards(t *testing.T) {
	const yaml = "journeys: [{name: backup, every: 10m, check_in: {grace: 1m}}]"
	watchJobs(t, yaml, func(_ *testing.T, j *jobs) {
		j.checkIn("backup", "")
		j.send("journeys/backup/pause", `{"duration": "28m", "reason": "test"}`, http.StatusOK)
		sleepUntil("00:05:00")
		j.checkIn("backup", "exit=1")
		sleepUntil("00:30:00")
		j.restart(0, yaml)
		sleepUntil("00:38:50")
		j.expectNews()
		j.expectVerdict(alerting.NoData)
		sleepUntil("00:39:05")
		j.expectNews("backup did not check in on time")
	})
}

// publicStages lists what customers have been told, entry by entry.
func (j *jobs) publicStages() string {
	var entries []string
	for _, e := range j.record.Entries() {
		stages := apijson.Each(e.Updates, func(u record.Update) string { return string(u.Stage) })
		entries = append(entries, fmt.Sprint(e.Kind, " ", e.Start.Format("15:04"), "-", e.End.Format("15:04"), " ", stages))
	}
	slices.Sort(entries)
	return strings.Join(entries, "; ")
}

func TestAnOperatorsWindowHoldsPagesBackAndReachesCustomers(t *testing.T) {
	watchJobs(t, shopOnly, func(t *testing.T, j *jobs) {
		const request = `{"name": "Upgrade", "start": "01:02", "end": "01:05", "timezone": "Europe/Berlin", "reason": "ticket 7"}`
		w := j.scheduleWindow(request)
		if again := j.scheduleWindow(request); again.ID != w.ID {
			t.Errorf("the same request made %s and %s", w.ID, again.ID)
		}
		j.send("maintenance/"+w.ID+"/end", "", http.StatusConflict, "cancel it instead")
		sleepUntil("00:02:30")
		j.answerWith(http.StatusServiceUnavailable)
		sleepUntil("00:04:00")
		j.send("maintenance/"+w.ID+"/cancel", "", http.StatusConflict, "end it instead")
		for range 2 {
			j.send("maintenance/"+w.ID+"/extend", `{"end": "01:20", "reason": "slow"}`, http.StatusOK, "T00:20:00Z")
		}
		j.restart(time.Second, shopOnly)
		j.reload(shopOnly)
		sleepUntil("00:10:00")
		j.answerWith(http.StatusOK)
		for range 2 {
			j.send("maintenance/"+w.ID+"/end", "", http.StatusOK, "completed")
		}
		sleepUntil("00:13:00")
		j.expectNews()
		if got, want := j.publicStages(), "maintenance 00:02-00:10 [scheduled in_progress in_progress completed]"; got != want {
			t.Errorf("customers were told: %s, want %s", got, want)
		}
		j.expectActions("schedule-maintenance: ticket 7", "extend-maintenance: slow", "end-maintenance: ")

		j.answerWith(http.StatusServiceUnavailable)
		sleepUntil("00:14:00")
		j.expectNews("is failing")
	})
}

func TestOneOccurrenceOfAConfiguredWindowCanBeExtendedEndedOrCancelled(t *testing.T) {
	const yaml = `maintenance: [{name: Patching, cron: "1-59/10 * * * *", duration: 3m}]` + shopOnly
	watchJobs(t, yaml, func(t *testing.T, j *jobs) {
		expectAt := func(clock string, want bool) {
			t.Helper()
			sleepUntil(clock)
			if status, _ := j.Service("shop"); status.InMaintenance != want {
				t.Fatalf("at %s, in maintenance: %t", clock, status.InMaintenance)
			}
		}
		change := func(verb, body string) {
			t.Helper()
			windows := j.Windows()
			j.send("maintenance/"+windows[len(windows)-1].ID+"/"+verb, body, http.StatusOK)
		}
		expectAt("00:02:00", true)
		change("extend", `{"duration": "6m"}`)
		expectAt("00:06:00", true)
		expectAt("00:08:00", false)
		expectAt("00:12:00", true)
		change("end", "")
		j.restart(time.Second, yaml)
		expectAt("00:13:00", false)
		change("cancel", "")
		expectAt("00:22:00", false)
		expectAt("00:32:00", true)
		const want = "maintenance 00:01-00:07 [scheduled in_progress in_progress completed]; " +
			"maintenance 00:11-00:12 [scheduled in_progress completed]; maintenance 00:21-00:24 [scheduled cancelled]; " +
			"maintenance 00:31-00:34 [scheduled in_progress]"
		if got := j.publicStages(); got != want {
			t.Errorf("customers were told:\n%s, want\n%s", got, want)
		}
	})
}

func TestAPlanThatMakesNoSenseIsRefusedWithWhatToDo(t *testing.T) {
	watchJobs(t, shopOnly, func(_ *testing.T, j *jobs) {
		for body, says := range map[string]string{
			`"duration": "31d"`:                  "no further than 30d",
			`"duration": "0"`:                    "beyond the start",
			`"duration": "5"`:                    "has no unit",
			`"description": "no end"`:            "end is missing",
			`"duration": "1h", "end": "03:00"`:   "leave one out",
			`"end": "03:00"`:                     "timezone is missing",
			`"end": "03:00", "timezone": "CEST"`: "is not known",
			`"end": "soon", "timezone": "UTC"`:   "write a date and time",

			`"duration": "9h", "start": "2000-01-01 00:00", "timezone": "Asia/Tokyo"`:    "check its time zone",
			`"duration": "1h", "start": "2000-03-26 02:30", "timezone": "Europe/Berlin"`: "does not exist",
			`"duration": "1h", "start": "2020-01-01T00:00Z"`:                             "more than a year",
		} {
			j.send("maintenance", `{"name": "Upgrade", `+body+`}`, http.StatusBadRequest, says)
		}
		j.send("maintenance", `{"name": "Upgrade", "duration": "1h", "services": ["shpo"]}`, http.StatusNotFound, "did you mean")
		j.send("maintenance/none/end", "", http.StatusNotFound)
		j.send("journeys/shop/pause", `{"duration": "1h"}`, http.StatusBadRequest, "reason is missing")
		j.send("journeys/shop/pause", `{"reason": "test"}`, http.StatusBadRequest, "until is missing")
		j.send("journeys/shpo/pause", `{"duration": "1h", "reason": "test"}`, http.StatusNotFound, "did you mean")
		j.expectActions()

		w := j.scheduleWindow(`{"name": "Upgrade", "duration": "1h"}`)
		j.send("maintenance", `{"name": "Upgrade", "duration": "2h"}`, http.StatusConflict, "extend it")
		j.send("maintenance/"+w.ID+"/extend", `{"duration": "30m"}`, http.StatusConflict, "already lasts until")
	})
}

func TestAnIncidentThatEndedUnapprovedReachesCustomersOnlyWhenItIsPublished(t *testing.T) {
	const yaml = "status_page: {publish: review}" + shopOnly
	watchJobs(t, yaml, func(t *testing.T, j *jobs) {
		j.answerWith(http.StatusServiceUnavailable)
		time.Sleep(2 * time.Minute)
		id := j.OpenIncidents()[0].ID
		j.answerWith(http.StatusOK)
		time.Sleep(2 * time.Minute)
		j.expectNews("waits for approval", "Customers were not told")
		j.restart(time.Hour, yaml)
		if told := j.publicStages(); told != "" {
			t.Fatalf("customers were told: %s", told)
		}
		for range 2 {
			j.send("incidents/"+id+"/publish", `{"reason": "customers ask"}`, http.StatusOK)
		}
		if told := j.publicStages(); !strings.HasSuffix(told, "[investigating resolved]") || strings.Contains(told, ";") {
			t.Errorf("customers were told: %s", told)
		}
		j.expectNews()
		j.expectActions("publish: customers ask")
	})
}

func TestAnUnapprovedIncidentCountsUntilItIsRetractedAndThenCannotBePublished(t *testing.T) {
	watchJobs(t, "status_page: {publish: review}"+shopOnly, func(t *testing.T, j *jobs) {
		failed := func() int64 {
			time.Sleep(5 * time.Second)
			days, err := j.store.Rollups(t.Context(), alerting.RollupQuery{Service: "shop", Daily: true, From: time.Now(), To: time.Now()})
			probetest.Must(t, err)
			return days[0].Failed
		}
		j.answerWith(http.StatusServiceUnavailable)
		time.Sleep(time.Minute)
		id := j.OpenIncidents()[0].ID
		j.answerWith(http.StatusOK)
		time.Sleep(time.Minute)
		if failed() == 0 {
			t.Error("its runs do not count")
		}
		j.send("incidents/"+id+"/retract", `{"reason": "our fault"}`, http.StatusOK)
		if left := failed(); left > 0 {
			t.Errorf("%d failed runs still count", left)
		}
		j.send("incidents/"+id+"/publish", "", http.StatusConflict, "false alarm")
	})
}
