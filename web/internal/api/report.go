package api

import (
	"cmp"
	"encoding/csv"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/reports"
	"github.com/probe/probe/web/internal/auth"
)

func (a *API) getReport(r *http.Request) (reports.Report, error) {
	return a.Reader.Report(r.Context(), reports.RequestFrom(r.URL.Query()), a.Records, a.Zone)
}

func (a *API) exportReport(w http.ResponseWriter, r *http.Request, _ auth.Identity) error {
	report, err := a.getReport(r)
	if err != nil {
		return err
	}
	period := cmp.Or(report.Month, report.Covered.From.Format(time.DateOnly)+"-until-"+report.Covered.Until.Format(time.DateOnly))
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	w.Header().Set("Content-Disposition", `attachment; filename="report-`+period+`.csv"`)
	writeReport(w, report)
	return nil
}

// A report is one table, whose first column says what a row is. New columns go at the end, since callers may count them.
var reportColumns = []string{
	"row", "service", "from", "until", "uptime_percent", "slo_percent", "slo", "runs", "failed", "allowed_failures", "slow",
	"p50_ms", "p95_ms", "p99_ms", "incidents", "incident_seconds", "no_runs_seconds",
	"left_out_maintenance", "left_out_network", "left_out_refused", "left_out_retracted", "left_out_paused", "left_out_cleanup",
	"subject", "episode", "severity", "impact", "seconds", "seconds_in_range", "seconds_to_acknowledge", "retracted", "by", "text",
}

// reportRow has cells by their column.
type reportRow map[string]string

func writeReport(w io.Writer, r reports.Report) {
	reasons, columns := r.Reasons(), reportColumns
	for _, reason := range reasons {
		if !slices.Contains(columns, leftOutColumn(reason)) {
			columns = append(slices.Clip(columns), leftOutColumn(reason))
		}
	}
	rows := apijson.Each(r.Services, func(s reports.Service) reportRow { return serviceRow(s, reasons) })
	rows = append(rows, apijson.Each(r.Incidents, incidentRow)...)
	rows = append(rows, apijson.Each(r.Exclusions, exclusionRow)...)
	rows = append(rows, reportRow{"row": "range", "from": timeCell(r.Covered.From), "until": timeCell(r.Covered.Until), "text": r.Scope()})
	for _, note := range r.Notes {
		rows = append(rows, reportRow{"row": "note", "text": note})
	}
	for _, sentence := range r.Method {
		rows = append(rows, reportRow{"row": "method", "text": sentence})
	}
	file := csv.NewWriter(w)
	_ = file.Write(columns) // fails only if the client has gone
	for _, row := range rows {
		_ = file.Write(apijson.Each(columns, func(column string) string { return inertCell(row[column]) }))
	}
	file.Flush()
}

// inertCell is safe in a terminal and in a spreadsheet, even one that splits cells at a semicolon or trims them.
func inertCell(text string) string {
	parts := strings.Split(humanize.Printable(text), ";")
	for i, part := range parts {
		if trimmed := strings.TrimLeft(part, ` "`); escapeFormula(trimmed) != trimmed {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}

func numberCell[N int | int64 | float64](n N) string {
	return strconv.FormatFloat(float64(n), 'f', -1, 64)
}

func timeCell(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format(time.RFC3339)
}

func leftOutColumn(reason reports.Reason) string { return "left_out_" + string(reason.Excuse) }

func serviceRow(s reports.Service, reasons []reports.Reason) reportRow {
	row := reportRow{
		"row": "service", "service": s.Name, "from": timeCell(s.Covered.From), "until": timeCell(s.Covered.Until),
		"uptime_percent": s.UptimePercent(), "slo_percent": s.TargetPercent(), "slo": s.Verdict(),
		"runs": numberCell(s.Runs), "failed": numberCell(s.Failed), "slow": numberCell(s.Slow),
		"incidents": numberCell(s.Incidents), "incident_seconds": numberCell(s.IncidentSeconds),
		"no_runs_seconds": numberCell(s.NoRunsSeconds),
	}
	if s.Former {
		row["text"] = "no longer in the config"
	}
	if s.SLO != nil {
		row["allowed_failures"] = numberCell(s.SLO.AllowedFailures)
	}
	if l := s.Latency; l != nil {
		row["p50_ms"], row["p95_ms"], row["p99_ms"] = numberCell(l.P50), numberCell(l.P95), numberCell(l.P99)
	}
	for _, reason := range reasons {
		row[leftOutColumn(reason)] = numberCell(s.LeftOut[reason.Excuse])
	}
	return row
}

func incidentRow(i reports.Incident) reportRow {
	row := reportRow{
		"row": "incident", "service": strings.Join(i.Services, ", "), "from": timeCell(i.BeganAt), "until": timeCell(i.EndedAt),
		"subject": i.ID, "severity": string(i.Severity), "impact": string(i.Impact), "text": i.Title,
		"seconds": numberCell(i.Seconds), "seconds_in_range": numberCell(i.SecondsInRange), "retracted": strconv.FormatBool(i.Retracted),
	}
	if i.Posted {
		row["row"] = "posted_incident"
	}
	if i.Episode > 0 {
		row["episode"] = numberCell(i.Episode)
	}
	if a := i.Acknowledged; a != nil {
		row["seconds_to_acknowledge"], row["by"] = numberCell(a.Seconds), a.By
	}
	return row
}

func exclusionRow(e reports.Exclusion) reportRow {
	row := reportRow{
		"row": string(e.Kind), "service": strings.Join(e.Services, ", "), "from": timeCell(e.From), "until": timeCell(e.Until),
		"subject": e.Subject, "seconds_in_range": numberCell(e.Until.Sub(e.From).Seconds()), "by": e.By, "text": e.Reason,
	}
	if e.Kind == reports.Retraction {
		row["runs"] = numberCell(e.Runs)
	}
	return row
}
