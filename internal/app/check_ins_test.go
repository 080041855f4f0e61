package app

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/insider"
	"github.com/probe/probe/internal/testkit/probetest"
)

const (
	everyMinute = "journeys: [{name: backup, every: 1m, slow: 30s, check_in: {grace: 10s}}]\n"
	nightly     = `journeys: [{name: backup, cron: "10 0 * * *", check_in: {grace: 5m}}]` + "\n"
	late        = "backup did not check in on time"
	recovered   = "backup has recovered"
)

func TestOneLateCheckInPagesAndOneGoodOneResolves(t *testing.T) {
	watchJobs(t, nightly, func(t *testing.T, j *jobs) {
		j.expectVerdict(alerting.NoData)
		j.checkIn("backup", "message=12+GB+copied")
		j.expectVerdict(alerting.Healthy)
		sleepUntil("00:14:55")
		j.expectNews()
		j.expectNews(late + "\n" +
			"backup: a check-in was due at 2000-01-01 00:10:00 UTC, and had not come by 2000-01-01 00:15:00 UTC. " +
			"The last one came at 2000-01-01 00:00:00 UTC, and said: 12 GB copied\n" +
			"1 missed check-in since 2000-01-01 00:10:00 UTC.")
		if i := j.OpenIncidents()[0]; i.Evidence != nil || i.Impact != alerting.MajorOutage {
			t.Errorf("incident: %+v", i)
		}
		j.post("backup/run", http.StatusConflict)
		j.checkIn("backup", "")
		j.expectNews(recovered)
		if called := j.called(); len(called) > 0 {
			t.Errorf("probe sent requests to %q", called)
		}
	})
}

func TestFailedAndSlowCheckIns(t *testing.T) {
	watchJobs(t, everyMinute, func(t *testing.T, j *jobs) {
		j.checkIn("backup", "exit=3&duration=12&message=disk+full")
		j.expectNews("backup reported a failure\nbackup: the job exited with code 3 after 12 s: disk full\n1 failed check-in since")
		j.checkIn("backup", "exit=0&duration=29")
		j.expectNews(recovered)
		j.checkIn("backup", "duration=45&message=a+large+table")
		j.expectVerdict(alerting.Degraded)
		j.expectNews("backup: the job succeeded, but took 45 s: a large table\n1 slow check-in since")
		j.checkIn("backup", "")
		j.expectNews(recovered)
		if day := j.day(); day.Runs != 4 || day.Failed != 1 || day.Slow != 1 || day.P50 < 25*time.Second {
			t.Errorf("a check-in without a duration must count, but not as a quick one: %+v", day)
		}
	})
}

func TestAJobThatStaysAwayIsOneIncidentAndCountsEachPeriod(t *testing.T) {
	watchJobs(t, everyMinute+"heartbeat: http://heartbeat.test/", func(t *testing.T, j *jobs) {
		j.checkIn("backup", "")
		sleepUntil("00:20:30")
		j.expectNews(late) // and nothing about journeys that are not being checked
		if day := j.day(); day.Runs != 21 || day.Failed != 20 || j.OpenIncidents()[0].Journeys[0].Bad != 20 {
			t.Errorf("got %+v", day)
		}
		if beats := len(j.called()); beats != 21 {
			t.Errorf("the heartbeat was called %d times", beats)
		}
	})
}

func TestAJobThatIsNeverDueOnlyReportsFailures(t *testing.T) {
	watchJobs(t, "journeys: [{name: backup, check_in: {grace: off}}]", func(_ *testing.T, j *jobs) {
		j.checkIn("backup", "")
		time.Sleep(20 * time.Minute)
		j.expectVerdict(alerting.Healthy)
		j.checkIn("backup", "outcome=fail")
		j.expectNews("backup: the job reported a failure")
	})
}

func TestAJobThatChecksInWithoutPauseIsBounded(t *testing.T) {
	watchJobs(t, nightly, func(t *testing.T, j *jobs) {
		for i := range 600 {
			j.checkIn("backup", fmt.Sprint("exit=", i%2))
			time.Sleep(200 * time.Millisecond)
		}
		j.expectVerdict(alerting.Failing)
		j.checkIn("backup", "")
		time.Sleep(time.Minute + 2*time.Second) // for its ration, and the sweep after that
		j.expectVerdict(alerting.Healthy)
		incidents, err := j.store.Incidents(t.Context(), alerting.IncidentQuery{Limit: 1000})
		probetest.Must(t, err)
		if runs := j.day().Runs; runs > 26 || len(incidents) > 13 {
			t.Errorf("%d runs and %d incidents", runs, len(incidents))
		}
	})
}

func TestReloadsAndRenamesKeepTheDeadline(t *testing.T) {
	const yaml = "journeys: [{name: %s, service: backup, every: 20m, check_in: {grace: 1m}}]"
	watchJobs(t, fmt.Sprintf(yaml, "first"), func(_ *testing.T, j *jobs) {
		for minute := range 20 {
			time.Sleep(time.Minute)
			j.reload(fmt.Sprintf(yaml, fmt.Sprint("name", minute/2)))
		}
		sleepUntil("00:20:55")
		j.expectNews()
		j.expectNews("backup: name9 did not check in on time")

		j.reload(fmt.Sprintf(yaml, "again"))
		j.restart(time.Second, fmt.Sprintf(yaml, "last"))
		j.expectNews("name9 is no longer in the config")
		j.post("again/check-in", http.StatusNotFound)
		sleepUntil("00:40:55")
		j.expectNews()
		j.expectNews("backup: last did not check in on time")
	})
}

func TestALookAlikeIsNotBlamedForTheJobThatItReplaces(t *testing.T) {
	const yaml = "journeys: [{name: %s, every: 24h, check_in: {}}]"
	watchJobs(t, fmt.Sprintf(yaml, "export"), func(_ *testing.T, j *jobs) {
		j.checkIn("export", "exit=1&message=disk+full")
		j.expectNews("export reported a failure")
		j.reload(fmt.Sprintf(yaml, "backup"))
		j.expectNews("export is no longer in the config")
		j.expectVerdict(alerting.NoData)
	})
}

func TestANewJourneyOrScheduleHasAFullPeriod(t *testing.T) {
	const two = "journeys: [{name: backup, every: %s, check_in: {grace: 0}}, {name: %s, every: %s, check_in: {grace: 0}}]"
	watchJobs(t, fmt.Sprintf(two, "1h", "old", "11m"), func(_ *testing.T, j *jobs) {
		sleepUntil("00:10:00")
		j.reload(fmt.Sprintf(two, "2m", "new", "3m"))
		sleepUntil("00:11:55")
		j.expectNews()
		j.expectNews(late)
		sleepUntil("00:12:55")
		j.expectNews()
		j.expectNews("new did not check in on time")
	})
}

func TestProbesOwnAbsenceIsNoAlarmForAFrequentJob(t *testing.T) {
	watchJobs(t, everyMinute, func(t *testing.T, j *jobs) {
		j.checkIn("backup", "")
		j.restart(time.Hour, everyMinute)
		time.Sleep(time.Minute)
		j.checkIn("backup", "")
		j.expectNews()
		if day := j.day(); day.Runs != 2 || day.Failed != 0 {
			t.Errorf("probe's downtime counts against the job: %+v", day)
		}
	})
}

func TestProbesOwnAbsenceIsSaidOfARareJob(t *testing.T) {
	watchJobs(t, nightly, func(_ *testing.T, j *jobs) {
		sleepUntil("00:09:00")
		j.stop()
		sleepUntil("00:30:00")
		j.start(nightly)
		sleepUntil("00:30:55")
		j.expectNews() // a job that retries could still get through
		j.expectNews("It may have been lost: probe itself was down, up to 2000-01-01 00:30:00 UTC. None has come yet.")
	})
}

func TestACrashLoopDoesNotPutTheAlertOff(t *testing.T) {
	watchJobs(t, everyMinute, func(_ *testing.T, j *jobs) {
		for range 12 {
			time.Sleep(500 * time.Millisecond)
			j.restart(10*time.Second, everyMinute)
		}
		j.expectNews("It may have been lost: probe itself was down")
	})
}

func TestTheVerdictOutlastsARestartAndOverrulesAStaleIncident(t *testing.T) {
	watchJobs(t, nightly, func(t *testing.T, j *jobs) {
		j.checkIn("backup", "exit=1")
		j.expectNews("backup reported a failure")
		j.restart(time.Minute, nightly)
		j.expectVerdict(alerting.Failing)
		j.expectNews()

		// This is what a kill leaves between a good check-in and the end of its incident.
		db := j.store.Internal(insider.Key{})
		<-db.Flushed()
		states, err := db.CheckIns(t.Context())
		if err != nil || len(states) != 1 {
			t.Fatalf("stored: %+v, %v", states, err)
		}
		states[0].Latest = alerting.LastRun{StartedAt: time.Now(), Outcome: checks.Pass}
		<-db.SaveCheckIns(states, nil)
		j.restart(0, nightly)
		j.expectNews(recovered)
	})
}

func TestControlsNeverExcuseAJob(t *testing.T) {
	const yaml = `
controls: [http://control.test/]
journeys:
  - {name: backup, cron: "10 0 * * *", check_in: {grace: 5m}}
  - {name: shop, every: 30s, steps: [{url: "http://shop.test/"}]}`
	watchJobs(t, yaml, func(_ *testing.T, j *jobs) {
		j.answerWith(http.StatusBadGateway)
		sleepUntil("00:15:50")
		j.expectNews("its own network is down")
		sleepUntil("00:16:00")
		j.expectNews("It may have been lost: probe's own network was down")
		j.checkIn("backup", "")
		j.expectNews(recovered)
		j.checkIn("backup", "exit=1")
		j.expectNews("backup reported a failure")
	})
}

func TestFailingControlsAloneDelayNothing(t *testing.T) {
	watchJobs(t, nightly+"controls: [http://control.test/]", func(_ *testing.T, j *jobs) {
		j.answerWith(http.StatusBadGateway)
		sleepUntil("00:15:00")
		j.expectNews("had not come by 2000-01-01 00:15:00 UTC. None has come yet.")
	})
}

func TestMaintenanceHoldsALateCheckInBack(t *testing.T) {
	const window = "maintenance: [{name: upgrade, start: 2000-01-01T00:05Z, duration: 15m}]"
	watchJobs(t, nightly+window, func(t *testing.T, j *jobs) {
		j.checkIn("backup", "duration=2h") // it ended before the window began
		sleepUntil("00:19:50")
		j.expectNews()
		sleepUntil("00:20:30")
		j.expectNews(late)
		if day := j.day(); day.Runs != 1 || day.Failed != 0 || day.Maintenance != 1 {
			t.Errorf("got %+v", day)
		}
	})
}

func TestAJobsPageSaysNothingOfPods(t *testing.T) {
	const ready = `services: [{name: backup, readiness: {http: {urls: ["http://pod.test/ready"]}}}]`
	watchJobs(t, nightly+ready, func(t *testing.T, j *jobs) {
		j.checkIn("backup", "exit=1")
		j.expectVerdict(alerting.Failing)
		if news := j.news(); len(news) != 1 || strings.Contains(news[0], "pod") {
			t.Errorf("the pager heard %q", news)
		}
	})
}

func TestAJobDelaysNoPageOfAServiceThatDependsOnIt(t *testing.T) {
	const yaml = `
services: [{name: shop, depends_on: [backup]}]
journeys:
  - {name: backup, every: 24h, check_in: {}}
  - {name: shop, every: 1s, steps: [{url: "http://shop.test/"}]}`
	watchJobs(t, yaml, func(_ *testing.T, j *jobs) {
		j.post("shop/check-in", http.StatusConflict)
		time.Sleep(time.Minute)
		j.answerWith(http.StatusInternalServerError)
		time.Sleep(5 * time.Second)
		j.expectNews("shop: its journey is failing")
	})
}

// A job checks in every minute and then stops, while probe is restarted and reloaded, and the journey renamed, at random.
// Until the job stops, any page must own up to probe's absence. After that a page must come, whatever happens to probe.
func TestCheckInsUnderRandomUpsets(t *testing.T) {
	const yaml = "journeys: [{name: job%d, service: backup, %s, check_in: {grace: 10s}}]"
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		schedule := []string{"every: 1m", `cron: "* * * * *"`}[seed%2]
		watchJobs(t, fmt.Sprintf(yaml, 0, schedule), func(t *testing.T, j *jobs) {
			name := 0
			// upset lasts until the next full minute, and reports whether probe is up by then.
			upset := func() (up bool) {
				next := time.Now().Truncate(time.Minute).Add(time.Minute)
				time.Sleep(time.Duration(random.IntN(50)) * time.Second)
				name += random.IntN(2)
				if random.IntN(2) == 0 {
					j.reload(fmt.Sprintf(yaml, name, schedule))
				} else {
					j.restart(time.Duration(random.IntN(30))*time.Second, fmt.Sprintf(yaml, name, schedule))
				}
				time.Sleep(time.Until(next))
				return !time.Now().After(next)
			}
			for range 8 {
				if upset() {
					j.checkIn(fmt.Sprint("job", name), "")
				}
			}
			blamesTheJob := func(text string) bool {
				return strings.Contains(text, "did not check in") && !strings.Contains(text, "probe itself")
			}
			if news := j.news(); slices.ContainsFunc(news, blamesTheJob) {
				t.Fatalf("seed %d: the job never failed, but the pager heard %q", seed, news)
			}
			j.checkIn(fmt.Sprint("job", name), "")
			j.news()
			for range 4 {
				upset()
			}
			pages := func(text string) bool { return strings.Contains(text, "did not check in on time") }
			if news := j.news(); !slices.ContainsFunc(news, pages) {
				t.Fatalf("seed %d: the job has stopped, but the pager heard %q", seed, news)
			}
		})
	}
}

func TestAMessageLosesItsColoursAndPasswords(t *testing.T) {
	watchJobs(t, nightly, func(_ *testing.T, j *jobs) {
		const message = "\x1b[1;31m3 of 40 failed\x1b(B\x1b[m at postgres://u:\x1b[1mpw12345\x1b[0m@db/x \x1b]8;;file:///log\alog"
		j.checkIn("backup", "exit=1&message="+url.QueryEscape(message))
		j.expectNews("code 1: 3 of 40 failed at postgres://u:[hidden]@db/x log\n")
	})
}

func TestAJourneyThatChangesItsKindLosesItsVerdict(t *testing.T) {
	const withSteps = `journeys: [{name: backup, every: 1m, steps: [{url: "http://shop.test/"}]}]`
	for _, change := range []func(*jobs, string){(*jobs).reload, func(j *jobs, yaml string) { j.restart(time.Second, yaml) }} {
		watchJobs(t, withSteps, func(_ *testing.T, j *jobs) {
			j.answerForAWhile(http.StatusInternalServerError)
			j.expectNews("its journey is failing")
			change(j, nightly)
			j.expectVerdict(alerting.NoData)
			j.expectNews("backup now awaits check-ins in place of its steps")

			j.answerWith(http.StatusOK)
			j.checkIn("backup", "exit=1")
			j.expectNews("backup reported a failure")
			change(j, withSteps)
			j.expectVerdict(alerting.NoData)
			j.expectNews("backup now has steps in place of check-ins")

			change(j, nightly)
			j.checkIn("backup", "")
			change(j, withSteps)
			j.expectVerdict(alerting.NoData)
		})
	}
}
