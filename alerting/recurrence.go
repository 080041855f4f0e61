package alerting

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/humanize"
)

// RecurrenceWindow is how soon after its end an outage must return to continue its incident. No resolution is held
// for longer.
const RecurrenceWindow = 30 * time.Minute

const (
	// A gap or an episode is usual up to usualFactor times the longest of the latest usualEpisodes.
	usualFactor, usualEpisodes = 3, 10
	// No episode shorter than this is worth a page of its own.
	shortestLasting = 5 * time.Minute
)

// remember keeps a resolved incident in case its outage returns. It leaves out an incident that customers never met,
// one about jobs alone, and one that ended because the config changed.
func (e *Engine) remember(i Incident) {
	unfinished := func(t Trouble) bool { return t.Outcome != checks.Pass }
	if i.Kind != Availability || len(i.Journeys) == 0 || i.OnlyCheckIns() || slices.ContainsFunc(i.Journeys, unfinished) {
		return
	}
	if (i.Impact != "" || i.Withheld != "" || i.Recurrences > 0) && i.ResolvedAt.After(e.recent[i.Subject].ResolvedAt) {
		e.recent[i.Subject] = i
	}
}

func (e *Engine) forgetOldIncidents(now time.Time) {
	maps.DeleteFunc(e.recent, func(_ string, i Incident) bool { return now.Sub(i.ResolvedAt) > RecurrenceWindow })
}

// mayRecur reports whether the service's present trouble can count as the return of an earlier one.
func (e *Engine) mayRecur(s *serviceState, now time.Time) bool {
	standsAlone := func(j *journeyState) bool { return j.inTrouble() && !j.mergesRecurrences() }
	return e.maintenanceFor(s.Name, now) == nil && !slices.ContainsFunc(s.journeys, standsAlone)
}

func (j *journeyState) mergesRecurrences() bool {
	return j.Rule.MergeRecurrences && j.Rule.Consecutive == 0
}

// beginOutage gives a service whose trouble has just begun an incident: the held one, a recent one, or a new one.
func (e *Engine) beginOutage(s *serviceState, verdict Verdict, now time.Time) {
	since := s.troubledSince(verdict).UTC()
	recurs := verdict != AtRisk && e.mayRecur(s, now)
	// A hold can outlast its time when there are no runs, as while probe is stopped. It must not swallow a later page.
	if s.incident != nil && (!recurs || s.incident.heldTooLong(now) || !since.Before(s.incident.HeldUntil)) {
		e.resolveRecovered(s, now)
	}
	former, found := e.recent[s.Name]
	switch {
	case s.incident != nil:
		s.incident.leaveHold(s, since, now)
	case recurs && found && now.Sub(former.ResolvedAt) < RecurrenceWindow:
		s.incident = e.reopen(former, since, now)
	default:
		s.incident = e.openIncident(Incident{Kind: Availability, Subject: s.Name, Since: since}, now)
	}
	if verdict != AtRisk {
		delete(e.recent, s.Name)
	}
}

// reopen continues a resolved incident. Everybody was told that it was over, so it forgets who was told, the severity
// and the acknowledgement.
func (e *Engine) reopen(former Incident, since, now time.Time) *tracked {
	e.closePagesNow(former.ID, now)
	t := &tracked{Incident: former}
	t.addEpisode(since, now)
	t.Told = nil
	t.Affected = nil
	t.Severity = ""
	t.AcknowledgedBy, t.AcknowledgedAt = "", time.Time{}
	t.note(now, "opened again: the outage recurs")
	e.open[keyOf(former)] = t
	return t
}

// leaveHold begins an episode of a held incident. That pages nobody, unless only journeys that are new to it fail.
func (t *tracked) leaveHold(s *serviceState, since, now time.Time) {
	known := make(map[string]bool, len(t.Journeys))
	for _, trouble := range t.Journeys {
		known[trouble.Journey] = true
	}
	t.addEpisode(since, now)
	// An escalation that was held back until its episode had ended is no longer owed.
	if !slices.ContainsFunc(t.Told, func(told Told) bool { return told.Severity == Critical }) {
		t.Severity = Warning
	}
	failsAgain := func(j *journeyState) bool { return j.isFailing() && known[j.Name] }
	if !slices.ContainsFunc(s.journeys, failsAgain) && slices.ContainsFunc(s.journeys, (*journeyState).isFailing) {
		t.markUnusual("other journeys fail this time", now)
	}
}

// followRecurrence is called while an episode lasts.
func (t *tracked) followRecurrence(s *serviceState, now time.Time) {
	if t.Recurrences == 0 {
		return
	}
	t.recordEpisode()
	episode := t.LatestEpisode()
	stillFails := func(j *journeyState) bool { return j.isFailing() && j.last.Outcome == checks.Fail }
	if now.Sub(episode.OpenedAt) > t.usualLength() && slices.ContainsFunc(s.journeys, stillFails) {
		t.markUnusual("it lasts much longer this time", now)
	}
}

// markUnusual makes an episode page the destinations that it has not paged yet. An acknowledgement from an earlier
// episode lapses, since it was given for a different fault.
func (t *tracked) markUnusual(why string, now time.Time) {
	episode := t.LatestEpisode()
	if episode.Unusual != "" || !slices.ContainsFunc(t.Told, t.missedEpisode) {
		return
	}
	episode.Unusual = why
	t.setLatestEpisode(episode)
	t.note(now, why)
	if t.AcknowledgedAt.Before(episode.OpenedAt) {
		t.lapseAcknowledgement(why, now)
	}
	t.changed = true
}

// missedEpisode reports whether a destination has had no page since the latest episode began.
func (t *tracked) missedEpisode(told Told) bool {
	return told.Episode < t.LatestEpisode().Number
}

// owesPage reports whether a destination has yet to be paged for an unusual episode, or for a refusal that became an outage.
func (t *tracked) owesPage(told Told) bool {
	if t.outgrewRefusal(told) {
		return true
	}
	return t.Recurrences > 0 && t.LatestEpisode().Unusual != "" && t.missedEpisode(told) && t.AcknowledgedAt.IsZero()
}

func (t *tracked) latestEpisodes() []Episode {
	return t.Episodes[max(0, len(t.Episodes)-usualEpisodes):]
}

// usualLength is how long an episode may last before it is unusual.
func (t *tracked) usualLength() time.Duration {
	var longest time.Duration
	for _, episode := range t.latestEpisodes() {
		if !episode.EndedAt.IsZero() {
			longest = max(longest, episode.EndedAt.Sub(episode.Since))
		}
	}
	return min(max(usualFactor*longest, shortestLasting), RecurrenceWindow)
}

// usualGap is how long the outage must stay away to be taken for gone.
func (t *tracked) usualGap() time.Duration {
	var longest time.Duration
	episodes := t.latestEpisodes()
	for at := 1; at < len(episodes); at++ {
		longest = max(longest, episodes[at].OpenedAt.Sub(episodes[at-1].EndedAt))
	}
	return min(usualFactor*longest, RecurrenceWindow).Round(time.Second)
}

// holdOrResolve ends the episode of a service that has recovered, and resolves its incident unless that is to be held.
func (e *Engine) holdOrResolve(s *serviceState, now time.Time) {
	t := s.incident
	if !t.Held() {
		t.sumUp()
	}
	t.Readiness = s.readiness
	e.endWait(t, now)
	if !e.mayHold(t) {
		e.resolveRecovered(s, now)
		return
	}
	if !t.Held() {
		t.hold(now)
	}
	// A run that has just failed may be the outage coming back.
	returning := func(trouble Trouble) bool { return e.journeys[trouble.Journey].suspect() }
	if !now.Before(t.HeldUntil) && !slices.ContainsFunc(t.Journeys, returning) {
		e.resolveRecovered(s, now)
	}
}

// heldTooLong reports a hold that has reached its cap. It then ends even without runs, since the recovery was seen.
func (t *tracked) heldTooLong(now time.Time) bool {
	return t.Held() && now.Sub(t.LatestEpisode().EndedAt) >= RecurrenceWindow
}

// mayHold is false for an incident that nobody has heard of, since holding it would spare no page.
func (e *Engine) mayHold(t *tracked) bool {
	merges := func(trouble Trouble) bool { return e.journeys[trouble.Journey].mergesRecurrences() }
	return t.Recurrences > 0 && len(t.Told) > 0 && slices.ContainsFunc(t.Journeys, merges)
}

func (t *tracked) hold(now time.Time) {
	t.endEpisode(now)
	t.HeldUntil = now.Add(t.usualGap()).UTC()
	t.Verdict = Healthy
	t.Cause = ""
	if !t.AwaitsApproval() {
		t.Withheld, t.WithheldSince = "", time.Time{}
	}
	t.endGathering()
	detail := fmt.Sprintf("%s The latest ended at %s. The incident resolves at %s unless the outage returns.",
		t.episodeCount(), clock(now), clock(t.HeldUntil))
	t.describe(t.Severity, cmp.Or(t.partialRecovery(), t.Service+" has recovered for now, but its outage recurs"), detail, now)
}

// endRecurrence prepares the resolution of an incident that has recurred. It is dated at the last episode's end.
func (t *tracked) endRecurrence(now time.Time) {
	t.endEpisode(now)
	episode := t.LatestEpisode()
	t.Verdict, t.Title = episode.Verdict, episode.Title
	t.ResolvedAt = episode.EndedAt
	t.HeldUntil = time.Time{}
	t.Detail = fmt.Sprintf("%s The latest began at %s.", t.episodeCount(), clock(episode.Since))
}

func (e *Engine) resolveRecovered(s *serviceState, now time.Time) {
	t := s.incident
	resolution := s.Name + " has recovered"
	if t.Recurrences > 0 {
		t.endEpisode(now)
		resolution = fmt.Sprintf("%s recovered at %s from the last of %s", s.Name, clock(t.LatestEpisode().EndedAt), t.episodes())
	}
	resolution = cmp.Or(t.partialRecovery(), resolution)
	if t.AwaitsApproval() {
		t.Detail = notApproved(t.ID)
	} else if t.Withheld != "" {
		t.Detail = neverPublished
	}
	if detail, left := e.pastAddresses(t.Journeys); detail != "" {
		t.Detail = detail
		if len(left) > 0 {
			resolution += "; " + isOrAre(left) + " no longer in DNS"
		}
	}
	e.resolve(t, resolution, now)
	e.remember(t.Incident)
}

// recurrenceDetail is the incident's detail during an episode. It is empty for the first.
func (t *tracked) recurrenceDetail() string {
	if t.Recurrences == 0 {
		return ""
	}
	episode := t.LatestEpisode()
	detail := fmt.Sprintf("The outage recurs. %s This one began at %s", t.episodeCount(), clock(episode.Since))
	if episode.Unusual != "" {
		detail += ", and " + episode.Unusual
	}
	return detail + ". The incident will stay open until the outage has stayed away for " + humanize.Duration(t.usualGap()) + "."
}

func (t *tracked) episodeCount() string {
	return fmt.Sprintf("There have been %s since %s.", t.episodes(), clock(t.Since))
}

func (t *tracked) episodes() string { return humanize.Count(t.Recurrences+1, "episode") }

func clock(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }
