// Command bench measures what probe costs to run, beside bare net/http and any peers whose binaries it is given.
// All its traffic stays on loopback. docs/performance.md has the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"
)

// bench is one run of the benchmark.
type bench struct {
	options
	report   *report
	progress io.Writer
	// baseline is probe's result at the standard size, for later scenarios to compare.
	baseline *result
}

type scenario struct {
	name string
	run  func(*bench, context.Context) error
}

var scenarios = []scenario{
	{"new", (*bench).newConnections},
	{"reuse", (*bench).keptConnections},
	{"gatus", (*bench).besideGatus},
	{"https", (*bench).oneSecureStep},
	{"tls", (*bench).threeSecureSteps},
	{"outage", (*bench).totalOutages},
	{"reload", (*bench).reloadOneJourney},
	{"check", (*bench).checkBesideCurl},
	{"hang", (*bench).hangingServices},
	{"scale", (*bench).tenTimes},
	{"history", (*bench).pagesWithHistory},
	{"status", (*bench).statusPage},
	{"metrics", (*bench).scrapeMetrics},
	{"hub", (*bench).feedHub},
	{"agent", (*bench).asAgent},
	{"browser", (*bench).besidePlaywright},
}

func main() { os.Exit(run(os.Args[1:], os.Stdout, os.Stderr)) }

func run(args []string, out, progress io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	exit := func(err error, code int) int {
		if err == nil {
			return 0
		}
		_, _ = fmt.Fprintln(progress, "bench:", err)
		return code
	}
	if role := os.Getenv(roleVariable); role != "" {
		return exit(playRole(ctx, role, out), 1)
	}
	o, err := parseFlags(args, progress)
	if errors.Is(err, flag.ErrHelp) {
		return 0
	}
	if err != nil {
		return exit(err, 2)
	}
	b := &bench{options: o, report: &report{out: out}, progress: progress}
	return exit(b.run(ctx), 1)
}

// run goes on after a scenario that fails. A missed target is a result, not an error.
func (b *bench) run(ctx context.Context) (err error) {
	if _, err := usageOf(os.Getpid()); err != nil {
		return err
	}
	b.folder, err = os.MkdirTemp(b.folder, "probe-bench-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.folder)) }()
	if b.probe == "" {
		if err := b.buildProbe(ctx); err != nil {
			return err
		}
	}
	b.report.printf("%s\n", machine())
	for _, s := range b.scenarios {
		if ctx.Err() != nil {
			break
		}
		b.say("%s", s.name)
		if failure := s.run(b, ctx); failure != nil {
			b.report.printf("\n**The scenario `%s` is incomplete.**\n", s.name)
			err = errors.Join(err, fmt.Errorf("%s: %w", s.name, failure))
		}
	}
	b.report.printTargets()
	return errors.Join(err, ctx.Err())
}

func (b *bench) buildProbe(ctx context.Context) error {
	b.say("building probe")
	b.probe = filepath.Join(b.folder, "probe")
	const pkg = "github.com/probe/probe/cmd/probe"
	build := exec.CommandContext(ctx, "go", "build", "-trimpath", "-o", b.probe, pkg) //nolint:gosec // the path is ours
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build probe: %w; run this inside the repository, or give -probe\n%s", err, output)
	}
	return nil
}

func (b *bench) say(format string, args ...any) {
	_, _ = fmt.Fprintln(b.progress, time.Now().Format(time.TimeOnly), fmt.Sprintf(format, args...))
}
