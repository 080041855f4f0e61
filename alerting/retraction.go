package alerting

import (
	"slices"
	"strconv"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/lazyregexp"
	"github.com/probe/probe/internal/pick"
)

// Retraction is an operator's word that an episode of an incident was a false alarm. The bad runs that it covers leave
// uptime, and customers are no longer told of it. On-call still is. Its JSON form is what the store keeps.
type Retraction struct {
	Incident string `json:"incident"`
	Episode  int    `json:"episode"`
	// It covers the slow and failed runs of Journeys that began from From until before Until. Until is zero while the
	// episode lasts.
	Service  string    `json:"service"`
	Journeys []string  `json:"journeys"`
	From     time.Time `json:"from"`
	Until    time.Time `json:"until,omitzero"`
	// Ways says how each journey was going wrong when an episode was retracted before its end, in a form that is the
	// engine's own. Any other trouble is not the false alarm.
	Ways map[string]string `json:"ways,omitempty"`

	At     time.Time `json:"at"`
	By     string    `json:"by"`
	Reason string    `json:"reason,omitempty"`
	// Undone marks the end of a retraction in [Changes]. It is never stored.
	Undone bool `json:"-"`
}

// ID names the episode, as in k3x9q2m7ab-1.
func (r Retraction) ID() string { return r.Incident + "-" + strconv.Itoa(r.Episode) }

// RetractionOf returns what a retraction of one of the incident's episodes covers.
func (i Incident) RetractionOf(episode Episode) Retraction {
	r := Retraction{Incident: i.ID, Episode: episode.Number, Service: i.Service, From: episode.Since, Until: episode.EndedAt}
	for _, trouble := range i.Journeys {
		r.Journeys = append(r.Journeys, trouble.Journey)
		// A journey that joined the incident late may have been the first to fail.
		if episode.Number == 1 && !trouble.Since.IsZero() && trouble.Since.Before(r.From) {
			r.From = trouble.Since
		}
	}
	return r
}

// falseAlarm watches an episode that was retracted before its end.
type falseAlarm struct {
	Retraction
	incident *tracked
	// others weighs, by journey, the runs that fail in a new way, so that one stray timeout does not announce an outage.
	others map[string]*detector
	// lostReadiness says that the service was ready in the false alarm, and is not now.
	lostReadiness bool
}

// Retract makes a retraction, or ends one that is Undone. It comes back in the next [Changes], and again whenever the
// engine gives it an end. The error budget does not change until [Engine.AmendBudget].
func (e *Engine) Retract(r Retraction, now time.Time) {
	e.falseAlarms = slices.DeleteFunc(e.falseAlarms, func(f *falseAlarm) bool { return f.ID() == r.ID() })
	t := e.find(r.Incident)
	if e.standby.putOff(r, t) {
		return
	}
	switch {
	case t == nil:
	case r.Undone:
		t.note(now, "retraction undone by "+r.By)
		t.changed = true
	default:
		t.note(now, "retracted as a false alarm by "+r.By)
		t.changed = true
	}
	if t != nil && t.falseAlarm != nil && t.falseAlarm.ID() == r.ID() {
		t.falseAlarm = nil
	}
	if !r.Undone && r.Until.IsZero() {
		r.Ways = t.ways()
		r = e.watchFalseAlarm(r, now)
	}
	e.pending.Retractions = append(e.pending.Retractions, r)
}

// watchFalseAlarm returns the retraction with an end if its episode turns out to be over.
func (e *Engine) watchFalseAlarm(r Retraction, now time.Time) Retraction {
	t := e.find(r.Incident)
	if t == nil {
		r.Until = now.UTC()
		return r
	}
	f := &falseAlarm{Retraction: r, incident: t, others: map[string]*detector{}}
	if r.Until = f.endedAt(); r.Until.IsZero() {
		t.falseAlarm = f
		e.falseAlarms = append(e.falseAlarms, f)
	}
	return r
}

// resumeFalseAlarms carries on with the retractions that had no end before a restart.
func (e *Engine) resumeFalseAlarms(retractions []Retraction, now time.Time) {
	for _, r := range retractions {
		if r = e.watchFalseAlarm(r, now); !r.Until.IsZero() {
			e.pending.Retractions = append(e.pending.Retractions, r)
		}
	}
}

func (f *falseAlarm) endedAt() time.Time {
	for _, episode := range f.incident.AllEpisodes() {
		if episode.Number == f.Episode {
			return episode.EndedAt
		}
	}
	return f.incident.AllEpisodes()[0].Since
}

// endFalseAlarms gives an end to the retractions whose episodes are over. So an outage that returns is published.
func (e *Engine) endFalseAlarms() {
	e.falseAlarms = slices.DeleteFunc(e.falseAlarms, func(f *falseAlarm) bool {
		if f.Until = f.endedAt(); f.Until.IsZero() {
			return false
		}
		if f.incident.falseAlarm == f {
			f.incident.falseAlarm = nil
		}
		e.pending.Retractions = append(e.pending.Retractions, f.Retraction)
		return true
	})
}

// isRetracted reports whether the service's present trouble has been called a false alarm.
func (s *serviceState) isRetracted() bool { return s.incident != nil && s.incident.falseAlarm != nil }

const slowWay = "slow"

var statusCode = lazyregexp.New(`\b[1-5]\d\d\b`)

// wayOf says how a run went wrong, without what differs from run to run.
func wayOf(failure *checks.Failure) string {
	if failure == nil {
		return slowWay
	}
	way := string(failure.Class)
	if failure.Class == checks.ClassStatus {
		way += " " + statusCode.FindString(failure.Message)
	}
	return way + " at " + failure.Step
}

// ways goes by the incident, which is what the operator has seen. It also remembers a journey that has been paused.
func (t *tracked) ways() map[string]string {
	if t == nil {
		return nil
	}
	ways := map[string]string{}
	for _, trouble := range t.Journeys {
		switch trouble.Outcome {
		case checks.Fail:
			ways[trouble.Journey] = wayOf(trouble.Failure)
		case checks.Slow:
			ways[trouble.Journey] = slowWay
		default:
		}
	}
	return ways
}

// excuseFalseAlarm takes a run that is part of a false alarm out of uptime.
func (j *journeyState) excuseFalseAlarm(run *Run) {
	if !j.service.isRetracted() {
		return
	}
	f := j.service.incident.falseAlarm
	if run.Counts() && run.Outcome != checks.Pass && slices.Contains(f.Journeys, j.Name) && !run.StartedAt.Before(f.From) {
		run.Excuse = Retracted
	}
}

// followFalseAlarm takes a run that is part of a false alarm out of uptime, and looks for signs of a real outage in it.
func (j *journeyState) followFalseAlarm(run *Run) {
	if !j.service.isRetracted() || run.Target != "" {
		return
	}
	j.excuseFalseAlarm(run)
	if j.seat != nil && j.seat.poll.leader != j {
		return // one location's runs stand for the quorum
	}
	f := j.service.incident.falseAlarm
	way, isKnown := f.Ways[j.Name]
	if !isKnown || run.Excuse == InMaintenance || wasHeldBack(run.Result) || isQuarantining(run.Result) {
		return
	}
	if f.others[j.Name] == nil {
		f.others[j.Name] = &detector{}
	}
	f.others[j.Name].observe(j.weights, sample{bad: run.Outcome == checks.Fail && wayOf(run.Failure) != way, at: run.StartedAt})
}

// newTrouble says when and how the service began to go wrong in a way that the retraction knows nothing of.
func (f *falseAlarm) newTrouble(s *serviceState) (since time.Time, why string) {
	found := func(at time.Time, reason string) {
		if why == "" || at.Before(since) {
			since, why = at, reason
		}
	}
	for _, j := range s.journeys {
		_, isKnown := f.Ways[j.Name]
		if other := f.others[j.Name]; other != nil && other.active {
			found(other.since, j.Name+" fails in another way than in the false alarm")
		} else if !isKnown && j.deservesPage() {
			found(j.trouble().Since, j.Name+" was no part of the false alarm")
		}
	}
	if f.lostReadiness && s.hasTrouble() && !s.awaitsBadRun() {
		found(s.unreadySince, "the service is no longer ready, as it was in the false alarm")
	}
	return pick.Later(since, f.From), why
}

func (f *falseAlarm) followReadiness(s *serviceState) {
	// After a restart, unreadySince is new even if the service was not ready before. The stored verdict tells them apart.
	isNew := f.incident.Readiness.State != Unready && s.unreadySince.After(f.At)
	f.lostReadiness = s.readiness.State == Unready && (f.lostReadiness || isNew)
}

// outgrowFalseAlarm begins a new episode when a false alarm turns into something else. That is published, counts against
// uptime, and pages again, since on-call takes the incident for harmless. What goes wrong in maintenance is expected,
// and counts only if it outlasts the window.
func (e *Engine) outgrowFalseAlarm(s *serviceState, now time.Time) {
	if !s.isRetracted() {
		return
	}
	t := s.incident
	t.falseAlarm.followReadiness(s)
	since, why := t.falseAlarm.newTrouble(s)
	if why == "" || e.maintenanceFor(s.Name, now) != nil {
		return
	}
	// A journey that was paused for the false alarm owes no recovery, and must not keep the new episode open.
	for _, j := range s.journeys {
		if _, isKnown := t.falseAlarm.Ways[j.Name]; isKnown {
			j.each(func(j *journeyState) { j.owedPasses = 0 })
		}
	}
	t.falseAlarm = nil
	t.Episodes = t.AllEpisodes()
	t.endEpisode(since)
	t.addEpisode(since, now)
	t.markUnusual(why, now)
}
