package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Backup copies the database as it is at one moment, without holding up a probe that writes to it. The file appears
// only once it is whole. If there is one already, the error is [fs.ErrExist].
func (g *Guest) Backup(ctx context.Context, path string) error {
	// SQLite would read a relative name that starts with "file:" as a URI.
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	if _, err := os.Lstat(path); err == nil {
		return fs.ErrExist
	}
	partial, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".partial-")
	if err != nil {
		return err
	}
	_, err = g.db.ExecContext(ctx, `VACUUM INTO ?`, partial.Name())
	if err = errors.Join(err, partial.Sync(), partial.Close()); err == nil {
		err = os.Rename(partial.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(partial.Name()))
	}
	return nil
}
