package store

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func wantMode(t *testing.T, want fs.FileMode, path string, suffixes ...string) {
	t.Helper()
	for _, suffix := range suffixes {
		if got := must(os.Stat(path + suffix))(t).Mode().Perm(); got != want {
			t.Errorf("%s has the mode %o, want %o", filepath.Base(path+suffix), got, want)
		}
	}
}

func TestANewDatabaseAndItsCopiesAreForTheirOwnerAlone(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0))
	path := tempPath(t)
	s := open(t, path)
	wantMode(t, 0o600, path, "", "-wal", "-shm", ".lock")
	closeCleanly(t, s)

	migrated := must(openIdle(t.Context(), Options{Path: path}, append(migrations(), `CREATE TABLE later (id)`)))(t)
	defer func() { _ = migrated.release() }()
	copies := 0
	for _, entry := range must(os.ReadDir(filepath.Dir(path)))(t) {
		wantMode(t, 0o600, filepath.Join(filepath.Dir(path), entry.Name()), "")
		if strings.HasSuffix(entry.Name(), ".bak") {
			copies++
		}
	}
	if copies != 1 {
		t.Errorf("the migration made %d copies", copies)
	}
}

func TestANewDatabaseBehindALinkIsForItsOwnerAlone(t *testing.T) {
	link, target := tempPath(t), tempPath(t)
	if err := os.Symlink(target, link); err != nil {
		t.Fatal(err)
	}
	open(t, link)
	wantMode(t, 0o600, target, "", "-wal", "-shm")
}

func TestAnExistingDatabaseKeepsItsMode(t *testing.T) {
	path := tempPath(t)
	closeCleanly(t, open(t, path))
	if err := os.Chmod(path, 0o640); err != nil {
		t.Fatal(err)
	}
	open(t, path)
	wantMode(t, 0o640, path, "", "-wal", "-shm")
}
