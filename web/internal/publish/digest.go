package publish

import (
	"slices"
	"time"

	"github.com/probe/probe/internal/record"
	"github.com/probe/probe/web/internal/public"
)

// digest is all that the views take from one state of the record. It never changes, so that views can share it.
type digest struct {
	entries []record.Entry
	cal     *calendar
	madeAt  time.Time

	incidents   []public.Incident
	maintenance []public.Maintenance
	retracted   []string
	standing    standing
	marks       map[string]marks
}

// digestOf gets the entries newest first, and the ids of the components on the page.
func digestOf(entries []record.Entry, components []string, cal *calendar, now time.Time) *digest {
	d := &digest{entries: entries, cal: cal, madeAt: now, standing: standingOf(entries, now), marks: marksOf(entries, cal, now)}
	for _, e := range entries {
		switch {
		case e.Retraction != nil:
			d.retracted = append(d.retracted, e.ID)
		case !e.IsShown():
		case e.IsIncident():
			d.incidents = append(d.incidents, Incident(e))
		case e.Kind == record.Maintenance:
			d.maintenance = append(d.maintenance, maintenance(e, components))
		}
	}
	slices.Reverse(d.maintenance)
	return d
}

// isOf reports whether the digest, which may be nil, still holds. While an outage is posted, it may reach another day.
func (d *digest) isOf(entries []record.Entry, cal *calendar, now time.Time) bool {
	if d == nil || d.cal != cal || len(d.entries) != len(entries) {
		return false
	}
	isSameList := len(entries) == 0 || &d.entries[0] == &entries[0]
	isGrowing := len(d.standing.told) > 0 || len(d.standing.overrides) > 0
	return isSameList && (!isGrowing || now.Sub(d.madeAt) < todayEvery)
}
