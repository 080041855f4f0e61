package main

import (
	"database/sql"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/slacktest"
)

const (
	jobPath  = "/api/v1/journeys/db%2Fnightly%20backup"
	jobToken = "the-admin-token"
)

func startJob(t *testing.T, schedule string) (*probetest.Probe, *slacktest.Server) {
	t.Helper()
	slack := slacktest.Start(t)
	p := probetest.New(t, fmt.Sprintf(`
listen: {admin: "127.0.0.1:0", public: "127.0.0.1:0", admin_token: "${PROBE_ADMIN_TOKEN}"}
services: [{name: backups, public: true}]
notifiers: [{name: oncall, slack: {token: %q, channel: %q, api_url: %q}}]
journeys: [{name: db/nightly backup, service: backups, %s}]
`, slacktest.Token, slacktest.Channel, slack.APIURL(), schedule))
	p.Env = []string{"PROBE_ADMIN_TOKEN=" + jobToken}
	p.Token = jobToken
	return p.Start(), slack
}

func jobState(p *probetest.Probe) apijson.CheckIn {
	return *probetest.Get[apijson.Service](p, "/services/backups").Journeys[0].CheckIn
}

func TestAJobsMessageStaysTextAndStaysPrivate(t *testing.T) {
	t.Parallel()
	p, slack := startJob(t, "every: 1h, check_in: {}")
	if res, _ := probetest.Fetch(t, http.MethodPost, p.Admin+jobPath+"/check-in", ""); res.StatusCode != http.StatusUnauthorized {
		t.Fatalf("without the token: %s", res.Status)
	}
	message := "<!channel> <b>disk</b>\nfull\x1b[31m, using " + jobToken + strings.Repeat(" and so on", 2000)
	p.Call(http.MethodPost, jobPath+"/check-in?exit=2&duration=75", "message="+url.QueryEscape(message), http.StatusOK)
	awaitMessage(t, slack, "backups: db/nightly backup reported a failure")
	page := slack.Messages()[0]
	wantText(t, page.Blocks+page.Text,
		"exited with code 2 after 1 min 15 s", "&lt;!channel&gt; &lt;b&gt;disk&lt;/b&gt; full", "${PROBE_ADMIN_TOKEN}")
	for _, untrue := range []string{jobToken, "step", "readiness", "No cause", " run"} {
		if strings.Contains(page.Blocks+page.Text, untrue) || len(page.Pings) > 0 || len(page.Text) > 1000 {
			t.Errorf("the page has %q, pings or is long: %+v", untrue, page)
		}
	}

	incident := p.Incidents()[0].ID
	for _, path := range []string{"/", "/service?name=backups", "/incident?id=" + incident, "/run?id=1"} {
		html := p.Text(path)
		wantText(t, html, "&lt;b&gt;disk&lt;/b&gt; full")
		if strings.Contains(html, jobToken) || strings.Contains(html, "Run now") || strings.Contains(html, "step ") {
			t.Errorf("%s:\n%s", path, html)
		}
	}
	p.Expect("explain "+incident+" --addr "+p.Admin, 0, "exited with code 2", "1 failed check-in")
	p.Expect("status --addr "+p.Admin, 0, "fail: the job exited with code 2")
	awaitPublicEntries(t, p, "investigating")
	for _, path := range []string{"/", "/history", "/history.atom", "/api/v2/summary.json", "/api/v2/incidents.json"} {
		res, text := probetest.Fetch(t, http.MethodGet, p.Public+path, "")
		if res.StatusCode != http.StatusOK || strings.Contains(text, "disk") || strings.Contains(text, "nightly") {
			t.Errorf("public %s: %s\n%s", path, res.Status, text)
		}
	}

	p.Call(http.MethodPost, jobPath+"/check-in", `{"message": "all copied"}`, http.StatusOK)
	awaitMessage(t, slack, "backups has recovered")
	wantText(t, p.Text(jobPath+"/runs"), `"message":"all copied"`)
	wantText(t, p.Text("/run?id=2"), "The job said", "all copied")
	p.Expect("status --addr "+p.Admin, 0, "pass, checked in", "; due ")
	wantText(t, p.Text("/metrics"), "probe_journey_last_check_in_timestamp_seconds{", "probe_journey_check_in_deadline_timestamp_seconds{",
		`probe_journey_duration_seconds_count{journey="db/nightly backup",service="backups"} 1`)
}

func TestAnAcknowledgedCheckInAndItsDeadlineSurviveAKill(t *testing.T) {
	t.Parallel()
	p, slack := startJob(t, "every: 1h, check_in: {}")
	restart := func() {
		p.Kill()
		p.Start()
	}
	for round := range 3 {
		p.Call(http.MethodPost, jobPath+"/check-in?exit=1", "", http.StatusOK)
		restart()
		p.AwaitVerdict("backups", alerting.Failing)
		p.Call(http.MethodPost, fmt.Sprint(jobPath, "/check-in?message=round", round), "", http.StatusOK)
		restart()
		p.AwaitVerdict("backups", alerting.Healthy)
		if c := jobState(p); c.Message != fmt.Sprint("round", round) || c.DueAt.Sub(*c.LastAt) != time.Hour {
			t.Fatalf("after a kill: %+v", c)
		}
	}
	awaitMessage(t, slack, "backups has recovered")
	if incidents := p.Incidents(); len(incidents) != 3 || incidents[0].ResolvedAt == nil {
		t.Errorf("incidents: %+v", incidents)
	}
}

func TestACheckInThatCannotBeStoredIsNotAcknowledgedButStillPages(t *testing.T) {
	t.Parallel()
	p, slack := startJob(t, "every: 1h, check_in: {}")
	db, err := sql.Open("sqlite", filepath.Join(p.Folder, "probe.db")+"?_txlock=immediate&_pragma=busy_timeout(10000)")
	probetest.Must(t, err)
	defer func() { _ = db.Close() }()
	lock, err := db.BeginTx(t.Context(), nil)
	probetest.Must(t, err)
	wantText(t, p.Call(http.MethodPost, jobPath+"/check-in?exit=1", "", http.StatusServiceUnavailable), "send it again")
	awaitMessage(t, slack, "reported a failure")
	probetest.Must(t, lock.Rollback())
	p.Call(http.MethodPost, jobPath+"/check-in?exit=1", "", http.StatusOK)
}

func TestAStallOfProbeMakesNoJobLate(t *testing.T) {
	t.Parallel()
	p, slack := startJob(t, "every: 3s, check_in: {grace: 1s}")
	p.Call(http.MethodPost, jobPath+"/check-in", "", http.StatusOK)
	p.Signal(syscall.SIGSTOP)
	time.Sleep(6 * time.Second)
	resumed := time.Now()
	p.Signal(syscall.SIGCONT)
	awaitMessage(t, slack, "did not check in on time")
	wantText(t, p.Text("/service?name=backups"), "Late</span>", "Last checked in")
	if lateAt := jobState(p).LateAt; lateAt.After(time.Now()) {
		t.Errorf("the job is late, but late_at is %s", lateAt)
	}
	if since := p.Incidents()[0].Since; since.Before(resumed) {
		t.Errorf("the incident is about a check-in that was due at %s, while probe was stopped", since)
	}
}
