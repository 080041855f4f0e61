//go:build e2e

package e2e

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"github.com/probe/probe/internal/testkit/probetest"
)

const (
	leastValues = "image: {repository: probe, tag: test}\nadminToken: {secretName: token}\nconfig: {journeys: [{name: home}]}\n"
	dryRun      = "steps: [{dry_run: {proof: x}}]"
)

// render gives helm template the least values, and then these. text, if any, is the config as a file.
func render(t *testing.T, values, text string) (string, error) {
	t.Helper()
	folder, least := t.TempDir(), leastValues
	args := []string{"template", "probe", chart, "--namespace=monitoring"}
	if text != "" {
		least, _, _ = strings.Cut(least, "config:")
		args = append(args, "--set-file=config="+writeFile(t, filepath.Join(folder, "probe.yaml"), text))
	}
	return run(t, "helm", append(args,
		"-f", writeFile(t, filepath.Join(folder, "least.yaml"), least),
		"-f", writeFile(t, filepath.Join(folder, "values.yaml"), values))...)
}

func TestChartSaysWhatIsWrongWithItsValues(t *testing.T) {
	output, err := run(t, "helm", "template", chart)
	if err == nil || strings.Count(output, "\n- ") != 3 || !strings.Contains(output, "image.repository is not set") {
		t.Errorf("with no values: %s", output)
	}
	for values, want := range map[string]string{
		"replica: 2":                             "'replica' not allowed",
		"shards: 0":                              "/shards",
		"adminToken: {value: hunter2}":           "'value' not allowed",
		"rbac: {namespaces: ['*']}":              "/rbac/namespaces/0",
		"persistence: {size: 5GB}":               "/persistence/size",
		"image: {tag: ''}":                       "set image.tag or image.digest",
		"image: {repository: 'probe:1'}":         "move that to image.tag",
		"config: {listen: {admin: 'off'}}":       "config has listen",
		"config: {storage: {path: a.db}}":        "config has storage.path",
		"{location: eu, config: {location: us}}": "keep one",
		"existingConfigMap: probe":               "the chart's own",
		"env: [{name: PROBE_SHARD}]":             "env has PROBE_SHARD",
		"podLabels: {probe/set: a}":              "podLabels has probe/set",
		"serviceAccount: {create: false}":        "serviceAccount.name",
		"statusPage: {pod: probe-1}":             "choose one of probe-0",
		"ingress: {enabled: true}":               "ingress.host is not set",
		"terminationGracePeriodSeconds: 0":       "may need 25",
		"rbac: {secrets: true}":                  "only for Journey resources",
		"kubernetes: {namespaces: [a]}":          "kubernetes has no effect",

		"{kubernetes: {discover: true}, config: {kubernetes: {journeys: true}}}": "both in config and beside it",

		"tokens: [{name: ci, token: hunter2, role: admin}]":                             "the token of ci would be readable",
		"oidc: {client_secret: hunter2}":                                                "client_secret would be readable",
		"oidc: {client_id: probe}":                                                      "oidc needs issuer, client_id and roles",
		"{shards: 2, ingress: {enabled: true, host: a.example.com}}":                    "shows only its own services",
		"{statusPage: {enabled: false}, ingress: {enabled: true, host: a.example.com}}": "statusPage.enabled is false",
		"{serviceMonitor: {enabled: true}, tls: {adminSecretName: tls}}":                "serviceMonitor.tlsConfig.serverName",
		"config: {services: {name: a, readiness: {kubernetes: {namespace: '${NS}'}}}}":  "list it in rbac.namespaces",
		"config: {journeys: {name: a, timeout: '${T}', " + dryRun + "}}":                "set terminationGracePeriodSeconds",
	} {
		if output, err := render(t, values, ""); err == nil || !strings.Contains(output, want) {
			t.Errorf("%s: want a failure with %q, got:\n%s", values, want, output)
		}
	}
	if output, err := render(t, "", "journeys: [unclosed"); err == nil || !strings.Contains(output, "see probe validate") {
		t.Errorf("with a config that is not YAML: %s", output)
	}
}

func TestChartDerivesAccessAndGraceFromTheConfig(t *testing.T) {
	mustRun(t, "helm", "lint", "--strict", chart, "-f", writeFile(t, filepath.Join(t.TempDir(), "values.yaml"), leastValues))
	facts := regexp.MustCompile(`kind: Role\nmetadata:\n.*\n  namespace: "(.*)"|resources: \[(pods)\]|` +
		`      automountServiceAccountToken: (.*)|GracePeriodSeconds: (.*)`)
	for _, c := range []struct{ values, text, want string }{
		{"", "", "false 25"},
		{"{rbac: {create: false}, terminationGracePeriodSeconds: 1000000}", "", "true 1000000"},
		{"rbac: {namespaces: [shop]}", "", "shop pods true 25"},
		{"", "journeys: [{name: a, timeout: 5m, steps: [{url: /}]}, {name: b, timeout: 2s, " + dryRun + "}]", "false 25"},
		{"rbac: {pods: false}", `
x-shop: &shop {kubernetes: {namespace: shop}}
defaults: {timeout: 1m0.5s}
services:
  - {name: a, readiness: *shop}
  - {name: b, readiness: *shop}
  - {name: far, readiness: {kubernetes: {namespace: far, kubeconfig: /secrets/far/config}}}
---
# nothing
---
services: {name: own, readiness: {kubernetes: {}}}
journeys: [{name: a, timeout: 20s, ` + dryRun + `}, {name: b, ` + dryRun + `}]
`, "monitoring shop true 76"},
	} {
		output, err := render(t, c.values, c.text)
		var got []string
		for _, m := range facts.FindAllStringSubmatch(output, -1) {
			got = append(got, strings.Join(m[1:], ""))
		}
		if err != nil || strings.Join(got, " ") != c.want {
			t.Errorf("%s%s: got %q, want %q from:\n%s", c.values, c.text, got, c.want, output)
		}
	}
}

func TestChartTakesTokensAndAProviderInPlaceOfTheAdminToken(t *testing.T) {
	output, err := render(t, `
adminToken: {secretName: ""}
tokens: [{name: ci, token: "${CI_TOKEN}", role: automation}]
oidc: {issuer: "https://id.example.com", client_id: probe, client_secret: "${CI_TOKEN}", roles: {admin: [R&D], viewer: ["*"]}}
signInLifetime: 8h`, "")
	if err != nil || strings.Contains(output, "admin-token") {
		t.Fatalf("%v: %s", err, output)
	}
	var listen string
	for document := range strings.SplitSeq(output, "\n---\n") {
		var object struct{ Data map[string]string }
		probetest.Must(t, yaml.Unmarshal([]byte(document), &object))
		listen += object.Data["probe-chart.yaml"]
	}
	if !strings.Contains(listen, "sign_in_lifetime") {
		t.Errorf("the chart writes %s", listen)
	}
	p := probetest.New(t, listen+"\njourneys: [{name: backup, check_in: {}}]")
	p.Expect("validate", 2, "CI_TOKEN")
	p.Env = []string{"CI_TOKEN=0123456789abcdef"}
	p.Expect("validate", 0)
}
