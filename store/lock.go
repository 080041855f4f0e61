package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// ErrInUse means that another process has the database open with [Open].
var ErrInUse = errors.New("another probe is already running on it; stop that one, or give this one its own storage.path")

// lock takes an advisory lock that ends with the process, however it dies. It is on a file of its own, because
// closing any handle of the database itself would drop SQLite's locks.
func lock(path string) (*os.File, error) {
	file, err := os.OpenFile(filepath.Clean(resolved(path)+".lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, fmt.Errorf("%w; probe must be able to write the database's folder", err)
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = file.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, ErrInUse
		}
		return nil, fmt.Errorf("lock %s: %w", file.Name(), err)
	}
	return file, nil
}

// resolved gives all the links to one database the same lock.
func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// lendReserve frees the space that the lock file holds, until the function that it returns is called. SQLite needs a
// little room even to read, and a probe that restarts on a full disk must still start.
func lendReserve(lock *os.File) (takeBack func()) {
	const size = 128 << 10
	_ = lock.Truncate(0) // a failure matters only if the disk is full, and then SQLite reports that
	return func() {
		filling := make([]byte, size)
		_, _ = rand.Read(filling) // a file system may compress zeros to nothing
		_, _ = lock.WriteAt(filling, 0)
	}
}
