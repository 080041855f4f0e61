package store

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/probe/probe/checks"
)

const pageSize = 4096

func write(t *testing.T, path string, data []byte) {
	t.Helper()
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
}

// contents has the database and its write-ahead log. A log that is empty is as good as none.
func contents(path string) [2]string {
	file, _ := os.ReadFile(path)
	log, _ := os.ReadFile(path + "-wal")
	return [2]string{string(file), string(log)}
}

// scribble overwrites a page in the middle of a file that is mostly runs.
func scribble(file []byte) []byte {
	copy(file[len(file)/pageSize*2/3*pageSize:], bytes.Repeat([]byte{0xa5}, pageSize))
	return file
}

func TestDamagedFileIsRefusedAndLeftAsItIs(t *testing.T) {
	// The copy is taken while the store is open, so it has a log, as after a crash.
	original := used(t, 5000)
	s := open(t, original)
	await(t, s.ReleaseQuarantine("q"))
	whole := contents(original)
	closeCleanly(t, s)

	for name, damage := range map[string]func([]byte) []byte{
		"a page in the middle": scribble,
		"the first page":       func(file []byte) []byte { clear(file[:pageSize]); return file },
		"cut in half":          func(file []byte) []byte { return file[:len(file)/2] },
		"cut to nothing":       func([]byte) []byte { return nil },
	} {
		for _, withLog := range []bool{true, false} {
			path := tempPath(t)
			file := damage([]byte(whole[0]))
			write(t, path, file)
			if withLog {
				write(t, path+"-wal", []byte(whole[1]))
			} else if len(file) == 0 {
				continue // that is how a new one begins
			}
			before := contents(path)
			if _, err := Open(t.Context(), Options{Path: path}); !strings.Contains(fmt.Sprint(err), "restore a backup, or move it") {
				t.Errorf("%s, with a log %t: got %v", name, withLog, err)
			}
			if contents(path) != before {
				t.Errorf("%s, with a log %t: the files were changed", name, withLog)
			}
		}
	}
}

func TestRecordThatCannotBeReadIsDamageToo(t *testing.T) {
	s := open(t, used(t, 3))
	must(s.writer.ExecContext(t.Context(), `UPDATE quarantines SET document = '{"id":'`))(t)
	if _, err := s.Load(t.Context()); !strings.Contains(fmt.Sprint(err), "restore a backup") {
		t.Errorf("got %v", err)
	}
}

func TestDamageThatIsMetLaterEndsAllWriting(t *testing.T) {
	path := used(t, 5000)
	s := must(openIdle(t.Context(), Options{Path: path, Retention: Retention{Runs: time.Hour}}, migrations()))(t)
	s.SaveProof("in the log")
	if err := s.flush(t.Context(), false); err != nil {
		t.Fatal(err)
	}
	write(t, path, scribble([]byte(contents(path)[0])))
	before := contents(path)

	<-s.wake
	s.prune(t.Context())
	s.SaveQuarantine(checks.Quarantine{ID: "later"})
	_ = s.flush(t.Context(), true)
	if health := s.Health(); !strings.Contains(fmt.Sprint(health.Err), "restore a backup") || health.Queued != 1 {
		t.Errorf("health: %+v", health)
	}
	if err := s.release(); err != nil || contents(path) != before {
		t.Errorf("the files were changed; closing gave %v", err)
	}
}
