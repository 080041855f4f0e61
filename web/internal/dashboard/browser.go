package dashboard

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/web/internal/auth"
	"github.com/probe/probe/web/internal/query"
)

// findScreenshot is where alerts link to. They go out before a run has its number, so they can name only their incident.
func (d *Dashboard) findScreenshot(w http.ResponseWriter, r *http.Request, _ auth.Identity) error {
	incident, err := d.Reader.Incident(r.Context(), query.ParamsOf(r).Text("incident"))
	if err != nil {
		return err
	}
	runs, err := d.Reader.AnsweredRuns(r.Context(), incident)
	if err != nil {
		return err
	}
	runs = slices.DeleteFunc(runs, func(run alerting.Run) bool { return !apijson.HasScreenshot(run.Result) })
	place := "incident?id=" + url.QueryEscape(incident.ID)
	if len(runs) > 0 {
		ofEpisode := slices.IndexFunc(runs, func(run alerting.Run) bool { return !run.StartedAt.Before(incident.LatestEpisode().Since) })
		place = fmt.Sprintf("run?id=%d", runs[max(0, ofEpisode)].ID)
	}
	w.Header().Set("Location", place) // http.Redirect would make it absolute, and lose a proxy's prefix
	w.WriteHeader(http.StatusSeeOther)
	return nil
}

// browserCard is what the run page shows of a browser.
type browserCard struct {
	*apijson.Browser
	Rows []requestRow
	// Span is the length of the waterfall's axis.
	Span time.Duration
}

// requestRow is one line of the waterfall.
type requestRow struct {
	apijson.PageRequest
	// Place is the URL, without the origin if that is the first request's.
	Place, Result, Tone string
	Took                time.Duration
	Bar                 []box
}

var requestTones = map[string]string{"answered": "phase3", "failed": "bad", "waiting": "warn"}

func newBrowserCard(b *apijson.Browser) *browserCard {
	if b == nil {
		return nil
	}
	card := &browserCard{Browser: b, Span: time.Millisecond}
	milliseconds := func(count int64) time.Duration { return time.Duration(count) * time.Millisecond }
	for _, r := range b.Requests {
		card.Span = max(card.Span, milliseconds(r.AtMS+r.DurationMS))
	}
	const thinnest = 6
	scale := (chartWidth - thinnest) / float64(card.Span.Milliseconds())
	for _, r := range b.Requests {
		row := requestRow{PageRequest: r, Place: r.URL, Tone: requestTones[r.Outcome], Took: milliseconds(r.DurationMS)}
		if first, err := url.Parse(b.Requests[0].URL); err == nil {
			if path, isOwn := strings.CutPrefix(r.URL, first.Scheme+"://"+first.Host+"/"); isOwn {
				row.Place = "/" + path
			}
		}
		row.Result = strings.ReplaceAll(r.Outcome, "_", " ")
		if r.Text == fmt.Sprint("answered ", r.Status) {
			row.Result = fmt.Sprint(r.Status)
		}
		if row.Tone == "" {
			row.Tone = "phase4"
		}
		row.Bar = []box{{
			X: float64(r.AtMS) * scale, Width: max(thinnest, float64(r.DurationMS)*scale), Height: chartHeight, Class: row.Tone,
			Label: "Began at " + humanize.Duration(milliseconds(r.AtMS)) + ", and " + r.Text,
		}}
		card.Rows = append(card.Rows, row)
	}
	return card
}
