package alerting

import (
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/checks"
)

func isFailingVote(v Vote) bool { return v.Verdict.Severity() == Critical }
func isSlowVote(v Vote) bool    { return v.Verdict == Degraded }
func isPassingVote(v Vote) bool { return v.Verdict == Healthy || v.Verdict == AtRisk }
func isMissingVote(v Vote) bool { return v.Verdict == NoData && v.Outcome == "" }

// isLostVote reports a location that was in trouble when it lost its vote.
func isLostVote(v Vote) bool { return v.Verdict == NoData && v.Outcome != "" }

// isStillBadVote leaves out a location that passes again, and only lacks the runs to recover.
func isStillBadVote(v Vote) bool { return v.Verdict.Worse(AtRisk) && v.Last.Outcome != checks.Pass }

// names lists the locations that are of any of the kinds. It is empty for nil.
func (v *Votes) names(kinds ...func(Vote) bool) (names []string) {
	if v == nil {
		return nil
	}
	for _, vote := range v.Locations {
		if slices.ContainsFunc(kinds, func(is func(Vote) bool) bool { return is(vote) }) {
			names = append(names, vote.Name)
		}
	}
	return names
}

// sameAs ignores the counts.
func (v *Votes) sameAs(other *Votes) bool {
	if v == nil || other == nil {
		return v == other
	}
	return slices.EqualFunc(v.Locations, other.Locations, func(a, b Vote) bool {
		return a.LocationVerdict == b.LocationVerdict && a.Outcome == b.Outcome
	})
}

// locationsThat lists the locations that are of any of the kinds for any of the journeys.
func locationsThat(troubles []Trouble, kinds ...func(Vote) bool) (names []string) {
	for _, t := range troubles {
		names = append(names, t.Votes.names(kinds...)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func without(names, others []string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(others, name) })
}

// minorityHeadline gives "checkout: pay fails from eu-west only; ap-south and us-east pass".
func minorityHeadline(i Incident) string {
	kind, one, several := isFailingVote, " fails", " fail"
	if len(locationsThat(i.Journeys, kind)) == 0 {
		kind, one, several = isSlowVote, " is slow", " are slow"
	}
	var journeys []string
	var troubles []Trouble
	for _, t := range i.Journeys {
		if len(t.Votes.names(kind)) > 0 {
			journeys, troubles = append(journeys, t.Journey), append(troubles, t)
		}
	}
	title := i.Service + ": " + withVerb(journeys, one, several)
	if len(journeys) == 1 && journeys[0] == i.Service {
		title = i.Service + one
	}
	title += " from " + listNames(locationsThat(troubles, kind))
	// A location may be the next to fail if its latest run was bad, or came before the trouble.
	since := slices.MaxFunc(troubles, func(a, b Trouble) int { return a.Since.Compare(b.Since) }).Since
	isUnclear := func(v Vote) bool {
		return v.Verdict == NoData || isPassingVote(v) && (v.Last.Outcome != checks.Pass || v.Last.StartedAt.Before(since))
	}
	unclear := locationsThat(troubles, isUnclear)
	if len(unclear) == 0 {
		title += " only"
	}
	others := slices.Concat(unclear, locationsThat(troubles, isFailingVote, isSlowVote))
	if passing := without(locationsThat(troubles, isPassingVote), others); len(passing) > 0 {
		title += "; " + withVerb(passing, " passes", " pass")
	}
	return title
}

func withVerb(names []string, one, several string) string {
	if len(names) == 1 {
		return names[0] + one
	}
	return listNames(names) + several
}

// locationDetail says which locations cannot tell how the journeys do. It is empty if all can.
func locationDetail(troubles []Trouble) string {
	var sentences []string
	lost := locationsThat(troubles, isLostVote)
	if len(lost) > 0 {
		sentences = append(sentences, "No more data comes from "+listNames(lost)+", where the trouble was not seen to end.")
	}
	if missing := without(locationsThat(troubles, isMissingVote), lost); len(missing) > 0 {
		sentences = append(sentences, "There is no verdict from "+listNames(missing)+".")
	}
	return strings.Join(sentences, " ")
}

// minorityDetail tells of the service's journeys that are in trouble at fewer locations than the quorum.
func (s *serviceState) minorityDetail(now time.Time) string {
	var sentences []string
	for _, j := range s.journeys {
		if j.inTrouble() || !slices.ContainsFunc(j.members(), (*journeyState).votesBad) || len(sentences) == journeysShown {
			continue
		}
		sentences = append(sentences, j.Name+" is in trouble from "+listNames(j.votes(now).names(isStillBadVote))+", which is no quorum.")
	}
	return strings.Join(sentences, " ")
}

// lostLocations lists those that fell silent while they saw the incident's trouble.
func (t *tracked) lostLocations() []string {
	if len(t.Journeys) == 0 {
		return t.lostUnready
	}
	return locationsThat(t.Journeys, isLostVote)
}

// partialRecovery is the resolution of an incident that some locations have not seen end. It is empty for any other.
func (t *tracked) partialRecovery() string {
	bad, lost := locationsThat(t.Journeys, isStillBadVote), t.lostLocations()
	if len(bad)+len(lost)+len(t.departed) == 0 {
		return ""
	}
	text := t.Service + " is in trouble at fewer locations than its quorum"
	if passing := without(locationsThat(t.Journeys, isPassingVote), slices.Concat(bad, lost)); len(passing) > 0 {
		text = t.Service + " passes from " + listNames(passing)
	}
	if len(bad) > 0 {
		text += "; it is still in trouble from " + listNames(bad)
	}
	if len(lost) > 0 {
		text += "; " + withVerb(lost, " has", " have") + " fallen silent, and no recovery was seen there"
	}
	if len(t.departed) > 0 {
		text += "; it no longer runs from " + listNames(t.departed)
	}
	return text
}

// describeLocations keeps the detail of an incident true while the quorum says nothing of it.
func (t *tracked) describeLocations(before []Trouble) {
	if was, is := locationDetail(before), locationDetail(t.Journeys); was != is && !t.Held() {
		t.dropDetail(was)
		t.Detail = strings.TrimSpace(t.Detail + " " + is)
	}
}
