// Package doclinks_test checks that the manual's links lead somewhere.
package doclinks_test

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"
	dom "golang.org/x/net/html"
)

// page is what a Markdown file links to, and what can be linked to in it.
type page struct {
	links, anchors []string
}

func readPage(t *testing.T, files fs.FS, name string) page {
	t.Helper()
	source, err := fs.ReadFile(files, name)
	if err != nil {
		t.Fatal(err)
	}
	markdown := goldmark.New(goldmark.WithExtensions(extension.Table), goldmark.WithRendererOptions(html.WithUnsafe()))
	var rendered strings.Builder
	if err := markdown.Convert(source, &rendered); err != nil {
		t.Fatal(err)
	}
	document, err := dom.Parse(strings.NewReader(rendered.String()))
	if err != nil {
		t.Fatal(err)
	}

	var p page
	for node := range document.Descendants() {
		if node.Type == dom.ElementNode && headingTag.MatchString(node.Data) {
			p.addHeading(textOf(node))
		}
		for _, attribute := range node.Attr {
			if attribute.Key == "href" || attribute.Key == "src" {
				p.links = append(p.links, attribute.Val)
			}
		}
	}
	return p
}

var (
	headingTag  = regexp.MustCompile(`^h[1-6]$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

// addHeading gives a heading the anchor that GitHub does, with a number if an earlier heading has the same words.
func (p *page) addHeading(heading string) {
	words := punctuation.ReplaceAllString(strings.ToLower(heading), "")
	plain := strings.ReplaceAll(words, " ", "-")
	anchor := plain
	for n := 1; slices.Contains(p.anchors, anchor); n++ {
		anchor = fmt.Sprintf("%s-%d", plain, n)
	}
	p.anchors = append(p.anchors, anchor)
}

func textOf(element *dom.Node) string {
	var text strings.Builder
	for node := range element.Descendants() {
		if node.Type == dom.TextNode {
			text.WriteString(node.Data)
		}
	}
	return text.String()
}

// resolves is true of any link to another site, which is not followed.
func resolves(t *testing.T, files fs.FS, from, link string) bool {
	t.Helper()
	address, err := url.Parse(link)
	if err != nil {
		return false
	}
	if address.IsAbs() {
		return true
	}
	target := from
	if address.Path != "" {
		target = path.Join(path.Dir(from), address.Path)
	}
	if _, err := fs.Stat(files, target); err != nil {
		return false
	}
	if address.Fragment == "" || path.Ext(target) != ".md" {
		return true
	}
	return slices.Contains(readPage(t, files, target).anchors, address.Fragment)
}

func brokenLinks(t *testing.T, files fs.FS, name string) []string {
	t.Helper()
	return slices.DeleteFunc(readPage(t, files, name).links, func(link string) bool { return resolves(t, files, name, link) })
}

func TestEveryLinkInTheManualResolves(t *testing.T) {
	repository := os.DirFS("../../..")
	for _, pattern := range []string{"*.md", "docs/*.md"} {
		names, err := fs.Glob(repository, pattern)
		if err != nil || len(names) == 0 {
			t.Fatalf("no page matches %s (%v)", pattern, err)
		}
		for _, name := range names {
			for _, link := range brokenLinks(t, repository, name) {
				t.Errorf("%s links to %s, but there is no such file or heading", name, link)
			}
		}
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	files := fstest.MapFS{
		"README.md": {Data: []byte("# Top\n## What's `new`?\n## Top\n```sh\n# comment\n```\n")},
		"docs/a.md": {Data: []byte(`# Here
[good](#here) [good](../README.md#whats-new) [good](../README.md#top-1) [good](https://example.com/#any)
[bad](#top) [bad](README.md) [bad](../README.md#comment) <img src="gone.png">

| Table |
|---|
| [bad](b.md) |
`)},
	}
	want := []string{"#top", "README.md", "../README.md#comment", "gone.png", "b.md"}
	if got := brokenLinks(t, files, "docs/a.md"); !slices.Equal(got, want) {
		t.Errorf("the broken links are %q, want %q", got, want)
	}
}
