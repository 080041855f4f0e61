package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	_ "modernc.org/sqlite" // to size the contenders' databases
)

// contender is a program to measure.
type contender struct {
	name, stores string
	// start sets the trial's process and finish.
	start func(*trial) error
	// stateless ones keep nothing for a journey, so their warm-up need not last until each has run.
	stateless bool
	// stagger is a pause that it makes for each check at start.
	stagger time.Duration
}

// outcomes is a contender's own count of its runs, which shows that it judged the answers as it was meant to.
type outcomes struct{ Passed, Runs int64 }

// trial is one contender under one load, with a target and a folder of its own.
type trial struct {
	load
	contender contender
	site      site
	folder    string
	settle    time.Duration

	ctx        context.Context
	cancel     context.CancelCauseFunc
	background sync.WaitGroup
	stopping   atomic.Bool

	process *process
	// admin and public are its URLs, and database its SQLite file, if it has them.
	admin, public, database string
	// finish ends the measuring, and adds to the result what only the contender knows.
	finish func(*result) error
}

// try sets a trial up, lets work measure it, and leaves nothing behind.
func (b *bench) try(ctx context.Context, c contender, l load, work func(*trial) error) (err error) {
	b.say("  %s: %s", c.name, l)
	t := &trial{load: l, contender: c, settle: b.window / 10}
	t.folder, err = os.MkdirTemp(b.folder, "")
	if err != nil {
		return err
	}
	limit := t.longestWarmUp() + b.outageLength() + 3*time.Minute
	ctx, release := context.WithTimeoutCause(ctx, limit, fmt.Errorf("not done after %s", limit))
	defer release()
	t.ctx, t.cancel = context.WithCancelCause(ctx)
	defer func() {
		if cause := context.Cause(t.ctx); err != nil && cause != nil {
			err = cause
		}
		t.cancel(nil)
		t.background.Wait()
		if err = errors.Join(err, os.RemoveAll(t.folder)); err != nil {
			err = fmt.Errorf("%s: %w", c.name, err)
		}
	}()
	target, err := t.launchRole(role{Load: l})
	if err != nil {
		return err
	}
	line, err := target.await(t.ctx, jsonLine)
	if err != nil {
		return err
	}
	if err := json.Unmarshal([]byte(line[0]), &t.site); err != nil {
		return err
	}
	if err := c.start(t); err != nil {
		return err
	}
	return work(t)
}

func (t *trial) write(name, text string) error {
	return os.WriteFile(filepath.Join(t.folder, name), []byte(text), 0o600) //nolint:gosec // the path is ours
}

func (t *trial) longestWarmUp() time.Duration {
	return 2*t.Every + time.Duration(t.Journeys)*t.contender.stagger + time.Minute
}

// warmUp waits until every journey has run, and a little longer. A contender that never gets there is measured anyway.
func (t *trial) warmUp() error {
	err := poll(t.ctx, func() (bool, error) {
		unseen, err := getJSON[int](t.ctx, t.site.Control+"/unseen")
		warm := unseen == 0 || t.contender.stateless && unseen < t.Journeys
		return warm || time.Since(t.process.started) > t.longestWarmUp(), err
	})
	if err != nil {
		return err
	}
	return sleep(t.ctx, t.settle)
}

// window is what a contender did and used over a stretch of time. The peak is that of its whole life so far.
type window struct {
	traffic
	usage
	kept   int64
	length time.Duration
	// idleCores is how much of the machine was to spare.
	idleCores float64
	// firstRun and allRun count from the start of the process.
	firstRun, allRun time.Duration
}

// watch measures for as long as during takes.
func (t *trial) watch(during func() error) (w window, err error) {
	keptBefore, keptErr := t.kept()
	before, usageErr := t.process.usage()
	idleBefore, idleErr := idleTime()
	from := time.Now()
	if err := errors.Join(keptErr, usageErr, idleErr, during()); err != nil {
		return w, err
	}
	to := time.Now()
	w.usage, usageErr = t.process.usage()
	idle, idleErr := idleTime()
	w.length = to.Sub(from)
	w.idleCores = float64(idle-idleBefore) / float64(w.length)
	w.kept, keptErr = t.kept()
	w.cpu -= before.cpu
	w.written -= before.written
	w.kept -= keptBefore
	seen, seenErr := getJSON[arrivals](t.ctx, t.site.Control+"/arrivals")
	if err := errors.Join(keptErr, usageErr, idleErr, seenErr); err != nil {
		return w, err
	}
	w.traffic = seen.within(t.load, from, to)
	w.firstRun, w.allRun = seen.firstRound(t.process.started)
	return w, nil
}

// watchFor measures for d. If no run came in that time, as on a stalled machine, it measures again.
func (t *trial) watchFor(d time.Duration) (w window, err error) {
	for w.runs == 0 && err == nil {
		w, err = t.watch(func() error { return sleep(t.ctx, d) })
	}
	return w, err
}

// kept is the size of the database's pages in use. The sizes of its files would depend on the write-ahead log.
func (t *trial) kept() (size int64, err error) {
	if t.database == "" {
		return 0, nil
	}
	db, err := openToRead(t.database)
	if err != nil {
		return 0, err
	}
	err = db.QueryRowContext(t.ctx, `SELECT (page_count - freelist_count) * page_size
		FROM pragma_page_count, pragma_freelist_count, pragma_page_size`).Scan(&size)
	return size, errors.Join(err, db.Close())
}

func openToRead(database string) (*sql.DB, error) {
	address := url.URL{Scheme: "file", Path: database, RawQuery: "mode=ro&_pragma=busy_timeout(10000)"}
	return sql.Open("sqlite", address.String())
}

// result is a contender's steady state. The figures for each run are NaN where they do not apply.
type result struct {
	contender
	window
	outcomes
	cpuPerRun                 float64 // µs
	keptPerRun, writtenPerRun float64
	// rollupCPU is the part of cpuPerRun that stands for work outside the window.
	rollupCPU float64
	warnings  []string
}

func (b *bench) measure(ctx context.Context, c contender, l load) (*result, error) {
	r := &result{contender: c, keptPerRun: unknown, writtenPerRun: unknown}
	err := b.try(ctx, c, l, func(t *trial) (err error) {
		if err := t.warmUp(); err != nil {
			return err
		}
		r.window, err = t.watchFor(b.window)
		if err != nil {
			return err
		}
		r.cpuPerRun = microseconds(r.cpu) / float64(r.runs)
		if t.database != "" {
			r.keptPerRun = float64(r.kept) / float64(r.runs)
		}
		if t.database != "" && r.written > 0 { // a tmpfs counts no writes
			r.writtenPerRun = float64(r.written) / float64(r.runs)
		}
		if err := t.finish(r); err != nil {
			return err
		}
		if r.Passed == 0 {
			return fmt.Errorf("none of its %d runs passed: %s", r.Runs, strings.Join(append(r.warnings, t.process.printed()), "\n"))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return r, nil
}

func microseconds(d time.Duration) float64 { return d.Seconds() * 1e6 }
func milliseconds(d time.Duration) float64 { return d.Seconds() * 1e3 }
