package dashboard

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/web/internal/auth"
	"github.com/probe/probe/web/internal/query"
	"github.com/probe/probe/web/internal/render"
)

type servicePage struct {
	frame
	holds
	Service      alerting.ServiceStatus
	MoreJourneys int
	Outages      outages
	Plans        plans
	Unseen       unseen
	// Former names the service or the journey, if it has left the config.
	Former string

	// Journey is the journey that the figures and the chart are narrowed to, if any.
	Journey   string
	Figures   figures
	Range     string
	Spans     []query.Span
	RangeForm rangeForm
	Chart     chart
	Incidents []incidentRow
	// Deploys has the latest of those on the chart, newest first.
	Deploys     []alerting.Deploy
	MoreDeploys int

	// RunsOf is the journey whose runs are listed.
	RunsOf    string
	Runs      []alerting.Run
	OnlyBad   bool
	Next, CSV string
	// On a hub, Locations is what each says of that journey, and From the one whose runs alone are listed, if any.
	Locations []locationRow
	From      string
}

// rangeForm narrows the page to a range. Problem says what was wrong with the one that it sent.
type rangeForm struct{ From, Until, Zone, Problem string }

// rangeParameters are all that choose the range.
var rangeParameters = []string{"range", "from", "until", "zone"}

func (d *Dashboard) servicePage(w http.ResponseWriter, r *http.Request, who auth.Identity) error {
	const (
		journeysShown  = 50
		incidentsShown = 10
		deploysShown   = 5
	)
	zone := readersZone(r)
	r, refused := withoutBadRange(r, zone)
	params := query.ParamsOf(r)
	service, isFormer, err := d.Reader.ServiceOrFormer(r.Context(), params.Text("name"))
	if err != nil {
		return err
	}
	journey := params.Text("journey")
	service.Journeys = failingFirst(service.Journeys, journey)
	series, err := d.Reader.Series(r.Context(), params, service, params.Window(zone))
	if err != nil {
		return err
	}

	page := servicePage{
		frame:     d.newFrame(r, who, "overview", service.Name),
		Service:   service,
		Journey:   journey,
		Figures:   newFigures(series),
		Range:     series.Name,
		Spans:     query.Spans,
		RangeForm: rangeForm{From: series.From.Format(query.LocalTime), Until: series.To.Format(query.LocalTime), Zone: zone.String()},
		Chart:     newChart(series, longestInterval(service.Journeys)),
	}
	if isFormer {
		page.Former = service.Name
	} else if !query.HasJourney(service, journey) {
		page.Former = journey
	}
	incidents, err := d.incidentRows(r.Context(), series.Incidents)
	if err != nil {
		return err
	}
	page.Figures.IncidentsDetail = describeUncounted(incidents)
	page.Incidents, _ = firstOf(incidents, incidentsShown)
	page.Deploys, page.MoreDeploys = firstOf(reversed(series.Deploys), deploysShown)
	page.Service.Journeys, page.MoreJourneys = firstOf(service.Journeys, journeysShown)
	if err := d.addRuns(r, &page, service, series.Window); err != nil {
		return err
	}
	if page.Locations, err = d.locationRows(r.Context(), service, page.RunsOf, series.Window); err != nil {
		return err
	}
	if service.Locations != nil {
		page.Outages = outagesOf(d.Monitor.OpenIncidents())
	}
	page.holds = d.holds(page.frame)
	page.Plans = d.plansInForce(page.frame, service.Name)
	page.Unseen = d.unseenOf(r.Context(), service.Name)
	if refused.Problem != "" {
		page.RangeForm, page.Live = refused, false
		return writePage(w, http.StatusBadRequest, "service", page)
	}
	return writePage(w, http.StatusOK, "service", page)
}

// withoutBadRange takes a range that cannot be shown out of a request, and returns it as it was typed.
func withoutBadRange(r *http.Request, zone *time.Location) (*http.Request, rangeForm) {
	params := query.ParamsOf(r)
	if params.Window(zone); params.Err() == nil {
		return r, rangeForm{}
	}
	values := r.URL.Query()
	typedIn, _ := query.ZoneNamed(values.Get("zone"))
	refused := rangeForm{values.Get("from"), values.Get("until"), typedIn.String(), render.Capitalise(params.Err().Error()) + "."}
	for _, name := range rangeParameters {
		values.Del(name)
	}
	r = r.Clone(r.Context())
	r.URL.RawQuery = values.Encode()
	return r, refused
}

// addRuns lists the runs of the chosen journey, or else of the one that was worst when the page was opened.
func (d *Dashboard) addRuns(r *http.Request, page *servicePage, service alerting.ServiceStatus, window query.Window) error {
	const runsShown = 15
	params := query.ParamsOf(r)
	switch pinned := params.Text("runs"); {
	case page.Journey != "":
		page.RunsOf = page.Journey
	case query.HasJourney(service, pinned):
		page.RunsOf = pinned
	case len(service.Journeys) > 0:
		page.RunsOf = service.Journeys[0].Name
	default:
		return nil
	}
	// The page's links and forms lead back to the same list. assets/chart.js has the refresh ask for it too.
	own := r.URL.Query()
	own.Set("runs", page.RunsOf)
	page.Self = "service?" + own.Encode()

	// The list and the file get the same filter. A span's list goes on into the past, page by page.
	filter := url.Values{}
	if page.OnlyBad = params.Text("only") != ""; page.OnlyBad {
		filter.Set("only", params.Text("only"))
	}
	if from := params.Text("location"); from != "" && page.Fleet.IsHub() {
		page.From = from
		filter.Set("location", from)
	}
	if window.Name == "" {
		filter.Set("from", window.From.UTC().Format(time.RFC3339Nano))
		filter.Set("until", window.To.UTC().Format(time.RFC3339Nano))
	}
	page.CSV = strings.TrimSuffix("api/v1/journeys/"+url.PathEscape(page.RunsOf)+"/runs.csv?"+filter.Encode(), "?")
	filter.Set("cursor", params.Text("cursor"))
	runs, err := d.Reader.Runs(r.Context(), query.ParamsFrom(filter), page.RunsOf, runsShown)
	page.Runs, page.Next = runs.Items, runs.Next
	return err
}

// WithSpan is the page's own address with a span in place of its range.
func (p servicePage) WithSpan(name string) string {
	for _, parameter := range rangeParameters {
		p.Self = strings.TrimPrefix(p.With(parameter, ""), "./")
	}
	return p.With("range", name)
}

// failingFirst returns a copy in which the chosen journey comes first, and then the worst. A journey that passes is at
// risk while its service's pods are not ready, so only its own trouble ranks it.
func failingFirst(journeys []alerting.JourneyStatus, chosen string) []alerting.JourneyStatus {
	rank := func(j alerting.JourneyStatus) int {
		return slices.Index([]bool{
			j.Name == chosen,
			j.Verdict.Worse(alerting.Degraded),
			j.Last.Outcome == checks.Fail || j.Quarantined || j.Debt != nil,
			j.Verdict == alerting.Degraded || troubledVote(j) != nil,
			j.Verdict == alerting.NoData,
			true,
		}, true)
	}
	return slices.SortedStableFunc(slices.Values(journeys), func(a, b alerting.JourneyStatus) int { return cmp.Compare(rank(a), rank(b)) })
}

func longestInterval(journeys []alerting.JourneyStatus) time.Duration {
	var longest time.Duration
	for _, j := range journeys {
		longest = max(longest, j.Interval)
	}
	return longest
}
