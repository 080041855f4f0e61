package checks

import (
	"encoding/base64"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

const longestShownValue = 120

// valueText is a value as it is put into a URL, a header or a longer string.
func valueText(v ref.Val) (string, error) {
	switch v := v.(type) {
	case types.String:
		return string(v), nil
	case types.Bytes:
		return base64.StdEncoding.EncodeToString(v), nil
	case types.Duration:
		return v.String(), nil
	case types.Timestamp:
		return v.UTC().Format(time.RFC3339Nano), nil
	}
	return valueJSON(v)
}

// valueJSON encodes a value without passing whole numbers through a float.
func valueJSON(v ref.Val) (string, error) {
	switch v := v.(type) {
	case types.Null:
		return "null", nil
	case types.Bool, types.Int, types.Uint:
		return fmt.Sprint(v.Value()), nil
	case types.Double:
		if math.IsNaN(float64(v)) || math.IsInf(float64(v), 0) {
			return "", fmt.Errorf("%v is not a JSON number", float64(v))
		}
		return strconv.FormatFloat(float64(v), 'f', -1, 64), nil
	case types.String, types.Bytes, types.Duration, types.Timestamp:
		text, err := valueText(v)
		return jsonQuote(text), err
	case traits.Mapper:
		members, err := encodeEach(v, func(key ref.Val) (string, error) {
			value, err := valueJSON(v.Get(key))
			return jsonQuote(fmt.Sprint(key.Value())) + ":" + value, err
		})
		slices.Sort(members)
		return "{" + strings.Join(members, ",") + "}", err
	case traits.Lister:
		items, err := encodeEach(v, valueJSON)
		return "[" + strings.Join(items, ",") + "]", err
	}
	return "", fmt.Errorf("a value of type %s cannot be written as text", v.Type().TypeName())
}

func encodeEach(all traits.Iterable, encode func(ref.Val) (string, error)) ([]string, error) {
	var out []string
	for it := all.Iterator(); it.HasNext() == types.True; {
		text, err := encode(it.Next())
		if err != nil {
			return nil, err
		}
		out = append(out, text)
	}
	return out, nil
}

// seen says which values the expression met: "json.total is 0". cause is the error it ended with, if any.
func (e *expression) seen(s *scope, known secrets, cause error) string {
	var parts []string
	explained := cause == nil
	for _, source := range e.operands {
		operand, err := compileExpression(Text(source))
		if err != nil {
			continue
		}
		value, err := operand.eval(s)
		if err != nil {
			explained = true
			parts = append(parts, known.hide(source+" "+whyAbsent(err)))
			continue
		}
		parts = append(parts, known.hide(source)+" is "+showValue(source, value, known))
	}
	if !explained {
		parts = append(parts, "so "+known.hide(plainCause(cause)))
	}
	return strings.TrimPrefix(strings.Join(parts, ", "), "so ")
}

func whyAbsent(err error) string {
	if text := err.Error(); strings.HasPrefix(text, "no such key") || strings.HasPrefix(text, "index out of") {
		return "is missing"
	}
	return "cannot be read (" + plainCause(err) + ")"
}

func plainCause(err error) string {
	if strings.HasPrefix(err.Error(), "no such overload") {
		return "the types do not fit"
	}
	return err.Error()
}

func showValue(source string, v ref.Val, known secrets) string {
	switch v := v.(type) {
	case types.String:
		if v != "" && secretName.MatchString(source) {
			return hidden
		}
		// Hidden before it is cut, or the first half of a secret would show.
		return `"` + oneLine(known.hide(string(v)), longestShownValue) + `"`
	case types.Duration:
		return v.Round(100 * time.Microsecond).String()
	}
	text, err := valueJSON(v)
	if err != nil {
		text = fmt.Sprint(v.Value())
	}
	return oneLine(known.hide(text), longestShownValue)
}
