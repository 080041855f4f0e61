package main

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/testkit/probetest"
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
	wantText(t, p.Text("/activity"), `Silenced <a href="service?name=checkout">checkout</a>`, "“we | know”", "End silence")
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
		"| probe told customers (investigating")
}

func TestStatusSaysThatTheConfigWasRefused(t *testing.T) {
	p, _, _ := startShop(t, "")
	p.Configure("journeys: [{name: a, evry: 1s}]")
	p.Call(http.MethodPost, "/api/v1/reload", "", http.StatusConflict)
	p.Expect("status --addr "+p.Admin, 0, "The config on disk was refused", "evry")
}
