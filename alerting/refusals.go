package alerting

import (
	"net/http"
	"slices"
	"time"

	"github.com/probe/probe/checks"
)

// A server that turns probe away may be serving its customers well. This file decides, from the runs alone, whether an
// outage may be only probe's. The title, the status page and uptime all follow from [serviceState.refusal].

// strayRefusalsWithin is how long a refusal is remembered. One that follows it, after passes, is a fault that comes and goes.
const strayRefusalsWithin = 24 * time.Hour

// refusalLog is what a journey's runs say of refusals. A journey has none until it fails.
type refusalLog struct {
	// kind is set while the journey is failing, and has only been turned away.
	kind checks.Refusal
	// others weighs the runs that fail in another way meanwhile, so that one stray timeout does not announce an outage.
	others detector
	// refusedAt and failedOtherwiseAt are the starts of the latest such runs.
	refusedAt, failedOtherwiseAt time.Time
}

func (j *journeyState) refusalOf(r checks.Result) checks.Refusal {
	switch {
	case r.Failure == nil:
		return ""
	case r.Failure.Refusal == "" && j.refusal() == checks.RefusedByGuard && isStillBlocked(r):
		return checks.RefusedByGuard
	}
	return r.Failure.Refusal
}

// isStillBlocked is for the runs after a restart, which have no pass to tell them what is new. So only a grave trouble counts.
func isStillBlocked(r checks.Result) bool {
	if r.Browser == nil || r.Browser.HasPass || r.Failure.Class != checks.ClassExpect && r.Failure.Class != checks.ClassGuard {
		return false
	}
	isBlocked := func(e checks.PageEvent) bool { return e.Kind == "blocked" }
	isGrave := func(e checks.PageEvent) bool {
		return e.Kind == "failed" && !e.IsImage && (e.IsStep || e.Status == 0 || e.Status >= http.StatusInternalServerError)
	}
	return slices.ContainsFunc(r.Browser.Events, isBlocked) && !slices.ContainsFunc(r.Browser.Events, isGrave)
}

// mayComeAndGo is false for credentials. If the same ones pass now and then, it is the server that is at fault.
func mayComeAndGo(refusal checks.Refusal) bool {
	return refusal == checks.RefusedAsBot || refusal == checks.RefusedByRateLimit || refusal == checks.RefusedByGuard ||
		refusal == checks.RefusedByFence
}

// followRefusals is called after the detectors have weighed a run, and before it is recorded as the latest.
func (j *journeyState) followRefusals(r *checks.Result, wasFailing bool, s sample) {
	if j.refusals == nil && r.Outcome != checks.Fail {
		return
	}
	if j.refusals == nil {
		j.refusals = &refusalLog{}
	}
	log, refusal := j.refusals, j.refusalOf(*r)
	if refusal != "" {
		log.refusedAt = r.StartedAt
	} else if r.Outcome == checks.Fail {
		log.failedOtherwiseAt = r.StartedAt
	}
	switch {
	case !j.isFailing():
		log.kind = ""
	case !wasFailing:
		log.kind, log.others = "", detector{}
		neverPassed := j.failing.get().bad == j.failing.get().runs
		if log.failedOtherwiseAt.Before(j.failing.get().since) && (neverPassed || mayComeAndGo(refusal)) {
			log.kind = refusal
		}
	case log.kind != "":
		s.bad = r.Outcome == checks.Fail && (refusal == "" || j.isRelapse(refusal))
		log.others.observe(j.weights, s)
		if log.others.active {
			log.kind = ""
		} else if refusal != "" {
			log.kind = refusal
		}
	}
}

// isRelapse reports credentials that are refused although the run before got through with them.
func (j *journeyState) isRelapse(refusal checks.Refusal) bool {
	return !mayComeAndGo(refusal) && j.last.Outcome != checks.Fail
}

// resumeRefusal carries a stored incident's refusal over a restart.
func (j *journeyState) resumeRefusal(refusal checks.Refusal) {
	j.refusals = &refusalLog{kind: refusal}
}

// refusal is empty unless the journey is failing, and has only been turned away.
func (j *journeyState) refusal() checks.Refusal {
	if j.refusals == nil || !j.isFailing() {
		return ""
	}
	if kind := j.refusals.kind; mayComeAndGo(kind) || !j.addressReport().somePass() {
		return kind
	}
	return ""
}

func (j *journeyState) failsOtherwise() bool { return j.isFailing() && j.refusal() == "" }

// mayBeChangingKind reports a journey that is turned away, and has just failed in another way.
func (j *journeyState) mayBeChangingKind() bool {
	return j.refusal() != "" && j.refusals.others.suspect()
}

func (s *serviceState) failsOtherwise() bool {
	return slices.ContainsFunc(s.journeys, (*journeyState).failsOtherwise)
}

// refusal is set while every failing journey is only being turned away, and nothing else says that customers suffer.
func (s *serviceState) refusal() checks.Refusal {
	at := slices.IndexFunc(s.journeys, (*journeyState).isFailing)
	if at < 0 || s.showsRealOutage() || s.journeys[at].readinessWhenBad().State == Unready {
		return ""
	}
	return s.journeys[at].refusal()
}

// showsRealOutage reports a sign that more than probe is affected. One that an episode has shown stands until its end.
func (s *serviceState) showsRealOutage() bool {
	inReview := s.incident != nil && !s.incident.Held() && s.incident.Withheld.Worse(Slowness)
	if (s.hasOutageOnRecord() || inReview) && s.incident.Refusal == "" {
		return true
	}
	// A sign-in service that is down has its dependents refuse everybody.
	dependencyFails := slices.ContainsFunc(s.dependencies, func(d *serviceState) bool {
		return slices.ContainsFunc(d.journeys, func(j *journeyState) bool { return j.failsOtherwise() && j.hasSteps() })
	})
	dependencyFails = dependencyFails || s.inOutage() && s.incident.behindOutage
	return s.failsOtherwise() || s.readiness.State == Unready || dependencyFails
}

// hasOutageOnRecord reports whether the present episode has an impact that is worse than slowness.
func (s *serviceState) hasOutageOnRecord() bool {
	return s.recordedImpact().Worse(Slowness)
}

// withholds reports whether the status page waits for an operator. What it has shown is never taken back.
func (s *serviceState) withholds() bool {
	return s.OnStatusPage && !s.isRetracted() && !s.hasOutageOnRecord() && s.refusal() != ""
}

// excusesRefusal reports whether a run stays out of uptime, which is public. It is asked before the run is weighed,
// since the first refusals come before their incident.
func (j *journeyState) excusesRefusal(r checks.Result) bool {
	s, refusal := j.service, j.refusalOf(r)
	switch {
	case wasHeldBack(r):
		return j.refusal() != "" && s.withholds()
	case refusal == "" || !s.OnStatusPage || s.hasOutageOnRecord() || s.showsRealOutage():
		return false
	}
	// Refusals that come and go may open no incident, so they must count, or not even an SLO would tell of them.
	refusedLately := j.refusals != nil && r.StartedAt.Sub(j.refusals.refusedAt) < strayRefusalsWithin
	isStray := refusedLately && j.last.Outcome != checks.Fail && !j.isFailing()
	return !isStray
}

var refusalTitles = map[checks.Refusal]string{
	checks.RefusedCredentials: "refuses probe's credentials",
	checks.RefusedAccount:     "will not let probe's account in",
	checks.RefusedCertificate: "refuses probe's client certificate",
	checks.RefusedAsBot:       "takes probe for a bot",
	checks.RefusedByRateLimit: "rate-limits probe",
	checks.RefusedByGuard:     "makes a new request that probe blocks",
	checks.RefusedByFence:     "is at an address that probe may not reach",
}

// refusalHeadline is the title of an incident that may be only probe's.
func refusalHeadline(i Incident, failing string) string {
	return i.Service + " " + refusalTitles[i.Refusal] + ", so it may be only probe: " + failing + " failing"
}

// refusalDetail says what is not known, and what the reader is to do.
func (t *tracked) refusalDetail() string {
	var detail string
	switch {
	case t.Refusal == "":
		return ""
	case t.Refusal == checks.RefusedByGuard:
		detail = "Open the page yourself. If it works, declare the request, as \"probe check\" suggests."
	case t.Refusal == checks.RefusedByFence:
		detail = "Nothing is known of the service itself. See where its name leads, or have the address allowed."
	case mayComeAndGo(t.Refusal):
		detail = "Check that the firewall and its limits let probe through. A rule that is too strict would stop customers in the same way."
	case t.Refusal == checks.RefusedCertificate:
		detail = "Check probe's client certificate. A server that trusts the wrong authority would refuse every client in the same way."
	default:
		detail = "Check probe's account and its secrets. A broken sign-in would refuse customers in the same way."
	}
	if t.Withheld != "" {
		detail += " Customers have not been told of an outage. If they are affected, run \"probe incident publish " + t.ID +
			"\", or press Publish on the incident's page."
	}
	return detail
}

// noteRefusal records whether the incident may be only probe's. An acknowledgement that was given on that ground ends with it.
func (t *tracked) noteRefusal(refusal checks.Refusal, now time.Time) {
	if t.Refusal != "" && refusal == "" && t.Verdict.Severity() == Critical {
		t.lapseAcknowledgement("it is no longer only probe", now)
	}
	t.changed = t.changed || t.Refusal != refusal
	t.Refusal = refusal
}

// outgrewRefusal reports an outage that a destination last heard of as perhaps only probe's. That earns a new page.
func (t *tracked) outgrewRefusal(told Told) bool {
	return told.Refused && t.Refusal == "" && t.Verdict.Severity() == Critical
}
