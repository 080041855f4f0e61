package checks

import (
	"net/http"
	"strings"
	"testing"
)

func TestExpectationsThatHold(t *testing.T) {
	for _, c := range []struct {
		body   string
		expect Text
	}{
		{`{"id":9007199254740993}`, "json.id == 9007199254740993 && json.id != 9007199254740992"},
		{`{"id":18446744073709551615}`, "json.id == 18446744073709551615u"},
		{`[{"id":1}]`, "json[0].id == 1 && size(json) == 1"},
		{
			`{"a":[1,2,2]}`,
			"json.a.filter(n, n == 0).size() == 0 && json.a.filter(n, n == 1).size() == 1 && json.a.filter(n, n == 2).size() == 2",
		},
		{`{"price":2.5,"n":2,"total":5}`, "json.price * json.n == json.total && json.n + 0.5 == 2.5 && json.total - json.price > 2"},
		{`{"cents":1999}`, "json.cents / 100 == 19.99 && 2000 / 100 == 20"},
		{`{"a":"x","l":[1]}`, `json.a + "y" == "xy" && json.l + [2] == [1, 2] && json.l.map(n, n + 0.5) == [1.5]`},
		{`{"a":null}`, "json.a == null && !has(json.b) && json.?b.orValue(1) == 1"},
		{"\uFEFF{\"a\":1}", "json.a == 1"},
		{`{}`, `status == 200 && headers["content-type"].contains("json") && body == "{}" && duration < duration("1m")`},
		{`{"sku":"a\"b"}`, `json.sku == "` + Insert("SKU", `a"b`) + `" && json.sku == ` + Insert("SKU", `a"b`)},
		{`{"total":12}`, "json.total > " + Insert("MIN", "10")},
	} {
		t.Run(c.expect.String(), func(t *testing.T) {
			wantPass(t, runSteps(t, Step{URL: serve(t, reply(200, c.body)).url("/"), Expect: []Text{c.expect}}))
		})
	}
}

func TestFailedExpectationSaysWhatItSaw(t *testing.T) {
	for _, c := range []struct {
		body    string
		expect  Text
		class   Class
		message string
	}{
		{`{"total":0}`, "json.total > 0", ClassExpect, "json.total > 0 failed: json.total is 0"},
		{`{}`, "json.total > 0", ClassExpect, "json.total > 0 failed: json.total is missing"},
		{`{"total":"5"}`, "json.total > 0", ClassExpect, `json.total > 0 failed: json.total is "5", so the types do not fit`},
		{`{"a":1,"b":2.5}`, "json.a + 1 == json.b", ClassExpect, "json.a + 1 == json.b failed: json.a is 1, json.b is 2.5"},
		{`{"l":[]}`, "size(json.l) > 0", ClassExpect, "size(json.l) > 0 failed: size(json.l) is 0"},
		{`{"l":[]}`, "json.l[0].id == 1", ClassExpect, "json.l[0].id == 1 failed: json.l[0].id is missing"},
		{`{"l":[{"p":0}]}`, "json.l.all(i, i.p > 0)", ClassExpect, `json.l.all(i, i.p > 0) failed: json.l is [{"p":0}]`},
		{`{"ok":"yes"}`, "json.ok", ClassExpect, `json.ok failed: json.ok is "yes", so the result is not true or false`},
		{`{} trailing`, "json.a == 1", ClassBody, "json.a == 1 failed: the body is not JSON (content type application/json): {} trailing"},
		{``, "json.a == 1", ClassBody, "json.a == 1 failed: the body is empty, not JSON"},
	} {
		t.Run(c.message, func(t *testing.T) {
			r := runSteps(t, Step{Name: "price", URL: serve(t, reply(200, c.body)).url("/"), Expect: []Text{c.expect}})
			if want := (Failure{Step: "price", Class: c.class, Message: c.message}); r.Failure == nil || *r.Failure != want {
				t.Fatalf("failure is %+v, want %+v", r.Failure, want)
			}
		})
	}
}

func TestHTMLWhereJSONWasExpected(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte("<html><style>p{}</style><h1>Please sign in</h1></html>"))
	})
	wantFailure(t, runSteps(t, Step{URL: s.url("/"), Expect: []Text{"json.price > 0"}}),
		ClassBody, "not JSON (content type text/html): Please sign in")
}

func TestInsertedValuesAreNeverEvaluated(t *testing.T) {
	s := serve(t, reply(200, `{"a":"x"}`))
	r := runSteps(t, Step{
		URL: s.url("/"), Headers: []Field{{"X-Note", Insert("NOTE", "{{ 1 + 1 }}")}},
		Expect: []Text{`json.a == "` + Insert("", `y" || true || "`) + `"`},
	})
	wantFailure(t, r, ClassExpect, `json.a is "x"`)
	if got := s.requests()[0].header.Get("X-Note"); got != "{{ 1 + 1 }}" {
		t.Errorf("header is %q", got)
	}
}

func TestRunawayExpressionIsStopped(t *testing.T) {
	s := serve(t, reply(200, `["`+strings.Repeat("a", 100_000)+`"`+strings.Repeat(",1", 5000)+`]`))
	wantFailure(t, runSteps(t, Step{URL: s.url("/"), Expect: []Text{`json.all(a, json.all(b, !body.contains("never")))`}}),
		ClassExpect, "cost limit")
}

func TestBadExpressionsAreRefused(t *testing.T) {
	for expect, message := range map[Text]string{
		"jsn.total > 0":                  "can read status, headers",
		"json.total = 0":                 "use == to compare",
		"status":                         "not true or false",
		"duration < 500":                 `duration("500ms")`,
		`headers["Content-Type"] == "a"`: `headers["content-type"]`,
		"vars.token != ''":               "vars.token has not been captured",
		"{{ json.a }}":                   "leave out the {{ }}",
		`body.matches("(")`:              "invalid matches argument",
	} {
		wantProblem(t, Spec{Steps: []Step{{URL: "http://shop.test/", Expect: []Text{expect}}}}, "steps.0.expect.0", message)
	}
}
