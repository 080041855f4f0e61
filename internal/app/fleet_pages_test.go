package app

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/testkit/probetest"
)

const listedShop = hubShop + "services: [{name: shop, public: {name: Shop}}]\n"

// shown returns what the admin listener answers, with each run of white space as one space.
func (m *member) shown(path string) string {
	m.t.Helper()
	answer := serve(m.pages.Load().admin, http.MethodGet, "http://localhost"+path, "")
	if answer.Code != http.StatusOK {
		m.t.Fatalf("%s: %d %s", path, answer.Code, answer.Body)
	}
	return strings.Join(strings.Fields(answer.Body.String()), " ")
}

func shownAs[T any](m *member, path string) (decoded T) {
	m.t.Helper()
	probetest.Must(m.t, json.Unmarshal([]byte(m.shown(path)), &decoded))
	return decoded
}

func wantNoneIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q has %q", text, part)
		}
	}
}

// wantAsDescribed holds answers against the OpenAPI document, which must know each of their fields.
func (m *member) wantAsDescribed(routes map[string]string) {
	m.t.Helper()
	strict := strings.ReplaceAll(m.shown("/api/v1/openapi.json"), `"properties": {`, `"additionalProperties": false, "properties": {`)
	document, err := openapi3.NewLoader().LoadFromData([]byte(strict))
	probetest.Must(m.t, err)
	for route, id := range routes {
		schema := document.Paths.Value(route).Get.Responses.Status(http.StatusOK).Value.Content.Get("application/json").Schema.Value
		if err := schema.VisitJSON(shownAs[map[string]any](m, strings.Replace(route, "{id}", id, 1))); err != nil {
			m.t.Errorf("%s: %v", route, err)
		}
	}
}

func TestAHubShowsEachLocationToOperatorsAndNoneToCustomers(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		const awkward = `<b>zürich&"1`
		hub := f.hub(listedShop)
		odd, others := f.newAgent("odd", "'"+awkward+"'").start(listedShop), f.agents(listedShop, "oregon", "mumbai")
		wantPrivate := func() {
			t.Helper()
			hub.openPage()
			paths := []string{"/", "/history", "/history.atom", "/updates.atom", "/api/v2/summary.json", "/api/v2/incidents.json"}
			for _, path := range paths {
				wantNoneIn(t, hub.get(path), "zürich", "oregon", "mumbai", "quorum")
			}
		}
		time.Sleep(time.Minute)
		odd.set("/shop", "down", 3*time.Minute)

		service := shownAs[apijson.Service](hub, "/api/v1/services/shop")
		want := []alerting.LocationVerdict{
			{Name: awkward, Verdict: alerting.Failing},
			{Name: "mumbai", Verdict: alerting.Healthy}, {Name: "oregon", Verdict: alerting.Healthy},
		}
		incident := shownAs[apijson.Incident](hub, "/api/v1/incidents/"+service.IncidentID)
		for _, got := range [][]alerting.LocationVerdict{service.Locations, service.Journeys[0].Locations, incident.Locations} {
			if !slices.Equal(got, want) {
				t.Errorf("the locations are %v, want %v", got, want)
			}
		}
		if service.Verdict != alerting.Healthy || !incident.Minority || incident.Quorum != alerting.Majority {
			t.Errorf("the service is %s, with the incident %+v", service.Verdict, incident)
		}
		hub.wantAsDescribed(map[string]string{"/api/v1/services": "", "/api/v1/incidents": "", "/api/v1/incidents/{id}": incident.ID})

		const failing = "Failing from &lt;b&gt;zürich&amp;&#34;1"
		outvoted := shownAs[apijson.RunList](hub, "/api/v1/journeys/shop/runs?only=bad").Runs[0]
		for path, parts := range map[string][]string{
			"/":                           {failing, "from 2 of 3 locations"},
			"/service?name=shop":          {failing, "Healthy from mumbai, oregon", "shop by location", "100% <span", "An outvoted run"},
			"/incident?id=" + incident.ID: {failing, "more than half", "Fewer than that"},
			"/fleet":                      {"Every location is heard", "Notifies"},

			fmt.Sprint("/run?id=", outvoted.ID):                 {"An outvoted run"},
			"/api/v1/incidents/" + incident.ID + "/timeline.md": {"healthy from mumbai, oregon", "more than half"},
		} {
			wantIn(t, hub.shown(path), parts...)
			wantNoneIn(t, hub.shown(path), " <b>z", "><b>z", "fleet-notice")
		}
		wantNoneIn(t, hub.shown("/service?name=shop&location=oregon"), "An outvoted run")
		runs := shownAs[apijson.RunList](hub, "/api/v1/journeys/shop/runs?location=oregon").Runs
		if len(runs) == 0 || slices.ContainsFunc(runs, func(r apijson.Run) bool { return r.Location != "oregon" }) {
			t.Errorf("the runs from oregon are %+v", runs)
		}
		if wantPrivate(); len(hub.incidents()) > 0 {
			t.Errorf("customers are told of a minority: %+v", hub.incidents())
		}

		others[0].set("/shop", "down", 3*time.Minute)
		hub.onlyIncident("investigating")
		wantPrivate()
		f.setEverywhere("/shop", "", 5*time.Minute)
		hub.onlyIncident("resolved")
		wantPrivate()
	})
}

func TestAHubSaysWhoIsSilentAndWhenItIsCutOff(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		first := f.pairedHub("first", hubShop)
		time.Sleep(20 * time.Second)
		second := f.pairedHub("second", hubShop)
		f.agents(hubShop, "eu")
		f.agents(strings.Replace(hubShop, "/shop", "/other", 1), "us")
		time.Sleep(time.Minute)
		f.nats.Cut("eu")
		time.Sleep(time.Minute)
		wantIn(t, second.shown("/fleet"), "Not heard: eu", "Silent", "Differs from the hub in shop.", "Notifies", "Stands by")
		wantIn(t, first.shown("/metrics"), `probe_fleet_notifying{fleet_role="hub"} 1`,
			`probe_fleet_agents{fleet_role="hub",location="eu",presence="silent"} 1`)
		wantIn(t, second.shown("/metrics"), `probe_fleet_notifying{fleet_role="hub"} 0`)
		wantNoneIn(t, second.shown("/metrics"), `probe_fleet_runs_received_total{fleet_role="hub",location="us"} 0`)
		second.wantAsDescribed(map[string]string{"/api/v1/fleet": ""})

		f.nats.Cut("second")
		time.Sleep(time.Minute)
		for _, path := range []string{"/", "/service?name=shop", "/incidents", "/fleet", "/api/v1/services"} {
			wantIn(t, second.shown(path), "This hub cannot use NATS")
			wantNoneIn(t, first.shown(path), "out of date.</strong>", `"stale"`)
		}
		wantNoneIn(t, second.shown("/")+second.shown("/fleet"), "Nothing is lying", "Notifies")
		wantIn(t, second.shown("/metrics"), `probe_fleet_connected{fleet_role="hub"} 0`)
	})
}

func TestAnAgentOffersOnlyWhatItWouldDo(t *testing.T) {
	withFleet(t, func(t *testing.T, f *testFleet) {
		hub, eu := f.hub(listedShop), f.agents(listedShop, "eu")[0]
		wantForms := func(want ...string) {
			t.Helper()
			var got []string
			incident := "/incident?id=" + eu.OpenIncidents()[0].ID
			for _, path := range []string{"/", "/service?name=shop", incident, "/maintenance", "/publish"} {
				for _, form := range regexp.MustCompile(`method="post" action="([a-z-]+)"`).FindAllStringSubmatch(eu.shown(path), -1) {
					got = append(got, form[1])
				}
			}
			if got = slices.Compact(slices.Sorted(slices.Values(got))); !slices.Equal(got, want) {
				t.Errorf("the agent has the forms %q, want %q", got, want)
			}
		}
		eu.set("/shop", "down", 2*time.Minute)
		wantIn(t, eu.shown("/"), "A hub hears it")
		wantForms("run-now")
		hub.post("/journeys/shop/pause", `{"duration": "30s", "reason": "a test"}`)
		time.Sleep(10 * time.Second)
		wantIn(t, eu.shown("/maintenance"), "a test")
		wantForms()

		f.nats.Cut("eu")
		time.Sleep(3 * time.Minute)
		wantIn(t, eu.shown("/"), "This agent is alone")
		wantIn(t, eu.shown("/fleet"), "No hub hears this agent")
		wantIn(t, eu.shown("/metrics"), `probe_fleet_alone{fleet_role="agent",location="eu"} 1`)
		eu.wantAsDescribed(map[string]string{"/api/v1/fleet": ""})
		wantForms("acknowledge", "pause", "run-now", "silence")
		eu.post("/journeys/shop/pause", `{"duration": "1h", "reason": "a test"}`)
		time.Sleep(time.Second)
		wantForms("acknowledge", "pause", "resume", "silence")
	})
}
