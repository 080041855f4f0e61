package metrics

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

// family is a metric that has series for each service, or for each journey. Exactly one of its functions is set.
type family struct {
	name, help string
	labels     []string
	ofService  func(out sink, desc *prometheus.Desc, s *alerting.ServiceStatus)
	ofJourney  func(out sink, desc *prometheus.Desc, c *journeyCounts, journey, service string)
}

var families = []family{
	{
		name:   "probe_service_verdict",
		help:   "1 for the service's verdict, 0 for the others. The verdict paused is absent unless it holds.",
		labels: []string{"service", "verdict"},
		ofService: func(out sink, desc *prometheus.Desc, s *alerting.ServiceStatus) {
			for _, v := range alerting.Verdicts() {
				if v != alerting.Paused || v == s.Verdict {
					out.flag(desc, v == s.Verdict, s.Name, string(v))
				}
			}
		},
	},
	{
		name:   "probe_service_endpoints",
		help:   "Pods that are not terminating. Absent while readiness is unknown.",
		labels: []string{"service", "state"},
		ofService: func(out sink, desc *prometheus.Desc, s *alerting.ServiceStatus) {
			if r := s.Readiness; r.Known() {
				out.gauge(desc, float64(r.Ready), s.Name, string(alerting.Ready))
				out.gauge(desc, float64(r.Total-r.Ready), s.Name, string(alerting.Unready))
			}
		},
	},
	{
		name:   "probe_service_suppressed",
		help:   "1 while something holds the service's alerts back, and absent otherwise.",
		labels: []string{"service", "reason"},
		ofService: func(out sink, desc *prometheus.Desc, s *alerting.ServiceStatus) {
			if reason, _, suppressed := strings.Cut(s.SuppressedBy, ":"); suppressed {
				out.gauge(desc, 1, s.Name, reason)
			}
		},
	},
	{
		name:   "probe_service_error_budget_left_ratio",
		help:   "The share of the SLO's error budget that is unspent.",
		labels: []string{"service"},
		ofService: func(out sink, desc *prometheus.Desc, s *alerting.ServiceStatus) {
			if s.Budget != nil {
				out.gauge(desc, s.Budget.Left, s.Name)
			}
		},
	},
	{
		name:   "probe_journey_quarantined",
		help:   "1 while a journey is quarantined, and absent otherwise.",
		labels: []string{"journey", "service"},
		ofService: func(out sink, desc *prometheus.Desc, s *alerting.ServiceStatus) {
			for _, j := range s.Journeys {
				if j.Quarantined {
					out.gauge(desc, 1, j.Name, s.Name)
				}
			}
		},
	},
	{
		name:   "probe_journey_paused_until_timestamp_seconds",
		help:   "When its pause ends. Absent unless it is paused.",
		labels: []string{"journey", "service"},
		ofService: func(out sink, desc *prometheus.Desc, s *alerting.ServiceStatus) {
			for _, j := range s.Journeys {
				if !j.PausedUntil.IsZero() {
					out.gauge(desc, float64(j.PausedUntil.Unix()), j.Name, s.Name)
				}
			}
		},
	},
	{
		name:   "probe_journey_debts",
		help:   "Runs whose writes are still to be undone. Absent for a journey that does not write.",
		labels: []string{"journey", "service"},
		ofService: func(out sink, desc *prometheus.Desc, s *alerting.ServiceStatus) {
			for _, j := range s.Journeys {
				if j.Writes {
					out.gauge(desc, float64(j.Debts), j.Name, s.Name)
				}
			}
		},
	},
	{
		name:   "probe_journey_writes_total",
		help:   "Steps with undone_by that may have been sent. Absent without a cleanup.",
		labels: []string{"journey", "service"},
		ofJourney: func(out sink, desc *prometheus.Desc, c *journeyCounts, journey, service string) {
			if c.undo != nil {
				out.counter(desc, float64(c.undo.writes), journey, service)
			}
		},
	},
	{
		name:   "probe_journey_cleanups_total",
		help:   "Cleanup steps that were taken. Absent without a cleanup.",
		labels: []string{"journey", "service", "outcome"},
		ofJourney: func(out sink, desc *prometheus.Desc, c *journeyCounts, journey, service string) {
			if c.undo != nil {
				out.counter(desc, float64(c.undo.passed), journey, service, string(checks.Pass))
				out.counter(desc, float64(c.undo.failed), journey, service, string(checks.Fail))
			}
		},
	},
	{
		name:      "probe_journey_last_check_in_timestamp_seconds",
		help:      "When its job last checked in. Absent until it has.",
		labels:    []string{"journey", "service"},
		ofService: checkInTimes(func(c *alerting.CheckIn) time.Time { return c.LastAt }),
	},
	{
		name:      "probe_journey_check_in_deadline_timestamp_seconds",
		help:      "When its job will be late, or became late if it is. Absent if none is due.",
		labels:    []string{"journey", "service"},
		ofService: checkInTimes(func(c *alerting.CheckIn) time.Time { return c.LateAt }),
	},
	{
		name:   "probe_journey_runs_total",
		help:   "Scheduled runs on the service's own path.",
		labels: []string{"journey", "service", "outcome"},
		ofJourney: func(out sink, desc *prometheus.Desc, c *journeyCounts, journey, service string) {
			for i, outcome := range outcomes {
				out.counter(desc, float64(c.runs[i]), journey, service, string(outcome))
			}
		},
	},
	{
		name:   "probe_journey_duration_seconds",
		help:   "How long scheduled runs took.",
		labels: []string{"journey", "service"},
		ofJourney: func(out sink, desc *prometheus.Desc, c *journeyCounts, journey, service string) {
			var total, below uint64
			for _, runs := range c.runs {
				total += runs
			}
			buckets := make(map[float64]uint64, len(bounds))
			for i, bound := range bounds {
				below += c.buckets[i]
				buckets[bound] = below
			}
			out(prometheus.MustNewConstHistogram(desc, total-c.untimed, c.seconds, buckets, journey, service))
		},
	},
	{
		name:   "probe_journey_extra_runs_total",
		help:   "Runs outside the schedule. Absent until there is one.",
		labels: []string{"journey", "service"},
		ofJourney: func(out sink, desc *prometheus.Desc, c *journeyCounts, journey, service string) {
			if c.extra > 0 {
				out.counter(desc, float64(c.extra), journey, service)
			}
		},
	},
	{
		name:   "probe_journey_runs_dropped_total",
		help:   "Runs that probe dropped, cancelled or could not judge. Absent until there is one.",
		labels: []string{"journey", "service", "reason"},
		ofJourney: func(out sink, desc *prometheus.Desc, c *journeyCounts, journey, service string) {
			if len(c.dropped) == 0 {
				return
			}
			for _, reason := range slices.Sorted(maps.Keys(c.dropped)) {
				out.counter(desc, float64(c.dropped[reason]), journey, service, reason)
			}
		},
	},
	{
		name:   "probe_journey_certificate_expiry_timestamp_seconds",
		help:   "When the first of the certificates that it met expires. Absent without TLS.",
		labels: []string{"journey", "service"},
		ofJourney: func(out sink, desc *prometheus.Desc, c *journeyCounts, journey, service string) {
			if c.certificateEnd != 0 {
				out.gauge(desc, float64(c.certificateEnd), journey, service)
			}
		},
	},
	{
		name:   "probe_journey_lcp_seconds",
		help:   "The worst largest contentful paint in its latest scheduled run. Absent if no page was painted.",
		labels: []string{"journey", "service"},
		ofJourney: func(out sink, desc *prometheus.Desc, c *journeyCounts, journey, service string) {
			if c.vitals != nil {
				out.gauge(desc, c.vitals.lcp.Seconds(), journey, service)
			}
		},
	},
	{
		name:   "probe_journey_cls_score",
		help:   "The worst cumulative layout shift in its latest scheduled run. Absent if no page was painted.",
		labels: []string{"journey", "service"},
		ofJourney: func(out sink, desc *prometheus.Desc, c *journeyCounts, journey, service string) {
			if c.vitals != nil {
				out.gauge(desc, c.vitals.cls, journey, service)
			}
		},
	},
}

// checkInTimes makes a series of one time for each journey that awaits check-ins, and has that time.
func checkInTimes(pick func(*alerting.CheckIn) time.Time) func(sink, *prometheus.Desc, *alerting.ServiceStatus) {
	return func(out sink, desc *prometheus.Desc, s *alerting.ServiceStatus) {
		for _, j := range s.Journeys {
			if j.CheckIn != nil && !pick(j.CheckIn).IsZero() {
				out.gauge(desc, float64(pick(j.CheckIn).Unix()), j.Name, s.Name)
			}
		}
	}
}

// collect sends one service's series of a family to out. With perService, its journeys are added up under an empty name.
func (m *Metrics) collect(out sink, f family, desc *prometheus.Desc, s *alerting.ServiceStatus, perService bool) {
	if f.ofService != nil {
		f.ofService(out, desc, s)
		return
	}
	var sum journeyCounts
	for _, j := range s.Journeys {
		m.update(j.Name, sum.add)
		if !perService {
			f.ofJourney(out, desc, &sum, j.Name, s.Name)
			sum = journeyCounts{}
		}
	}
	if perService {
		f.ofJourney(out, desc, &sum, "", s.Name)
	}
}
