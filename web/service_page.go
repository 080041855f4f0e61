package web

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/web/internal/publish"
)

type servicePage struct {
	frame
	Service alerting.ServiceStatus
	// Journey is the one that the chart is narrowed to; RunsOf is the one whose runs are listed.
	Journey, RunsOf             string
	Range, Uptime, Partial      string
	Spans                       []span
	Chart                       chart
	MoreJourneys, IncidentCount int
	Runs                        []alerting.Run
	OnlyBad                     bool
	Next                        string
	Incidents                   []alerting.Incident
}

func (a *admin) servicePage(w http.ResponseWriter, r *http.Request) error {
	const journeysShown, runsShown, incidentsShown = 50, 15, 10
	p := paramsOf(r)
	s, err := a.service(p.text("name"))
	over := p.span()
	if err := cmp.Or(err, p.err); err != nil {
		return err
	}
	page := servicePage{frame: a.frame(r, "overview", s.Name), Journey: p.text("journey"), Range: over.Name, Spans: spans, OnlyBad: p.text("only") != ""}
	sortJourneys(s.Journeys, page.Journey)
	past, err := a.series(r.Context(), s, page.Journey, over)
	if err != nil {
		return err
	}
	var longest time.Duration
	for _, j := range s.Journeys {
		longest = max(longest, j.Interval)
	}
	page.Chart, page.Uptime, page.Partial = past.chart(longest), publish.Uptime(past.buckets...), past.partial
	page.IncidentCount = len(past.incidents)
	page.Incidents, page.MoreJourneys = past.incidents[:min(len(past.incidents), incidentsShown)], max(0, len(s.Journeys)-journeysShown)
	s.Journeys = s.Journeys[:len(s.Journeys)-page.MoreJourneys]
	if page.Service = s; len(s.Journeys) > 0 {
		page.RunsOf = cmp.Or(page.Journey, s.Journeys[0].Name)
		if page.Runs, page.Next, err = a.findRuns(r, page.RunsOf, runsShown); err != nil {
			return err
		}
	}
	return writePage(w, http.StatusOK, "service", page)
}

func (a *admin) run(r *http.Request, idText string) (alerting.Run, error) {
	id, err := strconv.ParseInt(idText, 10, 64)
	if err != nil {
		return alerting.Run{}, badRequest(fmt.Sprintf("id must be a run's number, not %q", idText))
	}
	run, found, err := a.History.Run(r.Context(), id)
	if !found {
		err = cmp.Or(err, NotFound(fmt.Sprintf("no run has the id %d", id)))
	}
	return run, err
}

type runPage struct {
	frame
	Run       alerting.Run
	Waterfall [][]box
	TraceURL  string
}

func (a *admin) runPage(w http.ResponseWriter, r *http.Request) error {
	run, err := a.run(r, paramsOf(r).text("id"))
	if err != nil {
		return err
	}
	page := runPage{a.frame(r, "overview", "A run of "+run.Journey), run, waterfallRows(run), a.Monitor.TraceURL(run.TraceID)}
	page.Live = false
	return writePage(w, http.StatusOK, "run", page)
}
