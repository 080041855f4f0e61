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
	"slices"
	"strings"
	"syscall"
	"time"
)

type options struct {
	probe, gatus, cloudprober, blackbox string
	probeConfig, folder                 string
	scenarios                           []scenario
	journeys, perService, components    int
	every, window                       time.Duration
	days                                int
}

// bench is one run of the benchmark.
type bench struct {
	options
	report   *report
	progress io.Writer
	// These are probe's results at the standard size, with new and kept connections, for later scenarios to compare.
	baseline, reusing *result
}

type scenario struct {
	name string
	run  func(*bench, context.Context) error
}

var scenarios = []scenario{
	{"new", (*bench).newConnections},
	{"reuse", (*bench).keptConnections},
	{"gatus", (*bench).besideGatus},
	{"tls", (*bench).threeSteps},
	{"hang", (*bench).hangingServices},
	{"scale", (*bench).tenTimes},
	{"history", (*bench).pagesWithHistory},
	{"status", (*bench).statusPage},
	{"metrics", (*bench).scrapeMetrics},
}

func main() { os.Exit(run(os.Args[1:], os.Stdout, os.Stderr)) }

func run(args []string, out, progress io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var err error
	if role := os.Getenv(roleVariable); role != "" {
		err = play(ctx, role, out)
	} else {
		var o options
		if o, err = parseFlags(args, progress); errors.Is(err, flag.ErrHelp) {
			return 0
		} else if err != nil {
			_, _ = fmt.Fprintln(progress, "bench:", err)
			return 2
		}
		err = (&bench{options: o, report: &report{out: out}, progress: progress}).run(ctx)
	}
	if err != nil {
		_, _ = fmt.Fprintln(progress, "bench:", err)
		return 1
	}
	return 0
}

func parseFlags(args []string, usage io.Writer) (options, error) {
	var o options
	var names []string
	for _, s := range scenarios {
		names = append(names, s.name)
	}
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.SetOutput(usage)
	chosen := flags.String("run", strings.Join(names, ","), "the `scenarios` to run")
	flags.StringVar(&o.probe, "probe", "", "the probe `binary`; without it, this module's is built")
	flags.StringVar(&o.gatus, "gatus", "", "a Gatus `binary` to compare with")
	flags.StringVar(&o.cloudprober, "cloudprober", "", "a Cloudprober `binary` to compare with")
	flags.StringVar(&o.blackbox, "blackbox", "", "a blackbox_exporter `binary` to compare with")
	flags.StringVar(&o.probeConfig, "probe-config", "", "top-level `YAML` to add to probe's config")
	flags.StringVar(&o.folder, "dir", os.TempDir(), "the `folder` for configs and databases, on a real disk")
	flags.IntVar(&o.journeys, "journeys", 10_000, "how many journeys")
	flags.IntVar(&o.perService, "per-service", 10, "journeys in each service")
	flags.IntVar(&o.components, "components", 100, "components of the status page, and checks beside Gatus")
	flags.IntVar(&o.days, "days", 90, "days of history to seed")
	flags.DurationVar(&o.every, "every", 10*time.Second, "the journeys' interval")
	flags.DurationVar(&o.window, "window", 20*time.Second, "how long to measure after the warm-up")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	switch {
	case flags.NArg() > 0:
		return o, fmt.Errorf("%q is not a flag; choose scenarios with -run", flags.Arg(0))
	case min(o.journeys, o.perService, o.components, o.days) < 1:
		return o, errors.New("-journeys, -per-service, -components and -days must be at least 1")
	case o.every < 100*time.Millisecond || o.window < o.every:
		return o, errors.New("-every must be at least 100ms, and -window at least as long as -every")
	}
	for name := range strings.SplitSeq(*chosen, ",") {
		i := slices.Index(names, name)
		if i < 0 {
			return o, fmt.Errorf("-run: there is no scenario %q; choose from %s", name, strings.Join(names, ", "))
		}
		o.scenarios = append(o.scenarios, scenarios[i])
	}
	// A mistyped path should not come to light ten minutes in. Each program runs in a folder of its own.
	for _, binary := range []*string{&o.probe, &o.gatus, &o.cloudprober, &o.blackbox} {
		if *binary == "" {
			continue
		}
		found, err := exec.LookPath(*binary)
		if err == nil {
			*binary, err = filepath.Abs(found)
		}
		if err != nil {
			return o, err
		}
	}
	var err error
	o.folder, err = filepath.Abs(o.folder)
	return o, err
}

// run goes on after a scenario that fails. A missed target is a result, not an error.
func (b *bench) run(ctx context.Context) (err error) {
	if _, err := usageOf(os.Getpid()); err != nil {
		return err
	}
	if b.folder, err = os.MkdirTemp(b.folder, "probe-bench-"); err != nil {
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
	build := exec.CommandContext(ctx, "go", "build", "-trimpath", "-o", b.probe, "github.com/probe/probe/cmd/probe") //nolint:gosec // the path is ours
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build probe: %w; run this inside the repository, or give -probe\n%s", err, output)
	}
	return nil
}

func (b *bench) say(format string, args ...any) {
	_, _ = fmt.Fprintln(b.progress, time.Now().Format(time.TimeOnly), fmt.Sprintf(format, args...))
}
