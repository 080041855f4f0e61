package store

import (
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"sync"
	"syscall"
)

// turns keeps probe run and probe check from using one cart at the same time. A turn is a lock on one byte of an empty
// file, which ends with the process, however that dies. It does not keep the runs of one process apart.
type turns struct {
	mu sync.Mutex
	// file is opened for the first turn. It stays open, since closing any handle of it would end every turn.
	file *os.File
}

func (t *turns) take(database, key string) (giveBack func(), err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.file == nil {
		t.file, err = os.OpenFile(filepath.Clean(resolved(database)+".turns"), os.O_CREATE|os.O_RDWR, 0o600)
		if err != nil {
			return nil, err
		}
	}
	file := t.file
	offset := int64(crc32.ChecksumIEEE([]byte(key)))
	set := func(kind int16) error {
		return syscall.FcntlFlock(file.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: kind, Start: offset, Len: 1})
	}
	err = set(syscall.F_WRLCK)
	if errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EACCES) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("lock %s: %w", file.Name(), err)
	}
	return func() { _ = set(syscall.F_UNLCK) }, nil // it fails only once the file is closed, which unlocks too
}

func (t *turns) close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.file == nil {
		return nil
	}
	return t.file.Close()
}

// TakeTurn is part of [checks.DebtStore].
func (s *Store) TakeTurn(key string) (giveBack func(), err error) { return s.turns.take(s.path, key) }

// TakeTurn is as in [checks.DebtStore].
func (s *Shared) TakeTurn(key string) (giveBack func(), err error) { return s.turns.take(s.path, key) }
