package web

import (
	"bytes"
	"html/template"
	"net/url"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// markdownDialect has no parser for HTML, so tags stay text, and none for headings, which belong to the page.
var markdownDialect = goldmark.New(
	goldmark.WithParser(parser.NewParser(
		parser.WithBlockParsers(
			util.Prioritized(parser.NewListParser(), 1), util.Prioritized(parser.NewListItemParser(), 2),
			util.Prioritized(parser.NewFencedCodeBlockParser(), 3), util.Prioritized(parser.NewBlockquoteParser(), 4),
			util.Prioritized(parser.NewParagraphParser(), 5),
		),
		parser.WithInlineParsers(
			util.Prioritized(parser.NewCodeSpanParser(), 1), util.Prioritized(parser.NewLinkParser(), 2),
			util.Prioritized(parser.NewEmphasisParser(), 3),
		),
		parser.WithASTTransformers(util.Prioritized(unlinker{}, 1)),
	)),
	goldmark.WithRendererOptions(html.WithHardWraps()),
)

// unlinker leaves only the words of an image, which would call another host, and of a link that is not to the web.
type unlinker struct{}

func (unlinker) Transform(document *ast.Document, _ text.Reader, _ parser.Context) {
	var unwanted []ast.Node
	_ = ast.Walk(document, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if link, isLink := n.(*ast.Link); entering && (n.Kind() == ast.KindImage || isLink && !isWebLink(string(link.Destination))) {
			unwanted = append(unwanted, n)
		}
		return ast.WalkContinue, nil
	})
	for _, n := range unwanted {
		parent := n.Parent()
		for n.FirstChild() != nil {
			parent.InsertBefore(parent, n, n.FirstChild())
		}
		parent.RemoveChild(parent, n)
	}
}

func isWebLink(address string) bool {
	u, err := url.Parse(address)
	return err == nil && slices.Contains([]string{"https", "http", "mailto"}, strings.ToLower(u.Scheme))
}

func markdown(source string) template.HTML {
	var out bytes.Buffer
	_ = markdownDialect.Convert([]byte(source), &out) // a buffer cannot fail
	return template.HTML(out.String())                //nolint:gosec // the dialect escapes all text and has no raw HTML
}
