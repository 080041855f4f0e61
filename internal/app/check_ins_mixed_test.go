package app

import (
	"net/http"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

// shopWithJobs is a service that has a journey with steps beside its jobs.
const shopWithJobs = `
journeys:
  - {name: backup, service: shop, every: 24h, check_in: {}}
  - {name: export, service: shop, every: 24h, check_in: {}}
  - {name: home, service: shop, every: 10s, steps: [{url: "http://shop.test/"}]}
`

// answerForAWhile has every server answer with a status for long enough to open or end an incident.
func (j *jobs) answerForAWhile(status int) {
	j.answerWith(status)
	time.Sleep(3 * time.Minute)
}

func (j *jobs) acknowledge() {
	j.evaluator.Acknowledge(j.OpenIncidents()[0].ID, "Ada")
}

// expectRaise expects one page that reaches even those who have acknowledged the incident in PagerDuty.
func (j *jobs) expectRaise(raises int, text string) {
	j.t.Helper()
	j.expectNews(text)
	if i := j.OpenIncidents()[0]; i.Told[0].Raises != raises || i.AcknowledgedBy != "" {
		j.t.Fatalf("raised %d times, want %d; acknowledged by %q", i.Told[0].Raises, raises, i.AcknowledgedBy)
	}
}

func TestAFailedJobAbsorbsNoLaterOutage(t *testing.T) {
	watchJobs(t, shopWithJobs, func(t *testing.T, j *jobs) {
		j.checkIn("backup", "exit=1")
		j.expectNews("shop: backup reported a failure")
		for outage := 1; outage <= 3; outage++ {
			j.acknowledge()
			began := time.Now()
			j.answerForAWhile(http.StatusInternalServerError)
			j.expectRaise(outage, "shop: home and backup are failing")
			if evidence := j.OpenIncidents()[0].Evidence; evidence == nil || evidence.At.Before(began) {
				t.Errorf("outage %d has no evidence of its own: %+v", outage, evidence)
			}
			if outage == 2 {
				j.restart(time.Second, shopWithJobs)
			}
			j.answerForAWhile(http.StatusOK)
			j.expectNews()
			if i := j.OpenIncidents()[0]; i.Evidence != nil {
				t.Errorf("%q has the evidence of an outage that is over", i.Title)
			}
		}
	})
}

func TestAJobPagesThoughItsServiceHasAnIncident(t *testing.T) {
	watchJobs(t, shopWithJobs, func(_ *testing.T, j *jobs) {
		j.answerForAWhile(http.StatusInternalServerError)
		j.expectNews("shop: home is failing")
		j.acknowledge()
		j.checkIn("backup", "exit=1")
		j.expectRaise(1, "backup: the job exited with code 1")
		j.checkIn("export", "exit=2")
		j.expectRaise(2, "export: the job exited with code 2")
		j.checkIn("export", "exit=2")
		j.expectNews()
	})
}

func TestAPageThatASilenceHoldsBackIsOwedWhileTheJobFails(t *testing.T) {
	for query, want := range map[string][]string{"exit=2": {"export: the job exited with code 2"}, "exit=0": nil} {
		watchJobs(t, shopWithJobs, func(_ *testing.T, j *jobs) {
			j.checkIn("backup", "exit=1")
			j.expectNews("backup reported a failure")
			j.evaluator.Silence(alerting.Silence{Service: "shop", Until: time.Now().Add(time.Minute)})
			j.checkIn("export", "exit=2")
			j.restart(time.Second, shopWithJobs)
			j.checkIn("export", query)
			j.expectNews()
			time.Sleep(time.Minute)
			j.expectNews(want...)
		})
	}
}

func TestAFailedJobHoldsBackNoPageOfADependent(t *testing.T) {
	const yaml = `
services: [{name: shop, depends_on: [backup]}]
journeys:
  - {name: backup, every: 24h, check_in: {}}
  - {name: shop, every: 10s, steps: [{url: "http://shop.test/"}]}`
	watchJobs(t, yaml, func(t *testing.T, j *jobs) {
		j.checkIn("backup", "exit=1")
		j.expectNews("backup reported a failure")
		j.answerForAWhile(http.StatusInternalServerError)
		j.expectNews("shop: its journey is failing")
		for _, i := range j.OpenIncidents() {
			if i.Cause != "" || len(i.Affected) > 0 {
				t.Errorf("the job is blamed for the outage: %+v", i)
			}
		}
	})
}

func TestAnOutageIsNoRecurrenceOfAFailedJobNorLessenedByAGoodOne(t *testing.T) {
	watchJobs(t, shopWithJobs, func(t *testing.T, j *jobs) {
		j.checkIn("backup", "exit=1")
		j.checkIn("backup", "")
		j.news()
		j.answerForAWhile(http.StatusInternalServerError)
		if i := j.OpenIncidents()[0]; i.Recurrences > 0 || i.Impact != alerting.MajorOutage {
			t.Errorf("%d recurrences, and the impact is %s", i.Recurrences, i.Impact)
		}
	})
}

func TestAFailedJobHidesNoLeakOfTheErrorBudget(t *testing.T) {
	watchJobs(t, shopWithJobs+"services: [{name: shop, slo: {target: 99.99%, window: 1d}}]", func(t *testing.T, j *jobs) {
		j.checkIn("backup", "exit=1")
		j.expectNews("backup reported a failure")
		for range 6 {
			j.answerWith(http.StatusInternalServerError)
			for before := len(j.called()); len(j.called()) == before; {
				time.Sleep(100 * time.Millisecond)
			}
			j.answerWith(http.StatusOK)
			time.Sleep(8 * time.Minute)
		}
		if news := j.news(); len(news) != 1 || !strings.Contains(news[0], "error budget too fast") {
			t.Errorf("the pager heard %q", news)
		}
	})
}

func TestAFailurePagesThoughASuccessComesBeforeItIsEvaluated(t *testing.T) {
	watchJobs(t, nightly, func(_ *testing.T, j *jobs) {
		var senders sync.WaitGroup
		j.evaluator.Together(func() { // an evaluation that takes its time
			senders.Go(func() { j.checkIn("backup", "exit=1") })
			for j.lastOutcome() != checks.Fail {
				runtime.Gosched()
			}
			senders.Go(func() { j.checkIn("backup", "") })
			// Virtual time stands still while a goroutine waits for a lock, so this cannot be a sleep.
			for tries := 0; tries < 20_000 && j.lastOutcome() == checks.Fail; tries++ {
				runtime.Gosched()
			}
		})
		senders.Wait()
		j.expectNews("backup reported a failure", recovered)
	})
}

func (j *jobs) lastOutcome() checks.Outcome {
	status, _ := j.Service("backup")
	return status.Journeys[0].Last.Outcome
}
