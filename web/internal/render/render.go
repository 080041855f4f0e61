// Package render has what the dashboard and the status page are both drawn with: shared templates and assets,
// safe Markdown, and answers that are compressed ahead of time. It knows nothing of services or incidents.
package render

import (
	"bytes"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"strings"
	"sync"
	"time"
	"unicode/utf8"
)

//go:embed templates
var sharedTemplates embed.FS

// Templates is a set of pages.
type Templates struct {
	parsed func() *template.Template
}

// NewTemplates returns the pages in own's templates folder. They can use the shared templates, funcs, and the
// functions time, markdown and capitalise. They are parsed at first use, so commands that serve no page start faster.
func NewTemplates(own fs.FS, funcs template.FuncMap) Templates {
	return Templates{parsed: sync.OnceValue(func() *template.Template {
		set := template.New("")
		set.Funcs(template.FuncMap{"time": timeElement, "markdown": Markdown, "capitalise": Capitalise})
		set.Funcs(funcs)
		template.Must(set.ParseFS(sharedTemplates, "templates/*.html"))
		return template.Must(set.ParseFS(own, "templates/*.html"))
	})}
}

// Page fills in the template NAME.html.
func Page[T any](templates Templates, name string, data T) ([]byte, error) {
	var page bytes.Buffer
	err := templates.parsed().ExecuteTemplate(&page, name+".html", data)
	return page.Bytes(), err
}

// timeLayouts are by style. assets/live.js has the same styles.
var timeLayouts = map[string]string{
	"minute": "2 Jan 2006, 15:04 UTC",
	"second": "2 Jan, 15:04:05 UTC",
	"clock":  "15:04 UTC",
	"day":    "2 Jan",
}

// timeElement writes a time in UTC. The page's script rewrites it in the reader's zone.
func timeElement(style string, t time.Time) template.HTML {
	t = t.UTC()
	element := fmt.Sprintf(`<time datetime="%s" data-style="%s">%s</time>`, t.Format(time.RFC3339), style, t.Format(timeLayouts[style]))
	return template.HTML(element) //nolint:gosec // it holds no outside text
}

// Capitalise turns a name such as ready_but_failing into "Ready but failing".
func Capitalise(name string) string {
	_, size := utf8.DecodeRuneInString(name)
	return strings.ToUpper(name[:size]) + strings.ReplaceAll(name[size:], "_", " ")
}
