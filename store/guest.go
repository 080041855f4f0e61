package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

// Guest is a short-lived process's access to a database that another process may have open.
type Guest struct {
	path string
	db   *sql.DB
	lock *os.File
}

// Visit opens an existing database without locking or migrating it. The error is [fs.ErrNotExist] if there is none.
func Visit(ctx context.Context, path string) (*Guest, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	if err := lookForDamage(ctx, path, false); err != nil {
		return nil, fmt.Errorf("database %s: %w", path, explain(err))
	}
	db, err := connect(path, "rw", 1)
	if err != nil {
		return nil, err
	}
	version, err := schemaVersion(ctx, db, len(migrations()))
	if err == nil && version == 0 {
		err = fs.ErrNotExist
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("database %s: %w", path, explain(err)), db.Close())
	}
	return &Guest{path: path, db: db}, nil
}

// Close closes the database.
func (g *Guest) Close() error {
	if g.lock == nil {
		return g.db.Close()
	}
	return errors.Join(g.db.Close(), g.lock.Close())
}

// Claim keeps any probe from starting on the database until Close. It returns [ErrInUse] if one is running.
func (g *Guest) Claim() (err error) {
	if g.lock == nil {
		g.lock, err = lock(g.path)
	}
	return err
}

// Quarantines reads the quarantines in force.
func (g *Guest) Quarantines(ctx context.Context) ([]checks.Quarantine, error) {
	return documents[checks.Quarantine](ctx, g.db, quarantinesInForce)
}

// SaveQuarantine records a quarantine, waiting for other writers until ctx ends.
func (g *Guest) SaveQuarantine(ctx context.Context, q checks.Quarantine) error {
	return g.exec(ctx, saveQuarantine(q))
}

// ReleaseQuarantine ends a quarantine. It returns [ErrInUse] if a probe is running: that one must be asked instead.
func (g *Guest) ReleaseQuarantine(ctx context.Context, id string) error {
	if err := g.Claim(); err != nil {
		return err
	}
	return g.exec(ctx, releaseQuarantine(id))
}

func (g *Guest) exec(ctx context.Context, st statement) error {
	for {
		if _, err := g.db.ExecContext(ctx, st.query, st.args...); !isBusy(err) || ctx.Err() != nil {
			return err
		}
	}
}

// RecentDurations gives each journey's durations among the last half million runs, leaving out failures and runs at pods.
func (g *Guest) RecentDurations(ctx context.Context) (map[string][]time.Duration, error) {
	durations := map[string][]time.Duration{}
	return durations, eachRow(ctx, g.db, func(rows *sql.Rows) error {
		var journey string
		var micros int64
		err := rows.Scan(&journey, &micros)
		durations[journey] = append(durations[journey], time.Duration(micros)*time.Microsecond)
		return err
	}, `SELECT j.name, r.duration_us FROM runs r `+runJoins+`
		WHERE r.id > (SELECT max(id) FROM runs) - 500000 AND r.outcome != ? AND o.document ->> 'target' IS NULL`, code(outcomes, checks.Fail))
}

// Incident returns an incident or, if id is empty, the newest that is open, or else the newest. ok is false if there is none.
func (g *Guest) Incident(ctx context.Context, id string) (incident alerting.Incident, ok bool, err error) {
	found, err := documents[alerting.Incident](ctx, g.db,
		`SELECT document FROM incidents WHERE ?1 IN (id, '') ORDER BY resolved_at IS NOT NULL, opened_at DESC LIMIT 1`, id)
	if err != nil || len(found) == 0 {
		return incident, false, err
	}
	return found[0], true, nil
}
