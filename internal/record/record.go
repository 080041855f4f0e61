// Package record keeps the public record: all that customers have been told.
//
// The status page, its feed, badges and API, subscribers' mail, reports and the operators' own pages all read it, so they
// cannot disagree. probe only appends to it, in [Record.Follow]. Operators change it, in [Record.Change].
//
// The record is in memory, and the store is its journal. So a stuck disk hides no outage.
package record

import (
	"cmp"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/pick"
	"github.com/probe/probe/internal/record/publicid"
)

// KeptFor is how long an entry is kept after it has ended.
const KeptFor = 400 * 24 * time.Hour

// Documents is what a journal keeps, or a change to that.
type Documents struct {
	Entries []Entry
	// Listings is nil if they have not changed, or have never been stored.
	Listings []Listing
	// Action is set if an operator made the change.
	Action *alerting.Action
}

// Journal stores changes, each in one transaction. It must not block. The channel is closed when they are on disk, or is nil.
type Journal func(Documents) <-chan struct{}

// Keeper is a monitor that keeps a stored record.
type Keeper interface {
	PublicRecord() *Record
}

// Record is the public record. Its methods are safe for concurrent use.
type Record struct {
	journal Journal
	// isShared says that another hub changes the record too.
	isShared bool

	mu       sync.Mutex
	entries  map[string]Entry
	bySource map[string]string // the id of an entry, by the id of an episode
	// followed has the entries to which probe has more to add.
	followed map[string]*watch
	serial   int64
	sorted   []Entry // nil after a change
	changed  chan struct{}
	prunedAt time.Time
	refusal  error // of every change by an operator, or nil

	components []Component // as the config lists them
	listings   []Listing
	current    map[string]int // the position of its listing, by public service
	byID       map[string]int // the same, by the id of the component
	// hasBegun says that the journal has listings, which mark a store whose history has been taken over.
	hasBegun bool
}

// New returns a record that carries on from what a journal has kept.
func New(stored Documents, journal Journal) *Record {
	r := &Record{
		journal:  journal,
		entries:  make(map[string]Entry, len(stored.Entries)),
		bySource: map[string]string{},
		followed: map[string]*watch{},
		changed:  make(chan struct{}),
		hasBegun: stored.Listings != nil,
	}
	r.setListings(stored.Listings)
	for _, e := range stored.Entries {
		r.put(e)
	}
	return r
}

// Entries lists the whole record, newest first, with what is hidden or retracted. Do not modify the list.
func (r *Record) Entries() []Entry {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sorted != nil {
		return r.sorted
	}
	type key struct {
		start time.Time
		id    string
	}
	keys := make([]key, 0, len(r.entries))
	for id, e := range r.entries {
		keys = append(keys, key{e.StartedAt(), id})
	}
	slices.SortFunc(keys, func(a, b key) int { return cmp.Or(b.start.Compare(a.start), cmp.Compare(a.id, b.id)) })
	r.sorted = make([]Entry, len(keys))
	for at, k := range keys {
		r.sorted[at] = r.entries[k.id]
	}
	return r.sorted
}

// Entry returns the entry with an id.
func (r *Record) Entry(id string) (Entry, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e, found := r.entries[id]
	return e, found
}

// Find lists the entries that an operator means by an id, oldest first. The id of one of probe's incidents stands for
// all of its episodes, and ID-2 for the second alone.
func (r *Record) Find(id string) []Entry {
	incident, number := ParseEpisodeID(id)
	isMeant := func(s Source) bool { return s.Incident == incident && (number == 0 || number == s.Episode) }
	var found []Entry
	for _, e := range r.Entries() {
		if e.ID == id || slices.ContainsFunc(e.Sources, isMeant) {
			found = append(found, e)
		}
	}
	slices.Reverse(found)
	return found
}

// Changed returns a channel that is closed at the next change. Ask for it before reading, so as to miss none.
func (r *Record) Changed() <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.changed
}

// News is an update with its entry.
type News struct {
	Entry  Entry
	Update Update
}

// NewsAfter lists the updates that customers see and whose Serial is above the given one, lowest first.
func (r *Record) NewsAfter(serial int64) []News {
	var news []News
	for _, e := range r.Entries() {
		for _, u := range e.Updates {
			if u.Serial > serial && !u.Deleted && e.IsShown() {
				news = append(news, News{e, u})
			}
		}
	}
	slices.SortFunc(news, func(a, b News) int { return cmp.Compare(a.Update.Serial, b.Update.Serial) })
	return news
}

// Serial is the highest that an update has.
func (r *Record) Serial() int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.serial
}

// put adds or replaces an entry in memory.
func (r *Record) put(e Entry) {
	r.entries[e.ID] = e
	r.sorted = nil
	for _, s := range e.Sources {
		r.bySource[EpisodeID(s.Incident, s.Episode)] = e.ID
	}
	for _, u := range e.Updates {
		r.serial = max(r.serial, u.Serial)
	}
	if !e.IsDetecting() && !e.isPlanned() {
		delete(r.followed, e.ID)
	} else if r.followed[e.ID] == nil {
		r.followed[e.ID] = &watch{}
	}
}

// commit hands changes that are in memory to the journal and to those who wait. The lock keeps them in their order.
func (r *Record) commit(changes Documents) (stored <-chan struct{}) {
	r.signalChange()
	return r.journal(changes)
}

func (r *Record) signalChange() {
	close(r.changed)
	r.changed = make(chan struct{})
}

// nextSerial follows the clock, so that serials go on rising after a crash has lost the latest, or all are pruned.
func (r *Record) nextSerial(now time.Time) int64 {
	r.serial = max(r.serial+1, now.UnixMicro())
	return r.serial
}

// updateID names an entry's update by its position, which counts from 0.
func updateID(entryID string, position int) string {
	return publicid.Of("update", entryID+strconv.Itoa(position+1))
}

// KeptFrom is the time from which [KeptFor] counts. It is zero for an entry that must be kept.
func (e Entry) KeptFrom() time.Time {
	ended := e.EndedAt()
	if e.IsIncident() && (!e.IsOngoing() || !e.IsShown()) {
		ended = e.Latest().At
	}
	if ended.IsZero() || e.IsDetecting() {
		return time.Time{}
	}
	return pick.Later(e.ChangedAt, ended)
}

// prune forgets old entries, once an hour. The store prunes its own copies.
func (r *Record) prune(now time.Time) {
	if now.Sub(r.prunedAt) < time.Hour {
		return
	}
	r.prunedAt = now
	for id, e := range r.entries {
		if from := e.KeptFrom(); from.IsZero() || now.Sub(from) <= KeptFor {
			continue
		}
		delete(r.entries, id)
		delete(r.followed, id)
		r.sorted = nil
		for _, s := range e.Sources {
			delete(r.bySource, EpisodeID(s.Incident, s.Episode))
		}
	}
}

// moment is a time as the record keeps it.
func moment(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }
