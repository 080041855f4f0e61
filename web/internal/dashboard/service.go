package dashboard

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/web/internal/auth"
	"github.com/probe/probe/web/internal/publish"
	"github.com/probe/probe/web/internal/query"
)

type servicePage struct {
	frame
	holds
	Service      alerting.ServiceStatus
	MoreJourneys int
	Plans        plans

	// Journey is the journey that the chart is narrowed to, if any.
	Journey                string
	Range, Uptime, Partial string
	Spans                  []query.Span
	Chart                  chart
	Incidents              []alerting.Incident
	IncidentCount          int
	// LacksRefusals says that the uptime and the chart leave out an outage that was withheld from customers.
	LacksRefusals bool
	// Deploys has the latest of those on the chart, newest first.
	Deploys     []alerting.Deploy
	MoreDeploys int

	// RunsOf is the journey whose runs are listed.
	RunsOf  string
	Runs    []alerting.Run
	OnlyBad bool
	Next    string
}

func (d *Dashboard) servicePage(w http.ResponseWriter, r *http.Request, who auth.Identity) error {
	const (
		journeysShown  = 50
		runsShown      = 15
		incidentsShown = 10
		deploysShown   = 5
	)
	params := query.ParamsOf(r)
	service, err := d.Reader.Service(params.Text("name"))
	if err != nil {
		return err
	}
	journey := params.Text("journey")
	service.Journeys = sortedJourneys(service.Journeys, journey)
	series, err := d.Reader.Series(r.Context(), params, service)
	if err != nil {
		return err
	}

	page := servicePage{
		frame:         newFrame(r, who, "overview", service.Name),
		Service:       service,
		Journey:       journey,
		Range:         series.Name,
		Uptime:        publish.Uptime(series.Buckets...),
		Partial:       series.Partial,
		Spans:         query.Spans,
		Chart:         newChart(series, longestInterval(service.Journeys)),
		IncidentCount: len(series.Incidents),
		LacksRefusals: slices.ContainsFunc(series.Incidents, func(i alerting.Incident) bool { return i.Withheld != "" && i.Refusal != "" }),
		OnlyBad:       params.Text("only") != "",
	}
	page.holds = d.holds(page.frame)
	page.Plans = d.plansInForce(page.frame, service.Name)
	page.Incidents, _ = firstOf(series.Incidents, incidentsShown)
	page.Deploys, page.MoreDeploys = firstOf(reversed(series.Deploys), deploysShown)
	page.Service.Journeys, page.MoreJourneys = firstOf(service.Journeys, journeysShown)
	if len(service.Journeys) > 0 {
		page.RunsOf = cmp.Or(journey, service.Journeys[0].Name)
		runs, err := d.Reader.Runs(r.Context(), params, page.RunsOf, runsShown)
		if err != nil {
			return err
		}
		page.Runs = runs.Items
		page.Next = runs.Next
	}
	return writePage(w, http.StatusOK, "service", page)
}

func longestInterval(journeys []alerting.JourneyStatus) time.Duration {
	var longest time.Duration
	for _, j := range journeys {
		longest = max(longest, j.Interval)
	}
	return longest
}
