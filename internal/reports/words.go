package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/record"
)

// Table is a part of a report in words, for the terminal and the page alike. Its cells can hold users' text.
type Table struct {
	// Empty is said in place of a table without rows.
	Title, Empty string
	Columns      []Column
	Rows         [][]Cell
}

// Column heads a column, which holds figures or else prose.
type Column struct {
	Name     string
	IsFigure bool
}

// Cell is a text with an optional remark. Tone is "", or ok or bad for a verdict.
type Cell struct{ Text, Remark, Tone string }

// Reason is one for which runs are left out, with its heading.
type Reason struct {
	Excuse  alerting.Excuse
	Heading string
}

// Reasons lists those that every report has.
func Reasons() []Reason {
	return []Reason{
		{alerting.InMaintenance, "Maintenance"}, {alerting.OwnNetwork, "probe's network"}, {alerting.Refused, "probe refused"},
		{alerting.Retracted, "Retracted"}, {alerting.InPause, "Paused"}, {alerting.InDebt, "At a cleanup"},
	}
}

// Reasons adds the one that only a hub has, if the report needs it.
func (r Report) Reasons() []Reason {
	if slices.ContainsFunc(r.Services, func(s Service) bool { return s.LeftOut[alerting.Outvoted] > 0 }) {
		return append(Reasons(), Reason{alerting.Outvoted, "Outvoted"})
	}
	return Reasons()
}

const none = "–"

func clock(t time.Time) string {
	if t.Second() != 0 {
		return t.Format("2 Jan 2006, 15:04:05")
	}
	return t.Format("2 Jan 2006, 15:04")
}

func (s Span) String() string { return clock(s.From) + " until " + clock(s.Until) }

func lasting(seconds float64) string {
	if seconds == 0 {
		return none
	}
	return humanize.Duration(time.Duration(seconds * float64(time.Second)))
}

func number(n int64) Cell { return Cell{Text: strconv.FormatInt(n, 10)} }

func percent(figure string) string {
	if figure == "" {
		return none
	}
	return figure + "%"
}

func figures(names ...string) []Column {
	columns := make([]Column, len(names))
	for i, name := range names {
		columns[i] = Column{name, true}
	}
	return columns
}

func listOrAll(services []string) string { return cmp.Or(strings.Join(services, ", "), "all services") }

// Title is as in "Report for January 2027".
func (r Report) Title() string {
	title := "Report"
	if r.Service != "" {
		title += " on " + r.Service
	}
	if month, err := time.Parse(MonthLayout, r.Month); err == nil {
		title += " for " + month.Format("January 2006")
	}
	return title
}

// Scope says which range the report covers, and when it was made.
func (r Report) Scope() string {
	return fmt.Sprintf("From %s. Times are in %s. Made on %s.", r.Covered, r.Timezone, clock(r.MadeAt))
}

// Figure is one of those that sum a report up.
type Figure struct{ Name, Value string }

// Summary has the figures that stand at the top.
func (r Report) Summary() []Figure {
	verdicts := map[string]int{}
	for _, s := range r.Services {
		verdicts[s.Verdict()]++
	}
	met := none
	if judged := verdicts["met"] + verdicts["missed"]; judged > 0 {
		met = fmt.Sprintf("%d of %d", verdicts["met"], judged)
	}
	var detected, posted int
	var waits []float64
	for _, i := range r.Incidents {
		switch {
		case i.Retracted:
		case i.Posted:
			posted++
		default:
			detected++
			if i.Acknowledged != nil {
				waits = append(waits, i.Acknowledged.Seconds)
			}
		}
	}
	median := none
	if n := len(waits); n > 0 {
		slices.Sort(waits)
		median = lasting((waits[(n-1)/2] + waits[n/2]) / 2)
	}
	return []Figure{
		{"SLOs met", met}, {"Incidents detected", strconv.Itoa(detected)}, {"Acknowledged", strconv.Itoa(len(waits))},
		{"Median time to acknowledge", median}, {"Posted by hand", strconv.Itoa(posted)},
	}
}

// Tables has the body of the report.
func (r Report) Tables() []Table {
	return []Table{r.uptimeTable(), r.incidentTable(), r.leftOutTable(), r.exclusionTable()}
}

func (s Service) nameCell() Cell {
	if s.Former {
		return Cell{Text: s.Name, Remark: "no longer in the config"}
	}
	return Cell{Text: s.Name}
}

func (s Service) sloCell() Cell {
	target := percent(s.TargetPercent())
	switch s.Verdict() {
	case "met":
		return Cell{Text: "Met " + target, Tone: "ok"}
	case "missed":
		return Cell{Text: "Missed " + target, Tone: "bad"}
	}
	if s.SLO != nil {
		return Cell{Text: target, Remark: "no run counts"}
	}
	return Cell{Text: none}
}

func (r Report) uptimeTable() Table {
	t := Table{Title: "Uptime and latency", Empty: "There are no services."}
	t.Columns = append([]Column{{Name: "Service"}}, figures("Uptime", "SLO", "Runs", "Failed", "Slow", "Incidents", "p50", "p95", "p99")...)
	for _, s := range r.Services {
		failed, incidents := number(s.Failed), number(int64(s.Incidents))
		if s.Verdict() != "" {
			failed.Remark = fmt.Sprint(s.SLO.AllowedFailures, " allowed")
		}
		if s.Incidents > 0 {
			incidents.Remark = lasting(s.IncidentSeconds)
		}
		row := []Cell{s.nameCell(), {Text: percent(s.UptimePercent())}, s.sloCell(), number(s.Runs), failed, number(s.Slow), incidents}
		latency := cmp.Or(s.Latency, &Latency{})
		for _, milliseconds := range []float64{latency.P50, latency.P95, latency.P99} {
			row = append(row, Cell{Text: lasting(milliseconds / 1000)})
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

func (r Report) incidentTable() Table {
	t := Table{Title: "Incidents", Empty: "No incidents."}
	t.Columns = append([]Column{{Name: "Incident"}, {Name: "Service"}}, figures("Began", "Lasted", "Acknowledged after")...)
	for _, i := range r.Incidents {
		about := []string{record.EpisodeID(i.ID, max(1, i.Episode))}
		if i.Episode > 0 {
			about = append(about, fmt.Sprint("episode ", i.Episode))
		}
		if i.Posted {
			about = append(about, "posted by hand")
		} else {
			about = append(about, string(i.Severity))
		}
		if i.Retracted {
			about = append(about, "retracted")
		}
		lasted := Cell{Text: lasting(i.Seconds)}
		if i.EndedAt.IsZero() {
			lasted.Text += ", still open"
		}
		if i.SecondsInRange != i.Seconds {
			lasted.Remark = lasting(i.SecondsInRange) + " in the range"
		}
		acknowledged := Cell{Text: none}
		if a := i.Acknowledged; a != nil {
			acknowledged = Cell{Text: lasting(max(a.Seconds, 0.001)), Remark: "by " + a.By}
		}
		title := Cell{Text: i.Title, Remark: strings.Join(about, ", ")}
		t.Rows = append(t.Rows, []Cell{title, {Text: listOrAll(i.Services)}, {Text: clock(i.BeganAt)}, lasted, acknowledged})
	}
	return t
}

func (r Report) leftOutTable() Table {
	t := Table{Title: "Runs left out", Empty: "No run was left out.", Columns: []Column{{Name: "Service"}}}
	reasons := r.Reasons()
	for _, reason := range reasons {
		t.Columns = append(t.Columns, figures(reason.Heading)...)
	}
	t.Columns = append(t.Columns, figures("Time without runs")...)
	for _, s := range r.Services {
		if len(s.LeftOut) == 0 && s.NoRunsSeconds == 0 {
			continue
		}
		row := []Cell{s.nameCell()}
		for _, reason := range reasons {
			row = append(row, number(s.LeftOut[reason.Excuse]))
		}
		t.Rows = append(t.Rows, append(row, Cell{Text: lasting(s.NoRunsSeconds)}))
	}
	return t
}

var exclusionNames = map[ExclusionKind]string{
	Maintenance: "Maintenance", Pause: "Pause", Retraction: "Retraction", NothingRan: "Nothing ran",
}

func (r Report) exclusionTable() Table {
	t := Table{Title: "Times left out", Empty: "No maintenance, pause, retraction or gap is on record."}
	t.Columns = slices.Concat([]Column{{Name: "What"}, {Name: "Service"}}, figures("From", "For"), []Column{{Name: "Why"}})
	for _, e := range r.Exclusions {
		length, why := Cell{Text: lasting(e.length().Seconds())}, Cell{Text: cmp.Or(e.Reason, none)}
		if e.Kind == Retraction {
			length.Remark = humanize.Count(e.Runs, "run")
		}
		if e.By != "" {
			why.Remark = "by " + e.By
		}
		services := e.Services
		if len(services) == 0 && r.Service != "" {
			services = []string{r.Service}
		}
		what := Cell{Text: exclusionNames[e.Kind], Remark: e.Subject}
		t.Rows = append(t.Rows, []Cell{what, {Text: listOrAll(services)}, {Text: clock(e.From)}, length, why})
	}
	return t
}
