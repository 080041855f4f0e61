package dashboard

import (
	"cmp"
	"math"
	"net/http"
	"slices"
	"strconv"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/config/source/kubernetes/journeystatus"
	"github.com/probe/probe/internal/search"
	"github.com/probe/probe/web/internal/auth"
	"github.com/probe/probe/web/internal/query"
)

const (
	servicesShown = 50
	journeysShown = 4
)

type overviewPage struct {
	frame
	summary
	holds
	ConfigProblem    string
	Resources        *resourceNotices
	FailingNotifiers []alerting.DestinationStatus
	OpenIncidents    int
	Incidents        []alerting.Incident
	MoreIncidents    int
	Outages          outages
	Search, Filter   string
	// Found counts the services that the search finds, and Tallies counts them by verdict.
	Found    int
	Tallies  []verdictTally
	Services []serviceRow
	Place    placeInList
	Silences []silenceRow
	Plans    plans
	Unseen   unseen

	recent map[string][]query.RecentRun
}

// summary counts all services, whatever the search and the filter.
type summary struct {
	// Disagreeing services have readiness and journeys that tell different stories. Troubled is the others with a problem.
	Disagreeing, Troubled int
	WithoutData           int
}

type verdictTally struct {
	Verdict alerting.Verdict
	Count   int
}

// serviceRow is a service with only its worst journeys. More counts the rest.
type serviceRow struct {
	alerting.ServiceStatus
	More int
}

type silenceRow struct {
	silenceInForce
	Covers link
}

// placeInList says which services a page has, counting from 1. Previous and Next are addresses, or "".
type placeInList struct {
	First, Last, Of int
	Previous, Next  string
}

// labelLink adds a label to the search, or takes it out if it is InSearch.
type labelLink struct {
	link
	InSearch bool
}

// Label is called by the template.
func (p overviewPage) Label(name, value string) labelLink {
	toggled, had := search.Toggle(p.Search, name, value)
	return labelLink{link: link{Text: name + "=" + value, Address: p.With("q", toggled)}, InSearch: had}
}

// Strip is called by the template.
func (p overviewPage) Strip(journey string) *strip { return newStrip(p.recent[journey]) }

func (d *Dashboard) overviewPage(w http.ResponseWriter, r *http.Request, who auth.Identity) error {
	params := query.ParamsOf(r)
	all, matching := d.Reader.Services(params)
	open := d.Monitor.OpenIncidents()
	slices.SortStableFunc(matching, byAttentionInFleet(open))
	services, err := query.PageOfSize(params, matching, servicesShown)
	if err != nil {
		return err
	}

	page := overviewPage{
		frame:            d.newFrame(r, who, "overview", "Overview"),
		summary:          summarise(all),
		ConfigProblem:    d.Monitor.ConfigProblem(),
		Resources:        noticesOf(journeystatus.ReportOf(d.Monitor)),
		FailingNotifiers: d.failingNotifiers(),
		Search:           params.Text("q"),
		Filter:           params.Text("verdict"),
	}
	page.Found, page.Tallies = tally(all, alerting.Verdict(page.Filter))
	page.Place = placeOf(page.frame, int(params.Number("cursor", 0, 1, math.MaxInt32)), len(matching))
	page.holds = d.holds(page.frame)
	for _, s := range page.AllSilences() {
		page.Silences = append(page.Silences, silenceRow{silenceInForce: s, Covers: d.silenced(s.Service)})
	}
	page.Plans = d.plansInForce(page.frame, "")
	page.Unseen = d.unseenOf(r.Context(), "")
	page.OpenIncidents = len(open)
	page.Incidents, page.MoreIncidents = incidentsToShow(open)
	if page.Fleet != nil {
		// A fleet can have warnings for each location, and its notice already says how far the page can be trusted.
		slices.SortStableFunc(page.Incidents, bySeverity)
	}
	page.Outages = outagesOf(open)
	var journeys []alerting.JourneyStatus
	for _, status := range d.Reader.Statuses(services.Items) {
		row := serviceRow{ServiceStatus: status}
		row.Journeys = journeysToShow(status.Journeys, page.Search)
		row.More = len(status.Journeys) - len(row.Journeys)
		page.Services = append(page.Services, row)
		journeys = append(journeys, row.Journeys...)
	}
	page.recent = d.Reader.Recent(r.Context(), journeys)
	return writePage(w, http.StatusOK, "overview", page)
}

func summarise(services []alerting.ServiceVerdict) summary {
	var s summary
	for _, service := range services {
		switch {
		case service.Verdict == alerting.ReadyButFailing || service.Verdict == alerting.AtRisk:
			s.Disagreeing++
		case service.Verdict.Severity() != "":
			s.Troubled++
		case service.Verdict == alerting.NoData:
			s.WithoutData++
		}
	}
	return s
}

// tally counts the services that the search has found. The chosen verdict keeps its chip even if none has it.
func tally(services []alerting.ServiceVerdict, chosen alerting.Verdict) (found int, tallies []verdictTally) {
	counts := map[alerting.Verdict]int{}
	for _, service := range services {
		if service.Found {
			found++
			counts[service.Verdict]++
		}
	}
	for _, verdict := range attentionOrder {
		if counts[verdict] > 0 || verdict == chosen {
			tallies = append(tallies, verdictTally{Verdict: verdict, Count: counts[verdict]})
		}
	}
	return found, tallies
}

// placeOf takes how many services come before the page. That may be more than there are, if some have recovered meanwhile.
func placeOf(f frame, before, total int) placeInList {
	before = min(before, total)
	place := placeInList{First: before + 1, Last: min(before+servicesShown, total), Of: total}
	if before > servicesShown {
		place.Previous = f.With("cursor", strconv.Itoa(before-servicesShown))
	} else if before > 0 {
		place.Previous = f.With("cursor", "")
	}
	if place.Last < total {
		place.Next = f.With("cursor", strconv.Itoa(place.Last))
	}
	return place
}

// incidentsToShow picks the most severe of the open incidents, and says how many it left out. It never leaves out
// an incident about probe itself, because that says how far the rest of the page can be trusted.
func incidentsToShow(open []alerting.Incident) (shown []alerting.Incident, more int) {
	const othersShown = 5
	var own, others []alerting.Incident
	for _, i := range open {
		if i.Kind == alerting.Monitor {
			own = append(own, i)
		} else {
			others = append(others, i)
		}
	}
	slices.SortStableFunc(others, bySeverity)
	others, more = firstOf(others, othersShown)
	return append(own, others...), more
}

// bySeverity relies on "critical" sorting before "warning".
func bySeverity(a, b alerting.Incident) int { return cmp.Compare(a.Severity, b.Severity) }

// attentionOrder starts with the verdicts in which readiness and journeys disagree, and then goes from worst to best.
var attentionOrder = []alerting.Verdict{
	alerting.ReadyButFailing, alerting.AtRisk, alerting.Down, alerting.Failing, alerting.Degraded,
	alerting.NoData, alerting.Paused, alerting.Healthy,
}

func byAttention(a, b alerting.Verdict) int {
	return slices.Index(attentionOrder, a) - slices.Index(attentionOrder, b)
}

// journeysToShow picks the worst journeys, and after them a few that the search names if none of those is among them.
func journeysToShow(journeys []alerting.JourneyStatus, text string) []alerting.JourneyStatus {
	terms := search.Parse(text)
	var named, others []alerting.JourneyStatus
	for _, j := range journeys {
		if isNamed(j, terms) {
			named = append(named, j)
		} else {
			others = append(others, j)
		}
	}
	shown, _ := firstOf(failingFirst(slices.Concat(named, others), ""), journeysShown)
	if slices.ContainsFunc(shown, func(j alerting.JourneyStatus) bool { return isNamed(j, terms) }) {
		return shown
	}
	named, _ = firstOf(failingFirst(named, ""), journeysShown)
	return slices.Concat(shown, named)
}

func isNamed(j alerting.JourneyStatus, terms []search.Term) bool {
	return slices.ContainsFunc(terms, func(term search.Term) bool { return term.InName(j.Name) })
}
