package config

import (
	"encoding/json"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/probe/probe/checks"
)

// jsonDocument writes a YAML value as JSON, keeping its order and the spelling of its numbers.
func (v value) jsonDocument() checks.Text {
	if !v.present() {
		return ""
	}
	if text := strings.TrimSpace(v.node.Value); v.node.Kind == yaml.ScalarNode && json.Valid([]byte(text)) && strings.ContainsAny(text[:1], "{[") {
		v.spoilf("this JSON is in quotes, so it would be sent as one string; remove the quotes, or use body")
	}
	return v.jsonValue()
}

func (v value) jsonValue() checks.Text {
	var b strings.Builder
	v.writeJSON(&b, 0)
	return checks.Text(b.String())
}

func (v value) writeJSON(b *strings.Builder, depth int) {
	const largest = 8 << 20
	if depth > deepestNesting || b.Len() > largest {
		v.spoilf("this JSON body is too large or too deeply nested")
		b.WriteString("null")
		return
	}
	switch v.node.Kind {
	case yaml.MappingNode:
		b.WriteByte('{')
		for i, e := range v.entries() {
			b.WriteString(comma(i) + quote(e.key) + ":")
			e.writeJSON(b, depth+1)
		}
		b.WriteByte('}')
	case yaml.SequenceNode:
		b.WriteByte('[')
		for i, item := range v.node.Content {
			b.WriteString(comma(i))
			v.child(v.key, item).writeJSON(b, depth+1)
		}
		b.WriteByte(']')
	default:
		b.WriteString(v.jsonScalar())
	}
}

func (v value) jsonScalar() string {
	switch v.node.ShortTag() {
	case "!!null":
		return "null"
	case "!!bool":
		return strings.ToLower(v.node.Value)
	case "!!int", "!!float":
		if json.Valid([]byte(v.node.Value)) {
			return v.node.Value
		}
		v.spoilf("%s could be text or a number; put it in quotes, or write it as a plain decimal", v.typed())
		return "null"
	}
	return quote(string(v.template()))
}

func comma(index int) string { return ","[:min(index, 1)] }

func quote(text string) string {
	encoded, _ := json.Marshal(text) // a string always encodes
	return string(encoded)
}
