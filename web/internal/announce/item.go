package announce

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/probe/probe/web/internal/public"
)

// A window that comes back sooner than this is routine: it is announced once, and not each time.
const routineBelow = 6 * 24 * time.Hour

// item is an incident, or an occurrence of maintenance in the shape of one.
type item struct {
	public.Incident
	// window is nil for an incident.
	window *public.Maintenance
}

func itemsOf(view public.View) iter.Seq[item] {
	return func(yield func(item) bool) {
		for _, i := range view.Incidents {
			if !yield(item{Incident: i}) {
				return
			}
		}
		for at := range view.Maintenance {
			m := &view.Maintenance[at]
			i := public.Incident{
				ID: m.ID, Title: m.Name, State: public.UnderMaintenance, Components: m.Components, Affected: m.Affected, Updates: m.Updates,
			}
			if len(m.Updates) > 0 && !yield(item{Incident: i, window: m}) {
				return
			}
		}
	}
}

func byStart(a, b item) int {
	return cmp.Or(a.StartedAt().Compare(b.StartedAt()), cmp.Compare(a.ID, b.ID))
}

func (i item) isOver() bool {
	if i.window != nil {
		return i.window.Status == public.Completed || i.window.Status == public.Cancelled
	}
	return i.Resolved()
}

// changedAt is when something was last added. An edit adds nothing.
func (i item) changedAt() time.Time {
	if i.Postmortem != nil && i.Postmortem.At.After(i.Latest().At) {
		return i.Postmortem.At
	}
	return i.Latest().At
}

func (i item) editedAt() time.Time {
	latest := i.EditedAt
	for _, u := range i.Updates {
		if u.EditedAt.After(latest) {
			latest = u.EditedAt
		}
	}
	if i.Postmortem != nil && i.Postmortem.EditedAt.After(latest) {
		return i.Postmortem.EditedAt
	}
	return latest
}

func (i item) isDetected() bool { return i.window == nil && i.Updates[len(i.Updates)-1].Automatic }

// series is the same for the episodes of an outage, and for the occurrences of a routine window. Otherwise it is "".
func (i item) series() string {
	switch {
	case i.isDetected():
		return fmt.Sprint("outage ", i.Components)
	case i.window != nil && !i.window.Next.IsZero() && i.window.Next.Sub(i.window.Start) < routineBelow:
		return fmt.Sprint(routine, i.Components, i.Title)
	}
	return ""
}

const routine = "routine "

// A claim is what a mail leads its reader to believe: one of these, the state of an incident's components, or the
// status of maintenance that is not over.
const (
	over      = "over"
	cancelled = "cancelled"
	// repeats is claimed of a routine window. It stays true from one occurrence to the next.
	repeats = "repeats"
)

func (i item) claim() string {
	switch {
	case i.window != nil && i.window.Status == public.Cancelled:
		return cancelled
	case i.isOver():
		return over
	case i.window != nil:
		return i.window.Status
	}
	return string(i.State)
}

func isOngoing(claim string) bool {
	return claim != "" && claim != over && claim != cancelled && claim != repeats
}

func (i item) update(id string) (public.Update, bool) {
	at := slices.IndexFunc(i.Updates, func(u public.Update) bool { return u.ID == id })
	if at < 0 {
		return public.Update{}, false
	}
	return i.Updates[at], true
}

// look is the view at one moment, with the items that matter.
type look struct {
	public.View
	now   time.Time
	items map[string]item
}

// areOperational takes no ids for the whole page. Components that have all left the page are not known to be.
func (l look) areOperational(ids []string) bool {
	if len(ids) == 0 {
		return l.State == public.Operational
	}
	named := l.Named(ids)
	return len(named) > 0 && !slices.ContainsFunc(named, func(c public.Component) bool { return c.State != public.Operational })
}
