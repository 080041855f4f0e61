package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"
)

// visitors is offered to every status page alike. One that cannot keep up is sent fewer requests.
var visitors = load{Journeys: 1000, Every: time.Second}

const mostVisitors = 64

// visit is a page under load.
type visit struct {
	window
	name, path string
	requests   int
	size       int64
	seconds    float64
	// cpuPerRequest is in µs, and leaves out what the checks cost meanwhile.
	cpuPerRequest float64
}

func (b *bench) statusPage(ctx context.Context) error {
	l := b.smallLoad()
	l.Public = true
	l.Punctual = true
	var ours, peers []visit
	err := b.try(ctx, b.ours(seedBars), l, func(t *trial) (err error) {
		ours, err = b.visitAll(t, b.window/4, t.public, "/", "/api/v2/summary.json")
		return err
	})
	if b.gatus != "" {
		err = errors.Join(err, b.try(ctx, gatus(b.gatus), l, func(t *trial) (err error) {
			// This is the request that its page makes. The wait fills the answer, as it would be in use.
			const shown = 50
			peers, err = b.visitAll(t, shown*l.Every-t.settle, t.admin, fmt.Sprintf("/api/v1/endpoints/statuses?page=1&pageSize=%d", shown))
			return err
		}))
	}
	b.reportVisits(l, ours, peers)
	return err
}

func (b *bench) reportVisits(l load, ours, peers []visit) {
	var rows [][]string
	row := func(v visit, late float64) {
		rows = append(rows, []string{
			v.name + " `" + v.path + "`", inMicroseconds.format(v.cpuPerRequest), whole(int(float64(v.requests) / v.seconds)),
			inKilobytes.format(float64(v.size)), percent(v.doneShare()), inMilliseconds.format(late),
		})
	}
	peerCPU := unknown
	for _, v := range peers {
		peerCPU = v.cpuPerRequest
		row(v, unknown) // its due times are not known
	}
	for _, v := range ours {
		row(v, milliseconds(percentile(v.lateness, 0.99)))
		b.report.atMostTimes("CPU per request for `"+v.path+"`, against Gatus", v.cpuPerRequest, peerCPU, 0.1, inMicroseconds)
		b.report.judgePunctuality("while `"+v.path+"` is under load", v.traffic)
	}
	about := fmt.Sprintf("%s, each a component. Visitors offer %s requests a second, with gzip.", l, whole(visitors.Journeys))
	b.report.table("The status page", about, []string{"", "CPU per request", "Served a second", "Size", "Due runs done", "Late, p99"}, rows)
}

// visitAll measures the checks alone for a while, and then with visitors at each path in turn.
func (b *bench) visitAll(t *trial, alone time.Duration, origin string, paths ...string) (visits []visit, err error) {
	if err := t.warmUp(); err != nil {
		return nil, err
	}
	quiet, err := t.watchFor(max(alone, t.Every))
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		v := visit{name: t.contender.name, path: path}
		v.window, err = t.watch(func() error { return v.load(t.ctx, origin+path, b.window/2) })
		if err != nil {
			return nil, err
		}
		cpuOfChecks := microseconds(quiet.cpu) / float64(quiet.runs) * float64(v.runs)
		v.cpuPerRequest = (microseconds(v.cpu) - cpuOfChecks) / float64(v.requests)
		visits = append(visits, v)
	}
	return visits, nil
}

// load sends visitors to a URL. It lets the requests in flight finish, so that all the CPU belongs to counted requests.
func (v *visit) load(ctx context.Context, url string, length time.Duration) (failure error) {
	var mu sync.Mutex
	request := func(int) {
		size, err := download(ctx, url, true, io.Discard)
		mu.Lock()
		defer mu.Unlock()
		v.requests++
		v.size = size
		if err != nil {
			failure = err
		}
	}
	start := time.Now()
	request(0) // alone, so that a cold cache is filled once
	offering, stop := context.WithTimeout(ctx, length)
	defer stop()
	visitors.pace(offering, mostVisitors, request)
	v.seconds = time.Since(start).Seconds()
	return failure
}
