package statuspage

import (
	"html/template"
	"maps"
	"net/http"
	"strings"

	"github.com/probe/probe/web/internal/public"
	"github.com/probe/probe/web/internal/render"
)

var templates = render.NewTemplates(files, nil)

// frame is what the layout of every page is filled in with.
type frame struct {
	Site
	View public.View
	// Root leads from the page to the status page's folder, so that links work under any prefix.
	Root string
	// Heading names the page. It is "" for the front page.
	Heading string
	// Live is the seconds between refreshes, or 0 for none.
	Live int
}

func rootOf(path string) string { return strings.Repeat("../", max(0, strings.Count(path, "/")-1)) }

// Address is a page's address for people to copy.
func (f frame) Address(page string) string { return f.linkTo(page) }

// ServeNotice answers with content in the page's layout. It is for routes that are served beside the page.
// Links in content are relative to the request's path.
func (p *Page) ServeNotice(w http.ResponseWriter, r *http.Request, status int, heading string, content template.HTML) {
	maps.Copy(w.Header(), commonHeader)
	w.Header().Del("Access-Control-Allow-Origin") // a notice is for one visitor
	w.Header().Set("Cache-Control", "no-store")
	body, err := render.Page(templates, "notice", struct {
		frame
		Content template.HTML
	}{frame{Site: p.site, View: p.View(), Root: rootOf(r.URL.Path), Heading: heading}, content})
	if err != nil {
		p.logger.Error("the status page cannot be rendered", "page", heading, "error", err)
		http.Error(w, "This page cannot be shown.", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", render.HTML)
	w.WriteHeader(status)
	_, _ = w.Write(body) // fails only if the client has gone
}
