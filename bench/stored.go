package main

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"
)

// longestDelivery is how long a hub gets to store the last runs. An agent stops offering a run as fresh after as long.
const longestDelivery = 30 * time.Second

// sighting says that a database had its runs up to an id at some time.
type sighting struct {
	lastID int
	at     time.Time
}

// lastRunID is also the number of runs in a database that has pruned none.
func lastRunID(ctx context.Context, db *sql.DB) (id int, err error) {
	err = db.QueryRowContext(ctx, `SELECT coalesce(max(id), 0) FROM runs`).Scan(&id)
	return id, err
}

// sightUntil notes how many runs the hub has stored, again and again until done says so.
func (h *fedHub) sightUntil(done func(stored int) bool) error {
	return poll(h.ctx, func() (bool, error) {
		id, err := lastRunID(h.ctx, h.db)
		h.sightings = append(h.sightings, sighting{id, time.Now()})
		return done(id), err
	})
}

// delivery is what became of the feeders' runs.
type delivery struct {
	made, missing, repeated int
	// lags is sorted, and has the runs that ended within the window.
	lags []time.Duration
}

// readBack looks for each of the feeders' runs in the hub's database. The feeders must have stopped.
func (h *fedHub) readBack(from, to time.Time) (d delivery, err error) {
	for _, f := range h.feeders {
		ids, err := h.idsOfRuns(f)
		if err != nil {
			return d, err
		}
		d.made += len(ids)
		for i, madeAt := range f.madeAt {
			if len(ids[i]) == 0 {
				d.missing++
				continue
			}
			if len(ids[i]) > 1 {
				d.repeated++
			}
			if madeAt.After(from) && madeAt.Before(to) {
				d.lags = append(d.lags, h.firstSeen(ids[i][0]).Sub(madeAt))
			}
		}
	}
	slices.Sort(d.lags)
	return d, nil
}

// idsOfRuns returns the ids under which each of a feeder's runs is stored, in the order of its madeAt.
func (h *fedHub) idsOfRuns(f *feeder) (ids [][]int, err error) {
	rows, err := h.db.QueryContext(h.ctx, `SELECT id, duration_us - ? FROM runs
		WHERE outline IN (SELECT id FROM outlines WHERE document ->> 'location' = ?)`, baseDuration.Microseconds(), f.location)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, rows.Close()) }()
	ids = make([][]int, len(f.madeAt))
	for rows.Next() {
		var id, number int
		if err := rows.Scan(&id, &number); err != nil {
			return nil, err
		}
		if number < 1 || number > len(ids) {
			return nil, fmt.Errorf("run %d is none that %s made", id, f.location)
		}
		ids[number-1] = append(ids[number-1], id)
	}
	return ids, rows.Err()
}

// firstSeen is now for a run that the hub stored only as it stopped.
func (h *fedHub) firstSeen(id int) time.Time {
	i, _ := slices.BinarySearchFunc(h.sightings, id, func(s sighting, id int) int { return cmp.Compare(s.lastID, id) })
	if i == len(h.sightings) {
		return time.Now()
	}
	return h.sightings[i].at
}
