package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"
)

// fault is what the target does to every request, once the benchmark has broken it.
type fault string

const (
	failing fault = "fail"
	hanging fault = "hang"
)

// page is a service's first notification, as the target's webhook got it.
type page struct{ Verdict, Arrived time.Time }

// outage is what probe did while the target was broken.
type outage struct {
	window
	began time.Time
	pages map[string]page
}

func (b *bench) totalOutages(ctx context.Context) (err error) {
	l := load{Journeys: max(1, b.journeys/5), PerService: 4, Every: b.every}
	var rows [][]string
	for _, f := range []fault{failing, hanging} {
		l.Fault = f
		err = errors.Join(err, b.try(ctx, b.paging(), l, func(t *trial) error {
			o, err := b.sitThroughOutage(t)
			if err == nil {
				rows = append(rows, b.judgeOutage(l, o))
			}
			return err
		}))
	}
	b.report.table("Every journey in trouble", fmt.Sprintf("%s, for at least %g s after a healthy start.", l, b.outageLength().Seconds()),
		[]string{"", "Peak memory", "CPU", "Services paged", "Slowest page after its verdict", "Last page after the fault"}, rows)
	return err
}

// outageLength reaches into the second minute at the standard size.
func (b *bench) outageLength() time.Duration { return 5 * b.window }

// paging is probe with a webhook, which gets a page for each service.
func (b *bench) paging() contender {
	return contender{name: "probe", start: func(t *trial) error {
		return b.startProbe(t, fmt.Sprintf("notifiers: [{name: pages, webhook: {url: %q}}]\n", t.site.Control+"/pages"))
	}}
}

func (b *bench) sitThroughOutage(t *trial) (o outage, err error) {
	if err := t.warmUp(); err != nil {
		return o, err
	}
	o.window, err = t.watch(func() error {
		o.began = time.Now()
		if _, err := get(t.ctx, t.site.Control+"/break"); err != nil {
			return err
		}
		if err := sleep(t.ctx, b.outageLength()); err != nil {
			return err
		}
		return poll(t.ctx, func() (done bool, err error) {
			o.pages, err = getJSON[map[string]page](t.ctx, t.site.Control+"/pages")
			return len(o.pages) == t.services() || time.Since(o.began) > 20*t.timeout(), err
		})
	})
	return o, err
}

// judgeOutage returns the outage's row. A page counts when it arrives, which is later than when it was queued.
func (b *bench) judgeOutage(l load, o outage) []string {
	var slowest, last float64
	for _, p := range o.pages {
		slowest = max(slowest, p.Arrived.Sub(p.Verdict).Seconds())
		last = max(last, p.Arrived.Sub(o.began).Seconds())
	}
	if len(o.pages) < l.services() {
		slowest = math.Inf(1)
		last = math.Inf(1)
	}
	when := "all " + string(l.Fault)
	b.report.atMost("Peak memory when "+when, float64(o.peak), 150e6, inMegabytes)
	b.report.atMost("Slowest page after its verdict when "+when, slowest, 5, inSeconds)
	return []string{
		when, inMegabytes.format(float64(o.peak)), inCores.format(float64(o.cpu) / float64(o.length)),
		whole(len(o.pages)) + " of " + whole(l.services()), inSeconds.format(slowest), inSeconds.format(last),
	}
}
