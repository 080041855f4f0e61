package operator

import (
	"cmp"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/record"
)

// Publish makes a bulletin's latest change in the public record, and returns the bulletin as it is kept.
// what is post, update, hide or unhide.
func (a *Actions) Publish(b alerting.Bulletin, what, by string) alerting.Bulletin {
	public := a.options.Record
	id := b.ID
	var components []record.Component
	if what == "post" {
		id = ""
		for _, service := range b.Services {
			if listing, isPublic := public.Listing(service); isPublic {
				components = append(components, listing.Component)
			}
		}
	} else if found := public.Find(id); len(found) > 0 {
		id = found[0].ID // an outage that a rename has carried on is in the entry of its first incident
	}

	entry, err := public.Change(id, record.Act{What: what, By: by}, func(e *record.Entry, now time.Time) error {
		if what == "post" {
			e.ID, e.Kind, e.Components = b.ID, record.Posted, components
			e.SetImpact(b.Impact, now)
		}
		if what == "hide" || what == "unhide" {
			e.Hidden = b.Hidden
			return nil
		}
		e.Title = cmp.Or(b.Title, e.Title)
		for _, u := range b.Updates[max(0, len(b.Updates)-1):] {
			e.Updates = append(e.Updates, record.Update{Stage: u.Stage, Body: u.Body})
		}
		return nil
	})
	if err != nil {
		a.options.Logger.Error("a bulletin was not published", "id", b.ID, "error", err)
		return b
	}
	return entry.Bulletin()
}
