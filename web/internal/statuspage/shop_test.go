package statuspage

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/web/internal/public"
)

// fixed is a Source whose view changes only when a test changes it.
type fixed struct{ view public.View }

func (f *fixed) RefreshHistory(context.Context) {}
func (f *fixed) View(time.Time) public.View     { return f.view }

var shopSite = Site{Title: "Example Shop", URL: "https://status.example.com/shop/"}

func pageOf(view public.View) *Page { return New(shopSite, &fixed{view}, slog.Default()) }

// read returns the body of an answer that must be a 200.
func read(t *testing.T, page *Page, path string) string {
	t.Helper()
	answer := get(page, path)
	if answer.Code != 200 {
		t.Fatalf("%s gave %d", path, answer.Code)
	}
	return answer.Body.String()
}

// wantInOrder checks that a text has the parts, one after another.
func wantInOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Errorf("%q is missing or out of order in %.5000s", part, text)
			return
		}
	}
}

var (
	tokyo = time.FixedZone("Asia/Tokyo", 9*60*60)
	// began keeps the days of a test from moving at midnight.
	began = time.Now().In(tokyo)
)

// daysAgo is the first moment of a day in Tokyo.
func daysAgo(n int) time.Time {
	year, month, day := began.Date()
	return time.Date(year, month, day-n, 0, 0, 0, 0, tokyo)
}

func dateAgo(n int) string { return daysAgo(n).Format(time.DateOnly) }

func goodDays(count int) []public.Day {
	var days []public.Day
	for ago := count - 1; ago >= 0; ago-- {
		label := daysAgo(ago).Format(dateLayout) + ": Operational, 100% uptime"
		days = append(days, public.Day{Date: daysAgo(ago), State: public.Operational, Uptime: "100%", Label: label})
	}
	return days
}

// outage is resolved after 40 minutes. It starts at 01:00 in Tokyo, which is the day before in UTC.
func outage(id string, ago int, c public.Component) public.Incident {
	start := daysAgo(ago).Add(time.Hour).UTC()
	return public.Incident{
		ID: id, Title: c.FullName + " is unavailable", State: public.MajorOutage,
		Components: []string{c.ID}, Affected: []public.Affected{{ID: c.ID, Name: c.FullName}},
		Updates: []public.Update{
			{ID: id + "b", At: start.Add(40 * time.Minute), Stage: public.Resolved, Body: "It works again.", State: public.Operational},
			{ID: id + "a", At: start, Stage: public.Investigating, Body: "Requests are failing.", State: public.MajorOutage},
		},
	}
}

// window was announced three days before its start, or yesterday, and has an update for each status.
func window(id string, start time.Time, statuses ...string) public.Maintenance {
	m := public.Maintenance{
		ID: id, Name: "Database upgrade " + id, Description: "Orders may pause.", Start: start.UTC(), End: start.Add(2 * time.Hour).UTC(),
		Status: statuses[len(statuses)-1], Components: []string{"pay"}, Affected: []public.Affected{{ID: "pay", Name: "Checkout"}},
	}
	announced := slices.MinFunc([]time.Time{start.AddDate(0, 0, -3), daysAgo(1)}, time.Time.Compare)
	for n, status := range statuses {
		u := public.Update{ID: fmt.Sprint(id, n), At: announced.Add(time.Duration(n) * time.Hour).UTC(), Stage: public.Stage(status)}
		u.Body = "It is " + strings.ReplaceAll(status, "_", " ") + "."
		u.State = public.Operational
		if status == public.InProgress {
			u.State = public.UnderMaintenance
		}
		m.Revision = n
		m.Updates = slices.Insert(m.Updates, 0, u)
	}
	return m
}

// shop is a view with one of everything, and 400 days of history.
func shop() public.View {
	view := public.View{State: public.Operational, Zone: tokyo, Components: []public.Component{
		{ID: "pay", Name: "Checkout", FullName: "Checkout", Group: "Europe", Description: "Paying for an order"},
		{ID: "eu", Name: "API", FullName: "API (Europe)", Group: "Europe"},
		{ID: "us", Name: "API", FullName: "API (America)", Group: "America", Since: daysAgo(2)},
	}}
	for i := range view.Components {
		view.Components[i].State = public.Operational
		view.Components[i].Uptime = "99.96%"
		view.Components[i].Days = goodDays(public.HistoryDays)
	}
	explained := outage("explained", 12, view.Components[1])
	explained.Updates[1].EditedAt = daysAgo(11).UTC()
	explained.EditedAt = daysAgo(11).UTC()
	explained.Postmortem = &public.Postmortem{At: daysAgo(10).UTC(), Body: "## Cause\nA disk was full. See https://example.com/disk."}
	notice := outage("notice", 3, view.Components[0])
	notice.Title = "Invoices have a new look"
	notice.State = public.Operational
	view.Incidents = []public.Incident{notice, explained, outage("old", 300, view.Components[0])}
	view.Maintenance = []public.Maintenance{
		window("done", daysAgo(20), public.Scheduled, public.InProgress, public.Completed),
		window("soon", daysAgo(-2), public.Scheduled),
		window("off", daysAgo(-4), public.Scheduled, public.Cancelled),
		window("later", daysAgo(-30), public.Scheduled),
	}

	all := goodDays(400)
	mark := func(days []public.Day, ago int, state public.State, incidents, maintenance []string) {
		label := daysAgo(ago).Format(dateLayout) + ": " + state.Label()
		days[len(days)-1-ago] = public.Day{
			Date: daysAgo(ago), State: state, Uptime: "97.22%", Label: label, Incidents: incidents, Maintenance: maintenance,
		}
	}
	mark(view.Components[1].Days, 12, public.MajorOutage, []string{"explained"}, nil)
	mark(view.Components[0].Days, 20, public.UnderMaintenance, nil, []string{"done"})
	mark(all, 12, public.MajorOutage, []string{"explained"}, nil)
	mark(all, 20, public.UnderMaintenance, nil, []string{"done"})
	mark(all, 300, public.MajorOutage, []string{"old"}, nil)
	for _, day := range all {
		if len(view.Months) == 0 || day.Date.Day() == 1 {
			view.Months = slices.Insert(view.Months, 0, public.Month{Start: day.Date.AddDate(0, 0, 1-day.Date.Day()), Uptime: "99.98%"})
		}
		view.Months[0].Days = append(view.Months[0].Days, day)
	}
	return view
}

// largeShop has 500 more components in 25 groups, of which the first is down.
func largeShop() public.View {
	view := shop()
	for n := range 500 {
		c := view.Components[n%2]
		c.ID = public.ID("component", fmt.Sprint(n))
		c.Name = fmt.Sprint("Part ", n)
		c.FullName = c.Name
		c.Group = fmt.Sprint("Region ", n/20)
		if n == 0 {
			c.State = public.MajorOutage
		}
		view.Components = append(view.Components, c)
	}
	return view
}
