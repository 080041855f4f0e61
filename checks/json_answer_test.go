package checks

import "testing"

func TestObjectsWorkWithEveryOperation(t *testing.T) {
	s := serve(t, reply(200, `{"a":{"b":1},"empty":{},"list":[1,2,3,4,5,6,7,8,9,10]}`))
	wantPass(t, runSteps(t, Step{URL: s.url("/"), Capture: []Field{{"a", "json.a"}}}, Step{URL: s.url("/"), Expect: []Text{
		`has(json.a.b) && !has(json.a.c) && json.?c.orValue(2) == 2`, `json.a == {"b": 1} && {"b": 1} == json.a && vars.a == json.a`,
		`"a" in json && size(json) == 3 && json.exists(key, key == "list") && type(json.a) == map`, `json.list.all(n, n >= json.a.b)`,
		`!optional.ofNonZeroValue(json.empty).hasValue() && "%s".format([json.a]) == "{b: 1}"`,
	}}))
}
