package har

import (
	"regexp"

	"github.com/probe/probe/internal/cli/importer/draft"
)

// expectEnding makes a step fail if its redirects end elsewhere than in the recording. A refused login or an expired
// session often ends in a 200 too, but at another address. last is the last hop that the step follows.
func (x *exchange) expectEnding(last *exchange, oneOrigin bool) {
	s := x.step
	switch location := last.Response.Headers.get("Location"); {
	case s.Protocol != nil:
	case last.location() != "" && location != "":
		s.RequireMatch(`headers["location"]`, draft.AddressPattern(location, oneOrigin))
	case last != x:
		s.RequireMatch("url", draft.AddressPattern(last.Request.URL, oneOrigin))
	default:
		s.NoRedirects = last.location() == ""
	}
}

// stopAtUnprovenRedirect is for a form whose redirects end at its own path, as from /?do=login to /?do=home. The ending
// would not show that a refused login was never redirected, so the step must stop at the redirect and expect that.
func (x *exchange) stopAtUnprovenRedirect() {
	if x.step.IsSafe() || !x.followed() {
		return
	}
	last := x
	for last.followed() {
		last = last.to
	}
	x.needed, _ = regexp.MatchString(draft.AddressPattern(last.Request.URL, false), x.Request.URL) // the pattern's literals are quoted
}
