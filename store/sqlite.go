package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

// connect configures through the DSN, so that every pooled connection is covered.
func connect(path, mode string, connections int) (*sql.DB, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	settings := url.Values{
		"mode": {mode},
		// A deferred transaction that starts to write after another process did fails at once, despite the timeout.
		"_txlock": {"immediate"},
		// The cache is of 256 kB. The writer mostly appends, and each of its commits empties the readers' caches.
		"_pragma": {"busy_timeout(2000)", "journal_size_limit(16777216)", "cache_size(-256)"},
	}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: absolute, RawQuery: settings.Encode()}).String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(connections)
	return db, nil
}

// createPrivately makes a missing database for its owner alone, where SQLite would let everyone read it. SQLite gives
// its -wal and -shm files the database's mode.
func createPrivately(path string) {
	// Closing any handle of a database that is open would drop SQLite's locks.
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return
	}
	// Without O_EXCL, so that a link to a missing file is followed. If this fails, SQLite fails too, and says why.
	if file, err := os.OpenFile(filepath.Clean(path), os.O_CREATE|os.O_WRONLY, 0o600); err == nil {
		_ = file.Close()
	}
}

func codeOf(err error) int {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		return failure.Code() & 0xff
	}
	return codes.SQLITE_OK
}

func isBusy(err error) bool { return codeOf(err) == codes.SQLITE_BUSY }

// explain adds what to do about an error.
func explain(err error) error {
	if isDamage(err) {
		return fmt.Errorf("%w; %s", err, damageAdvice)
	}
	switch codeOf(err) {
	case codes.SQLITE_FULL, codes.SQLITE_IOERR:
		return fmt.Errorf("%w; see whether its disk is full", err)
	case codes.SQLITE_CANTOPEN, codes.SQLITE_READONLY:
		return fmt.Errorf("%w; probe must be able to write the file and its folder", err)
	case codes.SQLITE_BUSY:
		return fmt.Errorf("%w; another program is writing to it", err)
	}
	return err
}

func transact(ctx context.Context, db *sql.DB, work func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := work(tx); err != nil {
		_ = tx.Rollback() // SQLite has rolled back by itself after some errors
		return err
	}
	return tx.Commit()
}

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// eachRow calls visit for every row of a query.
func eachRow(ctx context.Context, db querier, visit func(*sql.Rows) error, query string, args ...any) error {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		if err := visit(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// documents decodes a query whose one column is JSON.
func documents[T any](ctx context.Context, db querier, query string, args ...any) ([]T, error) {
	var all []T
	err := eachRow(ctx, db, func(rows *sql.Rows) error {
		var document []byte
		var value T
		if err := rows.Scan(&document); err != nil {
			return err
		}
		if err := json.Unmarshal(document, &value); err != nil {
			return fmt.Errorf("%w (a record cannot be read: %w)", errDamaged, err)
		}
		all = append(all, value)
		return nil
	}, query, args...)
	return all, err
}

// document encodes one of the plain structs that this package stores, which cannot fail.
func document[T any](value T) string {
	encoded, _ := json.Marshal(value)
	return string(encoded)
}
