package publish

import (
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/pick"
	"github.com/probe/probe/internal/record"
	"github.com/probe/probe/web/internal/public"
)

// mark is what the record says of one day of a component.
type mark struct {
	state                  public.State
	incidents, maintenance []string
	byHand                 []public.StateByHand
}

// marks has those of one component, by the position of the day in the calendar.
type marks map[int]mark

// stretch is a time in which customers were told of a state.
type stretch struct {
	from, to time.Time
	state    public.State
}

// marksOf returns the marks by the id of the component. The entries are newest first.
func marksOf(entries []record.Entry, cal *calendar, now time.Time) map[string]marks {
	all := map[string]marks{}
	for _, e := range slices.Backward(entries) {
		if !e.IsShown() {
			continue
		}
		stretches := stretchesOf(e, now)
		for _, id := range componentsOf(e) {
			if all[id] == nil {
				all[id] = marks{}
			}
			for _, s := range stretches {
				all[id].add(e, s, cal)
			}
		}
	}
	return all
}

func (m marks) add(e record.Entry, s stretch, cal *calendar) {
	if s.to.Before(cal.edges[0]) {
		return
	}
	first := cal.indexOf(s.from)
	for day := first; day <= max(first, cal.indexOf(s.to.Add(-1))); day++ {
		marked := m[day]
		marked.state = public.Worst(marked.state, s.state)
		switch {
		case e.Kind == record.Maintenance:
			marked.maintenance = append(marked.maintenance, e.ID)
		case e.IsIncident() && !slices.Contains(marked.incidents, e.ID):
			marked.incidents = append(marked.incidents, e.ID)
		case e.Kind == record.Override:
			marked.byHand = append(marked.byHand, public.StateByHand{State: s.state, Start: e.Start, End: e.End})
		}
		m[day] = marked
	}
}

// stretchesOf lists the times in which an entry has been in force, up to now.
func stretchesOf(e record.Entry, now time.Time) []stretch {
	if !e.IsIncident() {
		state := public.State(e.State)
		if stage := e.MaintenanceStage(); stage == record.InProgress || stage == record.Completed {
			state = public.UnderMaintenance
		}
		if state == "" || now.Before(e.Start) {
			return nil
		}
		return []stretch{{from: e.Start, to: pick.Earlier(now, e.End), state: state}}
	}

	var stretches []stretch
	updates := e.ShownUpdates()
	for at, u := range updates {
		s := stretch{from: u.At, to: now, state: stateOf(e.ImpactAt(u.At))}
		switch {
		case u.Stage == alerting.Over && at > 0:
			continue
		case u.Stage == alerting.Over: // it was posted when it was over, so its length is unknown
			s.to = u.At
		case at+1 < len(updates):
			s.to = updates[at+1].At
		}
		stretches = append(stretches, s)
	}
	return stretches
}
