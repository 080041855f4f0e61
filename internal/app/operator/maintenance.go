package operator

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/refusal"
	"github.com/probe/probe/internal/planned"
	"github.com/probe/probe/internal/record"
)

// mostWindows bounds the operators' windows in memory, each of which is looked at for every run.
const mostWindows = 500

// Windows lists the maintenance that is in progress or to come, and what operators planned for the last week. The earliest is first.
func (a *Actions) Windows() []planned.Window {
	p := a.options.Plans
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.allWindows(time.Now())
}

// ScheduleMaintenance adds a window, unless it is the same again. A start that has passed becomes the present.
func (a *Actions) ScheduleMaintenance(w planned.Window) (planned.Window, error) {
	if err := a.refuseOnAgent("plan maintenance"); err != nil {
		return w, err
	}
	w, changed, err := a.options.Plans.schedule(w)
	a.noteWindow("schedule-maintenance", w, changed)
	return w, err
}

// ExtendMaintenance gives a window that is in progress or to come a new end.
func (a *Actions) ExtendMaintenance(id string, end time.Time, by, reason string) (planned.Window, error) {
	return a.changeWindow("extend-maintenance", id, by, reason, func(w *planned.Window, now time.Time) (bool, error) {
		switch {
		case !w.IsPending(now):
			return false, windowConflict(*w, "is over; schedule a new one")
		case end.Before(w.End):
			return false, windowConflict(*w, "already lasts until "+w.Clock(w.End)+"; give a later end, or end it when the work is done")
		case end.Equal(w.End):
			return false, nil
		}
		w.End = end.UTC()
		return true, nil
	})
}

// EndMaintenance ends a window that is in progress. It does nothing to one that has ended.
func (a *Actions) EndMaintenance(id, by, reason string) (planned.Window, error) {
	return a.changeWindow("end-maintenance", id, by, reason, func(w *planned.Window, now time.Time) (bool, error) {
		if w.StatusAt(now) == planned.Scheduled {
			return false, windowConflict(*w, "has not begun; cancel it instead")
		}
		if !w.IsPending(now) {
			return false, nil
		}
		w.PlannedEnd, w.End = w.End, now
		return true, nil
	})
}

// CancelMaintenance calls off a window that has not begun. It does nothing to one that is cancelled.
func (a *Actions) CancelMaintenance(id, by, reason string) (planned.Window, error) {
	return a.changeWindow("cancel-maintenance", id, by, reason, func(w *planned.Window, now time.Time) (bool, error) {
		switch w.StatusAt(now) {
		case planned.InProgress:
			return false, windowConflict(*w, "has begun; end it instead")
		case planned.Completed:
			return false, windowConflict(*w, "is over")
		case planned.Cancelled:
			return false, nil
		default:
			w.Cancelled = true
			return true, nil
		}
	})
}

// windowEdit changes a window, and reports whether it did.
type windowEdit func(w *planned.Window, now time.Time) (changed bool, err error)

func (a *Actions) changeWindow(what, id, by, reason string, edit windowEdit) (planned.Window, error) {
	if err := a.refuseOnAgent("plan maintenance"); err != nil {
		return planned.Window{}, err
	}
	w, changed, err := a.options.Plans.change(id, by, reason, edit)
	a.noteWindow(what, w, changed)
	return w, err
}

func (a *Actions) noteWindow(what string, w planned.Window, changed bool) {
	if changed {
		a.options.Evaluator.Evaluate()
		a.save(alerting.Action{At: time.Now().UTC(), By: w.By, What: what, Subject: w.ID, Name: w.Name, Reason: w.Reason})
	}
}

func windowConflict(w planned.Window, problem string) error {
	return refusal.Conflict(fmt.Sprintf("the maintenance %q (%s) %s", w.Name, w.ID, problem))
}

func (p *Plans) allWindows(now time.Time) []planned.Window {
	return planned.List(p.config.Maintenance, p.keptWindows(now), now)
}

func (p *Plans) schedule(w planned.Window) (kept planned.Window, changed bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now().UTC()
	if w.Services, err = p.servicesNamed(w.Services); err != nil {
		return w, false, err
	}
	w.Start, w.End = w.Start.UTC(), w.End.UTC()
	if w.Start.Before(now) {
		w.Start = now // runs that have been counted stay counted
	}
	w.ID = planned.ID(w.Name, w.Start)
	for _, other := range p.allWindows(now) {
		overlaps := other.IsPending(now) && other.Start.Before(w.End) && w.Start.Before(other.End)
		if other.Name != w.Name || !overlaps {
			continue
		}
		sameStart := other.Start.Equal(w.Start) || other.StatusAt(now) == planned.InProgress && w.Start.Equal(now)
		if sameStart && isAbout(other.End, w.End) && other.Description == w.Description && slices.Equal(other.Services, w.Services) {
			return other, false, nil
		}
		return w, false, windowConflict(other, "overlaps this one; extend it, or give this one another name")
	}
	if len(p.keptWindows(now)) >= mostWindows {
		return w, false, refusal.Conflict(fmt.Sprintf("there are %d windows already; put those that recur in the config", mostWindows))
	}
	p.putWindow(w, now)
	return w, true, nil
}

// servicesNamed takes services or, failing that, their public names in any case. It returns each service once, in order.
func (p *Plans) servicesNamed(names []string) ([]string, error) {
	var known, services []string
	for _, s := range p.config.Services {
		known = append(known, s.Name)
	}
	for _, name := range names {
		meant := p.publishedAs(name)
		switch {
		case slices.Contains(known, name):
			meant = []string{name}
		case len(meant) == 0:
			return nil, noSuchService(p.config, name, known)
		case len(meant) > 1:
			const format = "%q is the public name of several services; name one, such as %q or %q"
			return nil, refusal.Invalid(fmt.Sprintf(format, name, meant[0], meant[1]))
		}
		services = append(services, meant[0])
	}
	slices.Sort(services)
	return slices.Compact(services), nil
}

func (p *Plans) publishedAs(name string) (services []string) {
	for _, s := range p.config.Services {
		if s.Public == nil {
			continue
		}
		withGroup := record.Component{Name: s.Public.Name, Group: s.Public.Group, Ambiguous: true}.FullName()
		if strings.EqualFold(s.Public.Name, name) || strings.EqualFold(withGroup, name) {
			services = append(services, s.Name)
		}
	}
	return services
}

func (p *Plans) change(id, by, reason string, edit windowEdit) (w planned.Window, changed bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now().UTC()
	all := p.allWindows(now)
	at := slices.IndexFunc(all, func(w planned.Window) bool { return w.ID == id })
	if at < 0 {
		return w, false, refusal.NotFound(fmt.Sprintf("no maintenance has the id %q; \"probe maintenance\" lists them", id))
	}
	w = all[at]
	changed, err = edit(&w, now)
	if changed {
		w.By, w.Reason = by, reason
		p.putWindow(w, now)
	}
	return w, changed, err
}

// keptWindows is a copy without the windows that are long over.
func (p *Plans) keptWindows(now time.Time) []planned.Window {
	return slices.DeleteFunc(slices.Clone(p.windows), func(w planned.Window) bool { return now.Sub(w.KeptFrom()) > windowsKept })
}

func (p *Plans) putWindow(fresh planned.Window, now time.Time) {
	p.store.SaveWindow(fresh)
	p.setWindow(fresh, now)
}

// setWindow is the one place where a window changes.
func (p *Plans) setWindow(fresh planned.Window, now time.Time) {
	p.windows = slices.DeleteFunc(p.keptWindows(now), func(w planned.Window) bool { return w.ID == fresh.ID })
	p.windows = append(p.windows, fresh)
	p.evaluator.SetWindows(p.windows)
}
