package record

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/pick"
)

// part is a piece of an entry that changes as one. Changes to different parts survive each other.
type part struct {
	name string
	copy func(to *Entry, from Entry)
}

const retractionPart = "retraction"

var parts = []part{
	{"title", func(to *Entry, from Entry) { to.Title = from.Title }},
	{"impact", func(to *Entry, from Entry) { to.Impact, to.ImpactSetAt = from.Impact, from.ImpactSetAt }},
	{"components", func(to *Entry, from Entry) { to.Components = from.Components }},
	{"postmortem", func(to *Entry, from Entry) { to.Postmortem = from.Postmortem }},
	{"hidden", func(to *Entry, from Entry) { to.Hidden = from.Hidden }},
	{retractionPart, func(to *Entry, from Entry) { to.Retraction = from.Retraction }},
	{"sources", func(to *Entry, from Entry) { to.Sources, to.AwaitsRecovery = from.Sources, from.AwaitsRecovery }},
	{"plan", func(to *Entry, from Entry) {
		to.Start, to.End, to.Next, to.Description, to.State = from.Start, from.End, from.Next, from.Description, from.State
	}},
}

func (p part) differs(a, b Entry) bool {
	var ofA, ofB Entry
	p.copy(&ofA, a)
	p.copy(&ofB, b)
	return !reflect.DeepEqual(ofA, ofB)
}

// withVersions raises the version of each part and each update in which an entry differs from the one that it replaces.
// A new entry has none, so a hub that makes an entry again cannot undo what was done to it.
func (r *Record) withVersions(after Entry) Entry {
	before, exists := r.entries[after.ID]
	if !r.isShared || !exists {
		return after
	}
	after.Versions = maps.Clone(before.Versions)
	raise := func(name string) {
		if after.Versions == nil {
			after.Versions = map[string]int64{}
		}
		after.Versions[name] = max(after.Versions[name]+1, time.Now().UnixMicro())
	}
	for _, p := range parts {
		if p.differs(before, after) {
			raise(p.name)
		}
	}
	for at, u := range before.Updates {
		if at < len(after.Updates) && after.Updates[at] != u {
			raise(u.ID)
		}
	}
	return after
}

// PredatesRetraction reports whether a retraction, or its undoing, is of the entry's latest episode, and later than
// the last time that the entry was retracted or brought back.
func (e Entry) PredatesRetraction(r alerting.Retraction) bool {
	if len(e.Sources) == 0 {
		return false
	}
	source := e.latestSource()
	return source.Incident == r.Incident && source.Episode == r.Episode && e.Versions[retractionPart] <= r.At.UnixMicro()
}

// MergeEntries joins two hubs' copies of an entry. It has the updates of both, and the later version of each part.
func MergeEntries(older, newer Entry) Entry {
	merged := newer.clone()
	isAhead := func(name string) bool { return older.Versions[name] > newer.Versions[name] }
	for _, p := range parts {
		if isAhead(p.name) {
			p.copy(&merged, older)
		}
	}
	for _, u := range older.Updates {
		at := slices.IndexFunc(merged.Updates, func(other Update) bool { return other.ID == u.ID })
		switch {
		case at < 0:
			merged.Updates = append(merged.Updates, u)
		case isAhead(u.ID):
			merged.Updates[at] = u
		}
	}
	slices.SortStableFunc(merged.Updates, func(a, b Update) int { return cmp.Compare(a.Serial, b.Serial) })
	if len(merged.Updates) > 0 && len(merged.ShownUpdates()) == 0 {
		merged.Updates[len(merged.Updates)-1].Deleted = false // each hub has deleted the one that the other left
	}

	merged.ChangedAt = pick.Later(older.ChangedAt, newer.ChangedAt)
	merged.EditedAt = pick.Later(older.EditedAt, newer.EditedAt)
	merged.Versions = maps.Clone(newer.Versions)
	for name, version := range older.Versions {
		if merged.Versions == nil {
			merged.Versions = map[string]int64{}
		}
		merged.Versions[name] = max(merged.Versions[name], version)
	}
	return merged
}

// MergeListings joins two hubs' listings. Of two for one component or one service, that which was changed last stays.
// So a new hub, which takes every component to have been public from the first, gives way to one that knows better.
func MergeListings(older, newer []Listing) []Listing {
	all := slices.DeleteFunc(slices.Concat(newer, older), func(l Listing) bool { return len(l.Spans) == 0 })
	changedAt := func(l Listing) time.Time { return pick.Later(l.latest().To, l.latest().From) }
	slices.SortStableFunc(all, func(a, b Listing) int { return changedAt(b).Compare(changedAt(a)) })
	merged := []Listing{}
	ids, services := map[string]bool{}, map[string]bool{}
	for _, l := range all {
		if !ids[l.ID] && !services[l.Service] {
			ids[l.ID], services[l.Service] = true, true
			merged = append(merged, l)
		}
	}
	slices.SortFunc(merged, func(a, b Listing) int { return cmp.Compare(a.ID, b.ID) })
	return merged
}
