package checks

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/checks/internal/escape"
)

func TestTemplatesAreEscapedForTheirPlace(t *testing.T) {
	s := serve(t, reply(200, `{"text":"a b/c&d=\"e\"#?","id":9007199254740993,"list":[1,2.5]}`))
	post := func(step Step) Step {
		step.Method, step.ReadOnly, step.URL = "POST", "only echoes", s.url("/")
		return step
	}
	wantPass(t, runSteps(t,
		Step{URL: s.url("/"), Capture: []Field{{"text", "json.text"}, {"id", "json.id"}, {"list", "json.list"}}},
		Step{
			URL:     s.url("/p/{{ vars.text }}/{{json.id}}?q={{ vars.text }}"),
			Query:   []Field{{"r s", "é {{ vars.id }}"}},
			Headers: []Field{{"X-A", "<{{ vars.text }}>"}},
		},
		post(Step{JSON: `{"z":"{{ vars.id }}","a":"id {{ vars.text }}","l":"{{ vars.list }}","n":1.50,"m":"{{ {'k': {'j': 1}} }}"}`}),
		post(Step{Form: []Field{{"f", "{{ vars.text }}"}}}),
		post(Step{Headers: []Field{{"content-type", "application/json"}}, Body: `{"s":"{{ vars.text }}","v":{{ vars.text }}}`}),
		post(Step{Headers: []Field{{"Content-Type", "text/xml"}}, Body: `<a>{{ vars.text }}</a>{{ "{{" }}`}),
	))
	got := s.requests()
	for i, pair := range [][2]string{
		{got[1].uri, "/p/a%20b%2Fc&d=%22e%22%23%3F/9007199254740993?q=a+b%2Fc%26d%3D%22e%22%23%3F&r+s=%C3%A9+9007199254740993"},
		{got[1].header.Get("X-A"), `<a b/c&d="e"#?>`},
		{got[2].body, `{"z":9007199254740993,"a":"id a b/c&d=\"e\"#?","l":[1,2.5],"n":1.50,"m":{"k":{"j":1}}}`},
		{got[2].header.Get("Content-Type"), "application/json"},
		{got[3].body, "f=a+b%2Fc%26d%3D%22e%22%23%3F"},
		{got[4].body, `{"s":"a b/c&d=\"e\"#?","v":"a b/c&d=\"e\"#?"}`},
		{got[5].body, `<a>a b/c&amp;d=&#34;e&#34;#?</a>{{`},
	} {
		if pair[0] != pair[1] {
			t.Errorf("%d: got  %s\nwant %s", i, pair[0], pair[1])
		}
	}
}

func TestValuesThatCannotBeEscapedFailTheStep(t *testing.T) {
	s := serve(t, reply(200, `{"up":"..","lines":"a\r\nX-Evil: 1","none":null}`))
	for message, step := range map[string]Step{
		"another path":  {URL: s.url("/cart/{{ json.up }}/admin")},
		"a line break":  {URL: s.url("/x"), Headers: []Field{{"X-A", "{{ json.lines }}"}}},
		"value is null": {URL: s.url("/x?a={{ json.none }}")},
		"is missing":    {URL: s.url("/x?a={{ json.gone }}")},
	} {
		wantFailure(t, runSteps(t, Step{URL: s.url("/")}, step), ClassTemplate, message)
	}
	if got := len(s.requests()); got != 4 {
		t.Errorf("the server got %d requests, want only the 4 first steps", got)
	}
}

func TestURLsAreSentAsPeopleMeanThem(t *testing.T) {
	s := serve(t, reply(200, `{}`))
	for _, c := range []struct {
		base, url Text
		want      string
	}{
		{s.url("/api/"), "/price", "/api/price"},
		{s.url("/api"), "price?a=1", "/api/price?a=1"},
		{"", s.url("/größe 1?q=a b&p=100%#top"), "/gr%C3%B6%C3%9Fe%201?q=a%20b&p=100%25"},
		{"", Insert("SHOP", s.URL) + "/a%2Fb?t=" + Insert("T", "a+b&c#d"), "/a%2Fb?t=a%2Bb%26c%23d"},
		{"", Insert("URL", s.URL+"/whole?a=1&b=2"), "/whole?a=1&b=2"},
		{"", s.url("?a=1"), "/?a=1"},
	} {
		wantPass(t, mustRun(t, compile(t, Spec{BaseURL: c.base, Steps: []Step{{URL: c.url}}}), RunOptions{}))
		if got := s.requests(); got[len(got)-1].uri != c.want {
			t.Errorf("%s + %s was sent as %s, want %s", c.base, c.url, got[len(got)-1].uri, c.want)
		}
	}
}

func TestPasswordInURLBecomesBasicAuth(t *testing.T) {
	s := serve(t, reply(401, `no`))
	r := runSteps(t, Step{URL: "http://probe:" + Insert("PASSWORD", "p@ss/w rd") + "@" + Text(s.Listener.Addr().String()) + "/"})
	got, want := s.requests()[0].header.Get("Authorization"), "Basic "+base64.StdEncoding.EncodeToString([]byte("probe:p@ss/w rd"))
	if got != want {
		t.Errorf("Authorization is %q, want %q", got, want)
	}
	if r.Steps[0].URL != s.URL+"/" {
		t.Errorf("the result shows %s", r.Steps[0].URL)
	}
}

func TestRequestsSayThatTheyAreSynthetic(t *testing.T) {
	s := serve(t, reply(200, `{}`))
	mustRun(t, compile(t, Spec{
		UserAgent: "probe/1.2", Headers: []Field{{"X-Team", "shop"}, {"Host", "shop.test"}},
		Steps: []Step{{URL: s.url("/")}, {URL: s.url("/"), Headers: []Field{{"x-team", "own"}}}},
	}), RunOptions{})
	got := s.requests()
	h := got[0].header
	if h.Get("User-Agent") != "probe/1.2" || h.Get("X-Synthetic") != "probe" || h.Get("X-Team") != "shop" || got[0].host != "shop.test" {
		t.Errorf("first request: %+v", got[0])
	}
	if teams := got[1].header.Values("X-Team"); len(teams) != 1 || teams[0] != "own" {
		t.Errorf("second request has X-Team %v", teams)
	}
}

func TestCookiesLastForOneRun(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/login" {
			http.SetCookie(w, &http.Cookie{Name: "sid", Value: "abc"})
			http.Redirect(w, r, "/home", http.StatusSeeOther)
		}
	})
	j := compile(t, Spec{ReuseConnections: true, Steps: []Step{
		{Method: "POST", URL: s.url("/login"), ReadOnly: "opens a session", Form: []Field{{"user", "probe"}}},
		{URL: s.url("/cart")},
	}})
	wantPass(t, mustRun(t, j, RunOptions{}))
	wantPass(t, mustRun(t, j, RunOptions{}))
	var got []string
	for _, r := range s.requests() {
		got = append(got, r.method+" "+r.uri+" "+r.body+r.header.Get("Cookie"))
	}
	const once = "POST /login user=probe,GET /home sid=abc,GET /cart sid=abc"
	if strings.Join(got, ",") != once+","+once {
		t.Errorf("the server saw %q", got)
	}
}

func TestSecretsStayOutOfResults(t *testing.T) {
	const password, token, cookie, key = `hunter2 "&/<é`, "tok-4f9a81c2d7", "c00kie-value", "literal-key-77"
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/login" {
			http.SetCookie(w, &http.Cookie{Name: "s", Value: cookie})
			_, _ = fmt.Fprintf(w, `{"t":%q,"refresh_token":"unknown-to-probe","price":1999}`, token)
			return
		}
		w.WriteHeader(http.StatusInternalServerError)
		_, _ = fmt.Fprint(w, r.Header.Get("Authorization"), " ", r.Header.Get("Cookie"), " ", password, " ", url.QueryEscape(password), " ",
			escape.InJSON(password), " ", base64.StdEncoding.EncodeToString([]byte(password)), " ", key, " eu 1999")
	})
	r := mustRun(t, compile(t, Spec{BaseURL: Insert("SHOP", s.URL), Steps: []Step{
		{
			Method: "POST", URL: "/login?api_key=" + key, ReadOnly: "logs in", JSON: `{"p":"` + Insert("P", password) + `"}`,
			Expect: []Text{"json != null", "json.refresh_token != ''"}, Capture: []Field{{"token", "json.t"}, {"price", "json.price"}},
		},
		{
			URL:     "/cart?p=" + Insert("P", password) + "&region=" + Insert("REGION", "eu"),
			Headers: []Field{{"Authorization", "Bearer {{ vars.token }}"}},
		},
	}}), RunOptions{Trace: true})

	wantFailure(t, r, ClassStatus, "eu 1999")
	shown := fmt.Sprintf("%+v %+v", r, r.Failure)
	for _, secret := range []string{
		"hunter2",
		token,
		cookie,
		key,
		"unknown-to-probe",
		base64.StdEncoding.EncodeToString([]byte(password)),
	} {
		if strings.Contains(shown, secret) {
			t.Errorf("%q shows in %s", secret, shown)
		}
	}
	if want := s.URL + "/cart?p=${P}&region=eu"; r.Steps[1].URL != want {
		t.Errorf("URL is shown as %s, want %s", r.Steps[1].URL, want)
	}
}

func TestFieldsThatAreNamedLikeSecretsAreHidden(t *testing.T) {
	s := serve(t, reply(500, `{"key":"k 1","pin":998877,"next":"/a?auth=zz9","echo":"p\u00e9-word","count":12,"monkey":"ok"}`))
	wantFailure(t, runSteps(t, Step{URL: s.url("/?p=") + Insert("P", "pé-word")}), ClassStatus,
		`{"key":"[hidden]","pin":[hidden],"next":"/a?auth=[hidden]","echo":"${P}","count":12,"monkey":"ok"}`)
}

func TestRequestsCarryOneSampledTraceAndTheTimeLeft(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Server-Timing", `db;desc="a, b;dur=9";dur=12.5;dur=1, cache, bad;dur=x`)
		w.Header().Set(http.TrailerPrefix+"Server-Timing", `render;dur="3"`)
		_ = http.NewResponseController(w).Flush()
	})
	r := mustRun(t, compile(t, Spec{
		Timeout:        time.Hour,
		DeadlineHeader: "x-remaining-ms",
		Steps:          []Step{{URL: s.url("/")}, {URL: s.url("/")}},
	}), RunOptions{})
	for i, got := range s.requests() {
		left, _ := strconv.Atoi(got.header.Get("X-Remaining-Ms"))
		want := fmt.Sprintf("00-%s-%x-01", r.TraceID, r.TraceID.SpanID(i))
		if got.header.Get("Traceparent") != want || len(want) != 55 || left < 3_500_000 || left > 3_600_000 {
			t.Errorf("request %d has %v", i, got.header)
		}
	}
	if got := fmt.Sprint(r.Steps[0].ServerTimings); got != "[{db 12.5ms} {render 3ms}]" {
		t.Errorf("server timings: %s", got)
	}
}
