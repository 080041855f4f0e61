package record

import (
	"slices"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/pick"
)

// A bulletin is the operators' part of an entry. Format 1 of the store kept only that, and the API and the interfaces of
// package web still speak of it.

// Bulletin is what operators have said and done in an incident's entry.
func (e Entry) Bulletin() alerting.Bulletin {
	b := alerting.Bulletin{ID: e.ID, Manual: e.Kind == Posted, Title: e.Title, Hidden: !e.IsShown(), ChangedAt: e.ChangedAt}
	if b.Manual {
		b.Impact = e.Impact
		for _, c := range e.Components {
			b.Services = append(b.Services, c.Service)
		}
	}
	for _, u := range e.ShownUpdates() {
		if !u.Automatic {
			b.Updates = append(b.Updates, alerting.Update{At: u.At, Stage: u.Stage, Body: u.Body, By: u.By})
		}
	}
	return b
}

// Bulletins lists those of the incidents that operators have touched, the latest change last.
func (r *Record) Bulletins() []alerting.Bulletin {
	var all []alerting.Bulletin
	for _, e := range slices.Backward(r.Entries()) {
		if e.IsIncident() && !e.ChangedAt.IsZero() {
			all = append(all, e.Bulletin())
		}
	}
	slices.SortStableFunc(all, func(a, b alerting.Bulletin) int { return a.ChangedAt.Compare(b.ChangedAt) })
	return all
}

// takeOver adds what a bulletin says and its entry does not.
func (v *revision) takeOver(b alerting.Bulletin) {
	e, isKnown := v.entries[b.ID]
	if !isKnown && (!b.Manual || len(b.Updates) == 0) {
		return
	}
	if !isKnown {
		e = Entry{ID: b.ID, Kind: Posted}
		for _, service := range b.Services {
			if listing, isPublic := v.listing(service); isPublic {
				e.Components = append(e.Components, listing.Component)
			}
		}
	}
	known := 0
	for _, u := range e.Updates {
		if !u.Automatic {
			known++
		}
	}
	if isKnown && known >= len(b.Updates) && e.Title == b.Title && e.Hidden == b.Hidden && e.Impact == b.Impact {
		return
	}
	e.Title, e.Hidden, e.ChangedAt = b.Title, b.Hidden, pick.Later(b.ChangedAt, e.ChangedAt)
	if b.Manual {
		e.Impact = b.Impact
	}
	for _, u := range b.Updates[min(known, len(b.Updates)):] {
		e.Updates = append(slices.Clip(e.Updates), Update{At: u.At.UTC(), Stage: u.Stage, Body: u.Body, By: u.By})
	}
	v.save(e)
}

// numberByTime gives updates that were taken over the ids that they would have had in a record from the start.
func (v *revision) numberByTime() {
	for id := range v.touched {
		e := v.entries[id].clone()
		slices.SortStableFunc(e.Updates, func(a, b Update) int { return a.At.Compare(b.At) })
		for at := range e.Updates {
			e.Updates[at].ID = updateID(id, at)
		}
		v.put(e)
	}
}
