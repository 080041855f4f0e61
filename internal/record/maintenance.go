package record

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/record/publicid"
)

// MaintenanceStage is Scheduled, InProgress, Completed or Cancelled, and "" for an entry that is not maintenance.
func (e Entry) MaintenanceStage() alerting.Stage {
	for _, u := range slices.Backward(e.Updates) {
		if u.Automatic && e.Kind == Maintenance {
			return u.Stage
		}
	}
	return ""
}

// MaintenanceID is the public id of an occurrence.
func MaintenanceID(name string, start time.Time) string {
	return publicid.Of("maintenance", name+start.UTC().String())
}

// isPlanned reports whether the entry is maintenance that is to come or in progress.
func (e Entry) isPlanned() bool {
	stage := e.MaintenanceStage()
	return stage == Scheduled || stage == InProgress
}

// followMaintenance gives each window's current or next occurrence an entry. Until an occurrence is over, its entry
// follows what operators plan, and each change comes with an update.
func (v *revision) followMaintenance(windows []alerting.Maintenance) {
	inForce := map[string]bool{}
	for _, m := range windows {
		start, end, pending := m.Occurrence(v.exactNow)
		isLongOver := !pending && v.now.Sub(end) > KeptFor
		if start.IsZero() || isLongOver {
			continue
		}
		plan := Entry{
			ID:   MaintenanceID(m.Name, start),
			Kind: Maintenance, Title: m.Name, Description: m.Description, Start: start.UTC(), End: end.UTC(),
		}
		if m.Next != nil {
			plan.Next = m.Next(start).UTC()
		}
		// Work that began in private was named for insiders, and its start is of the private time.
		concerns := func(l Listing) bool { return l.isPublic() && l.isPublicAt(start) }
		for _, service := range m.Services {
			if listing, isPublic := v.listing(service); isPublic && concerns(listing) {
				plan.Components = append(plan.Components, listing.Component)
			}
		}
		isPublic := len(plan.Components) > 0 || len(m.Services) == 0 && slices.ContainsFunc(v.listings, concerns)
		if isPublic && !inForce[plan.ID] {
			inForce[plan.ID] = true
			v.followPlan(plan, pending)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(v.followed)) {
		if e := v.entries[id]; e.Kind == Maintenance && !inForce[id] {
			v.endMaintenance(e)
		}
	}
}

func (v *revision) followPlan(plan Entry, pending bool) {
	e, isKnown := v.entries[plan.ID]
	switch {
	case !pending && isKnown && e.isPlanned():
		e.End = plan.End
		v.endMaintenance(e)
		return
	case !pending && !isKnown && v.isHistory:
		v.endMaintenance(plan)
		return
	case !pending:
		return
	case !isKnown:
		e = plan
	}

	was, formerEnd := e.MaintenanceStage(), e.End
	sameComponents := slices.EqualFunc(e.Components, plan.Components, func(a, b Component) bool { return a.ID == b.ID })
	hasChanged := !sameComponents || e.Description != plan.Description
	e.Description, e.End = plan.Description, plan.End
	if !sameComponents {
		e.Components = plan.Components
	}

	u := Update{At: v.now, Stage: InProgress}
	if v.exactNow.Before(plan.Start) {
		u.Stage = Scheduled
	}
	switch {
	case u.Stage == InProgress && was == "":
		u.At, u.Body = plan.Start, cmp.Or(plan.Description, "The maintenance has begun.")
	case u.Stage == InProgress && was != InProgress:
		u.At, u.Body = plan.Start, "The maintenance has begun."
	case u.Stage != was:
		u.Body = cmp.Or(plan.Description, "Maintenance is planned.")
	case plan.End.After(formerEnd):
		u.Body = "The maintenance will take longer than we announced."
	case plan.End.Before(formerEnd):
		u.Body = "The maintenance will end earlier than we announced."
	case hasChanged:
		u.Body = "The plan for this maintenance has changed."
	default:
		return
	}
	v.add(&e, u)
}

// endMaintenance is for an occurrence that is over, or is no longer planned.
func (v *revision) endMaintenance(e Entry) {
	neverBegan := v.now.Before(e.End) && e.MaintenanceStage() == Scheduled
	if neverBegan {
		v.add(&e, Update{At: v.now, Stage: Cancelled, Body: "The maintenance has been cancelled."})
		return
	}
	e.End = slices.MinFunc([]time.Time{e.End, v.now}, time.Time.Compare)
	v.add(&e, Update{At: e.End, Stage: Completed, Body: "The maintenance is complete."})
}
