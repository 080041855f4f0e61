package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/probe/probe/internal/host/loopback"
)

func hubKeys(address string) string {
	return fmt.Sprintf("fleet: {role: hub, listen: %q, token: %s}\n", address, token)
}

func agentKeys(hub, location string) string {
	return fmt.Sprintf("fleet: {role: agent, url: %q, token: %s}\nlocation: %s\n", "nats://"+hub, token, location)
}

func locationName(location int) string { return fmt.Sprintf("location-%02d", location) }

// fedHub is a trial of a hub, and the feeders that report to it.
type fedHub struct {
	*trial
	feeders []*feeder
	db      *sql.DB
	// sightings says when the hub's runs could first be read, in order.
	sightings []sighting
}

func (b *bench) feedHub(ctx context.Context) error {
	address, err := loopback.FreeAddress()
	if err != nil {
		return err
	}
	hub := contender{name: "the hub", start: func(t *trial) error { return b.startProbe(t, hubKeys(address)) }}
	return b.try(ctx, hub, b.standardLoad(), func(t *trial) (err error) {
		h := &fedHub{trial: t}
		if h.db, err = openToRead(t.database); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, h.db.Close()) }()
		if err := h.connect(address, b.locations); err != nil {
			return err
		}
		return b.measureHub(h)
	})
}

// connect starts the feeders, and waits until the hub has answered each.
func (h *fedHub) connect(address string, locations int) error {
	outline, err := outlineOf(probeConfig(h.load, h.site) + agentKeys(address, locationName(0)))
	if err != nil {
		return err
	}
	for location := range locations {
		f, err := h.startFeeder(address, locationName(location), outline)
		if err != nil {
			return err
		}
		h.feeders = append(h.feeders, f)
	}
	for _, f := range h.feeders {
		if err := poll(h.ctx, func() (bool, error) { return f.agent.Status().Heard, nil }); err != nil {
			return err
		}
	}
	return nil
}

// feed starts the runs. After stop has returned there are no more.
func (h *fedHub) feed() (stop func()) {
	ctx, cancel := context.WithCancel(h.ctx)
	var feeding sync.WaitGroup
	for i, f := range h.feeders {
		feeding.Go(func() { f.feed(ctx, i*h.Journeys/len(h.feeders)) })
	}
	return func() {
		cancel()
		feeding.Wait()
	}
}

func (h *fedHub) made() (runs, failed int) {
	for _, f := range h.feeders {
		itsRuns, itsFailed := f.counts()
		runs, failed = runs+itsRuns, failed+itsFailed
	}
	return runs, failed
}

// catchUp waits until the hub has stored every journey's first runs, which cost it more than later ones, and any backlog that
// they have left. It returns how long that took. A hub that never gets there is measured anyway.
func (h *fedHub) catchUp() (time.Duration, error) {
	const usualLag = time.Second
	began := time.Now()
	err := sleep(h.ctx, h.Every)
	for isBehind := true; isBehind && err == nil; {
		asked := time.Now()
		made, _ := h.made()
		isOverdue := func() bool { return time.Since(began) > h.longestWarmUp() }
		err = h.sightUntil(func(stored int) bool { return stored >= made || isOverdue() })
		isBehind = time.Since(asked) > usualLag && !isOverdue()
	}
	took := time.Since(began)
	return took, errors.Join(err, sleep(h.ctx, h.settle))
}

func (b *bench) measureHub(h *fedHub) error {
	stopFeeding := h.feed()
	defer stopFeeding()
	caughtUp, err := h.catchUp()
	if err != nil {
		return err
	}
	r := &result{contender: h.contender}
	runsBefore, failedBefore := h.made()
	from := time.Now()
	var to time.Time
	var runs, failed int
	r.window, err = h.watch(func() error {
		return h.sightUntil(func(int) bool {
			runs, failed = h.made()
			to = time.Now()
			return to.Sub(from) >= b.window && runs > runsBefore
		})
	})
	if err != nil {
		return err
	}
	runs, failed = runs-runsBefore, failed-failedBefore
	r.cpuPerRun = microseconds(r.cpu) / float64(runs)

	stopFeeding()
	all, _ := h.made()
	if err := h.sightUntil(func(stored int) bool { return stored >= all || time.Since(to) > longestDelivery }); err != nil {
		return err
	}
	if err := stopProbe(h.trial, r, h.Journeys*len(h.feeders)); err != nil {
		return err
	}
	stored, err := h.readBack(from, to)
	if err != nil {
		return err
	}
	rate := float64(runs) / to.Sub(from).Seconds()
	b.printHub(h, intake{result: r, delivery: stored, rate: rate, failedShare: float64(failed) / float64(runs), caughtUp: caughtUp})
	return nil
}

// intake is how a hub coped with its feeders.
type intake struct {
	*result
	delivery
	rate, failedShare float64
	caughtUp          time.Duration
}

func (in intake) cores() float64 { return in.cpuPerRun * in.rate / 1e6 }

func (b *bench) printHub(h *fedHub, in intake) {
	b.report.table("A hub", fmt.Sprintf("%s, at %s. The figures include the NATS server inside the hub. "+
		"Lag runs from a run's end until it can be read in the hub's database.", h.load, counted(len(h.feeders), "location")),
		[]string{"Runs a second", "Failed", "CPU", "CPU per run", "Peak memory", "Lag, median", "Lag, p99", "Not stored", "Stored twice"},
		[][]string{{
			whole(int(in.rate)), percent(in.failedShare), inCores.format(in.cores()), inMicroseconds.format(in.cpuPerRun),
			inMegabytes.format(in.peakBytes()), formatMilliseconds(percentile(in.lags, 0.5)), formatMilliseconds(percentile(in.lags, 0.99)),
			whole(in.missing), whole(in.repeated),
		}})
	b.report.printf("\nThe wait for the hub to catch up with its first runs took %s.\n", inSeconds.format(in.caughtUp.Seconds()))
	(&comparison{bench: b, results: []*result{in.result}}).printNotes()
	b.report.judgeIntake(in)
}

// judgeIntake also wants the hub to keep up, since one that falls behind spends no CPU on the runs that wait.
func (r *report) judgeIntake(in intake) {
	const mostLag = 5 * time.Second
	keptUp := in.missing == 0 && percentile(in.lags, 0.99) <= mostLag
	figure := inCores.format(in.cores())
	if !keptUp {
		figure += ", and it fell behind"
	}
	r.judge("CPU of a hub at "+whole(int(in.rate))+" runs a second", figure, "under one core", in.cores(), keptUp && in.cores() < 1)
	r.allDone("Runs that the hub stored exactly once", traffic{due: in.made, done: in.made - in.missing - in.repeated})
}
