package store

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

// used returns the path of a closed database with a quarantine and runs.
func used(t *testing.T, runs int) string {
	t.Helper()
	path := tempPath(t)
	s := open(t, path)
	s.SaveQuarantine(checks.Quarantine{ID: "q"})
	for range runs {
		s.AddRun(sampleRun("a", noon, checks.Pass))
	}
	closeCleanly(t, s)
	return path
}

func wantAsUsed(t *testing.T, path string) {
	t.Helper()
	s := open(t, path)
	if len(must(s.Quarantines(t.Context()))(t)) != 1 || len(must(s.Runs(t.Context(), alerting.RunQuery{Journey: "a", Limit: 9}))(t)) != 3 {
		t.Errorf("%s has lost something", path)
	}
	closeCleanly(t, s)
}

func upgrade(t *testing.T, path string, scripts ...string) error {
	s, err := openIdle(t.Context(), Options{Path: path}, append(migrations(), scripts...))
	if err != nil {
		return err
	}
	return s.release()
}

func backupOf(path string) string { return fmt.Sprintf("%s.format-%d.bak", path, len(migrations())) }

func TestMigrationIsPrecededByABackupThatTheFormerVersionOpens(t *testing.T) {
	path := used(t, 3)
	leftOver := backupOf(path) + partialMark + "1"
	for _, name := range []string{leftOver, backupOf(path)} {
		write(t, name, []byte("from an earlier attempt"))
	}
	for range 2 {
		if err := upgrade(t, path, `DELETE FROM quarantines; CREATE TABLE novelties (id)`); err != nil {
			t.Fatal(err)
		}
	}
	wantAsUsed(t, backupOf(path))
	if _, err := Open(t.Context(), Options{Path: path}); !strings.Contains(fmt.Sprint(err), "newer version") {
		t.Errorf("the former version, on the migrated file: %v", err)
	}
	if _, err := os.Stat(leftOver); err == nil {
		t.Error("an unfinished backup is still there")
	}
}

func TestNoBackupIsTakenWithoutAMigration(t *testing.T) {
	path := used(t, 3)
	wantAsUsed(t, path)
	for _, entry := range must(os.ReadDir(path[:strings.LastIndex(path, "/")]))(t) {
		if strings.Contains(entry.Name(), ".bak") {
			t.Errorf("there is a %s", entry.Name())
		}
	}
}

func TestFailedMigrationChangesNothing(t *testing.T) {
	path := used(t, 3)
	before := must(os.ReadFile(path))(t)
	err := upgrade(t, path, `DELETE FROM quarantines`, `DROP TABLE runs; INSERT INTO nowhere VALUES (1)`)
	if want := fmt.Sprintf("format %d failed and changed nothing", len(migrations())+2); !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("got %v", err)
	}
	if !bytes.Equal(before, must(os.ReadFile(path))(t)) {
		t.Error("the file was changed")
	}
	wantAsUsed(t, path)
}

func TestMigrationDoesNotBeginWithoutItsBackup(t *testing.T) {
	path := used(t, 3)
	if err := os.Mkdir(backupOf(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := upgrade(t, path, `DELETE FROM quarantines`); !strings.Contains(fmt.Sprint(err), "it was not migrated") {
		t.Errorf("got %v", err)
	}
	wantAsUsed(t, path)
}
