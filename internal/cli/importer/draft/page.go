package draft

import "github.com/probe/probe/internal/config"

// Page is what a browser step does. The step's URL is where it does that.
type Page struct {
	// Opens is false for a step that goes on with the open page.
	Opens bool
	// Fragment starts with its #. A page's script may take it for a route.
	Fragment string
	Viewport string
	// Do has a tree for each action, under the action's verb.
	Do []*config.Tree
}

// PageAdvice says how to find and declare the writes of an imported page.
func PageAdvice() []string {
	return []string{
		"Run probe check. It lists each request and origin that it has blocked, with the line that would allow it.",
		"Under the step's browser.requests, give read_only to a request that writes nothing or only signs in.",
		"Give stop: true to one that must never be sent, such as the order, and delete what the journey expects after it.",
	}
}

func (p *Page) screen(v Vault) {
	if p == nil {
		return
	}
	if p.Fragment != "" {
		p.Fragment = "#" + v.screenText(p.Fragment[1:])
	}
	for _, action := range p.Do {
		eachText(action, v.hideTokens)
	}
}

func (w *writer) page(s *Step, base string) *config.Tree {
	var address, do *config.Tree
	if s.Page.Opens {
		address = Text("url", w.url(s.address(base)+w.sweep(s.Page.Fragment)))
	}
	if len(s.Page.Do) > 0 {
		do = &config.Tree{Kind: config.TreeList, Key: "do"}
	}
	for _, action := range s.Page.Do {
		if action.Kind == config.TreeMapping {
			action.Inline = true
			eachText(action, func(text string) string { return w.template(w.sweep(text)) })
		}
		do.Children = append(do.Children, Mapping("", action))
	}
	page := Mapping("browser", address, Optional("viewport", s.Page.Viewport), do)
	if page == nil { // it has lost all its actions
		page = &config.Tree{Kind: config.TreeMapping, Key: "browser"}
	}
	if !w.Browses {
		w.Browses = true
		page.Comments = append([]string{"No write is declared, so the page can only read."}, PageAdvice()...)
	}
	return page
}
