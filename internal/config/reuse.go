package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/lazyregexp"
)

// bytesInAValue makes long text count as several values towards mostNodes.
const bytesInAValue = 64

// bindings are what ${matrix.…} and ${with.…} stand for at one place.
type bindings struct {
	matrix map[string]value
	with   map[string]value
	used   map[string]bool // of with
	usedAt value           // the step that has with
}

const referencePattern = `(matrix|with)\.([\w.-]+)(:-[^}]*)?`

var wholeReference = lazyregexp.New(`^\$\{` + referencePattern + `\}$`)

// lookUp follows a dotted name into a mapping. Its result is absent if there is no such value.
func (b *bindings) lookUp(kind, name string) value {
	if b == nil {
		return value{}
	}
	keys := strings.Split(name, ".")
	found := b.matrix[keys[0]]
	if kind == "with" {
		found = b.with[keys[0]]
		if found.present() {
			b.used[keys[0]] = true
		}
	}
	if !found.present() {
		return value{}
	}
	for _, key := range keys[1:] {
		next, exists := found.descend(key)
		if !exists {
			return value{}
		}
		found = next
	}
	return found
}

// dereference replaces a value that is only a reference with what it refers to, which may be a list or a mapping.
func (v value) dereference() value {
	v.expanded += 1 + len(v.node.Value)/bytesInAValue
	if strings.HasPrefix(v.node.Value, "${") && !v.isOvergrown(0) {
		if m := wholeReference.FindStringSubmatch(v.node.Value); m != nil {
			if found := v.bound.lookUp(m[1], m[2]); found.present() {
				found.key = v.key
				return found
			}
		}
	}
	return v
}

// refer returns the text of a reference within a longer value. That text is never evaluated, unless it was itself
// written with a {{ template }}.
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

// counted adds text to the count of expanded values, and returns it.
func (v value) counted(text string) string {
	v.expanded += 1 + len(text)/bytesInAValue
	return text
}

func (v value) refuseExpansion() {
	v.spoilf("with its matrices and shared steps expanded, the config has more than %d values", mostNodes)
	v.expanded = mostNodes + 1
}
