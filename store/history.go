package store

import (
	"cmp"
	"context"
	"database/sql"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

type subjectKind int

const (
	journeySubject subjectKind = iota
	serviceSubject
	// locatedSubject is a journey at one location. Only a hub has these.
	locatedSubject
)

type subjectKey struct {
	kind subjectKind
	name string
}

// subject is a journey or service, with what has happened to it since the last checkpoint.
type subject struct {
	id int64
	ends
	quarters []heldQuarter
	dirty    bool
}

// tallyAt returns the tally of the quarter of an hour that holds a time.
func (s *subject) tallyAt(at time.Time) *heldQuarter {
	q := quarterOf(at)
	i := slices.IndexFunc(s.quarters, func(t heldQuarter) bool { return t.quarter == q })
	if i < 0 {
		i = len(s.quarters)
		s.quarters = append(s.quarters, heldQuarter{quarter: q})
	}
	return &s.quarters[i]
}

// runIDs is the lowest and the highest id of some runs, or zeros if there are none.
type runIDs struct{ first, last int64 }

func (ids runIDs) with(id int64) runIDs {
	return runIDs{min(cmp.Or(ids.first, id), id), max(ids.last, id)}
}

// ends has the ids of a journey's latest run and latest bad run, and the latest run's outline. Each stored run links
// back to the one before it, so these are the ends of two chains.
type ends struct {
	lastRun, lastBad int64
	// Only a locatedSubject has these. Its runs lie among the other locations' in the journey's chain, from firstRun on.
	// lastFresh is the latest that was not late.
	firstRun, lastFresh int64
	outlineID           int64
	outline             outlineSums
}

func (e *ends) extend(id int64, outcome checks.Outcome) {
	e.lastRun = id
	if outcome != checks.Pass {
		e.lastBad = id
	}
}

// extendLocated is extend for a locatedSubject.
func (e *ends) extendLocated(id int64, outcome checks.Outcome, st standing) {
	if !st.isStray {
		e.extend(id, outcome)
		e.firstRun = cmp.Or(e.firstRun, id)
	}
	if !st.isLate {
		e.lastFresh = id
	}
}

// history is the part of the run history that is kept in memory between checkpoints. All of it can be rebuilt from
// the runs table. Only the writer changes it, and so reads it without a lock.
type history struct {
	mu       sync.Mutex
	subjects map[subjectKey]*subject
	lastRun  int64
	// isHub says that runs come, or once came, from other probes.
	isHub     atomic.Bool
	watermark watermark
	// recent has the chained runs since the last checkpoint, by the quarter of an hour in which they started.
	recent map[int64]runIDs
	// latest is when the latest of the runs seen here started. It is in the future only if the clock has been set back.
	latest time.Time
	// scratch is where a tally is unpacked to count a run.
	scratch tally
	// moving is held while tallies pass from memory to disk, so that no reader counts them twice or not at all.
	moving sync.RWMutex
	// spareEnds is lent to each transaction, since growing a new map is much of what storing a run allocates.
	spareEnds map[*subject]ends
}

func loadHistory(ctx context.Context, db *sql.DB) (*history, error) {
	h := &history{subjects: map[subjectKey]*subject{}, recent: map[int64]runIDs{}}
	if err := db.QueryRowContext(ctx, `SELECT last_run FROM checkpoint`).Scan(&h.lastRun); err != nil {
		return nil, err
	}
	err := eachRow(ctx, db, func(rows *sql.Rows) error {
		var key subjectKey
		s := &subject{}
		err := rows.Scan(&s.id, &key.kind, &key.name, &s.lastRun, &s.lastBad, &s.firstRun, &s.lastFresh)
		h.subjects[key] = s
		if key.kind == locatedSubject {
			h.isHub.Store(true)
		}
		return err
	}, `SELECT id, kind, name, last_run, last_bad, first_run, last_fresh FROM subjects`)
	if err != nil {
		return nil, err
	}
	if h.watermark, err = loadWatermark(ctx, db); err != nil {
		return nil, err
	}
	scanner := runScanner{}
	return h, eachRow(ctx, db, func(rows *sql.Rows) error {
		var column int64
		r, err := scanner.scanWith(rows, &column)
		if err == nil {
			h.replay(&r, standingOf(column))
		}
		return err
	}, `SELECT `+runColumns+`, `+standingColumn+` FROM runs r `+runJoins+` WHERE r.id > ? ORDER BY r.id`, h.lastRun)
}

// replay takes in a run that was stored after the last checkpoint.
func (h *history) replay(r *alerting.Run, st standing) {
	h.lastRun = r.ID
	if !st.isStray {
		h.subjects[subjectKey{journeySubject, r.Journey}].extend(r.ID, r.Outcome)
	}
	if located := h.located(r); located != nil {
		located.extendLocated(r.ID, r.Outcome, st)
	}
	h.count(r.ID, r, st)
}

// located returns the locatedSubject of a run, if there is one.
func (h *history) located(r *alerting.Run) *subject {
	if !h.isHub.Load() {
		return nil
	}
	return h.subjects[locatedKey(r.Journey, r.Location)]
}

func (h *history) count(id int64, r *alerting.Run, st standing) {
	if !st.isStray {
		q := quarterOf(r.StartedAt)
		h.recent[q] = h.recent[q].with(id)
	}
	if r.StartedAt.After(h.latest) {
		h.latest = r.StartedAt.Round(0)
	}
	h.subjects[subjectKey{journeySubject, r.Journey}].count(r, &h.scratch)
	h.subjects[subjectKey{serviceSubject, r.Service}].count(r, &h.scratch)
	if located := h.located(r); located != nil {
		located.count(asSeenThere(r), &h.scratch)
	}
}

// count does nothing for a nil subject.
func (s *subject) count(r *alerting.Run, scratch *tally) {
	if s == nil {
		return
	}
	s.dirty = true
	if isTallied(r) {
		s.tallyAt(r.StartedAt).count(r, scratch)
	}
}

// lastIDs returns the ids that pick finds at the ends of the journeys, or on a hub of each journey at each location.
func (h *history) lastIDs(pick func(*ends) int64) []int64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	var ids []int64
	for key, s := range h.subjects {
		if id := pick(&s.ends); id != 0 && (key.kind == locatedSubject) == h.isHub.Load() {
			ids = append(ids, id)
		}
	}
	return ids
}

// lookUp returns a subject without its tallies.
func (h *history) lookUp(key subjectKey) (subject, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	s, ok := h.subjects[key]
	if !ok {
		return subject{}, false
	}
	return subject{id: s.id, ends: s.ends}, true
}

// view copies what is in memory of a subject. One that is unknown has the id 0, which no row has.
func (h *history) view(key subjectKey) *view {
	h.mu.Lock()
	defer h.mu.Unlock()
	v := &view{key: key, lastRun: h.lastRun, isHub: h.isHub.Load(), recent: maps.Clone(h.recent), latest: time.Now().Round(0)}
	if h.latest.After(v.latest) {
		v.latest = h.latest
	}
	if s, ok := h.subjects[key]; ok {
		v.subject = subject{id: s.id, ends: s.ends, quarters: slices.Clone(s.quarters)}
		for i, t := range s.quarters {
			v.subject.quarters[i].packed = slices.Clone(t.packed)
		}
	}
	return v
}
