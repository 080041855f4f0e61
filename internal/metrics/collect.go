package metrics

import (
	"maps"
	"runtime"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/version"
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

var (
	runsTotal    = describe("probe_journey_runs_total", "Scheduled runs on the service's own path.", "journey", "service", "outcome")
	duration     = describe("probe_journey_duration_seconds", "How long scheduled runs took.", "journey", "service")
	extraTotal   = describe("probe_journey_extra_runs_total", "Runs outside the schedule. Absent until there is one.", "journey", "service")
	droppedTotal = describe("probe_journey_runs_dropped_total", "Runs that probe dropped, cancelled or could not judge. Absent until there is one.", "journey", "service", "reason")
	quarantined  = describe("probe_journey_quarantined", "1 while a journey is quarantined, and absent otherwise.", "journey", "service")
	verdict      = describe("probe_service_verdict", "1 for the service's verdict, 0 for the others.", "service", "verdict")
	endpoints    = describe("probe_service_endpoints", "Pods that are not terminating. Absent while readiness is unknown.", "service", "state")
	budgetLeft   = describe("probe_service_error_budget_left_ratio", "The share of the SLO's error budget that is unspent.", "service")
	incidents    = describe("probe_incidents_open", "Open incidents.", "kind")

	deliveredTotal = describe("probe_notifications_delivered_total", "Notifications delivered.", "notifier")
	givenUpTotal   = describe("probe_notifications_given_up_total", "Notifications that will never be delivered.", "notifier")
	queued         = describe("probe_notifications_queued", "Notifications waiting for delivery.", "notifier")
	errorsTotal    = describe("probe_notifier_errors_total", "Calls to a notifier that failed.", "notifier")
	failing        = describe("probe_notifier_failing", "1 while calls to a notifier fail; permanent ones need a person.", "notifier", "error")

	storeQueued  = describe("probe_store_queued_writes", "Writes waiting for the database.")
	storeErrors  = describe("probe_store_errors_total", "Transactions that failed.")
	storeDropped = describe("probe_store_dropped_writes_total", "Writes lost because the queue was full.")
	reloaded     = describe("probe_config_last_reload_successful", "0 while the config on disk has been refused and an older one is in force.")
	buildInfo    = describe("probe_build_info", "Always 1.", "version", "goversion")
)

// Describe says nothing, which spares the registry from checking each of many series against a list.
func (m *Metrics) Describe(chan<- *prometheus.Desc) {}

// sink takes a scrape's series. Label values are valid UTF-8, since the config refuses other names.
type sink chan<- prometheus.Metric

func (s sink) gauge(desc *prometheus.Desc, value float64, labels ...string) {
	s <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
}

func (s sink) counter(desc *prometheus.Desc, value float64, labels ...string) {
	s <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, value, labels...)
}

func (s sink) flag(desc *prometheus.Desc, set bool, labels ...string) {
	value := 0.0
	if set {
		value = 1
	}
	s.gauge(desc, value, labels...)
}

// Collect implements [prometheus.Collector].
func (m *Metrics) Collect(ch chan<- prometheus.Metric) {
	out := sink(ch)
	for _, s := range m.source.Services() {
		collectService(out, s)
		for _, j := range s.Journeys {
			m.collectJourney(out, j, s.Name)
		}
	}
	open := map[alerting.Kind]float64{alerting.Availability: 0, alerting.Safety: 0, alerting.Monitor: 0, alerting.BudgetBurn: 0}
	for _, i := range m.source.OpenIncidents() {
		open[i.Kind]++
	}
	for kind, count := range open {
		out.gauge(incidents, count, string(kind))
	}
	for _, d := range m.source.Notifiers() {
		out.counter(deliveredTotal, float64(d.Delivered), d.Name)
		out.counter(givenUpTotal, float64(d.GivenUp), d.Name)
		out.counter(errorsTotal, float64(d.Errors), d.Name)
		out.gauge(queued, float64(d.Queued), d.Name)
		out.flag(failing, d.Permanent, d.Name, "permanent")
		out.flag(failing, d.LastError != "" && !d.Permanent, d.Name, "temporary")
	}
	health := m.source.StoreHealth()
	out.gauge(storeQueued, float64(health.Queued))
	out.counter(storeErrors, float64(health.Errors))
	out.counter(storeDropped, float64(health.Dropped))
	out.flag(reloaded, m.source.ConfigProblem() == "")
	out.gauge(buildInfo, 1, version.Number(), runtime.Version())
}

func collectService(out sink, s alerting.ServiceStatus) {
	for _, v := range alerting.Verdicts() {
		out.flag(verdict, v == s.Verdict, s.Name, string(v))
	}
	if r := s.Readiness; r.State != alerting.Unknown {
		out.gauge(endpoints, float64(r.Ready), s.Name, string(alerting.Ready))
		out.gauge(endpoints, float64(r.Total-r.Ready), s.Name, string(alerting.Unready))
	}
	if s.Budget != nil {
		out.gauge(budgetLeft, s.Budget.Left, s.Name)
	}
}

func (m *Metrics) collectJourney(out sink, j alerting.JourneyStatus, service string) {
	var c journeyCounts
	m.update(j.Name, func(live *journeyCounts) { c, c.dropped = *live, maps.Clone(live.dropped) })
	var total, below uint64
	for i, outcome := range outcomes {
		total += c.runs[i]
		out.counter(runsTotal, float64(c.runs[i]), j.Name, service, string(outcome))
	}
	buckets := make(map[float64]uint64, len(bounds))
	for i, bound := range bounds {
		below += c.buckets[i]
		buckets[bound] = below
	}
	out <- prometheus.MustNewConstHistogram(duration, total, c.seconds, buckets, j.Name, service)
	if c.extra > 0 {
		out.counter(extraTotal, float64(c.extra), j.Name, service)
	}
	for reason, count := range c.dropped {
		out.counter(droppedTotal, float64(count), j.Name, service, reason)
	}
	if j.Quarantined {
		out.gauge(quarantined, 1, j.Name, service)
	}
}
