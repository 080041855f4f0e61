package dashboard

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/web/internal/auth"
	"github.com/probe/probe/web/internal/query"
)

type runPage struct {
	frame
	Run       alerting.Run
	Waterfall [][]box
	Answered  []apijson.Step
	Browser   *browserCard
	// WhyNoAnswer is for a run that should have one.
	WhyNoAnswer string
	TraceURL    string
	// JourneyURL is empty if the journey has no page any more.
	JourneyURL string
	// FailedAt is the position of the step that failed, or -1. Unreached has the steps after it.
	FailedAt  int
	Unreached []checks.PlannedStep
}

func (d *Dashboard) runPage(w http.ResponseWriter, r *http.Request, who auth.Identity) error {
	run, err := d.Reader.Run(r.Context(), query.ParamsOf(r).Text("id"))
	if err != nil {
		return err
	}
	shown := apijson.FromRun(run)
	page := runPage{
		frame:       d.newFrame(r, who, "overview", "A run of "+run.Journey),
		Run:         run,
		Waterfall:   waterfall(run),
		Answered:    shown.Answered(),
		Browser:     newBrowserCard(shown.Browser),
		WhyNoAnswer: d.Reader.WhyNoAnswer(run),
		TraceURL:    d.Monitor.TraceURL(run.TraceID),
	}
	page.FailedAt = failedAt(run)
	page.Unreached = d.unreached(run)
	if service, found := d.Reader.ServiceShowing(r.Context(), run.Journey); found {
		page.JourneyURL = "service?" + url.Values{"name": {service}, "journey": {run.Journey}}.Encode()
	}
	page.Live = false // a run never changes
	return writePage(w, http.StatusOK, "run", page)
}

func failedAt(run alerting.Run) int {
	for i, step := range slices.Backward(run.Steps) {
		if run.Failure != nil && run.Failure.Step == step.Name {
			return i
		}
	}
	return -1
}

// planner is a Monitor that knows the steps of its journeys.
type planner interface {
	Plan(journey string) []checks.PlannedStep
}

// unreached returns the steps that a failed run did not come to. It has none if the journey has been edited since, so that
// the run's steps are no longer its first.
func (d *Dashboard) unreached(run alerting.Run) []checks.PlannedStep {
	monitor, hasPlans := d.Monitor.(planner)
	if !hasPlans || failedAt(run) < 0 {
		return nil
	}
	plan := slices.DeleteFunc(monitor.Plan(run.Journey), func(s checks.PlannedStep) bool { return s.Cleanup })
	furthest := -1
	for _, step := range run.Steps {
		at := slices.IndexFunc(plan, func(s checks.PlannedStep) bool { return s.Name == step.Name })
		if at < 0 {
			return nil
		}
		furthest = max(furthest, at)
	}
	isUntaken := func(s checks.PlannedStep) bool {
		return s.Within == "" && !slices.ContainsFunc(run.Steps, func(taken checks.StepResult) bool { return taken.Name == s.Name })
	}
	if slices.ContainsFunc(plan[:furthest], isUntaken) {
		return nil
	}
	return plan[furthest+1:]
}

// HasFailedCheck reports whether one of a step's checks shows why it failed.
func (runPage) HasFailedCheck(step checks.StepResult) bool {
	return slices.ContainsFunc(step.Checks, func(c checks.Check) bool { return !c.Passed })
}

// waterfall has a row for each step, with a box for each of its phases, on the run's own time axis.
func waterfall(run alerting.Run) [][]box {
	var rows [][]box
	var elapsed time.Duration
	scale := chartWidth / float64(max(run.Duration, 1))
	for _, step := range run.Steps {
		var row []box
		for i, p := range phasesOf(step) {
			if p.duration <= 0 {
				continue
			}
			row = append(row, box{
				X:      float64(elapsed) * scale,
				Width:  max(1, float64(p.duration)*scale),
				Height: chartHeight,
				Class:  fmt.Sprint("phase", i),
				Label:  p.name + " " + humanize.Duration(p.duration),
			})
			elapsed += p.duration
		}
		rows = append(rows, row)
	}
	return rows
}

type phase struct {
	name     string
	duration time.Duration
}

func phasesOf(step checks.StepResult) []phase {
	t := step.Timings
	rest := step.Duration - t.DNS - t.Connect - t.TLS - t.FirstByte - step.Paused
	restName := "Body"
	if step.Method == "BROWSER" {
		restName = "On the page"
	} else if t == (checks.Timings{}) {
		restName = "Whole step" // its phases are not known
	}
	return []phase{
		{"DNS", t.DNS}, {"Connect", t.Connect}, {"TLS", t.TLS}, {"First byte", t.FirstByte},
		{restName, rest}, {"Between tries", step.Paused},
	}
}
