package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
)

// A released migration is never edited: a change of schema is the next number.
//
//go:embed migrations/*.sql
var migrationFiles embed.FS

const applicationID = 0x70726f62 // "prob"

func migrations() []string {
	names, _ := fs.Glob(migrationFiles, "migrations/*.sql") // sorted; the pattern is valid
	scripts := make([]string, len(names))
	for i, name := range names {
		script, _ := migrationFiles.ReadFile(name)
		scripts[i] = string(script)
	}
	return scripts
}

// schemaVersion is 0 for an empty file. It refuses a file that this probe must not touch.
func schemaVersion(ctx context.Context, db *sql.DB, known int) (int, error) {
	var application, version, tables int
	err := db.QueryRowContext(ctx, `SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
		FROM pragma_application_id, pragma_user_version`).Scan(&application, &version, &tables)
	switch {
	case err != nil:
		return 0, err
	case application != applicationID && (application != 0 || tables > 0):
		return 0, errors.New("it belongs to another program; give probe a storage.path of its own")
	case version > known:
		return 0, fmt.Errorf("it was written by a newer version of probe (format %d; this one reads up to %d); "+
			"upgrade probe, or restore a backup", version, known)
	}
	return version, nil
}

// migrate brings the schema up to date in one transaction, so that a failure changes nothing.
func (s *Store) migrate(ctx context.Context, scripts []string) error {
	db := s.writer
	version, err := schemaVersion(ctx, db, len(scripts))
	if err != nil {
		return err
	}
	if version > 0 && version < len(scripts) {
		backup := fmt.Sprintf("%s.format-%d.bak", s.path, version)
		s.logger.Info("backing the database up before its migration", "backup", backup, "from_format", version, "to_format", len(scripts))
		removePartials(backup)
		if err := copyTo(ctx, db, backup); err != nil {
			return fmt.Errorf("it was not migrated, since the backup that comes first could not be written to %s: %w", backup, err)
		}
	}
	if version == 0 {
		// This only takes effect before the first table, and lets pruning give space back.
		if _, err := db.ExecContext(ctx, `PRAGMA auto_vacuum = INCREMENTAL`); err != nil {
			return err
		}
	}
	var mode string
	if err := db.QueryRowContext(ctx, `PRAGMA journal_mode = WAL`).Scan(&mode); err != nil {
		return err
	}
	if mode != "wal" {
		return errors.New("its file system does not support SQLite's write-ahead log; use a local disk")
	}
	if version == len(scripts) {
		return nil
	}
	return transact(ctx, db, func(tx *sql.Tx) error {
		for i, script := range scripts[version:] {
			if _, err := tx.ExecContext(ctx, script); err != nil {
				return fmt.Errorf("the migration to format %d failed and changed nothing, "+
					"so the former version of probe still opens it: %w", version+i+1, err)
			}
		}
		_, err := tx.ExecContext(ctx, fmt.Sprintf(`PRAGMA application_id = %d; PRAGMA user_version = %d`, applicationID, len(scripts)))
		return err
	})
}
