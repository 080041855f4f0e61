//go:build e2e

package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/probe/probe/internal/testkit/probetest"
)

type grafanaDashboard struct {
	Templating struct {
		List []struct{ Type, Query, AllValue string }
	}
	Panels []struct {
		Title, Type string
		Targets     []struct{ Expr, LegendFormat string }
	}
}

var (
	labelValues = regexp.MustCompile(`^label_values\((.+), (\w+)\)$`)
	legendLabel = regexp.MustCompile(`{{(\w+)}}`)
	probeMetric = regexp.MustCompile(`\bprobe_\w+`)
)

func TestEveryGrafanaQueryReturnsData(t *testing.T) {
	t.Parallel()
	target := probetest.NewTarget(t)
	target.Set(probetest.Broken, "/pay")
	target.Set(probetest.Hangs, "/report")
	target.Set(probetest.PlacesOrders, "/order")
	config := fmt.Sprintf(`
notifiers: [{name: hook, webhook: {url: "%[1]s/hook"}}]
services: [{name: checkout, slo: {target: 99%%}, readiness: {http: {urls: ["%[1]s/ready"]}}}]
defaults: {base_url: %[1]q, every: 1s}
maintenance: [{name: upgrade, services: [search], start: 2020-01-01T00:00Z, duration: 36500d}]
journeys:
  - {name: search, steps: [{url: /search}]}
  - {name: pay, service: checkout, steps: [{url: /pay}]}
  - {name: report, service: checkout, timeout: 3s, steps: [{url: /report}]}
  - {name: order, service: checkout, `+
		`steps: [{method: POST, url: /order, dry_run: {header: {X-Dry-Run: "true"}, proof: json.dry_run == true}}]}
`, target.URL)
	located := startPrometheus(t, fmt.Sprint("127.0.0.1:", freePort()), "", probetest.New(t, config+"location: eu\n").Start("--shard=0/1"))
	plain := startPrometheus(t, fmt.Sprint("127.0.0.1:", freePort()), "", probetest.New(t, config).Start())

	dashboard := decode[grafanaDashboard](t, readFile(t, "../deploy/grafana/probe.json"))
	times := strings.NewReplacer("$__rate_interval", "1m", "$__range", "1h", "$view", "agent|")
	chosen := strings.NewReplacer("$location", "eu", "$service", "checkout")
	all := strings.NewReplacer("$location", dashboard.Templating.List[1].AllValue, "$service", dashboard.Templating.List[2].AllValue)
	hasLabel := func(query, label string) {
		t.Helper()
		if slices.ContainsFunc(located.query(t, query), func(labels map[string]string) bool { return labels[label] == "" }) {
			t.Errorf("%s has no label %s", query, label)
		}
	}
	for _, panel := range dashboard.Panels {
		if len(panel.Targets) == 0 && panel.Type != "row" {
			t.Errorf("%s has no query", panel.Title)
		}
		for _, q := range panel.Targets {
			// A fallback would hide a query that finds nothing.
			query := times.Replace(strings.TrimSuffix(q.Expr, " or vector(0)"))
			located.await(t, chosen.Replace(query))
			plain.await(t, all.Replace(query))
			for _, m := range legendLabel.FindAllStringSubmatch(q.LegendFormat, -1) {
				hasLabel(chosen.Replace(query), m[1])
			}
		}
	}
	for _, variable := range dashboard.Templating.List[1:3] {
		m := labelValues.FindStringSubmatch(variable.Query)
		located.await(t, chosen.Replace(m[1]))
		hasLabel(chosen.Replace(m[1]), m[2])
	}

	// The rules' unit tests make their series up, so they would not notice a metric that probe does not have.
	for _, name := range []string{"health", "locations"} {
		rules := regexp.MustCompile(`\w+:\w+:\w+`).ReplaceAllString(readFile(t, "../deploy/prometheus/"+name+".yml"), "")
		for _, metric := range probeMetric.FindAllString(rules, -1) {
			located.await(t, metric+`{location="eu"}`)
		}
	}
}
