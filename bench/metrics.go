package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"time"
)

func (b *bench) scrapeMetrics(ctx context.Context) error {
	return b.try(ctx, b.ours(nil), b.standardLoad(), b.timeScrapes)
}

func (b *bench) timeScrapes(t *trial) error {
	const scrapes = 10
	if err := t.warmUp(); err != nil {
		return err
	}
	quiet, err := t.watchFor(b.window)
	if err != nil {
		return err
	}
	var zipped int64
	var took time.Duration
	scraping, err := t.watch(func() (err error) {
		start := time.Now()
		for range scrapes {
			zipped, err = download(t.ctx, t.admin+"/metrics", true, io.Discard)
			if err != nil {
				return err
			}
		}
		took = time.Since(start) / scrapes
		return nil
	})
	if err != nil {
		return err
	}
	text, err := get(t.ctx, t.admin+"/metrics")
	if err != nil {
		return err
	}
	cpuPerRun := quiet.cpu / time.Duration(quiet.runs)
	cpuOfChecks := cpuPerRun * time.Duration(scraping.runs)
	cpuPerScrape := (scraping.cpu - cpuOfChecks) / scrapes
	b.report.table("`/metrics`", fmt.Sprintf("%s. The mean of %d scrapes in a row, in the text format with gzip.", t.load, scrapes),
		[]string{"Series", "Size", "With gzip", "CPU per scrape", "Time", "Peak memory before", "Peak memory after"},
		[][]string{{
			whole(countSeries(text)), inKilobytes.format(float64(len(text))), inKilobytes.format(float64(zipped)),
			formatMilliseconds(cpuPerScrape), formatMilliseconds(took),
			inMegabytes.format(float64(quiet.peak)), inMegabytes.format(float64(scraping.peak)),
		}})
	b.report.atMostTimes("CPU of a scrape, against that of a run", microseconds(cpuPerScrape), microseconds(cpuPerRun), 500, inMicroseconds)
	return nil
}

func countSeries(exposition []byte) int {
	series := 0
	for line := range bytes.Lines(exposition) {
		if line[0] != '#' {
			series++
		}
	}
	return series
}
