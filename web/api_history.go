package web

import (
	"cmp"
	"encoding/csv"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/apijson"
)

func (a *admin) wireRun(run alerting.Run) apijson.Run {
	out := apijson.FromRun(run)
	out.TraceURL = a.Monitor.TraceURL(run.TraceID)
	return out
}

func (a *admin) getRun(w http.ResponseWriter, r *http.Request) error {
	run, err := a.run(r, r.PathValue("id"))
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, a.wireRun(run))
}

func (a *admin) getHistory(w http.ResponseWriter, r *http.Request) error {
	p := paramsOf(r)
	s, err := a.service(r.PathValue("name"))
	over := p.span()
	if err := cmp.Or(err, p.err); err != nil {
		return err
	}
	past, err := a.series(r.Context(), s, p.text("journey"), over)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, past.wire())
}

// exportRuns gathers everything before it writes, so that an error cannot leave a file that merely looks complete.
func (a *admin) exportRuns(w http.ResponseWriter, r *http.Request) error {
	const mostRows = 100_000
	p := paramsOf(r)
	q, left := p.runQuery(r.PathValue("name")), int(p.number("limit", mostRows, 1, mostRows))
	if p.err != nil {
		return p.err
	}
	var file strings.Builder
	rows := csv.NewWriter(&file) // a Builder cannot fail
	_ = rows.Write([]string{
		"id", "started_at", "journey", "service", "outcome", "trigger", "duration_ms", "location", "target", "readiness", "pods_ready", "pods_total",
		"failed_step", "failure_class", "failure_message", "trace_id",
	})
	for more := true; more && left > 0; {
		q.Limit = min(left, largestPage)
		runs, err := a.runsOf(r.Context(), q)
		if err != nil {
			return err
		}
		for _, run := range runs {
			_ = rows.Write(csvRow(run))
			q.Before = run.ID
		}
		left, more = left-len(runs), len(runs) == q.Limit
	}
	if rows.Flush(); left == 0 {
		w.Header().Set("X-Next-Cursor", strconv.FormatInt(q.Before, 10))
	}
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	w.Header().Set("Content-Disposition", `attachment; filename="runs.csv"`)
	_, _ = w.Write([]byte(file.String())) // the client has gone
	return nil
}

func csvRow(r alerting.Run) []string {
	f := cmp.Or(r.Failure, &checks.Failure{})
	return apijson.Each([]string{
		strconv.FormatInt(r.ID, 10), r.StartedAt.UTC().Format(time.RFC3339Nano), r.Journey, r.Service, string(r.Outcome), string(r.Trigger),
		strconv.FormatFloat(apijson.Milliseconds(r.Duration), 'f', -1, 64), r.Location, r.Target,
		string(r.Readiness.State), strconv.Itoa(r.Readiness.Ready), strconv.Itoa(r.Readiness.Total), f.Step, string(f.Class), f.Message, r.TraceID.String(),
	}, asText)
}

// asText keeps a spreadsheet from running a cell as a formula.
func asText(cell string) string {
	if cell != "" && strings.ContainsAny(cell[:1], "=+-@\t\r") {
		return "'" + cell
	}
	return cell
}

func (a *admin) findActions(r *http.Request, pageSize int) (actions []alerting.Action, next string, err error) {
	p := paramsOf(r)
	limit, before := p.limit(pageSize), p.cursor()
	if p.err != nil {
		return nil, "", p.err
	}
	if actions, err = a.History.Actions(r.Context(), limit+1, before); len(actions) > limit {
		actions, next = actions[:limit], strconv.FormatInt(actions[limit-1].ID, 10)
	}
	return actions, next, err
}

func (a *admin) listActions(w http.ResponseWriter, r *http.Request) error {
	actions, next, err := a.findActions(r, 100)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, apijson.ActionList{Actions: apijson.List(actions), NextCursor: next})
}

type activityPage struct {
	frame
	Actions []alerting.Action
	Next    string
}

func (a *admin) activityPage(w http.ResponseWriter, r *http.Request) error {
	actions, next, err := a.findActions(r, 50)
	if err != nil {
		return err
	}
	return writePage(w, http.StatusOK, "activity", activityPage{a.frame(r, "activity", "Activity"), actions, next})
}
