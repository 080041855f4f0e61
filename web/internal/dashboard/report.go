package dashboard

import (
	"errors"
	"net/http"
	"time"

	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/internal/reports"
	"github.com/probe/probe/web/internal/auth"
)

type reportPage struct {
	frame
	// Request is what the form shows. Problem says why there is no report.
	Request reports.Request
	Problem string
	Report  reports.Report
	// These are relative addresses. Earlier and Later are those of the neighbouring months, or "".
	CSV, JSON, Earlier, Later string
}

func (d *Dashboard) reportPage(w http.ResponseWriter, r *http.Request, who auth.Identity) error {
	request := reports.RequestFrom(r.URL.Query())
	if request.From != "" || request.Until != "" {
		request.Month = "" // the form sends both
	}
	page := reportPage{frame: d.newFrame(r, who, "report", "Report"), Request: request}
	page.Live = false
	report, err := d.Reader.Report(r.Context(), request, d.Records, d.Catalog.Zone)
	if refused, ok := errors.AsType[*refusal.Error](err); ok {
		page.Problem = sentence(refused.Error())
		if !d.Reader.HasReports() {
			return writePage(w, http.StatusOK, "report", page) // the request is not at fault
		}
		return writePage(w, http.StatusBadRequest, "report", page)
	}
	if err != nil {
		return err
	}
	page.Title, page.Report = report.Title(), report
	page.Request.Month, page.Request.Timezone = report.Month, report.Timezone
	page.CSV, page.JSON = "api/v1/report.csv?"+page.Request.Query(), "api/v1/report?"+page.Request.Query()
	if month, err := time.Parse(reports.MonthLayout, report.Month); err == nil {
		if report.Covered.From.Equal(report.Asked.From) {
			page.Earlier = page.With("month", month.AddDate(0, -1, 0).Format(reports.MonthLayout))
		}
		if report.Covered.Until.Equal(report.Asked.Until) {
			page.Later = page.With("month", month.AddDate(0, 1, 0).Format(reports.MonthLayout))
		}
	}
	return writePage(w, http.StatusOK, "report", page)
}
