package app

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/app/evaluator"
	"github.com/probe/probe/internal/config"
	"github.com/probe/probe/internal/evidence"
	"github.com/probe/probe/internal/telemetry/metrics"
)

func (m *Monitor) evidenceOptions(c *config.Config) evidence.Options {
	services := map[string]evidence.Service{}
	for _, s := range c.Services {
		if !c.IsHub() && (s.HasReadiness || len(s.Signals) > 0 || len(s.Pods.Listed) > 0) {
			services[s.Name] = s.Evidence
		}
	}
	return evidence.Options{
		Services: services, TraceURL: c.TraceURL, Plan: m.runner.Plan, RunAt: m.runner.RunAt, Deploys: m.deployFacts(c), Archive: m.store,
	}
}

// explainIncidents answers the evaluator's questions until ctx ends.
func (m *Monitor) explainIncidents(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case q := <-m.evaluator.Questions():
			m.explain(q.Open)
			q.Done()
		}
	}
}

// refreshFor is how long one evaluation waits for evidence that is only being brought up to date.
const refreshFor = 25 * time.Millisecond

// explain takes every incident that may be about to page, and as many others as there is time for, the stalest first.
func (m *Monitor) explain(open []alerting.Incident) {
	m.hub.awaitEvidence(open)
	m.investigator.KeepOnly(open)
	explainedAt := func(i alerting.Incident) time.Time { return cmp.Or(i.Evidence, &alerting.Evidence{}).At }
	slices.SortStableFunc(open, func(a, b alerting.Incident) int { return explainedAt(a).Compare(explainedAt(b)) })
	now := time.Now()
	for _, i := range open {
		if i.Held() {
			continue // its outage is over for now, so there is nothing to look at
		}
		if time.Since(now) > refreshFor && !m.investigator.IsNews(i) {
			continue
		}
		var found *alerting.Evidence
		// After a panic the page goes out without evidence, which is better than no page.
		_ = m.faults.Contain(metrics.Evidence, func() { found = m.explainer()(i, now) })
		if found != nil {
			m.evaluator.AddEvidence(evaluator.Explanation{IncidentID: i.ID, Recurrences: i.Recurrences, Evidence: found})
		}
	}
}
