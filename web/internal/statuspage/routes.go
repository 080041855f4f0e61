package statuspage

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/probe/probe/web/internal/public"
	"github.com/probe/probe/web/internal/render"
)

// route says how to answer a path. Paths that get the same answer have the same key.
type route struct {
	key         string
	status      int
	contentType string
	draw        func() ([]byte, error)
}

func (c *catalog) route(path string) route {
	found := func(contentType string, draw func() ([]byte, error)) route {
		return route{key: path, status: http.StatusOK, contentType: contentType, draw: draw}
	}
	page := func(name string, live int) route {
		return found(render.HTML, func() ([]byte, error) {
			return render.Page(templates, name, frame{Site: c.site, View: c.view, Root: rootOf(path), Live: live})
		})
	}
	svg := func(label, value string, state public.State) route {
		return found(render.SVG, func() ([]byte, error) { return badge(label, value, state), nil })
	}
	switch path {
	case "/":
		return page("status", 5)
	case "/history":
		return page("history", 5)
	case "/subscribe":
		return page("subscribe", 0)
	case "/history.atom":
		return found("application/atom+xml; charset=utf-8", func() ([]byte, error) { return c.site.feed(c.view, c.at) })
	case "/badge.svg":
		return svg("status", c.view.State.Label(), c.view.State)
	}
	if name, isAPI := strings.CutPrefix(path, "/api/v2/"); isAPI {
		if document, known := c.site.v2Documents(c.view, c.at)[name]; known {
			return found(render.JSON, func() ([]byte, error) { return json.Marshal(document) })
		}
	}
	for _, component := range c.view.Components {
		switch path {
		case "/badges/" + component.ID + "/status.svg", "/badges/" + component.Name + "/status.svg":
			return svg(component.Name, component.State.Label(), component.State)
		case "/badges/" + component.ID + "/uptime.svg", "/badges/" + component.Name + "/uptime.svg":
			return svg(fmt.Sprintf("%s uptime, %d days", component.Name, public.HistoryDays), cmp.Or(component.Uptime, "no data"), public.NoData)
		}
	}
	return route{key: "missing", status: http.StatusNotFound, contentType: "text/plain; charset=utf-8", draw: func() ([]byte, error) {
		return []byte("There is nothing at this address.\n"), nil
	}}
}
