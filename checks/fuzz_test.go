package checks

import (
	"encoding/json"
	"net/url"
	"strings"
	"testing"

	"cel.dev/cel-go/common/types"

	"github.com/probe/probe/checks/internal/step"
	"github.com/probe/probe/checks/internal/step/httpstep"
	"github.com/probe/probe/internal/formats/jsonstring"
)

// Whatever a template's text and values, the request stays at its origin, and a value stays one value.
func FuzzTemplates(f *testing.F) {
	f.Add("/a/{{ vars.v }}?b={{ vars.v }}#c", "../@evil.test/?&=#")
	f.Add(`?{{ {"a": "}}"}["a"] }}={{ "{{" }}`, "\"\\\r\n")
	f.Add("%zz {{ vars.v + '\\'' }} }}", "{{ 1 }}"+"\uFDD0")
	f.Fuzz(func(t *testing.T, text, value string) {
		j, err := Compile(Spec{Name: "j", BaseURL: "https://shop.test", Vars: []Field{{"v", `""`}}, Steps: []Step{{
			Method: "GET", URL: "/" + Text(text), Query: []Field{{"inserted", Insert("A", value)}, {"filled", "{{ vars.v }}"}},
			JSON: Text(`{"text":` + jsonstring.Quote(text) + `,"filled":"{{ vars.v }}"}`),
		}}})
		if err != nil {
			return
		}
		r := &step.Run{Journey: &j.compiled}
		r.Scope.Set("v", types.String(value))
		template, _ := j.compiled.Steps[0].Sender.(*httpstep.Template)
		req, err := template.Fill(t.Context(), r)
		if err != nil {
			return
		}
		if req.URL.Scheme != "https" || req.URL.Host != "shop.test" || req.URL.User != nil || req.URL.Fragment != "" {
			t.Errorf("the request goes to %s", req.URL)
		}
		if escaped := url.QueryEscape(value); !strings.HasSuffix(req.URL.RawQuery, "inserted="+escaped+"&filled="+escaped) {
			t.Errorf("the query is %s", req.URL.RawQuery)
		}
		var body map[string]json.RawMessage
		err = json.Unmarshal(req.JSON.AppendTo(nil), &body)
		if err != nil || len(body) != 2 || string(body["filled"]) != jsonstring.Quote(value) {
			t.Errorf("the body is %s", req.JSON.AppendTo(nil))
		}
	})
}
