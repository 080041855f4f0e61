package main

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/probe/probe/internal/testkit/probetest"
)

// The schema stands for the loader here: TestSchemaHasExactlyTheLoadersKeys holds the two together.
func TestReleasedConfigKeysStillExist(t *testing.T) {
	t.Parallel()
	list := readReleasedList(t, "config-keys")
	var root schemaNode
	probetest.Must(t, json.Unmarshal([]byte(probetest.New(t, "").Expect("schema", 0)), &root))
	list.check(t, root.keyPaths("", root.Definitions, nil))
}

// schemaNode is the part of a JSON Schema that leads to keys.
type schemaNode struct {
	Ref         string                `json:"$ref"`
	Properties  map[string]schemaNode `json:"properties"`
	Items       *schemaNode           `json:"items"`
	AnyOf       []schemaNode          `json:"anyOf"`
	Definitions map[string]schemaNode `json:"definitions"`
}

// keyPaths lists the keys below a node, such as journeys.steps.url. entered ends a definition that contains itself.
func (n schemaNode) keyPaths(prefix string, definitions map[string]schemaNode, entered []string) []string {
	var paths []string
	if name, ok := strings.CutPrefix(n.Ref, "#/definitions/"); ok && !slices.Contains(entered, name) {
		paths = definitions[name].keyPaths(prefix, definitions, append(slices.Clip(entered), name))
	}
	if n.Items != nil {
		paths = append(paths, n.Items.keyPaths(prefix, definitions, entered)...)
	}
	for _, option := range n.AnyOf {
		paths = append(paths, option.keyPaths(prefix, definitions, entered)...)
	}
	for key, member := range n.Properties {
		paths = append(paths, prefix+key)
		paths = append(paths, member.keyPaths(prefix+key+".", definitions, entered)...)
	}
	return paths
}
