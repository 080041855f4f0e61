package dashboard

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/notify"
	"github.com/probe/probe/web/internal/query"
)

// namesShown is how many locations are named in a line.
const namesShown = 3

// locationGroups has a badge such as "Failing from eu-west" for each verdict, worst first. It names at most so many in each.
func locationGroups(most int, locations []alerting.LocationVerdict) []badge {
	return apijson.Each(notify.GroupLocations(locations), func(g notify.LocationGroup) badge {
		b := verdictBadge(g.Verdict)
		b.Label += " from " + humanize.List(apijson.Each(g.Names, humanize.Isolate), most)
		return b
	})
}

// dissent has only the locations that disagree, so that one among twenty stands out.
func dissent(j alerting.JourneyStatus) []badge {
	return locationGroups(namesShown, notify.Dissenters(apijson.LocationsOf(j.Votes), j.Verdict))
}

// agreement gives "from 2 of 3 locations", to follow a service's verdict.
func agreement(s alerting.ServiceStatus) string {
	agreeing := 0
	for _, l := range s.Locations {
		if l.Verdict == s.Verdict {
			agreeing++
		}
	}
	all := humanize.Count(len(s.Locations), "location")
	switch agreeing {
	case len(s.Locations):
		return "from " + all
	case 0: // each has trouble with another journey
		return "by the quorum of " + all
	}
	return fmt.Sprintf("from %d of %s", agreeing, all)
}

// troubledVote is the first location at which a journey is in trouble, or nil.
func troubledVote(j alerting.JourneyStatus) *alerting.Vote {
	if j.Votes == nil {
		return nil
	}
	for _, vote := range j.Votes.Locations {
		if vote.Verdict.Worse(alerting.AtRisk) {
			return &vote
		}
	}
	return nil
}

// byAttentionInFleet puts the services that are healthy, but for a minority, straight after those in trouble.
func byAttentionInFleet(open []alerting.Incident) func(a, b alerting.ServiceVerdict) int {
	hasMinority := map[string]bool{}
	for _, i := range open {
		if i.Minority {
			hasMinority[i.Service] = true
		}
	}
	maps.Copy(hasMinority, outagesOf(open)) // such an incident waits for the last locations
	standsAs := func(s alerting.ServiceVerdict) alerting.Verdict {
		if hasMinority[s.Name] && s.Verdict == alerting.Healthy {
			return alerting.Degraded
		}
		return s.Verdict
	}
	return func(a, b alerting.ServiceVerdict) int {
		return cmp.Or(byAttention(standsAs(a), standsAs(b)), byAttention(a.Verdict, b.Verdict))
	}
}

// outages has the services with an incident that a quorum of locations has opened, and that goes on.
type outages map[string]bool

func outagesOf(open []alerting.Incident) outages {
	found := outages{}
	for _, i := range open {
		if i.Kind == alerting.Availability && len(i.Locations) > 0 && !i.Minority && !i.Held() {
			found[i.Service] = true
		}
	}
	return found
}

// Badge does not call a service healthy while its incident waits for the last locations.
func (o outages) Badge(s alerting.ServiceStatus) badge {
	if s.Verdict == alerting.Healthy && o[s.Name] {
		return badge{"Partly recovered", "warn"}
	}
	return verdictBadge(s.Verdict)
}

// locationRow is what one location says of a journey, and all that it saw in the page's range.
type locationRow struct {
	alerting.Vote
	Figures figures
}

// locationRows has the worst first. It is empty for a journey without locations.
func (d *Dashboard) locationRows(ctx context.Context, s alerting.ServiceStatus, journey string, w query.Window) ([]locationRow, error) {
	at := slices.IndexFunc(s.Journeys, func(j alerting.JourneyStatus) bool { return j.Name == journey })
	if at < 0 || s.Journeys[at].Votes == nil {
		return nil, nil
	}
	votes := s.Journeys[at].Votes.Locations
	seen, err := d.Reader.TotalsByLocation(ctx, s.Name, journey, apijson.Each(votes, func(v alerting.Vote) string { return v.Name }), w)
	if err != nil {
		return nil, err
	}
	rows := make([]locationRow, len(votes))
	for i, vote := range votes {
		rows[i] = locationRow{Vote: vote, Figures: newFigures(query.Series{Window: w, Total: seen[i]})}
	}
	order := alerting.Verdicts()
	slices.SortStableFunc(rows, func(a, b locationRow) int { return slices.Index(order, a.Verdict) - slices.Index(order, b.Verdict) })
	return rows, nil
}

// HasManyLocations reports whether their table would push the chart and the buttons several screens down on a phone.
func (p servicePage) HasManyLocations() bool { return len(p.Locations) > 5 }

// HasOutvoted reports whether any of the listed runs is outvoted.
func (p servicePage) HasOutvoted() bool {
	return slices.ContainsFunc(p.Runs, func(r alerting.Run) bool { return r.Excuse == alerting.Outvoted })
}
