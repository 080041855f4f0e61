package expr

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

	"github.com/probe/probe/checks/internal/answer"
	"github.com/probe/probe/checks/internal/redact"
	"github.com/probe/probe/checks/internal/report"
	"github.com/probe/probe/internal/formats/jsonstring"
	"github.com/probe/probe/internal/secret"
)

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
	w := jsonWriter{limit: math.MaxInt}
	err := w.write(v)
	return w.out.String(), err
}

// jsonWriter leaves off once it has passed its limit.
type jsonWriter struct {
	out   strings.Builder
	limit int
}

func (w *jsonWriter) write(v ref.Val) error {
	switch v := v.(type) {
	case types.Null:
		w.out.WriteString("null")
	case types.Bool, types.Int, types.Uint:
		fmt.Fprint(&w.out, v.Value())
	case types.Double:
		if math.IsNaN(float64(v)) || math.IsInf(float64(v), 0) {
			return fmt.Errorf("%v is not a JSON number", float64(v))
		}
		w.out.WriteString(strconv.FormatFloat(float64(v), 'f', -1, 64))
	case types.String, types.Bytes, types.Duration, types.Timestamp:
		text, err := valueText(v)
		w.out.WriteString(jsonstring.Quote(text[:min(len(text), w.limit)]))
		return err
	case traits.Mapper:
		return w.writeObject(v)
	case traits.Lister:
		return w.writeList(v)
	default:
		return fmt.Errorf("a value of type %s cannot be written as text", v.Type().TypeName())
	}
	return nil
}

func (w *jsonWriter) writeObject(object traits.Mapper) error {
	type member struct {
		name string
		key  ref.Val
	}
	var members []member
	for keys := object.Iterator(); keys.HasNext() == types.True; {
		key := keys.Next()
		members = append(members, member{jsonstring.Quote(fmt.Sprint(key.Value())), key})
	}
	slices.SortFunc(members, func(a, b member) int { return strings.Compare(a.name, b.name) })
	w.out.WriteByte('{')
	for i := 0; i < len(members) && w.out.Len() <= w.limit; i++ {
		if i > 0 {
			w.out.WriteByte(',')
		}
		w.out.WriteString(members[i].name + ":")
		if err := w.write(object.Get(members[i].key)); err != nil {
			return err
		}
	}
	w.out.WriteByte('}')
	return nil
}

func (w *jsonWriter) writeList(list traits.Lister) error {
	w.out.WriteByte('[')
	items := list.Iterator()
	for i := 0; items.HasNext() == types.True && w.out.Len() <= w.limit; i++ {
		if i > 0 {
			w.out.WriteByte(',')
		}
		if err := w.write(items.Next()); err != nil {
			return err
		}
	}
	w.out.WriteByte(']')
	return nil
}

// Seen says which values the expression met: "json.total is 0". cause is the error it ended with, if any.
func (e *Expression) Seen(s *Scope, known redact.Secrets, cause error) string {
	var parts []string
	explained := cause == nil
	compile := Compile
	if e.isBounded {
		compile = CompileBounded
	}
	for _, source := range e.operands {
		operand, err := compile(Text(source))
		if err != nil {
			continue
		}
		value, err := operand.Eval(s)
		if err != nil {
			explained = true
			parts = append(parts, known.Hide(source+" "+whyAbsent(err)))
			continue
		}
		parts = append(parts, known.Hide(source)+" is "+showValue(source, value, known))
	}
	if !explained {
		parts = append(parts, "so "+known.Censor(plainCause(cause)))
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

func showValue(source string, v ref.Val, known redact.Secrets) string {
	switch v := v.(type) {
	case types.String:
		if v != "" && secret.Suggests(source) {
			return redact.Hidden
		}
		// Searched for secrets well past what is shown, or the first half of one would show.
		text := strings.TrimSpace(string(v))
		return `"` + known.Quote(text[:min(len(text), answer.BodyHead)], report.LongestValue) + `"`
	case types.Duration:
		return v.Round(100 * time.Microsecond).String()
	}
	w := jsonWriter{limit: answer.BodyHead}
	if w.write(v) != nil {
		return known.Quote(fmt.Sprint(v.Value()), report.LongestValue)
	}
	return known.Quote(w.out.String(), report.LongestValue)
}
