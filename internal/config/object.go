package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/probe/probe/internal/humanize"
)

// object is a mapping whose keys are probe's. A reader declares each key with [object.get] or [object.need], at the
// place where it reads the key. That one call makes the key known to the loader, and puts it in the schema.
type object struct {
	value
	// what names it in an error, as in "a journey".
	what    string
	members []entry
	known   []string
}

// object calls read with the mapping, if there is one, and then reports the keys that read did not declare.
func (v value) object(what string, read func(*object)) {
	if !v.present() {
		return
	}
	const usualKeys = 32 // enough for a journey or a step
	o := &object{value: v, what: what, members: v.entries(), known: make([]string, 0, usualKeys)}
	if v.spoiled[v.node] {
		return
	}
	read(o)
	o.reportUnknown()
}

// get declares a key, and returns its value. An editor shows the description, and offers the examples.
// The schema has only the keys that a reader declares when its mapping is empty; see [object.describeAlso] for others.
func (o *object) get(key string, shape shape, description string, examples ...string) value {
	if o.isRefused(key) {
		return o.child(key, nil)
	}
	o.known = append(o.known, key)
	if o.describer != nil {
		if o.tenant != nil {
			examples = resourceExamples(examples)
		}
		return o.child(key, o.describer.declare(o.node, key, shape, description, examples))
	}
	return o.lookUp(key)
}

// need declares a key that must be there, and reports it if it is not. The example is in YAML.
func (o *object) need(key string, shape shape, description, example string) value {
	var v value
	if shape == scalar {
		v = o.get(key, shape|required, description, strings.Trim(example, `"`))
	} else {
		v = o.get(key, shape|required, description)
	}
	o.reportIfMissing(v, example)
	return v
}

// describeAlso adds to the schema the keys of another reader of the same mapping. A load does not accept them.
func (o *object) describeAlso(read func(*object)) {
	if o.describer != nil {
		read(o)
	}
}

// describeEither has the schema accept another key in place of one that was declared with [object.need].
func (o *object) describeEither(needed, other string) {
	if o.describer != nil && o.tenant == nil {
		owner := o.describer.mappings[o.node]
		owner.Required = slices.DeleteFunc(owner.Required, func(key string) bool { return key == needed })
		owner.AnyOf = []*schema{{Required: []string{needed}}, {Required: []string{other}}}
	}
}

// lookUp returns the value of a key that is declared elsewhere. An empty value counts as absent.
func (o *object) lookUp(key string) value {
	for _, e := range o.members {
		if e.key == key && (!e.isNull() || e.startsWith('!')) {
			return e.value
		}
	}
	return o.child(key, nil)
}

// reportIfMissing says nothing if a misspelling of the key will be reported anyway.
func (o *object) reportIfMissing(v value, example string) {
	if v.present() || o.hasMisspelt(v.key) {
		return
	}
	for _, e := range o.members {
		if e.key == v.key {
			e.name.problemf("%s is empty; give it a value, such as %[1]s: %s (a value that starts with # needs quotes)", v.key, example)
			return
		}
	}
	o.problemf("%s has no %s; add one, such as %[2]s: %s", o.what, v.key, example)
}

// oneOf reports an object that has none, or more than one, of the given values. It returns whether exactly one is set.
func (o *object) oneOf(options ...value) bool {
	var keys []string
	var given []value
	for _, v := range options {
		keys = append(keys, v.key)
		if v.present() {
			given = append(given, v)
		}
	}
	switch {
	case len(given) > 1:
		given[1].problemf("%s has both %s and %s; keep one", o.what, given[0].key, given[1].key)
	case len(given) == 0 && !slices.ContainsFunc(keys, o.hasMisspelt):
		o.problemf("%s needs one of: %s", o.what, strings.Join(keys, ", "))
	}
	return len(given) == 1
}

// sayWhereKeysGo says where some keys belong, in place of the error that they are unknown.
func (o *object) sayWhereKeysGo(where string, keys ...string) {
	for _, e := range o.members {
		if slices.Contains(keys, e.key) {
			e.name.spoilf("%s goes %s", e.key, where)
		}
	}
}

func (o *object) hasMisspelt(key string) bool {
	return slices.ContainsFunc(o.members, func(e entry) bool { return e.key != key && suggest(e.key, []string{key}) != "" })
}

func (o *object) isUnknown(e entry) bool {
	return !slices.Contains(o.known, e.key) && !strings.HasPrefix(e.key, "x-")
}

func (o *object) hasUnknown() bool { return slices.ContainsFunc(o.members, o.isUnknown) }

func (o *object) reportUnknown() {
	for _, e := range o.members {
		if !o.isUnknown(e) {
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

// otherNames maps what other tools call things to probe's keys.
var otherNames = map[string][]string{
	"interval": {"every"}, "period": {"every"}, "frequency": {"every"}, "schedule": {"cron"}, "tz": {"timezone"},
	"conditions": {"expect"}, "assert": {"expect"}, "assertions": {"expect"}, "extract": {"capture"}, "path": {"url"},
	"endpoints": {"journeys"}, "checks": {"journeys"}, "probes": {"journeys"}, "monitors": {"journeys"},
	"alerting": {"notifiers", "alert"}, "receivers": {"notifiers"}, "status_code": {"status"}, "params": {"query"},
	"data": {"form"}, "webhook": {"webhook_url"}, "url": {"webhook_url", "urls", "base_url"}, "k8s": {"kubernetes"},
	"username": {"user"}, "token": {"bearer"}, "scope": {"scopes"}, "ws": {"websocket"}, "host": {"address"}, "target": {"address", "url"},
	"metadata": {"headers"}, "variables": {"vars"}, "schema": {"json_schema"}, "insecure_skip_verify": {"insecure"}, "uses": {"use"},
	"ca_file": {"ca"}, "cert_file": {"cert"}, "key_file": {"key"}, "proxy_url": {"proxy"}, "icmp": {"ping"},
	"undo": {"undone_by", "cleanup"}, "teardown": {"cleanup", "undone_by"}, "finally": {"cleanup", "undone_by"},
}

func suggest(key string, known []string) string {
	for _, name := range otherNames[key] {
		if slices.Contains(known, name) {
			return name
		}
	}
	return humanize.Closest(key, known)
}
