package metrics

import (
	"runtime"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/config/source/kubernetes/journeystatus"
	"github.com/probe/probe/internal/fleet/census"
	"github.com/probe/probe/internal/subscribers"
	"github.com/probe/probe/internal/version"
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

var (
	incidents = describe("probe_incidents_open", "Open incidents.", "kind")

	deliveredTotal = describe("probe_notifications_delivered_total", "Notifications delivered.", "notifier")
	givenUpTotal   = describe("probe_notifications_given_up_total", "Notifications that will never be delivered.", "notifier")
	queued         = describe("probe_notifications_queued", "Notifications waiting for delivery.", "notifier")
	errorsTotal    = describe("probe_notifier_errors_total", "Calls to a notifier that failed.", "notifier")
	failing        = describe("probe_notifier_failing", "1 while calls to a notifier fail; permanent ones need a person.",
		"notifier", "error")

	storeQueued  = describe("probe_store_queued_writes", "Writes waiting for the database.")
	storeErrors  = describe("probe_store_errors_total", "Transactions that failed.")
	storeDropped = describe("probe_store_dropped_writes_total", "Writes lost because the queue was full.")
	reloaded     = describe("probe_config_last_reload_successful",
		"0 while the config on disk has been refused and an older one is in force.")
	buildInfo = describe("probe_build_info", "Always 1.", "version", "goversion")
)

// Describe says nothing, which leaves the collector unchecked: its series come and go with the config.
func (m *Metrics) Describe(chan<- *prometheus.Desc) {}

// sink receives the series of a scrape. Its methods would panic at a label that is not UTF-8, but the config refuses such names.
type sink func(prometheus.Metric)

func (s sink) gauge(desc *prometheus.Desc, value float64, labels ...string) {
	s(prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...))
}

func (s sink) counter(desc *prometheus.Desc, value float64, labels ...string) {
	s(prometheus.MustNewConstMetric(desc, prometheus.CounterValue, value, labels...))
}

func (s sink) flag(desc *prometheus.Desc, set bool, labels ...string) {
	value := 0.0
	if set {
		value = 1
	}
	s.gauge(desc, value, labels...)
}

// Collect implements [prometheus.Collector] for the series of probe as a whole.
func (m *Metrics) Collect(ch chan<- prometheus.Metric) {
	out := sink(func(metric prometheus.Metric) { ch <- metric })
	open := map[alerting.Kind]float64{}
	for _, i := range m.source.OpenIncidents() {
		open[i.Kind]++
	}
	for _, kind := range alerting.Kinds() {
		out.gauge(incidents, open[kind], string(kind))
	}
	fleet := census.Of(m.source)
	m.collectFleet(out, fleet)
	for _, d := range m.source.Notifiers() {
		if fleet.IsStandby() { // it calls no notifier, so its last error may be long over
			d.Permanent, d.LastError = false, ""
		}
		out.counter(deliveredTotal, float64(d.Delivered), d.Name)
		out.counter(givenUpTotal, float64(d.GivenUp), d.Name)
		out.counter(errorsTotal, float64(d.Errors), d.Name)
		out.gauge(queued, float64(d.Queued), d.Name)
		out.flag(failing, d.Permanent, d.Name, "permanent")
		out.flag(failing, d.LastError != "" && !d.Permanent, d.Name, "temporary")
	}
	collectSubscribers(out, subscribers.ListOf(m.source))
	collectResources(out, journeystatus.ReportOf(m.source))
	health := m.source.StoreHealth()
	out.gauge(storeQueued, float64(health.Queued))
	out.counter(storeErrors, float64(health.Errors))
	out.counter(storeDropped, float64(health.Dropped))
	out.flag(reloaded, m.source.ConfigProblem() == "")
	out.gauge(buildInfo, 1, version.Number(), runtime.Version())
}
