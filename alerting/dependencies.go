package alerting

import (
	"slices"
	"time"

	"github.com/probe/probe/checks"
)

// longestHold is how long a page may wait to learn whether a dependency explains it.
const longestHold = 30 * time.Second

// linkDependencies gives each service all that it depends on, directly or not, with the deepest first.
func (e *Engine) linkDependencies() {
	e.causal = make([]*serviceState, 0, len(e.services))
	visited := make(map[*serviceState]bool, len(e.services))
	var visit func(s *serviceState)
	visit = func(s *serviceState) {
		if visited[s] {
			return
		}
		visited[s] = true
		for _, name := range s.DependsOn {
			direct := e.byName[name]
			if direct == nil {
				continue
			}
			visit(direct)
			for _, d := range append(slices.Clip(direct.dependencies), direct) {
				if d != s && !slices.Contains(s.dependencies, d) {
					s.dependencies, d.dependents = append(s.dependencies, d), append(d.dependents, s)
				}
			}
		}
		e.causal = append(e.causal, s)
	}
	for _, s := range e.services {
		visit(s)
	}
}

// lookAtNeighbours runs related services early, so that the first page can already say who else is in trouble.
func (e *Engine) lookAtNeighbours(s *serviceState) {
	// Spread out, since one dependency can have hundreds of dependents.
	const spacing = 100 * time.Millisecond
	for i, neighbour := range slices.Concat(s.dependencies, s.dependents) {
		e.lookAgain(neighbour, time.Duration(i+1)*spacing, func(j *journeyState) bool { return !j.suspect() && !j.inTrouble() })
	}
}

// lookAgain asks for an extra run of a few of the service's journeys.
func (e *Engine) lookAgain(s *serviceState, pause time.Duration, wanted func(*journeyState) bool) {
	const most = 5
	asked := 0
	for _, j := range s.journeys {
		if asked < most && j.Rule.Confirm && wanted(j) {
			asked++
			e.extraRuns = append(e.extraRuns, ExtraRun{j.Name, pause * time.Duration(asked)})
		}
	}
}

// relate works out how a service's incident stands to those of its dependencies and dependents.
func (e *Engine) relate(s *serviceState, now time.Time) {
	t := s.incident
	cause, heldFor := "", ""
	var affected []string
	if t.Verdict != AtRisk {
		cause, heldFor = e.explainingDependency(s, now)
		for _, d := range s.dependents {
			if slices.ContainsFunc(d.journeys, func(j *journeyState) bool { return j.inTrouble() || j.suspect() && j.last.Outcome != checks.Pass }) {
				affected = append(affected, d.Name)
			}
		}
	}
	// A service that was affected stays listed, so that the resolution can name it too.
	for _, name := range affected {
		if !slices.Contains(t.Affected, name) {
			t.Affected, t.changed = append(slices.Clip(t.Affected), name), true
		}
	}
	t.changed = t.changed || t.Cause != cause
	t.Cause, t.heldFor = cause, heldFor
}

// explainingDependency names a dependency in trouble, and one whose page stands in for this service's or soon may.
func (e *Engine) explainingDependency(s *serviceState, now time.Time) (cause, heldFor string) {
	t := s.incident
	for _, d := range s.dependencies {
		verdict := d.verdict(now)
		if d.incident == nil || verdict.Severity() == "" || verdict == AtRisk {
			continue
		}
		if cause == "" {
			cause = d.Name
		}
		// A warning, or an incident that pages nobody, must not swallow a page.
		loudEnough := verdict.Severity() == Critical || t.Verdict.Severity() != Critical
		if loudEnough && e.mutedBy(d.incident, now) == "" && len(e.audience(d.incident)) > 0 {
			return d.Name, d.Name
		}
	}
	if now.Sub(later(t.OpenedAt, e.startedAt)) >= longestHold {
		return cause, ""
	}
	for _, d := range s.dependencies {
		if d.undecidedSince(later(t.Since, e.startedAt)) {
			return cause, d.Name
		}
	}
	return cause, ""
}

// undecidedSince reports whether the service may be failing, or has not been looked at since the given time.
func (s *serviceState) undecidedSince(since time.Time) bool {
	looked := len(s.journeys) == 0
	for _, j := range s.journeys {
		if j.suspect() {
			return true
		}
		looked = looked || j.quarantined || !j.last.StartedAt.Before(since)
	}
	return !looked
}
