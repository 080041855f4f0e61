package statuspage

import (
	"cmp"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/probe/probe/web/internal/public"
	"github.com/probe/probe/web/internal/render"
)

//go:embed assets templates
var files embed.FS

var templates = render.NewTemplates(files, nil)

// snapshot has an answer for each path.
type snapshot map[string]*render.Resource

// assets makes the answers that do not depend on the view.
func (s Site) assets() snapshot {
	const defaultAccent = "#2457d6"
	assets := render.Assets(files)
	assets["/assets/theme.css"] = render.NewResource(render.CSS, fmt.Appendf(nil, ":root{--brand:%s}\n", cmp.Or(s.Accent, defaultAccent)))
	if len(s.Logo) > 0 {
		assets["/assets/logo"] = render.NewResource(s.LogoType, s.Logo)
	}
	return assets
}

// pageData is what the templates are filled in with.
type pageData struct {
	Site
	View public.View
}

// snapshotOf makes every answer that depends on the view. After an error, it still returns the answers that it could make.
func (s Site) snapshotOf(view public.View, now time.Time) (snapshot, error) {
	answers := badges(view)
	var errs []error
	add := func(path, contentType string, body []byte, err error) {
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", path, err))
			return
		}
		answers[path] = render.NewResource(contentType, body)
	}
	for path, name := range map[string]string{"/": "status", "/history": "history"} {
		page, err := render.Page(templates, name, pageData{Site: s, View: view})
		add(path, render.HTML, page, err)
	}
	feed, err := s.feed(view, now)
	add("/history.atom", "application/atom+xml; charset=utf-8", feed, err)
	for path, document := range s.v2Documents(view, now) {
		body, err := json.Marshal(document)
		add("/api/v2/"+path, render.JSON, body, err)
	}
	return answers, errors.Join(errs...)
}

// linkTo is absolute if the site knows its address, and otherwise relative to the page's folder.
func (s Site) linkTo(page string) string {
	return strings.TrimSuffix(cmp.Or(s.URL, "."), "/") + "/" + page
}

// mostListed is how many incidents or windows the feed and the API list. It is Atlassian Statuspage's limit.
const mostListed = 50

func firstListed[T any](all []T) []T { return all[:min(len(all), mostListed)] }
