package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/probe/probe/internal/humanize"
)

// decoder is the state of one Load.
type decoder struct {
	lookUpEnv          func(string) (string, bool)
	problems, warnings Problems
	// spoiled marks values that could not be read, so that what follows from that is not reported as well.
	spoiled map[*yaml.Node]bool
	// expanded counts the values read through matrices and shared steps.
	expanded int
	// replaced counts the ${…} of the value that is being read.
	replaced int
	// compared counts the pairs of names that were compared in search of a slip.
	compared int
}

// mayCompare rations the search for slips among the user's names, where each wrong name is set against all the others.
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
	if v.node, v.key = node, key; node != nil && v.bound != nil {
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

// spoilf reports a value that cannot be used at all.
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
		if item := v.child(v.key, node); item.isNull() {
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
		v.spoilf("%s must be a mapping of keys to values, such as {key: value}, not %s", v.key, v.describe())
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

func (v value) describe() string {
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
		next, found := v.step(key)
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
		next, found := v.step(key)
		if !found || next.isNull() {
			return v, false
		}
		v = next
	}
	return v, true
}

func (v value) step(key string) (value, bool) {
	if index, err := strconv.Atoi(key); err == nil && index >= 0 && (v.node.Kind == yaml.SequenceNode || index == 0) {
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

// object is a mapping whose keys are probe's. Asking for a key is what makes it known.
type object struct {
	value
	what    string
	members []entry
	known   []string
}

// object calls read with the mapping, if there is one, and then reports the keys that read did not ask for.
func (v value) object(what string, read func(*object)) {
	if !v.present() {
		return
	}
	o := &object{value: v, what: what, members: v.entries()}
	if v.spoiled[v.node] {
		return
	}
	read(o)
	o.reportUnknown()
}

func (o *object) get(key string) value {
	o.known = append(o.known, key)
	for _, e := range o.members {
		if e.key == key && (!e.isNull() || e.startsWith('!')) {
			return e.value
		}
	}
	return o.child(key, nil)
}

// need reports a key that is missing, unless a misspelling of it will be reported anyway.
func (o *object) need(key, example string) value {
	v := o.get(key)
	if v.present() || o.hasSlipFor(key) {
		return v
	}
	for _, e := range o.members {
		if e.key == key {
			e.name.problemf("%s is empty; give it a value, such as %s: %s (a value that starts with # needs quotes)", key, key, example)
			return v
		}
	}
	o.problemf("%s has no %s; add one, such as %s: %s", o.what, key, key, example)
	return v
}

func (o *object) hasSlipFor(key string) bool {
	return slices.ContainsFunc(o.members, func(e entry) bool { return e.key != key && suggest(e.key, []string{key}) != "" })
}

func (o *object) hasUnknown() bool {
	return slices.ContainsFunc(o.members, func(e entry) bool { return !slices.Contains(o.known, e.key) && !strings.HasPrefix(e.key, "x-") })
}

// otherNames maps what other tools call things to probe's keys.
var otherNames = map[string][]string{
	"interval": {"every"}, "period": {"every"}, "frequency": {"every"}, "schedule": {"cron"}, "tz": {"timezone"},
	"conditions": {"expect"}, "assert": {"expect"}, "assertions": {"expect"}, "extract": {"capture"}, "path": {"url"},
	"endpoints": {"journeys"}, "checks": {"journeys"}, "probes": {"journeys"}, "monitors": {"journeys"},
	"alerting": {"notifiers", "alert"}, "receivers": {"notifiers"}, "status_code": {"status"}, "params": {"query"},
	"data": {"form"}, "webhook": {"webhook_url"}, "url": {"webhook_url", "urls", "base_url"}, "k8s": {"kubernetes"},
	"username": {"user"}, "token": {"bearer"}, "scope": {"scopes"}, "ws": {"websocket"}, "host": {"address"}, "target": {"address", "url"},
	"metadata": {"headers"}, "variables": {"vars"}, "schema": {"json_schema"}, "insecure_skip_verify": {"insecure"}, "uses": {"use"},
	"ca_file": {"ca"}, "cert_file": {"cert"}, "key_file": {"key"}, "proxy_url": {"proxy"},
}

func suggest(key string, known []string) string {
	for _, name := range otherNames[key] {
		if slices.Contains(known, name) {
			return name
		}
	}
	return humanize.Closest(key, known)
}

func (o *object) reportUnknown() {
	for _, e := range o.members {
		if slices.Contains(o.known, e.key) || strings.HasPrefix(e.key, "x-") {
			continue
		}
		hint := "; it can have " + strings.Join(slices.Compact(slices.Sorted(slices.Values(o.known))), ", ")
		if name := suggest(e.key, o.known); name != "" {
			hint = fmt.Sprintf("; did you mean %q?", name)
		} else if name, _, joined := strings.Cut(e.key, ":"); joined {
			e.name.problemf("put a space after the colon that follows %q", name)
			continue
		}
		e.name.problemf("unknown key %q in %s%s", humanize.Cut(e.key, 60), o.what, hint)
	}
}

// oneOf reports an object that has none, or more than one, of the given values. It returns whether exactly one is set.
func (o *object) oneOf(options ...value) bool {
	var keys []string
	var given []value
	for _, v := range options {
		if keys = append(keys, v.key); v.present() {
			given = append(given, v)
		}
	}
	switch {
	case len(given) > 1:
		given[1].problemf("%s has both %s and %s; keep one", o.what, given[0].key, given[1].key)
	case len(given) == 0 && !slices.ContainsFunc(keys, o.hasSlipFor):
		o.problemf("%s needs one of: %s", o.what, strings.Join(keys, ", "))
	}
	return len(given) == 1
}
