//go:build e2e

package e2e

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/slacktest"
)

// Each subtest has a fleet of its own. They mostly wait, so they run at once.
func TestFleet(t *testing.T) {
	t.Parallel()
	together(t, map[string]func(*testing.T){
		"one page and one order":              testFleetActsAsOne,
		"hubs are killed around the page":     testHubsAreKilledAroundThePage,
		"a hub is killed as an outage begins": testHubIsKilledAsAnOutageBegins,
		"a NATS server is killed":             testNATSServerIsKilled,
		"an agent is cut off":                 testAgentIsCutOff,
		"all of NATS is down":                 testAllOfNATSIsDown,
		"an embedded server":                  testEmbeddedServer,
	})
}

const payJourney = `  - {name: pay, steps: [{method: POST, url: /pay, dry_run: {header: {X-Dry-Run: "true"}, proof: json.dry_run == true}}]}
`

func testFleetActsAsOne(t *testing.T) {
	f := newCluster(t, shopServices("search", "checkout")+payJourney)
	ownSlack := slacktest.Start(t)
	single := f.newMember("single", ownSlack, "listen: {admin: '127.0.0.1:8080', public: '127.0.0.1:8081'}\n")
	single.start()
	f.start()

	f.failAtOneLocation("search")
	f.failEverywhere("checkout", single, ownSlack)
	f.ignoreTheMarker()
	f.operateOnEachHub()
	f.wantOnlyHubsToHavePosted()
	for _, n := range f.nats {
		wantNoSecrets(t, n.data)
	}
}

func (f *fleet) failAtOneLocation(service string) {
	t, place := f.t, f.agents[1]
	place.shop.Set(probetest.Broken, "/"+service)
	warning := f.awaitMessage(service)
	if !says(warning, warned) || !strings.Contains(warning.FirstText, place.host.name) {
		t.Errorf("want a warning that names %s: %s", place.host.name, warning.FirstText)
	}
	for until := time.Now().Add(5 * time.Second); time.Now().Before(until); time.Sleep(500 * time.Millisecond) {
		for _, hub := range f.hubs {
			if got := hub.indicator(); got != "none" {
				t.Fatalf("the status page of %s says %s", hub.host.name, got)
			}
		}
	}
	place.shop.Set(probetest.Up, "/"+service)
	f.awaitEnd(service, warning)
	if pages := messagesWith(f.slack, paged); len(pages) > 0 {
		t.Errorf("one location has paged: %s", pages[0].FirstText)
	}
}

func (f *fleet) failEverywhere(service string, single *member, ownSlack *slacktest.Server) {
	t := f.t
	single.shop.Set(probetest.Broken, "/"+service)
	began := f.setEverywhere(probetest.Broken, "/"+service)
	page, baseline := f.awaitMessage(service), awaitMessage(t, ownSlack, service)
	t.Logf("the fleet paged after %s, and a single probe after %s", between(began, page), between(began, baseline))
	if !says(page, paged) || !says(baseline, paged) || page.PostedAt.Sub(baseline.PostedAt) > 5*time.Second {
		t.Errorf("want a page at most 5 s after the single probe's, and no warning before it: %s", page.FirstText)
	}
	single.Stop()
	f.awaitStatusPages(false, f.hubs...)
	f.setEverywhere(probetest.Up, "/"+service)
	f.awaitEnd(service, page)
	f.awaitStatusPages(true, f.hubs...)
}

func between(from time.Time, m slacktest.Message) time.Duration {
	return m.PostedAt.Sub(from).Round(100 * time.Millisecond)
}

// ignoreTheMarker makes an order take longer than the interval, so every location is due while the first is in flight.
func (f *fleet) ignoreTheMarker() {
	for _, agent := range f.agents {
		agent.shopDelay.Store(int64(3 * time.Second))
	}
	f.setEverywhere(probetest.PlacesOrders, "/pay")
	f.awaitMessage(quarantined, "pay")
	for _, m := range slices.Concat(f.hubs, f.agents) {
		f.await("the quarantine on "+m.host.name, func() bool {
			return probetest.Get[apijson.Service](m.Probe, "/services/pay").Journeys[0].Quarantined
		})
	}

	// Nor does an agent that has lost its database place one.
	forgetful := f.agents[0]
	forgetful.Kill()
	files, err := filepath.Glob(filepath.Join(forgetful.Folder, "probe.db*"))
	if err != nil || len(files) == 0 {
		f.t.Fatalf("found no database: %v", err)
	}
	for _, file := range files {
		probetest.Must(f.t, os.RemoveAll(file))
	}
	forgetful.start()
	forgetful.AwaitRuns("search", 5)

	orders := 0
	for _, agent := range f.agents {
		orders += agent.shop.Orders()
	}
	if pages := messagesWith(f.slack, quarantined, "pay"); orders != 1 || len(pages) != 1 {
		f.t.Errorf("%d orders and %d pages, want one of each", orders, len(pages))
	}
}

func (f *fleet) operateOnEachHub() {
	for i, service := range []string{"search", "checkout"} {
		here, there := f.hubs[i], f.hubs[1-i]
		title := "News from " + here.host.name
		silence := fmt.Sprintf(`{"service": %q, "duration": "1h", "reason": "r"}`, service)
		here.Call(http.MethodPost, "/api/v1/silences", silence, http.StatusCreated)
		here.Call(http.MethodPost, "/api/v1/bulletins", fmt.Sprintf(`{"title": %q, "body": "b"}`, title), http.StatusCreated)
		f.await("the silence on "+there.host.name, func() bool {
			return len(probetest.Get[apijson.SilenceList](there.Probe, "/silences").Silences) == i+1
		})
		f.await("the post on "+there.host.name, func() bool {
			_, page := probetest.Fetch(f.t, http.MethodGet, there.Public, "")
			return strings.Contains(page, title)
		})
	}
}

func (f *fleet) wantOnlyHubsToHavePosted() {
	f.t.Helper()
	for _, agent := range f.agents {
		if posts := agent.posted(); len(posts) > 0 {
			f.t.Errorf("%s has posted %q", agent.host.name, posts)
		}
	}
}

// wantNoSecrets reads a NATS server's files after an outage, in which the shop has repeated its key in its errors.
func wantNoSecrets(t *testing.T, folder string) {
	t.Helper()
	var all strings.Builder
	probetest.Must(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			text, _ := os.ReadFile(path) // the server may have just removed it
			all.Write(text)
		}
		return nil
	}))
	if !strings.Contains(all.String(), "db-7.internal says no to key=") {
		t.Fatalf("the shop's errors cannot be read in %s, so a secret could not be either", folder)
	}
	for _, secret := range []string{shopKey, slacktest.Token, tokenOf("")} {
		if slices.ContainsFunc(spellings(secret), func(text string) bool { return strings.Contains(all.String(), text) }) {
			t.Errorf("%s has the secret %s", folder, secret)
		}
	}
}

// spellings has a text as it is, and as it would be in base64 at each of the three offsets.
func spellings(text string) []string {
	all := []string{text}
	for offset := range 3 {
		rest := text[offset:]
		all = append(all, base64.StdEncoding.EncodeToString([]byte(rest[:len(rest)/3*3])))
	}
	return all
}

func testEmbeddedServer(t *testing.T) {
	f := newFleet(t, shopServices("checkout"))
	hub := f.addHub("hub", fmt.Sprintf(
		`listen: "0.0.0.0:4222", agents: {eu-west: %s, us-east: %s}, tls: {cert: "${file:tls.crt}", key: "${file:tls.key}"}`,
		tokenOf("eu-west"), tokenOf("us-east")))
	server := issue(t, f.ca, "hub.fleet.test")
	writeFile(t, filepath.Join(hub.Folder, "tls.crt"), server.certPEM)
	writeFile(t, filepath.Join(hub.Folder, "tls.key"), server.keyPEM)
	f.addAgent("eu-west", "hub.fleet.test")
	f.addAgent("us-east", "hub.fleet.test")
	f.start()

	f.setEverywhere(probetest.Broken, "/checkout")
	page := f.awaitMessage(paged, "checkout")
	f.awaitStatusPages(false, hub)

	hub.Kill()
	hub.start()
	f.setEverywhere(probetest.Up, "/checkout")
	f.awaitEnd("checkout", page)
	f.awaitStatusPages(true, hub)
	f.wantOnlyHubsToHavePosted()
	f.wantRunsCountedOnce("checkout")
	wantNoSecrets(t, filepath.Join(hub.Folder, "probe.db-nats"))
}
