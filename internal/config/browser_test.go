package config

import (
	"strings"
	"testing"

	"github.com/probe/probe/checks"
)

func withBrowserStep(step string) string {
	return `journeys:
  - name: buy
    base_url: https://shop.example.com
    steps:
      - {url: /}
      - browser:
          ` + step
}

func TestBrowserStepIsRead(t *testing.T) {
	text := "browser: {path: chrome, max_concurrent: 3, sandbox: off}\n" + withBrowserStep(`url: /mug
          do: [{click: "#add"}, {see: Added}, {fill: {label: Email, value: a}}, {select: {test_id: size, value: L}}, {goto: /cart}]
          requests: [{url: /orders, stop: true}]`)

	for _, want := range []string{
		"click #add", `see "Added"`, `fill the field "Email"`, `select "L" in test_id "size"`,
		"go to https://shop.example.com/cart", "never sent",
	} {
		if got := preview(mustParse(t, text)); !strings.Contains(got, want) {
			t.Errorf("the plan lacks %s:\n%s", want, got)
		}
	}
	if got := mustParse(t, text).Browser; got != (checks.BrowserOptions{Path: "chrome", MaxConcurrent: 3, NoSandbox: true}) {
		t.Errorf("the browser's options are %+v", got)
	}
}

func TestMistakeInABrowserStepIsReportedOnceAndInItsPlace(t *testing.T) {
	for line, want := range map[string]string{
		"do:\n            - click: #pay":                    ":9:15: click is empty",
		"do: [{clik: a}]":                                   `:8:17: unknown key "clik" in an action; did you mean "click"?`,
		"do: [{click: a, see: b}]":                          "has both click and see",
		"do: [{fill: Email}]":                               "fill needs an element and a value",
		"do: [{see: a}, {click: {name: Pay}}]":              ":8:34: say which element is meant",
		"requests: [{url: /a, stop: true}, {url: /orders}]": ":8:45: say what becomes of this request",
	} {
		_, err := parse(withBrowserStep("url: /\n          " + line))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s gave %v, want only %s", line, err, want)
		}
	}
}

func TestPageDryRunsOfAMatrixShareAGroup(t *testing.T) {
	c := mustParse(t, `journeys:
  - name: buy
    matrix: {shop: [a, b]}
    base_url: https://${matrix.shop}.example.com
    steps:
      - browser:
          url: /
          requests:
            - {url: /quote, dry_run: {header: {X-Dry-Run: "true"}, proof: json.dry_run == true}}
            - {url: /order, dry_run: {header: {X-Dry-Run: "true"}, proof: json.dry_run == true}}
`)

	a, b := c.Journeys[0].dryRunGroups, c.Journeys[1].dryRunGroups
	if len(a) != 2 || a[0] == a[1] || a[0] != b[0] || a[1] != b[1] {
		t.Errorf("the groups are %q and %q", a, b)
	}
}
