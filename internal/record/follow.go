package record

import (
	"maps"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/pick"
)

// Observation is what probe knows at one moment.
type Observation struct {
	// Open has every open incident. Past has others, oldest first; the record ignores what it knows of them already.
	Open, Past []alerting.Incident
	// Service returns the present state of a service.
	Service func(name string) (alerting.ServiceStatus, bool)
	// Maintenance has every window, whether the config or an operator has planned it.
	Maintenance []alerting.Maintenance
}

// Follow appends whatever customers have yet to be told. Following the same observation again adds nothing.
func (r *Record) Follow(o Observation, now time.Time) {
	r.revise(now, false, func(v *revision) { v.follow(o) })
}

// CatchUp appends what stored incidents say and the record does not, as after a crash. They must be oldest first.
func (r *Record) CatchUp(incidents []alerting.Incident, now time.Time) {
	r.revise(now, false, func(v *revision) { v.followIncidents(incidents) })
}

// TakeOver is [Record.Follow] for what was public before the record existed, with what operators said of it.
// None of that is news. The observation's Service may be nil.
func (r *Record) TakeOver(o Observation, bulletins []alerting.Bulletin, now time.Time) {
	r.revise(now, true, func(v *revision) {
		v.follow(o)
		for _, b := range bulletins {
			v.takeOver(b)
		}
		for _, i := range slices.Concat(o.Past, o.Open) {
			v.closeEarlierEpisodes(i)
		}
		v.numberByTime()
	})
}

// watch is what probe knows of an entry that it follows, beyond the record.
type watch struct {
	// betterSince is when the component was first seen to be better than the entry says, or zero.
	betterSince time.Time
	// troubled names the journeys of the incident when its outage was last seen.
	troubled []string
}

// revision is one pass in which probe adds to the record. It holds the record's lock.
type revision struct {
	*Record
	// now is as the record keeps it. A window that an operator has just begun or ended has done so only by exactNow.
	now, exactNow time.Time
	// isHistory says that what it adds is no news.
	isHistory bool
	touched   map[string]bool
	// service is nil if nothing is known of the present.
	service func(name string) (alerting.ServiceStatus, bool)
	// ongoing has the outages that last, by the id of their entry.
	ongoing map[string]outage
}

func (r *Record) revise(now time.Time, isHistory bool, add func(*revision)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	v := &revision{
		Record: r, now: moment(now), exactNow: now, isHistory: isHistory, touched: map[string]bool{}, ongoing: map[string]outage{},
	}
	add(v)
	r.prune(now)

	var changes Documents
	for _, id := range slices.Sorted(maps.Keys(v.touched)) {
		if e, isKept := r.entries[id]; isKept {
			changes.Entries = append(changes.Entries, e)
		}
	}
	if isHistory && !r.hasBegun {
		changes.Listings, r.hasBegun = r.listings, true
	}
	if changes.Entries != nil || changes.Listings != nil {
		r.commit(changes)
	}
}

func (v *revision) follow(o Observation) {
	v.service = o.Service
	v.followIncidents(o.Past)
	clear(v.ongoing) // a stored copy may be out of date
	v.followIncidents(o.Open)
	if o.Service != nil {
		v.reviewOutages()
	}
	v.followMaintenance(o.Maintenance)
}

func (v *revision) save(e Entry) {
	v.put(v.withVersions(e))
	v.touched[e.ID] = true
}

// add appends one of probe's own updates. It is dated no earlier than the latest, so that it is the one that counts.
func (v *revision) add(e *Entry, u Update) {
	u.At = pick.Later(e.Latest().At, u.At.UTC())
	u.Automatic = true
	u.ID = v.newUpdateID(e.ID, e.Updates, u)
	if !v.isHistory {
		u.Serial = v.nextSerial(v.now)
	}
	e.Updates = append(slices.Clip(e.Updates), u)
	v.save(*e)
}
