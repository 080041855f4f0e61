package web

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/probe/probe/web/internal/render"
)

func (s Site) fixedResources() snapshot {
	resources := snapshot{"/assets/theme.css": render.NewResource("text/css; charset=utf-8", fmt.Appendf(nil, ":root{--brand:%s}\n", cmp.Or(s.Accent, "#2457d6")))}
	for _, name := range []string{"base.css", "status.css", "live.js", "icon.svg"} {
		resources["/assets/"+name] = render.Assets(assetFiles)["/assets/"+name]
	}
	if len(s.Logo) > 0 {
		resources["/assets/logo"] = render.NewResource(s.LogoType, s.Logo)
	}
	return resources
}

type publicPage struct {
	Site
	View publicView
}

// render makes every answer that depends on the view. It returns what it could make along with any error.
func (s Site) render(view publicView, now time.Time) (snapshot, error) {
	resources := snapshot{"/badge.svg": badge("status", view.State.Label(), view.State)}
	var errs []error
	add := func(path, contentType string) func([]byte, error) {
		return func(body []byte, err error) {
			if errs = append(errs, err); err == nil {
				resources[path] = render.NewResource(contentType, body)
			}
		}
	}
	add("/", render.HTML)(render.Page(pages, "status", publicPage{s, view}))
	add("/history", render.HTML)(render.Page(pages, "history", publicPage{s, view}))
	add("/history.atom", "application/atom+xml; charset=utf-8")(s.feed(view, now))
	for path, document := range s.statuspageAPI(view, now) {
		add("/api/v2/"+path, "application/json")(document.encode())
	}
	for _, c := range view.Components {
		status := badge(c.Name, c.State.Label(), c.State)
		uptime := badge(fmt.Sprintf("%s uptime, %d days", c.Name, historyDays), cmp.Or(c.Uptime, "no data"), noData)
		for _, key := range []string{c.ID, c.Name} {
			resources["/badges/"+key+"/status.svg"], resources["/badges/"+key+"/uptime.svg"] = status, uptime
		}
	}
	return resources, errors.Join(errs...)
}

// linkTo is absolute if the site knows its address, and otherwise relative to the page's folder.
func (s Site) linkTo(page string) string {
	return strings.TrimSuffix(cmp.Or(s.URL, "."), "/") + "/" + page
}
