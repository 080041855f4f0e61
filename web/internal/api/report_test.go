package api

import (
	"bytes"
	"encoding/csv"
	"slices"
	"testing"

	"github.com/probe/probe/internal/reports"
)

func TestAReportsCSVKeepsTextAsText(t *testing.T) {
	for typed, want := range map[string]string{
		"=1+1": "'=1+1", " @SUM(A1)": "' @SUM(A1)", "a;-1": "a;'-1", "two\n\x1blines": "two  lines", `a, "b"; c`: `a, "b"; c`,
	} {
		var file bytes.Buffer
		writeReport(&file, reports.Report{Exclusions: []reports.Exclusion{{Kind: reports.Pause, Reason: typed}}})
		rows, err := csv.NewReader(&file).ReadAll()
		if err != nil || rows[1][slices.Index(rows[0], "text")] != want {
			t.Errorf("%q: %q, %v", typed, rows, err)
		}
	}
}

func TestEveryReasonForLeavingOutHasAColumn(t *testing.T) {
	for column := range serviceRow(reports.Service{}) {
		if !slices.Contains(reportColumns, column) {
			t.Errorf("there is no column %s", column)
		}
	}
}
