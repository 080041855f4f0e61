package query

import (
	"fmt"
	"strings"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/api/refusal"
)

// Services returns the verdicts of all services, and of those that match the parameters q and verdict.
func (r *Reader) Services(p *Params) (all, matching []alerting.ServiceVerdict) {
	all = r.monitor.Survey(strings.TrimSpace(p.Text("q")))
	verdict := oneOf(p, "verdict", alerting.Verdicts()...)
	for _, s := range all {
		if s.Found && (verdict == "" || s.Verdict == verdict) {
			matching = append(matching, s)
		}
	}
	return all, matching
}

// Statuses looks up each service in full. It leaves out a service that a reload has just removed.
func (r *Reader) Statuses(services []alerting.ServiceVerdict) []alerting.ServiceStatus {
	statuses := make([]alerting.ServiceStatus, 0, len(services))
	for _, s := range services {
		if status, exists := r.monitor.Service(s.Name); exists {
			statuses = append(statuses, status)
		}
	}
	return statuses
}

// Service looks up one service.
func (r *Reader) Service(name string) (alerting.ServiceStatus, error) {
	status, exists := r.monitor.Service(name)
	if !exists {
		return status, refusal.NotFound(fmt.Sprintf("there is no service named %q", name))
	}
	return status, nil
}
