package audit

import (
	"slices"

	"github.com/probe/probe/internal/config"
)

// addBrowser says once, at the first journey that needs a browser, what is wrong with that.
func (r *Report) addBrowser(c *config.Config) {
	first := slices.IndexFunc(c.Journeys, config.Journey.Browses)
	if first < 0 {
		return
	}
	f := Finding{Service: c.Journeys[first].Service, Journey: c.Journeys[first].Name()}
	if err := c.Browser.Find(); err != nil {
		f.Code, f.Fix = "browser_missing", err.Error()
		f.Reason = "It needs a browser, which this host lacks. If probe runs here, no journey with a browser step is checked."
		r.Findings = append(r.Findings, f)
	}
	if c.Browser.NoSandbox {
		f.Code, f.Fix = "browser_without_sandbox", "allow user namespaces where probe runs, and remove browser.sandbox"
		f.Reason = "The browser's sandbox is off, so a page that breaks out of the browser can read probe's secrets."
		r.Suggestions = append(r.Suggestions, f)
	}
}
