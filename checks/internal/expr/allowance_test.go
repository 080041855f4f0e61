package expr

import (
	"runtime"
	"strings"
	"testing"

	"cel.dev/cel-go/common/types"

	"github.com/probe/probe/checks/internal/answer"
)

func scopeWithText(length int) *Scope {
	s := &Scope{Answer: &answer.Answer{}}
	s.Set("v", types.String(strings.Repeat("a", length)))
	return s
}

func TestABoundedExpressionCannotUseUpMemory(t *testing.T) {
	const doubled = `.map(x, [x, x, x, x, x, x, x, x])`
	for _, source := range []Text{
		`vars.v.replace("a", vars.v) == ""`,
		`vars.v.replace("", vars.v, -1) == ""`,
		Text(`"aa"` + strings.Repeat(`.replace("a", "aaaaaaaa")`, 12) + ` == ""`),
		`vars.v.split("").join(vars.v) == ""`,
		Text(`[vars.v]` + strings.Repeat(`.map(x, x + x)`, 30) + `.size() == 0`),
		Text(`"%s".format([vars.v]` + strings.Repeat(doubled, 10) + `) == ""`),
		Text(`json.encode([vars.v]` + strings.Repeat(doubled, 10) + `) == ""`),
		Text(`[vars.v]` + strings.Repeat(doubled, 10)),
		Text(strings.Repeat(`strings.quote(`, 40) + `"\\"` + strings.Repeat(`)`, 40) + ` == ""`),
		`"".matches(vars.v.substring(0, 1000).replace("a", "a{1000}"))`,
	} {
		e, err := CompileBounded(source)
		if err != nil {
			t.Fatal(err)
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err = e.Eval(scopeWithText(100_000))
		runtime.ReadMemStats(&after)
		if taken := (after.TotalAlloc - before.TotalAlloc) >> 20; err == nil || !strings.Contains(err.Error(), "16 MiB") || taken > 200 {
			t.Errorf("%.60s took %d MiB, and ended with %v", source, taken, err)
		}
	}
}

func TestTheResultsOfOneRunAddUpButItsConditionsDoNot(t *testing.T) {
	s := scopeWithText(1 << 20)
	condition, _ := CompileBounded(`vars.v.upperAscii().startsWith("A")`)
	for range 20 {
		if !condition.IsTrue(s) {
			t.Fatal("a condition that is asked again and again was refused")
		}
	}
	value, _ := CompileBounded(`vars.v`)
	for n := 1; n <= 17; n++ {
		if _, err := value.Eval(s); (err != nil) != (n > 16) {
			t.Fatalf("result %d of 1 MiB gave %v", n, err)
		}
	}
}

func TestABoundedExpressionMeansWhatAnotherDoes(t *testing.T) {
	for _, source := range []Text{
		`vars.v.replace("a", "bc") + vars.v.replace("a", "b", 1)`,
		`[vars.v.split(""), vars.v.split("a", 2)]`,
		`[vars.v, "b"].join() + [vars.v, "b"].join("-")`,
		`"%s %d".format([vars.v, int("2")]) + json.encode({"v": [vars.v]})`,
		`[vars.v.matches("^a+$"), "aaa".matches(vars.v), matches("b", vars.v), "baaab".find(vars.v), vars.v.find("a")]`,
		`[1, 2, 3].filter(n, n in [1, 3]).map(n, {"n": n * 2}.n)[1]`,
		`dyn(1).matches(vars.v)`,
		`dyn(1).replace(vars.v, vars.missing)`,
	} {
		var results []string
		for _, compile := range []func(Text) (*Expression, error){Compile, CompileBounded} {
			e, err := compile(source)
			if err != nil {
				t.Fatal(err)
			}
			var result string
			if value, evalErr := e.Eval(scopeWithText(3)); evalErr != nil {
				result = plainCause(evalErr)
			} else if result, err = valueJSON(value); err != nil {
				t.Fatal(err)
			}
			results = append(results, result)
		}
		if results[0] != results[1] {
			t.Errorf("%s gives %s, but bounded %s", source, results[0], results[1])
		}
	}
}
