package publish

import (
	"slices"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/record"
	"github.com/probe/probe/web/internal/public"
)

// Incident is a detected or posted entry as customers see it, or as they would if it were shown.
func Incident(e record.Entry) public.Incident {
	i := public.Incident{ID: e.ID, Title: record.IsolateTitle(e.Heading()), State: stateOf(e.ShownImpact()), EditedAt: e.EditedAt}
	i.Components, i.Affected = affected(e.Components)
	if len(e.Sources) > 0 && e.Sources[0].Episode > 1 {
		i.Episode = e.Sources[0].Episode
	}
	if p := e.Postmortem; p != nil {
		i.Postmortem = &public.Postmortem{Body: p.Body, At: p.At, EditedAt: p.EditedAt}
	}
	for _, u := range slices.Backward(e.ShownUpdates()) {
		state := stateOf(e.ImpactAt(u.At))
		if u.Stage == alerting.Over {
			state = public.Operational
		}
		i.Updates = append(i.Updates, update(u, state))
	}
	return i
}

// maintenance gets the ids of all components, for an entry that names none.
func maintenance(e record.Entry, all []string) public.Maintenance {
	m := public.Maintenance{
		ID: e.ID, Name: e.Title, Description: e.Description, Start: e.Start, End: e.End, Status: string(e.MaintenanceStage()), Next: e.Next,
		Revision: len(e.Updates) - 1, EditedAt: e.EditedAt,
	}
	m.Components, m.Affected = affected(e.Components)
	if len(e.Components) == 0 {
		m.Components = all
	}
	for _, u := range slices.Backward(e.ShownUpdates()) {
		state := public.Operational
		if u.Stage == record.InProgress {
			state = public.UnderMaintenance
		}
		m.Updates = append(m.Updates, update(u, state))
	}
	return m
}

func update(u record.Update, state public.State) public.Update {
	return public.Update{
		ID: u.ID, At: u.At, Stage: public.Stage(u.Stage), Body: u.Body, State: state, Automatic: u.Automatic, EditedAt: u.EditedAt,
	}
}

func affected(components []record.Component) (ids []string, named []public.Affected) {
	for _, c := range components {
		ids = append(ids, c.ID)
		named = append(named, public.Affected{ID: c.ID, Name: c.FullName()})
	}
	return ids, named
}
