package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/probe/probe/internal/testkit/probetest"
)

func TestMain(m *testing.M) {
	if os.Getenv(roleVariable) != "" {
		main()
	}
	_ = os.Setenv("GORACE", "atexit_sleep_ms=0")
	m.Run()
}

// tiny runs the benchmark at a size that takes about a second for each trial.
func tiny(t *testing.T, args ...string) (code int, out, progress string) {
	t.Helper()
	folder := t.TempDir()
	var printed, said strings.Builder
	const sizes = "-journeys 20 -per-service 2 -components 5 -days 1 -locations 3"
	small := strings.Fields(sizes + " -rounds 1 -every 100ms -window 300ms -dir " + folder)
	code = run(append(small, args...), &printed, &said)
	if left, _ := os.ReadDir(folder); len(left) > 0 {
		t.Errorf("it left %s behind", left[0].Name())
	}
	return code, printed.String(), said.String()
}

func TestEveryScenarioMeasures(t *testing.T) {
	probe := filepath.Join(t.TempDir(), "probe")
	if output, err := exec.Command("go", "build", "-o", probe, "../cmd/probe").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	const (
		some    = `[1-9][\d,]*(\.\d)?`
		cost    = ` \| ` + some + ` µs \| ` + some + ` MB \| ` + some + ` MB \| [\d.]+% \| ` + some + `% \|`
		verdict = `[^\n]*× \| (met|\*\*missed\*\*) \|`
	)
	for scenarios, rows := range map[string][]string{
		"new,scale": {
			`bare net/http` + cost, `probe` + cost, `probe at ten times the size` + cost,
			`CPU per run, new connections, against the floor` + verdict,
			`CPU per run, new connections, against Cloudprober [^\n]* not measured`, `Peak memory at ten times the size` + verdict,
		},
		"reuse,gatus": {
			`probe` + cost, `Kept per passing run, kept connections` + verdict,
		},
		"https": {`bare net/http` + cost, `probe` + cost, `CPU per run, one HTTPS step, against the floor` + verdict},
		"tls":   {`bare net/http` + cost, `probe` + cost, `CPU per run, three steps over TLS, against the floor` + verdict},
		"outage": {
			`all fail [^\n]* 1 of 1 `, `all hang [^\n]* 1 of 1 `,
			`Peak memory when all hang` + verdict, `Slowest page after its verdict when all fail` + verdict,
		},
		"reload": {`Peak memory after a reload, against before` + verdict, `The latest run during a reload` + verdict},
		"check":  {"`probe check` over HTTP, against curl" + verdict, "`probe check` over HTTPS, against curl" + verdict},
		"hang":   {`Lateness at p99 beside hanging services` + verdict, `Due runs done beside hanging services \| ` + some + ` of`},
		"history": {
			"`/api/v1/journeys/journey-000000/runs.csv` [^\n]* " + some + ` kB`,
			`Slowest page at ten times the size` + verdict,
		},
		"status": {"probe `/` \\| -?[\\d,]+ µs \\| [\\d,]+ \\| " + some + ` kB`},
		"hub": {
			`CPU of a hub[^|]* \| [\d.]+ cores` + verdict,
			`Runs that the hub stored exactly once \| ` + some + ` of [^\n]* \| met \|`,
		},
		"agent":   {`probe` + cost, `probe as an agent` + cost, `CPU per run of an agent, against a single probe` + verdict},
		"metrics": {`\d{3} \| ` + some + ` kB`, `CPU of a scrape, against that of a run` + verdict},
	} {
		t.Run(scenarios, func(t *testing.T) {
			t.Parallel()
			code, out, progress := tiny(t, "-probe", probe, "-run", scenarios)
			if code != 0 {
				t.Fatalf("exit code %d:\n%s", code, progress)
			}
			for _, row := range rows {
				if !regexp.MustCompile(`(?m)^\| ` + row).MatchString(out) {
					t.Errorf("no row matches %s:\n%s", row, out)
				}
			}
		})
	}
}

func TestProgramThatDiesIsReportedAndNotJudged(t *testing.T) {
	broken := filepath.Join(t.TempDir(), "probe")
	probetest.Must(t, os.WriteFile(broken, []byte("#!/bin/sh\necho cannot go on >&2\nexit 4\n"), 0o700))

	code, out, progress := tiny(t, "-probe", broken, "-run", "new")

	if code != 1 || !strings.Contains(progress, "probe ended with exit status 4: cannot go on") {
		t.Errorf("exit code %d:\n%s", code, progress)
	}
	if !strings.Contains(out, "| bare net/http |") || !strings.Contains(out, "is incomplete") || strings.Contains(out, "| met |") {
		t.Errorf("want the floor, a warning, and no target met:\n%s", out)
	}
}

func TestBadFlagsAreRefused(t *testing.T) {
	for args, want := range map[string]string{
		"-run nwe":           `no scenario "nwe"`,
		"new":                "choose scenarios with -run",
		"-per-service 0":     "at least 1",
		"-every 1s":          "-window at least as long",
		"-playwright sh":     "needs -chromium",
		"-gatus ./not/there": "./not/there",
	} {
		if code, _, progress := tiny(t, strings.Fields(args)...); code != 2 || !strings.Contains(progress, want) {
			t.Errorf("%s: want exit code 2 and %q, got %d: %s", args, want, code, progress)
		}
	}
}
