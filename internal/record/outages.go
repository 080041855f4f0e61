package record

import (
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/pick"
)

// outage is one episode of an incident.
type outage struct {
	incident *alerting.Incident
	alerting.Episode
}

func (o outage) id() string   { return EpisodeID(o.incident.ID, o.Number) }
func (o outage) isOver() bool { return !o.EndedAt.IsZero() }

func (e Entry) latestSource() Source { return e.Sources[len(e.Sources)-1] }

func (v *revision) followIncidents(incidents []alerting.Incident) {
	for at := range incidents {
		i := &incidents[at]
		for _, episode := range i.AllEpisodes() {
			if episode.Impact != "" {
				v.followOutage(outage{i, episode})
			}
		}
		v.closeEarlierEpisodes(*i)
	}
}

func (v *revision) followOutage(o outage) {
	e, wasKnown := v.entries[v.bySource[o.id()]]
	if !wasKnown {
		var isPublic bool
		if e, isPublic = v.publish(o); !isPublic {
			return
		}
	}
	source := e.latestSource()
	if source.Incident != o.incident.ID || source.Episode != o.Number {
		return
	}
	if !o.isOver() {
		v.ongoing[e.ID] = o
	}
	if !e.IsDetecting() || e.AwaitsRecovery {
		return
	}

	component, isPublic := v.component(source.Component)
	if isPublic && o.Impact.Worse(e.worstDetected()) && !v.beganInPrivate(o) {
		at := v.now
		if o.isOver() {
			at = o.EndedAt
		}
		v.add(&e, o.finding(e, o.Impact, component, at))
	}
	switch w := v.followed[e.ID]; {
	case !o.isOver():
		w.troubled = w.troubled[:0]
		for _, t := range o.incident.Journeys {
			w.troubled = append(w.troubled, t.Journey)
		}
	case wasKnown && isPublic && (o.endedUnseen(w.troubled) || component.Service != o.incident.Service):
		e.AwaitsRecovery = true
		v.save(e)
	default:
		v.add(&e, allClear(component, o.EndedAt))
	}
}

// publish gives an outage its entry, unless its service was private at the time, or it is too old to be kept.
func (v *revision) publish(o outage) (e Entry, isPublic bool) {
	listing, isPublic := v.listing(o.incident.Service)
	if !isPublic {
		return e, false
	}
	impact := o.Impact
	if v.beganInPrivate(o) {
		impact = v.presentImpact(o) // its worst may be of the time when it was private
	}
	if impact == "" || o.isOver() && v.now.Sub(o.EndedAt) > KeptFor {
		return e, false
	}
	source := Source{Incident: o.incident.ID, Episode: o.Number, Component: listing.Component}

	if former, found := v.unfinished(listing.ID, o); found {
		former.AwaitsRecovery = false
		if former.IsOngoing() && former.Retraction == nil {
			former.Sources = append(slices.Clip(former.Sources), source) // to customers, both are one outage
			v.save(former)
			return former, true
		}
		v.add(&former, superseded(former, v.now))
	}
	e = Entry{ID: o.id(), Kind: Detected, Components: []Component{listing.Component}, Sources: []Source{source}}
	v.add(&e, o.finding(e, impact, listing.Component, pick.Later(listing.latest().From, o.ImpactSince)))
	return e, true
}

func (v *revision) beganInPrivate(o outage) bool {
	listing, isPublic := v.listing(o.incident.Service)
	return isPublic && o.ImpactSince.Before(listing.latest().From)
}

// presentImpact is "" if the outage is over, or nothing is known of the present.
func (v *revision) presentImpact(o outage) alerting.Impact {
	if o.isOver() || v.service == nil {
		return ""
	}
	status, _ := v.service(o.incident.Service)
	if status.Impact.Worse(o.Impact) {
		return o.Impact
	}
	return status.Impact
}

// unfinished finds the entry of an earlier outage from which the component has not been seen to recover.
func (v *revision) unfinished(componentID string, next outage) (Entry, bool) {
	for id := range v.followed {
		e := v.entries[id]
		_, goesOn := v.ongoing[id]
		if e.Kind != Detected || goesOn {
			continue
		}
		if e.latestSource().Component.ID == componentID && next.OpenedAt.After(e.Updates[0].At) {
			return e, true
		}
	}
	return Entry{}, false
}

// endedUnseen reports an outage that has ended because journeys have left the config, as when one is renamed.
func (o outage) endedUnseen(troubled []string) bool {
	i := o.incident
	hasLeft := func(name string) bool {
		return !slices.ContainsFunc(i.Journeys, func(t alerting.Trouble) bool { return t.Journey == name })
	}
	isLatest := o.Number == i.LatestEpisode().Number
	return isLatest && (len(i.Journeys) == 0 && i.Resolution != "" || slices.ContainsFunc(troubled, hasLeft))
}

// closeEarlierEpisodes resolves the entries that an operator has reopened between episodes, once a later episode has
// ended. Further updates go to the entries of later episodes, so nothing else would.
func (v *revision) closeEarlierEpisodes(i alerting.Incident) {
	for at, episode := range i.Episodes {
		e, isKnown := v.entries[v.bySource[EpisodeID(i.ID, episode.Number)]]
		if !isKnown || !e.IsOngoing() || e.IsDetecting() {
			continue
		}
		following := i.Episodes[at+1:]
		next := slices.IndexFunc(following, func(f alerting.Episode) bool { return f.EndedAt.After(e.Latest().At) })
		if component, isPublic := v.component(e.latestSource().Component); isPublic && next >= 0 {
			v.add(&e, allClear(component, following[next].EndedAt))
		}
	}
}

const (
	// settleFor is how long a component must be better before customers are told, while its incident is still open.
	// A recovery passes through milder impacts, which are not worth an update each.
	settleFor = time.Minute
	// mostFindings bounds the updates of an outage that wavers. After so many, it is not called better until it ends.
	mostFindings = 12
)

// reviewOutages compares each outage that lasts with the present state of its service.
func (v *revision) reviewOutages() {
	var ids []string
	for id := range v.followed {
		ids = append(ids, id)
	}
	for id := range v.ongoing {
		ids = append(ids, id)
	}
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		e := v.entries[id]
		if e.Kind != Detected {
			continue
		}
		if component, isPublic := v.component(e.latestSource().Component); isPublic {
			status, _ := v.service(component.Service)
			v.review(e, component, status)
		} else if e.IsDetecting() {
			e.AwaitsRecovery = false
			v.add(&e, unlisted(component, v.now))
		}
	}
}

func (v *revision) review(e Entry, component Component, status alerting.ServiceStatus) {
	o, isOpen := v.ongoing[e.ID]
	if isOpen && e.Retraction != nil {
		return // its service only seems better, and undoing the retraction must bring the entry back as it was
	}
	told, present := e.detectedImpact(), status.Impact
	if isOpen && present.Worse(o.Impact) {
		present = o.Impact // the engine has not made it part of the incident
	}
	// A hub that was away may still have open what the other has ended.
	isOldNews := v.isShared && told == "" && !hasGoneWrongSince(status, e.Latest().At)
	if isOpen && present.Worse(told) && !status.InMaintenance && !isOldNews {
		v.add(&e, o.finding(e, present, component, v.now))
		told = present
	}
	w := v.followed[e.ID]
	if w == nil {
		return
	}

	if isOpen {
		status = withoutPaused(status)
		present = pick.Worse(present, o.pausedImpact())
	}
	isBetter := told.Worse(present) && isEvident(status, e.AwaitsRecovery)
	if isOpen {
		isBetter = isBetter && len(e.findings()) < mostFindings && (present == "" || e.IsOngoing())
	} else {
		isBetter = isBetter && present == ""
	}
	if !isBetter {
		w.betterSince = time.Time{}
		return
	}
	if w.betterSince.IsZero() {
		w.betterSince = v.now
	}
	isFirstSight := v.isHistory && v.touched[e.ID]
	if (isOpen || e.AwaitsRecovery) && !isFirstSight && v.now.Sub(w.betterSince) < settleFor {
		return
	}
	w.betterSince = time.Time{}
	e.AwaitsRecovery = false
	if present == "" {
		v.add(&e, allClear(component, v.now))
	} else {
		v.add(&e, o.finding(e, present, component, v.now))
	}
}

func hasGoneWrongSince(status alerting.ServiceStatus, since time.Time) bool {
	return slices.ContainsFunc(status.Journeys, func(j alerting.JourneyStatus) bool {
		return j.Last.Outcome != checks.Pass && j.Last.StartedAt.After(since)
	})
}

// pausedImpact is the least that the outage can be while journeys that were paused in it have not been seen to recover.
func (o outage) pausedImpact() alerting.Impact {
	var least alerting.Impact
	for _, t := range o.incident.Journeys {
		if t.Paused && t.Outcome == checks.Fail {
			return alerting.PartialOutage
		}
		if t.Paused {
			least = alerting.Slowness
		}
	}
	return least
}

// worstDetected is the worst impact that probe has published, whatever operators have made of it.
func (e Entry) worstDetected() alerting.Impact {
	var worst alerting.Impact
	for _, u := range e.Updates {
		worst = pick.Worse(worst, u.Impact)
	}
	return worst
}
