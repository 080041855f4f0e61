package store

import (
	"errors"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/fleet/bus"
	"github.com/probe/probe/internal/fleet/runlog"
	"github.com/probe/probe/internal/totals"
)

func processCPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// benchHub has 10,000 journeys at three locations.
type benchHub struct {
	*Store
	inbox runlog.Inbox
	runs  []alerting.Run
	added int64
}

func newBenchHub(b *testing.B) *benchHub {
	s, err := openIdle(b.Context(), Options{Path: filepath.Join(b.TempDir(), "probe.db")}, migrations())
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = s.release() })
	h := &benchHub{Store: s, runs: passingRuns(10_000, 10_000)}
	if h.inbox, err = s.internal().OpenInbox(b.Context()); err != nil {
		b.Fatal(err)
	}
	for range 6 {
		h.addBatch(b, 0)
	}
	return h
}

const benchBatch = 5000

// addBatch writes what comes in half a second at 10,000 runs a second.
func (h *benchHub) addBatch(b *testing.B, age time.Duration) {
	at := time.Now().Add(-age)
	for range benchBatch {
		run := h.runs[h.added/3%int64(len(h.runs))]
		run.Location, run.StartedAt = [...]string{"eu", "us", "asia"}[h.added%3], at
		h.inbox.Add(runlog.Arrival{Run: runlog.Run{Journal: "a", Number: h.added/3 + 1, Run: run}, Lane: bus.Fresh, IsLate: age > 0})
		h.added++
	}
	if err := h.flush(b.Context(), false); err != nil {
		b.Fatal(err)
	}
}

func BenchmarkHub(b *testing.B) {
	for name, age := range map[string]time.Duration{"fresh": 0, "late": time.Hour} {
		b.Run(name, func(b *testing.B) {
			h := newBenchHub(b)
			began := processCPU()
			for b.Loop() {
				h.addBatch(b, age)
			}
			b.ReportMetric(float64((processCPU()-began).Microseconds())/float64(b.N)/benchBatch, "CPU-µs/run")
			began = processCPU()
			if err := h.flush(b.Context(), true); err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(float64((processCPU() - began).Milliseconds()), "CPU-ms/checkpoint")
		})
	}
}

// The hub has two days of 20 journeys from three locations, each every 30 s. One location's second day came late.
func BenchmarkReadAHubsRuns(b *testing.B) {
	s, err := openIdle(b.Context(), Options{Path: filepath.Join(b.TempDir(), "probe.db")}, migrations())
	if err != nil {
		b.Fatal(err)
	}
	defer func() { _ = s.release() }()
	s.history.isHub.Store(true)
	var fresh, late []alerting.Run
	for i, run := range spread(passingRuns(2*2880*20*3, 20), 2*day) {
		run.Location = [...]string{"eu", "us", "asia"}[i/20%3]
		if run.Location == "asia" && time.Since(run.StartedAt) < day {
			late = append(late, run)
		} else {
			fresh = append(fresh, run)
		}
	}
	all := &batch{runs: append(fresh, late...)}
	if err := errors.Join(s.write(b.Context(), all), s.history.checkpoint(b.Context(), s.writer)); err != nil {
		b.Fatal(err)
	}
	for name, q := range map[string]alerting.RunQuery{
		"latest": {}, "location": {Location: "us"}, "late location": {Location: "asia"}, "yesterday": {Until: time.Now().Add(-day * 3 / 2)},
	} {
		q.Journey, q.Limit = "j1", 50
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if runs, err := s.Runs(b.Context(), q); err != nil || len(runs) != q.Limit {
					b.Fatal(len(runs), err)
				}
			}
		})
	}
	for name, q := range map[string]totals.Query{
		"location's totals": {Journey: "j1", Location: "asia"},
		"service's totals":  {Service: "s0"},
	} {
		b.Run(name, func(b *testing.B) {
			for q.Measure = true; b.Loop(); {
				if t, err := totals.Over(b.Context(), s.internal(), q, time.Now().Add(-6*time.Hour), time.Now()); err != nil || !t.Exact() {
					b.Fatal(t, err)
				}
			}
		})
	}
}
