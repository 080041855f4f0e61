package importer

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestInputAsEditorsSaveIt(t *testing.T) {
	for _, e := range []struct {
		text string
		o    Options
	}{
		{"curl 'https://shop.test/é' \\\n -H 'A: b'\n", Options{}},
		{strings.ReplaceAll(harExamples[0].input, `},`, "},\n"), Options{}},
		{gatusExamples[0].input, Options{}},
		{recorded(click("text/Café")), Options{}},
		{"modules:\n  é:\n    prober: http\n", Options{Targets: []string{"shop.test"}}},
	} {
		want := imported(t, e.text, e.o)
		windows := strings.ReplaceAll(e.text, "\n", "\r\n")
		saved := []string{windows, "\uFEFF" + windows}
		for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
			wide, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(windows)
			saved = append(saved, wide)
			_, err := Import(Input{"input", []byte(wide[2:])}, e.o)
			if !strings.Contains(fmt.Sprint(err), "input: this looks like UTF-16 without a byte order mark") {
				t.Errorf("without its mark, %.40q gives %v", wide, err)
			}
		}
		for _, text := range saved {
			if got := imported(t, text, e.o); !bytes.Equal(got.YAML, want.YAML) {
				t.Errorf("%.40q gives:\n%s\nwant:\n%s", text, got.YAML, want.YAML)
			}
		}
	}
}

func TestRefusalsSayWhyAndQuoteNoValue(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 8))
	}
	for _, c := range []struct {
		input, want string
		o           Options
	}{
		{input: " \n", want: "nothing in it"},
		{input: "hunter2", want: "name it with --format"},
		{input: "hunter2", want: "no curl command", o: Options{Format: "curl"}},
		{input: "hunter2", want: "not a Gatus config", o: Options{Format: "gatus"}},
		{input: "hunter2", want: "not valid JSON", o: Options{Format: "har"}},
		{input: "hunter2", want: "must be one of curl, har", o: Options{Format: "postman"}},
		{input: `fetch("https://shop.test/hunter2")`, want: "Copy as cURL"},
		{input: "journeys: []", want: "probe config already"},
		{input: scrapeConfig, want: "give this one as --prometheus"},
		{input: "\x1f\x8b\x08hunter2", want: "unpack it"},
		{input: "curl https://shop.test/", want: "--host is for a HAR", o: Options{Hosts: []string{"a"}}},
		{input: "\ncurl https://shop.test/ -u 'me:hunter2", want: "opens on line 2 is never closed"},
		{input: "curl https://shop.test/ -H “A: hunter2”", want: "curly quotes"},
		{input: "curl https://shop.test/ -H Authorization: Bearer hunter2.x", want: "check the quotes"},
		{input: "curl https://shop.test/\n -u me:hunter2", want: "line 2 starts with an option"},
		{input: "curl https://me:hunter2@shop.test:99999/", want: "host or port is not valid"},
		{input: "curl -H", want: "--header has no value"},
		{input: "curl ftp://me:hunter2@shop.test/", want: "nothing that could be imported"},
		{input: "A=aaaaaaaa\n" + strings.Repeat("A=$A$A$A$A\n", 40) + "curl $A", want: "larger than 16 MiB"},
		{input: "curl " + strings.Repeat("a.test ", 20_001), want: "more than 20000 steps"},
		{input: "curl " + strings.Repeat(" ", largestText), want: "larger than 16 MiB"},
		{input: `{"log": {"entries": [{"request": {"url": "hunter2`, want: "cut short"},
		{input: `{"log": {"entries": [{}, {"response": {"status": "hunter2"}}]}}`, want: "entry 2"},
		{input: `{"log": {"pages": []}}`, want: "no list at log.entries"},
		{input: `{"log": {"entries": [` + strings.Repeat("{},", 100_000) + "{}]}}", want: "more than 100000 requests"},
		{input: recording(slices.Repeat([]string{"POST https://shop.test/ => 200"}, 2001)...), want: "more than 2000 requests"},
		{input: "const puppeteer = require('puppeteer'); // hunter2", want: "export as JSON"},
		{input: "{\"title\":\n\"hunter2", want: "cut short, at line 2"},
		{input: `{"title": "hunter2"}`, want: "not a Recorder export"},
		{input: recorded(`{"type": "click", "selectors": "hunter2"}`), want: "step 3 has no type, or a value of the wrong kind"},
		{input: `{"title": "a", "steps": [` + change("hunter2", "#a") + `]}`, want: "nothing that could be imported"},
		{input: recorded(slices.Repeat([]string{"{}"}, 2000)...), want: "more than 2000 steps"},
		{input: "endpoints:\n  - password: *hunter2\n", want: "input:2:15: this is not valid YAML"},
		{input: bomb + "endpoints: *a11", want: "aliases expanded"},
		{input: "modules: {a: {prober: http}, b: {prober: tcp}}", want: "--target MODULE=TARGET with one of: a, b"},
		{input: "modules: {a: {prober: http}}", want: `no module "c"`, o: Options{Targets: []string{"c=hunter2"}}},
	} {
		result, err := Import(Input{"input", []byte(c.input)}, c.o)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(fmt.Sprint(err, result.Notes), "hunter2") {
			t.Errorf("%.60q: got %v with %q, want %q", c.input, err, result.Notes, c.want)
		}
	}
}

func fuzz(f *testing.F, examples []example, o Options) {
	for _, e := range examples {
		f.Add(e.input)
	}
	f.Fuzz(func(t *testing.T, input string) {
		if c, err := Import(Input{"input", []byte(input)}, o); err == nil {
			wantLoadable(t, c)
		}
	})
}

func FuzzCurl(f *testing.F)  { fuzz(f, curlExamples, Options{Format: "curl"}) }
func FuzzHAR(f *testing.F)   { fuzz(f, harExamples, Options{Format: "har"}) }
func FuzzGatus(f *testing.F) { fuzz(f, gatusExamples, Options{Format: "gatus"}) }

func FuzzBlackbox(f *testing.F) {
	for _, e := range blackboxExamples {
		f.Add(e.input, scrapeConfig)
	}
	f.Fuzz(func(t *testing.T, modules, scrapes string) {
		if c, err := Import(Input{"input", []byte(modules)},
			Options{Format: "blackbox", Prometheus: &Input{"scrapes", []byte(scrapes)}}); err == nil {
			wantLoadable(t, c)
		}
	})
}
