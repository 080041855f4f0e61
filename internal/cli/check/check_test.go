package check

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/probe/probe/internal/cli/terminal"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/store"
)

const journeys = `
journeys:
  - {name: home, steps: {url: /home, expect: json.total > 0}}
  - {name: price, matrix: {sku: [A1, B2]}, steps: {url: "/price/${matrix.sku}"}}
  - name: buy
    steps: {name: order, method: POST, url: /orders, dry_run: {header: {X-Dry-Run: "true"}, proof: json.dry_run == true}}
`

func load(t *testing.T, text string) *config.Config {
	t.Helper()
	path := filepath.Join(t.TempDir(), "probe.yaml")
	probetest.Must(t, os.WriteFile(path, []byte(text), 0o600))
	c, err := config.Load(path)
	probetest.Must(t, err)
	return c
}

func startShop(t *testing.T) (*config.Config, *probetest.Target) {
	t.Helper()
	shop := probetest.NewTarget(t)
	return load(t, "defaults: {base_url: '"+shop.URL+"'}"+journeys), shop
}

// run also returns what probe check would print.
func run(t *testing.T, c *config.Config) (Report, string) {
	t.Helper()
	var out strings.Builder
	report, err := Run(t.Context(), c, c.Journeys, Keep{}, func(c Check) { Trace(terminal.New(&out), c) })
	probetest.Must(t, err)
	return report, out.String() + report.Summary()
}

func wantInOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		_, after, found := strings.Cut(rest, part)
		if !found {
			t.Fatalf("%q is missing or out of order in:\n%s", part, text)
		}
		rest = after
	}
}

func TestJourneysAreSelectedByNameOrByMatrix(t *testing.T) {
	c, _ := startShop(t)
	for names, want := range map[string]string{
		"":           "home price (A1) price (B2) buy <nil>",
		"buy,home":   "home buy <nil>",
		"price":      "price (A1) price (B2) <nil>",
		"price (B2)": "price (B2) <nil>",
		"hone":       `there is no journey named "hone"; did you mean "home"?`,
	} {
		selected, err := Select(c.Journeys, strings.FieldsFunc(names, func(r rune) bool { return r == ',' }))
		got := ""
		for _, j := range selected {
			got += j.Name() + " "
		}
		if got+fmt.Sprint(err) != want {
			t.Errorf("%q selects %q, %v", names, got, err)
		}
	}
}

func TestEachJourneyRunsOnceAndIsShownInOrder(t *testing.T) {
	c, shop := startShop(t)
	shop.Set(probetest.Broken, "/price/B2")
	report, printed := run(t, c)

	wantInOrder(t, printed, "PASS  home", "✓ json.total > 0", "PASS  price (A1)", "FAIL  price (B2)", "→ 503", "status: ",
		"PASS  buy", "✓ proof json.dry_run == true", "3 passed, 1 failed")
	if !report.Failed() || report.Unproven() || shop.Requests("/price/B2") != 1 || shop.Orders() != 0 {
		t.Errorf("failed %t, unproven %t, %d requests, %d orders", report.Failed(), report.Unproven(), shop.Requests("/price/B2"),
			shop.Orders())
	}
	if _, err := os.Stat(c.Storage.Path); err == nil {
		t.Error("a check has created a database")
	}
}

func TestAWriteWithoutADatabaseSaysThatNothingRemembersIt(t *testing.T) {
	c, shop := startShop(t)
	shop.Set(probetest.PlacesOrders, "/orders")
	report, printed := run(t, c)
	wantInOrder(t, printed, "FAIL  buy", "no database remembers the quarantine")
	if !report.Unproven() {
		t.Error("the report does not count the dry run as unproven")
	}
}

// quarantined returns a config whose database holds a quarantine of buy.
func quarantined(t *testing.T) (*config.Config, *probetest.Target) {
	t.Helper()
	c, shop := startShop(t)
	db, err := store.Open(t.Context(), store.Options{Path: c.Storage.Path})
	probetest.Must(t, err)
	probetest.Must(t, db.Close(t.Context()))
	shop.Set(probetest.PlacesOrders, "/orders")
	_, printed := run(t, c)
	wantInOrder(t, printed, "FAIL  buy", "Quarantined.", "probe release buy")
	return c, shop
}

func TestAQuarantineHoldsUntilItIsReleased(t *testing.T) {
	c, shop := quarantined(t)
	_, printed := run(t, c)
	wantInOrder(t, printed, "SKIP  buy", "quarantined since", "3 passed, 0 failed, 1 not run")

	if err := Release(t.Context(), c.Origin.Path, "home"); !errors.Is(err, ErrNotQuarantined) {
		t.Errorf("releasing another journey gives %v", err)
	}
	probetest.Must(t, Release(t.Context(), c.Origin.Path, "buy"))
	shop.Set(probetest.Up, "/orders")
	_, printed = run(t, c)
	wantInOrder(t, printed, "4 passed")
	if shop.Orders() != 1 {
		t.Errorf("the shop has %d orders, want 1", shop.Orders())
	}
}

func TestReleaseLeavesTheDatabaseOfARunningProbeAlone(t *testing.T) {
	c, _ := quarantined(t)
	db, err := store.Open(t.Context(), store.Options{Path: c.Storage.Path})
	probetest.Must(t, err)
	if err := Release(t.Context(), c.Origin.Path, "buy"); !errors.Is(err, store.ErrInUse) {
		t.Errorf("got %v", err)
	}
	probetest.Must(t, db.Close(t.Context()))
}

func TestAJourneyThatWasNotRunFailsAGateInEveryFormat(t *testing.T) {
	c, _ := quarantined(t)
	report, _ := run(t, c)

	var asJSON jsonReport
	probetest.Must(t, json.Unmarshal(report.JSON(), &asJSON))
	if asJSON.OK || len(asJSON.Runs) != 3 || len(asJSON.Skipped) != 1 || !asJSON.Skipped[0].Quarantined {
		t.Errorf("got %s", report.JSON())
	}
	var asXML junitSuites
	probetest.Must(t, xml.Unmarshal(report.JUnit(), &asXML))
	if asXML.Tests != 4 || asXML.Errors != 1 || asXML.Failures != 0 || asXML.Suite.Cases[3].Error.Type != "not_run" {
		t.Errorf("got %s", report.JUnit())
	}
}

func TestAPlanSendsNothing(t *testing.T) {
	c, shop := startShop(t)
	var out strings.Builder
	Plan(terminal.New(&out), c.Journeys)
	wantInOrder(t, out.String(), "PLAN  home", "PLAN  buy", "(a dry run)", "X-Dry-Run: true", "Nothing was sent.")
	if sent := shop.Requests("/home") + shop.Requests("/orders"); sent != 0 {
		t.Errorf("the shop got %d requests", sent)
	}
}

func TestNotifiersGetAnIncidentAndItsResolutionWithoutRetries(t *testing.T) {
	received := make(chan string, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		received <- r.URL.Path
		if r.URL.Path == "/broken" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer server.Close()
	c := load(t, "defaults: {base_url: 'http://shop.test'}"+journeys+strings.ReplaceAll(`
notifiers:
  - {name: broken, webhook: {url: "SERVER/broken"}}
  - {name: cluster, alertmanager: {urls: ["SERVER/a", "SERVER/b"]}}
  - {name: unasked, webhook: {url: "SERVER/unasked"}}`, "SERVER", server.URL))

	destinations, err := SelectNotifiers(c.Destinations, []string{"broken", "cluster"})
	probetest.Must(t, err)
	var out strings.Builder
	if err := TestNotifiers(t.Context(), destinations, "", terminal.New(&out)); err == nil {
		t.Error("a broken notifier is no error")
	}
	wantInOrder(t, out.String(), "✗ broken", `refused "opened"`, "503", "✓ cluster/1", "accepted", "✓ cluster/2")

	requests := map[string]int{}
	for len(received) > 0 {
		requests[<-received]++
	}
	if requests["/broken"] != 1 || requests["/a/api/v2/alerts"] < 2 || requests["/unasked"] != 0 {
		t.Errorf("the requests were %v", requests)
	}
}
