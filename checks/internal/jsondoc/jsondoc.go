// Package jsondoc holds the JSON body of a request as a tree that keeps the author's key order and number spelling.
package jsondoc

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/probe/probe/internal/formats/jsonstring"
)

// Kind is the kind of a JSON value.
type Kind int

// The kinds of value.
const (
	Scalar Kind = iota
	Object
	Array
)

// Value is a JSON value.
type Value struct {
	Kind Kind
	// Members are those of an object, or the items of an array with empty keys.
	Members []Member
	// Encoded is a scalar as it is sent.
	Encoded string
	// Slot numbers a scalar that is still to be filled in, from 1. It is zero for any other value.
	Slot int
}

// Member is a key and its value.
type Member struct {
	Key   string
	Value Value
}

// String returns the value of a JSON string.
func String(text string) Value { return Value{Encoded: jsonstring.Quote(text)} }

// StringReader gives the value that stands for a string of a document. path has the keys that lead to the string.
type StringReader func(path []string, text string) Value

// Parse reads a document.
func Parse(document string, readString StringReader) (Value, error) {
	dec := json.NewDecoder(strings.NewReader(document))
	dec.UseNumber()
	value, err := parseValue(dec, nil, readString)
	if err != nil {
		return Value{}, err
	}
	if _, err := dec.Token(); !errors.Is(err, io.EOF) {
		return Value{}, errors.New("text follows the JSON value")
	}
	return value, nil
}

func parseValue(dec *json.Decoder, path []string, readString StringReader) (Value, error) {
	token, err := dec.Token()
	if err != nil {
		return Value{}, err
	}
	switch token := token.(type) {
	case string:
		return readString(path, token), nil
	case nil:
		return Value{Encoded: "null"}, nil
	case json.Delim:
		return parseMembers(dec, token == '{', path, readString)
	default:
		return Value{Encoded: fmt.Sprint(token)}, nil
	}
}

func parseMembers(dec *json.Decoder, object bool, path []string, readString StringReader) (Value, error) {
	value := Value{Kind: Array}
	if object {
		value.Kind = Object
	}
	for dec.More() {
		var member Member
		segment := fmt.Sprint(len(value.Members))
		if object {
			key, err := dec.Token()
			if err != nil {
				return value, err
			}
			member.Key = fmt.Sprint(key)
			segment = member.Key
		}
		var err error
		if member.Value, err = parseValue(dec, append(slices.Clip(path), segment), readString); err != nil {
			return value, err
		}
		value.Members = append(value.Members, member)
	}
	_, err := dec.Token()
	return value, err
}

// Merge adds the members of other to v. Keys compare without case, because many servers read them so.
func (v Value) Merge(other Value) (Value, error) {
	if v.Kind != Object {
		return v, errors.New("the step's json must be an object to carry it")
	}
	v.Members = slices.Clone(v.Members)
	for _, add := range other.Members {
		i := slices.IndexFunc(v.Members, func(m Member) bool { return strings.EqualFold(m.Key, add.Key) })
		if i < 0 {
			v.Members = append(v.Members, add)
			continue
		}
		own := v.Members[i]
		if own.Key != add.Key || own.Value.Kind != Object || add.Value.Kind != Object {
			return v, fmt.Errorf("the step's own json also sets %q", own.Key)
		}
		merged, err := own.Value.Merge(add.Value)
		if err != nil {
			return v, err
		}
		v.Members[i].Value = merged
	}
	return v, nil
}

// AppendTo appends the encoded value to out.
func (v Value) AppendTo(out []byte) []byte {
	if v.Kind == Scalar {
		return append(out, v.Encoded...)
	}
	brackets := "[]"
	if v.Kind == Object {
		brackets = "{}"
	}
	out = append(out, brackets[0])
	for i, m := range v.Members {
		if i > 0 {
			out = append(out, ',')
		}
		if v.Kind == Object {
			out = append(append(out, jsonstring.Quote(m.Key)...), ':')
		}
		out = m.Value.AppendTo(out)
	}
	return append(out, brackets[1])
}
