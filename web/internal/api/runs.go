package api

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/web/internal/auth"
	"github.com/probe/probe/web/internal/query"
)

func (a *API) fromRun(run alerting.Run) apijson.Run {
	out := apijson.FromRun(run)
	out.TraceURL = a.Monitor.TraceURL(run.TraceID)
	return out
}

func (a *API) listRuns(r *http.Request) (apijson.RunList, error) {
	page, err := a.Reader.Runs(r.Context(), query.ParamsOf(r), r.PathValue("name"), defaultLimit)
	return apijson.RunList{Runs: apijson.Each(page.Items, a.fromRun), NextCursor: page.Next}, err
}

func (a *API) getRun(r *http.Request) (apijson.Run, error) {
	run, err := a.Reader.Run(r.Context(), r.PathValue("id"))
	if err != nil {
		return apijson.Run{}, err
	}
	return a.fromRun(run), nil
}

// exportRuns gathers everything before it writes, so that an error cannot leave a file that only looks complete.
func (a *API) exportRuns(w http.ResponseWriter, r *http.Request, _ auth.Identity) error {
	const mostRows = 100_000
	params := query.ParamsOf(r)
	q := params.RunQuery(r.PathValue("name"))
	room := int(params.Number("limit", mostRows, 1, mostRows))
	if err := params.Err(); err != nil {
		return err
	}
	disposition := mime.FormatMediaType("attachment", map[string]string{"filename": csvName(q)})
	var file bytes.Buffer
	rows := csv.NewWriter(&file)
	_ = rows.Write(csvHeader) // a buffer cannot fail
	for room > 0 {
		q.Limit = min(room, query.LargestPage)
		runs, err := a.Reader.FindRuns(r.Context(), q)
		if err != nil {
			return err
		}
		for _, run := range runs {
			_ = rows.Write(csvRow(run))
			q.Before = run.ID
		}
		room -= len(runs)
		if len(runs) < q.Limit {
			break
		}
	}
	rows.Flush()
	if room == 0 {
		w.Header().Set("X-Next-Cursor", strconv.FormatInt(q.Before, 10))
	}
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	w.Header().Set("Content-Disposition", disposition)
	_, _ = file.WriteTo(w) // fails only if the client has gone
	return nil
}

// csvName says what a file holds, as in checkout-bad-runs-from-20270131T220000Z.csv.
func csvName(q alerting.RunQuery) string {
	const layout, longest = "20060102T150405Z", 40
	isUnsafe := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	words := strings.FieldsFunc(humanize.Cut(q.Journey, longest), isUnsafe)
	words = append(words, strings.FieldsFunc(humanize.Cut(q.Location, longest), isUnsafe)...)
	if q.OnlyBad {
		words = append(words, "bad")
	}
	words = append(words, "runs")
	if !q.Since.IsZero() {
		words = append(words, "from", q.Since.UTC().Format(layout))
	}
	if !q.Until.IsZero() {
		words = append(words, "until", q.Until.UTC().Format(layout))
	}
	return strings.Join(words, "-") + ".csv"
}

// New columns go at the end, since callers may count them.
var csvHeader = []string{
	"id", "started_at",
	"journey", "service", "outcome", "trigger",
	"duration_ms", "location", "target",
	"readiness", "pods_ready", "pods_total",
	"failed_step", "failure_class", "failure_message", "trace_id",
	"excuse", "address", "message", "failed_cleanup",
}

func csvRow(r alerting.Run) []string {
	failure := cmp.Or(r.Failure, &checks.Failure{})
	var failedCleanup []string
	for _, step := range r.Cleanup {
		if step.Failure != nil {
			failedCleanup = append(failedCleanup, step.Failure.Step+": "+step.Failure.Message)
		}
	}
	cells := []string{
		strconv.FormatInt(r.ID, 10), r.StartedAt.UTC().Format(time.RFC3339Nano),
		r.Journey, r.Service, string(r.Outcome), string(r.Trigger),
		strconv.FormatFloat(apijson.Milliseconds(r.Duration), 'f', -1, 64), r.Location, r.Target,
		string(r.Readiness.State), strconv.Itoa(r.Readiness.Ready), strconv.Itoa(r.Readiness.Total),
		failure.Step, string(failure.Class), failure.Message, r.TraceID.String(),
		string(r.Excuse), r.Address, r.Message, strings.Join(failedCleanup, "; "),
	}
	return apijson.Each(cells, escapeFormula)
}

// escapeFormula keeps a spreadsheet from running a cell as a formula.
func escapeFormula(cell string) string {
	if cell != "" && strings.ContainsAny(cell[:1], "=+-@\t\r") {
		return "'" + cell
	}
	return cell
}
