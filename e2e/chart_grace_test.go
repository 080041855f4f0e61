//go:build e2e

package e2e

import (
	"strings"
	"testing"
)

func TestChartWaitsForADryRunInSharedSteps(t *testing.T) {
	const shared = `
shared_steps: [{name: checkout, steps: {use: order}}, {name: browse, steps: [{url: /}]}]
---
shared_steps: {name: order, ` + dryRun + `}
`
	for steps, want := range map[string]string{
		"[{use: order}]": "75", "[{use: checkout}]": "75", "[{use: '${matrix.flow}'}]": "75",
		"'${matrix.steps}'": "75", "[{use: browse}]": "25",
	} {
		output, err := render(t, "", shared+"journeys: [{name: a, timeout: 1m, steps: "+steps+"}]")
		if err != nil || !strings.Contains(output, "terminationGracePeriodSeconds: "+want+"\n") {
			t.Errorf("%s: want a grace period of %s s in:\n%s", steps, want, output)
		}
	}
}

func TestChartWaitsForACleanup(t *testing.T) {
	for timeout, want := range map[string]string{"3s": "28", "1m": "135"} {
		output, err := render(t, "", "journeys: [{name: a, timeout: "+timeout+", steps: [{url: /}], cleanup: [{url: /logout}]}]")
		if err != nil || !strings.Contains(output, "terminationGracePeriodSeconds: "+want+"\n") {
			t.Errorf("%s: want a grace period of %s s in:\n%s", timeout, want, output)
		}
	}
}
