package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	codes "modernc.org/sqlite/lib"

	"github.com/probe/probe/internal/humanize"
)

var errDamaged = errors.New("the file is damaged")

const damageAdvice = "probe leaves it as it is: restore a backup, or move it and its -wal file away to start afresh, " +
	"which forgets any quarantine"

func isDamage(err error) bool {
	code := codeOf(err)
	return code == codes.SQLITE_NOTADB || code == codes.SQLITE_CORRUPT || errors.Is(err, errDamaged)
}

// largestChecked keeps a start quick. In a larger file, damage is found when it is met.
const largestChecked = 32 << 20

// lookForDamage checks the file through a read-only connection. A writable one would merge the write-ahead log into
// the file when it closes, damaged or not. Errors other than damage are left for the writable connection to report.
func lookForDamage(ctx context.Context, path string, thoroughly bool) error {
	file, err := os.Stat(path)
	if err != nil {
		return nil // no file, no damage
	}
	if log, err := os.Stat(path + "-wal"); err == nil && file.Size() == 0 && log.Size() > 0 {
		return fmt.Errorf("%w: it is empty, but its write-ahead log is not", errDamaged) // SQLite would delete the log
	}
	db, err := connect(path, "ro", 1)
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	verdict := "ok"
	_, err = schemaVersion(ctx, db, len(migrations()))
	if err == nil && thoroughly && file.Size() <= largestChecked {
		err = db.QueryRowContext(ctx, `PRAGMA quick_check(1)`).Scan(&verdict)
	}
	switch {
	case isDamage(err):
		return err
	case verdict != "ok":
		return fmt.Errorf("%w (%s)", errDamaged, humanize.Line(strings.TrimPrefix(verdict, "*** in database main ***"), 200))
	}
	return nil
}

// noteDamage stops all writing if err shows that the file is damaged. A write could spoil what can still be recovered.
func (s *Store) noteDamage(err error) {
	if !isDamage(err) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.damage == nil {
		s.damage = explain(err)
	}
}

func (s *Store) damaged() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.damage
}
