package dashboard

import (
	"fmt"
	"net/http"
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
}

func (d *Dashboard) runPage(w http.ResponseWriter, r *http.Request, who auth.Identity) error {
	run, err := d.Reader.Run(r.Context(), query.ParamsOf(r).Text("id"))
	if err != nil {
		return err
	}
	shown := apijson.FromRun(run)
	page := runPage{
		frame:       newFrame(r, who, "overview", "A run of "+run.Journey),
		Run:         run,
		Waterfall:   waterfall(run),
		Answered:    shown.Answered(),
		Browser:     newBrowserCard(shown.Browser),
		WhyNoAnswer: d.Reader.WhyNoAnswer(run),
		TraceURL:    d.Monitor.TraceURL(run.TraceID),
	}
	page.Live = false // a run never changes
	return writePage(w, http.StatusOK, "run", page)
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
	rest := step.Duration - t.DNS - t.Connect - t.TLS - t.FirstByte
	restName := "Body"
	if step.Method == "BROWSER" {
		restName = "On the page"
	}
	return []phase{{"DNS", t.DNS}, {"Connect", t.Connect}, {"TLS", t.TLS}, {"First byte", t.FirstByte}, {restName, rest}}
}
