package diagnosis

import (
	"fmt"
	"slices"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/checks"
	"github.com/probe/probe/internal/humanize"
)

// Deploys is the deploy markers that bear on an incident, and what it takes to weigh them.
type Deploys struct {
	// Markers has those of Service and of the services that it depends on, oldest first.
	Service string
	Markers []alerting.Deploy
	// Every is the time between the leading journey's runs, and PassesSince counts its passes since the last bad run.
	Every       time.Duration
	PassesSince int
	// FirstEpisode is when the trouble first began, if it has come back since.
	FirstEpisode time.Time
}

const (
	// rolloutTakes is how far apart a marker and the first effect of its deploy may be, in either direction.
	rolloutTakes = 5 * time.Minute
	// A deploy within worthMentioning of the trouble is told, even if it is no lead.
	worthMentioning = 30 * time.Minute
	// With routineDeploys others in routineSpans times the span of a lead, a quarter of all moments have a deploy just before.
	routineDeploys = 3
	routineSpans   = 12
)

// leadSpan is how long before the trouble a deploy is a lead. A journey that runs seldom cannot notice a fault sooner.
func (d Deploys) leadSpan() time.Duration {
	const fewRuns = 10
	return max(rolloutTakes, min(fewRuns*d.Every, 3*rolloutTakes), d.Every)
}

// between returns the markers after one time, up to another.
func (d Deploys) between(after, until time.Time) []alerting.Deploy {
	return where(d.Markers, func(m alerting.Deploy) bool { return m.At.After(after) && !m.At.After(until) })
}

// HasLead reports whether a deploy came shortly before a time.
func (d Deploys) HasLead(at time.Time) bool { return len(d.between(at.Add(-d.leadSpan()), at)) > 0 }

func (d Deploys) isOwn(m alerting.Deploy) bool { return m.Service == d.Service }

// likeliest is the last of the service's own markers, or else the last of all. It needs at least one.
func (d Deploys) likeliest(markers []alerting.Deploy) alerting.Deploy {
	if own := where(markers, d.isOwn); len(own) > 0 {
		return own[len(own)-1]
	}
	return markers[len(markers)-1]
}

// name is the subject of a sentence about a deploy.
func (d Deploys) name(m alerting.Deploy) string {
	if d.isOwn(m) {
		return m.Service + " " + m.Version
	}
	return fmt.Sprintf("%s %s, which %s depends on,", m.Service, m.Version, d.Service)
}

// othersBefore counts the earlier deploys that would have been taken for a lead just as well. Markers within a minute of
// each other are one release.
func (d Deploys) othersBefore(suspect alerting.Deploy, span time.Duration) int {
	releases := 0
	counted := suspect.At
	for _, m := range slices.Backward(d.between(suspect.At.Add(-span), suspect.At)) {
		isRival := d.isOwn(m) || !d.isOwn(suspect)
		if isRival && counted.Sub(m.At) >= time.Minute {
			releases++
			counted = m.At
		}
	}
	return releases
}

// onset is when the first bad run began, and what to call that run. A deploy between two episodes comes after the onset.
func (f Facts) onset() (at time.Time, called string) {
	at = f.Since
	for _, earlier := range []time.Time{f.Bad[0].StartedAt, f.Deploys.FirstEpisode} {
		if !earlier.IsZero() && earlier.Before(at) {
			at = earlier
		}
	}
	if f.Bad[0].Outcome == checks.Slow {
		return at, "the first slow run"
	}
	return at, "the first failure"
}

func timeApart(a, b time.Time) string {
	return humanize.Duration(max(time.Second, a.Sub(b).Abs().Round(time.Second)))
}

// deployBefore weighs the deploys before the first episode, and those before the present one.
func deployBefore(f Facts) []statement {
	first := deployBeforeOnset(f)
	suspect, hasLead := f.leadOfReturn()
	if !hasLead {
		return first
	}
	d := f.Deploys
	text := fmt.Sprintf("%s was deployed %s before the trouble came back", d.name(suspect), timeApart(f.Since, suspect.At))
	failsAnew := f.Course.FormerSignature != "" && f.Course.FormerSignature != f.Course.Signature
	switch {
	case d.othersBefore(suspect, routineSpans*d.leadSpan()) >= routineDeploys:
		text += ", but that may be chance: deploys are frequent"
	case failsAnew:
		return found("deploy", text+" in another form")
	case len(first) > 0 && first[0].isCause():
		return found("deploy", first[0].text+"; "+text)
	default:
		text += ", but it had first begun " + timeApart(suspect.At, d.FirstEpisode) + " before that deploy"
	}
	return append(found("deploy_nearby", text), first...)
}

// leadOfReturn finds a deploy shortly before the present episode. One that was marked during the last episode may be its cure.
func (f Facts) leadOfReturn() (alerting.Deploy, bool) {
	d := f.Deploys
	episodes := f.Course.Episodes
	if len(f.Bad) == 0 || len(episodes) < 2 {
		return alerting.Deploy{}, false
	}
	lastEnded := episodes[len(episodes)-2].Until
	leads := where(d.between(f.Since.Add(-d.leadSpan()), f.Since), func(m alerting.Deploy) bool { return m.At.After(lastEnded) })
	if len(leads) == 0 {
		return alerting.Deploy{}, false
	}
	return d.likeliest(leads), true
}

// doubtIfNew ends a sentence about a deploy, if no pass shows that all was well before it.
func (f Facts) doubtIfNew(suspect alerting.Deploy) (doubt string, isInDoubt bool) {
	pass := f.Course.StoredPass
	switch {
	case !f.Usual.StartedAt.IsZero():
		return "", false
	case !pass.IsZero() && suspect.At.Sub(pass) <= f.Deploys.leadSpan():
		return "", false
	case !pass.IsZero():
		return ", but the last pass was " + timeApart(suspect.At, pass) + " before it, so the trouble may be older", true
	case f.Course.PastUnread:
		return "", true
	}
	return ", but probe has no earlier pass to show that the trouble is new", true
}

// deployBeforeOnset finds a deploy that came shortly before the trouble. It is a cause only if chance explains that badly.
func deployBeforeOnset(f Facts) []statement {
	d := f.Deploys
	if len(f.Bad) == 0 || len(d.Markers) == 0 {
		return nil
	}
	began, firstBad := f.onset()
	leads := d.between(began.Add(-d.leadSpan()), began)
	if len(leads) == 0 {
		return deployLongBefore(f)
	}
	suspect := d.likeliest(leads)
	text := fmt.Sprintf("%s was deployed %s before %s", d.name(suspect), timeApart(began, suspect.At), firstBad)
	span := routineSpans * d.leadSpan()
	if others := d.othersBefore(suspect, span); others >= routineDeploys {
		const format = "%s, but that may be chance: there were %d other deploys in the %s before it"
		return found("deploy_nearby", fmt.Sprintf(format, text, others, humanize.Duration(span)))
	}
	if doubt, isInDoubt := f.doubtIfNew(suspect); isInDoubt {
		return found("deploy_nearby", text+doubt)
	}
	if earlier, happened := f.sameWithoutDeploy(began); happened {
		const format = "%s, but it failed in the same way %s earlier, with no deploy just before"
		return found("deploy_nearby", fmt.Sprintf(format, text, timeApart(began, earlier.Since)))
	}
	if f.continuesClimb() && f.Course.Climb.Over > 2*began.Sub(suspect.At) {
		return found("deploy_nearby", text+", but runs had been growing slower long before it")
	}
	var alongside []string
	for _, m := range leads {
		if m != suspect {
			alongside = append(alongside, m.Service+" "+m.Version)
		}
	}
	if len(alongside) > 0 {
		text += "; also deployed about then: " + humanize.List(alongside, 3)
	}
	return found("deploy", text)
}

// sameWithoutDeploy finds an incident of the last day which shows that this failure needs no deploy.
func (f Facts) sameWithoutDeploy(began time.Time) (EarlierIncident, bool) {
	d := f.Deploys
	for _, earlier := range slices.Backward(f.Course.earlierAlike()) {
		nearby := d.between(earlier.Since.Add(-d.leadSpan()), earlier.Since)
		if began.Sub(earlier.Since) < 24*time.Hour && len(nearby) == 0 {
			return earlier, true
		}
	}
	return EarlierIncident{}, false
}

// deployLongBefore tells of the last deploy before the trouble, when that is too old to be a lead.
func deployLongBefore(f Facts) []statement {
	d := f.Deploys
	began, firstBad := f.onset()
	earlier := d.between(time.Time{}, began)
	if len(earlier) == 0 {
		return nil
	}
	last := earlier[len(earlier)-1]
	if began.Sub(last.At) <= worthMentioning {
		text := fmt.Sprintf("%s was deployed %s before %s", d.name(last), timeApart(began, last.At), firstBad)
		if f.Usual.StartedAt.After(last.At) && f.Usual.StartedAt.Before(began) {
			text += ", and a run still passed " + timeApart(f.Usual.StartedAt, last.At) + " after it"
		}
		return found("deploy_nearby", text)
	}
	if len(d.between(began, began.Add(rolloutTakes))) > 0 {
		return nil // that one may have been marked late
	}
	return excluded("deploy", fmt.Sprintf("no deploy was marked in the %s before %s", timeApart(began, last.At), firstBad))
}

// deployAfter tells of a deploy that was marked once the trouble had begun. It is never given as the cause.
func deployAfter(f Facts) []statement {
	d := f.Deploys
	if len(f.Bad) == 0 || len(d.Markers) == 0 {
		return nil
	}
	began, firstBad := f.onset()
	later := where(d.Markers, func(m alerting.Deploy) bool { return m.At.After(began) })
	if len(later) == 0 {
		return nil
	}
	latest := later[len(later)-1]
	lastBad := f.Bad[len(f.Bad)-1].StartedAt
	// Among failures that come and go, a few passes in a row are no recovery.
	recovered := d.PassesSince >= 2 && d.PassesSince >= 5*(f.Runs-len(f.Bad))/len(f.Bad)
	if recovered && lastBad.Sub(latest.At).Abs() <= d.leadSpan() {
		const format = "runs pass again since about when %s was deployed: the last %d did"
		return found("deploy_then_recovery", fmt.Sprintf(format, d.name(latest), d.PassesSince))
	}
	if lead, hasLead := f.leadOfReturn(); hasLead && !latest.At.After(lead.At) {
		return nil // it is told as coming before this episode
	}
	// After a deploy that came just before the trouble, the next one is more likely its rollback.
	if latest.At.Sub(began) <= rolloutTakes && !d.HasLead(began) {
		const format = "%s was marked as deployed %s after %s; if that was the end of its rollout, the rollout may be the cause"
		return found("deploy_marked_late", fmt.Sprintf(format, d.name(latest), timeApart(latest.At, began), firstBad))
	}
	text := fmt.Sprintf("%s was deployed %s after %s", d.name(latest), timeApart(latest.At, began), firstBad)
	switch changed := f.Course.Change.At; {
	case changed.After(latest.At) && changed.Sub(latest.At) <= d.leadSpan():
		text += ", and " + timeApart(changed, latest.At) + " before the failure changed"
	case lastBad.Sub(latest.At) > rolloutTakes && !recovered:
		text += ", and has not ended the trouble"
	}
	return found("deploy_since", text)
}
