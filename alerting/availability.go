package alerting

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/checks"
)

// A readiness source gets this long to report after a start, before its silence changes an open incident.
const readinessGrace = 30 * time.Second

func (s *serviceState) verdict(now time.Time) Verdict {
	if len(s.journeys) == 0 {
		return NoData
	}
	worst := Healthy
	for _, j := range s.journeys {
		if v := j.verdict(now); v != worst && v.Worse(worst) {
			worst = v
		}
	}
	return worst
}

func (s *serviceState) warrantsIncident(verdict Verdict, inOutage bool, now time.Time) bool {
	tooEarly := verdict == AtRisk && !inOutage && now.Sub(s.unreadySince) < s.AtRiskAfter
	return verdict.Severity() != "" && !tooEarly
}

func (e *Engine) evaluateAvailability(s *serviceState, now time.Time) {
	verdict := s.verdict(now)
	inOutage := s.incident != nil && !s.incident.Held()
	warranted := s.warrantsIncident(verdict, inOutage, now)
	switch {
	case warranted && !inOutage:
		e.beginOutage(s, verdict, now)
	case s.incident == nil:
		return
	case inOutage && s.HasReadiness && !s.readinessReported && now.Sub(e.startedAt) < readinessGrace:
		return
	}

	e.outgrowFalseAlarm(s, now)
	t := s.incident
	t.belongTo(s)
	before, pausedBefore := t.Journeys, t.pauseDetail()
	removed := e.updateTroubles(s, now)
	if t.pauseDetail() != pausedBefore {
		t.dropDetail(pausedBefore)
	}
	t.markUnpaged(before, now)
	if warranted {
		t.easedAt = time.Time{}
		e.describeOutage(s, verdict, now)
		return
	}
	t.waitsFor = ""
	t.describeLocations(before)
	switch {
	case len(removed) > 0 && len(t.Journeys) == 0:
		e.resolve(t, e.whyLeft(s.Name, removed), now)
	case s.restsOnPause():
		t.describePause(now)
	case t.heldTooLong(now):
		e.resolveRecovered(s, now)
	case !e.hasRecovered(s, now):
		t.easedAt = time.Time{}
	case !t.awaitsStragglers(now):
		e.holdOrResolve(s, now)
	}
}

func (e *Engine) describeOutage(s *serviceState, verdict Verdict, now time.Time) {
	t := s.incident
	t.changed = t.changed || t.Verdict != verdict
	t.Verdict = verdict
	t.behindOutage = verdict.Severity() == Critical && e.suspectsBehind(s, now).critical.name != ""
	t.noteRefusal(s.refusal(), now)
	t.Readiness = s.readinessBehind(verdict, now)
	if t.OnlyCheckIns() {
		t.Evidence = nil // it is about an outage that has ended, and would pass for the cause of the next
	}
	t.describe(verdict.Severity(), headline(t.Incident), "", now)
	e.recordImpact(s, now)
	t.followRecurrence(s, now)
	details := []string{
		t.waitingDetail(), t.pauseDetail(), addressDetail(t.Journeys), locationDetail(t.Journeys), s.minorityDetail(now),
		e.debtDetail(s), t.recurrenceDetail(),
	}
	t.Detail = strings.Join(slices.DeleteFunc(details, func(detail string) bool { return detail == "" }), " ")
	e.relate(s, now)
}

func (s *serviceState) troubledSince(verdict Verdict) time.Time {
	if verdict == AtRisk {
		return s.unreadySince
	}
	var since time.Time
	for _, j := range s.journeys {
		if j.inTrouble() && (since.IsZero() || j.troubledSince().Before(since)) {
			since = j.troubledSince()
		}
	}
	return since
}

// updateTroubles brings the incident's journeys up to date, and returns those that have left the service.
func (e *Engine) updateTroubles(s *serviceState, now time.Time) (removed []string) {
	t := s.incident
	troubles := make([]Trouble, 0, len(t.Journeys))
	listed := make(map[string]bool, len(t.Journeys))
	for _, trouble := range t.Journeys {
		j := e.journeys[trouble.Journey]
		if j == nil || j.service != s || j.CheckIn != trouble.CheckIn {
			removed = append(removed, trouble.Journey)
			continue
		}
		former := trouble
		switch {
		case j.inTrouble():
			trouble = j.trouble()
			trouble.Worst = t.worstOutcome(former, trouble)
		case j.owedPasses > 0 && trouble.Outcome != checks.Pass:
			trouble.Paused, trouble.Unpaged = true, false
		default:
			trouble.Outcome, trouble.Paused = checks.Pass, false
		}
		trouble.Unconfirmed = former.Unconfirmed + t.takeUnconfirmed(j)
		trouble.Votes = j.votes(now)
		troubles = append(troubles, trouble)
		listed[j.Name] = true
	}
	for _, j := range s.journeys {
		switch {
		case listed[j.Name]:
		case j.inTrouble():
			trouble := j.trouble()
			trouble.Worst = trouble.Outcome
			trouble.Unconfirmed = t.takeUnconfirmed(j) + t.takeAlsoUnconfirmed(j.Name)
			trouble.Votes = j.votes(now)
			troubles = append(troubles, trouble)
		default:
			t.noteAlsoUnconfirmed(j)
		}
	}
	if t.Recurrences > 0 {
		// Messages show only the first few, and those of earlier episodes must not crowd out this one's.
		slices.SortStableFunc(troubles, byUrgency)
	}
	t.changed = t.changed || !slices.EqualFunc(t.Journeys, troubles, sameTrouble)
	t.Journeys = troubles
	return removed
}

// sameTrouble ignores the counts.
func sameTrouble(a, b Trouble) bool {
	return a.Journey == b.Journey && a.Outcome == b.Outcome && a.Addresses.equal(b.Addresses) &&
		a.Paused == b.Paused && a.InMaintenance == b.InMaintenance && a.Votes.sameAs(b.Votes)
}

func byUrgency(a, b Trouble) int {
	order := []checks.Outcome{checks.Fail, checks.Slow, checks.Pass}
	return slices.Index(order, a.Outcome) - slices.Index(order, b.Outcome)
}

// hasRecovered reports whether everything that went wrong has been seen to work again. A lack of data is no recovery.
func (e *Engine) hasRecovered(s *serviceState, now time.Time) bool {
	t := s.incident
	if len(t.Journeys) == 0 {
		return !s.HasReadiness || s.readiness.State == Ready
	}
	unhealthy := func(trouble Trouble) bool {
		verdict := e.journeys[trouble.Journey].verdict(now)
		pausedAfterRecovery := verdict == Paused && trouble.Outcome == checks.Pass
		return verdict != Healthy && !pausedAfterRecovery
	}
	return !slices.ContainsFunc(t.Journeys, unhealthy)
}

func headline(i Incident) string {
	if title := checkInHeadline(i); title != "" {
		return title
	}
	named := func(outcome checks.Outcome) string {
		var names []string
		for _, t := range i.Journeys {
			if t.Outcome == outcome && !t.Paused {
				names = append(names, t.Journey)
			}
		}
		if len(names) == 1 && names[0] == i.Service {
			return "its journey is"
		}
		return isOrAre(names)
	}
	failingAt := atAddresses(i.Journeys, checks.Fail)
	if i.Refusal != "" && i.Verdict.Severity() == Critical {
		return refusalHeadline(i, named(checks.Fail)) + failingAt
	}
	switch i.Verdict {
	case Down:
		return fmt.Sprintf("%s is down: %s, and %s failing", i.Service, i.Readiness, named(checks.Fail)) + failingAt
	case ReadyButFailing:
		return fmt.Sprintf("%s: %s, but %s failing", i.Service, i.Readiness, named(checks.Fail)) + failingAt
	case Failing:
		return fmt.Sprintf("%s: %s failing", i.Service, named(checks.Fail)) + failingAt
	case Degraded:
		return fmt.Sprintf("%s: %s slow", i.Service, named(checks.Slow)) + atAddresses(i.Journeys, checks.Slow)
	default:
		return fmt.Sprintf("%s is at risk: %s, though its journeys pass", i.Service, i.Readiness)
	}
}
