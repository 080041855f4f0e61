package main

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/testkit/probetest"
	"github.com/probe/probe/internal/testkit/slacktest"
)

// plannedShards reads probe validate's table.
func plannedShards(p *probetest.Probe, count int) map[string]int {
	shards := map[string]int{}
	table := p.Expect(fmt.Sprint("validate --shards ", count), 0)
	for _, row := range regexp.MustCompile(`(?m)^(\d)/\d+ +(\w\S*)`).FindAllStringSubmatch(table, -1) {
		shards[row[2]] = int(row[1][0] - '0')
	}
	return shards
}

func servicesOf(p *probetest.Probe) []string {
	return apijson.Each(probetest.Get[apijson.ServiceList](p, "/services").Services, func(s apijson.Service) string { return s.Name })
}

func TestEveryJourneyRunsOnExactlyOneShardAlsoAfterAReload(t *testing.T) {
	t.Parallel()
	// Each shard has a target of its own, which shows who sent what.
	const count = 3
	var probes []*probetest.Probe
	var targets []*probetest.Target
	configOf := func(target *probetest.Target, services int) string {
		config := fmt.Sprintf("defaults: {base_url: %q, every: 500ms}\nheartbeat: '%[1]s/beat/{shard}'\n"+
			"maintenance: [{name: upgrade, services: [s0], start: 2020-01-01T00:00Z, duration: 36500d}]\n", target.URL)
		for i := range services {
			config += fmt.Sprintf("---\nservices: [{name: s%d, public: true, readiness: {http: {urls: ['%s/ready/s%[1]d']}}}]\n"+
				"journeys: [{name: j%[1]d, service: s%[1]d, steps: [{url: /s%[1]d}]}]\n", i, target.URL)
		}
		return config
	}
	for i := range count {
		targets = append(targets, probetest.NewTarget(t))
		probes = append(probes, probetest.New(t, configOf(targets[i], 8)))
	}
	probes[2].Env = []string{"PROBE_SHARD=2/3"}
	probes[0].Start("--shard", "0/3")
	probes[1].Start("--shard=probe-1/3")
	probes[2].Start()

	for _, services := range []int{8, 14} {
		for i, p := range probes {
			p.Configure(configOf(targets[i], services))
			p.Call(http.MethodPost, "/api/v1/reload", "", http.StatusOK)
		}
		planned := plannedShards(probes[0], count)
		if len(planned) != services {
			t.Fatalf("probe validate shows %v", planned)
		}
		for service, owner := range planned {
			s := probes[owner].AwaitVerdict(service, alerting.Healthy)
			if strings.HasPrefix(s.SuppressedBy, "maintenance") != (service == "s0") {
				t.Errorf("%s is held back by %q", service, s.SuppressedBy)
			}
			probetest.Eventually(t, "a look at readiness", func() bool { return targets[owner].Requests("/ready/"+service) > 0 })
		}
		for service, owner := range planned {
			for i, p := range probes {
				_, page := probetest.Fetch(t, http.MethodGet, p.Public+"/api/v2/summary.json", "")
				asked := targets[i].Requests("/"+service)+targets[i].Requests("/ready/"+service) > 0
				published := strings.Contains(page, `"`+service+`"`)
				if own := i == owner; asked != own || published != own || slices.Contains(servicesOf(p), service) != own {
					t.Errorf("%s is shard %d's; shard %d asked it: %t, published it: %t", service, owner, i, asked, published)
				}
			}
		}
	}
	for i, p := range probes {
		wantText(t, p.Text("/metrics"), fmt.Sprintf(`probe_shard_info{shard="%d",shards="3"} 1`, i))
		probetest.Eventually(t, "a heartbeat", func() bool { return targets[i].Requests(fmt.Sprint("/beat/", i)) > 0 })
	}
	owner := plannedShards(probes[0], count)["s1"]
	other := probes[(owner+1)%count]
	wantText(t, other.Call(http.MethodPost, "/api/v1/journeys/j1/run", "", http.StatusNotFound), fmt.Sprintf("is on shard %d/3", owner))
	other.Expect("silence s1 --reason test --addr "+other.Admin, 2, fmt.Sprintf("is on shard %d/3", owner))
}

func TestServicesStayTogetherByDependencyAndByDryRunEndpoint(t *testing.T) {
	t.Parallel()
	const dryRun = `method: POST, dry_run: {header: {X-Dry-Run: "true"}, proof: json.dry_run == true}`
	p := probetest.New(t, fmt.Sprintf(`
defaults: {base_url: "http://127.0.0.1:1"}
services: [{name: web, depends_on: [api]}, {name: api, depends_on: [db]}, {name: jobs, depends_on: [db]}]
journeys:
  - {name: web, steps: [{url: /}]}
  - {name: api, steps: [{url: /}]}
  - {name: jobs, steps: [{url: /}]}
  - {name: db, steps: [{url: /}]}
  - {name: buy, steps: [{url: "/order?as=guest", %[1]s}]}
  - {name: gift, steps: [{url: /order/, %[1]s}]}
  - {name: cancel, steps: [{url: /cancel, %[1]s}]}
`, dryRun))
	if s := plannedShards(p, 9); len(s) != 7 || s["web"] != s["db"] || s["api"] != s["db"] || s["jobs"] != s["db"] ||
		s["buy"] != s["gift"] || s["buy"] == s["cancel"] {
		t.Errorf("the shards are %v", s)
	}
	p.Expect("validate --shards 9", 0, "(none)")
	p.Expect("validate --shards 0", 2, "from 1 to 1000")
	p.Expect("run --shard 3/3", 2, "--shard: there is no shard 3 of 3")
	p.Expect("run --shard=", 2, "is not a shard")
	p.Env = []string{"PROBE_SHARD=probe"}
	p.Expect("run", 2, `$PROBE_SHARD: "probe" is not a shard`)
}

func TestShardSaysWhatMovedAwayAndKeepsItsQuarantine(t *testing.T) {
	t.Parallel()
	target, slack := probetest.NewTarget(t), slacktest.Start(t)
	p := probetest.New(t, shopConfig(target, slack)+
		fmt.Sprintf("  - {name: search, steps: [{url: /search}]}\nheartbeat: {url: %s/beat, every: 100ms}", target.URL))
	target.Set(probetest.Broken, "/search")
	target.Set(probetest.PlacesOrders, "/checkout")
	p.Start()
	awaitMessage(t, slack, "search: its journey is failing")
	awaitMessage(t, slack, "is quarantined")
	p.Stop()

	planned, idle := plannedShards(p, 3), 0
	for idle == planned["search"] || idle == planned["checkout"] {
		idle++
	}
	p.Start(fmt.Sprintf("--shard=%d/3", idle))
	awaitMessage(t, slack, fmt.Sprintf("search has moved to shard %d/3", planned["search"]))
	open := probetest.Get[apijson.IncidentList](p, "/incidents?state=open").Incidents
	if len(open) != 1 || len(servicesOf(p)) != 0 {
		t.Fatalf("open incidents %+v, services %q", open, servicesOf(p))
	}
	wantText(t, open[0].Title, fmt.Sprintf("has moved to shard %d/3, where its dry run may write once more", planned["checkout"]))
	wantText(t, p.Log.String(), "put {shard} in its URL", "leaves out the public services")
	beats := target.Requests("/beat")
	probetest.Eventually(t, "a shard with nothing to do to beat", func() bool { return target.Requests("/beat") > beats })
	p.Text("/")
	p.Text("/readyz")
	p.Expect("health --addr "+p.Admin, 0)
	p.Stop()

	p.Start()
	p.AwaitRuns("search", 5)
	if target.Orders() != 1 {
		t.Errorf("%d orders after the journey came back", target.Orders())
	}
}
