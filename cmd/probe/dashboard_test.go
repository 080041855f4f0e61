package main

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/slacktest"
)

func TestRepeatsAreNeitherCarriedOutNorCredited(t *testing.T) {
	p, target, _ := startShop(t, "")
	target.Set(probetest.Broken, "/checkout")
	var id string
	probetest.Eventually(t, "an incident", func() bool {
		id = p.AwaitVerdict("checkout", alerting.ReadyButFailing).IncidentID
		return id != ""
	})
	api := p.Admin + "/api/v1"
	for _, name := range []string{"Ada", "Bo"} {
		wantStatus(t, http.StatusOK, "POST", api+"/incidents/"+id+"/acknowledge", "", "X-Probe-User", name)
	}
	var copies sync.WaitGroup
	for range 4 {
		copies.Go(func() {
			const silence = `{"service": "checkout", "duration": "1h", "reason": "we | know"}`
			wantStatus(t, http.StatusCreated, "POST", api+"/silences", silence, "X-Probe-User", "Ada")
		})
	}
	copies.Wait()
	wantText(t, p.Text("/activity"), `Silenced <a href="service?name=checkout">checkout</a> for 1 h`, "“we | know”", "End silence")
	p.Expect("status --addr "+p.Admin, 0, "held back by a silence by Ada")

	// A reload makes the handlers anew, and the keys must outlast that.
	silence := probetest.Get[apijson.SilenceList](p, "/silences").Silences[0]
	for range 2 {
		const update = `{"status": "identified", "body": "Found\nit."}`
		wantStatus(t, http.StatusCreated, "POST", api+"/bulletins/"+id+"/updates", update, "Idempotency-Key", "a", "X-Probe-User", "Bo")
		wantStatus(t, http.StatusOK, "DELETE", api+"/silences/"+silence.ID, "", "Idempotency-Key", "b", "X-Probe-User", "Bo")
		wantStatus(t, http.StatusOK, "POST", api+"/bulletins/"+id+"/hide", "", "X-Probe-User", "Bo")
		wantStatus(t, http.StatusOK, "POST", api+"/reload", "", "Idempotency-Key", "c", "X-Probe-User", "Bo")
	}
	recorded := apijson.Each(probetest.Get[apijson.ActionList](p, "/actions").Actions, func(a alerting.Action) string {
		return fmt.Sprint(a.By, " ", a.What)
	})
	if got := strings.Join(recorded, ", "); got != "Bo reload, Bo hide, Bo unsilence, Bo update, Ada silence, Ada acknowledge" {
		t.Errorf("recorded: %s", got)
	}
	wantText(t, p.Text("/activity"), `Ended silence of <a href="service?name=checkout">`,
		`Acknowledged <a href="incident?id=`+id+`">checkout: `)
	p.Expect("incident timeline "+id+" --addr "+p.Admin, 0, "**Internal: not for customers.**", "| Time (UTC) | Event |",
		"| acknowledged by Ada |",
		`held back by a silence by Ada: we \| know |`, "Bo told customers (identified, not on the status page now): Found it. |",
		"| probe told customers (investigating", "| Bo ended a silence |", "| Bo hid the incident from customers |")
}

func TestStatusSaysThatTheConfigWasRefused(t *testing.T) {
	p, _, _ := startShop(t, "")
	p.Configure("journeys: [{name: a, evry: 1s}]")
	p.Call(http.MethodPost, "/api/v1/reload", "", http.StatusConflict)
	p.Expect("status --addr "+p.Admin, 0, "The config on disk was refused", "evry")
}

func TestTimelineSaysWhoPausedAndWhichNotifierFailedAcrossARestart(t *testing.T) {
	p, target, slack := startShop(t, "")
	slack.Always("not_in_channel")
	target.Set(probetest.Broken, "/checkout")
	probetest.Eventually(t, "an outage and a failing notifier", func() bool { return len(p.Incidents()) == 2 })
	id := p.AwaitVerdict("checkout", alerting.ReadyButFailing).IncidentID
	probetest.Eventually(t, "the fault is stored", func() bool { return strings.Contains(p.Text("/incident?id="+id), "stopped reaching") })
	failingSince := func() *time.Time {
		return probetest.Get[apijson.NotifierList](p, "/notifiers").Notifiers[0].FailingSince
	}
	before := failingSince()
	p.Kill()
	p.Start()
	probetest.Eventually(t, "another failure", func() bool { return failingSince() != nil })
	if after := failingSince(); after.Sub(*before).Abs() > time.Millisecond {
		t.Errorf("failing since %s, and after a restart since %s", before, after)
	}

	at := " --addr " + p.Admin
	p.Expect("pause dry-run-checkout --for 2h --reason migrating"+at, 0)
	p.Expect("resume dry-run-checkout"+at, 0)
	wantText(t, p.Text("/activity"), "</a> for 2 h")
	table := p.Expect("incident timeline "+id+at, 0,
		" paused dry-run-checkout for 2 h: migrating |", " resumed dry-run-checkout |", "| alerts stopped reaching oncall |")
	if _, rows, _ := strings.Cut(table, "|---|"); strings.Index(rows, "probe told customers") < strings.Index(rows, "is failing") {
		t.Errorf("customers were told before the incident opened: %s", table)
	}
}

func TestStatusSaysWhatOnlyTheStatusPageSays(t *testing.T) {
	p, _, _ := startShop(t, "")
	const state = `{"service": "checkout", "state": "major_outage", "duration": "1h", "reason": "known"}`
	p.Call(http.MethodPost, "/api/v1/states", state, http.StatusCreated)
	const told = "The status page says: Checkout: major outage, set by hand"
	p.Expect("status --addr "+p.Admin, 0, told)

	command := slacktest.Command(slacktest.Channel, "status")
	request, err := slacktest.SignedForm(p.Admin+"/api/v1/slack/actions", command, slacktest.SigningSecret, time.Now())
	probetest.Must(t, err)
	answer, err := http.DefaultClient.Do(request)
	probetest.Must(t, err)
	defer func() { _ = answer.Body.Close() }()
	reply, err := io.ReadAll(answer.Body)
	probetest.Must(t, err)
	wantText(t, string(reply), told)
}
