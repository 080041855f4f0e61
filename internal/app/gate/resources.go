package gate

import (
	"slices"
	"strings"

	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/humanize"
)

// read does not call a name unknown if its resource exists and was refused.
func (g *Gate) read(c *config.Config, asked apijson.GateRequest) (request, error) {
	r, err := readRequest(c, asked)
	if why := g.whyIncomplete(asked); r.lacksJourneys && why != "" {
		return r, noEvidence(why)
	}
	return r, err
}

// whyIncomplete names the resources that a request asks for and that do not run as they stand, or is "".
// A last good version does not make up for one, since a release may bring the very step that would catch it.
func (g *Gate) whyIncomplete(asked apijson.GateRequest) string {
	const shown = 3
	report := g.options.Resources()
	if report == nil {
		return ""
	}
	var reasons []string
	for _, r := range report.Refused {
		isItsJourney := func(name string) bool {
			return name == r.Name || strings.HasPrefix(name, r.Name+"/") || strings.HasPrefix(name, r.Name+" (") // a route's, a matrix's
		}
		if slices.ContainsFunc(asked.Journeys, isItsJourney) || len(asked.Journeys) == 0 && slices.Contains(r.Services, asked.Service) {
			reasons = append(reasons, r.Name+" "+r.Consequence()+": "+humanize.Line(r.Reason, 200))
		}
	}
	if len(reasons) > shown {
		reasons = append(reasons[:shown], "and "+humanize.Count(len(reasons)-shown, "more resource"))
	}
	return strings.Join(reasons, "; ")
}
