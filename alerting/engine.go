package alerting

import (
	"cmp"
	"slices"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/fleet/voters"
)

// Engine holds the state from which verdicts, incidents and notifications follow. It is not safe for concurrent use.
type Engine struct {
	location     string
	shard        string
	elsewhere    elsewhere
	explainer    Explainer
	destinations []Destination
	routes       []Route
	windows      []window
	review       bool
	company      company
	fleet        *fleet // nil without locations

	services []*serviceState // in the order given
	causal   []*serviceState // dependencies first
	byName   map[string]*serviceState
	journeys map[string]*journeyState
	origins  map[string]*origin // by origin

	open            map[incidentKey]*tracked
	recent          map[string]Incident // resolved within RecurrenceWindow, by service
	closing         []*tracked          // resolved, with the Told of shared pages that are still open
	silences        []Silence
	falseAlarms     []*falseAlarm
	quarantines     []checks.Quarantine
	stoppedJourneys int // by the quarantines
	debts           []checks.Debt
	conditions      map[string]Condition
	pauses          map[string]time.Time // their ends, by journey
	nextResumeAt    time.Time

	startedAt   time.Time
	blindAt     time.Time // when a blinding condition was last raised
	noPingAt    time.Time // likewise, for the journeys that ping
	noBrowserAt time.Time // likewise, for those that need a browser
	// uncheckedAt is likewise, for each journey that a condition has named.
	uncheckedAt    map[string]time.Time
	noneStuckUntil time.Time
	serial         uint64
	pending        Changes
	extraRuns      []ExtraRun

	standby standby

	// These keep the work on dependencies linear.
	links, linksSearched int
	round, searches      uint64 // count evaluations, and searches for dependents
}

type serviceState struct {
	Service
	journeys                 []*journeyState
	dependencies, dependents []*serviceState // direct ones
	readiness                Readiness
	pastReadiness            []pastReadiness // oldest and lowest first
	readinessReported        bool
	readinessAt              map[string]Readiness // by location
	lostUnready              []string             // the locations that saw it unready when they fell silent
	unreadySince             time.Time
	incident                 *tracked // of kind Availability
	budget                   *budget
	// calm says that no incident can open before a run or a readiness arrives, so an evaluation may skip the service.
	calm bool

	// suspects covers the service and all that it depends on, as of the evaluation suspectsRound.
	suspects      suspects
	suspectsRound uint64
	// foundBySearch is the latest search for dependents that reached the service.
	foundBySearch uint64
	// lookedUpAt and lookedDownAt are when it was last run early, as a dependency and as a dependent of a failing service.
	lookedUpAt, lookedDownAt time.Time
}

// Changes is the result of an evaluation. Store it in one transaction, and then deliver its notifications.
type Changes struct {
	Incidents     []Incident
	Notifications []Notification
	Silences      []Silence
	Retractions   []Retraction
}

// ExtraRun asks for a journey to run again after a pause.
type ExtraRun struct {
	Journey string
	Pause   time.Duration
}

// NewEngine returns an engine that carries on from memory, which may be empty.
func NewEngine(options Options, memory Memory, now time.Time) *Engine {
	e := &Engine{
		open:       map[incidentKey]*tracked{},
		recent:     map[string]Incident{},
		conditions: map[string]Condition{},
		silences:   slices.Clone(memory.Silences),
		startedAt:  now,
	}
	if options.ByLocation {
		e.fleet = &fleet{standings: map[string]map[string]voters.Standing{}}
	}
	for _, incident := range memory.Resolved {
		e.remember(incident)
	}
	for _, incident := range memory.Open {
		e.open[keyOf(incident)] = &tracked{Incident: incident, savedAt: now, wasSuppressed: incident.SuppressedBy != ""}
		if incident.Kind == Availability && len(incident.Journeys) > 0 && !incident.Minority {
			delete(e.recent, incident.Subject)
		}
	}
	e.Configure(options, now)
	for _, r := range memory.LastRuns {
		e.resumeLastRun(r, now)
	}
	for _, s := range e.services {
		if s.incident != nil {
			e.resumeTroubles(s)
		}
		s.electAll(now)
		for _, j := range s.journeys {
			// A confirmation that the restart cut off must not wait for tomorrow's run.
			e.askForExtraRun(j, now)
		}
	}
	e.resumePages(memory.Resolved)
	e.resumeFalseAlarms(memory.Retractions, now)
	return e
}

// Configure replaces the options. Journeys and services that keep their names keep their state.
func (e *Engine) Configure(options Options, now time.Time) {
	if e.fleet == nil { // an incident must look the same from every hub
		e.location = options.Location
	}
	e.routes = options.Routes
	e.explainer = options.Explain
	e.shard = options.Shard
	e.elsewhere = newElsewhere(options.Elsewhere)
	e.setDestinations(options.Destinations)
	e.review = options.Review
	e.SetMaintenance(options.Maintenance)
	e.setServices(options.Services, now)
	e.followPauses(now)
	e.linkDependencies()
}

func (e *Engine) setServices(services []Service, now time.Time) {
	formerServices, formerJourneys, formerOrigins := e.byName, e.journeys, e.origins
	e.services = make([]*serviceState, len(services))
	e.byName = make(map[string]*serviceState, len(services))
	e.journeys = map[string]*journeyState{}
	e.origins = map[string]*origin{}
	pool := termsPool{}
	for i, service := range services {
		s := formerServices[service.Name]
		if s == nil || !service.HasReadiness {
			s = &serviceState{readiness: Readiness{State: Unknown}}
		}
		s.budget = keptBudget(formerServices[service.Name], service.SLO)
		s.Service = service
		s.journeys, s.dependencies, s.dependents = nil, nil, nil
		s.calm = false
		s.incident = e.open[incidentKey{Availability, service.Name}]
		for _, journey := range service.Journeys {
			j := formerJourneys[journey.Name]
			if j == nil {
				j = &journeyState{Name: journey.Name}
			} else if j.CheckIn != journey.CheckIn { // steps say nothing of a job, nor a job of steps
				j = &journeyState{Name: journey.Name, quarantined: j.quarantined}
			}
			e.configureJourney(j, pool.of(journey), s, formerOrigins, now)
			e.configureLocations(j, formerOrigins, now)
			s.journeys = append(s.journeys, j)
			e.journeys[journey.Name] = j
		}
		s.Journeys = nil // s.journeys has them, with their state
		e.services[i] = s
		e.byName[service.Name] = s
	}
}

func (e *Engine) configureJourney(j *journeyState, t *terms, s *serviceState, formerOrigins map[string]*origin, now time.Time) {
	former := cmp.Or(j.terms, &terms{})
	rescheduled := former.Interval != t.Interval || former.CheckIn != t.CheckIn || former.Stopped && !t.Stopped
	j.terms = t
	j.service = s
	e.joinOrigin(j, formerOrigins)
	if rescheduled {
		j.setFreshUntil(j.expiry(now))
	}
}

// Observe takes in a result. ownNetwork says that it failed because of probe's own network, so it is no evidence.
// urgent reports that Evaluate now has something to decide.
func (e *Engine) Observe(r checks.Result, ownNetwork bool, now time.Time) (run Run, urgent bool) {
	run = Run{Result: r, Readiness: Readiness{State: Unknown}}
	j := e.journeys[r.Journey]
	if j == nil {
		return run, false
	}
	if j.seat == nil {
		return e.weigh(j, r, j.service.readinessSince(r.StartedAt), ownNetwork, now)
	}
	if ownNetwork {
		run.Excuse = OwnNetwork
	}
	return internalEngine{e}.ObserveFrom(run, now)
}

// weigh is Observe for a journey without locations, or for one of its locations.
func (e *Engine) weigh(j *journeyState, r checks.Result, readiness Readiness, ownNetwork bool, now time.Time) (run Run, urgent bool) {
	s := j.service
	run = Run{Result: r, Service: s.Name, Readiness: readiness}
	run.InIncident = s.inOutage() && !s.restsOnPause() || j.CheckIn && r.Outcome == checks.Fail
	if j.isPaused() && !now.Before(j.pausedUntil.get()) {
		e.followPauses(now)
	}
	if j.isPaused() {
		run.Excuse = InPause
		return run, false
	}
	unconfirmed := r.Failure != nil && r.Failure.Unconfirmed
	if unconfirmed && (ownNetwork || r.Target != "") {
		j.noteUnconfirmed() // it is no evidence, but may have written all the same
	}
	if ownNetwork {
		run.Excuse = OwnNetwork
		return run, false
	}
	e.doubtMiss(&run)
	r = run.Result
	if r.Target == "" && j.excusesRefusal(r) {
		run.Excuse = Refused
	}
	if e.maintenanceDuring(s.Name, j.workBegan(r), r.Duration) != nil {
		run.Excuse = InMaintenance
	}
	if wasBlocked(r) {
		run.Excuse = InDebt
		j.noteBlocked(r)
		return run, true
	}
	if j.seat != nil && run.Counts() {
		j.countByQuorum(&run, now)
	}
	j.followFalseAlarm(&run)
	if s.budget != nil && run.Counts() {
		s.budget.observe(r.StartedAt, run.Tally())
	}
	beganBeforeReload := j.CheckIn && len(r.Steps) > 0
	if r.Target != "" || beganBeforeReload {
		return run, false
	}
	if wasHeldBack(r) {
		j.noteHeldBack(r)
		return run, false
	}
	for _, c := range r.Certificates {
		e.observeCertificate(j, c, now)
	}
	if isQuarantining(r) {
		j.record(&r)
		return run, true
	}

	wasFailing, wasSlow, wasSuspect := j.isFailing(), j.isSlow(), j.suspect()
	awaitedBadRun := j.awaitsBadRun()
	j.observe(&r)
	j.noteMaintenance(r, run.Excuse == InMaintenance)
	s.calm = s.calm && !j.inTrouble()
	if j.seat == nil { // a location asks for these itself
		e.askForExtraRun(j, now)
		if j.suspect() && !wasSuspect {
			e.lookAtNeighbours(s, now)
		}
	}
	verdictChanged := j.isFailing() != wasFailing || j.isSlow() != wasSlow || awaitedBadRun && !j.badInMaintenance
	return run, verdictChanged || unconfirmed && j.inTrouble()
}

// askForExtraRun asks for one if it would settle something.
func (e *Engine) askForExtraRun(j *journeyState, now time.Time) {
	if pause, ok := j.extraPause(now); ok {
		e.extraRuns = append(e.extraRuns, ExtraRun{j.Name, pause})
	}
}

// ExtraRuns returns the extra runs asked for since the last call. The caller decides whether they are affordable.
func (e *Engine) ExtraRuns() []ExtraRun {
	if e.fleet != nil {
		e.passOnExtraRuns()
	}
	runs := e.extraRuns
	e.extraRuns = nil
	return runs
}

// Evaluate opens, changes and resolves incidents. Call it about once a second, and when Observe says so.
func (e *Engine) Evaluate(now time.Time) Changes {
	e.Decide(now)
	return e.Announce(now)
}

// Decide is the first half of [Engine.Evaluate]: it opens and changes incidents, and tells nobody of them yet.
// A caller that works out evidence elsewhere does so between Decide and [Engine.Announce], and so gets it into the first page.
func (e *Engine) Decide(now time.Time) {
	e.silences = slices.DeleteFunc(e.silences, func(s Silence) bool { return !now.Before(s.Until) })
	e.forgetOldIncidents(now)
	if !now.Before(e.nextResumeAt) {
		e.followPauses(now)
	}
	e.round++
	e.linksSearched = 0
	if e.standby.isOn {
		e.decideOwn(now)
		return
	}
	e.awaitGrounds(now)
	for _, s := range e.causal {
		if !s.calm {
			e.evaluateService(s, now)
		}
		e.evaluateBudget(s, now)
	}
	e.evaluateSafety(now)
	e.evaluateDebts(now)
	e.evaluateMonitor(now)
}

func (e *Engine) evaluateService(s *serviceState, now time.Time) {
	if e.fleet == nil {
		e.evaluateAvailability(s, now)
	} else {
		e.evaluateLocations(s, now)
	}
	s.calm = s.incident == nil && s.readiness.State != Unready && !s.hasTrouble() && !s.hasTroubleSomewhere()
}

// Announce is the second half of [Engine.Evaluate]. It asks [Options.Explain] for evidence, and returns what to store and send.
func (e *Engine) Announce(now time.Time) Changes {
	if e.standby.isOn {
		return e.announceOwn(now)
	}
	var open []*tracked
	for _, t := range e.openInOrder() {
		s := e.byName[t.Service]
		switch {
		case s == nil && (t.Kind == Availability || t.Kind == BudgetBurn || t.Kind == Certificate):
			e.resolve(t, e.whyGone(&t.Incident), now)
		case t.Kind == BudgetBurn && s.budget == nil:
			e.resolve(t, t.Service+" no longer has an SLO", now)
		case t.Kind == Certificate && e.isRenewed(t, s, now):
			e.resolve(t, t.Subject+" no longer has a certificate that is about to expire", now)
		default:
			e.explain(t, now)
			e.suppress(t, now)
			open = append(open, t)
		}
	}
	e.sharePages(open, now)
	for _, t := range open {
		e.announce(t, now)
	}
	e.closePages(now)
	e.endFalseAlarms()
	changes := e.pending
	e.pending = Changes{}
	return changes
}

func (s *serviceState) hasTrouble() bool {
	return slices.ContainsFunc(s.journeys, (*journeyState).inTrouble)
}
