//go:build e2e

package e2e

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/probe/probe/internal/testkit/probetest"
)

// The rules are the shipped ones, with their real delays, so everything goes wrong at once.
func TestLocationsVoteAndShardsShareTheWork(t *testing.T) {
	t.Parallel()
	p := startPaging(t)
	services := []string{"checkout", "search", "pricing", "accounts", "images", "reviews"}
	eu, euReplica := startReplica(t, "location: eu\n", services), startReplica(t, "location: eu\n", services)
	shards := []replica{
		startReplica(t, "location: us\n", services, "--shard=0/2"),
		startReplica(t, "location: us\n", services, "--shard=1/2"),
	}
	asia, lab := startReplica(t, "location: asia\n", services), startReplica(t, "location: lab\n", []string{"intranet"})
	setAll(probetest.Broken, "/checkout", eu, euReplica, shards[0], shards[1])
	setAll(probetest.Broken, "/search", eu, euReplica)

	rules, err := filepath.Abs("../deploy/prometheus")
	probetest.Must(t, err)
	prom := startPrometheus(t, fmt.Sprint("127.0.0.1:", freePort()), fmt.Sprintf(`
rule_files: [%q, %q]
alerting: {alertmanagers: [{static_configs: [{targets: [%q, %q]}]}]}
`, rules+"/health.yml", rules+"/locations.yml", p.nodes[0].address, p.nodes[1].address),
		eu.Probe, euReplica.Probe, shards[0].Probe, shards[1].Probe, asia.Probe, lab.Probe)
	prom.await(t, fmt.Sprint("count(location_service:probe_failing:max) == ", 3*len(services)+1))
	prom.await(t, `sum(location_service:probe_failing:max{service="checkout"}) == 2`)

	var runs [2]int
	for _, service := range services {
		first, second := shards[0].target.Requests("/"+service), shards[1].target.Requests("/"+service)
		runs[0] += first
		runs[1] += second
		if (first > 0) == (second > 0) {
			t.Errorf("%s ran %d times on one shard and %d on the other", service, first, second)
		}
	}
	if runs[0] == 0 || runs[1] == 0 {
		t.Fatalf("the shards made %v runs", runs)
	}

	// The shard that dies has the deciding vote on checkout.
	lab.Kill()
	if shards[0].target.Requests("/checkout") > 0 {
		shards[0].Kill()
	} else {
		shards[1].Kill()
	}
	pages := []string{
		"ProbeFailingInMostLocations checkout critical", "ProbeFailingInFewLocations search eu warning", "ProbeLocationSilent lab warning",
		"ProbeShardMissing us critical", "ProbeDown us warning", "ProbeDown lab warning",
	}
	p.await("firing", pages...)
	p.awaitHeld(len(pages))
	p.holds(p.nodes[:], longestFlush, pages...)
	p.expectOnly(pages...)

	setAll(probetest.Up, "/checkout", eu, euReplica)
	p.await("resolved", pages[0])
}

func TestAlertRulesPassTheirUnitTests(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"../deploy/prometheus/health", "../deploy/prometheus/locations", "../deploy/prometheus/fleet"} {
		mustRun(t, "promtool", "check", "rules", "--lint-fatal", name+".yml")
		mustRun(t, "promtool", "test", "rules", name+"_test.yml")
	}
}
