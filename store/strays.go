package store

import (
	"context"
	"database/sql"
	"errors"
	"math"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

// A hub's runs come from many places, and some come days late. Chains, run_quarters and pruning all rely on ids that
// follow time. So a run joins its journey's chain only if it started at most chainSlack before the newest that has.
// Any other is a stray. Nothing links to a stray, and two indexes that hold strays alone find it by its time.

const (
	chainSlack = time.Minute
	// A run from further in the future would make strays of all the others until its time had come.
	furthestAhead = 10 * time.Minute
	// strayMark is a stray's back_bad. The SQL conditions are spelt as the indexes have them.
	strayMark   = -1
	strayRows   = `back_bad < 0`
	chainedRows = `coalesce(back_bad, 0) >= 0`
)

// standing is how a hub has stored a run. It is zero on a single probe.
type standing struct{ isStray, isLate bool }

// standingColumn is the SQL for what standingOf reads.
const standingColumn = `(NOT ` + chainedRows + `) + 2 * coalesce(r.detail ->> 'late', 0)`

func standingOf(column int64) standing { return standing{column&1 != 0, column&2 != 0} }

// watermark is a time, in Unix milliseconds, after which no run of any chain has started.
type watermark int64

func loadWatermark(ctx context.Context, db *sql.DB) (w watermark, err error) {
	const query = `SELECT started_at + ? FROM runs WHERE ` + chainedRows + ` ORDER BY id DESC LIMIT 1`
	err = db.QueryRowContext(ctx, query, chainSlack.Milliseconds()).Scan(&w)
	if errors.Is(err, sql.ErrNoRows) {
		return 0, nil
	}
	return w, err
}

// admit reports whether a run may join its chain.
func (w *watermark) admit(startedAt, now time.Time) bool {
	if startedAt.UnixMilli() < int64(*w)-chainSlack.Milliseconds() || startedAt.Sub(now) > furthestAhead {
		return false
	}
	*w = max(*w, watermark(startedAt.UnixMilli()))
	return true
}

// Conditions on strays. Each takes a name as ?1.
const (
	straysOfJourney = strayRows + ` AND journey = (SELECT id FROM subjects WHERE kind = 0 AND name = ?1)`
	straysOfService = strayRows + ` AND outline IN (SELECT id FROM outlines WHERE document ->> 'service' = ?1)`
)

// straysIn returns the strays that belong to a piece.
func (v *view) straysIn(ctx context.Context, whole *piece) ([]piece, error) {
	if !v.isHub {
		return nil, nil
	}
	whose := straysOfJourney
	if v.key.kind == serviceSubject {
		whose = straysOfService
	}
	query := `SELECT ` + runColumns + ` FROM runs r ` + runJoins + `
		WHERE ` + whose + ` AND started_at >= ?2 AND started_at < ?3 AND +r.id <= ?4`
	return v.runPieces(ctx, query, v.key.owner(), whole.start.UnixMilli(), whole.end().UnixMilli(), v.lastRun)
}

// retractCovered excuses the bad runs that a retraction covers. It has been applied already, and will not look for them.
func (a *appending) retractCovered(ctx context.Context, tx *sql.Tx, runs []alerting.Run) error {
	oldest := int64(math.MaxInt64)
	for i := range runs {
		if isRetractable(&runs[i]) {
			oldest = min(oldest, runs[i].StartedAt.UnixMilli())
		}
	}
	if oldest == math.MaxInt64 {
		return nil
	}
	const query = `SELECT journey.value, service, since, until FROM retractions, json_each(document, '$.journeys') journey WHERE until > ?`
	type cover struct {
		service      string
		since, until int64
	}
	byJourney := map[string][]cover{}
	err := eachRow(ctx, tx, func(rows *sql.Rows) error {
		var journey string
		var c cover
		err := rows.Scan(&journey, &c.service, &c.since, &c.until)
		byJourney[journey] = append(byJourney[journey], c)
		return err
	}, query, oldest)
	for i := range runs {
		r := &runs[i]
		for _, c := range byJourney[r.Journey] {
			if at := r.StartedAt.UnixMilli(); isRetractable(r) && c.service == r.Service && c.since <= at && at < c.until {
				change := retractedRunOf(0, r).change(-1)
				if a.standing(i).isLate {
					change.counts[countLeaked] = 0 // an error budget never counts a late run as a leak
				}
				a.amendments = append(a.amendments, amendment{r.Service, r.StartedAt, change.counts.counted()})
				a.retracted = append(a.retracted, r)
				r.Excuse = alerting.Retracted
			}
		}
	}
	return err
}

func isRetractable(r *alerting.Run) bool { return r.Outcome != checks.Pass && r.Counts() }
