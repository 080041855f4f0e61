package publish

import (
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/record"
	"github.com/probe/probe/web/internal/public"
)

// mark is what the record says of one day of a component.
type mark struct {
	state                  public.State
	incidents, maintenance []string
	outages                []stretch
}

// marks has those of one component, by the position of the day in the calendar.
type marks map[int]mark

// stretch is a time in which customers were told of a state. The runs have counted one that is measured.
type stretch struct {
	from, to time.Time
	state    public.State
	measured bool
}

// downShare is how much of the time in a state counts as downtime, where no runs have counted it.
var downShare = map[public.State]float64{public.MajorOutage: 1, public.PartialOutage: 0.3}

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
			measured := slices.ContainsFunc(e.Sources, func(s record.Source) bool { return s.Component.ID == id })
			for _, s := range stretches {
				s.measured = measured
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
		}
		if downShare[s.state] > 0 {
			marked.outages = append(marked.outages, s)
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
		return []stretch{{from: e.Start, to: earlier(e.End, now), state: state}}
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

// downtime is how long a component was down in a day by operators' word, beyond what the runs have counted.
// An outage counts for a minute at least, so that its day never reads 100%.
func (m mark) downtime(start, end time.Time) time.Duration {
	if !slices.ContainsFunc(m.outages, func(s stretch) bool { return !s.measured }) {
		return 0
	}
	var edges []time.Time
	for _, s := range m.outages {
		edges = append(edges, later(s.from, start), earlier(s.to, end))
	}
	slices.SortFunc(edges, time.Time.Compare)

	var down time.Duration
	var least time.Duration
	for _, s := range m.outages {
		if !s.measured {
			least = max(least, time.Duration(downShare[s.state]*float64(time.Minute)))
		}
	}
	for at, from := range edges[:len(edges)-1] {
		var said, counted float64
		for _, s := range m.outages {
			switch {
			case from.Before(s.from) || !from.Before(s.to):
			case s.measured:
				counted = max(counted, downShare[s.state])
			default:
				said = max(said, downShare[s.state])
			}
		}
		down += time.Duration(max(0, said-counted) * float64(edges[at+1].Sub(from)))
	}
	if slices.ContainsFunc(m.outages, func(s stretch) bool { return s.measured }) {
		return down
	}
	return max(down, least)
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
