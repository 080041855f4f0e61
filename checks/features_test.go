package checks

import (
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mccutchen/go-httpbin/v2/httpbin"
)

func TestAgainstHTTPBin(t *testing.T) {
	bin := httptest.NewUnstartedServer(httpbin.New())
	bin.EnableHTTP2 = true
	bin.StartTLS()
	defer bin.Close()
	plain := httptest.NewServer(httpbin.New())
	defer plain.Close()
	const why = "httpbin only echoes"
	steps := []Step{
		{URL: "/basic-auth/probe/secret", Auth: &Auth{User: "probe", Password: "secret"}, Expect: []Text{"json.authorized"}},
		{URL: "/bearer", Auth: &Auth{Bearer: "{{ vars.id }}"}, Expect: []Text{"json.token == vars.id"}},
		{URL: "/gzip", Expect: []Text{"json.gzipped"}},
		{URL: "/deflate", Expect: []Text{"json.deflated"}},
		{URL: "/encoding/utf8", Expect: []Text{`html.text("h1") == "Unicode Demo"`, `body.contains("Σ")`}},
		{
			URL:     "/forms/post",
			Expect:  []Text{`html.count("input[name=size]") == 3`},
			Capture: []Field{{"action", `html.attr("form", "action")`}},
		},
		{
			Method: "POST", URL: "/post", ReadOnly: why,
			Multipart: []Part{{Name: "from", Content: "{{ vars.action }}"}, {Name: "upload", Filename: "ä.txt", Content: "a\r\nb"}},
			Expect:    []Text{`json.form.from == ["/post"]`, `json.files.upload == ["a\r\nb"]`},
		},
		{URL: "/cookies/set?basket=b-1", Expect: []Text{`cookies.basket == "b-1"`, `body.contains("b-1")`}},
		{URL: "/cookies/delete?basket=", Expect: []Text{`!("basket" in cookies)`}},
		{URL: "/response-headers?X-Order=order+4711", Capture: []Field{{"order", `headers["x-order"].find("order (\\d+)")`}}},
		{URL: "/anything/{{ vars.order }}", Expect: []Text{`json.url.endsWith("/anything/4711")`}},
		{URL: "/redirect/3", JSONSchema: `{"required": ["url"], "properties": {"args": {"type": "object"}}}`},
		{URL: "/stream/3", Expect: []Text{`body.split("\n").size() == 4`}},
		{URL: "/status/418", Status: []int{418}},
		{URL: "/uuid", Poll: &Poll{Until: "has(json.uuid)"}},
	}
	socket := Step{
		Protocol: WebSocket{URL: "/websocket/echo", Send: []Text{`{"id": "{{ vars.id }}"}`}},
		ReadOnly: why,
		Expect:   []Text{"json.id == vars.id"},
	}
	for _, base := range []string{bin.URL, plain.URL} {
		wantPass(t, mustRun(t, compile(t, Spec{
			BaseURL: Text(base),
			RootCAs: (&server{Server: bin}).ca(),
			Vars:    []Field{{"id", `"{{ uuid() }}"`}},
			Steps:   append(slices.Clip(steps), socket),
		}), RunOptions{}))
	}
}

func TestOtherCharsetsAreDecoded(t *testing.T) {
	for _, c := range []struct{ contentType, body, want string }{
		{"text/plain; charset=ISO-8859-1", "Gr\xf6\xdfe", "Größe"},
		{"text/plain; charset=ISO-8859-1", "Größe", "Größe"},
		{"text/plain; charset=Shift_JIS", "\x93\x8c\x8b\x9e", "東京"},
		{"text/plain; charset=utf-16le", "o\x00k\x00", "ok"},
		{"application/json", "\xff\xfe1\x002\x00", "12"},
		{"text/html", "<meta charset=windows-1251>\xc4\xe0", "<meta charset=windows-1251>Да"},
		{"application/xml", "<?xml version='1.0' encoding='ISO-8859-15'?>\xa4", "<?xml version='1.0' encoding='ISO-8859-15'?>€"},
	} {
		s := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", c.contentType)
			_, _ = io.WriteString(w, c.body)
		})
		wantPass(t, runSteps(t, Step{URL: s.url("/"), Expect: []Text{`body == "` + Text(c.want) + `"`}}))
	}
}

func TestMultipartDryRunCarriesItsMarkerAndHidesNoOverride(t *testing.T) {
	s := serve(t, reply(200, `{"dry_run":true}`))
	step := Step{
		Method:    "POST",
		URL:       s.url("/"),
		Multipart: []Part{{Name: "photo", Filename: `a"b.png`, ContentType: "image/png", Content: Insert("", "\x89PNG{{\x00\n")}},
		DryRun:    &DryRun{Form: []Field{{"dry_run", "true"}}, Proof: "json.dry_run"},
	}
	wantPass(t, runSteps(t, step))
	got := s.requests()[0]
	_, parameters, _ := mime.ParseMediaType(got.header.Get("Content-Type"))
	form, err := multipart.NewReader(strings.NewReader(got.body), parameters["boundary"]).ReadForm(1 << 20)
	if err != nil {
		t.Fatal(err)
	}
	photo := form.File["photo"][0]
	if photo.Filename != `a"b.png` || photo.Size != 8 || photo.Header.Get("Content-Type") != "image/png" ||
		form.Value["dry_run"][0] != "true" {
		t.Errorf("the server received %q", got.body)
	}
	step.Multipart = []Part{{Name: "_method", Content: "DELETE"}}
	wantProblem(t, Spec{Steps: []Step{step}}, "steps.0", "overrides the method")
	step.Multipart = []Part{{Name: "dry_run", Content: "false"}}
	wantProblem(t, Spec{Steps: []Step{step}}, "steps.0.dry_run", "collides")
}

func TestPageFailuresSayWhatWasThere(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `<h1> Sold <b>out</b><script>x()</script></h1><input name=csrf value="a&amp;b-secret">`)
	})
	for expression, want := range map[Text]string{
		`html.text("h1") == "Cart"`:               `html.text("h1") is "Sold out"`,
		`html.attr("form", "action") != ""`:       "no element matches",
		`html.attr("h1", "id") != ""`:             "no such attribute",
		`html.count("li") > 0`:                    `html.count("li") is 0`,
		`body.find("Order (\\d+)") != ""`:         "nothing matches",
		`html.attr("[name=csrf]", "value") == ""`: "is [hidden]",
	} {
		wantFailure(t, runSteps(t, Step{URL: s.url("/"), Expect: []Text{expression}}), ClassExpect, want)
	}
	for expression, want := range map[Text]string{
		`html.text("h1[") == ""`:    "not a CSS selector",
		`body.find("(") == ""`:      "missing closing )",
		`totp("not base32!") == ""`: "seed in base32",
	} {
		wantProblem(t, Spec{Steps: []Step{{URL: "https://a/", Expect: []Text{expression}}}}, "steps.0.expect", want)
	}
}

func TestJSONSchemaNamesThePlace(t *testing.T) {
	const schema = `{"properties": {"items": {"items": {"required": ["sku"], "properties": {"price": {"type": "number"}}}}, ` +
		`"token": {"pattern": "^x"}}}`
	for body, want := range map[string]string{
		`{"items":[{"sku":1,"price":1},{"sku":2,"price":"9"}]}`: "json_schema failed: at '/items/1/price': got string, want number",
		`{"items":[{},{}]}`:       "missing property 'sku', and 1 more",
		`{"token":"very-secret"}`: "at '/token': it does not meet pattern",
	} {
		wantFailure(t, runSteps(t, Step{URL: serve(t, reply(200, body)).url("/"), JSONSchema: schema}), ClassExpect, want)
	}
	s := serve(t, reply(200, "<html>"))
	wantFailure(t, runSteps(t, Step{URL: s.url("/"), JSONSchema: schema}), ClassBody, "not JSON")
	for schema, want := range map[string]string{
		`{"$ref": "` + s.URL + `/schema"}`: "into the schema itself",
		`{"type": "text"}`:                 "/type",
		"schema.json":                      "${file:",
	} {
		wantProblem(t, Spec{Steps: []Step{{URL: "https://a/", JSONSchema: Text(schema)}}}, "steps.0.json_schema", want)
	}
	if got := len(s.requests()); got != 1 {
		t.Errorf("the server received %d requests; a $ref must fetch nothing", got)
	}
}

func TestVarsAreChosenOnceARun(t *testing.T) {
	s := serve(t, reply(200, ""))
	j := compile(t, Spec{
		BaseURL: s.url(""), Vars: []Field{{"skus", `["A1","B2"]`}, {"sku", `"{{ pick(vars.skus) }}"`}, {"id", `"{{ uuid() }}"`}},
		Steps: []Step{
			{URL: "/{{ vars.sku }}/{{ vars.id }}"},
			{URL: "/{{ vars.sku }}/{{ vars.id }}", Headers: []Field{{"At", "{{ now() }}"}}},
		},
	})
	const runs = 40
	for range runs {
		wantPass(t, mustRun(t, j, RunOptions{}))
	}
	skus, ids := map[string]bool{}, map[string]bool{}
	for pair := range slices.Chunk(s.requests(), 2) {
		m := regexp.MustCompile(`^/(A1|B2)/([0-9a-f-]{36})$`).FindStringSubmatch(pair[0].uri)
		at, err := time.Parse(time.RFC3339, pair[1].header.Get("At"))
		if m == nil || pair[1].uri != pair[0].uri || err != nil || time.Since(at).Abs() > time.Hour {
			t.Fatalf("one run sent %s and %s at %s", pair[0].uri, pair[1].uri, pair[1].header.Get("At"))
		}
		skus[m[1]], ids[m[2]] = true, true
	}
	if len(skus) != 2 || len(ids) != runs {
		t.Errorf("%d runs used %d SKUs and %d ids", runs, len(skus), len(ids))
	}
}

func TestOneTimeCodeIsSentAndHidden(t *testing.T) {
	const seed = "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ"
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "wrong: "+r.Header.Get("X-Code"), http.StatusForbidden)
	})
	wantFailure(t, runSteps(t, Step{URL: s.url("/"), Headers: []Field{{"X-Code", `{{ totp("` + Insert("SEED", seed) + `") }}`}}}),
		ClassStatus, "wrong: [hidden]")
	if code := s.requests()[0].header.Get("X-Code"); len(code) != 6 {
		t.Errorf("the server received the code %q", code)
	}
}

func TestPollingEndsWithTheConditionAFailureOrTheTimeout(t *testing.T) {
	poll := func(timeout time.Duration, answer func(try int32) http.HandlerFunc) (Result, int) {
		var tries atomic.Int32
		s := serve(t, func(w http.ResponseWriter, r *http.Request) { answer(tries.Add(1))(w, r) })
		step := Step{
			URL:    s.url("/"),
			Status: []int{200, 404},
			Poll:   &Poll{Until: `json.state == "done"`, Every: 100 * time.Millisecond},
			Expect: []Text{"json.total == 3"},
		}
		return mustRun(t, compile(t, Spec{Timeout: timeout, Steps: []Step{step}}), RunOptions{}), int(tries.Load())
	}
	pending := reply(200, `{"state":"pending"}`)
	r, tries := poll(time.Minute, func(try int32) http.HandlerFunc {
		return []http.HandlerFunc{reply(404, ""), pending, reply(200, `{"state":"done","total":3}`)}[try-1]
	})
	wantPass(t, r)
	if tries != 3 || r.Steps[0].Paused < 200*time.Millisecond || r.Steps[0].Duration <= r.Steps[0].Paused {
		t.Errorf("%d tries in %s, with pauses of %s", tries, r.Steps[0].Duration, r.Steps[0].Paused)
	}
	r, tries = poll(time.Minute, func(try int32) http.HandlerFunc { return []http.HandlerFunc{pending, reply(503, "")}[min(try-1, 1)] })
	wantFailure(t, r, ClassStatus, "503")
	if tries != 2 {
		t.Errorf("a failing server was asked %d times", tries)
	}
	r, tries = poll(time.Minute, func(int32) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Retry-After", "120")
			pending(w, r)
		}
	})
	wantFailure(t, r, ClassExpect, `still false at try 1, the last within the journey's timeout of 1m0s: json.state is "pending"`)
	if tries != 1 {
		t.Errorf("a server that asked for a pause was asked %d times", tries)
	}

	unsafe := checkout("https://a/")
	unsafe.Poll = &Poll{Until: "json.done"}
	wantProblem(t, Spec{Steps: []Step{unsafe}}, "steps.0.poll", "cannot poll")
}

func TestTranscriptShowsAllButSecrets(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Set-Cookie", "sid=abc; Path=/")
		_, _ = fmt.Fprintf(w, "<meta content='page-token' name=csrf-token><p>\x1b[2J price 19.99, ticket t-4711-9999, key %s",
			r.Header.Get("X-Api-Key"))
	})
	j := compile(t, Spec{BaseURL: s.url(""), Headers: []Field{{"X-Api-Key", Insert("KEY", "key-value")}}, Steps: []Step{
		{URL: "/"},
		{
			Method:   "POST",
			URL:      "/login",
			Form:     []Field{{"user", "probe"}, {"password", "typed pass"}},
			ReadOnly: "signs in",
			Capture:  []Field{{"token", `body.find("t-[0-9-]+")`}},
		},
	}})
	r := mustRun(t, j, RunOptions{Transcript: true})
	text := r.Steps[0].Transcript + r.Steps[1].Transcript
	for _, want := range []string{
		"> GET " + s.URL + "/\n",
		"> X-Api-Key: ${KEY}\n",
		"< HTTP/1.1 200 OK\n",
		"< Set-Cookie: sid=[hidden]; Path=/\n",
		"> Cookie: sid=[hidden]\n",
		"> user=probe&password=[hidden]\n", "price 19.99",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
	for _, secret := range []string{"key-value", "typed", "page-token", "t-4711", "=abc", "\x1b"} {
		if strings.Contains(text, secret) {
			t.Errorf("%q shows in:\n%s", secret, text)
		}
	}
}

func TestPreviewSendsNothing(t *testing.T) {
	s := serve(t, reply(200, ""))
	order := checkout("/orders/{{ vars.id }}?q={{ vars.id }}")
	order.JSON, order.DryRun.JSON = `{"id":"{{ vars.id }}","password":"`+Insert("PASSWORD", "hunter22")+`"}`, `{"dry":true}`
	var text string
	for _, step := range compile(t, Spec{
		BaseURL: s.url(""),
		Auth:    &Auth{OAuth2: &OAuth2{TokenURL: "/token", ClientID: "probe", ClientSecret: "hunter23", CredentialsInBody: true}},
		Steps: []Step{
			{URL: "/", Capture: []Field{{"id", "json.id"}}}, order, {URL: "{{ json.next }}"},
			{Protocol: TCP{Address: Text(s.address()), Send: "GET {{ vars.id }}"}, ReadOnly: "only reads"},
			{Protocol: GRPC{Address: Text(s.address()), Method: "a.B/C"}},
			{Protocol: WebSocket{URL: "/ws"}},
			{Protocol: DNS{Name: "a.test", Server: Text(s.address())}},
		},
	}).Preview() {
		text += step.Transcript
	}
	for _, want := range []string{
		"> POST " + s.URL + "/token\n",
		"client_secret=[hidden]",
		"> POST " + s.URL + "/orders/{{ vars.id }}?q={{ vars.id }}\n",
		"> X-Dry-Run: true\n",
		`> {"id":"{{ vars.id }}","password":"${PASSWORD}","dry":true}`,
		"> GET {{ json.next }}\n",
		"> GET {{ vars.id }}\n",
		"/a.B/C\n",
		"NO_SIDE_EFFECTS",
		"> A a.test at",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
	if got := len(s.requests()); got != 0 || strings.Contains(text, "hunter2") {
		t.Errorf("the server received %d requests, and the preview is:\n%s", got, text)
	}
}
