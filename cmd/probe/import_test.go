package main

import (
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/probe/probe/internal/testkit/probetest"
)

// listener notes each request, without what differs between any two clients.
type listener struct {
	mu       sync.Mutex
	requests []string
}

func (l *listener) take() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer func() { l.requests = nil }()
	return l.requests
}

func (l *listener) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	raw, _ := io.ReadAll(r.Body)
	body := string(raw)
	var document any
	switch mediaType, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); {
	case mediaType == "application/json" && json.Valid(raw):
		decoder := json.NewDecoder(strings.NewReader(body))
		decoder.UseNumber()
		_ = decoder.Decode(&document)
		body = fmt.Sprintf("%#v", document)
	case mediaType == "application/x-www-form-urlencoded":
		body, _ = url.QueryUnescape(strings.ReplaceAll(body, "&", "\n"))
	case mediaType == "multipart/form-data":
		r.Header.Set("Content-Type", mediaType)
		parts := multipart.NewReader(strings.NewReader(body), parameters["boundary"])
		body = ""
		for part, err := parts.NextPart(); err == nil; part, err = parts.NextPart() {
			content, _ := io.ReadAll(part)
			body += fmt.Sprintf("%q %q %q %q\n", part.FormName(), part.FileName(), part.Header.Get("Content-Type"), content)
		}
	}
	for _, name := range []string{"X-Synthetic", "Traceparent", "Accept-Encoding", "Content-Length", "Connection"} {
		r.Header.Del(name)
	}
	if agent := r.UserAgent(); strings.HasPrefix(agent, "curl/") || strings.HasPrefix(agent, "probe/") {
		r.Header.Del("User-Agent")
	}
	l.mu.Lock()
	l.requests = append(l.requests, fmt.Sprintf("%s %s %q %q %q %q", r.Method, r.Host, r.URL.Path, r.URL.Query(), r.Header, body))
	l.mu.Unlock()
	if r.URL.Path == "/moved" {
		http.Redirect(w, r, "/here", http.StatusFound)
	}
}

var undeclaredStep = regexp.MustCompile(`(?m)^( +)(method: POST|tcp:)$`)

// importAndDeclare replaces the config with an import, whose POSTs and TCP steps it declares as a person would.
func importAndDeclare(t *testing.T, p *probetest.Probe, input, flags string) {
	t.Helper()
	probetest.Must(t, os.WriteFile(filepath.Join(p.Folder, "input"), []byte(input), 0o600))
	probetest.Must(t, os.Remove(filepath.Join(p.Folder, "probe.yaml")))
	p.Expect("import input -o probe.yaml "+flags, 0)
	written, err := os.ReadFile(filepath.Join(p.Folder, "probe.yaml"))
	probetest.Must(t, err)
	p.Configure(undeclaredStep.ReplaceAllString(string(written), "${1}read_only: the test's server keeps nothing\n$0"))
}

func TestImportSendsWhatCurlSends(t *testing.T) {
	t.Parallel()
	heard := &listener{}
	server := httptest.NewServer(heard)
	t.Cleanup(server.Close)
	_, port, _ := net.SplitHostPort(server.Listener.Addr().String())
	script := strings.NewReplacer("URL", server.URL, "PORT", port).Replace(`
curl 'URL/a%20b/é?x=1&x=2&y=%7B%7D+z#part' -H 'Accept: text/plain' -H 'X-Twice: 1' -H 'X-Twice: 2' -H 'X-Empty;' ` +
		`-A agent/1 -e https://from.test/ -r 0-9
curl -sSL URL/moved 'URL/second?a=1' --url-query 'c=é &'
curl -I "URL/list\[0\]?n=$NUMBER" -H "X-Text: \$$NUMBER \${NUMBER} {{ uuid() }} \"q\" \\ {$NUMBER}"
curl URL/ -u 'me:p:ss ${w}' -b 'a=1; b=2' -H 'Host: other.test'
curl URL/ --oauth2-bearer t0ken-value -G -d a=1 --data-urlencode 'b=x&y z' --url-query 'c=é' -d 'api_key=k%2B3y'
curl URL/ -d a=1 -d 'b=x+y&b=%26' --data-urlencode 'text={{ x }} ${y} $${z} ${{' --data-raw '<<=@a' -d empty=
curl URL/ -d 'a=1&b=2&a=3&bare&api_key=k%2B3y'
curl URL/ -XPOST
curl URL/ -X GET -H 'Content-Type: text/plain' --data-binary $' it\'s\ttabbed\r\n\303\251\x21 {{ x }} ${y}\n\n'
curl URL/ --json '{"s":["true","1","null","","~","0x1F","2001-01-01","“q”","!t"," a\n","${x}","{{{y}}}","\u2028\u0000"],` +
		`"n":[1.50,-0,1e3,12345678901234567890123],"o":{"<<":{},"":[],"a: b":null,"yes":true},"pin":1234}'
curl URL/ --json '{"{{k}}":"{{v}}","big":1e999}'
curl URL/ -H 'Content-Type: application/json' -d '{{not json}}'
curl URL/ -H 'Content-Type: application/json; charset=utf-8' -d @- <<EOF
{"n": "$NUMBER",
 "m": "\$NUMBER"}
EOF
curl URL/ -H 'Content-Type: application/octet-stream' --data-binary @note.txt
curl URL/ -F a=1 -F a=2 -F 'b="x;y";type=text/x' --form-string 'c=@{{ d }}' ` +
		`-F up=@photo.png -F 'e=<note.txt' -F 'f=@note.txt;filename=other.bin;type=a/b'
curl URL/graphql -H 'Content-Type: application/json' -d '{"query":"{ a(s: \"{{\") }", "extensions": {}}'
curl http://localhost:PORT/resolved --resolve localhost:PORT:127.0.0.1
`)
	p := probetest.New(t, "")
	p.Env = []string{
		"NUMBER=42", "SITE_PASSWORD=p:ss ${w}", "SITE_COOKIE=a=1; b=2", "SITE_TOKEN=t0ken-value", "SITE_API_KEY=k+3y", "SITE_PIN=1234",
	}
	probetest.Must(t, os.WriteFile(filepath.Join(p.Folder, "note.txt"), []byte("one\n${two} {{ three }}"), 0o600))
	probetest.Must(t, os.WriteFile(filepath.Join(p.Folder, "photo.png"), []byte("\x89PNG\xff\r\n"), 0o600))
	bash := exec.CommandContext(t.Context(), "bash", "-ec", script)
	bash.Dir, bash.Env = p.Folder, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.Folder, "NUMBER=42"}
	if output, err := bash.CombinedOutput(); err != nil {
		t.Fatalf("this test needs bash and curl: %v\n%s", err, output)
	}
	want := heard.take()

	importAndDeclare(t, p, script, "")
	if sent := heard.take(); len(sent) > 0 {
		t.Fatalf("import sent %q", sent)
	}
	p.Expect("check", 0, "2 passed")
	got := heard.take()
	if len(got) != len(want) || len(want) < strings.Count(script, "curl ") {
		t.Fatalf("probe sent %d requests, and curl %d", len(got), len(want))
	}
	slices.Sort(got)
	slices.Sort(want)
	for i := range want {
		if got[i] != want[i] {
			t.Errorf("probe sent\n%s\ncurl sent\n%s", got[i], want[i])
		}
	}
}

// monitored answers /STATUS with that status and one JSON document. A 302 leads to a 503.
func monitored(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status, _ := strconv.Atoi(r.URL.Path[1:])
		if user, password, given := r.BasicAuth(); given && user+":"+password != "me:hunter2" {
			status = http.StatusUnauthorized
		}
		w.Header().Set("Location", "/503")
		w.Header().Set("X-Zone", "eu-1")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, `{"status":"UP","n":5,"text":"5","ratio":5.5,"ok":true,"none":null,`+
			`"list":[{"id":1},{"id":2}],"in":{"a-b":"x/y"},"t":"{{ a }}"}`+"\n")
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// wantVerdicts runs the journeys, each of which has "passes" or "fails" in its name.
func wantVerdicts(t *testing.T, p *probetest.Probe, count int) {
	t.Helper()
	output := p.Expect("check", 1)
	if right := regexp.MustCompile(`(?m)^(PASS +passes|FAIL +fails)`).FindAllString(output, -1); len(right) != count {
		t.Errorf("%d of %d verdicts are the original's:\n%s", len(right), count, output)
	}
}

func TestImportedGatusConditionsKeepTheirVerdicts(t *testing.T) {
	t.Parallel()
	base, config := monitored(t), "endpoints:\n"
	cases := strings.Split(strings.TrimSpace(`
passes 200 [STATUS] == 200
fails 201 [STATUS] == 200
passes 429 [STATUS] == any(200, 429)
passes 404 [STATUS] < 500
fails 302 [STATUS] < 400
fails 302 [STATUS] == any(200, 302)
fails 500 [STATUS] != 500
passes 204 300 > [STATUS]
passes 503 [CONNECTED] == true
passes 200 [RESPONSE_TIME] < 60000
fails 200 [RESPONSE_TIME] > 1m
passes 200 [BODY].status == UP
fails 200 [BODY].status == up
passes 200 [BODY].status == any(UP, DEGRADED)
fails 200 [BODY].status != any(UP, DEGRADED)
passes 200 [BODY].n == 5
passes 200 [BODY].text == 5
fails 200 [BODY].text != 5
passes 200 [BODY].n == [BODY].text
passes 200 [BODY].ok == true
passes 200 [BODY].missing != true
fails 200 [BODY].missing == true
passes 200 [BODY].text >= 5
fails 200 [BODY].ratio > 5
passes 200 [BODY].list[1].id == 2
passes 200 [BODY].in.a-b == x/y
passes 200 [BODY].t == {{ a }}
passes 200 len([BODY].list) == 2
fails 200 len([BODY].list) > 2
passes 200 len([BODY]) > 100
passes 200 has([BODY].list[0].id) == true
passes 200 has([BODY].errors.first) == false
fails 200 has([BODY].none) == true
fails 200 has([BODY].status) != true
passes 200 [BODY] == pat(*"UP"*)
fails 200 [BODY] == pat("UP"*)
passes 200 [BODY].status == pat([T-V]?)
fails 200 [BODY] != pat(*xy*)
passes 200 [BODY] != pat(*DOWN*)`), "\n")
	for i, line := range cases {
		c := strings.SplitN(line, " ", 3)
		config += fmt.Sprintf("  - {name: %s %d, url: %q, conditions: [%q]}\n", c[0], i, base+"/"+c[1], c[2])
	}
	p := probetest.New(t, "")
	importAndDeclare(t, p, config, "")
	wantVerdicts(t, p, len(cases))
}

func TestImportedBlackboxModulesKeepTheirVerdicts(t *testing.T) {
	t.Parallel()
	base, config, flags := monitored(t), "modules:\n", ""
	const ask = `{send: "GET /200 HTTP/1.0\r"}, {send: "\r"}`
	cases := strings.Split(strings.TrimSpace(`
passes 204 http: {}
fails 404 http: {}
passes 404 http: {valid_status_codes: [404]}
fails 302 http: {valid_status_codes: [200, 302]}
passes 302 http: {valid_status_codes: [302], follow_redirects: false}
passes 200 http: {method: POST, body: a, basic_auth: {username: me, password: hunter2}}
fails 200 http: {basic_auth: {username: you, password: hunter2}}
fails 200 http: {fail_if_not_ssl: true}
fails 200 http: {body_size_limit: 10B}
passes 200 http: {fail_if_body_matches_regexp: [DOWN], fail_if_body_not_matches_regexp: ['"n":\d', '{{ a }}']}
fails 200 http: {fail_if_body_matches_regexp: [DOWN, UP]}
passes 200 http: {fail_if_body_json_not_matches_cel: "body.list.all(i, i.id > 0) && body.status == 'UP'"}
fails 200 http: {fail_if_body_json_matches_cel: "body.ok || body.n == 1"}
passes 200 http: {fail_if_header_not_matches: [{header: X-Zone, regexp: ^eu}], `+
		`fail_if_header_matches: [{header: X-No, regexp: ., allow_missing: true}]}
fails 200 http: {fail_if_header_matches: [{header: X-No, regexp: .}]}
passes 200 tcp: {query_response: [`+ask+`, {expect: "^X-Zone: eu-1$"}]}
fails 200 tcp: {query_response: [`+ask+`, {expect: "^eu-1"}]}`), "\n")
	for i, line := range cases {
		c := strings.SplitN(line, " ", 3)
		prober, _, _ := strings.Cut(c[2], ":")
		config += fmt.Sprintf("  %s%d: {prober: %s, %s}\n", c[0], i, prober, c[2])
		target := base + "/" + c[1]
		if prober == "tcp" {
			target = strings.TrimPrefix(base, "http://")
		}
		flags += fmt.Sprintf(" --target %s%d=%s", c[0], i, target)
	}
	p := probetest.New(t, "")
	p.Env = []string{"SITE_PASSWORD=hunter2"}
	importAndDeclare(t, p, config, flags)
	wantVerdicts(t, p, len(cases))
}
