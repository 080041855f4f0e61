// Package metrics exposes probe to Prometheus.
//
// It keeps a few integers for each journey and makes series of them when scraped: client_golang's vectors would cost
// kilobytes a journey, and would need pruning after a reload.
package metrics

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/store"
)

// Source is the state that is read at each scrape.
type Source interface {
	Survey(search string) []alerting.ServiceVerdict
	Service(name string) (alerting.ServiceStatus, bool)
	OpenIncidents() []alerting.Incident
	Notifiers() []alerting.DestinationStatus
	StoreHealth() store.Health
	ConfigProblem() string
}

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
	Resources Part = "resources"
	Web       Part = "web"
)

// Metrics counts what happens. Its methods are safe for concurrent use.
type Metrics struct {
	source   Source
	lateness prometheus.Histogram
	panics   *prometheus.CounterVec
	// scrapes has a token for each scrape in progress. It outlasts a reload, which makes a new handler.
	scrapes chan struct{}

	mu       sync.Mutex
	journeys map[string]*journeyCounts
	// received counts a hub's runs by location.
	received map[string]uint64
}

// New returns metrics that have counted nothing yet.
func New(source Source) *Metrics {
	m := &Metrics{source: source, journeys: map[string]*journeyCounts{}, received: map[string]uint64{}}
	m.scrapes = make(chan struct{}, mostScrapes)
	m.lateness = prometheus.NewHistogram(prometheus.HistogramOpts{
		Name: "probe_scheduler_lateness_seconds", Help: "How long after its due time each scheduled run began.",
		Buckets: []float64{0.005, 0.01, 0.02, 0.05, 0.1, 0.5, 1, 5, 30},
	})
	m.panics = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "probe_panics_total", Help: "Panics that were contained. Each is a bug in probe.",
	}, []string{"part"})
	for _, part := range []Part{Run, Readiness, Evidence, Notifier, Controls, Heartbeat, Resources, Web} {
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
		kept[name] = m.journeys[name]
		if kept[name] == nil {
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
	m.update(r.Journey, func(c *journeyCounts) { c.count(r) })
}

// Dropped counts runs that did not happen, or that say nothing about the service.
func (m *Metrics) Dropped(journey, reason string, runs int) {
	m.update(journey, func(c *journeyCounts) { c.needRare().drop(reason, uint64(runs)) })
}

// Panicked counts a panic.
func (m *Metrics) Panicked(part Part) { m.panics.WithLabelValues(string(part)).Inc() }

// Started records how late a scheduled run began.
func (m *Metrics) Started(late time.Duration) { m.lateness.Observe(late.Seconds()) }
