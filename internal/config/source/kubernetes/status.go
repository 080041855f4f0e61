package kubernetes

import (
	"fmt"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/config/source/kubernetes/journeystatus"
	"github.com/probe/probe/internal/config/source/kubernetes/lastgood"
	kubereadiness "github.com/probe/probe/internal/readiness/kubernetes"
)

const (
	isTrue, isFalse, isUnknown = "True", "False", "Unknown"
	unknownPods                = "unknown"
)

// statusOf has no times in it, so it is the same for as long as nothing changes.
func statusOf(o outcome, services map[string]alerting.ServiceStatus) journeystatus.Status {
	status := journeystatus.Status{ObservedGeneration: o.generation, RunningGeneration: o.runningGeneration, PodsReady: unknownPods}
	healthy := journeystatus.Condition{Status: isUnknown, Reason: "NotRunning", Message: "No version of this journey runs."}
	var further []journeystatus.Condition
	if o.running != nil {
		service := services[o.running.Service]
		verdict, isQuarantined := worstOf(*o.running, service)
		status.Verdict = string(verdict)
		if service.Readiness.Known() {
			status.PodsReady = fmt.Sprintf("%d/%d", service.Readiness.Ready, service.Readiness.Total)
		}
		if detail := service.Readiness.Detail; kubereadiness.SaysNoService(detail) {
			further = append(further, journeystatus.Condition{
				Type: journeystatus.ServiceFound, Status: isFalse, Reason: "NoService",
				Message: "The journey runs without readiness: " + detail + ". Set spec.service to the Service that it tests.",
			})
		}
		healthy = healthConditions[verdict]
		if isQuarantined {
			healthy = quarantined
		}
	}
	healthy.Type = journeystatus.Healthy
	status.Conditions = append([]journeystatus.Condition{acceptance(o), healthy}, further...)
	for i := range status.Conditions {
		status.Conditions[i].ObservedGeneration = o.generation
	}
	return status
}

func worstOf(outline lastgood.Outline, service alerting.ServiceStatus) (worst alerting.Verdict, isQuarantined bool) {
	for _, j := range service.Journeys {
		if !slices.ContainsFunc(outline.Journeys, func(own lastgood.Journey) bool { return own.Name == j.Name }) {
			continue
		}
		isQuarantined = isQuarantined || j.Quarantined
		if j.Verdict.Worse(worst) {
			worst = j.Verdict
		}
	}
	if worst == "" {
		return alerting.NoData, false
	}
	return worst, isQuarantined
}

// The messages are fixed, since the reason for a failure may quote an answer.
const seeDashboard = " probe's dashboard says why."

var healthConditions = map[alerting.Verdict]journeystatus.Condition{
	alerting.Healthy:         {Status: isTrue, Reason: "Passing", Message: "The journey passes."},
	alerting.Down:            {Status: isFalse, Reason: "Down", Message: "The journey fails, and too few pods are ready." + seeDashboard},
	alerting.ReadyButFailing: {Status: isFalse, Reason: "ReadyButFailing", Message: "The journey fails at ready pods." + seeDashboard},
	alerting.Failing:         {Status: isFalse, Reason: "Failing", Message: "The journey fails." + seeDashboard},
	alerting.Degraded:        {Status: isFalse, Reason: "Degraded", Message: "The journey is slow." + seeDashboard},
	alerting.AtRisk:          {Status: isFalse, Reason: "AtRisk", Message: "The journey passes, but too few pods are ready."},
	alerting.NoData:          {Status: isUnknown, Reason: "NoData", Message: "No recent run says how the journey stands."},
	alerting.Paused:          {Status: isUnknown, Reason: "Paused", Message: "An operator has paused the journey."},
}

var quarantined = journeystatus.Condition{
	Status: isFalse, Reason: "Quarantined", Message: "A dry run may have written, so the journey is stopped until an operator releases it.",
}

func acceptance(o outcome) journeystatus.Condition {
	c := journeystatus.Condition{Type: journeystatus.Accepted, Status: isFalse, Reason: "Refused", Message: o.refusal.Reason}
	switch {
	case o.refusal.Name == "":
		c.Status, c.Reason, c.Message = isTrue, "Running", o.warnings
	case o.refusal.Waiting:
		c.Status, c.Reason = isUnknown, "Waiting"
	}
	return c
}

func conditionOf(status journeystatus.Status, kind string) journeystatus.Condition {
	for _, c := range status.Conditions {
		if c.Type == kind {
			c.LastTransitionTime = time.Time{}
			return c
		}
	}
	return journeystatus.Condition{}
}

func isSameAcceptance(a, b journeystatus.Status) bool {
	return a.RunningGeneration == b.RunningGeneration && conditionOf(a, journeystatus.Accepted) == conditionOf(b, journeystatus.Accepted)
}

func isSameHealth(a, b journeystatus.Status) bool {
	return a.Verdict == b.Verdict && conditionOf(a, journeystatus.Healthy) == conditionOf(b, journeystatus.Healthy)
}

func isSame(a, b journeystatus.Status) bool {
	isSamePods := a.PodsReady == b.PodsReady && conditionOf(a, journeystatus.ServiceFound) == conditionOf(b, journeystatus.ServiceFound)
	return a.ObservedGeneration == b.ObservedGeneration && isSamePods && isSameAcceptance(a, b) && isSameHealth(a, b)
}

// withTimes keeps the time of each condition whose status stays as it was.
func withTimes(status, former journeystatus.Status, now time.Time) journeystatus.Status {
	status.Conditions = slices.Clone(status.Conditions)
	for i, c := range status.Conditions {
		status.Conditions[i].LastTransitionTime = now.UTC().Truncate(time.Second)
		for _, before := range former.Conditions {
			if before.Type == c.Type && before.Status == c.Status && !before.LastTransitionTime.IsZero() {
				status.Conditions[i].LastTransitionTime = before.LastTransitionTime
			}
		}
	}
	return status
}
