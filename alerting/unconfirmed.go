package alerting

import (
	"cmp"
	"slices"
	"time"
)

// Each unconfirmed dry run may have been a real write, so an incident counts them all. This file passes the counts
// from the journeys to the incident.

func (j *journeyState) noteUnconfirmed() {
	j.failing.change((*detector).noteUnconfirmed)
	j.slowness.change((*detector).noteUnconfirmed)
}

func (j *journeyState) forgetUnconfirmed() {
	j.failing.change((*detector).forgetUnconfirmed)
	j.slowness.change((*detector).forgetUnconfirmed)
	for _, m := range j.members() {
		m.forgetUnconfirmed()
	}
}

// unconfirmedRuns counts those of every location, since each may have been a real write.
func (j *journeyState) unconfirmedRuns() (count int) {
	if j.seat == nil {
		return j.leadingDetector().unconfirmed
	}
	for _, m := range j.members() {
		count += m.leadingDetector().unconfirmed
	}
	return count
}

// takeUnconfirmed returns the journey's unconfirmed dry runs that no incident has counted yet. If there are any, the
// incident is stored at once, so that a crash cannot lose them.
func (t *tracked) takeUnconfirmed(j *journeyState) int {
	weighed := j.unconfirmedRuns()
	count := weighed
	if j.seat != nil && len(j.seat.poll.unconfirmed.runs) > 0 {
		count = j.seat.poll.unconfirmed.take(t.Since, t.countedUnconfirmed(j.Name), weighed)
	}
	if count > 0 || weighed > 0 {
		j.forgetUnconfirmed()
		t.savedAt = time.Time{}
	}
	return count
}

// noteAlsoUnconfirmed is for a journey that is not in trouble. Those of a matrix take turns, so most never get that far.
func (t *tracked) noteAlsoUnconfirmed(j *journeyState) {
	count := t.takeUnconfirmed(j)
	if count == 0 {
		return
	}
	all := slices.Clone(t.AlsoUnconfirmed)
	at := slices.IndexFunc(all, func(u UnconfirmedRuns) bool { return u.Journey == j.Name })
	if at < 0 {
		at = len(all)
		all = append(all, UnconfirmedRuns{Journey: j.Name, Since: cmp.Or(j.leadingDetector().since, t.Since).UTC()})
	}
	all[at].Count += count
	t.AlsoUnconfirmed = all
}

// takeAlsoUnconfirmed is for a journey that now joins the incident, and brings its count along.
func (t *tracked) takeAlsoUnconfirmed(journey string) int {
	at := slices.IndexFunc(t.AlsoUnconfirmed, func(u UnconfirmedRuns) bool { return u.Journey == journey })
	if at < 0 {
		return 0
	}
	count := t.AlsoUnconfirmed[at].Count
	t.AlsoUnconfirmed = slices.Delete(slices.Clone(t.AlsoUnconfirmed), at, at+1)
	return count
}
