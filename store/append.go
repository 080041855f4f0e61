package store

import (
	"context"
	"database/sql"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
)

// appending is one transaction's changes to the history. They take effect only once it has committed.
type appending struct {
	history *history
	lastRun int64
	created map[subjectKey]*subject
	moved   map[*subject]ends
	// prepared is for the inserts that a first start runs for every journey.
	prepared preparedTx

	// The rest is for a hub. retracted has the runs that this transaction has excused, and amendments what that changes.
	isHub      bool
	watermark  watermark
	standings  []standing
	retracted  []*alerting.Run
	amendments []amendment
}

func (h *history) beginAppend() *appending {
	if h.spareEnds == nil || len(h.spareEnds) > mostSpareRuns {
		h.spareEnds = map[*subject]ends{}
	}
	clear(h.spareEnds)
	return &appending{
		history:   h,
		lastRun:   h.lastRun,
		created:   map[subjectKey]*subject{},
		moved:     h.spareEnds,
		isHub:     h.isHub.Load(),
		watermark: h.watermark,
	}
}

func (a *appending) subject(ctx context.Context, key subjectKey) (*subject, error) {
	if s := a.history.subjects[key]; s != nil {
		return s, nil
	}
	if s := a.created[key]; s != nil {
		return s, nil
	}
	s := &subject{}
	a.created[key] = s
	const query = `INSERT INTO subjects (kind, name) VALUES (?, ?) RETURNING id`
	return s, a.prepared.QueryRowContext(ctx, query, int(key.kind), key.name).Scan(&s.id)
}

func (a *appending) insert(ctx context.Context, tx *sql.Tx, b *batch) error {
	if len(b.runs) == 0 {
		return nil
	}
	a.prepared = withPrepared(tx)
	if a.isHub {
		a.sortOut(b)
		if err := a.retractCovered(ctx, tx, b.runs); err != nil {
			return err
		}
	}
	const query = `INSERT INTO runs VALUES (?, ?, nullif(?3, ?1), nullif(?4, ?1), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`
	insert, err := tx.PrepareContext(ctx, query)
	if err != nil {
		return err
	}
	defer func() { _ = insert.Close() }()
	var args []any
	for i := range b.runs {
		r, st := &b.runs[i], a.standing(i)
		a.lastRun++
		l, err := a.link(ctx, r, st)
		if err != nil {
			return err
		}
		args = append(args[:0], a.lastRun, l.journey, l.back, l.backBad, r.StartedAt.UnixMilli(), r.Duration.Microseconds(),
			code(outcomes, r.Outcome), code(triggers, r.Trigger), code(excuses, r.Excuse), r.InIncident,
			code(states, r.Readiness.State), r.Readiness.Ready, r.Readiness.Total, l.outline, packSteps(r.Steps), detailOf(r, st.isLate))
		if _, err := insert.ExecContext(ctx, args...); err != nil {
			return err
		}
		if r.Excuse == alerting.Retracted {
			if err := retractedRunOf(a.lastRun, r).insert(ctx, tx); err != nil {
				return err
			}
		}
	}
	return nil
}

// sortOut gives each of a hub's runs its standing.
func (a *appending) sortOut(b *batch) {
	now := time.Now()
	a.standings = make([]standing, len(b.runs))
	for i := range b.runs {
		_, isLate := slices.BinarySearch(b.late, i)
		a.standings[i] = standing{isStray: !a.watermark.admit(b.runs[i].StartedAt, now), isLate: isLate}
	}
}

func (a *appending) standing(position int) standing {
	if !a.isHub {
		return standing{}
	}
	return a.standings[position]
}

// links is what a row of runs refers to. A distance back that equals the run's id leads nowhere, and is stored as null.
type links struct{ journey, back, backBad, outline int64 }

// link puts the run whose id is a.lastRun at the ends of its chains, and sees that its subjects and its outline are stored.
func (a *appending) link(ctx context.Context, r *alerting.Run, st standing) (l links, err error) {
	id := a.lastRun
	journey, err := a.subject(ctx, subjectKey{journeySubject, r.Journey})
	if err != nil {
		return l, err
	}
	l = links{journey: journey.id, back: id, backBad: strayMark}
	e := a.endsOf(journey)
	if !st.isStray {
		l.back, l.backBad = id-e.lastRun, id-e.lastBad
		e.extend(id, r.Outcome)
	}
	// Each location has an outline of its own, which on a hub is kept with the location.
	holder := journey
	if a.isHub {
		a.moved[journey] = e
		if holder, err = a.subject(ctx, locatedKey(r.Journey, r.Location)); err != nil {
			return l, err
		}
		e = a.endsOf(holder)
		e.extendLocated(id, r.Outcome, st)
	}
	if e.outlineID == 0 || !e.outline.fits(r) {
		err = a.storeOutline(ctx, r, &e)
	}
	a.moved[holder] = e
	l.outline = e.outlineID
	return l, err
}

func (a *appending) endsOf(s *subject) ends {
	if e, moved := a.moved[s]; moved {
		return e
	}
	return s.ends
}

// storeOutline also sees that the run's service is stored.
func (a *appending) storeOutline(ctx context.Context, r *alerting.Run, e *ends) error {
	if _, err := a.subject(ctx, subjectKey{serviceSubject, r.Service}); err != nil {
		return err
	}
	o := outlineOf(r)
	e.outline = o.sums()
	const query = `INSERT INTO outlines (document) VALUES (?) ON CONFLICT DO UPDATE SET id = id RETURNING id`
	return a.prepared.QueryRowContext(ctx, query, document(o)).Scan(&e.outlineID)
}

// rolledBack leaves the batch as it was, to be tried again.
func (a *appending) rolledBack() {
	for _, r := range a.retracted {
		r.Excuse = ""
	}
}

func (a *appending) committed(runs []alerting.Run) {
	h := a.history
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lastRun, h.watermark = a.lastRun, a.watermark
	for key, s := range a.created {
		h.subjects[key] = s
	}
	for s, e := range a.moved {
		s.ends = e
	}
	for i := range runs {
		h.count(a.lastRun-int64(len(runs)-1-i), &runs[i], a.standing(i))
	}
}
