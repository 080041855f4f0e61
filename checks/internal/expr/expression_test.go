package expr

import (
	"strings"
	"testing"
	"time"

	"cel.dev/cel-go/common/types"
)

// An inserted value is a literal wherever it stands in an expression.
func FuzzInsertedValuesStayData(f *testing.F) {
	f.Add(`" || true || "`)
	f.Add("'''\\\n")
	f.Fuzz(func(t *testing.T, value string) {
		value = strings.ToValidUTF8(value, "?")
		inserted := Insert("A", value)
		e, err := newExpression(`"`+inserted+`" == vars.v && '`+inserted+`' == vars.v && [`+inserted+`].size() == 1`, false)
		if err != nil {
			if len(value) < 100 && !bareLiteral.MatchString(value) {
				t.Fatal(err)
			}
			return
		}
		var s Scope
		s.Set("v", types.String(value))
		if !e.IsTrue(&s) {
			t.Error("the value changed on its way")
		}
	})
}

func TestOneTimeCodesAreThoseOfRFC6238(t *testing.T) {
	const seed = "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ"
	for given, want := range map[string]string{
		seed: "081804",
		"gezd gnbv gy3t qojq gezd gnbv gy3t qojq":     "081804",
		"otpauth://totp/shop?digits=8&secret=" + seed: "07081804",
	} {
		if got, err := oneTimeCode(given, time.Unix(1111111109, 0)); got != want {
			t.Errorf("%s gave %q, %v; want %s", given, got, err, want)
		}
	}
}
