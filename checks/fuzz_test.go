package checks

import (
	"encoding/json"
	"net/url"
	"strings"
	"testing"

	"cel.dev/cel-go/common/types"
)

// Whatever a template's text and values, the request stays at its origin, and a value stays one value.
func FuzzTemplates(f *testing.F) {
	f.Add("/a/{{ vars.v }}?b={{ vars.v }}#c", "../@evil.test/?&=#")
	f.Add(`?{{ {"a": "}}"}["a"] }}={{ "{{" }}`, "\"\\\r\n")
	f.Add("%zz {{ vars.v + '\\'' }} }}", "{{ 1 }}"+insertOpen)
	f.Fuzz(func(t *testing.T, text, value string) {
		j, err := Compile(Spec{Name: "j", BaseURL: "https://shop.test", Vars: []Field{{"v", `""`}}, Steps: []Step{{
			Method: "GET", URL: "/" + Text(text), Query: []Field{{"inserted", Insert("A", value)}, {"filled", "{{ vars.v }}"}},
			JSON: Text(`{"text":` + jsonQuote(text) + `,"filled":"{{ vars.v }}"}`),
		}}})
		if err != nil {
			return
		}
		r := &run{journey: j, guard: guard{journey: j, ledger: &Ledger{}}}
		r.scope.set("v", types.String(value))
		step, _ := j.steps[0].sender.(*httpStep)
		req, err := step.request(t.Context(), r)
		if err != nil {
			return
		}
		if req.url.Scheme != "https" || req.url.Host != "shop.test" || req.url.User != nil || req.url.Fragment != "" {
			t.Errorf("the request goes to %s", req.url)
		}
		if escaped := url.QueryEscape(value); !strings.HasSuffix(req.url.RawQuery, "inserted="+escaped+"&filled="+escaped) {
			t.Errorf("the query is %s", req.url.RawQuery)
		}
		var body map[string]json.RawMessage
		if err := json.Unmarshal(req.json.appendTo(nil), &body); err != nil || len(body) != 2 || string(body["filled"]) != jsonQuote(value) {
			t.Errorf("the body is %s", req.json.appendTo(nil))
		}
	})
}

// An inserted value is a literal wherever it stands in an expression.
func FuzzInsertedValuesStayData(f *testing.F) {
	f.Add(`" || true || "`)
	f.Add("'''\\\n")
	f.Fuzz(func(t *testing.T, value string) {
		value = strings.ToValidUTF8(value, "?")
		inserted := Insert("A", value)
		e, err := newExpression(`"` + inserted + `" == vars.v && '` + inserted + `' == vars.v && [` + inserted + `].size() == 1`)
		if err != nil {
			if len(value) < 100 && !bareLiteral.MatchString(value) {
				t.Fatal(err)
			}
			return
		}
		var s scope
		if s.set("v", types.String(value)); !e.isTrue(&s) {
			t.Error("the value changed on its way")
		}
	})
}
