package store

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Backup copies the database as it is at one moment, without holding up a probe that writes to it. The file appears
// only once it is whole. If there is one already, the error is [fs.ErrExist].
func (s *Shared) Backup(ctx context.Context, path string) error {
	if _, err := os.Lstat(path); err == nil {
		return fs.ErrExist
	}
	return explain(copyTo(ctx, s.db, path))
}

const partialMark = ".partial-"

// copyTo replaces any file at path, but only with a whole copy.
func copyTo(ctx context.Context, db *sql.DB, path string) error {
	// SQLite would read a relative name that starts with "file:" as a URI.
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	partial, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+partialMark)
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, `VACUUM INTO ?`, partial.Name())
	err = errors.Join(err, partial.Sync(), partial.Close())
	if err == nil {
		err = os.Rename(partial.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(partial.Name()))
	}
	return nil
}

// removePartials deletes what interrupted copies to path have left behind. In a crash loop, that would fill the disk.
func removePartials(path string) {
	entries, _ := os.ReadDir(filepath.Dir(path)) // if the folder cannot be read, the copy that follows says so
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), filepath.Base(path)+partialMark) {
			_ = os.Remove(filepath.Join(filepath.Dir(path), entry.Name()))
		}
	}
}
