package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/testkit/probetest"
)

const correctionsConfig = `
defaults: {base_url: %q, every: 100ms, timeout: 3s}
services:
  - {name: checkout, public: {name: Card payments}, slo: {target: 99%%}}
  - {name: search, public: {name: Search}}
journeys:
  - {name: pay, service: checkout, steps: [{url: /pay}]}
  - {name: cart, service: checkout, steps: [{url: /cart}]}
  - {name: search, steps: [{url: /search}]}
`

// summary is what a customer's program reads of the present.
type summary struct {
	Components []struct{ Name, Status string }
	Incidents  []struct {
		Name, Status, Impact string
		Components           []struct{ Name string }
		Updates              []struct{ Body string } `json:"incident_updates"`
	}
}

func awaitSummary(t *testing.T, p *probetest.Probe, want string) {
	t.Helper()
	var got string
	defer func() {
		if got != want {
			t.Logf("customers see %s", got)
		}
	}()
	probetest.Eventually(t, "customers to see "+want, func() bool {
		_, body := probetest.Fetch(t, http.MethodGet, p.Public+"/api/v2/summary.json", "")
		var s summary
		probetest.Must(t, json.Unmarshal([]byte(body), &s))
		got = fmt.Sprint(s.Components, s.Incidents)
		return got == want
	})
}

const allOperational = "[{Card payments operational} {Search operational}] []"

// operate runs a command whose arguments may have spaces.
func operate(t *testing.T, p *probetest.Probe, code int, args ...string) string {
	t.Helper()
	output, got := p.Command(append(args, "--addr", p.Admin)...)
	if got != code {
		t.Fatalf("%q exited with %d: %s", args, got, output)
	}
	return output
}

func TestARetractionHoldsWhileItsIncidentIsOpenAndThroughACrash(t *testing.T) {
	t.Parallel()
	target := probetest.NewTarget(t)
	p := probetest.New(t, fmt.Sprintf(correctionsConfig, target.URL)).Start()
	p.AwaitVerdict("checkout", alerting.Healthy)
	target.Set(probetest.Broken, "/pay")
	var told []apijson.Entry
	probetest.Eventually(t, "customers to be told", func() bool {
		told = probetest.Get[apijson.EntryList](p, "/record").Entries
		return len(told) > 0
	})
	id := told[0].ID
	budgetLeft := func() float64 { return probetest.Get[apijson.Service](p, "/services/checkout").SLO.BudgetLeft }

	wantText(t, operate(t, p, 0, "incident", "retract", id, "--reason", "our test card expired"), "leave out", "stays open for on-call")
	operate(t, p, 0, "incident", "retract", id, "--reason", "a mistake")
	awaitSummary(t, p, allOperational)
	if left := budgetLeft(); left != 1 {
		t.Errorf("%v of the budget is left", left)
	}
	wantText(t, operate(t, p, 2, "incident", "update", id, "identified", "Found."), "is retracted")

	p.Kill()
	p.Start().AwaitRuns("pay", 3)
	awaitSummary(t, p, allOperational)
	wantText(t, operate(t, p, 0, "incident"), "critical, retracted", "nothing (retracted)")
	wantText(t, operate(t, p, 0, "incident", "show", id), "(our test card expired)")
	wantText(t, p.Text("/incidents"), `<span class="tag">retracted</span>`)
	wantText(t, p.Text("/service?name=checkout"), "retracted as a false alarm", `<span class="tag">retracted</span>`)
	wantText(t, p.Text("/api/v1/journeys/pay/runs?limit=1"), `"retracted"`)
	if left := budgetLeft(); left != 1 {
		t.Errorf("after the restart, %v of the budget is left", left)
	}

	wantText(t, operate(t, p, 0, "incident", "unretract", id, "--reason", "it was real"), "bad runs again")
	after := probetest.Get[apijson.EntryList](p, "/record").Entries
	if left := budgetLeft(); left >= 1 || len(after) != 1 || !after[0].IsShown() || !slices.Equal(after[0].Updates, told[0].Updates) {
		t.Errorf("%v of the budget is left, and the record is %+v", left, after)
	}
	actions := apijson.Each(probetest.Get[apijson.ActionList](p, "/actions").Actions, func(a alerting.Action) string {
		return a.What + ": " + a.Reason
	})
	if got := strings.Join(actions, ", "); got != "unretract: it was real, retract: our test card expired" {
		t.Errorf("recorded: %s", got)
	}
}

func TestCustomersAndOperatorsSeeEveryCorrection(t *testing.T) {
	t.Parallel()
	p := probetest.New(t, fmt.Sprintf(correctionsConfig, probetest.NewTarget(t).URL)).Start()
	posted := operate(t, p, 0, "incident", "post", "Paymnets fail", "We are looking.", "--service", "card payments")
	id := strings.TrimSpace(strings.TrimPrefix(posted, "Posted incident "))
	operate(t, p, 0, "incident", "update", id, "identified", "It is the bank.")
	operate(t, p, 0, "incident", "update", id, "resolved", "Meant for another incident.")

	operate(t, p, 0, "incident", "edit", id, "--title", "Search is slow", "--impact", "slow", "--service", "Search")
	operate(t, p, 0, "incident", "delete-update", id, "3", "--reason", "wrong incident")
	operate(t, p, 0, "incident", "edit-update", id, "2", "--message", "It is \x1b[2Jour index.")
	operate(t, p, 0, "incident", "postmortem", id, "We filled a disk.")
	const incident = " [{Search is slow identified minor [{Search}] [{It is \x1b[2Jour index.} {We are looking.}]}]"
	awaitSummary(t, p, "[{Card payments operational} {Search degraded_performance}]"+incident)
	shown := operate(t, p, 0, "incident", "show", id)
	wantText(t, shown, "Search is slow", "identified · degraded performance · Search", "2. identified", "edited", "We filled a disk.")
	if strings.Contains(shown, "\x1b") || strings.Contains(shown, "another incident") {
		t.Errorf("shown: %q", shown)
	}

	operate(t, p, 0, "component", "set", "Card payments", "major_outage", "--for", "1h")
	operate(t, p, 0, "component", "set", "checkout", "under_maintenance", "--for", "1h")
	awaitSummary(t, p, "[{Card payments under_maintenance} {Search degraded_performance}]"+incident)
	operate(t, p, 0, "component", "clear", "checkout")
	operate(t, p, 0, "incident", "retract", id, "--reason", "a mistake")
	awaitSummary(t, p, allOperational)

	for _, refused := range [][]string{
		{"has a post-mortem already", "incident", "postmortem", id, "Another."},
		{"has been deleted", "incident", "edit-update", id, "3", "--status", "resolved"},
		{"has no update", "incident", "delete-update", id, "9"},
		{"nothing is to change", "incident", "edit", id},
		{"title is missing", "incident", "edit", id, "--title", ""},
		{"did you mean", "incident", "edit", id, "--service", "Serch"},
		{"no incident has the id", "incident", "retract", "nothing", "--reason", "a mistake"},
		{"reason", "incident", "retract", id},
		{"is required", "component", "set", "search", "operational"},
		{"reason is missing", "incident", "retract", id, "--reason", " "},
		{"within the next 30 days", "component", "set", "search", "operational", "--until", "2020-01-01T00:00:00Z"},
		{"state must be", "component", "set", "search", "fine", "--for", "1h"},
	} {
		wantText(t, operate(t, p, 2, refused[1:]...), refused[0])
	}
}

func TestEveryPastEntryCanBeReached(t *testing.T) {
	t.Parallel()
	p := probetest.New(t, fmt.Sprintf(correctionsConfig, probetest.NewTarget(t).URL)).Start()
	for n := range 30 {
		p.Call(http.MethodPost, "/api/v1/bulletins", fmt.Sprintf(`{"title":"Case %d.","body":"Over.","status":"resolved"}`, n), 201)
	}
	first := operate(t, p, 0, "incident")
	wantText(t, first, "--page 2")
	listed := first + operate(t, p, 0, "incident", "list", "--page", "2")
	pages := p.Text("/publish") + p.Text("/publish?cursor=25")
	for n := range 30 {
		if title := fmt.Sprintf("Case %d.", n); strings.Count(listed, title) != 1 || !strings.Contains(pages, title) {
			t.Errorf("%s is missing, or listed twice", title)
		}
	}
}
