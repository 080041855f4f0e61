package config

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/probe/probe/internal/humanize"
)

const (
	mostCombinations = 100_000
	mostSteps        = 1000
	deepestUse       = 10
	bytesInAValue    = 64 // for long text to count towards mostNodes
)

// bindings are what ${matrix.…} and ${with.…} stand for at one place.
type bindings struct {
	matrix map[string]value
	with   map[string]value
	used   map[string]bool // of with
	usedAt value           // the step that has with
}

const referencePattern = `(matrix|with)\.([\w.-]+)(:-[^}]*)?`

var wholeReference = regexp.MustCompile(`^\$\{` + referencePattern + `\}$`)

// lookUp follows a dotted name into a mapping. Its result is absent if there is no such value.
func (b *bindings) lookUp(kind, name string) value {
	if b == nil {
		return value{}
	}
	keys := strings.Split(name, ".")
	found := b.matrix[keys[0]]
	if kind == "with" {
		if found = b.with[keys[0]]; found.present() {
			b.used[keys[0]] = true
		}
	}
	for _, key := range keys[1:] {
		var ok bool
		if !found.present() {
			break
		} else if found, ok = found.step(key); !ok {
			return value{}
		}
	}
	return found
}

// dereference lets a value that is one reference be all that it stands for: a number, a list or a mapping too.
func (v value) dereference() value {
	v.expanded += 1 + len(v.node.Value)/bytesInAValue
	if strings.HasPrefix(v.node.Value, "${") {
		if m := wholeReference.FindStringSubmatch(v.node.Value); m != nil {
			if found := v.bound.lookUp(m[1], m[2]); found.present() {
				found.key = v.key
				return found
			}
		}
	}
	return v
}

// refer is the text for a reference within a longer value. What it stands for is data, as a variable's value is,
// unless it was written with a template of its own.
func (v value) refer(kind, name, fallback string, insert func(name, text string) string) (string, bool) {
	found := v.bound.lookUp(kind, name)
	switch {
	case found.present() && strings.Contains(found.node.Value, "{{"):
		return v.counted(found.expand(asTyped, insert)), !v.spoiled[found.node]
	case found.present():
		found.key = kind + "." + name
		return v.counted(found.expand(func(typed string) string { return insert("", typed) }, insert)), !v.spoiled[found.node]
	case fallback != "":
		return insert("", fallback[len(":-"):]), true
	case kind == "with" && v.bound != nil && v.bound.usedAt.present():
		v.bound.usedAt.problemf("these steps need %s, at %s; add with: {%[1]s: …}", name, v.position())
	case kind == "with":
		v.problemf("${with.%s} has a meaning only in shared_steps", name)
	case v.bound == nil || v.bound.matrix == nil:
		v.problemf("${matrix.%s} has a meaning only in a journey that has a matrix", name)
	default:
		known := slices.Sorted(maps.Keys(v.bound.matrix))
		v.problemf("the matrix has no %s%s", name, humanize.DidYouMean(name, known, "; it has "+humanize.List(known, 8)))
	}
	return "", false
}

func (v value) counted(text string) string {
	v.expanded += 1 + len(text)/bytesInAValue
	return text
}

func (v value) refuseExpansion() {
	v.spoilf("with its matrices and shared steps expanded, the config has more than %d values", mostNodes)
	v.expanded = mostNodes + 1
}

// dimension is one key of a matrix.
type dimension struct {
	name   string
	values []value
}

func readMatrix(v value) (dimensions []dimension, combinations int) {
	combinations = 1
	for _, e := range v.entries() {
		d := dimension{e.key, e.list()}
		if e.isNull() || len(d.values) == 0 {
			e.name.problemf("%s has no values, so there would be no journey; list some, such as [eu, us]", e.key)
			return nil, 0
		}
		if dimensions, combinations = append(dimensions, d), combinations*len(d.values); combinations > mostCombinations {
			v.problemf("this matrix has more than %d combinations; split it, or use pick() for what need not be a journey each", mostCombinations)
			return nil, 0
		}
	}
	return dimensions, combinations
}

// expandMatrix calls read for each combination, with the words that tell it from the others, or once without a matrix.
func expandMatrix(journey value, read func(journey value, combination string)) {
	matrix := journey.member("matrix")
	if !matrix.present() {
		read(journey, "")
		return
	}
	dimensions, combinations := readMatrix(matrix)
	for n := range combinations {
		journey.bound = &bindings{matrix: map[string]value{}}
		labels, rest := make([]string, len(dimensions)), n
		for i, d := range slices.Backward(dimensions) {
			index := rest % len(d.values)
			journey.bound.matrix[d.name], labels[i], rest = d.values[index], d.values[index].label(index), rest/len(d.values)
		}
		problems, expanded := len(journey.problems), journey.expanded
		read(journey, strings.Join(labels, ", "))
		// The others would mostly say the same.
		if len(journey.problems) > problems {
			for i := problems; i < len(journey.problems); i++ {
				journey.problems[i].Message += " (matrix: " + strings.Join(labels, ", ") + ")"
			}
			return
		}
		if n == 0 && expanded+combinations*(journey.expanded-expanded) > mostNodes || journey.expanded > mostNodes {
			matrix.refuseExpansion()
			return
		}
	}
}

// label names a matrix value as it was typed, since a variable in it could be a secret. A mapping goes by its name.
func (v value) label(index int) string {
	if name := v.member("name"); name.present() {
		v = name
	}
	if v.describe() != "text" {
		return fmt.Sprint(index + 1)
	}
	return humanize.Line(v.node.Value, 60)
}

// member looks into a mapping without making the key known.
func (v value) member(key string) value {
	if v.present() && v.describe() == "a mapping" && v.mayHave(key) {
		for _, e := range v.entries() {
			if e.key == key && !e.isNull() {
				return e.value
			}
		}
	}
	return value{decoder: v.decoder, key: key}
}

// mayHave spares most mappings being listed twice.
func (v value) mayHave(key string) bool {
	for i := 0; i < len(v.node.Content); i += 2 {
		if written := v.node.Content[i].Value; written == key || written == "<<" {
			return true
		}
	}
	return false
}

// sharedSteps has each list's steps by its name.
type sharedSteps map[string]value

func (s *sections) readSharedSteps() sharedSteps {
	shared, taken := sharedSteps{}, names{}
	for _, v := range s.lists["shared_steps"] {
		v.object("a list of shared steps", func(o *object) {
			shared[taken.claim("list of shared steps", o.need("name", "login"))] = o.need("steps", "[{url: /login}]")
		})
	}
	return shared
}

// expand appends a list's steps to all, with each use replaced by the steps that it names. The bindings that it makes
// are added to made.
func (shared sharedSteps) expand(all []placedStep, list stepList, within []string, made *[]*bindings) []placedStep {
	for index, step := range list.list() {
		use := step.member("use")
		if len(all) >= mostSteps || len(*made) >= mostSteps {
			step.problemf("a journey can have at most %d steps", mostSteps)
			return all
		}
		if !use.present() {
			all = append(all, placedStep{step, list, index})
			continue
		}
		b := &bindings{with: map[string]value{}, used: map[string]bool{}, usedAt: step}
		if step.bound != nil {
			b.matrix = step.bound.matrix
		}
		step.object("a step with use", func(o *object) {
			o.get("use")
			for _, e := range o.get("with").entries() {
				b.with[e.key] = e.value
			}
		})
		name := use.name()
		steps, exists := shared[name]
		switch steps.bound = b; {
		case !exists:
			use.problemf("there are no shared steps named %q%s", name, shared.hintFor(use))
		case slices.Contains(within, name):
			use.problemf("these steps use themselves: %s → %s", strings.Join(within, " → "), name)
		case len(within) == deepestUse:
			use.problemf("shared steps can use others only %d levels deep", deepestUse)
		default:
			*made = append(*made, b)
			all = shared.expand(all, stepList{steps, "shared steps", name}, append(slices.Clip(within), name), made)
		}
	}
	return all
}

func (shared sharedSteps) hintFor(use value) string {
	const fallback = "; declare them under shared_steps"
	if !use.mayCompare(len(shared)) {
		return fallback
	}
	return humanize.DidYouMean(use.name(), slices.Sorted(maps.Keys(shared)), fallback)
}

// reportUnused catches a misspelt name, which a default would otherwise cover up.
func (b *bindings) reportUnused() {
	for name := range b.with {
		if !b.used[name] {
			b.usedAt.at("with", name).problemf("the shared steps have no ${with.%s}; remove it, or check its spelling", name)
		}
	}
}
