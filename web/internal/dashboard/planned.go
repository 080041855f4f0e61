package dashboard

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/planned"
	"github.com/probe/probe/web/internal/auth"
	"github.com/probe/probe/web/internal/query"
	"github.com/probe/probe/web/internal/router"
)

// plans is the pauses and the maintenance that a page shows.
type plans struct {
	frame
	// IsPossible is false in a program that keeps no plans.
	IsPossible bool
	Pauses     []planned.Pause
	Windows    []windowRow
}

type windowRow struct {
	apijson.Window
	Badge badge
}

var windowBadges = map[planned.Status]badge{
	planned.Scheduled:  {"Scheduled", "none"},
	planned.InProgress: {"In progress", "planned"},
	planned.Completed:  {"Completed", "ok"},
	planned.Cancelled:  {"Cancelled", "none"},
}

// Suggested is the end that the form for an extension offers, as an input of the type datetime-local takes it.
func (w windowRow) Suggested() string {
	return w.End.Add(30 * time.Minute).In(w.Zone()).Format("2006-01-02T15:04")
}

type maintenancePage struct {
	plans
	Past     plans
	Timezone string
	Services []string
	// HasManyServices says that they are too many to offer as choices.
	HasManyServices bool
}

func (d *Dashboard) addPlannedRoutes(routes *router.Router) {
	routes.Protected("GET /maintenance", d.maintenancePage)
	routes.Protected("POST /pause", form(d.pause))
	routes.Protected("POST /resume", form(d.resume))
	routes.Protected("POST /schedule-maintenance", form(d.scheduleWindow))
	routes.Protected("POST /extend-maintenance", form(d.extendWindow))
	routes.Protected("POST /end-maintenance", closeWindow(d.Planner.End))
	routes.Protected("POST /cancel-maintenance", closeWindow(d.Planner.Cancel))
}

// plansInForce has the pauses and the maintenance in progress of one service, or of all if the name is empty.
func (d *Dashboard) plansInForce(f frame, service string) plans {
	concerns := func(services []string) bool {
		return service == "" || len(services) == 0 || slices.Contains(services, service)
	}
	return plans{
		frame:      f,
		IsPossible: d.Planner.Plans != nil,
		Pauses:     slices.DeleteFunc(d.Planner.Pauses(), func(p planned.Pause) bool { return !concerns(p.Services) }),
		Windows:    slices.DeleteFunc(d.windowRows(planned.InProgress), func(w windowRow) bool { return !concerns(w.Services) }),
	}
}

func (d *Dashboard) windowRows(statuses ...planned.Status) (rows []windowRow) {
	for _, w := range apijson.Each(d.Planner.Windows(), apijson.FromWindow) {
		if slices.Contains(statuses, w.Status) {
			rows = append(rows, windowRow{w, windowBadges[w.Status]})
		}
	}
	return rows
}

func (d *Dashboard) maintenancePage(w http.ResponseWriter, r *http.Request, who auth.Identity) error {
	const mostChoices = 30
	f := d.newFrame(r, who, "maintenance", "Maintenance")
	page := maintenancePage{
		plans: plans{frame: f, Pauses: d.Planner.Pauses(), Windows: d.windowRows(planned.InProgress, planned.Scheduled)},
		Past:  plans{frame: f, Windows: reversed(d.windowRows(planned.Completed, planned.Cancelled))},
	}
	page.Timezone = cmp.Or(d.Catalog.Zone, time.UTC).String()
	page.IsPossible = d.Planner.Plans != nil
	all, _ := d.Reader.Services(query.ParamsOf(r))
	page.Services = apijson.Each(all, func(s alerting.ServiceVerdict) string { return s.Name })
	page.HasManyServices = len(page.Services) > mostChoices
	return writePage(w, http.StatusOK, "maintenance", page)
}

func (d *Dashboard) pause(r *http.Request, actor string) error {
	request := apijson.PauseRequest{Duration: r.PostFormValue("duration"), Reason: r.PostFormValue("reason")}
	_, err := d.Planner.Pause(r.PostFormValue("subject"), request, actor)
	return err
}

func (d *Dashboard) resume(r *http.Request, actor string) error {
	return d.Planner.Resume(r.PostFormValue("subject"), r.PostFormValue("reason"), actor)
}

func (d *Dashboard) publishIncident(r *http.Request, actor string) error {
	return d.Editor.PublishWithheld(r.PostFormValue("subject"), r.PostFormValue("reason"), actor)
}

func windowEndIn(r *http.Request) apijson.WindowEnd {
	return apijson.WindowEnd{
		End:      r.PostFormValue("end"),
		Duration: r.PostFormValue("duration"),
		Timezone: r.PostFormValue("timezone"),
		Reason:   r.PostFormValue("reason"),
	}
}

func (d *Dashboard) scheduleWindow(r *http.Request, actor string) error {
	request := apijson.WindowRequest{
		Name:        r.PostFormValue("name"),
		Description: r.PostFormValue("description"),
		Services:    r.PostForm["services"],
		Start:       r.PostFormValue("start"),
		WindowEnd:   windowEndIn(r),
	}
	for line := range strings.Lines(r.PostFormValue("service-lines")) {
		if name := strings.TrimSpace(line); name != "" {
			request.Services = append(request.Services, name)
		}
	}
	_, err := d.Planner.Schedule(request, actor)
	return err
}

func (d *Dashboard) extendWindow(r *http.Request, actor string) error {
	_, err := d.Planner.Extend(r.PostFormValue("subject"), windowEndIn(r), actor)
	return err
}

// closeWindow makes a handler of ending or cancelling a window.
func closeWindow(act func(id, reason, actor string) (planned.Window, error)) router.Handler {
	return form(func(r *http.Request, actor string) error {
		_, err := act(r.PostFormValue("subject"), r.PostFormValue("reason"), actor)
		return err
	})
}
