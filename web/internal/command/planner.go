package command

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/probe/probe/internal/api/apijson"
	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/internal/humanize"
	"github.com/probe/probe/internal/planned"
	"github.com/probe/probe/internal/record"
)

const (
	// Every pause and every window must end, because one that is forgotten loses real alerts.
	longestPlan = 30 * 24 * time.Hour
	// A start that is further in the past than this is a mistake, often of the zone.
	latestStart   = 10 * time.Minute
	furthestStart = 366 * 24 * time.Hour

	longestWindowName, longestWindowText = 200, 5000
)

// Plans keeps the operators' pauses and maintenance windows.
type Plans interface {
	Pauses() []planned.Pause
	Pause(p planned.Pause) (planned.Pause, error)
	Resume(journey, by, reason string) error

	Windows() []planned.Window
	ScheduleMaintenance(w planned.Window) (planned.Window, error)
	ExtendMaintenance(id string, end time.Time, by, reason string) (planned.Window, error)
	EndMaintenance(id, by, reason string) (planned.Window, error)
	CancelMaintenance(id, by, reason string) (planned.Window, error)
}

// Planner checks requests for pauses and maintenance. Its Plans is nil in a program that keeps none.
type Planner struct{ Plans Plans }

var errNoPlans = refusal.Conflict("this server can neither pause journeys nor schedule maintenance")

// Pauses lists the pauses in force.
func (p Planner) Pauses() []planned.Pause {
	if p.Plans == nil {
		return nil
	}
	return p.Plans.Pauses()
}

// Windows lists the maintenance windows, the earliest first.
func (p Planner) Windows() []planned.Window {
	if p.Plans == nil {
		return nil
	}
	return p.Plans.Windows()
}

// Pause pauses a journey or a matrix.
func (p Planner) Pause(journey string, request apijson.PauseRequest, actor string) (planned.Pause, error) {
	pause := planned.Pause{Journey: journey, By: actor, Reason: humanize.Line(request.Reason, longestReason)}
	if p.Plans == nil {
		return pause, errNoPlans
	}
	zone, err := readZone(request.Timezone)
	if err != nil {
		return pause, err
	}
	pause.Until, err = ending{"until", request.Until, request.Duration, zone}.after(time.Now())
	if err != nil {
		return pause, err
	}
	if pause.Reason == "" {
		return pause, refusal.Invalid("reason is missing; say why, for whoever finds the pause")
	}
	return p.Plans.Pause(pause)
}

// Resume ends a pause.
func (p Planner) Resume(journey, reason, actor string) error {
	if p.Plans == nil {
		return errNoPlans
	}
	return p.Plans.Resume(journey, actor, humanize.Line(reason, longestReason))
}

// Schedule adds a maintenance window.
func (p Planner) Schedule(request apijson.WindowRequest, actor string) (planned.Window, error) {
	w := planned.Window{
		Name:        humanize.Line(request.Name, longestWindowName),
		Description: strings.TrimSpace(strings.ReplaceAll(request.Description, "\r\n", "\n")),
		Services:    slices.Compact(slices.Sorted(slices.Values(request.Services))),
		By:          actor,
		Reason:      humanize.Line(request.Reason, longestReason),
	}
	zone, err := readZone(request.Timezone)
	switch {
	case p.Plans == nil:
		return w, errNoPlans
	case w.Name == "":
		return w, refusal.Invalid("name is missing; give one that customers can read, such as Database upgrade")
	case utf8.RuneCountInString(w.Description) > longestWindowText:
		return w, refusal.Invalid(fmt.Sprintf("description is too long; keep it to %d characters", longestWindowText))
	case err != nil:
		return w, err
	}
	w.Timezone = cmp.Or(zone, time.UTC).String()
	if w.Start, err = readStart(request.Start, zone); err != nil {
		return w, err
	}
	if w.End, err = (ending{"end", request.End, request.Duration, zone}).after(w.Start); err != nil {
		return w, err
	}
	return p.Plans.ScheduleMaintenance(w)
}

// windowID takes a window's own id, or the one that it has on the status page.
func (p Planner) windowID(id string) string {
	for _, w := range p.Windows() {
		if record.MaintenanceID(w.Name, w.Start) == id {
			return w.ID
		}
	}
	return id
}

// Extend gives a window a later end. A time without a zone is in the window's own.
func (p Planner) Extend(id string, request apijson.WindowEnd, actor string) (planned.Window, error) {
	id, windows := p.windowID(id), p.Windows()
	at := slices.IndexFunc(windows, func(w planned.Window) bool { return w.ID == id })
	if at < 0 {
		return planned.Window{}, refusal.NotFound(fmt.Sprintf("no maintenance has the id %q; \"probe maintenance\" lists them", id))
	}
	w := windows[at]
	zone, err := readZone(request.Timezone)
	if err != nil {
		return w, err
	}
	end, err := ending{"end", request.End, request.Duration, cmp.Or(zone, w.Zone())}.after(w.Start)
	if err != nil {
		return w, err
	}
	return p.Plans.ExtendMaintenance(id, end, actor, humanize.Line(request.Reason, longestReason))
}

// End ends a window that is in progress.
func (p Planner) End(id, reason, actor string) (planned.Window, error) {
	if p.Plans == nil {
		return planned.Window{}, errNoPlans
	}
	return p.Plans.EndMaintenance(p.windowID(id), actor, humanize.Line(reason, longestReason))
}

// Cancel calls off a window that has not begun.
func (p Planner) Cancel(id, reason, actor string) (planned.Window, error) {
	if p.Plans == nil {
		return planned.Window{}, errNoPlans
	}
	return p.Plans.CancelMaintenance(p.windowID(id), actor, humanize.Line(reason, longestReason))
}
