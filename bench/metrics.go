package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

func (b *bench) scrapeMetrics(ctx context.Context) error {
	const scrapes = 3
	l := b.standardLoad()
	return b.try(ctx, b.ours(nil), l, func(t *trial) error {
		if err := t.warmUp(); err != nil {
			return err
		}
		quiet, err := t.watchFor(t.settle)
		if err != nil {
			return err
		}
		var zipped int64
		var took time.Duration
		scraping, err := t.watch(func() (err error) {
			start := time.Now()
			for i := 0; i < scrapes && err == nil; i++ {
				zipped, err = download(t.ctx, t.admin+"/metrics", true, io.Discard)
			}
			took = time.Since(start) / scrapes
			return err
		})
		text, textErr := get(t.ctx, t.admin+"/metrics")
		if err := errors.Join(err, textErr); err != nil {
			return err
		}
		series := 0
		for line := range bytes.Lines(text) {
			if line[0] != '#' {
				series++
			}
		}
		checks := quiet.cpu / time.Duration(quiet.runs) * time.Duration(scraping.runs)
		b.report.table("`/metrics`", fmt.Sprintf("%s. The mean of %d scrapes in a row, in the text format with gzip.", l, scrapes),
			[]string{"Series", "Size", "With gzip", "CPU per scrape", "Time", "Peak memory before", "Peak memory after"},
			[][]string{{
				whole(series), inKilobytes.format(float64(len(text))), inKilobytes.format(float64(zipped)), formatMilliseconds((scraping.cpu - checks) / scrapes),
				formatMilliseconds(took), inMegabytes.format(float64(quiet.peak)), inMegabytes.format(float64(scraping.peak)),
			}})
		return nil
	})
}
