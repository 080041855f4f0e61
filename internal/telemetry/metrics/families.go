package metrics

import (
	"strings"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
)

// family is a metric that has series for each service, or for each journey. Exactly one of its functions is set.
type family struct {
	name, help string
	kind       kind
	// label is the one that it has beside service and journey, if any.
	label     string
	ofService func(out *text, s *serviceState)
	ofJourney func(out *text, j *journeyState)
	// ofCounts is called for each journey or, with [Options.PerService], for each service's sum.
	ofCounts func(out *text, c *totals)
}

type kind string

const (
	gauge     kind = "gauge"
	counter   kind = "counter"
	histogram kind = "histogram"
)

var verdicts = alerting.Verdicts()

var families = []family{
	{
		name:  "probe_service_verdict",
		help:  "1 for the service's verdict, 0 for the others. The verdict paused is absent unless it holds.",
		kind:  gauge,
		label: "verdict",
		ofService: func(out *text, s *serviceState) {
			for _, v := range verdicts {
				if v == s.verdict {
					out.labelled(string(v), 1)
				} else if v != alerting.Paused {
					out.labelled(string(v), 0)
				}
			}
		},
	},
	{
		name:  "probe_service_endpoints",
		help:  "Pods that are not terminating. Absent while readiness is unknown.",
		kind:  gauge,
		label: "state",
		ofService: func(out *text, s *serviceState) {
			if r := s.readiness; r.Known() {
				out.labelled(string(alerting.Ready), float64(r.Ready))
				out.labelled(string(alerting.Unready), float64(r.Total-r.Ready))
			}
		},
	},
	{
		name:  "probe_service_suppressed",
		help:  "1 while something holds the service's alerts back, and absent otherwise.",
		kind:  gauge,
		label: "reason",
		ofService: func(out *text, s *serviceState) {
			if reason, _, suppressed := strings.Cut(s.suppressedBy, ":"); suppressed {
				out.labelled(reason, 1)
			}
		},
	},
	{
		name: "probe_service_error_budget_left_ratio",
		help: "The share of the SLO's error budget that is unspent.",
		kind: gauge,
		ofService: func(out *text, s *serviceState) {
			if s.budget != nil {
				out.value(s.budget.Left)
			}
		},
	},
	{
		name: "probe_journey_quarantined",
		help: "1 while a journey is quarantined, and absent otherwise.",
		kind: gauge,
		ofJourney: func(out *text, j *journeyState) {
			if j.quarantined {
				out.value(1)
			}
		},
	},
	{
		name: "probe_journey_paused_until_timestamp_seconds",
		help: "When its pause ends. Absent unless it is paused.",
		kind: gauge,
		ofJourney: func(out *text, j *journeyState) {
			out.timeIfAny(j.pausedUntil)
		},
	},
	{
		name: "probe_journey_debts",
		help: "Runs whose writes are still to be undone. Absent for a journey that does not write.",
		kind: gauge,
		ofJourney: func(out *text, j *journeyState) {
			if j.writes {
				out.value(float64(j.debts))
			}
		},
	},
	{
		name: "probe_journey_writes_total",
		help: "Steps with undone_by that may have been sent. Absent without a cleanup.",
		kind: counter,
		ofCounts: func(out *text, c *totals) {
			if c.hasUndo() {
				out.value(float64(c.undo.writes))
			}
		},
	},
	{
		name:  "probe_journey_cleanups_total",
		help:  "Cleanup steps that were taken. Absent without a cleanup.",
		kind:  counter,
		label: "outcome",
		ofCounts: func(out *text, c *totals) {
			if c.hasUndo() {
				out.labelled(string(checks.Pass), float64(c.undo.passed))
				out.labelled(string(checks.Fail), float64(c.undo.failed))
			}
		},
	},
	{
		name: "probe_journey_last_check_in_timestamp_seconds",
		help: "When its job last checked in. Absent until it has.",
		kind: gauge,
		ofJourney: func(out *text, j *journeyState) {
			if j.checkIn != nil {
				out.timeIfAny(j.checkIn.LastAt)
			}
		},
	},
	{
		name: "probe_journey_check_in_deadline_timestamp_seconds",
		help: "When its job will be late, or became late if it is. Absent if none is due.",
		kind: gauge,
		ofJourney: func(out *text, j *journeyState) {
			if j.checkIn != nil {
				out.timeIfAny(j.checkIn.LateAt)
			}
		},
	},
	{
		name:  "probe_journey_runs_total",
		help:  "Scheduled runs on the service's own path.",
		kind:  counter,
		label: "outcome",
		ofCounts: func(out *text, c *totals) {
			for i, outcome := range outcomes {
				out.labelled(string(outcome), float64(c.runs[i]))
			}
		},
	},
	{
		name: "probe_journey_duration_seconds",
		help: "How long scheduled runs took.",
		kind: histogram,
		ofCounts: func(out *text, c *totals) {
			var all uint64
			for _, runs := range c.runs {
				all += runs
			}
			out.histogram(&c.buckets, all-c.untimed, c.seconds)
		},
	},
	{
		name: "probe_journey_extra_runs_total",
		help: "Runs outside the schedule. Absent until there is one.",
		kind: counter,
		ofCounts: func(out *text, c *totals) {
			if c.extra > 0 {
				out.value(float64(c.extra))
			}
		},
	},
	{
		name:  "probe_journey_runs_dropped_total",
		help:  "Runs that probe dropped, cancelled or could not judge. Absent until there is one.",
		kind:  counter,
		label: "reason",
		ofCounts: func(out *text, c *totals) {
			for _, d := range c.dropped {
				out.labelled(d.reason, float64(d.runs))
			}
		},
	},
	{
		name: "probe_journey_certificate_expiry_timestamp_seconds",
		help: "When the first of the certificates that it met expires. Absent without TLS.",
		kind: gauge,
		ofCounts: func(out *text, c *totals) {
			if c.certificateEnd != 0 {
				out.value(float64(c.certificateEnd))
			}
		},
	},
	{
		name: "probe_journey_lcp_seconds",
		help: "The worst largest contentful paint in its latest scheduled run. Absent if no page was painted.",
		kind: gauge,
		ofCounts: func(out *text, c *totals) {
			if c.vitals != nil {
				out.value(c.vitals.lcp.Seconds())
			}
		},
	},
	{
		name: "probe_journey_cls_score",
		help: "The worst cumulative layout shift in its latest scheduled run. Absent if no page was painted.",
		kind: gauge,
		ofCounts: func(out *text, c *totals) {
			if c.vitals != nil {
				out.value(c.vitals.cls)
			}
		},
	},
}
