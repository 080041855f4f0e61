package expr

import (
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/probe/probe/checks/internal/report"
)

var pageKeys = []string{"blocked", "cls", "errors", "failed", "lcp", "title", "url"}

// pageValue is the page variable. p is nil for any step but a browser's.
func pageValue(p *report.Page) ref.Val {
	if p == nil {
		return types.NewErr("only a browser step has a page")
	}
	blocked := make([]string, len(p.Blocked))
	for i, b := range p.Blocked {
		blocked[i] = b.Request
	}
	adapter := types.DefaultTypeAdapter
	return adapter.NativeToValue(map[string]ref.Val{
		"url":     types.String(p.URL),
		"title":   types.String(p.Title),
		"errors":  types.NewStringList(adapter, p.Errors),
		"failed":  types.NewStringList(adapter, p.Failed),
		"blocked": types.NewStringList(adapter, blocked),
		"lcp":     types.Duration{Duration: p.LCP},
		"cls":     types.Double(p.CLS),
	})
}
