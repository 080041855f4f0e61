// Package metrics exposes probe to Prometheus.
//
// It keeps a few integers for each journey and makes series of them when scraped: client_golang's vectors would cost
// kilobytes a journey, and would need pruning after a reload.
package metrics

import (
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/store"
)

// Source is the state that is read at each scrape.
type Source interface {
	Services() []alerting.ServiceStatus
	OpenIncidents() []alerting.Incident
	Notifiers() []alerting.DestinationStatus
	StoreHealth() store.Health
	ConfigProblem() string
}

var (
	outcomes = [...]checks.Outcome{checks.Pass, checks.Slow, checks.Fail}
	bounds   = [...]float64{0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30}
)

// Part is a part of probe in which a panic is contained.
type Part string

// The parts.
const (
	Run       Part = "run"
	Readiness Part = "readiness"
	Evidence  Part = "evidence"
	Notifier  Part = "notifier"
	Controls  Part = "controls"
	Heartbeat Part = "heartbeat"
	Web       Part = "web"
)

type journeyCounts struct {
	runs    [len(outcomes)]uint64
	buckets [len(bounds)]uint64
	seconds float64
	extra   uint64
	dropped map[string]uint64 // by reason
	// certificateEnd is in Unix seconds, or zero.
	certificateEnd int64
}

// Metrics counts what happens. Its methods are safe for concurrent use.
type Metrics struct {
	source   Source
	lateness prometheus.Histogram
	panics   *prometheus.CounterVec

	mu       sync.Mutex
	journeys map[string]*journeyCounts
}

// New returns metrics that have counted nothing yet.
func New(source Source) *Metrics {
	m := &Metrics{source: source, journeys: map[string]*journeyCounts{}}
	m.lateness = prometheus.NewHistogram(prometheus.HistogramOpts{
		Name: "probe_scheduler_lateness_seconds", Help: "How long after its due time each scheduled run began.",
		Buckets: []float64{0.005, 0.01, 0.02, 0.05, 0.1, 0.5, 1, 5, 30},
	})
	m.panics = prometheus.NewCounterVec(prometheus.CounterOpts{Name: "probe_panics_total", Help: "Panics that were contained. Each is a bug in probe."}, []string{"part"})
	for _, part := range []Part{Run, Readiness, Evidence, Notifier, Controls, Heartbeat, Web} {
		m.panics.WithLabelValues(string(part)) // from zero, so that increase() sees the first
	}
	return m
}

// Keep forgets every journey but those named.
func (m *Metrics) Keep(names []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	kept := make(map[string]*journeyCounts, len(names))
	for _, name := range names {
		if kept[name] = m.journeys[name]; kept[name] == nil {
			kept[name] = &journeyCounts{}
		}
	}
	m.journeys = kept
}

func (m *Metrics) update(journey string, change func(*journeyCounts)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if c := m.journeys[journey]; c != nil {
		change(c)
	}
}

// Run counts a finished run.
func (m *Metrics) Run(r *alerting.Run) {
	if r.Excuse == alerting.OwnNetwork {
		m.Dropped(r.Journey, "network", 1)
		return
	}
	m.update(r.Journey, func(c *journeyCounts) {
		if r.Trigger != checks.Scheduled || r.Target != "" {
			c.extra++
			return
		}
		c.runs[slices.Index(outcomes[:], r.Outcome)]++
		c.seconds += r.Duration.Seconds()
		if len(r.Certificates) > 0 {
			c.certificateEnd = slices.MinFunc(r.Certificates, func(a, b checks.Certificate) int { return a.NotAfter.Compare(b.NotAfter) }).NotAfter.Unix()
		} else if r.Outcome != checks.Fail {
			c.certificateEnd = 0
		}
		if i, _ := slices.BinarySearch(bounds[:], r.Duration.Seconds()); i < len(bounds) {
			c.buckets[i]++
		}
	})
}

// Dropped counts runs that did not happen, or that say nothing about the service.
func (m *Metrics) Dropped(journey, reason string, runs int) {
	m.update(journey, func(c *journeyCounts) { c.drop(reason, uint64(runs)) })
}

// Panicked counts a panic.
func (m *Metrics) Panicked(part Part) { m.panics.WithLabelValues(string(part)).Inc() }

// Started records how late a scheduled run began.
func (m *Metrics) Started(late time.Duration) { m.lateness.Observe(late.Seconds()) }
