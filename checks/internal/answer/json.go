package answer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"github.com/probe/probe/checks/internal/budget"
)

// JSON returns the body as a CEL value. Objects are decoded only as far as they are read.
func (a *Answer) JSON() (ref.Val, error) {
	if a.json == nil && a.jsonErr == nil {
		a.json, a.jsonErr = a.parseJSON()
	}
	return a.json, a.jsonErr
}

func (a *Answer) parseJSON() (ref.Val, error) {
	document := bytes.TrimSpace(a.Body)
	if a.eventData != nil {
		document = bytes.TrimSpace(a.eventData)
	}
	switch {
	case a.Unusable != nil:
		return nil, a.Unusable
	case len(document) == 0:
		return nil, errors.New("the body is empty, not JSON")
	case a.eventData != nil && !json.Valid(document):
		return nil, errors.New("the data of the last event that was read is not JSON")
	case !json.Valid(document):
		return nil, fmt.Errorf("the body is not JSON (content type %s)", a.MediaType())
	}
	if err := a.MakeRoom(SizeOfJSON(document)); err != nil {
		return nil, err
	}
	return jsonOf(document), nil
}

// SizeOfJSON estimates the memory of a parsed document, on the high side for ordinary ones.
func SizeOfJSON(document []byte) int {
	count := func(mark byte) int { return bytes.Count(document, []byte{mark}) }
	if len(document) < budget.SmallWork/512 {
		return 0 // too short to be worth counting
	}
	return 3*len(document) + 360*count('{') + 48*count('[') + 48*count(',')
}

// Detached returns a captured value that does not keep a large body in memory.
func (a *Answer) Detached(value ref.Val) ref.Val {
	if object, ok := value.(*lazyObject); ok && len(a.Body) > SmallBody {
		return &lazyObject{text: bytes.Clone(object.text)}
	}
	return value
}

// jsonOf takes valid JSON without space around it.
func jsonOf(text []byte) ref.Val {
	switch first := text[0]; {
	case first == '{':
		return &lazyObject{text: text}
	case first == '-' || first >= '0' && first <= '9':
		return exactNumber(string(text))
	case first == '"' && isPlainString(text):
		return types.String(text[1 : len(text)-1])
	case first == 't' || first == 'f':
		return types.Bool(first == 't')
	}
	return decodeWhole(text)
}

func isPlainString(quoted []byte) bool {
	return bytes.IndexByte(quoted, '\\') < 0 && utf8.Valid(quoted)
}

func decodeWhole(text []byte) ref.Val {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var document any
	if err := decoder.Decode(&document); err != nil {
		return types.WrapErr(err)
	}
	return types.DefaultTypeAdapter.NativeToValue(exactNumbers(document))
}

func exactNumbers(value any) any {
	switch v := value.(type) {
	case json.Number:
		return exactNumber(string(v)).Value()
	case map[string]any:
		for key, member := range v {
			v[key] = exactNumbers(member)
		}
	case []any:
		for i, item := range v {
			v[i] = exactNumbers(item)
		}
	}
	return value
}

// exactNumber makes a whole number an integer: a float64 would round an id above 2^53.
func exactNumber(text string) ref.Val {
	if !strings.ContainsAny(text, ".eE") {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return types.Int(n)
		}
		if n, err := strconv.ParseUint(text, 10, 64); err == nil {
			return types.Uint(n)
		}
	}
	f, _ := strconv.ParseFloat(text, 64) // out of range gives ±Inf, which still compares correctly
	return types.Double(f)
}

// lazyObject is a JSON object of which only the members asked for are decoded. Most checks read one or two, and
// decoding the rest would cost more than all else that probe does with an answer.
type lazyObject struct {
	text     []byte
	searches int
	decoded  traits.Mapper
}

// A loop may ask for a member at every turn, and each search reads the whole text.
const mostSearches = 8

func (o *lazyObject) Find(key ref.Val) (ref.Val, bool) {
	name, isText := key.(types.String)
	o.searches++
	if !isText || o.decoded != nil || o.searches > mostSearches {
		return o.whole().Find(key)
	}
	var found []byte // of two with one name the last counts, as in a full decoding
	for rest := skipSeparators(o.text[1:]); rest[0] != '}'; rest = skipSeparators(rest) {
		var quoted, value []byte
		quoted, rest = cutJSON(rest)
		value, rest = cutJSON(skipSeparators(rest))
		if isKey(quoted, name) {
			found = value
		}
	}
	if found == nil {
		return nil, false
	}
	return jsonOf(found), true
}

func isKey(quoted []byte, name types.String) bool {
	if isPlainString(quoted) {
		return string(quoted[1:len(quoted)-1]) == string(name)
	}
	return decodeWhole(quoted) == name
}

// skipSeparators moves on to the next key or value inside a valid object, or to its end.
func skipSeparators(text []byte) []byte {
	for text[0] <= ' ' || text[0] == ',' || text[0] == ':' {
		text = text[1:]
	}
	return text
}

// cutJSON splits the first value off the inside of a valid object.
func cutJSON(text []byte) (value, rest []byte) {
	depth := 0
	for i := 0; ; i++ {
		switch text[i] {
		case '"':
			for i++; text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case '{', '[':
			depth++
		case '}', ']':
			depth--
			if depth < 0 {
				return text[:i], text[i:]
			}
		case ',', ':', ' ', '\t', '\r', '\n':
			if depth == 0 {
				return text[:i], text[i:]
			}
		}
	}
}

func (o *lazyObject) whole() traits.Mapper {
	if o.decoded == nil {
		o.decoded, _ = decodeWhole(o.text).(traits.Mapper) // it is a valid object
	}
	return o.decoded
}

func (o *lazyObject) Type() ref.Type { return types.MapType }

func (o *lazyObject) Get(key ref.Val) ref.Val { return o.whole().Get(key) }

func (o *lazyObject) Contains(key ref.Val) ref.Val { return o.whole().Contains(key) }

func (o *lazyObject) Iterator() traits.Iterator { return o.whole().Iterator() }

func (o *lazyObject) Size() ref.Val { return o.whole().Size() }

func (o *lazyObject) IsZeroValue() bool { return o.Size() == types.IntZero }

func (o *lazyObject) Equal(other ref.Val) ref.Val { return o.whole().Equal(other) }

func (o *lazyObject) Value() any { return o.whole().Value() }

func (o *lazyObject) ConvertToType(to ref.Type) ref.Val { return o.whole().ConvertToType(to) }

func (o *lazyObject) ConvertToNative(to reflect.Type) (any, error) {
	return o.whole().ConvertToNative(to)
}
