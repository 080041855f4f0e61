package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/probe/probe/internal/secret"
)

// decoder is the state of one Load.
type decoder struct {
	lookUpEnv          func(string) (string, bool)
	problems, warnings Problems
	// spoiled marks values that could not be read, so that what follows from that is not reported as well.
	spoiled map[*yaml.Node]bool
	// lacksSecret is set once a variable or a secret file has been missing.
	lacksSecret bool
	// skipsPeople leaves named tokens and the provider unread, for commands that must work without their secrets.
	skipsPeople bool
	// secrets is nil unless a journey awaits check-ins.
	secrets *secret.Set
	// expanded counts the values read through matrices and shared steps.
	expanded int
	// replaced counts the ${…} of the value that is being read.
	replaced int
	// compared counts the pairs of names that were compared in search of a misspelling.
	compared int
	// tenant is nil except while a resource is being read.
	tenant *tenant
	// describer is nil except while the schema is being made.
	describer *describer
}

// mayCompare limits the search for misspellings, which compares each wrong name with all the user's other names.
func (d *decoder) mayCompare(names int) bool {
	const most = 200_000
	d.compared += names
	return d.compared <= most
}

// value is a place in the YAML, with aliases followed. Its node is nil if the key is absent or empty.
type value struct {
	*decoder
	file  *file
	node  *yaml.Node
	key   string
	bound *bindings // nil outside matrices and shared steps
}

func (v value) child(key string, node *yaml.Node) value {
	if node != nil && node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	v.node = node
	v.key = key
	if node != nil && v.bound != nil {
		return v.dereference()
	}
	return v
}

func (v value) present() bool { return v.node != nil }
func (v value) isNull() bool  { return v.node.Kind == yaml.ScalarNode && v.node.ShortTag() == "!!null" }

func (v value) position() Position { return Position{v.file.name, v.node.Line, v.node.Column} }

func (v value) problemf(format string, args ...any) {
	if !v.spoiled[v.node] {
		v.problems = append(v.problems, Problem{v.position(), fmt.Sprintf(format, args...)})
	}
}

// spoilf reports a value that cannot be used at all, and silences any later problem with it.
func (v value) spoilf(format string, args ...any) {
	v.problemf(format, args...)
	v.spoiled[v.node] = true
}

func (v value) warnf(format string, args ...any) {
	v.warnings = append(v.warnings, Problem{v.position(), fmt.Sprintf(format, args...)})
}

// list takes a single value as a list of one.
func (v value) list() []value {
	if !v.present() {
		return nil
	}
	if v.node.Kind != yaml.SequenceNode {
		return []value{v}
	}
	items := make([]value, 0, len(v.node.Content))
	for _, node := range v.node.Content {
		item := v.child(v.key, node)
		if item.isNull() {
			item.spoilf("this item of %s is empty; fill it in or remove it", v.key)
		} else {
			items = append(items, item)
		}
	}
	return items
}

// entry is a key and its value, which may be null.
type entry struct {
	name value
	value
}

// entries lists a mapping with its merges applied.
func (v value) entries() []entry {
	if !v.present() || v.isUnquotedTemplate() {
		return nil
	}
	if v.node.Kind != yaml.MappingNode {
		v.spoilf("%s must be a mapping of keys to values, such as {key: value}, not %s", v.key, v.kind())
		return nil
	}
	own := make([]entry, 0, len(v.node.Content)/2)
	var merged []entry
	lines := map[string]int{} // of the keys so far
	for pair := range slices.Chunk(v.node.Content, 2) {
		name := v.child(v.key, pair[0])
		e := entry{name, v.child(name.node.Value, pair[1])}
		first, isSet := lines[e.key]
		switch {
		case name.node.Kind != yaml.ScalarNode:
			name.spoilf("a key must be plain text")
		case name.node.ShortTag() == "!!merge":
			for _, source := range e.list() {
				merged = append(merged, source.entries()...)
			}
		case isSet:
			name.problemf("%q is set twice; the first is on line %d", e.key, first)
		default:
			own = append(own, e)
			lines[e.key] = name.node.Line
		}
	}
	for _, e := range merged {
		if _, isSet := lines[e.key]; !isSet {
			own = append(own, e)
			lines[e.key] = e.name.node.Line
		}
	}
	return own
}

// isUnquotedTemplate reports {{ x }}, which YAML reads as a mapping whose key is a mapping.
func (v value) isUnquotedTemplate() bool {
	n := v.node
	if n.Kind != yaml.MappingNode || n.Style&yaml.FlowStyle == 0 || len(n.Content) == 0 || n.Content[0].Kind != yaml.MappingNode {
		return false
	}
	v.spoilf(`a value that starts with {{ must be in quotes: "{{ … }}"`)
	return true
}

// isText is false for a list, a mapping and an absent value.
func (v value) isText() bool { return v.present() && v.node.Kind == yaml.ScalarNode }

func (v value) isMapping() bool { return v.present() && v.node.Kind == yaml.MappingNode }

// kind names the value's form in an error.
func (v value) kind() string {
	switch v.node.Kind {
	case yaml.SequenceNode:
		return "a list"
	case yaml.MappingNode:
		return "a mapping"
	default:
		return "text"
	}
}

// at follows keys and indexes as far as they exist.
func (v value) at(path ...string) value {
	for _, key := range path {
		next, found := v.descend(key)
		if !found {
			break
		}
		v = next
	}
	return v
}

// find follows keys and indexes to a value that is not empty.
func (v value) find(path ...string) (value, bool) {
	for _, key := range path {
		next, found := v.descend(key)
		if !found || next.isNull() {
			return v, false
		}
		v = next
	}
	return v, true
}

// descend follows one key or index. Index 0 of a single value is that value.
func (v value) descend(key string) (value, bool) {
	index, err := strconv.Atoi(key)
	if err == nil && index >= 0 && (v.node.Kind == yaml.SequenceNode || index == 0) {
		if items := v.list(); index < len(items) {
			return items[index], true
		}
	}
	if v.node.Kind == yaml.MappingNode {
		for _, e := range v.entries() {
			if strings.EqualFold(e.key, key) {
				return e.value, true
			}
		}
	}
	return v, false
}

// member looks into a mapping without declaring the key.
func (v value) member(key string) value {
	if v.isMapping() && v.mayHave(key) {
		for _, e := range v.entries() {
			if e.key == key && !e.isNull() {
				return e.value
			}
		}
	}
	return value{decoder: v.decoder, key: key}
}

// mayHave is a quick look at the written keys, which saves listing the entries of most mappings.
func (v value) mayHave(key string) bool {
	for i := 0; i < len(v.node.Content); i += 2 {
		if written := v.node.Content[i].Value; written == key || written == "<<" {
			return true
		}
	}
	return false
}
