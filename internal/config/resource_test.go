package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"gopkg.in/yaml.v3"
)

const followsResources = "kubernetes: {journeys: true}\n"

func central(t *testing.T, text string) *Config {
	t.Helper()
	c, err := Parse("probe.yaml", []byte(text), func(name string) (string, bool) { return "central-" + name + "-s3cret", true })
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// resourceOf takes NAMESPACE/NAME, and a spec in YAML.
func resourceOf(t *testing.T, fullName, spec string) Resource {
	t.Helper()
	var parsed map[string]any
	if err := yaml.Unmarshal([]byte(spec), &parsed); err != nil {
		t.Fatal(err)
	}
	encoded, err := json.Marshal(parsed)
	if err != nil {
		t.Fatal(err)
	}
	namespace, name, _ := strings.Cut(fullName, "/")
	return Resource{
		Namespace: namespace, Name: name, Spec: encoded, Hosts: []string{namespace + ".example.com"},
		Secrets: map[string]map[string][]byte{"login": {"word": []byte("open-sesame\n")}},
	}
}

func compiled(t *testing.T, c *Config, fullName, spec string) *CompiledResource {
	t.Helper()
	r, err := c.CompileResource(resourceOf(t, fullName, spec))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestAResourceBecomesAJourneyAndAServiceOfItsNamespace(t *testing.T) {
	c := central(t, followsResources)
	r := compiled(t, c, "shop/buy",
		`{service: checkout, every: 15s, matrix: {zone: [eu, us]}, steps: [{url: "http://checkout/${matrix.zone}"}]}`)
	whole, refused := c.WithResources([]*CompiledResource{r})
	if len(refused) > 0 || len(c.Journeys)+len(c.Services)+len(c.Kubernetes) > 0 {
		t.Fatalf("refused %v, and the loaded config became %+v", refused, c)
	}
	j, s, source := whole.Journeys[1], whole.Services[0], whole.Kubernetes[0]
	got := fmt.Sprintln(j.Name(), j.Matrix, j.Service, j.Schedule.Interval(),
		s.Name, s.Labels, len(s.Journeys), source.Namespace, source.Name)
	if want := "shop/buy (us) shop/buy shop/checkout 15s shop/checkout map[namespace:shop] 2 shop checkout\n"; got != want {
		t.Errorf("got %s want %s", got, want)
	}
}

func TestAResourceIsRefusedWithItsFieldAndWhatToDo(t *testing.T) {
	c := central(t, followsResources+"shared_steps: [{name: login, steps: [{url: 'https://id.example.com/${TOKEN}'}]}]\n")
	const home = "steps: [{url: http://web/}]"
	step := func(text string) string { return "{steps: [" + text + "]}" }
	for _, test := range []struct{ spec, field, words string }{
		{"{}", "spec", "has no steps"},
		{"{name: other, " + home + "}", "spec.name", "under metadata"},
		{step("{url: http://web/, expct: x}"), "spec.steps[0].expct", `did you mean "expect"`},
		{step("{url: http://web/, method: POST}"), "spec.steps[0].method", "dry_run"},

		{step("{url: 'http://web/${HOME}'}"), "spec.steps[0].url", "cannot read probe's environment"},
		{step("{url: 'http://web/${HOME:-x}'}"), "spec.steps[0].url", "cannot read probe's environment"},
		{"{matrix: {a: ['${HOME}']}, steps: [{url: 'http://web/${matrix.a}'}]}", "spec.matrix.a[0]", "probe's environment"},
		{step("{url: 'http://web/${file:config.go}'}"), "spec.steps[0].url", "cannot read probe's files"},
		{step("{url: http://web/, multipart: {a: {file: config.go}}}"), "spec.steps[0].multipart.a.file", "give the text as content"},
		{step("{grpc: {address: 'web:1', method: a.B/C, descriptors: x.pb}}"), "spec.steps[0].grpc.descriptors", "reflection"},
		{step("{use: login}"), "spec.steps[0].use", "write the steps here"},
		{step("{url: 'http://web/${secret:other/word}'}"), "spec.steps[0].url", "shop has no Secret named other with the label"},
		{step("{url: 'http://web/${secret:login/other}'}"), "spec.steps[0].url", `has no key "other"`},
		{step("{url: 'http://web/${secret:bank/login/word}'}"), "spec.steps[0].url", "always one of shop"},
		{step("{url: http://web/, name: '${secret:login/word}'}"), "spec.steps[0].name", "cannot come from a Secret"},
		{"{matrix: {a: ['${secret:login/word}']}, steps: [{url: http://web/, method: '${matrix.a}'}]}", "spec.matrix.a[0]", "shows it"},
		{"{proxy: 'http://web:3128', " + home + "}", "spec.proxy", "cannot have proxy"},
		{"{resolve: {web: 10.0.0.1}, " + home + "}", "spec.resolve", "name the Service itself"},
		{"{check_in: {}, " + home + "}", "spec.check_in", "probe's own config"},

		{"{service: bank/pay, " + home + "}", "spec.service", "can join no other"},
		{"{service: '${matrix.s}', matrix: {s: [a, b]}, " + home + "}", "spec.service", "plain name"},
		{"{labels: {namespace: bank}, " + home + "}", "spec.labels", "unknown key"},
		{"{depends_on: bank/pay, " + home + "}", "spec.depends_on", "unknown key"},

		{step("{url: http://pay.bank.svc/}"), "spec.steps[0].url", "pay.bank.svc:80 is not among the Services and routes of shop"},
		{step("{url: http://pay.bank/}"), "spec.steps[0].url", "kubernetes.allow_origins"},
		{step("{url: http://web.shop.svc.example.com/}"), "spec.steps[0].url", "is not among"},
		{step("{url: https://bank.example.com/}"), "spec.steps[0].url", "is not among"},
		{step("{url: 'https://shop.example.com:5432/'}"), "spec.steps[0].url", "is not among"},
		{step("{url: http://localhost/}"), "spec.steps[0].url", "is not among"},
		{step("{url: 'http://[::1]/'}"), "spec.steps[0].url", "is not among"},
		{"{base_url: http://pay.bank, steps: [{url: /}]}", "spec.base_url", "is not among"},
		{"{allow_origins: [http://pay.bank], " + home + "}", "spec.allow_origins[0]", "is not among"},
		{"{cleanup: [{url: http://pay.bank/}], " + home + "}", "spec.cleanup[0].url", "is not among"},
		{"{auth: {oauth2: {token_url: http://id.bank/, client_id: a}}, " + home + "}", "spec.auth.oauth2.token_url", "is not among"},
		{step("{url: http://web/, method: POST, dry_run: {header: {Dry: '1'}, proof: json.dry, " +
			"verify: {url: http://pay.bank/, expect: json.ok}}}"),
			"spec.steps[0].dry_run.verify.url", "is not among"},
		{step("{graphql: {url: http://pay.bank/, query: '{a}'}}"), "spec.steps[0].graphql.url", "is not among"},
		{step("{websocket: {url: ws://pay.bank/}}"), "spec.steps[0].websocket.url", "is not among"},
		{step("{grpc: {address: 'pay.bank:1', health: true}}"), "spec.steps[0].grpc", "is not among"},
		{step("{tcp: {address: 'pay.bank:1'}}"), "spec.steps[0]", "is not among"},
		{step("{tls: {address: pay.bank}}"), "spec.steps[0]", "is not among"},
		{step("{ping: {host: pay.bank}}"), "spec.steps[0]", "is not among"},
		{step("{dns: {name: a.example.com, server: dns.bank}}"), "spec.steps[0]", "is not among"},
		{step("{dns: {name: pay.bank.svc.cluster.local}}"), "spec.steps[0]", "give the step a server"},

		{"{every: 1s, " + home + "}", "spec.every", "the limit in shop is 10"},
		{"{cron: '* * * * * *', " + home + "}", "spec.cron", "kubernetes.limits.every"},
		{"{timeout: 1m, " + home + "}", "spec.timeout", "kubernetes.limits.timeout"},
		{"{max_body: 5MiB, " + home + "}", "spec.max_body", "kubernetes.limits.max_body"},
		{"{matrix: {a: [1, 2, 3, 4, 5], b: [1, 2, 3, 4, 5]}, " + home + "}", "spec.matrix", "kubernetes.limits.matrix"},
		{step(strings.Repeat("{url: http://web/},", 31)), "spec.steps", "kubernetes.limits.steps"},
		{step("{browser: {url: http://web/}}"), "spec.steps[0].browser", "kubernetes.limits.browsers"},
		{step("{url: http://web/, method: POST, undone_by: x}"), "spec.steps[0].undone_by", "kubernetes.limits.undo"},
	} {
		_, err := c.CompileResource(resourceOf(t, "shop/buy", test.spec))
		problems, _ := errors.AsType[Problems](err)
		if len(problems) != 1 || !strings.HasPrefix(problems[0].File, test.field) || !strings.Contains(problems[0].Message, test.words) {
			t.Errorf("%s\n got: %v\nwant: %s: %s", test.spec, err, test.field, test.words)
		}
		isAboutASecret := strings.Contains(test.words, "no Secret") || strings.Contains(test.words, "no key")
		if errors.Is(err, ErrSecretMissing) != isAboutASecret {
			t.Errorf("%s: whether a Secret is missing should be %v", test.spec, isAboutASecret)
		}
	}
}

func TestEveryKeyOfAJourneyIsAllowedInAResourceOrKeptFromItOnPurpose(t *testing.T) {
	whole, resource := describe(), describeResource()
	journey := whole.Properties["journeys"]
	all, allowed := keysUnder(whole, journey, "", nil), keysUnder(resource, resource, "", nil)
	if !slices.Contains(allowed, ".steps.dry_run.verify.graphql.url") || len(allowed) < 200 {
		t.Fatalf("the walk found only %v", allowed)
	}
	for _, path := range all {
		key := path[strings.LastIndex(path, ".")+1:]
		isKept := keptFromResources[key] != "" || path == ".name" || strings.HasPrefix(path, ".check_in.")
		if !slices.Contains(allowed, path) && !isKept {
			t.Errorf("nobody has decided on %s; add it to resourceKeys, or to keptFromResources", path)
		}
	}
	if strings.Contains(string(ResourceSchema()), `"${`) {
		t.Error("the schema of a resource offers a variable or a file")
	}
}

// keysUnder lists the path of every key. within has the definitions that are being walked, since some refer to themselves.
func keysUnder(root, s *schema, path string, within []string) (paths []string) {
	if name, isRef := strings.CutPrefix(s.Ref, "#/definitions/"); isRef && !slices.Contains(within, name) {
		return keysUnder(root, root.Definitions[name], path, append(slices.Clip(within), name))
	}
	for _, form := range s.AnyOf {
		paths = append(paths, keysUnder(root, form, path, within)...)
	}
	for key, property := range s.Properties {
		paths = append(paths, path+"."+key)
		paths = append(paths, keysUnder(root, property, path+"."+key, within)...)
	}
	return paths
}

func TestAResourceTakesOnlyTimesAndAlertRulesFromDefaults(t *testing.T) {
	c := central(t, followsResources+`defaults:
  every: 2s
  timeout: 2m
  alert: {consecutive: 7}
  base_url: https://central.example.com
  proxy: http://central.example.com:3128
  headers: {X-Team: "${TEAM}"}
  vars: {a: "${A}"}
  auth: {bearer: "${TOKEN}"}
`)
	j := compiled(t, c, "shop/buy", `{steps: [{url: http://web/, headers: {X-Word: "${secret:login/word}"}}]}`).Journeys[0]
	sent := j.Preview()[0].Transcript
	for _, unwanted := range []string{"central", "X-Team", "Authorization", "open-sesame"} {
		if strings.Contains(sent, unwanted) || !strings.Contains(sent, "web.shop.svc.cluster.local") {
			t.Errorf("%q is in, or the Service is not in:\n%s", unwanted, sent)
		}
	}
	if j.Schedule.Interval() != 10*time.Second || j.Timeout != 30*time.Second || j.Rule.Consecutive != 7 {
		t.Errorf("every %s, timeout %s, rule %+v", j.Schedule.Interval(), j.Timeout, j.Rule)
	}
}

func TestSecretNamesAreThoseThatTheSpecRefersTo(t *testing.T) {
	r := resourceOf(t, "shop/buy", `{vars: {a: "${secret:b/x} ${secret:a/y} $${secret:text/z}", b: ["${secret:a/z}"]}}`)
	if got := r.SecretNames(); !slices.Equal(got, []string{"a", "b"}) {
		t.Errorf("got %v", got)
	}
}
