package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

type options struct {
	probe, gatus, cloudprober, blackbox string
	chromium, playwright                string
	probeConfig, folder                 string
	scenarios                           []scenario
	journeys, perService, components    int
	every, window                       time.Duration
	days, browserRuns                   int
	locations, rounds                   int
}

func parseFlags(args []string, usage io.Writer) (options, error) {
	var o options
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.SetOutput(usage)
	chosen := flags.String("run", strings.Join(scenarioNames(), ","), "the `scenarios` to run")
	flags.StringVar(&o.probe, "probe", "", "the probe `binary`; without it, this module's is built")
	flags.StringVar(&o.gatus, "gatus", "", "a Gatus `binary` to compare with")
	flags.StringVar(&o.cloudprober, "cloudprober", "", "a Cloudprober `binary` to compare with")
	flags.StringVar(&o.blackbox, "blackbox", "", "a blackbox_exporter `binary` to compare with")
	flags.StringVar(&o.chromium, "chromium", "", "the Chromium `binary` for the browser scenario")
	flags.StringVar(&o.playwright, "playwright", "", "the `path` of node_modules/.bin/playwright, to compare with")
	flags.StringVar(&o.probeConfig, "probe-config", "", "top-level `YAML` to add to probe's config")
	flags.StringVar(&o.folder, "dir", os.TempDir(), "the `folder` for configs and databases, on a real disk")
	flags.IntVar(&o.journeys, "journeys", 10_000, "how many journeys")
	flags.IntVar(&o.perService, "per-service", 10, "journeys in each service")
	flags.IntVar(&o.components, "components", 100, "components of the status page, and checks beside Gatus")
	flags.IntVar(&o.days, "days", 90, "days of history to seed")
	flags.IntVar(&o.browserRuns, "browser-runs", 100, "probe's runs of the browser journey; Playwright makes a fifth as many")
	flags.IntVar(&o.locations, "locations", 10, "locations that report to the hub")
	flags.IntVar(&o.rounds, "rounds", 3, "how often probe takes turns with the floor, or with an agent")
	flags.DurationVar(&o.every, "every", 10*time.Second, "the journeys' interval")
	flags.DurationVar(&o.window, "window", 20*time.Second, "how long to measure after the warm-up")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	switch {
	case flags.NArg() > 0:
		return o, fmt.Errorf("%q is not a flag; choose scenarios with -run", flags.Arg(0))
	case min(o.journeys, o.perService, o.components, o.days, o.browserRuns, o.locations, o.rounds) < 1:
		return o, errors.New("-journeys, -per-service, -components, -days, -browser-runs, -locations and -rounds must be at least 1")
	case o.playwright != "" && o.chromium == "":
		return o, errors.New("-playwright needs -chromium, so that both use the same browser")
	case o.every < 100*time.Millisecond || o.window < o.every:
		return o, errors.New("-every must be at least 100ms, and -window at least as long as -every")
	}
	if err := o.chooseScenarios(*chosen); err != nil {
		return o, err
	}
	err := o.resolvePaths()
	return o, err
}

func scenarioNames() []string {
	var names []string
	for _, s := range scenarios {
		names = append(names, s.name)
	}
	return names
}

func (o *options) chooseScenarios(list string) error {
	names := scenarioNames()
	for name := range strings.SplitSeq(list, ",") {
		i := slices.Index(names, name)
		if i < 0 {
			return fmt.Errorf("-run: there is no scenario %q; choose from %s", name, strings.Join(names, ", "))
		}
		o.scenarios = append(o.scenarios, scenarios[i])
	}
	return nil
}

// resolvePaths makes the paths absolute, since each program runs in a folder of its own.
// It looks for the binaries at once, so that a mistyped path does not come to light ten minutes in.
func (o *options) resolvePaths() (err error) {
	for _, binary := range []*string{&o.probe, &o.gatus, &o.cloudprober, &o.blackbox, &o.chromium, &o.playwright} {
		if *binary == "" {
			continue
		}
		found, err := exec.LookPath(*binary)
		if err != nil {
			return err
		}
		*binary, err = filepath.Abs(found)
		if err != nil {
			return err
		}
	}
	o.folder, err = filepath.Abs(o.folder)
	return err
}
