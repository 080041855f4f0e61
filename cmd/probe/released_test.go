package main

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/probe/probe/internal/testkit/probetest"
)

// Each TestReleased test asks the binary what it offers, and compares that with a list in testdata/released.
// The binary may offer more than the list, but never less.

var recordRelease = flag.Bool("record-release", false, "add what the binary offers now to the lists in testdata/released")

// releasedList is a file with one promise a line, below a heading of comments.
type releasedList struct {
	path     string
	heading  []string
	promises []string
}

func readReleasedList(t *testing.T, name string) releasedList {
	t.Helper()
	list := releasedList{path: filepath.Join("testdata", "released", name+".txt")}
	text, err := os.ReadFile(list.path)
	probetest.Must(t, err)
	for line := range strings.Lines(string(text)) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "#") {
			list.heading = append(list.heading, line)
		} else if line != "" {
			list.promises = append(list.promises, line)
		}
	}
	if len(list.promises) == 0 && !*recordRelease {
		t.Fatalf("%s lists nothing; restore it from git", list.path)
	}
	return list
}

func (l releasedList) missingFrom(offered []string) []string {
	return slices.DeleteFunc(slices.Clone(l.promises), func(promise string) bool { return slices.Contains(offered, promise) })
}

// check fails the test for each promise that is not offered. Recording only adds, so it cannot hide a broken promise.
func (l releasedList) check(t *testing.T, offered []string) {
	t.Helper()
	if missing := l.missingFrom(offered); len(missing) > 0 {
		t.Fatalf("users rely on these lines of %s, and they no longer hold:\n%s", l.path, strings.Join(missing, "\n"))
	}
	if *recordRelease && !t.Failed() {
		promises := slices.Compact(slices.Sorted(slices.Values(offered)))
		text := strings.Join(slices.Concat(l.heading, promises), "\n") + "\n"
		probetest.Must(t, os.WriteFile(l.path, []byte(text), 0o600))
	}
}
