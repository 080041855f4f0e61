package config

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

var testEnv = map[string]string{"PASSWORD": "s3cret-${NOT_AGAIN}-{{ 1 }}", "EMPTY": "", "EVERY": "5s"}

func parse(text string) (*Config, error) {
	return Parse("p.yaml", []byte(text), func(name string) (string, bool) { value, ok := testEnv[name]; return value, ok })
}

func mustParse(t *testing.T, text string) *Config {
	t.Helper()
	c, err := parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

const (
	oneStep    = "    steps: [{url: http://shop.test/}]\n"
	oneJourney = "journeys:\n  - name: a\n" + oneStep
)

func TestExampleIsValidWithoutAnyEnvironment(t *testing.T) {
	text, err := os.ReadFile("../../config.example.yaml")
	if err != nil {
		t.Fatal(err)
	}
	if c := mustParse(t, string(text)); len(c.Journeys) != 3 || len(c.Kubernetes) != 1 || len(c.Actuators) != 1 || len(c.Warnings) > 0 {
		t.Errorf("got %+v", c)
	}
}

func TestDefaults(t *testing.T) {
	c := mustParse(t, oneJourney)
	j := c.Journeys[0]
	if j.Service != "a" || j.Schedule.Interval() != time.Minute || j.Jitter != 6*time.Second || j.Timeout != 10*time.Second ||
		j.Slow != 0 || j.Rule != (alerting.Rule{Tolerate: 0.01, Confirm: true, MergeRecurrences: true}) {
		t.Errorf("journey: %+v", j)
	}
	if !reflect.DeepEqual(c.Listen, Listen{Admin: "127.0.0.1:9470", Public: "127.0.0.1:9471"}) || c.Storage.Path != "probe.db" ||
		c.Services[0].Public != nil {
		t.Errorf("config: %+v", c)
	}
}

func TestJourneysOverrideTheDefaultsBlock(t *testing.T) {
	c := mustParse(t, "defaults: {every: 20s, jitter: 50%, slow: 2s, alert: {consecutive: 2}}\n"+oneJourney+
		"  - name: b\n    every: 1m\n    slow: off\n    alert: {tolerate: 5%}\n"+oneStep+
		"  - name: c\n    cron: 0 9 * * *\n"+oneStep)
	var got []string
	for _, j := range c.Journeys {
		got = append(got, fmt.Sprint(j.Schedule, " ", j.Jitter, " ", j.Slow, " ", j.Rule))
	}
	const want = "every 20s 10s 2s {0 false 2 false}|every 1m0s 30s 0s {0.05 true 0 true}|" +
		"cron 0 9 * * * (UTC) 30s 2s {0 false 2 false}"
	if strings.Join(got, "|") != want {
		t.Errorf("got %q", got)
	}
}

func TestEveryWordForOffWorksWhereverSomethingCanBeTurnedOff(t *testing.T) {
	for _, off := range []string{"off", "false", "no", "none", "Off"} {
		c := mustParse(t, strings.ReplaceAll(`
listen: {admin: OFF, public: OFF}
defaults: {slow: 2s}
services: {name: a, pods: OFF, public: OFF}
journeys:
  name: a
  slow: OFF
  tls: {warn_days: OFF}
  alert: {confirm: OFF, flapping: OFF}
  steps: {url: "http://shop.test/"}
`, "OFF", off))
		if !reflect.DeepEqual(c.Listen, Listen{}) || c.Services[0].Pods.Sample != 0 || c.Services[0].Public != nil {
			t.Errorf("%s: listeners %+v, service %+v", off, c.Listen, c.Services[0])
		}
		if j := c.Journeys[0]; j.Slow != 0 || j.CertificateNotice >= 0 || j.Rule.Confirm || j.Rule.MergeRecurrences {
			t.Errorf("%s: journey %+v", off, j)
		}
	}
}

func TestDurationsAsPeopleWriteThem(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"90d": 90 * 24 * time.Hour, "1.5h": 90 * time.Minute, "10 s": 10 * time.Second, "1h 30m": 90 * time.Minute,
		"5 minutes": 5 * time.Minute, `"100ms"`: 100 * time.Millisecond, "${EVERY}": 5 * time.Second, "${EMPTY:-2s}": 2 * time.Second,
	} {
		if got := mustParse(t, oneJourney+"    every: "+text).Journeys[0].Schedule.Interval(); got != want {
			t.Errorf("%s is %s", text, got)
		}
	}
}

// sent runs the config's first journey, and returns what the server received.
func sent(t *testing.T, text string, save func(string) string) string {
	t.Helper()
	requests := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests <- fmt.Sprintf("%s %s %s %s", r.Method, r.RequestURI, r.Header["X-Note"], body)
	}))
	defer server.Close()
	result, err := mustParse(t, save(strings.ReplaceAll(text, "SHOP", server.URL))).Journeys[0].Run(t.Context(), checks.RunOptions{})
	if err != nil || result.Failure != nil {
		t.Fatalf("%v, %+v", err, result.Failure)
	}
	return <-requests
}

var savedAs = map[string]func(string) string{
	"plain": func(s string) string { return s },
	"BOM":   func(s string) string { return "\uFEFF" + s },
	"CRLF":  func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
	"UTF-16": func(s string) string {
		s, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(s, "\n", "\r\n"))
		return s
	},
}

func TestUTF16WithoutAMarkIsRefusedByName(t *testing.T) {
	for _, order := range []unicode.Endianness{unicode.BigEndian, unicode.LittleEndian} {
		text, _ := unicode.UTF16(order, unicode.IgnoreBOM).NewEncoder().String("journeys: []\n")
		if _, err := parse(text); !strings.HasPrefix(fmt.Sprint(err), "p.yaml: this looks like UTF-16 without a byte order mark") {
			t.Errorf("%q gives %v", text, err)
		}
	}
}

func TestRequestBytesAndErrorPositionsDoNotDependOnTheEditor(t *testing.T) {
	const text = `journeys:
  - name: Größe
    steps:
      - method: post
        url: SHOP/東京
        read_only: searches
        status: "200"
        follow_redirects: no
        expect: status == 200
        body: |
          one
          twö
`
	for name, save := range savedAs {
		if got := sent(t, text, save); got != "POST /%E6%9D%B1%E4%BA%AC [] one\ntwö\n" {
			t.Errorf("%s: sent %q", name, got)
		}
		_, err := parse(save("journeys:\n  - {name: 東京, evry: 5s, steps: [{url: http://a.test}]}\n"))
		if !strings.HasPrefix(fmt.Sprint(err), "p.yaml:2:16: ") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestValuesAreSentAsTyped(t *testing.T) {
	got := sent(t, `
x-post: &post {method: POST, read_only: searches, url: SHOP/wrong}
journeys:
  - name: a
    steps:
      - <<: *post
        url: SHOP/
        query: {tag: [a, b]}
        headers: {X-Note: "pa$word $$ $${PASSWORD} ${EMPTY}${UNSET:-{{ x}"}
        json: {p: "${PASSWORD}", id: 9007199254740993, price: 1.10, ok: True, word: yes, day: 2027-01-01, none: , q: "010", list: [1, null]}
`, savedAs["plain"])
	const want = `POST /?tag=a&tag=b [pa$word $$ ${PASSWORD} {{ x] {"p":"s3cret-${NOT_AGAIN}-{{ 1 }}","id":9007199254740993,"price":1.10,` +
		`"ok":true,"word":"yes","day":"2027-01-01","none":null,"q":"010","list":[1,null]}`
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestEveryMistakeIsReportedAtOnce(t *testing.T) {
	_, err := parse(`journeys:
  - name: a
    every: 30
    timout: 5s
    steps:
      - method: POST
        url: https://shop.test/${UNSET}
        expect: [json.ok, "json.total >"]
notifiers:
  - name: oncall
    slack: {token: abc}
`)
	problems, _ := errors.AsType[Problems](err)
	var places []string
	for _, p := range problems {
		places = append(places, fmt.Sprint(p.Line, ":", p.Column))
	}
	if got := strings.Join(places, " "); got != "3:12 4:5 6:17 7:14 8:27 11:12" {
		t.Errorf("places are %s:\n%v", got, err)
	}
}

func TestEachMistakeGetsOneErrorWithItsPlaceAndFix(t *testing.T) {
	step := func(lines string) string {
		return "journeys:\n  - name: a\n    steps:\n      - url: http://shop.test/\n        " + lines + "\n"
	}
	const notifier = "notifiers: [{name: oncall, slack: {webhook_url: https://hooks.test/x}}]\n"
	for _, c := range []struct{ text, want string }{
		{"", "p.yaml: the config has no journeys"},
		{"- a", "p.yaml:1:1: the config must be a mapping"},
		{"endpoints: []", `p.yaml:1:1: unknown key "endpoints" in the config; did you mean "journeys"?`},
		{"journeys:\n  - name: #1\n" + oneStep, "p.yaml:2:5: name is empty"},
		{"journeys:\n  - name: a\n", "p.yaml:2:5: a journey has no steps"},
		{oneJourney + "  - name: a\n" + oneStep, `p.yaml:4:11: another journey is also named "a" at p.yaml:2:11`},
		{oneJourney + "  -\n", "p.yaml:4:4: this item of journeys is empty"},
		{oneJourney + "    name: b", `p.yaml:4:5: "name" is set twice; the first is on line 2`},
		{oneJourney + "    every: 30", `p.yaml:4:12: every: "30" is not a duration: it has no unit; write 30s`},
		{oneJourney + "    every: 0s", "p.yaml:4:12: every must be at least 100ms"},
		{oneJourney + "    every: ${PASSWORD}", `p.yaml:4:12: "${PASSWORD}" is not a duration`},
		{oneJourney + "    interval: 5s", `did you mean "every"?`},
		{oneJourney + "    baseUrl: http://a", `did you mean "base_url"?`},
		{oneJourney + "    jitter: 2m", "p.yaml:4:13: jitter (2m0s) is longer"},
		{oneJourney + "    slow: 20s", "p.yaml:4:11: slow (20s) must be less than timeout (10s)"},
		{oneJourney + "    cron: 0 0 30 2 *", "p.yaml:4:11: \"0 0 30 2 *\" is not a usable cron spec: no date"},
		{oneJourney + "    cron: CRON_TZ=UTC", "p.yaml:4:11: "},
		{
			oneJourney + "    cron: */5 * * * *",
			"p.yaml:4:11: this is not valid YAML (did not find expected alphabetic or numeric character); a value that starts with",
		},
		{
			oneJourney + "\tevery: 5s",
			"p.yaml:4:1: this is not valid YAML (found character that cannot start any token); indent with spaces",
		},
		{
			"```yaml\n" + oneJourney,
			"p.yaml:1:1: this is not valid YAML (found character that cannot start any token); this is a Markdown fence",
		},
		{
			"listen:\n  admin:\u00a0off # no\n  public: off\n" + oneJourney,
			"p.yaml:2:9: this is not valid YAML (did not find expected key); this is a no-break space",
		},
		{oneJourney + "   every: 5s", "p.yaml:4:4: this is not valid YAML"},
		{oneJourney + "    alert: {tolerate: 1}", "p.yaml:4:23: tolerate must be a percentage"},
		{oneJourney + "    cron: '@daily'\n    timezone: CEST", "p.yaml:5:15: unknown time zone"},
		{oneJourney + "---\njourneys: [", "p.yaml:5:"},
		{oneJourney + "x-a: &a [*a]", "p.yaml:4:10: the alias *a is inside its own anchor"},
		{oneJourney + "x-a: caf\xe9", "p.yaml:4:9: this character is not valid UTF-8"},
		{oneJourney + "defaults: {base_url: shop.test}", `p.yaml:4:22: "shop.test" is not a full URL`},
		{oneJourney + "listen: {admin: ':9470'}", "p.yaml:4:17: an admin listener beyond loopback needs a token"},
		{oneJourney + "listen: {public: 9471}", "p.yaml:4:18: public must be a host and port"},
		{
			oneJourney + "    service: chekout\nservices: [name: checkout]",
			`p.yaml:4:14: no service is declared as "chekout"; did you mean "checkout"`,
		},
		{oneJourney + "services: [{name: a, readiness: {min_ready: 2}}]", "p.yaml:4:33: readiness needs one of: kubernetes, http"},
		{
			oneJourney + "services: [{name: a, depends_on: b}, {name: b, depends_on: a}]",
			"p.yaml:4:60: depends_on goes in a circle: a → b → a",
		},
		{oneJourney + "services: [{name: a, slo: {target: 100%}}]", "p.yaml:4:36: target must be a percentage from 0% to 99.9999%"},
		{oneJourney + "notifiers:\n  - name: n\n    slack:\n      token: x\n      channel: #ops", "p.yaml:8:7: channel is empty"},
		{oneJourney + "notifiers: [{name: n, slack: {webhook_url: '${PASSWORD}'}}]", "p.yaml:4:44: webhook_url must be a URL"},
		{oneJourney + "notifiers: [{name: n, pagerduty: {routing_key: short}}]", "p.yaml:4:48: an Events API v2 integration key has 32"},
		{oneJourney + "notifiers: [{name: n, grouping: on, webhook: {url: 'http://a'}}]",
			"p.yaml:4:33: a webhook and Alertmanager get every"},
		{oneJourney + notifier + "routes: [{notifiers: oncal}]", `p.yaml:5:22: there is no notifier named "oncal"; did you mean "oncall"?`},
		{oneJourney + notifier + "routes: [{notifiers: oncall, services: b}]", `p.yaml:5:40: there is no service named "b"`},
		{
			oneJourney + notifier + "routes: [{notifiers: oncall, severities: high}]",
			"p.yaml:5:42: severities must be one of critical, warning",
		},
		{oneJourney + notifier + "routes: [{notifiers: oncall, mention: '@sam'}]", "p.yaml:5:39: Slack cannot mention"},
		{oneJourney + "maintenance: [{name: m, start: 2027-01-01 10:00, duration: 1h}]", "p.yaml:4:32: start has no time zone"},
		{oneJourney + "maintenance: [{name: m, start: 2027-01-02T10:00Z, end: 2027-01-01T10:00Z}]", "p.yaml:4:56: end must be after start"},
		{oneJourney + "maintenance: [{name: m, cron: '* 3 * * *', duration: 1h}]", "p.yaml:4:54: the window lasts longer"},

		{step("headers: {Authorization: {{ vars.t }}}"), "p.yaml:5:34: a value that starts with {{ must be in quotes"},
		{
			step("headers:\n          X-A: {{ vars.t }} and more"),
			"p.yaml:6:16: this is not valid YAML (did not find expected key); a value that starts with {{ must be in quotes",
		},
		{step("headers: {X-A: ${PASSWORD}}"), "p.yaml:5:24: this is not valid YAML (did not find expected ',' or '}'); inside { } or [ ]"},
		{step("headers: {X-A: “a”}"), "p.yaml:5:24: use straight quotes"},
		{step("expect: ! json.error"), "p.yaml:5:17: a value that starts with ! must be in quotes"},
		{step("expect:\n          - !has(json.error)"), "p.yaml:6:13: a value that starts with ! must be in quotes"},
		{step("expects: [json.ok]"), `p.yaml:5:9: unknown key "expects" in a step; did you mean "expect"?`},
		{step("method: POST\n        read_only: true"), "p.yaml:6:20: read_only takes a reason in words"},
		{step("method: POST\n        dry_run: true"), "p.yaml:6:18: dry_run needs a marker and a proof"},
		{step("method: GET\n        json: {zip: 01234}"), `p.yaml:6:21: "01234" could be text or a number`},
		{step("method: GET\n        json: '{\"a\": 1}'"), "p.yaml:6:15: this JSON is in quotes"},
		{step("method: GET\n        json: {a: ['{{ x }}']}"), "p.yaml:6:20: cannot use `x`"},
		{step("<<: {a: 1}\n        x-b: {<<: {a: 1}, [1]: 2}"), `p.yaml:5:14: unknown key "a" in a step; it can have auth, body,`},
	} {
		_, err := parse(c.text)
		problems, _ := errors.AsType[Problems](err)
		if len(problems) != 1 || !strings.Contains(problems[0].String(), c.want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("for\n%s\nwant %s\ngot  %v", c.text, c.want, err)
		}
	}
}

func TestAliasBombIsRefused(t *testing.T) {
	text := "x-0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		text += fmt.Sprintf("x-%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	if _, err := parse(text + oneJourney); !strings.Contains(fmt.Sprint(err), "aliases expanded") {
		t.Errorf("got %v", err)
	}
}

func writeFiles(t *testing.T, files map[string]string) string {
	t.Helper()
	folder := t.TempDir()
	for name, text := range files {
		path := filepath.Join(folder, name)
		err := os.MkdirAll(filepath.Dir(path), 0o750)
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			err = errors.Join(err, os.Symlink(target, path))
		} else {
			err = errors.Join(err, os.WriteFile(path, []byte(text), 0o600))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

func TestFileThatAValueNamesMayHaveAByteOrderMark(t *testing.T) {
	for encoding, content := range map[string]string{"UTF-8": "\xef\xbb\xbfab\r\n", "UTF-16": "\xff\xfea\x00b\x00\r\x00\n\x00"} {
		c, err := Load(writeFiles(t, map[string]string{"a.yaml": "journeys:\n  - name: ${file:name.txt}\n" + oneStep, "name.txt": content}))
		if err != nil {
			t.Fatalf("%s: %v", encoding, err)
		}
		if got := c.Journeys[0].Name(); got != "ab" {
			t.Errorf("%s: the name is %q", encoding, got)
		}
	}
}

func TestConfigMapFolderIsReadOnceAndWhole(t *testing.T) {
	folder := writeFiles(t, map[string]string{
		"..2026/a.yaml": oneJourney + "---\n---\njourneys:\n  - name: b\n" + oneStep +
			"storage: {path: data/x.db}\nservices:\nnotifiers: []\n",
		"..data": "-> ..2026", "a.yaml": "-> ..data/a.yaml", "again.yaml": "-> a.yaml", "loop": "-> .",
		"team/c.YML": "journeys:\n  - name: ${file:name.txt}\n" + oneStep, "team/name.txt": "c\n", "notes.txt": "not: [yaml",
	})
	c, err := Load(folder)
	if err != nil {
		t.Fatal(err)
	}
	var got string
	for _, j := range c.Journeys {
		got += j.Name()
	}
	if got != "abc" || c.Storage.Path != filepath.Join(folder, "data/x.db") {
		t.Errorf("journeys %s, database %s", got, c.Storage.Path)
	}
}

func TestClashesAcrossFilesNameBothPlaces(t *testing.T) {
	folder := writeFiles(t, map[string]string{"a.yaml": oneJourney + "location: eu", "b.yaml": oneJourney + "location: us"})
	_, err := Load(folder)
	want := "b.yaml:2:11: another journey is also named \"a\" at a.yaml:2:11; give each its own name\n" +
		"b.yaml:4:11: location is already set at a.yaml:4:11; keep it in one place"
	if got := strings.ReplaceAll(fmt.Sprint(err), folder+"/", ""); got != want {
		t.Errorf("got %s", got)
	}
}

func TestRecurringWindowFollowsItsZone(t *testing.T) {
	m := mustParse(t, oneJourney+"maintenance: [{name: m, cron: 0 23 * * SAT, duration: 2h, timezone: Australia/Perth}]").Maintenance[0]
	start, end, ok := m.Occurrence(time.Date(2027, 1, 2, 16, 30, 0, 0, time.UTC)) // Sunday 00:30 in Perth
	if !ok || start.UTC().Format(time.DateTime) != "2027-01-02 15:00:00" || end.Sub(start) != 2*time.Hour {
		t.Errorf("from %s to %s", start, end)
	}
}

func TestAnOffsetIsReadWithOrWithoutItsColon(t *testing.T) {
	for _, start := range []string{"2027-01-31 22:00+02:00", "2027-01-31 22:00+0200", "2027-01-31 22:00:00 +0200"} {
		m := mustParse(t, oneJourney+"maintenance: [{name: m, start: '"+start+"', duration: 1h}]").Maintenance[0]
		if got := m.Start.UTC().Format(time.DateTime); got != "2027-01-31 20:00:00" {
			t.Errorf("%s is %s", start, got)
		}
	}
}
