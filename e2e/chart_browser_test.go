//go:build e2e

package e2e

import (
	"strings"
	"testing"
)

func TestChartRunsTheImageWithABrowser(t *testing.T) {
	const (
		browses = "journeys: [{name: a, timeout: 1m, steps: [{browser: {url: /, requests: [{url: /buy, dry_run: {proof: x}}]}}]}]"
		enabled = "browser: {enabled: true}\n"
	)
	digest := "sha256:" + strings.Repeat("a", 64)
	for _, c := range []struct {
		values, text string
		isRefused    bool
		want         []string
	}{
		{"", "", false, []string{`image: "probe:test"`, "memory: 96Mi"}},
		{"browser: null", "", false, []string{`image: "probe:test"`}},
		{enabled + "resources: {limits: {memory: 3Gi}}", browses, false, []string{
			`image: "probe:test-browser"`, "memory: 1Gi", "memory: 3Gi", "terminationGracePeriodSeconds: 75\n",
			"readOnlyRootFilesystem: true", "type: RuntimeDefault", "{name: tmp, mountPath: /tmp}", "\n        - {name: tmp, emptyDir: {}}",
		}},
		{"browser: {enabled: true, tag: own, requests: {memory: 2Gi}}", "", false, []string{`image: "probe:own"`, "memory: 2Gi"}},
		{"browser: {enabled: true, digest: '" + digest + "'}", "", false, []string{`image: "probe@` + digest + `"`}},
		{enabled + "image: {digest: '" + digest + "'}", "", true, []string{"set browser.digest or browser.tag"}},
		{"", browses, true, []string{"set browser.enabled"}},
		{"browser: {enabled: true, sandbox: off}", "", true, []string{"'sandbox' not allowed"}},
	} {
		output, err := render(t, c.values, c.text)
		for _, want := range c.want {
			if (err != nil) != c.isRefused || !strings.Contains(output, want) {
				t.Errorf("%s: want %q, got %v with:\n%s", c.values, want, err, output)
			}
		}
	}
}

func TestChartWarnsOfASandboxThatMayNotStart(t *testing.T) {
	least := writeFile(t, t.TempDir()+"/values.yaml", leastValues)
	for values, warns := range map[string]bool{
		"browser.enabled=false":                                                 false,
		"browser.enabled=true":                                                  true,
		"browser.enabled=true,config.browser.sandbox=off":                       false,
		"browser.enabled=true,config.browser.sandbox=false":                     false,
		"browser.enabled=true,podSecurityContext.seccompProfile.type=Localhost": false,
	} {
		output, err := run(t, "helm", "install", "probe", chart, "--dry-run=client", "-f", least, "--set", values)
		if err != nil || strings.Contains(output, "Chromium's sandbox is on") != warns {
			t.Errorf("%s: want a warning: %t, got %v with:\n%s", values, warns, err, output)
		}
	}
}
