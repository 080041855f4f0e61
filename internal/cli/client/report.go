package client

import (
	"context"
	"net/http"
	"strings"

	"github.com/probe/probe/internal/cli/terminal"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/reports"
)

// Report fetches a report.
func (c *Client) Report(ctx context.Context, request reports.Request) (reports.Report, error) {
	return call[reports.Report](ctx, c, http.MethodGet, "/report?"+request.Query(), nil)
}

// ExportReport fetches a report as CSV.
func (c *Client) ExportReport(ctx context.Context, request reports.Request) ([]byte, error) {
	return c.send(ctx, http.MethodGet, "/api/v1/report.csv?"+request.Query(), nil)
}

// PrintReport writes a report for people.
func PrintReport(out *terminal.Printer, r reports.Report) {
	out.Line(out.Paint(terminal.Bold, humanize.Printable(r.Title())), humanize.Printable(r.Scope()))
	for _, note := range r.Notes {
		out.Line(out.Paint(terminal.Yellow, humanize.Printable(note)))
	}
	out.Line("")
	for _, figure := range r.Summary() {
		out.Line(figure.Name + ": " + figure.Value)
	}
	for _, table := range r.Tables() {
		out.Line("", out.Paint(terminal.Bold, table.Title))
		printReportTable(out, table)
	}
	out.Line("", out.Paint(terminal.Bold, "Method"))
	for _, sentence := range r.Method {
		out.Line("- " + humanize.Printable(sentence))
	}
}

var toneStyles = map[string]terminal.Style{"ok": terminal.Green, "bad": terminal.Red}

func printReportTable(out *terminal.Printer, table reports.Table) {
	if len(table.Rows) == 0 {
		out.Line(table.Empty)
		return
	}
	var heading []string
	for _, column := range table.Columns {
		heading = append(heading, strings.ToUpper(column.Name))
	}
	rows := make([][]string, len(table.Rows))
	for i, row := range table.Rows {
		for _, cell := range row {
			text := out.Paint(toneStyles[cell.Tone], humanize.Printable(cell.Text))
			if cell.Remark != "" {
				text += out.Paint(terminal.Dim, " ("+humanize.Printable(cell.Remark)+")")
			}
			rows[i] = append(rows[i], text)
		}
	}
	out.Table(heading, rows)
}
