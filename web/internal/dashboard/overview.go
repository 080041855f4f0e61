package dashboard

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/web/internal/auth"
	"github.com/probe/probe/web/internal/query"
)

type overviewPage struct {
	frame
	summary
	ConfigProblem    string
	FailingNotifiers []alerting.DestinationStatus
	OpenIncidents    int
	Incidents        []alerting.Incident
	MoreIncidents    int
	Search, Filter   string
	Services         []serviceRow
	Next             string
	Silences         []alerting.Silence
}

// summary counts all services, whatever the search and the filter.
type summary struct {
	Total int
	// Disagreeing services have readiness and journeys that tell different stories. Troubled is the others with a problem.
	Disagreeing, Troubled int
	WithoutData           int
	Tallies               []verdictTally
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

func (d *Dashboard) overviewPage(w http.ResponseWriter, r *http.Request, who auth.Identity) error {
	const (
		servicesShown = 50
		journeysShown = 4
	)
	params := query.ParamsOf(r)
	all, matching := d.Reader.Services(params)
	slices.SortStableFunc(matching, func(a, b alerting.ServiceVerdict) int { return byAttention(a.Verdict, b.Verdict) })
	services, err := query.PageOfSize(params, matching, servicesShown)
	if err != nil {
		return err
	}

	page := overviewPage{
		frame:         newFrame(r, who, "overview", "Overview"),
		summary:       summarise(all),
		ConfigProblem: d.Monitor.ConfigProblem(),
		Search:        params.Text("q"),
		Filter:        params.Text("verdict"),
		Next:          services.Next,
		Silences:      d.Monitor.Silences(),
	}
	for _, notifier := range d.Monitor.Notifiers() {
		if notifier.LastError != "" {
			page.FailingNotifiers = append(page.FailingNotifiers, notifier)
		}
	}
	open := d.Monitor.OpenIncidents()
	page.OpenIncidents = len(open)
	page.Incidents, page.MoreIncidents = incidentsToShow(open)
	for _, status := range d.Reader.Statuses(services.Items) {
		row := serviceRow{ServiceStatus: status}
		row.Journeys, row.More = firstOf(sortedJourneys(status.Journeys, page.Search), journeysShown)
		page.Services = append(page.Services, row)
	}
	return writePage(w, http.StatusOK, "overview", page)
}

func summarise(services []alerting.ServiceVerdict) summary {
	s := summary{Total: len(services)}
	counts := map[alerting.Verdict]int{}
	for _, service := range services {
		counts[service.Verdict]++
		switch {
		case service.Verdict == alerting.ReadyButFailing || service.Verdict == alerting.AtRisk:
			s.Disagreeing++
		case service.Verdict.Severity() != "":
			s.Troubled++
		}
	}
	s.WithoutData = counts[alerting.NoData]
	for _, verdict := range attentionOrder {
		if counts[verdict] > 0 {
			s.Tallies = append(s.Tallies, verdictTally{Verdict: verdict, Count: counts[verdict]})
		}
	}
	return s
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
	// "critical" sorts before "warning".
	slices.SortStableFunc(others, func(a, b alerting.Incident) int { return cmp.Compare(a.Severity, b.Severity) })
	others, more = firstOf(others, othersShown)
	return append(own, others...), more
}

// attentionOrder starts with the verdicts in which readiness and journeys disagree, and then goes from worst to best.
var attentionOrder = []alerting.Verdict{
	alerting.ReadyButFailing, alerting.AtRisk, alerting.Down, alerting.Failing, alerting.Degraded, alerting.NoData, alerting.Healthy,
}

func byAttention(a, b alerting.Verdict) int {
	return slices.Index(attentionOrder, a) - slices.Index(attentionOrder, b)
}

// sortedJourneys returns a copy in which the journeys that match the search come first, and then the worst.
func sortedJourneys(journeys []alerting.JourneyStatus, search string) []alerting.JourneyStatus {
	search = strings.ToLower(strings.TrimSpace(search))
	searchRank := func(j alerting.JourneyStatus) int {
		if search == "" || strings.Contains(strings.ToLower(j.Name), search) {
			return 0
		}
		return 1
	}
	return slices.SortedStableFunc(slices.Values(journeys), func(a, b alerting.JourneyStatus) int {
		return cmp.Or(searchRank(a)-searchRank(b), byAttention(a.Verdict, b.Verdict))
	})
}
