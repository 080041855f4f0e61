package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"
)

var probeReloaded = regexp.MustCompile(`the config was reloaded`)

func (b *bench) reloadOneJourney(ctx context.Context) error {
	l := b.standardLoad()
	l.Punctual = true
	return b.try(ctx, b.ours(nil), l, b.timeReload)
}

func (b *bench) timeReload(t *trial) error {
	if err := t.warmUp(); err != nil {
		return err
	}
	before, err := t.watchFor(b.window)
	if err != nil {
		return err
	}
	var took time.Duration
	during, err := t.watch(func() (err error) {
		if took, err = changeOneJourney(t); err != nil {
			return err
		}
		return sleep(t.ctx, b.window-took) // every journey runs again, and the collector comes round
	})
	if err != nil {
		return err
	}
	row := func(name string, w window) []string {
		return []string{
			name, inMegabytes.format(float64(w.peak)), formatMilliseconds(w.cpu),
			formatMilliseconds(percentile(w.lateness, 0.99)), formatMilliseconds(percentile(w.lateness, 1)), percent(w.doneShare()),
		}
	}
	about := fmt.Sprintf("%s. One journey's expectation changes, and the reload took %s.", t.load, formatMilliseconds(took))
	b.report.table("A reload", about,
		[]string{"Window", "Peak memory", "CPU", "Late, p99", "Latest", "Due runs done"},
		[][]string{row("before", before), row("with the reload", during)})
	b.report.atMostTimes("Peak memory after a reload, against before", float64(during.peak), float64(before.peak), 1.1, inMegabytes)
	b.report.atMost("The latest run during a reload", milliseconds(percentile(during.lateness, 1)), 50, inMilliseconds)
	b.report.allDone("Due runs done during a reload", during.traffic)
	return nil
}

// changeOneJourney edits the config, sends SIGHUP, and returns how long probe took to say that it has reloaded.
func changeOneJourney(t *trial) (time.Duration, error) {
	path := filepath.Join(t.folder, "probe.yaml")
	config, err := os.ReadFile(path) //nolint:gosec // the path is ours
	if err != nil {
		return 0, err
	}
	if err := t.write("changed.yaml", strings.Replace(string(config), "json.price > 0", "json.price > 1", 1)); err != nil {
		return 0, err
	}
	// probe also watches the file, and must not find it half written.
	if err := os.Rename(filepath.Join(t.folder, "changed.yaml"), path); err != nil {
		return 0, err
	}
	began := time.Now()
	if err := t.process.command.Process.Signal(syscall.SIGHUP); err != nil {
		return 0, err
	}
	_, err = t.process.await(t.ctx, probeReloaded)
	return time.Since(began), err
}
