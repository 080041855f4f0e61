package statuspage

import (
	"cmp"
	"embed"
	"fmt"
	"html/template"
	"strings"

	"github.com/probe/probe/web/internal/public"
	"github.com/probe/probe/web/internal/render"
)

//go:embed assets templates
var files embed.FS

// Site is how the page looks, and where it is.
type Site struct {
	Title, URL string
	Accent     string
	Logo       []byte
	LogoType   string
	Links      []Link
	// Private adds a link for signing out. It is for the caller to keep strangers away.
	Private bool
	// EmailForm, if set, draws the form at the top of the Subscribe page.
	EmailForm func(public.View) template.HTML
	// DarkLogo takes Logo's place in dark mode.
	DarkLogo     []byte
	DarkLogoType string
}

// Link is shown at the top of the page.
type Link struct{ Name, URL string }

// assets makes the answers that do not depend on the view.
func (s Site) assets() map[string]*render.Resource {
	const defaultAccent = "#2457d6"
	assets := render.Assets(files)
	assets["/assets/theme.css"] = render.NewAsset(render.CSS, fmt.Appendf(nil, ":root{--brand:%s}\n", cmp.Or(s.Accent, defaultAccent)))
	if len(s.Logo) > 0 {
		assets["/assets/logo"] = render.NewAsset(s.LogoType, s.Logo)
	}
	if len(s.DarkLogo) > 0 {
		assets["/assets/logo-dark"] = render.NewAsset(s.DarkLogoType, s.DarkLogo)
	}
	return assets
}

// linkTo is absolute if the site knows its address, and otherwise relative to the page's folder.
func (s Site) linkTo(page string) string {
	return strings.TrimSuffix(cmp.Or(s.URL, "."), "/") + "/" + page
}
