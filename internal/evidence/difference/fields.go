package difference

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/probe/probe/internal/formats/outline"
)

func field(path string) string {
	if path == outline.Root {
		return "the body"
	}
	return "field " + path
}

func withArticle(kind string) string {
	switch {
	case kind == "", strings.HasPrefix(kind, outline.Null):
		return kind
	case kind == outline.Object, kind == outline.EmptyList:
		return "an " + kind
	}
	return "a " + kind
}

func parent(path string) string {
	if list, isItem := strings.CutSuffix(path, "[]"); isItem {
		return cmp.Or(list, outline.Root)
	}
	if at := strings.LastIndexByte(path, '.'); at > 0 {
		return path[:at]
	}
	return outline.Root
}

// LastName is the name of the field that a path ends in, or of the list whose items it ends in.
func LastName(path string) string {
	return strings.TrimRight(path[strings.LastIndexByte(path, '.')+1:], "[]")
}

func typeOf(fields map[string]string, path string) string {
	if path == outline.Root {
		return cmp.Or(fields[path], outline.Object)
	}
	return fields[path]
}

// fieldChanges names only the topmost field of a part that changed. There are none unless both answers are JSON.
func fieldChanges(before, after map[string]string) []Change {
	if len(before) == 0 || len(after) == 0 {
		return nil
	}
	gone := onlyIn(before, after)
	came := onlyIn(after, before)
	var renamed, lost, retyped, added []Change
	for _, path := range gone {
		if to := newPath(path, gone, came, before, after); to != "" {
			renamed = append(renamed, Change{Kind: FieldRenamed, Name: path, Before: path, After: to})
		} else {
			lost = append(lost, Change{Kind: FieldGone, Name: path, Before: before[path]})
		}
	}
	paths := slices.Sorted(maps.Keys(before))
	if before[outline.Root] == "" {
		paths = slices.Insert(paths, 0, outline.Root)
	}
	for _, path := range paths {
		was, is := typeOf(before, path), typeOf(after, path)
		switch {
		case is == "", is == was, is == outline.PartlyRead, was == outline.PartlyRead && is != outline.Null && is != outline.EmptyList:
		case is == outline.EmptyList && (was == outline.List || was == outline.PartlyRead):
			retyped = append(retyped, Change{Kind: ListEmpty, Name: path, Before: outline.List, After: is})
		default:
			was = strings.Replace(was, outline.PartlyRead, "value", 1)
			retyped = append(retyped, Change{Kind: FieldType, Name: path, Before: was, After: is})
		}
	}
	for _, path := range came {
		if !slices.ContainsFunc(renamed, func(c Change) bool { return c.After == path }) {
			added = append(added, Change{Kind: FieldNew, Name: path, After: after[path]})
		}
	}
	return slices.Concat(renamed, lost, retyped, added)
}

// onlyIn lists the fields of one answer that the other lacks, though it has their object and all of that was read.
func onlyIn(these, others map[string]string) []string {
	var paths []string
	for _, path := range slices.Sorted(maps.Keys(these)) {
		isData := LastName(path) == "*" || strings.HasSuffix(path, "[]")
		if others[path] == "" && path != outline.Root && !isData && strings.Contains(typeOf(others, parent(path)), outline.Object) {
			paths = append(paths, path)
		}
	}
	return paths
}

// newPath finds where a field has gone: to a like name beside it, to its own name in a new place, or to the one new field
// of its type in an object that lost no other.
func newPath(path string, gone, came []string, before, after map[string]string) string {
	beside := func(paths []string) []string {
		return slices.DeleteFunc(slices.Clone(paths), func(other string) bool { return parent(other) != parent(path) })
	}
	name := plain(LastName(path))
	newBeside := beside(came)
	for _, other := range newBeside {
		otherName := plain(LastName(other))
		isLike := min(len(name), len(otherName)) >= 4 && (strings.Contains(otherName, name) || strings.Contains(name, otherName))
		if otherName == name || isLike && after[other] == before[path] {
			return other
		}
	}
	for _, other := range slices.Sorted(maps.Keys(after)) {
		isInNewPart := slices.ContainsFunc(came, func(part string) bool { return other == part || strings.HasPrefix(other, part+".") })
		if isInNewPart && LastName(other) == LastName(path) && after[other] == before[path] {
			return other
		}
	}
	if len(newBeside) == 1 && len(beside(gone)) == 1 && after[newBeside[0]] == before[path] && !IsAboutErrors(newBeside[0]) {
		return newBeside[0]
	}
	return ""
}

var separators = strings.NewReplacer("_", "", "-", "")

// plain makes total_price and totalPrice the same.
func plain(name string) string {
	return strings.ToLower(separators.Replace(name))
}

// IsAboutErrors reports whether a field is one that errors come in.
func IsAboutErrors(path string) bool {
	name := plain(LastName(path))
	others := []string{"err", "message", "msg", "detail", "exception", "fault", "warning", "warnings", "reason"}
	return strings.Contains(name, "error") || slices.Contains(others, name)
}
