package outline

import (
	"cmp"
	"slices"
	"strings"

	"github.com/probe/probe/internal/lazyregexp"
)

// The types of a field. A field whose type varies among the items of a list has them all, as in "null or number".
const (
	Object    = "object"
	List      = "list"
	EmptyList = "empty list"
	Null      = "null"
	// PartlyRead is an object or a list with fields that are left out. Their absence says nothing.
	PartlyRead = "partly read"

	text    = "string"
	number  = "number"
	boolean = "boolean"
)

// Root is the path of the body itself. It is listed only if it is not a plain object.
const Root = "."

const (
	mostFields  = 150
	longestName = 60
)

// A name that is an id, a date or an address is data, and no part of the answer's shape.
var nameIsData = lazyregexp.New(`^\d|\d{4}|[@/ ]|^[0-9a-fA-F-]{16,}$`)

// fields goes level by level, so that it is the deepest fields that are left out of a large answer.
func (r reader) fields(root *node) map[string]string {
	type place struct {
		*node
		path, parent string
	}
	types := map[string][]string{}
	note := func(path, kind string) {
		path = cmp.Or(path, Root)
		if !slices.Contains(types[path], kind) {
			types[path] = append(types[path], kind)
		}
	}
	names := map[string]string{}
	for queue := []place{{node: root}}; len(queue) > 0; queue = queue[1:] {
		at := queue[0]
		if types[at.path] == nil && len(types) >= mostFields {
			note(at.parent, PartlyRead)
			continue
		}
		if at.kind == List && len(at.children) == 0 && !at.partial {
			note(at.path, EmptyList)
		} else {
			note(at.path, at.kind)
		}
		if at.partial {
			note(at.path, PartlyRead)
		}
		for _, child := range at.children {
			path := at.path + "[]"
			if at.kind == Object {
				if names[child.name] == "" {
					names[child.name] = r.fieldName(child.name)
				}
				path = strings.TrimPrefix(at.path+"."+names[child.name], ".")
			}
			queue = append(queue, place{child, path, at.path})
		}
	}

	fields := make(map[string]string, len(types))
	for path, kinds := range types {
		fields[path] = typeName(kinds)
	}
	if fields[Root] == Object && len(fields) > 1 {
		delete(fields, Root)
	}
	return fields
}

func (r reader) fieldName(name string) string {
	if name == "" || len(name) > longestName || nameIsData.MatchString(name) || r.hide(name) != name {
		return "*"
	}
	return name
}

func typeName(kinds []string) string {
	if slices.Contains(kinds, PartlyRead) {
		return PartlyRead
	}
	if slices.Contains(kinds, List) {
		kinds = slices.DeleteFunc(kinds, func(kind string) bool { return kind == EmptyList })
	}
	slices.Sort(kinds)
	return strings.Join(kinds, " or ")
}
