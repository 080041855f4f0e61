package config

import (
	"slices"
	"strings"
	"testing"
)

const (
	dryRunBlock = `{header: {X-Dry-Run: "true"}, proof: json.dry_run == true}`
	groupsBase  = "defaults: {base_url: http://shop.test}\nx-dry: &dry " + dryRunBlock + "\n"
)

func groupsOf(t *testing.T, text string) []string {
	t.Helper()
	var groups []string
	for _, j := range mustParse(t, groupsBase+text).Journeys {
		groups = append(groups, j.dryRunGroups...)
	}
	return groups
}

func TestDryRunsFromOneWrittenStepShareAGroup(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"a matrix": {`
journeys:
  - name: "buy ${matrix.sku}"
    matrix: {sku: [a, b]}
    steps: [{url: /}, {method: POST, url: "/orders/${matrix.sku}", dry_run: *dry}]`,
			`journey "buy ${matrix.sku}", step 2`},
		"names that are whole references": {`
journeys:
  - name: ${matrix.sku}
    matrix: {sku: [a, b], path: [/orders]}
    steps: [{name: "${matrix.sku}", method: POST, url: "${matrix.path}", dry_run: *dry}]`,
			`journey "${matrix.sku}", step "${matrix.sku}"`},
		"shared steps": {`
shared_steps:
  - {name: buy, steps: [{name: order, method: POST, url: "/orders/${with.sku}", dry_run: *dry}]}
  - {name: outer, steps: [{url: /}, {use: buy, with: {sku: b}}]}
journeys:
  - {name: a, steps: [{use: buy, with: {sku: a}}]}
  - {name: b, steps: [{use: outer}]}`,
			`shared steps "buy", step "order"`},
		"an alias of the step": {`
journeys:
  - {name: a, steps: [&order {method: POST, url: /orders, dry_run: *dry}]}
  - {name: b, base_url: http://other.test, steps: [{url: /}, *order]}`,
			`journey "a", step 1`},
		"merges of the step": {`
x-order: &order {method: POST, url: /orders, dry_run: *dry}
x-second: &second {<<: *order, url: /orders/b}
journeys:
  - {name: a, steps: [{<<: *order, name: first, url: /orders/a}]}
  - {name: b, steps: [{<<: [{name: second}, *second]}]}`,
			`journey "a", step "first"`},
		"a merge of the journey": {`
journeys:
  - &a {name: a, steps: [{method: POST, url: /orders, dry_run: *dry}]}
  - {<<: *a, name: b, base_url: http://other.test}`,
			`journey "a", step 1`},
	} {
		if got := groupsOf(t, c.text); !slices.Equal(got, []string{c.want, c.want}) {
			t.Errorf("%s: got %q, want %q twice", name, got, c.want)
		}
	}
}

func TestDryRunsThatWereWrittenApartHaveGroupsOfTheirOwn(t *testing.T) {
	for name, text := range map[string]string{
		"an aliased block": `
journeys: {name: a, steps: [{method: POST, url: /orders, dry_run: *dry}, {method: POST, url: /refunds, dry_run: *dry}]}`,
		"a merged block": `
x-post: &post {method: POST, dry_run: *dry}
journeys: {name: a, steps: [{<<: *post, url: /orders}, {<<: *post, url: /refunds}]}`,
		"a merge with everything replaced": `
journeys: {name: a, steps: [&o {method: POST, url: /orders, dry_run: *dry}, {<<: *o, url: /refunds, dry_run: *dry}]}`,
		"names that are typed alike": `
journeys:
  - {name: "${matrix.n}", matrix: {n: a}, steps: {method: POST, url: /orders, dry_run: *dry}}
  - {name: "${matrix.n}", matrix: {n: b}, steps: {method: POST, url: /refunds, dry_run: *dry}}`,
		"a journey named like shared steps": `
shared_steps: {name: a, steps: {method: POST, url: /orders, dry_run: *dry}}
journeys: [{name: a, steps: {method: POST, url: /refunds, dry_run: *dry}}, {name: b, steps: {use: a}}]`,
	} {
		if got := groupsOf(t, text); len(got) != 2 || got[0] == got[1] {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestAGroupStaysOnOneShard(t *testing.T) {
	c := mustParse(t, groupsBase+`
journeys:
  - name: buy
    matrix: {sku: [a, b, c, d, e, f, g, h]}
    steps: {method: POST, url: "/orders/${matrix.sku}", dry_run: *dry}`)
	shards := c.Shards(4)
	for service, shard := range shards {
		if shard != shards["buy (a)"] {
			t.Errorf("%s is on shard %d, and buy (a) on %d", service, shard, shards["buy (a)"])
		}
	}
}

func withVerify(verify string) string {
	return `journeys:
  - name: a
    base_url: http://shop.test
    steps:
      - method: POST
        url: /orders
        dry_run:
          header: {X-Dry-Run: "true"}
          proof: json.dry_run == true
          verify: ` + verify + "\n"
}

func TestMistakesInVerifyAreLocatedAndSaidOnce(t *testing.T) {
	mustParse(t, withVerify(`{url: "/orders?customer=probe", expect: size(json.orders) == 0}`))
	for verify, want := range map[string]string{
		"/orders":                            "p.yaml:10:19: verify is one step, such as",
		"[{url: /orders}]":                   "p.yaml:10:19: verify is one step, such as",
		"{url: 'ftp://x/', expect: json.ok}": "p.yaml:10:25: the url is not usable",
		"{url: /o, expect: [json.ok, 1 +]}":  "p.yaml:10:47: cannot use `1 +`",
		"{use: look}":                        "p.yaml:10:25: verify cannot use shared steps",
		"{urll: /o, expect: json.ok}":        `p.yaml:10:20: unknown key "urll" in verify; did you mean "url"?`,
	} {
		_, err := parse(withVerify(verify))
		if err == nil || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("verify: %s gives %v, want only %s", verify, err, want)
		}
	}
}

func TestFlappingIsInherited(t *testing.T) {
	for _, c := range []struct {
		defaults, journey string
		merges            bool
	}{
		{"", "", true},
		{"", "flapping: off", false},
		{"", "flapping: false", false},
		{"", "flapping: None", false},
		{"", "consecutive: 3", false},
		{"flapping: off", "tolerate: 5%", false},
		{"flapping: no", "flapping: yes", true},
		{"flapping: on", "consecutive: 3", false},
		{"consecutive: 3", "confirm: true", false},
		{"consecutive: 3", "tolerate: 5%", true},
		{"consecutive: 3, flapping: off", "tolerate: 5%", false},
		{"consecutive: 3, flapping: off", "tolerate: 5%, flapping: on", true},
	} {
		text := "defaults: {alert: {" + c.defaults + "}}\n" + oneJourney + "    alert: {" + c.journey + "}\n"
		if got := mustParse(t, text).Journeys[0].Rule.MergeRecurrences; got != c.merges {
			t.Errorf("{%s} over {%s}: merges is %t", c.journey, c.defaults, got)
		}
	}
	for alert, want := range map[string]string{
		"flapping: often":              `p.yaml:4:23: flapping must be on or off, not "often"`,
		"flapping: on, consecutive: 2": "p.yaml:4:23: flapping is always off with consecutive",
	} {
		if _, err := parse(oneJourney + "    alert: {" + alert + "}\n"); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s gives %v, want %s", alert, err, want)
		}
	}
}
