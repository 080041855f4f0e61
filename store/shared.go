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

// Shared gives a short-lived process access to a database that another process may have open.
type Shared struct {
	path  string
	db    *sql.DB
	lock  *os.File
	turns turns
	// format is that of the database, which may be older than this version's.
	format int
}

// OpenShared opens an existing database without locking or migrating it. The error is [fs.ErrNotExist] if there is none.
func OpenShared(ctx context.Context, path string) (*Shared, error) {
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
	return &Shared{path: path, db: db, format: version}, nil
}

// Close closes the database.
func (s *Shared) Close() error {
	err := errors.Join(s.db.Close(), s.turns.close())
	if s.lock == nil {
		return err
	}
	return errors.Join(err, s.lock.Close())
}

// Claim keeps any probe from starting on the database until Close. It returns [ErrInUse] if one is running.
func (s *Shared) Claim() (err error) {
	if s.lock == nil {
		s.lock, err = lock(s.path)
	}
	return err
}

// Quarantines reads the quarantines in force.
func (s *Shared) Quarantines(ctx context.Context) ([]checks.Quarantine, error) {
	return documents[checks.Quarantine](ctx, s.db, quarantinesInForce)
}

// SaveQuarantine records a quarantine, waiting for other writers until ctx ends.
func (s *Shared) SaveQuarantine(ctx context.Context, q checks.Quarantine) error {
	return s.exec(ctx, saveQuarantine(q))
}

// ReleaseQuarantine ends a quarantine. It returns [ErrInUse] if a probe is running; ask that probe instead.
func (s *Shared) ReleaseQuarantine(ctx context.Context, id string) error {
	if err := s.Claim(); err != nil {
		return err
	}
	return s.exec(ctx, releaseQuarantine(id))
}

// exec tries again while the database is busy, until ctx ends.
func (s *Shared) exec(ctx context.Context, st statement) error {
	for {
		_, err := s.db.ExecContext(ctx, st.query, st.args...)
		if !isBusy(err) || ctx.Err() != nil {
			return err
		}
	}
}

// RecentDurations gives each journey's durations among the last half million runs, leaving out failures and runs at pods.
func (s *Shared) RecentDurations(ctx context.Context) (map[string][]time.Duration, error) {
	const query = `SELECT j.name, r.duration_us FROM runs r ` + runJoins + `
		WHERE r.id > (SELECT max(id) FROM runs) - 500000 AND r.outcome != ? AND o.document ->> 'target' IS NULL`
	durations := map[string][]time.Duration{}
	return durations, eachRow(ctx, s.db, func(rows *sql.Rows) error {
		var journey string
		var micros int64
		err := rows.Scan(&journey, &micros)
		durations[journey] = append(durations[journey], time.Duration(micros)*time.Microsecond)
		return err
	}, query, code(outcomes, checks.Fail))
}

// Incident returns the incident with that id. For an empty id it returns the newest open incident, or the newest of all
// if none is open. ok is false if there is none.
func (s *Shared) Incident(ctx context.Context, id string) (incident alerting.Incident, ok bool, err error) {
	found, err := documents[alerting.Incident](ctx, s.db,
		`SELECT document FROM incidents WHERE ?1 IN (id, '') ORDER BY resolved_at IS NOT NULL, opened_at DESC LIMIT 1`, id)
	if err != nil || len(found) == 0 {
		return incident, false, err
	}
	return found[0], true, nil
}
