package main

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/internal/testkit/probetest"
)

// publicEntry is an incident in the status page's API.
type publicEntry struct {
	ID, Name, Status string
	StartedAt        string `json:"started_at"`
	ResolvedAt       string `json:"resolved_at"`
}

func awaitPublicEntries(t *testing.T, p *probetest.Probe, statuses ...string) []publicEntry {
	t.Helper()
	var answer struct{ Incidents []publicEntry }
	probetest.Eventually(t, "customers to see "+strings.Join(statuses, ", "), func() bool {
		_, text := probetest.Fetch(t, http.MethodGet, p.Public+"/api/v2/incidents.json", "")
		answer.Incidents = nil
		probetest.Must(t, json.Unmarshal([]byte(text), &answer))
		return slices.EqualFunc(answer.Incidents, statuses, func(e publicEntry, status string) bool { return e.Status == status })
	})
	return answer.Incidents
}

func TestRecurringOutageIsOneIncidentThatCustomersSeeEpisodeByEpisode(t *testing.T) {
	p, target, slack := startShop(t, "")
	target.Set(probetest.Broken, "/checkout")
	awaitPublicEntries(t, p, "investigating")
	target.Set(probetest.Up, "/checkout")
	first := awaitPublicEntries(t, p, "resolved")[0]
	awaitMessage(t, slack, "Resolved")
	p.Stop()
	time.Sleep(10 * time.Second) // the hold follows this gap, and must outlast what is done below
	target.Set(probetest.Broken, "/checkout")
	p.Start()

	awaitMessage(t, slack, "the outage recurs: episode 2")
	awaitPublicEntries(t, p, "investigating", "resolved")
	bulletin := "/api/v1/bulletins/" + first.ID
	p.Call(http.MethodPost, bulletin+"/updates", `{"status": "identified", "body": "Found."}`, http.StatusCreated)
	awaitPublicEntries(t, p, "identified", "resolved")
	target.Set(probetest.Up, "/checkout")
	if entries := awaitPublicEntries(t, p, "resolved", "resolved"); entries[1] != first || entries[0].ID != first.ID+"-2" {
		t.Errorf("customers saw %+v, and now see %+v", first, entries)
	}
	incidents := p.Incidents()
	i := incidents[0]
	if len(incidents) != 1 || i.ID != first.ID || i.Recurrences != 1 || i.HeldUntil == nil || i.ResolvedAt != nil {
		t.Fatalf("incidents: %+v", incidents)
	}
	_, page := probetest.Fetch(t, http.MethodGet, p.Public+"/", "")
	wantText(t, page, "All systems operational")
	wantText(t, p.Text("/incident?id="+first.ID), "Watching", "has recovered for now", `value="`+first.ID+`-1"`)

	p.Call(http.MethodPost, bulletin+"-1/hide", "", http.StatusOK)
	awaitPublicEntries(t, p, "resolved")
	p.Call(http.MethodPost, bulletin+"/hide", "", http.StatusOK)
	awaitPublicEntries(t, p)
	p.Call(http.MethodPost, bulletin+"-9/hide", "", http.StatusNotFound)
}
