package crd

import (
	"bytes"
	"maps"
	"os"
	"reflect"
	"slices"
	"testing"

	"gopkg.in/yaml.v3"

	"github.com/probe/probe/internal/config/source/kubernetes/journeystatus"
)

func TestTheCommittedDefinitionsAreCurrent(t *testing.T) {
	for _, path := range []string{"deploy/crds/journeys.yaml", "deploy/helm/probe/files/journeys.yaml"} {
		if text, err := os.ReadFile("../../../../../" + path); err != nil || !bytes.Equal(text, YAML()) {
			t.Errorf("%s is out of date (%v); run: make crd", path, err)
		}
	}
}

func TestTheStatusHasEachFieldThatProbeWrites(t *testing.T) {
	type node struct {
		Properties map[string]*node
		Items      *node
	}
	var definition struct {
		Spec struct {
			Versions []struct {
				Schema struct {
					Root node `yaml:"openAPIV3Schema"`
				}
			}
		}
	}
	if err := yaml.Unmarshal(YAML(), &definition); err != nil {
		t.Fatal(err)
	}
	status := definition.Spec.Versions[0].Schema.Root.Properties["status"]
	for written, allowed := range map[reflect.Type]*node{
		reflect.TypeFor[journeystatus.Status]():    status,
		reflect.TypeFor[journeystatus.Condition](): status.Properties["conditions"].Items,
	} {
		var fields []string
		for field := range written.Fields() {
			fields = append(fields, field.Tag.Get("json"))
		}
		slices.Sort(fields)
		if keys := slices.Sorted(maps.Keys(allowed.Properties)); !slices.Equal(fields, keys) {
			t.Errorf("%s has %q, and the definition %q", written, fields, keys)
		}
	}
}
