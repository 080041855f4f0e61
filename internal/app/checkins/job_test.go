package checkins

import (
	"testing"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/testkit/probetest"
)

func at(t *testing.T, text string) time.Time {
	t.Helper()
	parsed, err := time.Parse(time.DateTime, text)
	probetest.Must(t, err)
	return parsed
}

func newJob(t *testing.T, schedule string, now time.Time) *job {
	t.Helper()
	yaml := "journeys: [{name: backup, check_in: {grace: 5m}, " + schedule + "}]"
	c, err := config.Parse("probe.yaml", []byte(yaml), func(string) (string, bool) { return "", false })
	probetest.Must(t, err)
	j := &job{}
	j.follow(&c.Journeys[0], now)
	return j
}

// All times are in UTC. Berlin's clocks jump from 02:00 to 03:00 on 28 March 2027, and back on 31 October.
func TestWhenTheNextCheckInIsDue(t *testing.T) {
	const nightly = `cron: "0 2 * * *"`
	const weekdays = `cron: "0 9 * * MON-FRI"`
	const berlin = `cron: "30 2 * * *", timezone: Europe/Berlin`
	for name, c := range map[string]struct {
		schedule, added string
		checkIns        []string
		due             string
	}{
		"a new journey has a full period": {"every: 24h", "2027-01-01 10:00:00", nil, "2027-01-02 10:00:00"},
		"every counts from the last one":  {"every: 24h", "2027-01-01 10:00:00", []string{"2027-01-01 12:00:00"}, "2027-01-02 12:00:00"},
		"a new cron owes nothing past":    {nightly, "2027-01-01 02:01:00", nil, "2027-01-02 02:00:00"},
		"on time":                         {nightly, "2027-01-01 00:00:00", []string{"2027-01-01 02:03:00"}, "2027-01-02 02:00:00"},
		"a run by hand does not count":    {nightly, "2027-01-01 00:00:00", []string{"2027-01-01 01:30:00"}, "2027-01-01 02:00:00"},
		"a clock that is a little fast":   {nightly, "2027-01-01 00:00:00", []string{"2027-01-01 01:59:30"}, "2027-01-02 02:00:00"},
		"twice pays for one night": {
			nightly, "2027-01-01 00:00:00",
			[]string{"2027-01-01 01:59:30", "2027-01-01 01:59:40", "2027-01-01 02:00:10"}, "2027-01-02 02:00:00",
		},
		"the weekend is off":           {weekdays, "2027-01-01 00:00:00", []string{"2027-01-01 09:01:00"}, "2027-01-04 09:00:00"},
		"in winter":                    {berlin, "2027-01-01 00:00:00", nil, "2027-01-01 01:30:00"},
		"in summer":                    {berlin, "2027-07-01 00:00:00", nil, "2027-07-01 00:30:00"},
		"a skipped time is still due":  {berlin, "2027-03-27 12:00:00", nil, "2027-03-28 01:30:00"},
		"cron runs it at the jump":     {berlin, "2027-03-27 12:00:00", []string{"2027-03-28 01:00:20"}, "2027-03-29 00:30:00"},
		"before the jump is too early": {berlin, "2027-03-27 12:00:00", []string{"2027-03-28 00:50:00"}, "2027-03-28 01:30:00"},
		"a repeated time is due once":  {berlin, "2027-10-30 12:00:00", []string{"2027-10-31 00:30:20"}, "2027-11-01 01:30:00"},
		"a frequent job after the jump": {
			`cron: "*/10 * * * *", timezone: Europe/Berlin`, "2027-03-28 01:00:10", []string{"2027-03-28 01:01:00"}, "2027-03-28 01:10:00",
		},
	} {
		j := newJob(t, c.schedule, at(t, c.added))
		for _, when := range c.checkIns {
			j.arrive(checks.Result{Outcome: checks.Pass}, at(t, when))
		}
		due := at(t, c.due)
		if !j.state.DueAt.Equal(due) || j.isLate(due.Add(5*time.Minute)) || !j.isLate(due.Add(5*time.Minute+time.Second)) {
			t.Errorf("%s: due at %s and late at %s, want due at %s", name, j.state.DueAt, j.state.LateAt, due)
		}
	}
}

func TestOnlyAnAbsenceThatCouldHaveLostACheckInIsMentioned(t *testing.T) {
	j := newJob(t, `cron: "0 2 * * *"`, at(t, "2027-01-01 00:00:00"))
	j.doubt(wasStalled, at(t, "2027-01-01 01:30:00"))
	if j.state.Doubt != "" {
		t.Error("a stall before the job's time raised a doubt")
	}
	j.doubt(wasStalled, at(t, "2027-01-01 02:04:30"))
	j.doubt(wasOffline, at(t, "2027-01-01 02:05:20"))
	const want = "a check-in was due at 2027-01-01 02:00:00 UTC, and had not come by 2027-01-01 02:05:30 UTC. " +
		"It may have been lost: probe's own network was down, up to 2027-01-01 02:05:20 UTC. None has come yet."
	if got := j.miss().Failure.Message; got != want {
		t.Errorf("got %q", got)
	}
	if j.state.Doubt != "" || !j.deadline().Equal(at(t, "2027-01-02 02:05:00")) {
		t.Errorf("the doubt outlived its check-in: %+v", j.state)
	}
}

func TestAClockThatIsPutBackIsNoticed(t *testing.T) {
	for _, schedule := range []string{"every: 1h", `cron: "0 * * * *"`} {
		j := newJob(t, schedule, at(t, "2030-01-01 00:00:00"))
		if !j.isAhead(at(t, "2027-01-01 00:00:00")) || j.isAhead(at(t, "2029-12-31 23:59:50")) {
			t.Errorf("%s: only a large step back must start the period anew", schedule)
		}
	}
}

func TestAJobIsLateSinceItsFirstMissUntilItChecksIn(t *testing.T) {
	j := newJob(t, `cron: "0 2 * * *"`, at(t, "2027-01-01 00:00:00"))
	for range 2 {
		j.miss()
		j.follow(j.settings, at(t, "2027-01-02 03:00:00"))
		if !j.state.LateAt.Equal(at(t, "2027-01-01 02:05:00")) {
			t.Errorf("while it stays away, it is late at %s", j.state.LateAt)
		}
	}
	j.arrive(checks.Result{Outcome: checks.Pass}, at(t, "2027-01-02 12:00:00"))
	if !j.state.LateAt.Equal(at(t, "2027-01-03 02:05:00")) {
		t.Errorf("after a check-in, it is late at %s", j.state.LateAt)
	}
}
