package main

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/probe/probe/internal/lazyregexp"
)

func TestEveryLazyPatternCompiles(t *testing.T) {
	t.Parallel()
	if len(lazyregexp.All()) == 0 {
		t.Fatal("no pattern is known")
	}
	for _, pattern := range lazyregexp.All() {
		if _, err := regexp.Compile(pattern.String()); err != nil {
			t.Error(err)
		}
	}
}

// traceStart returns what the runtime says about probe version under one of the settings of GODEBUG.
func traceStart(t *testing.T, setting string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), "probe", "version")
	command.Env = append(os.Environ(), "GOGC=", "GODEBUG="+setting+"=1")
	trace, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, trace)
	}
	return string(trace)
}

// This fails if package heap comes to import so much that it starts after the libraries.
func TestNoGarbageIsCollectedBeforeMain(t *testing.T) {
	t.Parallel()
	if trace := traceStart(t, "gctrace"); strings.Contains(trace, "gc 1 @") {
		t.Error(trace)
	}
}

// What a package builds before main is paid for by every command, whether or not it uses the feature.
func TestOurPackagesBuildLittleBeforeMain(t *testing.T) {
	t.Parallel()
	const mostBytes = 80 << 10
	trace := traceStart(t, "inittrace")
	seen := 0
	for line := range strings.Lines(trace) {
		var name string
		var began, took float64
		var bytes int
		_, err := fmt.Sscanf(line, "init github.com/probe/probe/%s @%f ms, %f ms clock, %d bytes", &name, &began, &took, &bytes)
		if err != nil || strings.HasPrefix(name, "internal/testkit/") || name == "cmd/probe" {
			continue // not ours, or with the variables of tests
		}
		seen++
		if bytes > mostBytes {
			t.Errorf("%s allocates %d bytes before main; use lazyregexp.New or sync.OnceValue", name, bytes)
		}
	}
	if seen == 0 {
		t.Fatalf("the trace names none of our packages:\n%s", trace)
	}
}
