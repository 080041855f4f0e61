package hub

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/probe/probe/alerting"
	"github.com/probe/probe/internal/humanize"
)

const (
	// RelayedPrefix begins the subjects of the agents' own conditions.
	RelayedPrefix = "agent:"
	// settleTime is how long an agent that is back gets to find out which of its troubles that has ended.
	settleTime  = 10 * time.Second
	mostRelayed = 200
)

// complaint is a condition of one agent.
type complaint struct {
	alerting.Condition
	location, place string
}

// relay raises the agents' own conditions, each once for all the places that have it.
func (f findings) relay() {
	voting, bySubject := 0, map[string][]complaint{}
	for _, l := range inOrder(f.locations) {
		speakers := f.speakers(l)
		voting += min(len(speakers), 1)
		for _, a := range speakers {
			for subject, c := range a.conditions {
				if a.heardAt.Sub(a.backAt) >= settleTime || f.isRaised(RelayedPrefix+subject) {
					c.Title = strings.TrimSuffix(c.Title, " (shard "+a.shard+")") // the place says so
					bySubject[subject] = append(bySubject[subject], complaint{c, l.name, placeOf(l, a.shard)})
				}
			}
		}
	}
	for _, subject := range first(slices.Sorted(maps.Keys(bySubject)), mostRelayed) {
		f.found[RelayedPrefix+subject] = join(bySubject[subject], voting)
	}
}

// join has the words of the first complaint. It is as grave for the fleet as for an agent only if it holds at every location.
func join(all []complaint, voting int) alerting.Condition {
	c := all[0].Condition
	locations := map[string]bool{}
	var places, others, unchecked []string
	for _, other := range all {
		locations[other.location] = true
		if other.Title == c.Title {
			places = append(places, other.place)
		} else {
			others = append(others, "At "+other.place+": "+strings.TrimPrefix(other.Title, "probe: ")+".")
		}
		if other.Unchecked != "" && !slices.Contains(unchecked, other.Unchecked) {
			unchecked = append(unchecked, other.Unchecked)
		}
		if !other.Since.IsZero() && other.Since.Before(c.Since) {
			c.Since = other.Since
		}
	}
	if len(locations) < voting {
		c = alerting.Condition{Severity: alerting.Warning, Title: c.Title, Detail: c.Detail, Since: c.Since}
	}
	if slices.ContainsFunc(all, func(other complaint) bool { return other.Detail != c.Detail }) {
		c.Detail = "At " + all[0].place + ": " + c.Detail
	}
	c.Title += " (at " + humanize.List(places, shown) + ")"
	c.Detail = strings.Join(append([]string{c.Detail}, first(others, shown)...), " ")
	c.Unchecked = strings.Join(unchecked, "\n")
	return c
}

// speakers lists the agents whose conditions stand. One that has gone quiet has not said that they are mended.
func (f findings) speakers(l *location) (speakers []*agent) {
	for _, s := range inOrder(l.seats) {
		isReportedSilent := s.isSilent && f.isRaised(silentPrefix+l.name)
		if s.holder != nil && !l.isUnlisted && !isReportedSilent {
			speakers = append(speakers, s.holder)
		}
	}
	return speakers
}
