package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// comparison is several contenders under one load, one after the other.
type comparison struct {
	*bench
	load    load
	results []*result
	err     error
}

// notMeasured stands for a peer whose binary was not given, or for a trial that failed.
var notMeasured = &result{cpuPerRun: unknown, keptPerRun: unknown, writtenPerRun: unknown}

func (b *bench) standardLoad() load {
	return load{Journeys: b.journeys, PerService: b.perService, Every: b.every}
}

// smallLoad is one that Gatus sustains. It starts a check only every 222 ms, so the rate comes from a short interval.
func (b *bench) smallLoad() load {
	return load{Journeys: b.components, PerService: 1, Every: max(b.every/20, 100*time.Millisecond), Reuse: true}
}

func (c *comparison) add(ctx context.Context, who contender) *result {
	r, err := c.measure(ctx, who, c.load)
	if err != nil {
		c.err = errors.Join(c.err, err)
		return notMeasured
	}
	c.results = append(c.results, r)
	return r
}

// addInTurns measures two contenders in turns, so that a machine that drifts affects both alike.
// Every round gets a row. It returns the round of each whose CPU per run is the median.
func (c *comparison) addInTurns(ctx context.Context, first, second contender) (ofFirst, ofSecond *result) {
	var firsts, seconds []*result
	for range c.rounds {
		firsts = append(firsts, c.add(ctx, first))
		seconds = append(seconds, c.add(ctx, second))
	}
	return medianRound(firsts), medianRound(seconds)
}

func medianRound(rounds []*result) *result {
	if slices.Contains(rounds, notMeasured) {
		return notMeasured
	}
	slices.SortFunc(rounds, func(a, b *result) int { return cmp.Compare(a.cpuPerRun, b.cpuPerRun) })
	return rounds[len(rounds)/2]
}

// addBaseline adds probe under the standard load, which is measured only once for all scenarios.
func (c *comparison) addBaseline(ctx context.Context) *result {
	if c.baseline == nil {
		c.baseline = c.add(ctx, c.ours(nil))
	} else if c.baseline != notMeasured {
		c.results = append(c.results, c.baseline)
	}
	return c.baseline
}

func (c *comparison) addCloudprober(ctx context.Context) (each, asOne *result) {
	if c.cloudprober == "" {
		return notMeasured, notMeasured
	}
	return c.add(ctx, cloudprober(c.cloudprober, false)), c.add(ctx, cloudprober(c.cloudprober, true))
}

func (r *result) peakBytes() float64 { return r.ifMeasured(float64(r.peak)) }

func (r *result) secondsUntilFirstRun() float64 { return r.ifMeasured(r.firstRun.Seconds()) }

func (r *result) ifMeasured(figure float64) float64 {
	if r == notMeasured {
		return unknown
	}
	return figure
}

func (r *result) secondsUntilAllRan() float64 {
	if r == notMeasured || r.stateless {
		return unknown
	}
	if r.allRun == 0 {
		return math.Inf(1)
	}
	return r.allRun.Seconds()
}

func (c *comparison) print(title, about string) {
	var rows [][]string
	for _, r := range c.results {
		rows = append(rows, []string{
			r.name, inMicroseconds.format(r.cpuPerRun), inMegabytes.format(r.peakBytes()), inMegabytes.format(float64(r.mapped)),
			percent(r.doneShare()), percent(float64(r.Passed) / float64(r.Runs)),
			inSeconds.format(r.firstRun.Seconds()), inSeconds.format(r.secondsUntilAllRan()),
			inBytes.format(r.keptPerRun), inBytes.format(r.writtenPerRun), r.stores,
		})
	}
	c.report.table(title, about, []string{
		"", "CPU per run", "Peak memory", "Of it, the binary", "Due runs done", "Passed", "First run", "All have run",
		"Kept per run", "Written per run", "Stores",
	}, rows)
	c.printNotes()
}

func (c *comparison) printNotes() {
	const leastIdle = 0.1
	var crowded []string
	for _, r := range c.results {
		if r.idleCores < leastIdle {
			crowded = append(crowded, r.name)
		}
		if r.rollupCPU > 0 {
			c.report.printf("\nThe CPU per run of %s includes %.1f µs for writing rollups.\n", r.name, r.rollupCPU)
		}
		for _, warning := range r.warnings {
			c.report.printf("\n%s %s.\n", r.name, warning)
		}
	}
	if len(crowded) > 0 {
		c.report.printf("\nThe machine had no CPU to spare, which can delay or fail runs, for: %s.\n", strings.Join(crowded, "; "))
	}
}

// judgeSize has the targets that hold with either kind of connection.
func (c *comparison) judgeSize(kind string, ours, each, asOne *result) {
	memory := "Peak memory, " + kind
	c.report.atMost(memory, ours.peakBytes(), 90e6, inMegabytes)
	c.report.atMostTimes(memory+", against Cloudprober", ours.peakBytes(), each.peakBytes(), 0.1, inMegabytes)
	c.report.atMostTimes(memory+", against Cloudprober as one probe", ours.peakBytes(), asOne.peakBytes(), 0.25, inMegabytes)
	c.report.allDone("Due runs done, "+kind, ours.traffic)
	c.report.atMost("All have run once, "+kind, ours.secondsUntilAllRan(), (c.every + 2*time.Second).Seconds(), inSeconds)
	c.report.atMost("Kept per passing run, "+kind, ours.keptPerRun, 90, inBytes)
	c.report.atMost("Written per passing run, "+kind, ours.writtenPerRun, 2000, inBytes)
}

func (c *comparison) judgeCPU(kind string, ours, other *result, name string, factor float64) {
	c.report.atMostTimes("CPU per run, "+kind+", against "+name, ours.cpuPerRun, other.cpuPerRun, factor, inMicroseconds)
}

func (b *bench) newConnections(ctx context.Context) error {
	const kind = "new connections"
	c := comparison{bench: b, load: b.standardLoad()}
	bare, ours := c.addInTurns(ctx, floor, b.ours(nil))
	b.baseline = ours
	each, asOne := c.addCloudprober(ctx)
	if b.blackbox != "" {
		c.add(ctx, blackbox(b.blackbox))
	}
	c.print("New connections", c.load.String()+".")
	c.judgeCPU(kind, ours, bare, "the floor", 0.9)
	c.judgeCPU(kind, ours, each, "Cloudprober", 0.35)
	c.judgeCPU(kind, ours, asOne, "Cloudprober as one probe", 0.8)
	c.judgeSize(kind, ours, each, asOne)
	return c.err
}

func (b *bench) keptConnections(ctx context.Context) error {
	const kind = "kept connections"
	c := comparison{bench: b, load: b.standardLoad()}
	c.load.Reuse = true
	c.add(ctx, floor)
	ours := c.add(ctx, b.ours(nil))
	each, asOne := c.addCloudprober(ctx)
	c.print("Kept connections", c.load.String()+".")
	c.judgeCPU(kind, ours, each, "Cloudprober", 0.6)
	c.judgeCPU(kind, ours, asOne, "Cloudprober as one probe", 0.6)
	c.judgeSize(kind, ours, each, asOne)
	return c.err
}

func (b *bench) besideGatus(ctx context.Context) error {
	if b.gatus == "" {
		return nil
	}
	c := comparison{bench: b, load: b.smallLoad()}
	c.add(ctx, floor)
	c.add(ctx, b.ours(nil))
	c.add(ctx, gatus(b.gatus))
	c.print("At a size that Gatus sustains", c.load.String()+", over kept connections.")
	return c.err
}

func (b *bench) tenTimes(ctx context.Context) error {
	// Repeats of one trial can differ by a fifth, so a smaller rise cannot be told from none.
	const flat = 1.2
	c := comparison{bench: b, load: b.standardLoad()}
	small := c.addBaseline(ctx)
	smallLoad := c.load
	c.load.Journeys = 10 * b.journeys
	c.load.Every = 10 * b.every
	who := b.ours(nil)
	who.name += " at ten times the size"
	large := c.add(ctx, who)
	c.print("Ten times the size", fmt.Sprintf("%s, beside %s.", c.load, smallLoad))
	b.report.atMostTimes("Load time at ten times the size", large.secondsUntilFirstRun(), small.secondsUntilFirstRun(), 10, inSeconds)
	b.report.atMostTimes("Peak memory at ten times the size", large.peakBytes(), small.peakBytes(), 10, inMegabytes)
	b.report.atMostTimes("CPU per run at ten times the size", large.cpuPerRun, small.cpuPerRun, flat, inMicroseconds)
	return c.err
}
