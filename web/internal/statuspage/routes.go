package statuspage

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/probe/probe/web/internal/public"
	"github.com/probe/probe/web/internal/render"
)

const (
	atomType     = "application/atom+xml; charset=utf-8"
	calendarType = "text/calendar; charset=utf-8"
	plainType    = "text/plain; charset=utf-8"
)

// route says how to answer a path. Finding it is cheap, and drawing may not be.
type route struct {
	// key is the same for paths that get the same answer.
	key         string
	status      int
	contentType string
	draw        drawing
}

type drawing func() ([]byte, error)

func (c *catalog) route(path string) route {
	if contentType, draw := c.find(path); draw != nil {
		return route{key: path, status: http.StatusOK, contentType: contentType, draw: draw}
	}
	f := c.frameAt(path)
	folder, id, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	switch {
	case (folder == "incidents" || folder == "maintenance") && id != "" && !strings.Contains(id, "/"):
		// The view cannot tell what was withdrawn from what never was, and so neither can a visitor.
		return route{key: "withdrawn", status: http.StatusGone, contentType: render.HTML, draw: f.withdrawn}
	case slices.Contains([]string{"components", "days", "history"}, folder) && strings.Count(id, "/") <= 1:
		return route{key: "missing " + f.Root, status: http.StatusNotFound, contentType: render.HTML, draw: f.missing}
	}
	nothing := func() ([]byte, error) { return fmt.Appendln(nil, nothingHere), nil }
	return route{key: "nothing", status: http.StatusNotFound, contentType: plainType, draw: nothing}
}

const nothingHere = "There is nothing at this address."

// find returns a nil drawing if there is nothing at the path.
func (c *catalog) find(path string) (contentType string, draw drawing) {
	switch path {
	case "/history.atom":
		return atomType, c.historyFeed
	case "/updates.atom":
		return atomType, c.updatesFeed
	case "/maintenance.ics":
		return calendarType, c.iCalendar
	case "/badge.svg":
		return render.SVG, func() ([]byte, error) { return badge("status", c.view.State.Label(), c.view.State), nil }
	}
	if name, isAPI := strings.CutPrefix(path, "/api/v2/"); isAPI && v2Answers[name] != nil {
		return render.JSON, func() ([]byte, error) { return json.Marshal(c.v2Document(name)) }
	}
	if rest, isBadge := strings.CutPrefix(path, "/badges/"); isBadge {
		return render.SVG, c.findBadge(rest)
	}
	return render.HTML, c.findPage(path)
}

func (c *catalog) findBadge(path string) drawing {
	for ending, draw := range map[string]func(public.Component) []byte{"/status.svg": statusBadge, "/uptime.svg": uptimeBadge} {
		name, hasEnding := strings.CutSuffix(path, ending)
		if !hasEnding {
			continue
		}
		// A name that several groups have gives the first, whose badge then names its group.
		i := slices.IndexFunc(c.view.Components, func(k public.Component) bool { return name == k.ID || name == k.FullName })
		if i < 0 {
			i = slices.IndexFunc(c.view.Components, func(k public.Component) bool { return name == k.Name || name == k.Group+"/"+k.Name })
		}
		if i >= 0 {
			return func() ([]byte, error) { return draw(c.view.Components[i]), nil }
		}
	}
	return nil
}

func (c *catalog) findPage(path string) drawing {
	f := c.frameAt(path)
	switch path {
	case "/":
		return f.front
	case "/history":
		return f.history
	case "/calendar":
		return f.calendar
	case "/subscribe":
		return f.subscribe
	}
	folder, name, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	switch folder {
	case "incidents", "maintenance":
		id := strings.TrimSuffix(name, "-1") // operators know a first episode as ID-1 too
		if e, found := c.eventsByID()[id]; found && e.Path == folder+"/"+id {
			return func() ([]byte, error) { return f.event(e) }
		}
	case "history":
		return f.findMonth(name)
	case "days":
		return f.findDay(name)
	case "components":
		id, date, hasDate := strings.Cut(name, "/")
		if component, found := c.components[id]; found && hasDate {
			return f.findComponentDay(component, date)
		} else if found {
			return func() ([]byte, error) { return f.component(component) }
		}
	}
	return nil
}
