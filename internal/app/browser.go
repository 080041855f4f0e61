package app

import (
	"cmp"
	"fmt"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/humanize"
)

// prepareBrowsers keeps those of the former generation, unless their settings have changed or nothing needs them.
func (g *generation) prepareBrowsers(former *generation) {
	for _, j := range g.Journeys {
		if j.Browses() {
			g.browsing = append(g.browsing, j.Name())
		}
	}
	switch {
	case len(g.browsing) == 0:
	case former.browsers != nil && former.Browser == g.Browser:
		g.browsers = former.browsers
	default:
		g.browsers = checks.NewBrowsers(g.Browser)
	}
}

func (g *generation) closeBrowsers() {
	if g.browsers != nil {
		g.browsers.Close()
	}
}

// checkBrowser looks for the program itself, so that a missing one is told of before a rare journey's next run.
func (m *Monitor) checkBrowser(found conditions) {
	const shown = 3
	g := m.current.Load()
	if g.browsers == nil {
		return
	}
	if err := cmp.Or(g.Browser.Find(), g.browsers.Trouble()); err != nil {
		found["browser"] = alerting.Condition{
			Severity:  alerting.Warning,
			NoBrowser: true,
			Title:     "probe: its browser is not working, so it cannot check " + humanize.List(g.browsing, shown),
			Detail:    fmt.Sprintf("%v. The runs that this spoils are dropped, and count against no service.", err) + m.unpaidNote(g),
		}
	}
}

// unpaidNote is needed because a run that gets no browser takes no step, not even of its cleanup.
func (m *Monitor) unpaidNote(g *generation) string {
	const shown = 3
	var owing []string
	for _, j := range g.Journeys {
		if j.Browses() && m.runner.Owes(&j) {
			owing = append(owing, j.Name())
		}
	}
	if len(owing) == 0 {
		return ""
	}
	return " What " + humanize.List(owing, shown) + " wrote cannot be undone until the browser works."
}
