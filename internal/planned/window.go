package planned

import (
	"cmp"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
)

// Window is one stretch of maintenance: one that an operator has scheduled, or an occurrence of a window from the config.
// The config's occurrences are stored only once an operator has changed them.
type Window struct {
	ID string `json:"id"`
	// Name and Description are public. Services is empty for all services.
	Name        string    `json:"name"`
	Description string    `json:"description,omitempty"`
	Services    []string  `json:"services,omitempty"`
	Start       time.Time `json:"start"`
	End         time.Time `json:"end"`
	// PlannedEnd is set if the window was ended early.
	PlannedEnd time.Time `json:"planned_end,omitzero"`
	// Timezone is the zone in which operators read and write its times.
	Timezone   string `json:"timezone"`
	FromConfig bool   `json:"from_config,omitempty"`
	Cancelled  bool   `json:"cancelled,omitempty"`
	// By and Reason are those of the latest change. They are not public.
	By     string `json:"by,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// Status is where a window stands.
type Status string

// The statuses.
const (
	Scheduled  Status = "scheduled"
	InProgress Status = "in_progress"
	Completed  Status = "completed"
	Cancelled  Status = "cancelled"
)

// StatusAt says where the window stands at a given time.
func (w Window) StatusAt(now time.Time) Status {
	switch {
	case w.Cancelled:
		return Cancelled
	case now.Before(w.Start):
		return Scheduled
	case now.Before(w.End):
		return InProgress
	}
	return Completed
}

// IsPending reports whether the window is in progress or to come.
func (w Window) IsPending(now time.Time) bool { return !w.Cancelled && now.Before(w.End) }

// Zone is the window's time zone, or UTC if this machine does not know it.
func (w Window) Zone() *time.Location {
	zone, _ := time.LoadLocation(w.Timezone)
	return cmp.Or(zone, time.UTC)
}

// Clock writes a time in the window's zone.
func (w Window) Clock(t time.Time) string { return t.In(w.Zone()).Format("2006-01-02 15:04 MST") }

// KeptFrom is the time from which the window's age is counted. One that was cut short must outlast the occurrence that it replaces.
func (w Window) KeptFrom() time.Time {
	if w.PlannedEnd.After(w.End) {
		return w.PlannedEnd
	}
	return w.End
}

// Merge returns the maintenance that holds: the config's windows without the occurrences that operators have changed, and a
// single window for each of the operators' own that is not cancelled. A name and a start identify an occurrence for good.
func Merge(configured []alerting.Maintenance, changed []Window) []alerting.Maintenance {
	all := untouched(configured, changed)
	for _, w := range changed {
		if !w.Cancelled {
			all = append(all, alerting.Maintenance{
				Name: w.Name, Description: w.Description, Services: w.Services, Start: w.Start, Duration: w.End.Sub(w.Start),
			})
		}
	}
	return all
}

// List returns the operators' windows, and the current or next occurrence of each of the config's. The earliest comes first.
func List(configured []alerting.Maintenance, changed []Window, now time.Time) []Window {
	all := slices.Clone(changed)
	for _, m := range untouched(configured, changed) {
		if start, end, pending := m.Occurrence(now); pending {
			all = append(all, Window{
				ID: ID(m.Name, start), Name: m.Name, Description: m.Description, Services: m.Services,
				Start: start.UTC(), End: end.UTC(), Timezone: zoneOf(start), FromConfig: true,
			})
		}
	}
	slices.SortFunc(all, func(a, b Window) int { return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.Name, b.Name)) })
	return all
}

// zoneOf is UTC for a time that has only an offset, or the zone of this machine.
func zoneOf(t time.Time) string {
	if name := t.Location().String(); name != "" && name != "Local" {
		return name
	}
	return "UTC"
}

// untouched returns the config's windows without the occurrences that operators have changed.
func untouched(configured []alerting.Maintenance, changed []Window) []alerting.Maintenance {
	var kept []alerting.Maintenance
	for _, m := range configured {
		isChanged := func(start time.Time) bool {
			return slices.ContainsFunc(changed, func(w Window) bool { return w.Name == m.Name && w.Start.Equal(start) })
		}
		if next := m.Next; next != nil {
			m.Next = func(after time.Time) time.Time {
				start := next(after)
				for isChanged(start) {
					start = next(start)
				}
				return start
			}
		}
		if !isChanged(m.Start) {
			kept = append(kept, m)
		}
	}
	return kept
}
