package api

import (
	"bytes"
	"encoding/csv"
	"slices"
	"testing"

	"github.com/probe/probe/alerting"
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
	for column := range serviceRow(reports.Service{}, reports.Reasons()) {
		if !slices.Contains(reportColumns, column) {
			t.Errorf("there is no column %s", column)
		}
	}
}

func TestOutvotedRunsGetALastColumnOnlyIfThereAreSome(t *testing.T) {
	for outvoted, want := range map[int64][2]string{0: {"text", ""}, 7: {"left_out_outvoted", "7"}} {
		var file bytes.Buffer
		writeReport(&file, reports.Report{Services: []reports.Service{{LeftOut: map[alerting.Excuse]int64{alerting.Outvoted: outvoted}}}})
		rows, err := csv.NewReader(&file).ReadAll()
		if last := len(rows[0]) - 1; err != nil || [2]string{rows[0][last], rows[1][last]} != want {
			t.Errorf("%d outvoted: %q, %v", outvoted, rows[:2], err)
		}
	}
}
