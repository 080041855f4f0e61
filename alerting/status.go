package alerting

import (
	"slices"
	"time"

	"github.com/probe/probe/checks"
	searches "github.com/probe/probe/internal/search"
)

// ServiceStatus is the current state of a service.
type ServiceStatus struct {
	Name    string
	Verdict Verdict
	// Impact is what customers meet, maintenance or not. Withheld says that it leaves out trouble that customers may or may not
	// meet: until an operator publishes it, or until the first run after a maintenance window.
	Impact   Impact
	Withheld bool
	// InReview says that what is Withheld waits for approval under [Options.Review].
	InReview      bool
	InMaintenance bool
	Readiness     Readiness
	HasReadiness  bool
	Journeys      []JourneyStatus
	// IncidentID names the open availability incident, if any.
	IncidentID string
	// SuppressedBy names what holds the service's notifications back, or would.
	SuppressedBy       string
	Labels             map[string]string
	DependsOn          []string
	Runbook, Dashboard string
	// Budget is nil without an SLO.
	Budget *Budget
	// Locations is empty without [Options.ByLocation]. Verdict is that of their Quorum.
	Locations []LocationVerdict
	Quorum    Quorum
}

// JourneyStatus is the current state of a journey.
type JourneyStatus struct {
	Name        string
	Interval    time.Duration
	Verdict     Verdict
	Quarantined bool
	// PausedUntil is zero unless the journey is paused.
	PausedUntil time.Time
	// Writes says that it has steps that are undone. Debts counts its debts, and Debt is the oldest of them, or nil.
	Writes bool
	Debts  int
	Debt   *checks.Debt
	// Last is zero before the first run.
	Last LastRun
	// InDoubt is zero unless Last was a pass at another address than the one in doubt. It is then the latest run that was weighed.
	InDoubt LastRun
	// CheckIn is nil for a journey with steps. Do not modify it.
	CheckIn *CheckIn
	// Votes has each location's verdict and last run. It is nil without [Options.ByLocation], and for a check-in.
	Votes *Votes
}

// Services returns every service, in the order of the options.
func (e *Engine) Services(now time.Time) []ServiceStatus {
	statuses := make([]ServiceStatus, len(e.services))
	for i, s := range e.services {
		statuses[i] = e.status(s, now)
	}
	return statuses
}

// ServiceVerdict is a service's name and verdict, which is enough to count, sort and page through many.
type ServiceVerdict struct {
	Name    string
	Verdict Verdict
	// Found says that each term of the search is in its name or a journey's name, or is a label written as name=value.
	Found bool
}

// Survey returns every service's verdict, far more cheaply than [Engine.Services], and marks those that a search finds.
// A search has terms with spaces between them, and finds the services that have them all. It ignores case.
func (e *Engine) Survey(search string, now time.Time) []ServiceVerdict {
	terms := searches.Parse(search)
	all := make([]ServiceVerdict, len(e.services))
	for i, s := range e.services {
		found := !slices.ContainsFunc(terms, s.lacks)
		all[i] = ServiceVerdict{s.Name, s.verdict(now), found}
	}
	return all
}

func (s *serviceState) lacks(term searches.Term) bool {
	inJourney := func(j *journeyState) bool { return term.InName(j.Name) }
	return !term.InName(s.Name) && !term.InLabels(s.Labels) && !slices.ContainsFunc(s.journeys, inJourney)
}

// Service returns one service.
func (e *Engine) Service(name string, now time.Time) (ServiceStatus, bool) {
	s := e.byName[name]
	if s == nil {
		return ServiceStatus{}, false
	}
	return e.status(s, now), true
}

func (e *Engine) status(s *serviceState, now time.Time) ServiceStatus {
	inMaintenance := e.maintenanceFor(s.Name, now) != nil
	impact, withheld := e.splitImpact(s, inMaintenance, now)
	inReview := withheld != "" && e.awaitsApproval(s)
	status := ServiceStatus{
		Name:          s.Name,
		Verdict:       s.verdict(now),
		Impact:        impact,
		Withheld:      inReview || s.withholds() || !inMaintenance && slices.ContainsFunc(s.journeys, (*journeyState).isUnseenSinceWindow),
		InReview:      inReview,
		InMaintenance: inMaintenance,
		Readiness:     s.readiness,
		HasReadiness:  s.HasReadiness,
		Journeys:      make([]JourneyStatus, len(s.journeys)),
		SuppressedBy:  e.serviceMutedBy(s.Name, now),
		Labels:        s.Labels,
		DependsOn:     s.DependsOn,
		Runbook:       s.Runbook,
		Dashboard:     s.Dashboard,
		Locations:     s.locations(now),
		Quorum:        s.Quorum,
	}
	for i, j := range s.journeys {
		status.Journeys[i] = JourneyStatus{
			Name: j.Name, Interval: j.Interval, Verdict: j.verdict(now), Quarantined: j.quarantined, Writes: j.Writes, Last: j.last,
			CheckIn: j.checkIn, PausedUntil: j.pausedUntil.get(), Votes: j.votes(now),
		}
		if j.addresses != nil && j.addresses.lastSetAside.StartedAt.After(j.last.StartedAt) {
			status.Journeys[i].Last, status.Journeys[i].InDoubt = j.addresses.lastSetAside, j.last
		}
		if j.Writes {
			status.Journeys[i].Debt, status.Journeys[i].Debts = e.debtsOf(j.Name)
		}
	}
	if s.incident != nil {
		status.IncidentID = s.incident.ID
		if status.SuppressedBy == "" {
			status.SuppressedBy = s.incident.SuppressedBy
		}
	}
	if s.budget != nil {
		budget := s.budget.status
		if s.budget.failedSince {
			budget = s.budgetStatus(now)
		}
		status.Budget = &budget
	}
	return status
}
