package statuspage

import (
	"fmt"
	"html/template"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/probe/probe/web/internal/public"
	"github.com/probe/probe/web/internal/render"
)

var templates = render.NewTemplates(files, template.FuncMap{
	"moment":       moment,
	"article":      render.Article,
	"stage":        stageLabel,
	"uptimePeriod": uptimePeriod,
	"outline":      outline,
})

// frame is what the layout of every page is filled in with.
type frame struct {
	Site
	View public.View
	// Root leads from the page to the status page's folder, so that links work under any prefix.
	Root string
	// Heading names the page. It is "" for the front page.
	Heading string
	// Tab is the part of the navigation that the page belongs to.
	Tab string
	// Live is the seconds between refreshes, or 0 for none.
	Live int

	catalog *catalog
}

// How often pages refresh, in seconds.
const (
	livePresent = 5
	livePast    = 30
)

func (c *catalog) frameAt(path string) frame {
	return frame{Site: c.site, View: c.view, Root: strings.Repeat("../", max(0, strings.Count(path, "/")-1)), catalog: c}
}

func (f frame) titled(heading, tab string, live int) frame {
	f.Heading = heading
	f.Tab = tab
	f.Live = live
	return f
}

// Address is a page's address for people to copy. The page's script completes one that is relative.
func (f frame) Address(page string) string { return f.linkTo(page) }

// Zone names where days begin.
func (f frame) Zone() string { return strings.ReplaceAll(f.catalog.zone.String(), "_", " ") }

// Has reports whether a component is still on the page.
func (f frame) Has(id string) bool { return f.catalog.components[id].ID != "" }

const (
	dateLayout   = "2 Jan 2006"
	momentLayout = "2 Jan 2006, 15:04 MST"
)

// moment writes a time in its own zone, and names the zone. The page's script rewrites it in the reader's.
func moment(t time.Time) template.HTML {
	const element = `<time datetime="%s" data-style="minute" dir="auto">%s</time>`
	markup := fmt.Sprintf(element, t.UTC().Format(time.RFC3339), t.Format(momentLayout))
	return template.HTML(markup) //nolint:gosec // it holds no outside text
}

// uptimePeriod says what a component's uptime covers.
func uptimePeriod(c public.Component) string {
	if c.Since.IsZero() {
		return fmt.Sprintf("over %d days", public.HistoryDays)
	}
	return "since " + c.Since.Format(dateLayout)
}

func (f frame) subscribe() ([]byte, error) {
	return render.Page(templates, "subscribe", f.titled("Subscribe to updates", "", 0))
}

func (f frame) withdrawn() ([]byte, error) {
	return f.notice("This is no longer listed", "<p>This incident or maintenance has been withdrawn, or is too old to be kept.</p>")
}

func (f frame) missing() ([]byte, error) {
	return f.notice("Not found",
		"<p>This page has no such component, day or month. It may have been removed, or be too old to be kept.</p>")
}

func (f frame) notice(heading string, content template.HTML) ([]byte, error) {
	return render.Page(templates, "notice", struct {
		frame
		Content template.HTML
	}{f.titled(heading, "", 0), content})
}

// ServeNotice answers with content in the page's layout. It is for routes that are served beside the page.
// Links in content are relative to the request's path.
func (p *Page) ServeNotice(w http.ResponseWriter, r *http.Request, status int, heading string, content template.HTML) {
	maps.Copy(w.Header(), commonHeader)
	w.Header().Del("Access-Control-Allow-Origin") // a notice is for one visitor
	w.Header().Set("Cache-Control", "no-store")
	body, err := p.current.Load().catalog().frameAt(r.URL.Path).notice(heading, content)
	if err != nil {
		p.logger.Error("the status page cannot be rendered", "page", heading, "error", err)
		http.Error(w, "This page cannot be shown.", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", render.HTML)
	w.WriteHeader(status)
	_, _ = w.Write(body) //nolint:gosec // a template has escaped it; it fails only if the client has gone
}
