package render

import (
	"bytes"
	"html/template"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/fstest"
	"time"
)

func TestPageUsesSharedTemplatesAndItsOwnFunctions(t *testing.T) {
	own := fstest.MapFS{"templates/a.html": {Data: []byte(`{{template "icon" "ok"}} {{loud "<b>"}} {{time "clock" .}}`)}}
	templates := NewTemplates(own, template.FuncMap{"loud": strings.ToUpper})
	page, err := Page(templates, "a", time.Date(2027, 1, 4, 12, 30, 0, 0, time.FixedZone("", 3600)))
	if err != nil {
		t.Fatal(err)
	}
	const inUTC = `<time datetime="2027-01-04T11:30:00Z" data-style="clock">11:30 UTC</time>`
	for _, want := range []string{`href="#i-ok"`, "&lt;B&gt;", inUTC} {
		if !strings.Contains(string(page), want) {
			t.Errorf("%s lacks %s", page, want)
		}
	}
}

func TestResourceIsCompressedOnlyForClientsThatAcceptIt(t *testing.T) {
	resource := NewResource(CSS, bytes.Repeat([]byte("a"), 2000))
	for accepted, want := range map[string]string{"": "", "br": "", "gzip;q=0.0": "", "br, gzip": "gzip", "gzip; q=0.5": "gzip"} {
		request := httptest.NewRequest(http.MethodGet, "/", nil)
		request.Header.Set("Accept-Encoding", accepted)
		answer := httptest.NewRecorder()
		resource.ServeHTTP(answer, request)
		if got := answer.Header().Get("Content-Encoding"); got != want {
			t.Errorf("Accept-Encoding %q got the encoding %q", accepted, got)
		}

		request.Header.Set("If-None-Match", answer.Header().Get("ETag"))
		again := httptest.NewRecorder()
		resource.ServeHTTP(again, request)
		if again.Code != http.StatusNotModified {
			t.Errorf("Accept-Encoding %q: a known ETag got %d", accepted, again.Code)
		}
	}
}

func TestMarkdownIsSafe(t *testing.T) {
	for source, want := range map[string]string{
		"**Fixed**, see [this](https://a.test/?a=1&b)": `<p><strong>Fixed</strong>, see <a href="https://a.test/?a=1&amp;b">this</a></p>`,
		"<script>alert(1)</script>":                    "<p>&lt;script&gt;alert(1)&lt;/script&gt;</p>",
		"[a](JavaScript:alert(1)) <javascript:x>":      "<p>a javascript:x</p>",
		"![chart](https://a.test/pixel.png)":           "<p>chart</p>",
		"# Big\n- one":                                 "<p># Big</p>\n<ul dir=\"auto\">\n<li>one</li>\n</ul>",
	} {
		if got := strings.TrimSpace(string(Markdown(source))); got != want {
			t.Errorf("%q became %q", source, got)
		}
	}
}

func TestAddressesInMarkdownBecomeLinks(t *testing.T) {
	for source, want := range map[string]string{
		"See https://a.test/x_y_z?a=1&b.":  `See <a href="https://a.test/x_y_z?a=1&amp;b">https://a.test/x_y_z?a=1&amp;b</a>.`,
		"(<https://a.test>)":               `(<a href="https://a.test">https://a.test</a>)`,
		"Write to help@a.test":             `Write to <a href="mailto:help@a.test">help@a.test</a>`,
		"[https://a.test](https://b.test)": `<a href="https://b.test">https://a.test</a>`,
		"`https://a.test` ftp://a.test":    `<code>https://a.test</code> ftp://a.test`,
	} {
		if got := string(Markdown(source)); got != "<p>"+want+"</p>\n" {
			t.Errorf("%q became %q", source, got)
		}
	}
}
