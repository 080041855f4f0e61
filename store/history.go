package store

import (
	"cmp"
	"context"
	"database/sql"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

type subjectKind int

const (
	journeySubject subjectKind = iota
	serviceSubject
)

type subjectKey struct {
	kind subjectKind
	name string
}

// subject is a journey or service, with what has happened to it since the last checkpoint.
type subject struct {
	id int64
	ends
	quarters []quarterTally
	dirty    bool
}

// tallyAt returns the tally of the quarter of an hour that holds a time.
func (s *subject) tallyAt(at time.Time) *tally {
	q := quarterOf(at)
	i := slices.IndexFunc(s.quarters, func(t quarterTally) bool { return t.quarter == q })
	if i < 0 {
		i = len(s.quarters)
		s.quarters = append(s.quarters, quarterTally{quarter: q})
	}
	return &s.quarters[i].tally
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
	outlineID        int64
	outline          outline
}

func (e *ends) extend(id int64, outcome checks.Outcome) {
	e.lastRun = id
	if outcome != checks.Pass {
		e.lastBad = id
	}
}

// history is the part of the run history that is kept in memory between checkpoints. All of it can be rebuilt from
// the runs table. Only the writer changes it, and so reads it without a lock.
type history struct {
	mu       sync.Mutex
	subjects map[subjectKey]*subject
	lastRun  int64
	// recent has the runs since the last checkpoint, by the quarter of an hour in which they started.
	recent map[int64]runIDs
	// latest is when the latest of the runs seen here started. It is in the future only if the clock has been set back.
	latest time.Time
	// moving is held while tallies pass from memory to disk, so that no reader counts them twice or not at all.
	moving sync.RWMutex
}

func loadHistory(ctx context.Context, db *sql.DB) (*history, error) {
	h := &history{subjects: map[subjectKey]*subject{}, recent: map[int64]runIDs{}}
	if err := db.QueryRowContext(ctx, `SELECT last_run FROM checkpoint`).Scan(&h.lastRun); err != nil {
		return nil, err
	}
	err := eachRow(ctx, db, func(rows *sql.Rows) error {
		var key subjectKey
		s := &subject{}
		err := rows.Scan(&s.id, &key.kind, &key.name, &s.lastRun, &s.lastBad)
		h.subjects[key] = s
		return err
	}, `SELECT id, kind, name, last_run, last_bad FROM subjects`)
	if err != nil {
		return nil, err
	}
	scanner := runScanner{}
	return h, eachRow(ctx, db, func(rows *sql.Rows) error {
		r, err := scanner.scan(rows)
		if err == nil {
			h.lastRun = r.ID
			h.subjects[subjectKey{journeySubject, r.Journey}].extend(r.ID, r.Outcome)
			h.count(r.ID, &r)
		}
		return err
	}, `SELECT `+runColumns+` FROM runs r `+runJoins+` WHERE r.id > ? ORDER BY r.id`, h.lastRun)
}

func (h *history) count(id int64, r *alerting.Run) {
	q := quarterOf(r.StartedAt)
	h.recent[q] = h.recent[q].with(id)
	if r.StartedAt.After(h.latest) {
		h.latest = r.StartedAt.Round(0)
	}
	for _, key := range [...]subjectKey{{journeySubject, r.Journey}, {serviceSubject, r.Service}} {
		if s := h.subjects[key]; s != nil {
			s.dirty = true
			if isTallied(r) {
				s.tallyAt(r.StartedAt).count(r)
			}
		}
	}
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
	v := &view{key: key, recent: maps.Clone(h.recent), latest: time.Now().Round(0)}
	if h.latest.After(v.latest) {
		v.latest = h.latest
	}
	if s, ok := h.subjects[key]; ok {
		v.subject = subject{id: s.id, ends: s.ends, quarters: slices.Clone(s.quarters)}
		for i, t := range s.quarters {
			v.subject.quarters[i].latencies = slices.Clone(t.latencies)
		}
	}
	return v
}

// appending is one transaction's changes to the history. They take effect only once it has committed.
type appending struct {
	history *history
	lastRun int64
	created map[subjectKey]*subject
	moved   map[*subject]ends
	// prepared has the transaction's statements by their text. The transaction closes them.
	prepared map[string]*sql.Stmt
}

func (h *history) beginAppend() *appending {
	return &appending{
		history:  h,
		lastRun:  h.lastRun,
		created:  map[subjectKey]*subject{},
		moved:    map[*subject]ends{},
		prepared: map[string]*sql.Stmt{},
	}
}

// insertFor runs an insert that returns an id. It prepares the query, since a first start runs it for every journey.
func (a *appending) insertFor(ctx context.Context, tx *sql.Tx, id *int64, query string, args ...any) (err error) {
	if a.prepared[query] == nil {
		if a.prepared[query], err = tx.PrepareContext(ctx, query); err != nil {
			return err
		}
	}
	return a.prepared[query].QueryRowContext(ctx, args...).Scan(id)
}

func (a *appending) subject(ctx context.Context, tx *sql.Tx, key subjectKey) (*subject, error) {
	if s := a.history.subjects[key]; s != nil {
		return s, nil
	}
	if s := a.created[key]; s != nil {
		return s, nil
	}
	s := &subject{}
	a.created[key] = s
	return s, a.insertFor(ctx, tx, &s.id, `INSERT INTO subjects (kind, name) VALUES (?, ?) RETURNING id`, int(key.kind), key.name)
}

func (a *appending) insert(ctx context.Context, tx *sql.Tx, runs []alerting.Run) error {
	if len(runs) == 0 {
		return nil
	}
	const query = `INSERT INTO runs VALUES (?, ?, nullif(?3, ?1), nullif(?4, ?1), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`
	insert, err := tx.PrepareContext(ctx, query)
	if err != nil {
		return err
	}
	defer func() { _ = insert.Close() }()
	var args []any
	for i := range runs {
		r := &runs[i]
		journey, e, err := a.place(ctx, tx, r)
		if err != nil {
			return err
		}
		a.lastRun++
		id := a.lastRun
		args = append(args[:0], id, journey.id, id-e.lastRun, id-e.lastBad, r.StartedAt.UnixMilli(), r.Duration.Microseconds(),
			code(outcomes, r.Outcome), code(triggers, r.Trigger), code(excuses, r.Excuse), r.InIncident,
			code(states, r.Readiness.State), r.Readiness.Ready, r.Readiness.Total, e.outlineID, packSteps(r.Steps), detailOf(r))
		if _, err := insert.ExecContext(ctx, args...); err != nil {
			return err
		}
		if r.Excuse == alerting.Retracted {
			if err := retractedRunOf(id, r).insert(ctx, tx); err != nil {
				return err
			}
		}
		e.extend(id, r.Outcome)
		a.moved[journey] = e
	}
	return nil
}

// place finds the journey that a run belongs to, and sees that its outline and service are stored.
func (a *appending) place(ctx context.Context, tx *sql.Tx, r *alerting.Run) (*subject, ends, error) {
	journey, err := a.subject(ctx, tx, subjectKey{journeySubject, r.Journey})
	if err != nil {
		return nil, ends{}, err
	}
	e, moved := a.moved[journey]
	if !moved {
		e = journey.ends
	}
	if e.outlineID != 0 && e.outline.fits(r) {
		return journey, e, nil
	}
	if _, err := a.subject(ctx, tx, subjectKey{serviceSubject, r.Service}); err != nil {
		return nil, e, err
	}
	e.outline = outlineOf(r)
	const query = `INSERT INTO outlines (document) VALUES (?) ON CONFLICT DO UPDATE SET id = id RETURNING id`
	err = a.insertFor(ctx, tx, &e.outlineID, query, document(e.outline))
	return journey, e, err
}

func (a *appending) committed(runs []alerting.Run) {
	h := a.history
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lastRun = a.lastRun
	for key, s := range a.created {
		h.subjects[key] = s
	}
	for s, e := range a.moved {
		s.ends = e
	}
	for i := range runs {
		h.count(a.lastRun-int64(len(runs)-1-i), &runs[i])
	}
}
