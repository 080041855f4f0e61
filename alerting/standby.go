package alerting

import (
	"maps"
	"slices"
	"time"
)

// Of several hubs, one decides. The engines of the others weigh the same runs, but take their incidents from that one.

const renewEvery = time.Minute

// standby is the state of an engine among several. It is zero for one that has always decided.
type standby struct {
	isOn bool
	// watchedSince is when the engine was made.
	watchedSince time.Time
	// own is nil unless the hub is alone. It has the ids of the incidents that the hub has opened since.
	own map[string]bool
	// renewedAt is when it last renewed the fleet's alerts.
	renewedAt time.Time
	// early has, by id, the retractions of incidents that have not been adopted yet.
	early map[string]Retraction

	// parked has, by id, the incidents that were taken over and wait for their grounds, until parkedUntil.
	parked      map[string]*tracked
	parkedUntil time.Time
}

// StandBy makes the engine leave its incidents as they are, and notify nobody, until TakeOver. What operators do
// to them still comes back in [Changes].
//
// isAlone says that no other hub can be asked. The engine then opens, announces and resolves incidents of its own, for
// its conditions and for missed check-ins.
func (e internalEngine) StandBy(isAlone bool) {
	e.standby.isOn = true
	if e.standby.watchedSince.IsZero() {
		e.standby.watchedSince = e.startedAt
	}
	for id, t := range e.standby.parked {
		delete(e.standby.parked, id)
		e.put(t)
	}
	if !isAlone {
		e.standby.own = nil
	} else if e.standby.own == nil {
		e.standby.own = map[string]bool{}
	}
}

// Adopt makes an incident what the deciding hub says that it is. If it is or was open, it comes back in the next [Changes].
func (e internalEngine) Adopt(i Incident, now time.Time) {
	t := e.open[keyOf(i)]
	if t == nil || t.ID != i.ID {
		t = e.find(i.ID) // its subject may have been renamed
	}
	if t != nil || !i.Resolved() {
		e.pending.Incidents = append(e.pending.Incidents, i)
	}
	if t == nil {
		t = &tracked{}
	} else {
		e.remove(t)
		e.forgetEndedTrouble(i, now)
	}
	t.Incident, t.changed, t.savedAt = i, false, now
	if e.recent[i.Subject].ID == i.ID || !i.Resolved() && i.Kind == Availability && len(i.Journeys) > 0 && !i.Minority {
		delete(e.recent, i.Subject)
	}
	if i.Resolved() {
		e.remember(i)
	} else {
		t.followDestinations(nil, e.destinations)
		e.put(t)
	}
	for id, r := range e.standby.early {
		if r.Incident == i.ID {
			delete(e.standby.early, id)
			r.Ways = t.ways()
			e.pending.Retractions = append(e.pending.Retractions, e.watchFalseAlarm(r, now))
		}
	}
}

// putOff keeps a retraction that has come before its incident, which would otherwise be taken to be over.
func (s *standby) putOff(r Retraction, t *tracked) bool {
	const most = 1000
	delete(s.early, r.ID())
	if !s.isOn || t != nil || r.Undone || !r.Until.IsZero() || len(s.early) >= most {
		return false
	}
	if s.early == nil {
		s.early = map[string]Retraction{}
	}
	s.early[r.ID()] = r
	return true
}

// put makes an incident the open one of its subject.
func (e *Engine) put(t *tracked) {
	e.open[keyOf(t.Incident)] = t
	if s := e.byName[t.Subject]; s != nil && t.Kind == Availability {
		s.incident, s.calm = t, false
	}
}

func (e *Engine) remove(t *tracked) {
	delete(e.open, keyOf(t.Incident))
	if s := e.byName[t.Subject]; s != nil && s.incident == t {
		s.incident = nil
	}
}

// AdoptSilence adds a silence that has its id already, or brings its end forward. If that is news, it comes back in [Changes].
func (e internalEngine) AdoptSilence(s Silence) {
	at := slices.IndexFunc(e.silences, func(known Silence) bool { return known.ID == s.ID })
	switch {
	case at < 0:
		e.silences = append(e.silences, s)
	case s.Until.Before(e.silences[at].Until):
		e.silences[at] = s
	default:
		return
	}
	e.pending.Silences = append(e.pending.Silences, s)
}

// decideOwn is Decide for an engine that stands by.
func (e *Engine) decideOwn(now time.Time) {
	for _, s := range e.services {
		e.watch(s, now)
	}
	if e.standby.own == nil {
		return
	}
	maps.DeleteFunc(e.conditions, func(subject string, _ Condition) bool {
		t := e.open[incidentKey{Monitor, subject}]
		return t != nil && !e.standby.own[t.ID]
	})
	e.withOwnOnly(func() {
		for _, s := range e.causal {
			if s.incident == nil && s.hasOnlyCheckInTrouble() || s.incident != nil && e.standby.own[s.incident.ID] {
				// An incident of the fleet's must not be opened again.
				delete(e.recent, s.Name)
				e.evaluateAvailability(s, now)
			}
		}
		e.noneStuckUntil = now.Add(time.Second) // without the fleet, no journey gives data
		e.evaluateMonitor(now)
	})
}

// watch keeps a service's status up to date, as an evaluation would.
func (e *Engine) watch(s *serviceState, now time.Time) {
	if b := s.budget; b != nil && now.Sub(b.judgedAt) >= 10*time.Second {
		b.judgedAt, b.failedSince = now, false
		b.status = s.budgetStatus(now)
	}
	if s.calm || e.fleet == nil {
		return
	}
	s.electAll(now)
	if !s.readinessReported {
		e.pollReadiness(s, now)
	}
	for _, j := range s.journeys {
		if j.seat != nil && (s.incident == nil || s.incident.Held()) {
			j.seat.poll.forgetLostTroubles()
		}
	}
	s.calm = s.incident == nil && s.readiness.State != Unready && !s.hasTrouble() && !s.hasTroubleSomewhere()
}

func (s *serviceState) hasOnlyCheckInTrouble() bool {
	return s.hasTrouble() && !slices.ContainsFunc(s.journeys, func(j *journeyState) bool { return j.inTrouble() && !j.CheckIn })
}

// withOwnOnly hides the fleet's incidents from work, and takes every incident that work leaves open for this hub's own.
func (e *Engine) withOwnOnly(work func()) {
	all, closing := e.open, e.closing
	e.open, e.closing = map[incidentKey]*tracked{}, nil
	for key, t := range all {
		if e.standby.own[t.ID] {
			e.open[key] = t
			delete(all, key)
		}
	}
	work()
	for key, t := range e.open {
		e.standby.own[t.ID] = true
		all[key] = t
	}
	e.open, e.closing = all, append(closing, e.closing...)
}

// announceOwn is Announce for an engine that stands by.
func (e *Engine) announceOwn(now time.Time) Changes {
	for _, t := range e.open {
		if t.changed && !e.standby.own[t.ID] {
			t.changed = false
			e.pending.Incidents = append(e.pending.Incidents, t.Incident)
		}
	}
	var changes Changes
	e.withOwnOnly(func() {
		e.standby.isOn = false
		changes = e.Announce(now)
		e.standby.isOn = true
	})
	changes.Notifications = slices.DeleteFunc(changes.Notifications, func(n Notification) bool { return !e.standby.own[n.Incident.ID] })
	if e.standby.own != nil && now.Sub(e.standby.renewedAt) >= renewEvery {
		e.standby.renewedAt = now
		changes.Notifications = append(changes.Notifications, e.renewals(now)...)
	}
	return changes
}

// renewals keep the fleet's alerts from expiring, which would look like a recovery, when no hub may be left to refresh them.
func (e *Engine) renewals(now time.Time) []Notification {
	for _, t := range e.openInOrder() {
		for _, d := range e.toldDestinations(t) {
			if d.Expires && !e.standby.own[t.ID] {
				e.notify(t, d, Updated, nil, now)
			}
		}
	}
	renewals := e.pending.Notifications
	e.pending.Notifications = nil
	for at := range renewals {
		renewals[at].OnlyRenews = true
	}
	return renewals
}
