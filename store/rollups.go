package store

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/probe/probe/alerting"
)

const day = 24 * time.Hour

// The spans of rollups, in hours.
const hourly, daily = 1, 24

// rollup is a row of the rollups table.
type rollup struct {
	tally
	// quarters is packed, and only a day has it. It lacks the runs that format 1 counted, and then does not add up to the tally.
	quarters []byte
}

const tallyColumns = `runs, slow, failed, leaked, maintenance, readiness, pods_ready, pods_total, latencies, left_out, quarters`

// scanRollup reads a key, and then tallyColumns.
func scanRollup(scan func(...any) error) (key int64, r rollup, err error) {
	var latencies, leftOut []byte
	var state int
	c := &r.counts
	err = scan(&key, &c[countRuns], &c[countSlow], &c[countFailed], &c[countLeaked], &c[countMaintenance],
		&state, &r.readiness.Ready, &r.readiness.Total, &latencies, &leftOut, &r.quarters)
	r.readiness.State = decode(states, state)
	r.readiness = alerting.Readiness{}.Lower(r.readiness) // an unknown one is the zero value
	r.latencies = appendLatencies(nil, latencies)
	others := c[countMaintenance+1:]
	unpackSparse(leftOut, len(others), func(i int, n int32) { others[i] = n })
	return key, r, err
}

// write runs a statement that takes the span, the subject, the slot and then tallyColumns.
func (r *rollup) write(ctx context.Context, statement *sql.Stmt, span, subject, slot int64) error {
	c := &r.counts
	_, err := statement.ExecContext(ctx, span, subject, slot,
		c[countRuns], c[countSlow], c[countFailed], c[countLeaked], c[countMaintenance],
		code(states, r.readiness.State), r.readiness.Ready, r.readiness.Total,
		r.packedLatencies(), packSparse(c[countMaintenance+1:]), r.quarters)
	return err
}

// addQuarter adds to a rollup of span hours.
func (r *rollup) addQuarter(span int64, t quarterTally) {
	r.add(t.tally)
	if span == daily {
		var q quarters
		q.unpack(r.quarters)
		q[t.quarter%quartersInADay].add(t.counts)
		r.quarters = q.pack()
	}
}

func keyOf(journey, service string) subjectKey {
	if journey == "" {
		return subjectKey{serviceSubject, service}
	}
	return subjectKey{journeySubject, journey}
}

// Rollups returns one rollup for each hour or day of the range, oldest first. Those without runs are empty.
func (s *Store) Rollups(ctx context.Context, q alerting.RollupQuery) ([]alerting.Rollup, error) {
	const longest = 10_000
	span := int64(hourly)
	if q.Daily {
		span = daily
	}
	first, last := q.From.Unix()/3600/span, q.To.Unix()/3600/span
	if last < first || last-first >= longest {
		return nil, fmt.Errorf("a range of rollups must run forwards and hold at most %d", longest)
	}
	v, err := s.view(ctx, keyOf(q.Journey, q.Service))
	if err != nil {
		return nil, err
	}
	defer v.close()
	stored, err := v.rollups(ctx, span, first, last)
	rollups := make([]alerting.Rollup, len(stored))
	for i, r := range stored {
		rollups[i] = alerting.Rollup{
			Start:       time.Unix((first+int64(i))*span*3600, 0).UTC(),
			Counts:      r.counts.counted(),
			Slow:        int64(r.counts[countSlow]),
			Maintenance: int64(r.counts[countMaintenance]),
			Readiness:   r.readiness,
			P50:         r.percentile(0.50),
			P95:         r.percentile(0.95),
			P99:         r.percentile(0.99),
		}
	}
	return rollups, err
}

// view is one subject's history at one moment, part on disk and part in memory. It holds up no write.
type view struct {
	tx      *sql.Tx
	key     subjectKey
	subject subject
	// recent is a copy of [history.recent]. The disk may have later runs, which the tallies lack.
	recent  map[int64]runIDs
	lastRun int64
	isHub   bool
	// latest is a time after which no run has started.
	latest time.Time
}

func (s *Store) view(ctx context.Context, key subjectKey) (*view, error) {
	tx, err := s.reader.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return nil, err
	}
	s.history.moving.RLock()
	defer s.history.moving.RUnlock()
	v := s.history.view(key)
	v.tx = tx
	// The first read fixes what the transaction sees.
	if err := tx.QueryRowContext(ctx, `SELECT last_run FROM checkpoint`).Scan(new(int64)); err != nil {
		v.close()
		return nil, err
	}
	return v, nil
}

func (v *view) close() { _ = v.tx.Rollback() }

// rollups returns those of span hours from the slot first to last.
func (v *view) rollups(ctx context.Context, span, first, last int64) ([]rollup, error) {
	rollups := make([]rollup, last-first+1)
	// One look-up for each slot: a range scan would walk over every other subject's rows.
	err := eachRow(ctx, v.tx, func(rows *sql.Rows) error {
		slot, r, err := scanRollup(rows.Scan)
		if err == nil {
			rollups[slot-first] = r
		}
		return err
	}, `WITH RECURSIVE slots(n) AS (SELECT ?1 UNION ALL SELECT n + 1 FROM slots WHERE n < ?2)
		SELECT slot, `+tallyColumns+` FROM slots CROSS JOIN rollups ON span = ?3 AND slot = n AND subject = ?4`,
		first, last, span, v.subject.id)
	for _, t := range v.subject.quarters {
		if slot := t.quarter / quartersInAnHour / span; first <= slot && slot <= last {
			rollups[slot-first].addQuarter(span, t.unpack(nil))
		}
	}
	return rollups, err
}
