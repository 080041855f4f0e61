package config

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"gopkg.in/yaml.v3"
)

// eachMapping visits every mapping of the schema with a config that has body at its place.
func eachMapping(root, s *schema, wrap func(body string) string, visit func(s *schema, wrap func(string) string)) {
	if name, ok := strings.CutPrefix(s.Ref, "#/definitions/"); ok {
		s = root.Definitions[name]
	}
	for _, option := range s.AnyOf { // a list's item is among them
		eachMapping(root, option, wrap, visit)
	}
	if s.Properties != nil {
		visit(s, wrap)
	}
	for key, member := range s.Properties {
		eachMapping(root, member, func(body string) string { return wrap("{" + key + ": " + body + "}") }, visit)
	}
}

// The loader lists a mapping's keys when it meets an unknown one, and that list is what the schema must have.
func TestSchemaHasExactlyTheLoadersKeys(t *testing.T) {
	var root schema
	if err := json.Unmarshal(Schema(), &root); err != nil {
		t.Fatal(err)
	}
	listed := regexp.MustCompile(`unknown key "qqqqqqqq" in [^;]*; it can have (.*)`)
	mappings := 0
	eachMapping(&root, &root, func(body string) string { return body }, func(s *schema, wrap func(string) string) {
		mappings++
		bodies := []string{"{qqqqqqqq: 1}"}
		if s.Properties["use"] != nil {
			bodies = append(bodies, "{use: a, qqqqqqqq: 1}")
		}
		if s.Properties["metric"] != nil {
			bodies = append(bodies, "{metric: a, qqqqqqqq: 1}")
		}
		var known []string
		for _, body := range bodies {
			text := wrap(body)
			if strings.HasPrefix(text, "{shared_steps: {steps") {
				text = strings.Replace(text, "{shared_steps: {", "{journeys: {name: a, steps: {use: a}}, shared_steps: {name: a, ", 1)
			}
			_, err := parse(text)
			m := listed.FindStringSubmatch(err.Error())
			if m == nil {
				t.Fatalf("the loader does not take %s as a mapping of its own: %v", text, err)
			}
			known = append(known, strings.Split(m[1], ", ")...)
		}
		slices.Sort(known)
		if described := slices.Sorted(maps.Keys(s.Properties)); !slices.Equal(slices.Compact(known), described) {
			t.Errorf("at %s\nthe loader has %v\nthe schema has %v", wrap("…"), known, described)
		}
	})
	if mappings < 50 {
		t.Errorf("only %d mappings were compared", mappings)
	}
}

func validateAgainstSchema(t *testing.T) func(text string) error {
	t.Helper()
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(Schema()))
	compiler := jsonschema.NewCompiler()
	if err == nil {
		err = compiler.AddResource("probe:///schema", document)
	}
	if err != nil {
		t.Fatal(err)
	}
	compiled := compiler.MustCompile("probe:///schema")
	return func(text string) error {
		var config any
		if err := yaml.Unmarshal([]byte(text), &config); err != nil {
			return err
		}
		encoded, err := json.Marshal(config)
		if err != nil {
			return err
		}
		config, err = jsonschema.UnmarshalJSON(bytes.NewReader(encoded))
		if err != nil {
			return err
		}
		return compiled.Validate(config)
	}
}

var yamlBlock = regexp.MustCompile("(?s)```yaml\n(.*?\n) *```")

// documentedConfigs returns the example, and each block of the docs that is a config or part of one.
func documentedConfigs(t testing.TB) []string {
	t.Helper()
	pages, _ := filepath.Glob("../../docs/*.md")
	sections := describe().Properties
	var configs []string
	for _, name := range append(pages, "../../README.md", "../../config.example.yaml") {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		if strings.HasSuffix(name, ".yaml") {
			configs = append(configs, string(text))
		}
		for _, m := range yamlBlock.FindAllStringSubmatch(string(text), -1) {
			if first, _, _ := strings.Cut(m[1], ":"); sections[first] != nil {
				configs = append(configs, m[1])
			}
		}
	}
	return configs
}

func TestSchemaAcceptsTheDocsAndCatchesSlips(t *testing.T) {
	validate := validateAgainstSchema(t)
	configs := documentedConfigs(t)
	if len(configs) < 10 {
		t.Fatalf("found only %d configs", len(configs))
	}
	for _, text := range append(configs,
		"x-a: &a {every: 5s}\nservices:\njourneys: {<<: *a, name: 1, steps: {url: u, expect: b, status: '200', headers: '${with.h}'}}") {
		if err := validate(text); err != nil {
			t.Errorf("%s\n%v", text, err)
		}
	}
	for _, text := range []string{"journey: []", "journeys: [{name: a}]", "journeys: [{name: a, steps: [{urll: u}]}]",
		"journeys: [{name: a, steps: [{dry_run: yes}]}]"} {
		if validate(text) == nil {
			t.Errorf("the schema accepts %s", text)
		}
	}
}

func TestConfigsInTheDocsThatStandAloneAreValid(t *testing.T) {
	needsMore := regexp.MustCompile(`\$\{([A-Z]|file:)|descriptors:`)
	tried := 0
	for _, text := range documentedConfigs(t) {
		if strings.Contains(text, "journeys:") && !needsMore.MatchString(text) {
			mustParse(t, text)
			tried++
		}
	}
	if tried < 2 {
		t.Errorf("only %d configs were tried", tried)
	}
}
