package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/probe/probe/checks"
)

const quarantinesInForce = `SELECT document FROM quarantines WHERE released_at IS NULL ORDER BY rowid`

func saveQuarantine(q checks.Quarantine) statement {
	return statement{
		key: "quarantine " + q.ID, args: []any{q.ID, document(q)},
		query: `INSERT INTO quarantines (id, document) VALUES (?, ?) ON CONFLICT DO UPDATE SET document = ?2`,
	}
}

func releaseQuarantine(id string) statement {
	return statement{key: "release " + id, query: `UPDATE quarantines SET released_at = ? WHERE id = ?`, args: []any{time.Now().UnixMilli(), id}}
}

// SaveQuarantine queues a new or changed quarantine.
func (s *Store) SaveQuarantine(q checks.Quarantine) { s.journal(saveQuarantine(q)) }

// ReleaseQuarantine queues the end of a quarantine. The channel is closed when that is on disk.
func (s *Store) ReleaseQuarantine(id string) <-chan struct{} { return s.journal(releaseQuarantine(id)) }

// Quarantines reads the quarantines in force, including those that a [Guest] has recorded.
func (s *Store) Quarantines(ctx context.Context) ([]checks.Quarantine, error) {
	return documents[checks.Quarantine](ctx, s.reader, quarantinesInForce)
}

// Guest is a short-lived process's access to the quarantines in a database that another process may have open.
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
	db, err := connect(path, "rw", 1)
	if err != nil {
		return nil, err
	}
	version, err := schemaVersion(ctx, db)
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
