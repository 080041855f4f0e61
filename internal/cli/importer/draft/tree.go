package draft

import (
	"slices"

	"github.com/probe/probe/internal/config"
)

// Text is a string under a key.
func Text(key, value string) *config.Tree { return &config.Tree{Key: key, Value: value} }

// Bare is a number, a boolean or null under a key.
func Bare(key, value string) *config.Tree {
	return &config.Tree{Kind: config.TreeBare, Key: key, Value: value}
}

// Optional is Text, or nil for an empty value.
func Optional(key, value string) *config.Tree {
	if value == "" {
		return nil
	}
	return Text(key, value)
}

// Flag is true if set, and otherwise nil.
func Flag(key string, set bool) *config.Tree {
	if !set {
		return nil
	}
	return Bare(key, "true")
}

// Mapping leaves out children that are nil, and is nil without any.
func Mapping(key string, children ...*config.Tree) *config.Tree {
	children = slices.DeleteFunc(children, func(t *config.Tree) bool { return t == nil })
	if len(children) == 0 {
		return nil
	}
	return &config.Tree{Kind: config.TreeMapping, Key: key, Children: children}
}

// List is a list of strings, or nil without any.
func List(key string, values []string) *config.Tree {
	if len(values) == 0 {
		return nil
	}
	list := &config.Tree{Kind: config.TreeList, Key: key}
	for _, value := range values {
		list.Children = append(list.Children, Text("", value))
	}
	return list
}

func fields(key string, all []Field) *config.Tree {
	var children []*config.Tree
	for _, f := range all {
		children = append(children, Text(f.Name, f.Value))
	}
	return grouped(key, children)
}

// grouped is a mapping in which a repeated key has a list.
func grouped(key string, all []*config.Tree) *config.Tree {
	var children []*config.Tree
	byKey := map[string]*config.Tree{}
	for _, t := range all {
		switch first := byKey[t.Key]; {
		case first == nil:
			byKey[t.Key] = t
			children = append(children, t)
		case first.Kind == config.TreeList:
			first.Children = append(first.Children, t)
		default:
			*first = config.Tree{Kind: config.TreeList, Key: t.Key, Children: []*config.Tree{new(*first), t}}
		}
	}
	return Mapping(key, children...)
}

// Child finds a key of a mapping, which may be nil.
func Child(t *config.Tree, key string) *config.Tree {
	if t != nil && t.Kind == config.TreeMapping {
		for _, child := range t.Children {
			if child.Key == key {
				return child
			}
		}
	}
	return nil
}

// eachText changes every string of a tree.
func eachText(t *config.Tree, change func(string) string) *config.Tree {
	if t == nil {
		return nil
	}
	if t.Kind == config.TreeText {
		t.Value = change(t.Value)
	}
	for _, child := range t.Children {
		eachText(child, change)
	}
	return t
}
