package alerting

import (
	"cmp"
	"math"
	"slices"
	"time"
)

const (
	// A destination is flooded when floodFrom notifications of one event have gone out within floodWindow.
	floodFrom   = 3
	floodWindow = time.Minute
	// digestWait is the most that a flood delays a notification, to gather others around it.
	digestWait = 10 * time.Second
	// A notification that keeps failing lets other incidents go first, in case the fault is in it.
	attemptsPerTurn = 8
)

// pick returns the batch to send now. If there is none, lookAgain is when there may be one, or zero if nothing waits.
func (q *queue) pick(now time.Time) (batch []*item, lookAgain time.Time) {
	if q.removed() {
		return nil, time.Time{}
	}
	heads := q.heads()
	wait := func(until time.Time) {
		if lookAgain.IsZero() || until.Before(lookAgain) {
			lookAgain = until
		}
	}
	if q.peers.maySend != nil && len(q.items) > 0 {
		wait(now.Add(askAgainAfter))
	}
	var gathering []Event
	for _, it := range heads {
		if notBefore := q.laneOf(it).notBefore; now.Before(notBefore) {
			wait(notBefore)
			continue
		}
		batch = []*item{it}
		if q.mayShare(it) {
			if slices.Contains(gathering, it.Event) {
				continue
			}
			batch = q.companions(it, heads)
			until := it.queuedAt.Add(digestWait)
			if q.flooded(it.Event, now) && now.Before(until) && !q.draining {
				gathering = append(gathering, it.Event)
				wait(until)
				continue
			}
			if q.destination.Digest && len(batch) <= floodFrom && !q.flooded(it.Event, now) {
				batch = batch[:1]
			}
		}
		for _, it := range batch {
			it.sending = true
		}
		return batch, time.Time{}
	}
	return nil, lookAgain
}

// heads lists the notifications that wait for no earlier one, in the order in which to try them. Successive incidents
// of one subject keep their order too, since some destinations know them as one alert.
func (q *queue) heads() []*item {
	var heads []*item
	subjectWaits := map[incidentKey]bool{}
	incidentWaits := map[string]bool{} // an incident about a destination changes its subject with that destination's name
	for _, it := range q.items {
		if !q.peers.allow(it) {
			continue
		}
		key := keyOf(it.Incident)
		if !subjectWaits[key] && !incidentWaits[it.Incident.ID] {
			heads = append(heads, it)
		}
		if it.Event != Updated {
			subjectWaits[key] = true
			incidentWaits[it.Incident.ID] = true
		}
	}
	rank := func(it *item) int {
		if it.Event == Updated {
			return math.MaxInt32/2 + it.attempts/attemptsPerTurn
		}
		return it.attempts / attemptsPerTurn
	}
	slices.SortStableFunc(heads, func(a, b *item) int { return cmp.Compare(rank(a), rank(b)) })
	return heads
}

// mayShare reports whether a notification may go in a batch. A digest takes no edit, which belongs to one message,
// no safety or monitor incident, which people must not overlook, and no shared page, whose members it would leave out.
func (q *queue) mayShare(it *item) bool {
	if q.destination.Batch <= 1 || it.alone || len(it.Members) > 0 {
		return false
	}
	fitsDigest := it.Event != Updated && it.Incident.Kind != Safety && it.Incident.Kind != Monitor
	return fitsDigest || !q.destination.Digest
}

func (q *queue) companions(first *item, heads []*item) []*item {
	batch := []*item{first}
	for _, it := range heads {
		if len(batch) < q.destination.Batch && it != first && it.Event == first.Event && q.mayShare(it) {
			batch = append(batch, it)
		}
	}
	return batch
}

func (q *queue) flooded(event Event, now time.Time) bool {
	sent := q.recent[event]
	return q.destination.Digest && len(sent) >= floodFrom && now.Sub(sent[0]) < floodWindow
}
