package render

import (
	"bytes"
	"html/template"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// A message has no headings, which belong to the page. An article is long enough to need them.
var (
	messageDialect = sync.OnceValue(func() goldmark.Markdown { return newDialect() })
	articleDialect = sync.OnceValue(func() goldmark.Markdown {
		return newDialect(
			parser.WithBlockParsers(util.Prioritized(parser.NewATXHeadingParser(), 0)),
			parser.WithParagraphTransformers(util.Prioritized(extension.NewTableParagraphTransformer(), 0)),
			parser.WithASTTransformers(util.Prioritized(extension.NewTableASTTransformer(), 0)),
		)
	})
)

// newDialect has no parser for HTML, so tags stay text.
func newDialect(more ...parser.Option) goldmark.Markdown {
	reader := parser.NewParser(
		parser.WithBlockParsers(
			util.Prioritized(parser.NewListParser(), 1),
			util.Prioritized(parser.NewListItemParser(), 2),
			util.Prioritized(parser.NewFencedCodeBlockParser(), 3),
			util.Prioritized(parser.NewBlockquoteParser(), 4),
			util.Prioritized(parser.NewParagraphParser(), 5),
		),
		parser.WithInlineParsers(
			util.Prioritized(parser.NewCodeSpanParser(), 1),
			util.Prioritized(parser.NewLinkParser(), 2),
			util.Prioritized(parser.NewAutoLinkParser(), 3),
			util.Prioritized(parser.NewEmphasisParser(), 4),
			util.Prioritized(extension.NewLinkifyParser(), 5),
		),
		parser.WithASTTransformers(util.Prioritized(linkRemover{}, 1), util.Prioritized(blockAdjuster{}, 2)),
	)
	reader.AddOptions(more...)
	// The pages allow no style attribute, which is the other way to align a cell.
	tables := extension.NewTableHTMLRenderer(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))
	return goldmark.New(
		goldmark.WithParser(reader),
		goldmark.WithRendererOptions(html.WithHardWraps(), renderer.WithNodeRenderers(util.Prioritized(tables, 0))),
	)
}

// blockAdjuster puts headings below those of the page, and the bullets of a right-to-left list on its right.
type blockAdjuster struct{}

func (blockAdjuster) Transform(document *ast.Document, _ text.Reader, _ parser.Context) {
	_ = ast.Walk(document, func(n ast.Node, _ bool) (ast.WalkStatus, error) {
		switch block := n.(type) {
		case *ast.Heading:
			block.Level = 4
		case *ast.List:
			block.SetAttributeString("dir", []byte("auto"))
		}
		return ast.WalkContinue, nil
	})
}

// linkRemover replaces images, which would call another host, and links that are not to the web with their text.
type linkRemover struct{}

func (linkRemover) Transform(document *ast.Document, reader text.Reader, _ parser.Context) {
	source := reader.Source()
	var unwanted []ast.Node
	_ = ast.Walk(document, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if entering && isUnwanted(n, source) {
			unwanted = append(unwanted, n)
		}
		return ast.WalkContinue, nil
	})
	for _, n := range unwanted {
		parent := n.Parent()
		if link, isBare := n.(*ast.AutoLink); isBare {
			parent.InsertBefore(parent, n, ast.NewString(link.Label(source)))
		}
		for n.FirstChild() != nil {
			parent.InsertBefore(parent, n, n.FirstChild())
		}
		parent.RemoveChild(parent, n)
	}
}

func isUnwanted(n ast.Node, source []byte) bool {
	switch link := n.(type) {
	case *ast.Link:
		return !isWebLink(string(link.Destination))
	case *ast.AutoLink:
		return link.AutoLinkType == ast.AutoLinkURL && !isWebLink(string(link.URL(source)))
	}
	return n.Kind() == ast.KindImage
}

func isWebLink(address string) bool {
	u, err := url.Parse(address)
	return err == nil && slices.Contains([]string{"https", "http", "mailto"}, strings.ToLower(u.Scheme))
}

// Markdown renders what an operator wrote for customers. Addresses become links.
// The result has no raw HTML, images or headings.
func Markdown(source string) template.HTML { return convert(messageDialect(), source) }

// Article is [Markdown] with headings and tables, for a post-mortem.
func Article(source string) template.HTML { return convert(articleDialect(), source) }

func convert(dialect goldmark.Markdown, source string) template.HTML {
	var out bytes.Buffer
	_ = dialect.Convert([]byte(source), &out) // a buffer cannot fail
	return template.HTML(out.String())        //nolint:gosec // the dialects escape all text and have no raw HTML
}
