package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/probe/probe/internal/testkit/probetest"
)

const (
	journeyHead = "apiVersion: probe.monitoring/v1alpha1\nkind: Journey\nmetadata: {name: pay}\n"
	// rendered is as helm template writes it.
	rendered = `---
# Source: shop/templates/empty.yaml
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: pay, annotations: {note: "${NOT_SET}"}}
---
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Secret, metadata: {name: pay, labels: {probe.monitoring/secret: "true"}}, data: {path: czNjcmV0}}
  - apiVersion: networking.k8s.io/v1
    kind: Ingress
    metadata: {name: web}
    spec: {rules: [{host: shop.example.com}]}
  - apiVersion: probe.monitoring/v1alpha1
    kind: Journey
    metadata: {name: pay}
    spec:
      every: 5s
      steps:
        - url: "%s/${secret:pay/path}"
`
)

func writeBeside(t *testing.T, p *probetest.Probe, name, text string) {
	t.Helper()
	probetest.Must(t, os.WriteFile(filepath.Join(p.Folder, name), []byte(text), 0o600))
}

func TestCheckRunsTheJourneysOfRenderedManifests(t *testing.T) {
	t.Parallel()
	target := probetest.NewTarget(t)
	p := probetest.New(t, "this: is not read")
	command := exec.CommandContext(t.Context(), "probe", "check", "-v", "-f", "-", "-n", "shop")
	command.Dir, command.Stdin = p.Folder, strings.NewReader(fmt.Sprintf(rendered, target.URL))
	output, err := command.CombinedOutput()
	if text := string(output); err != nil || !strings.Contains(text, "shop/pay") || strings.Contains(text, "s3cret") {
		t.Errorf("%v:\n%s", err, output)
	}

	writeBeside(t, p, "pay.yaml", journeyHead+`spec: {steps: [{url: "`+target.URL+`/${secret:pay/path}"}]}`)
	p.Expect("validate -c pay.yaml", 0, "are valid: 1 journey", "what it holds is not checked", "Not checked: the limits")
	p.Expect("check -f pay.yaml", 2, "pay.yaml:4:", "has no Secret named pay", "--secret pay/KEY=VARIABLE")
	if output := p.Expect("check -f pay.yaml --secret pay/path=hunter2", 2, "a variable that is set"); strings.Contains(output, "hunter2") {
		t.Error(output)
	}
	p.Env = []string{"PAY_PATH=s3cret"}
	target.Set(probetest.Broken, "/s3cret")
	p.Expect("check -f pay.yaml --secret pay/path=PAY_PATH default/pay", 1, "default/pay")
	if got := target.Requests("/s3cret"); got != 2 || target.Requests("/stand-in") > 0 {
		t.Errorf("the server got %d requests", got)
	}
}

func TestValidateDoesNotRepeatASecretThatDoesNotFitItsTag(t *testing.T) {
	t.Parallel()
	p := probetest.New(t, "")
	writeBeside(t, p, "secret.yaml", "apiVersion: v1\nkind: Secret\nmetadata: {name: pay}\nstringData: {token: !!int hunter2}\n")
	if output := p.Expect("validate -f secret.yaml", 2, "secret.yaml:", "!!int"); strings.Contains(output, "hunter2") {
		t.Errorf("the secret is in %s", output)
	}
}

func TestValidateHoldsManifestsToTheCentralConfigWithoutItsSecrets(t *testing.T) {
	t.Parallel()
	const central = `
defaults: {auth: {bearer: "${NOT_SET}"}}
notifiers: [{name: a, webhook: {url: "${NOT_SET}"}}]
kubernetes: {journeys: true, namespaces: [shop], limits: {every: %s}}`
	p := probetest.New(t, fmt.Sprintf(central, "20s"))
	writeBeside(t, p, "own.yaml", fmt.Sprintf(rendered, "https://shop.example.com"))
	writeBeside(t, p, "other.yaml", fmt.Sprintf(rendered, "https://bank.example.com"))
	p.Expect("validate -f own.yaml -c probe.yaml -n shop", 2, "own.yaml:20:7: Journey shop/pay: spec.every", "the limit in shop is 20")
	p.Configure(fmt.Sprintf(central, "5s"))
	p.Expect("validate -f own.yaml -c probe.yaml -n shop", 0, "are valid")
	p.Expect("validate -f own.yaml -c probe.yaml", 2, "or give --namespace")
	p.Expect("validate -f other.yaml -c probe.yaml -n shop", 2, "other.yaml:22:11", "bank.example.com")
	p.Expect("validate -f other.yaml -c probe.yaml -n shop --route-host bank.example.com", 0, "are valid")
}

func TestValidateSaysWhereAManifestIsWrong(t *testing.T) {
	t.Parallel()
	p := probetest.New(t, "")
	const sound = journeyHead + "spec: {steps: [{url: 'http://pay/'}]}\n"
	for text, want := range map[string]string{
		journeyHead + "spec:\n  steps:\n    - url: http://pay/\n      expcet: x": "m.yaml:7:7: Journey default/pay: spec.steps[0].expcet",
		journeyHead + "spec: {steps: [{url: 'http://pay/${HOME}'}]}":             "m.yaml:4:17",
		journeyHead + "steps: []": "m.yaml:4:1: Journey default/pay: steps: a Journey " +
			"has no such",
		journeyHead + "spec:\n\tsteps: []":                                      "m.yaml:5:1: this is not valid YAML",
		journeyHead + "spec: {every: 1m, every: 2m, steps: {url: 'http://a/'}}": `m.yaml:4:19: "every" is given twice`,
		strings.Replace(sound, "v1alpha1", "v1", 1):                             "write apiVersion: probe.monitoring/v1alpha1",
		strings.Replace(sound, "name: pay", "name: ingress/web/a", 1):           "m.yaml:3:12: metadata.name",
		sound + "---\n" + sound:                                                 "would replace the one at m.yaml:1:1",
		"":                                                                      "there is no Journey here",
		"journeys: []":                                                          "a config goes after --config",

		strings.Replace(fmt.Sprintf(rendered, "http://pay"), `"true"`, `"no"`, 1): "has no Secret named pay with the label",
		strings.Replace(fmt.Sprintf(rendered, "http://pay"), `"true"`, `"on"`, 1): "the Secret pay at m.yaml:11:5 needs the label",

		"{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: a,\n  annotations: {probe.monitoring/path: x}}}": "m.yaml:2:17",

		"{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: a,\n" +
			"  annotations: {probe.monitoring/paths: /}}}": "m.yaml:2:17",
	} {
		writeBeside(t, p, "m.yaml", text)
		p.Expect("validate -f m.yaml", 2, want)
	}
}

func TestAManifestIsReadAsKubectlReadsIt(t *testing.T) {
	t.Parallel()
	p := probetest.New(t, "")
	writeBeside(t, p, "m.yaml", journeyHead+`spec: {steps: [{url: "http://pay/", query: {country: no, quoted: "no"}}]}`)
	p.Expect("check --plan -f m.yaml", 0, "country=false", "quoted=no")
}
