package checks

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

type jsonKind int

const (
	jsonScalar jsonKind = iota
	jsonObject
	jsonArray
)

// jsonValue is a request's JSON body. It keeps the author's key order and number spelling.
type jsonValue struct {
	kind    jsonKind
	members []jsonMember // of an object, or of an array with empty keys
	encoded string       // of a finished scalar
	text    *template    // of a string that has yet to be filled in
}

type jsonMember struct {
	key   string
	value jsonValue
}

// parseJSON reads a document, asking compileString for the value of each string and the path that leads to it.
func parseJSON(document Text, compileString func(path []string, s Text) jsonValue) (jsonValue, error) {
	dec := json.NewDecoder(strings.NewReader(string(document)))
	dec.UseNumber()
	value, err := parseJSONValue(dec, nil, compileString)
	if err != nil {
		return jsonValue{}, err
	}
	if _, err := dec.Token(); !errors.Is(err, io.EOF) {
		return jsonValue{}, errors.New("text follows the JSON value")
	}
	return value, nil
}

func parseJSONValue(dec *json.Decoder, path []string, compileString func([]string, Text) jsonValue) (jsonValue, error) {
	token, err := dec.Token()
	if err != nil {
		return jsonValue{}, err
	}
	switch token := token.(type) {
	case string:
		return compileString(path, Text(token)), nil
	case nil:
		return jsonValue{encoded: "null"}, nil
	case json.Delim:
		return parseJSONMembers(dec, token == '{', path, compileString)
	default:
		return jsonValue{encoded: fmt.Sprint(token)}, nil
	}
}

func parseJSONMembers(dec *json.Decoder, object bool, path []string, compileString func([]string, Text) jsonValue) (jsonValue, error) {
	value := jsonValue{kind: jsonArray}
	if object {
		value.kind = jsonObject
	}
	for dec.More() {
		var member jsonMember
		segment := fmt.Sprint(len(value.members))
		if object {
			key, err := dec.Token()
			if err != nil {
				return value, err
			}
			member.key = fmt.Sprint(key)
			segment = member.key
		}
		var err error
		if member.value, err = parseJSONValue(dec, append(slices.Clip(path), segment), compileString); err != nil {
			return value, err
		}
		value.members = append(value.members, member)
	}
	_, err := dec.Token()
	return value, err
}

// fill returns the value with every template replaced by its result.
func (v jsonValue) fill(s *scope) (jsonValue, error) {
	if v.text != nil {
		encoded, err := v.text.fillJSON(s)
		return jsonValue{encoded: encoded}, err
	}
	v.members = slices.Clone(v.members)
	for i, m := range v.members {
		var err error
		if v.members[i].value, err = m.value.fill(s); err != nil {
			return v, err
		}
	}
	return v, nil
}

func (v jsonValue) hasTemplate() bool {
	return v.text != nil || slices.ContainsFunc(v.members, func(m jsonMember) bool { return m.value.hasTemplate() })
}

// keys lists an object's keys. v may be nil.
func (v *jsonValue) keys() []pair {
	if v == nil {
		return nil
	}
	keys := make([]pair, len(v.members))
	for i, m := range v.members {
		keys[i].name = m.key
	}
	return keys
}

// merge adds the marker's members to v. Keys compare without case, because many servers read them so.
func (v jsonValue) merge(marker jsonValue) (jsonValue, error) {
	if v.kind != jsonObject {
		return v, errors.New("the step's json must be an object to carry it")
	}
	v.members = slices.Clone(v.members)
	for _, add := range marker.members {
		i := slices.IndexFunc(v.members, func(m jsonMember) bool { return strings.EqualFold(m.key, add.key) })
		if i < 0 {
			v.members = append(v.members, add)
			continue
		}
		if own := v.members[i]; own.key != add.key || own.value.kind != jsonObject || add.value.kind != jsonObject {
			return v, fmt.Errorf("the step's own json also sets %q", own.key)
		}
		var err error
		if v.members[i].value, err = v.members[i].value.merge(add.value); err != nil {
			return v, err
		}
	}
	return v, nil
}

func (v jsonValue) appendTo(out []byte) []byte {
	if v.kind == jsonScalar {
		return append(out, v.encoded...)
	}
	brackets := "[]"
	if v.kind == jsonObject {
		brackets = "{}"
	}
	out = append(out, brackets[0])
	for i, m := range v.members {
		if i > 0 {
			out = append(out, ',')
		}
		if v.kind == jsonObject {
			out = append(append(out, jsonQuote(m.key)...), ':')
		}
		out = m.value.appendTo(out)
	}
	return append(out, brackets[1])
}

func jsonQuote(s string) string {
	var b bytes.Buffer
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(s) // a string always encodes
	return strings.TrimSuffix(b.String(), "\n")
}

// jsonEscape is s as it stands between the quotes of a JSON string.
func jsonEscape(s string) string {
	quoted := jsonQuote(s)
	return quoted[1 : len(quoted)-1]
}
