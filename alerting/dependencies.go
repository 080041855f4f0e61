package alerting

import (
	"cmp"
	"slices"
	"time"

	"github.com/probe/probe/internal/pick"
)

// longestPageDelay is how long a first page may wait: to learn whether a dependency explains it, or for a fresh run
// after a silence or maintenance has ended.
const longestPageDelay = 30 * time.Second

// linkDependencies links each service to its direct neighbours, and orders all with the deepest first. Indirect
// dependencies are never listed: in a long chain, the lists would grow with the square of its length.
func (e *Engine) linkDependencies() {
	e.causal = make([]*serviceState, 0, len(e.services))
	e.links = 0
	visited := make(map[*serviceState]bool, len(e.services))
	var visit func(s *serviceState)
	visit = func(s *serviceState) {
		if visited[s] {
			return
		}
		visited[s] = true
		for _, name := range s.DependsOn {
			direct := e.byName[name]
			if direct == nil || direct == s {
				continue
			}
			visit(direct)
			s.dependencies = append(s.dependencies, direct)
			direct.dependents = append(direct.dependents, s)
			e.links++
		}
		e.causal = append(e.causal, s)
	}
	for _, s := range e.services {
		visit(s)
	}
}

// suspects sums up some services, as far as they could explain the trouble of one that depends on them all.
// Each name is that of the deepest service that fits.
type suspects struct {
	inTrouble string
	// paging covers those whose incident reaches somebody, and critical those of them that are failing.
	paging, critical pager
	// unclear may be beginning to fail.
	unclear string
	// stalest has gone without a run for the longest, since stalestAt.
	stalest   string
	stalestAt time.Time
}

// pager is a service whose page can replace those of the services that depend on it.
type pager struct {
	name string
	// badAt is the latest time at which any of the services that are summed up here was bad.
	badAt time.Time
}

func (p pager) and(other pager) pager {
	return pager{cmp.Or(p.name, other.name), pick.Later(p.badAt, other.badAt)}
}

func (a suspects) and(b suspects) suspects {
	a.inTrouble = cmp.Or(a.inTrouble, b.inTrouble)
	a.paging = a.paging.and(b.paging)
	a.critical = a.critical.and(b.critical)
	a.unclear = cmp.Or(a.unclear, b.unclear)
	if b.stalest != "" && (a.stalest == "" || b.stalestAt.Before(a.stalestAt)) {
		a.stalest, a.stalestAt = b.stalest, b.stalestAt
	}
	return a
}

// suspectsBehind sums up all that a service depends on. Each dependency is worked out once in an evaluation.
func (e *Engine) suspectsBehind(s *serviceState, now time.Time) (all suspects) {
	for _, d := range s.dependencies {
		if d.suspectsRound != e.round {
			d.suspectsRound = e.round
			d.suspects = e.suspectsBehind(d, now).and(e.asSuspect(d, now))
		}
		all = all.and(d.suspects)
	}
	return all
}

// asSuspect describes one service alone, without its dependencies.
func (e *Engine) asSuspect(s *serviceState, now time.Time) (own suspects) {
	if slices.ContainsFunc(s.journeys, (*journeyState).suspect) {
		own.unclear = s.Name
	}
	quarantined := func(j *journeyState) bool { return j.quarantined }
	runs := func(j *journeyState) bool { return j.hasSteps() && !j.isPaused() }
	if slices.ContainsFunc(s.journeys, runs) && !slices.ContainsFunc(s.journeys, quarantined) {
		own.stalest = s.Name
		for _, j := range s.journeys {
			if j.hasSteps() {
				own.stalestAt = pick.Later(own.stalestAt, j.last.StartedAt)
			}
		}
	}
	verdict := s.verdictOfSteps(now) // a job that failed last night explains no outage of today
	if s.incident == nil || verdict.Severity() == "" || verdict == AtRisk {
		return own
	}
	own.inTrouble = s.Name
	// An incident that pages nobody must not swallow a page.
	if e.mutedBy(s.incident, now) != "" || len(e.audience(s.incident)) == 0 || s.mayEndUntold() {
		return own
	}
	if s.refusal() != "" {
		return own // nor must a page that says that it may be only probe
	}
	own.paging = pager{s.Name, s.badAt(now)}
	if verdict.Severity() == Critical {
		own.critical = own.paging
	}
	return own
}

// mayEndUntold reports whether the service's page was held back, and is not due because its journeys pass again.
func (s *serviceState) mayEndUntold() bool {
	t := s.incident
	passesAgain := t.wasSuppressed && !slices.ContainsFunc(s.journeys, (*journeyState).isStillBad)
	return len(t.Told) == 0 && (passesAgain || s.awaitsBadRun())
}

// badAt is when the service was last bad. That is now, unless it has long been passing and only lacks the runs to resolve.
func (s *serviceState) badAt(now time.Time) (at time.Time) {
	const longStreak = 30
	for _, j := range s.journeys {
		if !j.inTrouble() || j.CheckIn {
			continue
		}
		if j.leadingDetector().passes < longStreak {
			return now
		}
		at = pick.Later(at, j.lastBad.get().StartedAt)
	}
	return at
}

// relate works out how a service's incident stands to those of its dependencies and dependents.
func (e *Engine) relate(s *serviceState, now time.Time) {
	t := s.incident
	var cause, waitsFor string
	if t.Verdict != AtRisk {
		cause, waitsFor = e.explainingDependency(s, now)
		if s.inOutage() {
			e.noteAffected(s, cause == "")
		}
	}
	t.changed = t.changed || t.Cause != cause
	t.Cause = cause
	t.waitsFor = waitsFor
}

// explainingDependency returns two dependencies, either of which may be "". cause is in trouble too. waitsFor is the one
// that this service's page waits for, because it has paged already or may be about to.
func (e *Engine) explainingDependency(s *serviceState, now time.Time) (cause, waitsFor string) {
	episode := s.incident.LatestEpisode()
	behind := e.suspectsBehind(s, now)
	paging := behind.paging
	if s.incident.Verdict.Severity() == Critical {
		paging = behind.critical // a warning must not swallow a page
	}
	switch {
	case paging.name != "" && !paging.badAt.Before(episode.Since):
		return paging.name, paging.name
	case now.Sub(pick.Later(pick.Later(episode.OpenedAt, s.incident.outgrownAt), e.startedAt)) >= longestPageDelay:
		return behind.inTrouble, ""
	case behind.unclear == "" && behind.stalestAt.Before(pick.Later(episode.Since, e.startedAt)):
		return behind.inTrouble, behind.stalest
	}
	return behind.inTrouble, behind.unclear
}
